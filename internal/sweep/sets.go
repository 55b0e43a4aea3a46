package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const (
	// mostLoad stays under the quota of 10,000 concurrent instance operations, leaving room for the owner's deployments.
	mostLoad = 8000
	// longestStop is how long a stopped operation may take to finish the instances that it has begun.
	longestStop = 5 * time.Minute
)

// setCheck is one StackSet's way through a sweep. Its instances and results are in documents of their own.
type setCheck struct {
	effort
	setRef
	Instances int `json:"instances"`
	Load      int `json:"load"`
	// Claimed is saved before the operation is requested, so that it can be stopped even if the step dies.
	Claimed   bool            `json:"claimed,omitempty"`
	Operation cloud.Operation `json:"operation,omitzero"`
	// Stopped says why the operation is being stopped. StoppedAt is zero until AWS has accepted that.
	Stopped   string    `json:"stopped,omitempty"`
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
	// Failure says why the instances that have no result got none.
	Failure string `json:"failure,omitempty"`
	Gone    bool   `json:"gone,omitempty"`
}

// operationID is the same on every retry. The store's location is part of it because
// two deployments on one schedule have the same sweep ids.
func (s *session) operationID(check *setCheck) string {
	return drift.ShortID("driftsweep", s.Store.Location(recordKey), s.ID, check.key(), strconv.Itoa(check.Runs))
}

func (w *worker) workOnSets(ctx context.Context, step Step) error {
	defer func() { w.watch(w.progress(w.name)) }()
	switch step {
	case Start:
		return w.startSets(ctx)
	case Describe:
		return w.describeSets(ctx)
	}
	return w.collectSets(ctx)
}

// startable returns the pending StackSets that there is room for.
func (w *worker) startable() []*setCheck {
	load := 0
	for _, check := range w.Sets {
		if check.Phase == running {
			load += check.Load
		}
	}
	var checks []*setCheck
	for _, check := range w.Sets {
		if check.Phase == pending && !w.pastDeadline() && (load == 0 || load+check.Load <= mostLoad) {
			checks = append(checks, check)
			if w.reached(check.NotBefore) {
				load += check.Load
			}
		}
	}
	return checks
}

