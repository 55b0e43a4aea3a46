package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/state/store"
)

// batch is the work that shares one set of rate limits: the stacks of an account and Region, or the StackSets.
type batch struct {
	// SavedAt and Finished tell an overlapping sweep whether this one still needs its turn.
	HasTurn  bool      `json:"hasTurn,omitempty"`
	SavedAt  time.Time `json:"savedAt"`
	Finished bool      `json:"finished,omitempty"`

	StacksIn accountRegion `json:"stacksIn,omitzero"`
	Stacks   []*stackTask  `json:"stacks,omitempty"`
	// Expect is how long this Region's detections have been seen to take; Answered, that one has finished.
	Expect   time.Duration `json:"expect,omitempty"`
	Answered bool          `json:"answered,omitempty"`
	// Job is what driftsweep's own checks have to do, until Result holds all of it.
	Job    *check.Job    `json:"job,omitempty"`
	Result *check.Result `json:"result,omitempty"`

	Sets []*setTask `json:"sets,omitempty"`
}

// phase is how far the check of a stack or StackSet has got.
type phase int

const (
	pending phase = iota
	running
	finished
	collected
)

// effort is the part of a check that stacks and StackSets share.
type effort struct {
	Phase phase `json:"phase"`
	// Runs counts the detections whose results have been read.
	Runs      int       `json:"runs,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	LookedAt  time.Time `json:"lookedAt,omitzero"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Obstacle is what has held the check up since BlockedAt.
	Obstacle  string    `json:"obstacle,omitempty"`
	BlockedAt time.Time `json:"blockedAt,omitzero"`
}

func (e *effort) enter(next phase) {
	e.Phase, e.NotBefore, e.Obstacle, e.BlockedAt = next, time.Time{}, "", time.Time{}
}

// postpone puts the check off after an error that may pass, and reports false when it is time to give up.
func (s *session) postpone(e *effort, err error) bool {
	now, patience := s.Clock.Now(), s.Settings.BusyPatience
	e.Obstacle = reasonOf(err)
	switch {
	case cloud.Is(err, cloud.Busy):
		e.Obstacle = "it was busy with another operation"
	case !cloud.Is(err, cloud.Transient):
		return false
	}
	if e.BlockedAt.IsZero() {
		e.BlockedAt = now
	}
	// Retries fall on a grid, so that many blocked checks come due in one step.
	const grid = 5 * time.Second
	blocked := now.Sub(e.BlockedAt)
	e.NotBefore = now.Add(min(blocked/2, time.Minute)).Truncate(grid).Add(2 * grid)
	return blocked < patience
}

// unfinished words why a check has no result.
func (s *session) unfinished(e *effort) string {
	switch {
	case e.Obstacle != "":
		return e.Obstacle + ", until " + s.cutShort()
	case e.Phase == pending:
		return s.cutShort() + " before its detection was started"
	case e.Phase == running:
		return s.cutShort() + " while its detection was running"
	}
	return s.cutShort() + " before its results were read"
}

// worker is a session that holds a batch.
type worker struct {
	*session
	*batch
	name    string
	version store.Version
	// listenedAt is when the cancel marker was last looked for.
	listenedAt time.Time
}

// Start starts a batch's detections. While those calls are paced, it spends the other APIs' budgets on
// following and collecting the stacks that are ready, and on driftsweep's own checks.
func (e *Engine) Start(ctx context.Context, id, batch string, until time.Time) (Next, error) {
	return e.work(ctx, id, batch, until, Start)
}

// Describe takes one look at each detection that is due, and stops StackSet operations that are out of time.
func (e *Engine) Describe(ctx context.Context, id, batch string, until time.Time) (Next, error) {
	return e.work(ctx, id, batch, until, Describe)
}

// Collect reads the results of finished detections, down to resource and property.
func (e *Engine) Collect(ctx context.Context, id, batch string, until time.Time) (Next, error) {
	return e.work(ctx, id, batch, until, Collect)
}

func (e *Engine) work(ctx context.Context, id, name string, until time.Time, step Step) (Next, error) {
	s, err := e.resume(ctx, id, until)
	if err != nil {
		return Next{}, err
	}
	b, version, err := store.Load[batch](ctx, e.Store, batchKey(id, name))
	if err != nil {
		return Next{}, fmt.Errorf("load batch: %w", err)
	}
	w := &worker{session: s, batch: &b, name: name, version: version, listenedAt: e.Clock.Now()}
	if mayBegin, err := w.awaitTurn(ctx); !mayBegin {
		return Next{Step: Start, Wait: turnRetry}, err
	}
	b.SavedAt = e.Clock.Now()
	if len(b.Sets) > 0 {
		err = w.workOnSets(ctx, step)
	} else {
		err = w.workOnStacks(ctx, step)
	}
	next := w.next()
	if !errors.Is(err, store.ErrConflict) {
		b.Finished = next.Step == Done
		err = errors.Join(err, w.save(ctx))
	}
	if errors.Is(err, store.ErrConflict) {
		// A twin of this step got there first. Its progress is as good as ours.
		e.log().Warn("another step changed the batch")
		next, err = Next{Step: Describe, Wait: time.Second}, nil
	}
	return next, err
}

func (w *worker) save(ctx context.Context) error {
	w.SavedAt = w.Clock.Now()
	version, err := keep(ctx, w.Store, batchKey(w.ID, w.name), w.batch, w.version)
	if err == nil {
		w.version = version
	}
	return err
}

// checkpoint bounds what a killed step loses, and how long a cancelled sweep goes unnoticed.
func (w *worker) checkpoint(ctx context.Context) error {
	const saveEvery, listenEvery = time.Minute, 10 * time.Second
	if !w.reached(w.listenedAt.Add(listenEvery)) || w.mustYield(ctx) {
		return nil
	}
	w.listenedAt = w.Clock.Now()
	if w.reached(w.SavedAt.Add(saveEvery)) {
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	return w.checkCancelled(ctx)
}

// agenda holds when each step next has something to do; a step with nothing is absent.
type agenda map[Step]time.Time

func (a agenda) add(step Step, at time.Time) {
	if current, planned := a[step]; !planned || at.Before(current) {
		a[step] = at
	}
}

func (w *worker) next() Next {
	// Among steps that are due, starting stacks comes first, since the other steps ride along with it.
	// Looking at StackSet operations comes first, since they must be stopped on time.
	a, urgency := w.stackAgenda(), []Step{Start, Describe, Collect}
	if len(w.Sets) > 0 {
		a, urgency = w.setAgenda(), []Step{Describe, Start, Collect}
	}
	now, next := w.Clock.Now(), Next{Step: Done}
	for _, step := range urgency {
		at, planned := a[step]
		if wait := max(0, at.Sub(now)); planned && (next.Step == Done || wait < next.Wait) {
			next = Next{Step: step, Wait: wait}
		}
	}
	if next.Step == Collect && next.Wait > 0 {
		next.Step = Describe
	}
	// Step Functions waits in whole seconds.
	next.Wait = (next.Wait + time.Second - 1).Truncate(time.Second)
	return next
}

func (b *batch) progress(name string) Progress {
	p := Progress{Batch: name, Instances: len(b.Sets) > 0, Total: len(b.Stacks)}
	for _, task := range b.Stacks {
		if task.Phase == collected {
			p.Done++
		}
	}
	for _, task := range b.Sets {
		p.Total += task.Instances
		if task.Phase == collected {
			p.Done += task.Instances
		} else {
			p.Done += min(task.Operation.Finished, task.Instances-1)
		}
	}
	return p
}
