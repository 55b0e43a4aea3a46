package references

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// EntryType is the resource type of a Parameter Store entry.
const EntryType = "AWS::SSM::Parameter"

// visit holds what Parameter Store said, by selector. One that is in neither map does not exist.
type visit struct {
	*check.Region
	memory *check.Memory[digest]
	found  map[string]cloud.SSMParameter
	failed map[string]check.Failure
}

// judge looks up every entry that the stacks read, together.
func judge(ctx context.Context, r *check.Region, m *check.Memory[digest]) error {
	var (
		readers   []*check.Stack
		selectors []string
	)
	for s, known := range m.Ready() {
		readers = append(readers, s)
		for _, reference := range known.References {
			selectors = append(selectors, reference.Selector)
		}
	}
	slices.Sort(selectors)
	v := &visit{Region: r, memory: m}
	v.lookUp(ctx, slices.Compact(selectors))
	for _, s := range readers {
		if ctx.Err() != nil {
			r.Postpone(s)
		} else {
			v.judgeReader(s)
		}
	}
	return nil
}

// lookUp asks for each ARN alone: an entry that is no longer shared fails the whole call that names it.
func (v *visit) lookUp(ctx context.Context, selectors []string) {
	batches := [][]string{nil}
	for _, selector := range selectors {
		if strings.HasPrefix(selector, "arn:") {
			batches = append(batches, []string{selector})
		} else {
			batches[0] = append(batches[0], selector)
		}
	}
	v.found = map[string]cloud.SSMParameter{}
	for _, batch := range batches {
		if len(batch) == 0 {
			continue
		}
		found, err := v.Cloud.Lookups(v.Account, v.Name).Parameters(ctx, batch)
		if err != nil {
			for _, selector := range batch {
				check.Put(&v.failed, selector, check.FailureOf(err))
			}
		}
		maps.Copy(v.found, found)
	}
}

// judgeReader makes one finding for each entry and kind, with a difference for each place that reads it.
func (v *visit) judgeReader(s *check.Stack) {
	known := v.memory.Get(s.ID).Data
	for _, path := range known.Unsure {
		v.NotCovered(s.Place, drift.Gap{Path: path, Reason: "the name of the Parameter Store entry could not be worked out"})
		v.Note(s.Place, unresolved, check.Failure{Reason: path})
	}
	var findings []drift.Finding
	for _, r := range known.References {
		entry, exists := v.found[r.Selector]
		if failed, ok := v.failed[r.Selector]; ok {
			v.Failed(s.Place, drift.Gap{LogicalID: r.Selector, ResourceType: EntryType, Path: r.Path}, entriesUnread, failed)
		} else if !exists {
			findings = report(findings, s.Place, drift.MissingReference, r, v.missingDifference(r))
		} else if v.isStale(s, r, entry) {
			findings = report(findings, s.Place, drift.StaleReference, r, v.staleDifference(r, entry))
		}
	}
	for i := range findings {
		v.Found(&findings[i], nil)
	}
	v.Covered(s.Place)
}

// isStale reports whether the entry has changed since the stack resolved it. While it has not,
// its value is remembered, so that writing the same value again is not taken for a change.
func (v *visit) isStale(s *check.Stack, r reference, entry cloud.SSMParameter) bool {
	if r.Idle || !v.Skip.On(drift.Check(drift.StaleReference)) {
		return false
	}
	value := v.hashEntry(entry)
	if r.Parameter != "" {
		return slices.ContainsFunc(s.Parameters, func(p cloud.Parameter) bool {
			return p.Key == r.Parameter && p.Resolved != "" && !check.Hidden(p.Resolved) && v.HashValue(p.Resolved) != value
		})
	}
	known := v.memory.Get(s.ID).Data
	switch {
	case v.memory.Lost(s) || known.Resolved[r.Selector] == value:
		return false
	case r.pinned() && known.Resolved[r.Selector] != "":
		// An entry that is deleted and made again starts its versions afresh, so even a pinned one can change.
		return true
	case !r.pinned() && entry.ModifiedAt.After(known.ResolvedAt):
		return true
	}
	known.Resolved = maps.Clone(known.Resolved)
	check.Put(&known.Resolved, r.Selector, value)
	v.memory.Update(s.ID, known)
	return false
}

// hashEntry stands for an entry's value. A SecureString is never decrypted, so its version has to do.
func (v *visit) hashEntry(entry cloud.SSMParameter) string {
	if entry.Type == "SecureString" {
		return v.Masker.Hash("version", fmt.Sprint(entry.Version))
	}
	return v.HashValue(entry.Value)
}

func (v *visit) missingDifference(r reference) drift.Difference {
	return drift.Difference{
		Path: r.Path, Type: drift.Remove, Expected: r.Selector, Actual: property.Absent,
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

func report(findings []drift.Finding, place drift.Place, kind drift.Kind, r reference, d drift.Difference) []drift.Finding {
	f := drift.NewFinding(place, kind, r.Selector)
	// References are sorted by selector, so the entry's finding, if it has one, is the last.
	if n := len(findings); n > 0 && findings[n-1].ID == f.ID {
		findings[n-1].Differences = append(findings[n-1].Differences, d)
		return findings
	}
	f.PhysicalID, f.ResourceType, f.Differences = r.entry(), EntryType, []drift.Difference{d}
	f.RateByDifferences()
	f.Detail = "The stack reads " + r.Selector + " from Parameter Store, where it no longer exists."
	if kind == drift.StaleReference {
		f.Detail = r.Selector + " was written after the stack read it. The next deployment takes the current value."
	}
	return append(findings, f)
}
