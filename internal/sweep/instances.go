package sweep

import (
	"cmp"
	"context"
	"slices"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// window is when the operation ran. Results from outside it are not its own.
func (r *reader) window() evidence {
	return evidence{from: r.task.Operation.CreatedAt, to: r.task.Operation.EndedAt}
}

func (r *reader) makesGoodSample(planned cloud.Instance) bool {
	key := instanceKey(planned.Account, planned.Region)
	latest := r.Latest.Items[key]
	return r.Rows.Items[key].Status == "SUCCEEDED" && latest.DriftStatus == drift.StatusInSync && latest.Status == "CURRENT"
}

// withoutDetails settles an instance from the lists alone, or returns nil if its resources have to be read.
// An instance's drift status is not tied to an operation, so it counts only with a successful row and a fitting time.
func (r *reader) withoutDetails(planned cloud.Instance) *outcome {
	key, place, window := instanceKey(planned.Account, planned.Region), r.task.placeOf(planned), r.window()
	latest, exists := r.Latest.Items[key]
	result := r.Rows.Items[key]
	unchecked := func(reason string) *outcome { return r.blankOutcome(place, drift.Unchecked, reason, false) }
	switch {
	case !exists:
		return nil
	case latest.Suspended():
		return r.blankOutcome(place, drift.Skipped, "the account is suspended", false)
	case window.tooLate(latest.CheckedAt):
		return r.blankOutcome(place, drift.Unchecked, superseded, true)
	case result.Status == "FAILED":
		// One unreadable resource fails the instance, but the others' results are there.
		return nil
	case result.Status != "SUCCEEDED" && r.task.Stopped != "":
		return unchecked(r.task.Stopped + " before this instance was checked")
	case result.Status != "SUCCEEDED":
		return unchecked(cmp.Or(result.Reason, r.task.Operation.Reason, "the StackSet operation has no result for it"))
	case window.tooEarly(latest.CheckedAt) || latest.DriftStatus == drift.StatusNotChecked:
		return unchecked("its drift status is from before this sweep's operation")
	case latest.DriftStatus != drift.StatusInSync || r.members.Recheck[planned.StackID] || r.Covered == nil:
		return nil
	}
	o := &outcome{Target: drift.Target{Place: place, Status: drift.Clean, CheckedAt: latest.CheckedAt, Depth: drift.DepthSummary}}
	conditional := false
	for _, d := range r.members.Declared {
		conditional = conditional || d.Conditional
		if !d.Conditional && !slices.Contains(r.Covered, d.LogicalID) {
			o.Target.NotCovered = append(o.Target.NotCovered, drift.Gap{LogicalID: d.LogicalID, ResourceType: d.Type})
		}
	}
	if len(r.Covered) == 0 && !conditional {
		o.Target.Status, o.Target.Reason = drift.Skipped, nothingCovered
	}
	return o
}

func (r *reader) readDetails(ctx context.Context, planned cloud.Instance) (*outcome, error) {
	if r.sliceOver(ctx) {
		return nil, errOutOfTime
	}
	key, place := instanceKey(planned.Account, planned.Region), r.task.placeOf(planned)
	if _, listed := r.Latest.Items[key]; !listed {
		return r.confirmRemoval(ctx, place)
	}
	latest, result, e := r.Latest.Items[key], r.Rows.Items[key], r.window()
	if e.failed = result.Status == "FAILED"; e.failed {
		e.reason = cmp.Or(result.Reason, "the StackSet operation failed here")
	} else {
		e.status = latest.DriftStatus
	}
	var err error
	switch e.rows, err = r.api.Drifts(ctx, r.task.Name, r.operationID(r.task), planned.Account, planned.Region); {
	case check.Interrupted(err), cloud.Is(err, cloud.Transient):
		return nil, err
	case cloud.Is(err, cloud.NoSuchOperation):
		return r.blankOutcome(place, drift.Unchecked, cmp.Or(e.reason, superseded), !e.failed), nil
	case err != nil:
		return r.blankOutcome(place, drift.Unchecked, cmp.Or(e.reason, "it is "+e.status+", but its resources could not be read: "+reasonOf(err)), false), nil
	}
	fresh := []string{}
	for _, row := range e.rows {
		if !e.tooEarly(row.CheckedAt) {
			fresh = append(fresh, row.LogicalID)
		}
	}
	if e.failed && len(fresh) == 0 {
		// Without this, last month's rows would pass for resources that could not be read.
		e.rows = nil
	}
	// An instance that is behind its StackSet may hold other resources than the template's.
	if latest.Status == "CURRENT" && len(e.rows) > 0 {
		e.inventory.covered = r.Covered
	}
	for _, d := range r.members.Declared {
		switch {
		case latest.Status != "CURRENT":
		case d.Conditional:
			e.inventory.conditional = append(e.inventory.conditional, d.LogicalID)
		default:
			e.inventory.resources = append(e.inventory.resources, drift.Gap{LogicalID: d.LogicalID, ResourceType: d.Type})
		}
	}
	o := r.assess(place, e)
	if r.Covered == nil && e.status == drift.StatusInSync && !o.Target.Incomplete() {
		r.Covered = fresh
	}
	return o, nil
}

// confirmRemoval asks about an instance that was planned and is no longer listed.
func (r *reader) confirmRemoval(ctx context.Context, place drift.Place) (*outcome, error) {
	switch _, err := r.api.Overrides(ctx, r.task.Name, place.Account, place.Region); {
	case check.Interrupted(err):
		return nil, err
	case cloud.Is(err, cloud.Gone):
		return r.blankOutcome(place, drift.Skipped, "the instance was removed during the sweep", false), nil
	default:
		return r.blankOutcome(place, drift.Unchecked, unlistedReason("this instance", err), false), nil
	}
}
