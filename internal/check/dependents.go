package check

import (
	"context"
	"slices"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

const regionsAtOnce = 32

// reader is a stack that reads a Parameter Store entry.
type reader struct{ account, stack string }

func (v *visit) listExports(stack cloud.Stack) {
	if !v.Skip.On(drift.CheckDependents) {
		return
	}
	key := stackKey(stack.ID)
	for _, output := range stack.Outputs {
		if output.Export != "" {
			put(&v.result.Exports, key, append(v.result.Exports[key], output.Export))
		}
	}
}

func (v *visit) listReader(s Subject, references []reference) {
	if !v.Skip.On(drift.CheckDependents) {
		return
	}
	for _, r := range references {
		key := entryKey(v.job.Account, v.job.Region, r.entry())
		if stacks := v.result.Readers[key]; len(stacks) == 0 || stacks[len(stacks)-1] != s.Place.Stack {
			put(&v.result.Readers, key, append(stacks, s.Place.Stack))
		}
	}
}

// Dependents fills in, for each finding, the stacks that import from its stack or read its Parameter
// Store entry. It looks up the exports of the worst findings first, and stops at until.
func (e *Examiner) Dependents(ctx context.Context, c *Conclusion, findings []drift.Finding, until time.Time) []drift.Note {
	if c == nil || !e.Skip.On(drift.CheckDependents) {
		return nil
	}
	var exporting []*drift.Finding
	for i := range findings {
		f := &findings[i]
		if f.Kind.Native() && f.ResourceType == entryType {
			f.ReadBy = c.readersOf(f)
		}
		if len(c.exports[stackKey(f.StackID)]) > 0 {
			exporting = append(exporting, f)
		}
	}
	slices.SortStableFunc(exporting, func(a, b *drift.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })

	ctx, cancel := e.Clock.Until(ctx, until)
	defer cancel()
	regions := byRegion(exporting)
	missed := make([]gaps, len(regions))
	parallel.Each(regions, regionsAtOnce, func(i int, inRegion []*drift.Finding) { missed[i] = e.findImporters(ctx, c, inRegion) })
	var all gaps
	for _, g := range missed {
		all.merge(g)
	}
	return all.notes()
}

func (c *Conclusion) readersOf(f *drift.Finding) []string {
	var names []string
	for _, r := range c.readers[entryKey(f.Account, f.Region, f.PhysicalID)] {
		if r.account != f.Account {
			r.stack += " (" + r.account + ")"
		}
		names = append(names, r.stack)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// byRegion groups findings by account and Region, keeping their order.
func byRegion(findings []*drift.Finding) [][]*drift.Finding {
	var regions [][]*drift.Finding
	index := map[[2]string]int{}
	for _, f := range findings {
		key := [2]string{f.Account, f.Region}
		if _, ok := index[key]; !ok {
			index[key], regions = len(regions), append(regions, nil)
		}
		regions[index[key]] = append(regions[index[key]], f)
	}
	return regions
}

func (e *Examiner) findImporters(ctx context.Context, c *Conclusion, findings []*drift.Finding) (missed gaps) {
	lookups := e.Cloud.Lookups(findings[0].Account, findings[0].Region)
	importers := map[string][]string{}
	var failed failure
	for _, f := range findings {
		if _, done := importers[f.StackID]; !done {
			var names []string
			if !failed.Denied {
				names, failed = importersOf(ctx, lookups, c.exports[stackKey(f.StackID)])
			}
			if failed != (failure{}) {
				missed.addFailure(noteImportersUnread, f.Place, failed)
			}
			slices.Sort(names)
			importers[f.StackID] = slices.Compact(names)
		}
		f.ImportedBy = slices.Clone(importers[f.StackID])
	}
	return missed
}

// importersOf returns the importers that it found, even when it could not ask about every export.
func importersOf(ctx context.Context, lookups cloud.Lookups, exports []string) (names []string, failed failure) {
	for _, export := range exports {
		if ctx.Err() != nil {
			return names, failure{Reason: outOfTime}
		}
		stacks, err := lookups.Importers(ctx, export)
		switch {
		case err == nil:
			names = append(names, stacks...)
		case ctx.Err() != nil:
			return names, failure{Reason: outOfTime}
		default:
			return names, failureOf(err)
		}
	}
	return names, failure{}
}
