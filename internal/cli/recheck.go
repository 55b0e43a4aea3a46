package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/sweep/event"
	"driftsweep/internal/textfile"
)

const (
	recheckTimeout = 5 * time.Minute
	// recheckPause is shorter than the function's wait for a second look, since somebody is usually waiting.
	recheckPause = 10 * time.Second
)

type recheckFlags struct {
	output
	config, state, topic, ownerTopic, role, profile, floor string
	timeout                                                time.Duration
}

func (a *App) recheckCommand() *cobra.Command {
	var f recheckFlags
	cmd := &cobra.Command{
		Use:   "recheck FILE|-",
		Short: "Check only the resources that some CloudTrail events name",
		Long: `Check the resources that one EventBridge event, or a list, names. It needs the state of an earlier scan.

It prints all that it finds, and publishes what is high or critical. The next scan tells the rest.`,
		Example: "  driftsweep scan\n  driftsweep recheck events/recheck.json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file of events, or - for standard input")
			}
			return nil
		},
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return refuseEmpty(cmd, "role", "topic", "owner-topic", "config", "profile")
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.recheck(cmd.Context(), &f, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.state, "state", "", "the scan's state, in `DIR` or s3://BUCKET/PREFIX (default: your state directory)")
	addConfigFlag(cmd, &f.config)
	flags.StringVar(&f.topic, "topic", "", "publish the news to this SNS topic `ARN`")
	flags.StringVar(&f.ownerTopic, "owner-topic", "", "publish each owner's news to this SNS topic `ARN`")
	flags.StringVar(&f.floor, "min-severity", string(sweep.DefaultRecheckFloor), "publish findings of this `SEVERITY` or worse")
	flags.StringVar(&f.role, "role", "", "`NAME` of the role to assume in other accounts (default "+awscloud.DefaultRole+")")
	f.addFailOn(cmd)
	flags.DurationVar(&f.timeout, "timeout", recheckTimeout, "leave what is not begun after this long to the next scan")
	flags.StringVar(&f.profile, "profile", "", "AWS profile `NAME`")
	choices(cmd, "min-severity", drift.Severities()...)
	return cmd
}

// readEvents skips an event that cannot be read, unless none can.
func (a *App) readEvents(ctx context.Context, name string) (events []event.Event, skipped int, err error) {
	text, err := a.readEventFile(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	if name == "-" {
		name = "standard input"
	}
	raw, err := event.Split(text)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", name, err)
	}
	var problems []error
	for i, data := range raw {
		if parsed, err := event.Parse(data); err != nil {
			problems = append(problems, fmt.Errorf("%s: event %d: %w", name, i+1, err))
		} else {
			events = append(events, parsed)
		}
	}
	if len(events) == 0 && len(problems) > 0 {
		return nil, 0, problems[0]
	}
	const listed = 10
	for _, problem := range problems[:min(len(problems), listed)] {
		fmt.Fprintln(a.Stderr, "Skipped", printable(problem.Error()))
	}
	return events, len(problems), nil
}

func (a *App) recheck(ctx context.Context, f *recheckFlags, name string) error {
	report, err := a.recheckFile(ctx, f, name)
	if err == nil {
		a.exitCode = f.exitCode(report)
	} else if report == nil {
		return errors.Join(err, a.publishFailure(ctx, f.topic, f.profile, f.timeout, fmt.Errorf("a recheck failed: %w", err)))
	}
	return err
}

// recheckFile returns the report, if it got that far, even with an error.
func (a *App) recheckFile(ctx context.Context, f *recheckFlags, name string) (*drift.Report, error) {
	hints := sweep.Hints{Pause: recheckPause}
	err := errors.Join(f.parse(), config.ValidateScope(drift.Scope{Role: f.role}))
	if err != nil {
		return nil, err
	}
	if hints.Floor, err = drift.ParseSeverity(f.floor); err != nil {
		return nil, fmt.Errorf("--min-severity: %w", err)
	}
	if hints.Events, hints.Unreadable, err = a.readEvents(ctx, name); err != nil {
		return nil, err
	}
	file, err := a.readConfig(f.config)
	if err != nil {
		return nil, err
	}
	// The events say where to look, so any Region will do to start from.
	var fallback string
	if at := slices.IndexFunc(hints.Events, func(e event.Event) bool { return e.Region != "" }); at >= 0 {
		fallback = hints.Events[at].Region
	}
	cfg, err := loadAWS(ctx, f.profile, "", fallback)
	if err != nil {
		return nil, err
	}
	settings := recheckSettings(file, cfg.Region)
	provider := awscloud.New(cfg, file.Scope.Overlay(drift.Scope{Role: f.role}).Role, a.Clock)
	provider.Limit(sweep.RecheckShare)
	kept, err := openState(ctx, f.state, func(context.Context) (aws.Config, error) { return cfg, nil })
	if err != nil {
		return nil, err
	}
	setup, err := a.destinations(provider, kept, settings, f.topic, f.ownerTopic)
	if err != nil {
		return nil, err
	}
	hints.Until = a.Clock.Now().Add(f.timeout)
	report, err := a.recheckAndTell(ctx, &sweep.Engine{Cloud: provider, Store: store.WithScratch(kept, sweep.WorkPrefix), Clock: a.Clock}, settings, hints, &f.output, setup)
	if errors.Is(err, sweep.ErrNoIndex) {
		return nil, fmt.Errorf("%w in %s: run driftsweep scan with the same --state first, and leave its check \"recheck\" on", err, kept.Location(""))
	}
	return report, err
}

func recheckSettings(file config.File, region string) sweep.Settings {
	return sweep.Settings{
		Region: region, Scope: file.Scope, Usual: &file.Scope, Rules: file.Rules, SkipChecks: file.SkipChecks,
		Ownership: file.Ownership, MinSeverity: file.MinSeverity,
	}
}

// recheckAndTell prints the recheck's report, and tells the other destinations.
func (a *App) recheckAndTell(ctx context.Context, engine *sweep.Engine, settings sweep.Settings, hints sweep.Hints, o *output, setup notify.Setup) (*drift.Report, error) {
	var said []string
	var saying sync.Mutex
	setup.Say = func(text string) {
		saying.Lock()
		defer saying.Unlock()
		said = append(said, text)
	}
	engine.Destinations = append(notify.Destinations(setup), sweep.Destination{
		Reader: state.Reader{Name: state.Terminal}, AsIs: true,
		Deliver: func(_ context.Context, r *drift.Report) error { return a.print(o, r) },
	})
	result, err := engine.Recheck(ctx, settings, hints)
	for _, text := range said {
		fmt.Fprintln(a.Stderr, printable(text))
	}
	for _, account := range slices.Sorted(maps.Keys(result.Failed)) {
		err = errors.Join(err, fmt.Errorf("account %s: %w", account, result.Failed[account]))
	}
	return result.Report, errors.Join(err, result.Complained)
}

// readEventFile leaves a pipe behind on Ctrl-C, since reading one cannot be interrupted.
func (a *App) readEventFile(ctx context.Context, name string) (data []byte, err error) {
	const mostBytes = 64 << 20
	source := a.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	var read []byte
	done := make(chan error, 1)
	go func() {
		var err error
		read, err = io.ReadAll(io.LimitReader(source, mostBytes+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err = <-done:
	}
	if err == nil && len(read) > mostBytes {
		err = errors.New("it is larger than 64 MB: split it")
	}
	if err == nil {
		data, err = textfile.Decode(read)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return data, nil
}
