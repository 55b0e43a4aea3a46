package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"driftsweep/internal/check/all"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// reportDays is the deployment's default too.
const reportDays = 400

// These are shorter than a deployment's, since somebody is usually waiting.
const (
	busyPatience    = 2 * time.Minute
	attributionTime = 3 * time.Second
)

type scanFlags struct {
	output
	settings                              sweep.Settings
	config, state, topic, notify, profile string
	deployment, app                       string
	ownerTopic                            string
	keepDays                              int
	skip                                  []string
}

func (a *App) scanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Sweep with your AWS credentials",
		Long: `Sweep every StackSet and stack in the current Region, or what the flags select.

A StackSet's deployments wait or fail while its drift is being detected; --direct avoids that.
Ctrl-C stops the operations that the scan started and prints what it has.`,
		Example: `  driftsweep scan
  driftsweep scan --stack 'payments-*' --fail-on high
  driftsweep scan --deployment driftsweep --app cdk.out --only-new --allow-missing
  driftsweep scan --org --region all --format html > drift.html`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return cmp.Or(refuseEmpty(cmd, "region", "account", "ou", "role", "topic", "owner-topic", "config", "profile", "deployment", "app"), checkGateFlags(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.scan(cmd.Context(), &f) },
	}
	flags, s, scope := cmd.Flags(), &f.settings, &f.settings.Scope
	flags.SortFlags = false
	flags.StringSliceVar(&scope.Regions, "region", nil, "`REGION` to sweep, or all (repeatable)")
	flags.StringArrayVar(&scope.Stacks, "stack", nil, "sweep the stacks that match this `GLOB`; alone, it selects no StackSet (repeatable)")
	flags.StringArrayVar(&scope.StackSets, "stack-set", nil, "sweep the StackSets that match this `GLOB`; alone, it selects no stack (repeatable)")
	flags.StringArrayVar(&scope.Exclude, "exclude", nil, "leave out what matches this `GLOB` (repeatable)")
	flags.StringArrayVar(&scope.Tags, "tag", nil, "sweep only what has this tag, as `KEY[=GLOB]` (repeatable)")
	flags.BoolVar(&scope.Org, "org", false, "sweep every active account of the organization")
	flags.StringSliceVar(&scope.OUs, "ou", nil, "sweep the accounts below this organizational unit `ID` (repeatable)")
	flags.StringSliceVar(&scope.Accounts, "account", nil, "sweep this account `ID`; implies --direct (repeatable)")
	flags.StringVar(&scope.Role, "role", "", "`NAME` of the role to assume in other accounts (default "+awscloud.DefaultRole+")")
	flags.BoolVar(&scope.Direct, "direct", false, "check StackSet instances as stacks, and never lock a StackSet")
	flags.BoolVar(&scope.DelegatedAdmin, "delegated-admin", false, "also sweep the organization's StackSets; --org tries this by itself")
	flags.StringSliceVar(&f.skip, "skip-check", nil, "turn a `CHECK` off: "+strings.Join(texts(all.Checks.Names()), ", "))
	f.addFailOn(cmd)
	f.addGateFlags(cmd)
	addConfigFlag(cmd, &f.config)
	flags.StringVar(&f.state, "state", "", "keep findings and reports in `DIR` or s3://BUCKET/PREFIX (default: your state directory)")
	flags.IntVar(&f.keepDays, "keep-days", reportDays, "delete a state directory's reports after this many `DAYS`; 0 keeps them all")
	flags.StringVar(&f.topic, "topic", "", "also publish the summary to this SNS topic `ARN`")
	flags.StringVar(&f.ownerTopic, "owner-topic", "", "also publish each owner's news to this SNS topic `ARN`")
	flags.StringVar(&f.notify, "notify", "", "`WHEN` to publish: changes (default), drift, always")
	flags.DurationVar(&s.Timeout, "timeout", sweep.DefaultTimeout, "stop and report what there is after this long")
	flags.DurationVar(&s.OperationTimeout, "operation-timeout", sweep.DefaultOperationTimeout, "stop a StackSet operation after this long")
	flags.DurationVar(&s.BusyPatience, "busy-timeout", busyPatience, "give up on a busy stack or StackSet after this long")
	flags.IntVar(&s.ConcurrentAccounts, "concurrent-accounts", sweep.DefaultConcurrentAccounts, "accounts that a StackSet operation checks at once")
	flags.StringVar(&f.profile, "profile", "", "AWS profile `NAME`")
	choices(cmd, "notify", drift.NotifyModes()...)
	choices(cmd, "skip-check", all.Checks.Names()...)
	return cmd
}

// refuseEmpty keeps an unset shell variable from quietly turning into the caller's own account, or into no message.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.Trim(flag.Value.String(), "[]") == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

