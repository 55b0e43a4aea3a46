package sweep

import (
	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/state"
)

// absenceJudge returns what decides about a recorded finding that this sweep did not find again.
// Only a fresh look at the resource, or the end of its stack, resolves one.
func (h *harvest) absenceJudge(ruleSet *rules.Set, chosen *selection) func(drift.Finding) state.Absence {
	byStack := make(map[string]*drift.Target, len(h.targets))
	unlisted := map[drift.Place]bool{}
	for i := range h.targets {
		if t := &h.targets[i]; t.StackID != "" {
			byStack[t.StackID] = t
		} else {
			unlisted[drift.Place{Account: t.Account, Region: t.Region, StackSet: t.StackSet}] = true
		}
	}
	drifted := map[[2]string]bool{}
	for _, f := range h.findings {
		drifted[[2]string{f.StackID, f.LogicalID}] = drifted[[2]string{f.StackID, f.LogicalID}] || f.Kind.Native()
	}
	unlistedAt := func(account, region, set string) bool {
		return unlisted[drift.Place{Account: account}] || unlisted[drift.Place{Account: account, Region: region}] ||
			unlisted[drift.Place{Account: account, Region: region, StackSet: set}]
	}

	return func(f drift.Finding) state.Absence {
		target, gone := byStack[f.StackID], h.plan.Gone[f.StackID]
		hidden := unlistedAt(f.Account, f.Region, f.StackSet) || unlistedAt(f.Admin.Account, f.Admin.Region, f.StackSet)
		a := state.Absence{InScope: target != nil || hidden && chosen.covers(f.Place)}
		// A stack that has left its StackSet may have been kept. If the sweep covers its Region, that has the last word.
		mayRemain := gone == stackRetained || target != nil || unlistedAt(f.Account, f.Region, "")
		ended := gone == stackDeleted || f.Kind == drift.DivergedInstance || !mayRemain
		switch {
		case gone != "" && ended && chosen.covers(f.Place):
			a.Resolution, a.At = gone, later(h.Clock.Now(), f.LastSeen)
		case !f.Kind.Native() && !h.Settings.SkipChecks.On(drift.Check(f.Kind)):
			a.InScope = false
		case target == nil || !all.Checks.Clears(target.Coverage().Add(h.conclusion.Coverage(f.StackID)), &f):
		case !f.Kind.Native():
			a.Resolution, a.At = "checked again and no longer found", h.StartedAt
		case !drifted[[2]string{f.StackID, f.LogicalID}]:
			a.Resolution, a.At = "no drift detected any more", target.CheckedAt
		}
		if a.Resolution != "" {
			if kept, suppressed := ruleSet.Apply(f); kept == nil {
				a.SuppressedBy = suppressed[0].SuppressedBy
			}
		}
		return a
	}
}
