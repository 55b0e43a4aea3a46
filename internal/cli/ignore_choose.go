package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// ignoreFilter says which findings to accept. All that is given must hold.
type ignoreFilter struct {
	ids, stacks        []string
	all                bool
	owner, maxSeverity string

	stackGlobs rules.Globs
	worst      drift.Severity
}

func (f *ignoreFilter) compile() (err error) {
	switch {
	case f.all && len(f.ids) > 0:
		return errors.New("give either ids or --all, not both")
	case !f.all && len(f.ids)+len(f.stacks) == 0 && f.owner+f.maxSeverity == "":
		return errors.New("say which findings to accept: give their ids, --owner, --stack, --max-severity or --all")
	}
	if f.stackGlobs, err = rules.CompileGlobs(f.stacks); err != nil {
		return fmt.Errorf("--stack: %w", err)
	}
	if f.worst = drift.Critical; f.maxSeverity != "" {
		if f.worst, err = drift.ParseSeverity(f.maxSeverity); err != nil {
			return fmt.Errorf("--max-severity: %w", err)
		}
	}
	return nil
}

func (f *ignoreFilter) admits(finding *drift.Finding) bool {
	named := func(name string) bool { return name != "" && f.stackGlobs.Match(name) }
	return (f.owner == "" || finding.Owner == f.owner) && finding.Severity.Rank() <= f.worst.Rank() &&
		(len(f.stacks) == 0 || named(finding.Stack) || named(finding.RootStack) || named(finding.StackSet))
}

// choice is the findings to accept.
type choice struct {
	findings []drift.Finding
	// deployed means that they came from the deployed sweeper.
	deployed bool
}

var errNotFound = errors.New("no recent report has")

// choose looks in the one place that was named, or else in this machine's scans and then in the deployment.
func (a *App) choose(ctx context.Context, f *ignoreFlags, current drift.Rules) (choice, error) {
	from := func(b *backlog, err error) (choice, error) {
		if err != nil {
			return choice{}, err
		}
		findings, err := b.find(f.ids)
		if err != nil {
			return choice{}, err
		}
		// A scan on this machine may have had no owners, where the deployment has.
		if f.owner != "" && !slices.ContainsFunc(findings, func(found drift.Finding) bool { return found.Owner == f.owner }) {
			return choice{}, fmt.Errorf("%w such a finding of the owner %q", errNotFound, f.owner)
		}
		for _, warning := range b.warnings {
			a.warn(warning)
		}
		findings, err = f.narrow(findings, current, a.Clock.Now())
		return choice{findings: findings}, err
	}
	if f.report != "" {
		chosen, err := from(backlogInFile(f.report))
		if errors.Is(err, errNotFound) {
			err = fmt.Errorf("%s: %w", f.report, err)
		}
		return chosen, err
	}
	var missing error
	if !f.deployedOnly {
		state, err := openState(ctx, f.state, f.loadAWS)
		if err != nil {
			return choice{}, err
		}
		var chosen choice
		if chosen, missing = from(backlogIn(ctx, state)); f.state != "" || !errors.Is(missing, errNotFound) {
			return chosen, missing
		}
	}
	d, err := a.findDeployment(ctx, &f.deploymentFlags)
	if err != nil && missing != nil {
		err = fmt.Errorf("%w on this machine, and the deployment could not be asked: %w", missing, err)
	}
	if err != nil {
		return choice{}, err
	}
	chosen, err := from(backlogIn(ctx, d.Store))
	chosen.deployed = true
	return chosen, err
}

// narrow masks, rates and filters the findings as a report under the current rules would show them. A finding
// that those already hide stays only if it was named, which is how an exception is renewed.
func (f *ignoreFilter) narrow(findings []drift.Finding, current drift.Rules, now time.Time) ([]drift.Finding, error) {
	all, err := rules.Compile(current, now)
	if err != nil {
		return nil, err
	}
	current.Ignore = nil
	rating, err := rules.Compile(current, now)
	if err != nil {
		return nil, err
	}
	// No secret from an old report may get into the config file.
	masker := rules.Masker(nil, current)
	var chosen []drift.Finding
	hidden := 0
	for _, finding := range findings {
		masker.Again(&finding)
		kept, _ := all.Apply(finding)
		if kept == nil && len(f.ids) > 0 {
			kept, _ = rating.Apply(finding)
		}
		if kept == nil {
			hidden++
		} else if f.admits(kept) {
			chosen = append(chosen, *kept)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("there is nothing to accept: of %s, %d are set aside already and the filters match no other",
			plural(len(findings), "open finding"), hidden)
	}
	slices.SortFunc(chosen, func(a, b drift.Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), drift.ComparePlaces(&a.Place, &b.Place), cmp.Compare(a.ID, b.ID))
	})
	return chosen, nil
}
