package compose

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
	"driftsweep/internal/mask"
)

// Saved judges drift results that somebody else fetched. Truncated means that there were more.
func Saved(resources []drift.Resource, truncated bool, ruleSet *rules.Set, now time.Time) *drift.Report {
	r := &drift.Report{Sweep: drift.Sweep{ID: "inspect", StartedAt: now, FinishedAt: now}}
	masker := mask.New([]byte(rand.Text()))
	var open []drift.Finding
	positions, checked := map[string]int{}, map[string]bool{}
	for _, resource := range resources {
		place, at := drift.PlaceOf(resource.StackID), cmp.Or(resource.CheckedAt, now)
		if _, met := positions[place.StackID]; !met {
			positions[place.StackID] = len(r.Targets)
			r.Targets = append(r.Targets, drift.Target{Place: place, Status: drift.Clean, CheckedAt: at, Depth: drift.DepthResources})
		}
		checked[place.StackID] = noteStatus(&r.Targets[positions[place.StackID]], resource) || checked[place.StackID]
		finding, proven := judge.Resource(masker, place, resource)
		open, r.Suppressed = appendSeen(open, finding, at), appendSeen(r.Suppressed, proven, at)
	}
	for i := range r.Targets {
		if t := &r.Targets[i]; !checked[t.StackID] && len(t.Unreadable) == 0 {
			t.Status, t.Reason = drift.Skipped, "none of its resources in the input was checked"
		}
	}
	slices.SortFunc(r.Targets, func(a, b drift.Target) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	if truncated {
		r.Targets = append(r.Targets, drift.Target{
			Status: drift.Unchecked, Reason: "the input ends with a NextToken, so its later pages are missing", CheckedAt: now, Depth: drift.DepthSummary,
		})
	}
	if len(resources) == 0 {
		r.Notes = append(r.Notes, drift.Note{Code: "no-results", Text: "The input lists no resource. That is also what a stack gives before its first detection."})
	}
	Apply(r, ruleSet, open, false)
	Finish(r, nil)
	return r
}

// noteStatus records a resource that has no answer, and reports whether it has one.
func noteStatus(t *drift.Target, resource drift.Resource) bool {
	switch {
	case resource.Checked():
		return true
	case resource.LeftOut():
		t.NotCovered = append(t.NotCovered, drift.NotCovered{LogicalID: resource.LogicalID, ResourceType: resource.Type})
	default:
		t.Unreadable = append(t.Unreadable, drift.Unreadable{
			LogicalID: resource.LogicalID, Reason: cmp.Or(mask.Text(resource.Reason), "CloudFormation could not read it"),
		})
	}
	return false
}

// appendSeen drops the fingerprints, which mean nothing under a key that is thrown away.
func appendSeen(findings []drift.Finding, f *drift.Finding, at time.Time) []drift.Finding {
	if f == nil {
		return findings
	}
	f.FirstSeen, f.LastSeen = at, at
	for i := range f.Differences {
		f.Differences[i].Fingerprint, f.Differences[i].Likeness = "", ""
	}
	return append(findings, *f)
}
