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

const missingPages = "its input ends with a NextToken, so the later pages are missing"

// Saved judges drift results that somebody else fetched. Unfinished holds the ids of the stacks that had more.
func Saved(resources []drift.Resource, unfinished []string, ruleSet *rules.Set, now time.Time) *drift.Report {
	r := &drift.Report{Sweep: drift.Sweep{ID: "inspect", StartedAt: now, FinishedAt: now}}
	masker := rules.Masker([]byte(rand.Text()), ruleSet.InForce())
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
		t := &r.Targets[i]
		if slices.Contains(unfinished, t.StackID) {
			t.Unreadable = append(t.Unreadable, drift.Gap{Reason: missingPages})
		}
		if !checked[t.StackID] && len(t.Unreadable) == 0 {
			t.Status, t.Reason = drift.Skipped, "none of its resources in the input was checked"
		}
	}
	slices.SortFunc(r.Targets, func(a, b drift.Target) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	if slices.Contains(unfinished, "") {
		r.Targets = append(r.Targets, drift.Target{
			Status: drift.Unchecked, Reason: missingPages, CheckedAt: now, Depth: drift.DepthSummary,
		})
	}
	if len(resources) == 0 {
		r.Notes = append(r.Notes, drift.Note{Code: "no-results", Text: "The input lists no resource. That is also what a stack gives before its first detection."})
	}
	Apply(r, ruleSet, open, false)
	Finish(r, nil)
	dropHashes(r)
	return r
}

// noteStatus records a resource that has no answer, and reports whether it has one.
func noteStatus(t *drift.Target, resource drift.Resource) bool {
	switch {
	case resource.Checked():
		return true
	case resource.LeftOut():
		t.NotCovered = append(t.NotCovered, drift.Gap{LogicalID: resource.LogicalID, ResourceType: resource.Type})
	default:
		t.Unreadable = append(t.Unreadable, drift.Gap{
			LogicalID: resource.LogicalID, Reason: cmp.Or(mask.Text(resource.Reason), "CloudFormation could not read it"),
		})
	}
	return false
}

func appendSeen(findings []drift.Finding, f *drift.Finding, at time.Time) []drift.Finding {
	if f == nil {
		return findings
	}
	f.FirstSeen, f.LastSeen = at, at
	return append(findings, *f)
}

// dropHashes removes what means nothing under a key that is thrown away. Grouping needed the hashes to tell hidden
// changes apart, so the ids of such groups are made again from their members, to be the same on every run.
func dropHashes(r *drift.Report) {
	hidden := map[string]bool{}
	for _, f := range slices.Concat(r.Findings, r.Suppressed) {
		for i := range f.Differences {
			d := &f.Differences[i]
			d.Fingerprint, d.Likeness = "", ""
			hidden[f.ID] = hidden[f.ID] || d.Masked || d.Cut
		}
	}
	for i := range r.Groups {
		if g := &r.Groups[i]; hidden[g.Findings[0]] {
			g.ID = drift.ShortID("g", g.Findings...)
		}
	}
}
