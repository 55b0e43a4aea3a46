package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state"
)

const (
	// mostLoad stays under the quota of 10,000 concurrent instance operations, leaving room for the owner's deployments.
	mostLoad = 8000
	// longestStop is how long a stopped operation may take to finish the instances that it has begun.
	longestStop = 5 * time.Minute
	// answerGrace is how long an interrupted step still waits to hear that an operation has begun.
	answerGrace = 5 * time.Second
)

// setTask is one StackSet's way through a sweep. Its instances and results are in documents of their own.
type setTask struct {
	effort
	setRef
	Instances int `json:"instances"`
	Load      int `json:"load"`
	// Claimed is saved before the operation is requested, so that it can be stopped even if the step dies.
	Claimed bool `json:"claimed,omitempty"`
	// Unanswered means that the request went out and no answer came, so the operation may yet begin.
	Unanswered bool            `json:"unanswered,omitempty"`
	Operation  cloud.Operation `json:"operation,omitzero"`
	// Stopped says why the operation is being stopped. StoppedAt is zero until AWS has accepted that.
	Stopped   string    `json:"stopped,omitempty"`
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
	// Failure says why the instances that have no result got none.
	Failure string `json:"failure,omitempty"`
	Gone    bool   `json:"gone,omitempty"`
}

// operationID is the same on every retry. The store's location is part of it because
// two deployments on one schedule have the same sweep ids.
func (s *session) operationID(task *setTask) string {
	return drift.ShortID("driftsweep", s.Store.Location(state.IndexKey), s.ID, task.key(), strconv.Itoa(task.Runs))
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
func (w *worker) startable() []*setTask {
	load := 0
	for _, task := range w.Sets {
		if task.Phase == running {
			load += task.Load
		}
	}
	var tasks []*setTask
	for _, task := range w.Sets {
		if task.Phase == pending && !w.pastDeadline() && (load == 0 || load+task.Load <= mostLoad) {
			tasks = append(tasks, task)
			if w.reached(task.NotBefore) {
				load += task.Load
			}
		}
	}
	return tasks
}

func (w *worker) startSets(ctx context.Context) error {
	// Starting goes in rounds, so that the operations already running are looked at in between.
	const mostAtOnce = 200
	tasks := slices.DeleteFunc(w.startable(), func(task *setTask) bool { return !w.reached(task.NotBefore) })
	tasks = tasks[:min(len(tasks), mostAtOnce)]
	for _, task := range tasks {
		if !task.Claimed {
			task.Claimed, task.StartedAt = true, w.Clock.Now()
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
	for _, task := range tasks {
		if w.mustYield(calls) || w.pastDeadline() {
			break
		}
		w.startSet(calls, task)
		if err := w.checkCancelled(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		if w.cancelled() && task.Phase == running {
			// The canceller may have tried to stop this operation before it existed.
			w.stopSet(ctx, task, w.cutShort())
		}
	}
	return nil
}

func (w *worker) startSet(ctx context.Context, task *setTask) {
	api, id := w.Cloud.StackSets(task.Admin), w.operationID(task)
	// An operation can be stopped only once it exists, so a request in flight is given a moment to be answered.
	request, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = w.Clock.Sleep(request, answerGrace)
		cancel()
	})()
	err := api.Detect(request, task.Name, id, w.Settings.ConcurrentAccounts)
	task.Unanswered = check.Interrupted(err)
	if err != nil {
		// What a repeated id does is not documented, so any error may mean that an earlier attempt got through.
		switch _, lookErr := api.Operation(ctx, task.Name, id); {
		case lookErr == nil:
			err = nil
		case check.Interrupted(lookErr):
			return
		case cloud.Is(lookErr, cloud.Transient):
			err = lookErr
		default:
			task.Claimed = false
		}
	}
	if err != nil {
		w.stumbleOnSet(task, err)
		return
	}
	task.enter(running)
	task.NotBefore = w.Clock.Now().Add(firstLookAfter)
	w.log().Info("started a StackSet operation", "stackSet", task.Name, "operation", id)
}

func (w *worker) stumbleOnSet(task *setTask, err error) {
	if check.Interrupted(err) || w.postpone(&task.effort, err) {
		return
	}
	task.Failure, task.Gone = task.Obstacle, cloud.Is(err, cloud.Gone)
	task.enter(collected)
}

// describeSets looks at every running operation once any is due, so that their looks share state transitions.
func (w *worker) describeSets(ctx context.Context) error {
	if at, planned := w.setAgenda()[Describe]; !planned || !w.reached(at) {
		return nil
	}
	tasks := slices.DeleteFunc(slices.Clone(w.Sets), func(task *setTask) bool { return task.Phase != running })
	slices.SortStableFunc(tasks, func(a, b *setTask) int { return a.LookedAt.Compare(b.LookedAt) })
	calls, cancel := w.calls(ctx)
	defer cancel()
	interval := time.Minute
	for _, task := range tasks {
		if w.mustYield(calls) {
			return nil
		}
		w.lookAtSet(calls, task)
		if task.Phase == running {
			interval = min(interval, max(firstLookAfter, w.Clock.Now().Sub(later(task.StartedAt, task.StoppedAt))/3))
		}
		if err := w.checkpoint(ctx); err != nil {
			return err
		}
	}
	for _, task := range tasks {
		if task.Phase == running {
			task.NotBefore = w.Clock.Now().Add(interval)
		}
	}
	return nil
}

func (w *worker) lookAtSet(ctx context.Context, task *setTask) {
	op, err := w.Cloud.StackSets(task.Admin).Operation(ctx, task.Name, w.operationID(task))
	task.LookedAt = w.Clock.Now()
	switch {
	case check.Interrupted(err):
		return
	case err == nil:
		op.Reason = mask.Text(op.Reason)
		task.Operation = op
	case !cloud.Is(err, cloud.Transient):
		// An operation that cannot be watched must not be left to run.
		w.stopSet(ctx, task, reasonOf(err))
		w.stumbleOnSet(task, err)
		return
	}
	why := ""
	if w.pastDeadline() {
		why = w.cutShort()
	} else if w.reached(task.StartedAt.Add(w.Settings.OperationTimeout)) {
		why = "the StackSet operation was stopped after " + minutes(w.Settings.OperationTimeout)
	}
	switch {
	case op.Status == "STOPPING", op.Status == "STOPPED":
		task.Stopped = cmp.Or(task.Stopped, why, "somebody stopped the StackSet operation")
		task.StoppedAt = earliest(task.StoppedAt, w.Clock.Now())
	case !op.Ended() && why != "":
		w.stopSet(ctx, task, why)
	}
	if op.Ended() || task.Stopped != "" && w.reached(w.stopWaitEnds(task)) {
		task.enter(finished)
	}
}

// stopWaitEnds leaves most of the grace period for reading the results so far. An operation that
// cannot be stopped yet is watched, and tried again, for as long as the sweep lasts.
func (w *worker) stopWaitEnds(task *setTask) time.Time {
	if w.cancelled() {
		return w.cancelledAt
	}
	return earliest(task.StoppedAt, w.deadline()).Add(min(longestStop, w.Settings.Grace/3))
}

func (w *worker) stopSet(ctx context.Context, task *setTask, why string) {
	task.Stopped = cmp.Or(task.Stopped, why)
	// A failure here is tried again at the next look, and last of all by the summary.
	if err := w.stopOperation(ctx, task); err == nil || errors.Is(err, errNotRunning) {
		task.StoppedAt = earliest(task.StoppedAt, w.Clock.Now())
	} else {
		w.log().Warn("could not stop a StackSet operation", "stackSet", task.Name, "error", err.Error())
	}
}

func (w *worker) setAgenda() agenda {
	a := agenda{}
	if w.reached(w.end()) {
		return a
	}
	for _, task := range w.startable() {
		a.add(Start, earliest(w.deadline(), later(task.NotBefore, w.StartedAt)))
	}
	for _, task := range w.Sets {
		switch {
		case task.Phase == finished:
			a.add(Collect, task.NotBefore)
		case task.Phase != running:
		case task.Stopped == "":
			a.add(Describe, earliest(task.NotBefore, w.deadline(), task.StartedAt.Add(w.Settings.OperationTimeout)))
		default:
			a.add(Describe, earliest(task.NotBefore, w.stopWaitEnds(task)))
		}
	}
	return a
}
