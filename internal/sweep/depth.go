package sweep

import (
	"slices"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

const onlyThroughStackSet = "reached only through the StackSet; to read them, deploy the member role in their accounts and put those accounts and Regions in scope"

// measureDepth says for each target how much of it the live checks read.
func (h *harvest) measureDepth() {
	live := h.Settings.SkipChecks.On(drift.Check(drift.UndeclaredAccess)) || h.Settings.SkipChecks.On(drift.Check(drift.UndeclaredChange))
	deleted := map[[2]string]bool{}
	for i := range h.findings {
		if f := &h.findings[i]; f.Kind == drift.Deleted {
			deleted[[2]string{f.StackID, f.LogicalID}] = true
		}
	}
	for i := range h.targets {
		t := &h.targets[i]
		t.NotCovered = slices.DeleteFunc(t.NotCovered, func(gap drift.Gap) bool {
			return check.NothingToCheck(gap.ResourceType) || gap.Check.Live() && deleted[[2]string{t.StackID, gap.LogicalID}]
		})
		switch {
		case t.StackID == "" || !hasOwnChecks(t):
		case live && t.StackSet != "" && !h.visited[accountRegion{t.Account, t.Region}]:
			t.InDepth.WhyNot = onlyThroughStackSet
		default:
			t.InDepth = h.conclusion.Coverage(t.StackID).InDepth
			if gaps := t.NotReadInDepth(); !gaps[""] {
				h.creditDepth(t, gaps)
			}
		}
	}
}

// hasOwnChecks is false for a stack that detection could say nothing of, which needs no second reason.
func hasOwnChecks(t *drift.Target) bool {
	return t.Status != drift.Unchecked && (t.Status != drift.Skipped || t.Reason == nothingCovered)
}

// creditDepth takes what detection left out, and the live checks read, off a target's list.
func (h *harvest) creditDepth(t *drift.Target, gaps map[string]bool) {
	if t.InDepth.Read = max(t.InDepth.Resources-len(gaps), 0); t.InDepth.Read == 0 {
		return
	}
	t.NotCovered = slices.DeleteFunc(t.NotCovered, func(gap drift.Gap) bool {
		read := gap.Check == "" && gap.Reason == "" && !gaps[gap.LogicalID]
		if read {
			h.conclusion.KeepOpen(t.StackID, gap)
		}
		return read
	})
	if t.Status == drift.Skipped {
		t.Status, t.Reason = drift.Clean, ""
	}
}
