package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cfn/assembly"
	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cloud"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/config"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
)

// addGateFlags adds what a pipeline needs. DRIFTSWEEP_DEPLOYMENT is not read, or a nightly scan would stop telling its topic.
func (f *scanFlags) addGateFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.deployment, "deployment", "", "judge by the rules and record of the sweeper whose stack has this `NAME` or ARN; write nothing, tell nobody")
	flags.StringVar(&f.app, "app", "", "check the stacks of the CDK cloud assembly in `DIR`, in their own accounts and Regions")
	flags.BoolVar(&f.onlyNew, "only-new", false, "exit 1 only for findings that are new or changed")
	flags.BoolVar(&f.settings.AllowMissing, "allow-missing", false, "pass a stack or StackSet that does not exist yet")
}

func checkGateFlags(cmd *cobra.Command) error {
	for _, clash := range []struct {
		flag, why string
		others    []string
	}{
		{"deployment", "goes by the deployed rules and record, and writes and tells nothing", []string{"config", "state", "keep-days", "topic", "owner-topic", "notify"}},
		{"app", "says which stacks to check; --stack, --exclude, --account and --region choose among them", []string{"stack-set", "tag", "org", "ou"}},
	} {
		if at := slices.IndexFunc(clash.others, cmd.Flags().Changed); at >= 0 && cmd.Flags().Changed(clash.flag) {
			return fmt.Errorf("leave out --%s, since --%s %s", clash.others[at], clash.flag, clash.why)
		}
	}
	return nil
}

// gate is a scan that borrows a deployment's memory and leaves no trace in it.
func (a *App) gate(ctx context.Context, f *scanFlags) (*drift.Report, error) {
	if _, err := f.resolve(config.File{}); err != nil {
		return nil, err
	}
	cfg, err := f.loadAWS(ctx, f.settings.Scope.Regions)
	if err != nil {
		return nil, err
	}
	finding, cancel := context.WithTimeout(ctx, f.settings.Timeout)
	defer cancel()
	home := cfg.Copy()
	home.Region = cmp.Or(drift.PlaceOf(f.deployment).Region, cfg.Region)
	d, err := deployment.Find(finding, home, a.Clock, f.deployment)
	if errors.Is(err, deployment.ErrNotDeployed) {
		err = fmt.Errorf("--deployment: there is no stack %q in %s of these credentials' account; for one in another Region, give its ARN", f.deployment, home.Region)
	}
	if err != nil {
		return nil, err
	}
	file, notes, err := sweep.DeployedConfig(finding, d.Store)
	if err != nil {
		return nil, err
	}
	// The flags say where to look. A StackSet operation would block the very deployment that is waiting.
	excluded := append(drift.SplitList(d.Parameters["Exclude"]), file.Scope.Exclude...)
	file.Scope = drift.Scope{Role: d.Parameters["MemberRoleName"], Direct: true}
	if asked := f.settings.Scope; f.app == "" && len(asked.Stacks)+len(asked.StackSets) == 0 {
		file.Scope.Exclude = excluded
	}
	for _, name := range drift.SplitList(d.Parameters["SkipChecks"]) {
		file.SkipChecks = append(file.SkipChecks, drift.Check(name))
	}
	settings, err := f.resolve(file)
	if err != nil {
		return nil, err
	}
	settings.Region, settings.Notes, settings.Gate, settings.Narrowed = cfg.Region, notes, true, true
	engine := &sweep.Engine{Cloud: awscloud.New(cfg, settings.Scope.Role, a.Clock), Store: sweep.ReadOnly(d.Store), Clock: a.Clock}
	if journal, err := sweep.LoadJournal(finding, engine.Store); err == nil && len(journal.Sweeps) == 0 {
		settings.Notes = append(settings.Notes, drift.Note{Code: "deployment-unswept", Warning: true,
			Text: "The deployment has finished no sweep yet, so every finding is new."})
	}
	if err := f.chooseFromApp(finding, engine.Cloud, &settings); err != nil {
		return nil, err
	}
	report, err := a.runShowingProgress(ctx, engine, settings)
	if err != nil {
		return nil, err
	}
	return report, a.print(&f.output, report)
}

