package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const entryType = "AWS::SSM::Parameter"

// entries is what Parameter Store said, by selector. One that is in neither map does not exist.
type entries struct {
	found  map[string]cloud.SSMParameter
	failed map[string]failure
}

// judgeReferences checks the entries that the stacks read, if there is time to look them up.
func (v *visit) judgeReferences(ctx context.Context, ready []Subject, inTime bool) {
	var selectors []string
	for _, s := range ready {
		references := v.memory.record(s.Place.StackID).References
		v.listReader(s, references)
		for _, r := range references {
			selectors = append(selectors, r.Selector)
		}
	}
	if !v.checksReferences() {
		return
	}
	slices.Sort(selectors)
	var current entries
	if selectors = slices.Compact(selectors); inTime {
		current = v.lookUp(ctx, selectors)
	} else {
		current.fail(selectors, failure{Reason: outOfTime})
	}
	for _, s := range ready {
		v.judgeReader(s, current)
	}
}

// lookUp asks for each ARN alone: an entry that is no longer shared fails the whole call that names it.
func (v *visit) lookUp(ctx context.Context, selectors []string) entries {
	batches := [][]string{nil}
	for _, selector := range selectors {
		if strings.HasPrefix(selector, "arn:") {
			batches = append(batches, []string{selector})
		} else {
			batches[0] = append(batches[0], selector)
		}
	}
	current := entries{found: map[string]cloud.SSMParameter{}}
	for _, batch := range batches {
		if len(batch) == 0 {
			continue
		}
		found, err := v.Cloud.Lookups(v.job.Account, v.job.Region).Parameters(ctx, batch)
		if err != nil {
			current.fail(batch, failureOf(err))
		}
		maps.Copy(current.found, found)
	}
	return current
}

func (e *entries) fail(selectors []string, f failure) {
	for _, selector := range selectors {
		put(&e.failed, selector, f)
	}
}

// judgeReader makes one finding for each entry and kind, with a difference for each place that reads it.
func (v *visit) judgeReader(s Subject, current entries) {
	known := v.memory.record(s.Place.StackID)
	unsure := slices.Clone(known.Unsure)
	if len(unsure) > 0 {
		v.result.Gaps.add(noteUnresolved, s.Place, unsure[0])
	}
	var failed failure
	for _, r := range known.References {
		entry, exists := current.found[r.Selector]
		if f, ok := current.failed[r.Selector]; ok {
			failed, unsure = f, append(unsure, r.Path)
		} else if !exists {
			v.reportReference(s, drift.MissingReference, r, v.missingDifference(r))
		} else if v.isStale(s.Place.StackID, r, entry) {
			v.reportReference(s, drift.StaleReference, r, v.staleDifference(r, entry))
		}
	}
	if failed != (failure{}) {
		v.result.Gaps.addFailure(noteEntriesUnread, s.Place, failed)
	}
	if len(unsure) > 0 {
		put(&v.result.Unsure, stackKey(s.Place.StackID), unsure)
	}
	if v.Skip.On(drift.CheckMissingReference) {
		v.result.mark(s.Place.StackID, checkedMissing)
	}
	if v.Skip.On(drift.CheckStaleReference) && v.memory.damage == "" {
		v.result.mark(s.Place.StackID, checkedStale)
	}
}

// isStale reports whether the entry has changed since the stack resolved it. While it has not,
// its value is remembered, so that writing the same value again is not taken for a change.
func (v *visit) isStale(stackID string, r reference, entry cloud.SSMParameter) bool {
	if r.Idle || r.pinned() || !v.Skip.On(drift.CheckStaleReference) {
		return false
	}
	value := v.hashEntry(entry)
	if r.Parameter != "" {
		return slices.ContainsFunc(v.stacks[stackID].Parameters, func(p cloud.Parameter) bool {
			return p.Key == r.Parameter && p.Resolved != "" && !hidden(p.Resolved) && v.hashValue(p.Resolved) != value
		})
	}
	known := v.memory.record(stackID)
	switch {
	case v.memory.damage != "" || known.Resolved[r.Selector] == value:
		return false
	case entry.ModifiedAt.After(known.ResolvedAt):
		return true
	}
	known.Resolved = maps.Clone(known.Resolved)
	put(&known.Resolved, r.Selector, value)
	put(&v.memory.changes.Stacks, stackID, known)
	return false
}

// hashEntry stands for an entry's value. A SecureString is never decrypted, so its version has to do.
func (v *visit) hashEntry(entry cloud.SSMParameter) string {
	if entry.Type == "SecureString" {
		return v.Masker.Hash("version", fmt.Sprint(entry.Version))
	}
	return v.hashValue(entry.Value)
}

func (v *visit) missingDifference(r reference) drift.Difference {
	return drift.Difference{
		Path: r.Path, Type: drift.Remove, Expected: r.Selector, Actual: absent,
		Severity: drift.High, Why: "the next deployment will fail",
		Fingerprint: v.Masker.Hash(r.Path, r.Selector),
	}
}

func (v *visit) staleDifference(r reference, entry cloud.SSMParameter) drift.Difference {
	return drift.Difference{
		Path: r.Path, Type: drift.NotEqual, Expected: mask.Placeholder, Actual: mask.Placeholder, Masked: true,
		Severity: drift.Low, Why: "written since the stack last resolved it",
		Fingerprint: v.Masker.Hash(r.Path, r.Selector, v.hashEntry(entry)),
	}
}

func (v *visit) reportReference(s Subject, kind drift.Kind, r reference, d drift.Difference) {
	if kind == drift.MissingReference && !v.Skip.On(drift.CheckMissingReference) {
		return
	}
	f := drift.NewFinding(s.Place, kind, r.Selector)
	// References are sorted by selector, so the entry's finding, if it has one, is the last.
	if n := len(v.result.Findings); n > 0 && v.result.Findings[n-1].ID == f.ID {
		v.result.Findings[n-1].Differences = append(v.result.Findings[n-1].Differences, d)
		return
	}
	f.PhysicalID, f.ResourceType, f.Differences = r.entry(), entryType, []drift.Difference{d}
	f.RateByDifferences()
	f.Detail = "The stack reads " + r.Selector + " from Parameter Store, where it no longer exists."
	if kind == drift.StaleReference {
		f.Detail = r.Selector + " was written after the stack read it. The next deployment takes the current value."
	}
	v.result.Findings = append(v.result.Findings, f)
}
