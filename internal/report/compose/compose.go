// Package compose turns findings into a finished report, the same way for a sweep and for saved output.
package compose

import (
	"cmp"
	"fmt"
	"slices"

	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
	"driftsweep/internal/report/group"
)

// Apply sorts open findings into the report's findings and its suppressed ones by the user's rules.
// Rules that match nothing are worth a mention only after a look at everything.
func Apply(r *drift.Report, ruleSet *rules.Set, open []drift.Finding, mentionUnused bool) {
	r.Findings = slices.Grow(r.Findings, len(open))
	for _, f := range open {
		kept, suppressed := ruleSet.Apply(f)
		if kept != nil {
			r.Findings = append(r.Findings, *kept)
		}
		r.Suppressed = append(r.Suppressed, suppressed...)
	}
	for i := range r.Targets {
		acceptUnreadable(&r.Targets[i], ruleSet)
	}
	r.Rules = ruleSet.InForce()
	r.Notes = append(r.Notes, ruleSet.Notes(mentionUnused)...)
}

// acceptUnreadable lists what the user has accepted as unreadable as not covered, so that the sweep can be complete.
func acceptUnreadable(t *drift.Target, ruleSet *rules.Set) {
	var left []drift.Gap
	for _, gap := range t.Unreadable {
		if reason, accepted := ruleSet.AcceptsUnreadable(t.Place, gap.LogicalID, gap.ResourceType); accepted && gap.LogicalID != "" {
			gap.Reason = rules.AcceptedUnreadable + reason
			t.NotCovered = append(slices.Clip(t.NotCovered), gap)
		} else {
			left = append(left, gap)
		}
	}
	t.Unreadable = left
}

// Finish adds links, advice and account names, orders and groups the findings, and settles each target's status.
func Finish(r *drift.Report, accountNames map[string]string) {
	for _, findings := range [][]drift.Finding{r.Findings, r.Suppressed, r.Resolved} {
		for i := range findings {
			f := &findings[i]
			f.Link, f.AccountName = drift.StackLink(f.Place, f.Kind), cmp.Or(accountNames[f.Account], f.AccountName)
		}
		slices.SortFunc(findings, worstFirst)
	}
	// A target is drifted by what this sweep saw, or by an open finding that a clean result says nothing about.
	rechecked, said := map[string]bool{}, map[string]drift.Step{}
	for i := range r.Findings {
		f := &r.Findings[i]
		if kind, _ := all.Checks.Kind(f.Kind); f.NextSteps == nil {
			f.NextSteps = shareSteps(said, advice.Steps(*f, kind))
		}
		rechecked[f.StackID] = rechecked[f.StackID] || f.Rechecked
	}
	for i := range r.Targets {
		t := &r.Targets[i]
		seen, open := rechecked[t.StackID]
		switch {
		case t.Status == drift.Unchecked:
		case seen, open && t.Status == drift.Clean && len(t.Unreadable) == 0:
			t.Status, t.Reason = drift.Drifted, ""
		case len(t.Unreadable) > 0:
			t.Status = drift.Partial
		}
		if len(t.Unreadable) > 0 {
			t.Reason = unreadableReason(t.Unreadable)
		}
	}
	slices.SortStableFunc(r.Notes, func(a, b drift.Note) int { return cmp.Compare(a.Code+a.Text, b.Code+b.Text) })
	r.Groups = group.Findings(r.Findings)
	r.Tally()
}

// shareSteps keeps one copy of each step. A stack's findings mostly have the same ones, which would be half of a large report.
func shareSteps(said map[string]drift.Step, steps []drift.Step) []drift.Step {
	for i, step := range steps {
		key := drift.ShortID(step.Action, append([]string{step.Text}, step.Commands...)...)
		if known, ok := said[key]; ok && known.Text == step.Text && slices.Equal(known.Commands, step.Commands) {
			steps[i] = known
		} else {
			said[key] = step
		}
	}
	return steps
}

func unreadableReason(unreadable []drift.Gap) string {
	resources := map[string]bool{}
	for _, gap := range unreadable {
		resources[gap.LogicalID] = true
	}
	switch first := unreadable[0]; {
	case first.LogicalID == "":
		return first.Reason
	case len(resources) == 1:
		return fmt.Sprintf("%s could not be read: %s", first.Resource(), first.Reason)
	}
	return fmt.Sprintf("%d resources could not be read", len(resources))
}

func worstFirst(a, b drift.Finding) int {
	if worse := cmp.Compare(b.Severity.Rank(), a.Severity.Rank()); worse != 0 {
		return worse
	}
	return cmp.Or(drift.ComparePlaces(&a.Place, &b.Place), cmp.Compare(a.LogicalID, b.LogicalID),
		cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason))
}