// resolve checks the flags and lays them over the config file.
func (f *scanFlags) resolve(file config.File) (sweep.Settings, error) {
	s, asked := f.settings, f.settings.Scope
	if err := errors.Join(f.parse(), config.ValidateScope(asked)); err != nil {
		return s, err
	}
	if min(s.Timeout, s.OperationTimeout, s.BusyPatience) <= 0 || s.ConcurrentAccounts < 1 || s.ConcurrentAccounts > 1000 {
		return s, errors.New("timeouts must be longer than zero, and --concurrent-accounts between 1 and 1000")
	}
	s.Scope, s.Rules, s.SkipChecks = file.Scope.Overlay(asked), file.Rules, file.SkipChecks
	s.Ownership, s.MinSeverity = file.Ownership, file.MinSeverity
	s.StrictFilters, s.AttributionTime, s.Attended = len(asked.Stacks)+len(asked.StackSets) > 0, attributionTime, true
	s.Narrowed, s.Usual = s.StrictFilters || len(asked.Tags) > 0, &file.Scope
	if f.keepDays < 0 {
		return s, errors.New("--keep-days must be 0 or more")
	}
	// Reading the results so far must not take much longer than the user allowed.
	s.Grace = min(max(s.Timeout/10, 9*time.Second), sweep.DefaultGrace)
	if s.Notify = cmp.Or(drift.NotifyMode(f.notify), file.Notify, drift.NotifyChanges); !slices.Contains(drift.NotifyModes(), s.Notify) {
		return s, fmt.Errorf("--notify: %q is not a choice: use changes, drift or always", f.notify)
	}
	for _, name := range f.skip {
		if !slices.Contains(all.Checks.Names(), drift.Check(name)) {
			return s, fmt.Errorf("--skip-check: %q is not a check: use %s", name, strings.Join(texts(all.Checks.Names()), ", "))
		}
		s.SkipChecks = append(s.SkipChecks, drift.Check(name))
	}
	return s, nil
}

func (a *App) scan(ctx context.Context, f *scanFlags) error {
	defer economize()()
	run := a.scanAndTell
	if f.deployment != "" {
		run = a.gate
	}
	report, err := run(ctx, f)
	if report == nil {
		return errors.Join(err, a.publishFailure(ctx, f.topic, f.profile, f.settings.Timeout, err))
	}
	if err == nil {
		a.exitCode = f.exitCode(report)
		a.sayWhyItPasses(&f.output, report)
	}
	return err
}

// scanAndTell returns the report, if it got that far, even with an error.
func (a *App) scanAndTell(ctx context.Context, f *scanFlags) (*drift.Report, error) {
	file, err := a.readConfig(f.config)
	if err != nil {
		return nil, err
	}
	settings, err := f.resolve(file)
	if err != nil {
		return nil, err
	}
	cfg, err := f.loadAWS(ctx, settings.Scope.Regions)
	if err != nil {
		return nil, err
	}
	settings.Region = cfg.Region
	provider := awscloud.New(cfg, settings.Scope.Role, a.Clock)
	finding, cancel := context.WithTimeout(ctx, settings.Timeout)
	defer cancel()
	if err := f.chooseFromApp(finding, provider, &settings); err != nil {
		return nil, err
	}
	state, err := openState(ctx, f.state, func(context.Context) (aws.Config, error) { return cfg, nil })
	if err != nil {
		return nil, err
	}
	setup, err := a.destinations(provider, state, settings, f.topic, f.ownerTopic)
	if err != nil {
		return nil, err
	}
	engine := &sweep.Engine{Cloud: provider, Store: store.WithScratch(state, sweep.WorkPrefix), Clock: a.Clock}
	report, err := a.sweep(ctx, engine, settings, &f.output, setup)
	if err == nil {
		a.expireReports(ctx, state, f.keepDays)
	}
	return report, err
}

// loadAWS takes its Region from the scope if the environment has none, or has one in another partition.
func (f *scanFlags) loadAWS(ctx context.Context, regions []string) (aws.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, f.settings.Timeout)
	defer cancel()
	named := slices.DeleteFunc(slices.Clone(regions), func(region string) bool { return region == drift.AllRegions })
	if len(named) == 0 {
		cfg, err := loadAWS(ctx, f.profile, "", "")
		if len(regions) > 0 && errors.Is(err, errNoRegion) {
			err = errors.New("--region all needs a Region to start from: set AWS_REGION, or add a second --region")
		}
		return cfg, err
	}
	cfg, err := loadAWS(ctx, f.profile, "", named[0])
	if drift.PartitionOf(cfg.Region) != drift.PartitionOf(named[0]) {
		return loadAWS(ctx, f.profile, named[0], "")
	}
	return cfg, err
}
