package change

import (
	"context"
	"slices"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

const mayBeDenied = " A value that is no longer returned was removed, unless the sweep's role has lost the right to read it."

type resourceKey struct{ stackID, logicalID string }

// conclude leaves detection what is detection's. Only its results say which resources it covers.
func conclude(_ context.Context, s *check.Sweep) error {
	targets, detected := map[string]*drift.Target{}, map[resourceKey]*drift.Finding{}
	for i := range s.Targets {
		targets[s.Targets[i].StackID] = &s.Targets[i]
	}
	for i := range s.Detected {
		if f := &s.Detected[i]; f.Kind.Native() {
			detected[resourceKey{f.StackID, f.LogicalID}] = f
		}
	}
	for _, held := range check.Handovers[[]suspicion](s) {
		for _, found := range held {
			settle(s, found, targets[found.StackID], detected[resourceKey{found.StackID, found.LogicalID}])
		}
	}
	return nil
}

func settle(s *check.Sweep, found suspicion, target *drift.Target, native *drift.Finding) {
	f, gap := found.Finding, drift.Gap{LogicalID: found.LogicalID, ResourceType: found.ResourceType}
	var answered, leftOut bool
	if target != nil {
		answered = target.Coverage().Includes(drift.Detection, f.LogicalID)
		leftOut = slices.ContainsFunc(target.NotCovered, func(g drift.Gap) bool { return g.Check == "" && g.LogicalID == f.LogicalID })
	}
	switch deleted := isDeletion(&f); {
	case native != nil && native.Kind == drift.Deleted:
		s.NotCovered(f.Place, gap)
		return
	case deleted && answered:
		s.Failed(f.Place, gap, unread, check.Failure{Reason: "Cloud Control no longer finds it, though detection does not report it deleted"})
		return
	case !answered && !leftOut && (deleted || len(found.Declared) > 0):
		// Detection has not said whether these are its own, so they are neither reported nor resolved.
		if s.NotCovered(f.Place, gap); deleted {
			return
		}
	}
	f.Differences = slices.DeleteFunc(f.Differences, func(d drift.Difference) bool {
		return !leftOut && slices.Contains(found.Declared, d.Fingerprint) || native != nil && reports(native, d)
	})
	if len(f.Differences) == 0 {
		return
	}
	if slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Patch.After == property.Absent }) {
		f.Detail += mayBeDenied
	}
	f.RateByDifferences()
	s.Found(&f, nil)
}

// reports goes by the setting, since the two need not agree on an item's place in a list.
func reports(native *drift.Finding, d drift.Difference) bool {
	return slices.ContainsFunc(native.Differences, func(other drift.Difference) bool {
		if !drift.Related(other.Path, d.Patch.Path) {
			return false
		}
		inList := len(d.Path) > len(d.Patch.Path) && d.Path != codePath
		return !inList || len(other.Path) <= len(d.Patch.Path) || leaves(other).HasAny(sortedKeys(leaves(d)))
	})
}

// leaves collects the scalars of a difference's later side or, if it has none, of its earlier one.
func leaves(d drift.Difference) property.Set {
	found, side := property.Set{}, d.Actual
	if d.Type == drift.Remove {
		side = d.Expected
	}
	property.Leaves(property.Decode(side), func(text string) { found[text] = true })
	return found
}