func (w *worker) startSets(ctx context.Context) error {
	// Starting goes in rounds, so that the operations already running are looked at in between.
	const mostAtOnce = 200
	checks := slices.DeleteFunc(w.startable(), func(check *setCheck) bool { return !w.reached(check.NotBefore) })
	checks = checks[:min(len(checks), mostAtOnce)]
	for _, check := range checks {
		if !check.Claimed {
			check.Claimed, check.StartedAt = true, w.Clock.Now()
		}
	}
	if err := w.save(ctx); err != nil {
		return err
	}
	// Whoever cancels writes the marker and then reads the claims. So either they see ours, or we see their marker.
	if err := w.checkCancelled(ctx); err != nil {
		return err
	}
	calls, cancel := w.calls(ctx)
	defer cancel()
	for _, check := range checks {
		if w.mustYield(calls) || w.pastDeadline() {
			break
		}
		w.startSet(calls, check)
		if err := w.checkCancelled(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		if w.cancelled() && check.Phase == running {
			// The canceller may have tried to stop this operation before it existed.
			w.stopSet(ctx, check, w.cutShort())
		}
	}
	return nil
}

func (w *worker) startSet(ctx context.Context, check *setCheck) {
	api, id := w.Cloud.StackSets(check.Admin), w.operationID(check)
	err := api.Detect(ctx, check.Name, id, w.Settings.ConcurrentAccounts)
	if err != nil {
		// What a repeated id does is not documented, so any error may mean that an earlier attempt got through.
		switch _, lookErr := api.Operation(ctx, check.Name, id); {
		case lookErr == nil:
			err = nil
		case interrupted(lookErr):
			return
		case cloud.Is(lookErr, cloud.Transient):
			err = lookErr
		default:
			check.Claimed = false
		}
	}
	if err != nil {
		w.stumbleOnSet(check, err)
		return
	}
	check.enter(running)
	check.NotBefore = w.Clock.Now().Add(firstLookAfter)
	w.log().Info("started a StackSet operation", "stackSet", check.Name, "operation", id)
}

func (w *worker) stumbleOnSet(check *setCheck, err error) {
	if interrupted(err) || w.postpone(&check.effort, err) {
		return
	}
	check.Failure, check.Gone = check.Obstacle, cloud.Is(err, cloud.Gone)
	check.enter(collected)
}

// describeSets looks at every running operation once any is due, so that their looks share state transitions.
func (w *worker) describeSets(ctx context.Context) error {
	if at, planned := w.setAgenda()[Describe]; !planned || !w.reached(at) {
		return nil
	}
	checks := slices.DeleteFunc(slices.Clone(w.Sets), func(check *setCheck) bool { return check.Phase != running })
	slices.SortStableFunc(checks, func(a, b *setCheck) int { return a.LookedAt.Compare(b.LookedAt) })
	calls, cancel := w.calls(ctx)
	defer cancel()
	interval := time.Minute
	for _, check := range checks {
		if w.mustYield(calls) {
			return nil
		}
		w.lookAtSet(calls, check)
		if check.Phase == running {
			interval = min(interval, max(firstLookAfter, w.Clock.Now().Sub(later(check.StartedAt, check.StoppedAt))/3))
		}
		if err := w.checkpoint(ctx); err != nil {
			return err
		}
	}
	for _, check := range checks {
		if check.Phase == running {
			check.NotBefore = w.Clock.Now().Add(interval)
		}
	}
	return nil
}

func (w *worker) lookAtSet(ctx context.Context, check *setCheck) {
	op, err := w.Cloud.StackSets(check.Admin).Operation(ctx, check.Name, w.operationID(check))
	check.LookedAt = w.Clock.Now()
	switch {
	case interrupted(err):
		return
	case err == nil:
		op.Reason = mask.Text(op.Reason)
		check.Operation = op
	case !cloud.Is(err, cloud.Transient):
		// An operation that cannot be watched must not be left to run.
		w.stopSet(ctx, check, reasonOf(err))
		w.stumbleOnSet(check, err)
		return
	}
	why := ""
	if w.pastDeadline() {
		why = w.cutShort()
	} else if w.reached(check.StartedAt.Add(w.Settings.OperationTimeout)) {
		why = "the StackSet operation was stopped after " + minutes(w.Settings.OperationTimeout)
	}
	switch {
	case op.Status == "STOPPING", op.Status == "STOPPED":
		check.Stopped = cmp.Or(check.Stopped, why, "somebody stopped the StackSet operation")
		check.StoppedAt = earliest(check.StoppedAt, w.Clock.Now())
	case !op.Ended() && why != "":
		w.stopSet(ctx, check, why)
	}
	if op.Ended() || check.Stopped != "" && w.reached(w.stopWaitEnds(check)) {
		check.enter(finished)
	}
}

// stopWaitEnds leaves most of the grace period for reading the results so far. An operation that
// cannot be stopped yet is watched, and tried again, for as long as the sweep lasts.
func (w *worker) stopWaitEnds(check *setCheck) time.Time {
	if w.cancelled() {
		return w.cancelledAt
	}
	return earliest(check.StoppedAt, w.deadline()).Add(min(longestStop, w.Settings.Grace/3))
}

func (w *worker) stopSet(ctx context.Context, check *setCheck, why string) {
	check.Stopped = cmp.Or(check.Stopped, why)
	// A failure here is tried again at the next look, and last of all by the summary.
	if err := w.stopOperation(ctx, check); err == nil || errors.Is(err, errNotRunning) {
		check.StoppedAt = earliest(check.StoppedAt, w.Clock.Now())
	} else {
		w.log().Warn("could not stop a StackSet operation", "stackSet", check.Name, "error", err.Error())
	}
}

func (w *worker) setAgenda() agenda {
	a := agenda{}
	if w.reached(w.end()) {
		return a
	}
	for _, check := range w.startable() {
		a.add(Start, earliest(w.deadline(), later(check.NotBefore, w.StartedAt)))
	}
	for _, check := range w.Sets {
		switch {
		case check.Phase == finished:
			a.add(Collect, check.NotBefore)
		case check.Phase != running:
		case check.Stopped == "":
			a.add(Describe, earliest(check.NotBefore, w.deadline(), check.StartedAt.Add(w.Settings.OperationTimeout)))
		default:
			a.add(Describe, earliest(check.NotBefore, w.stopWaitEnds(check)))
		}
	}
	return a
}