// chooseFromApp replaces the scope with the stacks of --app, if it was given.
func (f *scanFlags) chooseFromApp(ctx context.Context, provider cloud.Provider, s *sweep.Settings) error {
	if f.app == "" {
		return nil
	}
	stacks, err := assembly.Read(f.app)
	if err != nil {
		return fmt.Errorf("--app: %w", err)
	}
	asked := f.settings.Scope
	if slices.Contains(asked.Regions, drift.AllRegions) {
		return errors.New("leave out --region all, since --app says where its stacks are")
	}
	caller, err := provider.Account(ctx)
	if err != nil {
		return err
	}
	if stacks, err = chooseStacks(stacks, asked); err != nil {
		return err
	}
	scope := drift.Scope{Role: s.Scope.Role}
	for _, stack := range stacks {
		for _, account := range placesFor(stack.Account, asked.Accounts, caller) {
			for _, region := range placesFor(stack.Region, asked.Regions, s.Region) {
				place := drift.Place{Account: account, Region: region, Stack: stack.Name}
				s.Only, scope.Stacks = append(s.Only, place), append(scope.Stacks, rules.QuoteGlob(stack.Name))
				scope.Accounts, scope.Regions = append(scope.Accounts, account), append(scope.Regions, region)
				// Without its template, a stack's findings merely have no line.
				_ = f.templates.Add(place, stack.Template)
			}
		}
	}
	if len(s.Only) == 0 {
		return fmt.Errorf("the flags leave none of the stacks in %s to check", f.app)
	}
	for _, list := range []*[]string{&scope.Stacks, &scope.Accounts, &scope.Regions} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	s.Scope, s.StrictFilters, s.Narrowed = scope, true, true
	return config.ValidateScope(scope)
}

// chooseStacks matches a glob against a stack's name, or its path in the app.
func chooseStacks(stacks []assembly.Stack, asked drift.Scope) ([]assembly.Stack, error) {
	matches := func(patterns ...string) func(assembly.Stack) bool {
		globs, _ := rules.CompileGlobs(patterns)
		return func(s assembly.Stack) bool { return globs.Match(s.Name) || globs.Match(s.Path) }
	}
	for _, pattern := range asked.Stacks {
		if !slices.ContainsFunc(stacks, matches(pattern)) {
			var paths []string
			for _, s := range stacks {
				paths = append(paths, s.Path)
			}
			return nil, fmt.Errorf("no stack of the app matches %q: it has %s", pattern, listIDs(paths))
		}
	}
	wanted, excluded := matches(asked.Stacks...), matches(asked.Exclude...)
	return slices.DeleteFunc(stacks, func(s assembly.Stack) bool { return len(asked.Stacks) > 0 && !wanted(s) || excluded(s) }), nil
}

// placesFor lets a flag choose among the stacks that name their account or Region, and supply one for those that do not.
func placesFor(own string, asked []string, usual string) []string {
	switch {
	case len(asked) == 0:
		return []string{cmp.Or(own, usual)}
	case own == "":
		return asked
	case slices.Contains(asked, own):
		return []string{own}
	}
	return nil
}

// sayWhyItPasses keeps a job that prints findings and exits 0 from looking broken.
func (a *App) sayWhyItPasses(o *output, report *drift.Report) {
	var flags []string
	if o.onlyNew {
		flags = append(flags, "--only-new")
	}
	if o.failOn != drift.Low {
		flags = append(flags, "--fail-on "+strings.ToLower(o.failOnName))
	}
	if n := len(report.Findings); n > 0 && a.exitCode == exitClean {
		fmt.Fprintf(a.Stderr, "Passed with %s open, because of %s.\n", plural(n, "finding"), strings.Join(flags, " and "))
	}
}
