package sweep

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/check"
)

// callsAtOnce hides network latency. The provider's pacing, not this, sets the rate.
const callsAtOnce = 3

// pipeline overlaps starting, describing and collecting a batch's stacks, which have separate rate limits.
// Calls run in goroutines and hand back a function that applies their result, so only one goroutine touches the batch.
type pipeline struct {
	sweep *session
	batch *batch
	lead  Step
	// waiting holds the stacks that need each step and have no call in flight.
	waiting  map[Step][]*stackTask
	inFlight map[Step]int
	results  chan func()
	// probing allows one look at a time, because the last one came too early.
	probing  bool
	checking bool
	err      error
}

// workOnStacks runs until the lead step has nothing more to do now. Later steps ride along until then.
func (w *worker) workOnStacks(ctx context.Context, lead Step) error {
	calls, cancel := w.calls(ctx)
	defer cancel()
	p := &pipeline{
		sweep: w.session, batch: w.batch, lead: lead, probing: true,
		waiting: map[Step][]*stackTask{}, inFlight: map[Step]int{}, results: make(chan func()),
	}
	for _, task := range w.Stacks {
		p.enqueue(task)
	}
	if lead == Start && w.Job != nil && !w.pastDeadline() {
		p.runChecks(calls)
	}
	for p.launch(calls); p.inFlight[Start]+p.inFlight[Describe]+p.inFlight[Collect] > 0 || p.checking; p.launch(calls) {
		(<-p.results)()
		if w.Watch != nil {
			w.Watch(w.progress(w.name))
		}
		if p.err == nil {
			p.err = w.checkpoint(ctx)
		}
		if p.err != nil {
			cancel()
		}
	}
	return p.err
}

// regionsWithBatches lets the checks share one read of a global service. Without the list, each Region makes its own.
func (s *session) regionsWithBatches(ctx context.Context, account string) (regions []string) {
	prefix := strings.TrimSuffix(batchKey(s.ID, "stacks-"+account+"-"), ".json")
	keys, _ := s.Store.List(ctx, prefix)
	for _, key := range keys {
		regions = append(regions, strings.TrimSuffix(strings.TrimPrefix(key, prefix), ".json"))
	}
	return regions
}

// runChecks runs driftsweep's own checks beside the pipeline's calls.
func (p *pipeline) runChecks(ctx context.Context) {
	p.checking = true
	job, earlier, until := *p.batch.Job, *cmp.Or(p.batch.Result, &check.Result{}), earliest(p.sweep.until, p.sweep.deadline())
	go func() {
		job.Regions = p.sweep.regionsWithBatches(ctx, job.Account)
		result, done, err := p.sweep.checks().Region(ctx, job, earlier, until)
		p.results <- func() {
			if p.checking = false; err != nil && !check.Interrupted(err) {
				// These checks must never cost the sweep its native results.
				p.sweep.log().Warn("own checks failed", "account", job.Account, "region", job.Region, "error", err.Error())
				result, done = p.sweep.checks().Unfinished(job, reasonOf(err)), true
			}
			if result.Outcomes != nil || done {
				p.batch.Result = &result
			}
			if done {
				p.batch.Job = nil
			}
		}
	}()
}

func (p *pipeline) launch(ctx context.Context) {
	if p.sweep.mustYield(ctx) {
		return
	}
	steps := []Step{Start, Describe, Collect}
	for _, step := range steps[slices.Index(steps, p.lead):] {
		p.launchStep(ctx, step)
		if p.inFlight[p.lead] == 0 && !p.checking {
			return
		}
	}
}

func (p *pipeline) launchStep(ctx context.Context, step Step) {
	limit, now := callsAtOnce, p.sweep.Clock.Now()
	if step == Describe && p.probing {
		limit = 1
	}
	call := map[Step]func(context.Context, *stackTask) func(){Start: p.startStack, Describe: p.lookAtStack, Collect: p.collectStack}[step]
	for p.inFlight[step] < limit {
		at := slices.IndexFunc(p.waiting[step], func(task *stackTask) bool {
			due, wanted := p.sweep.dueAt(p.batch, task)
			return wanted && !due.After(now)
		})
		if at < 0 {
			return
		}
		task := p.waiting[step][at]
		p.waiting[step] = slices.Delete(p.waiting[step], at, at+1)
		p.inFlight[step]++
		go func() {
			apply := call(ctx, task)
			p.results <- func() {
				p.inFlight[step]--
				apply()
				p.enqueue(task)
			}
		}()
	}
}

func (p *pipeline) enqueue(task *stackTask) {
	step := stepFor(task.Phase)
	p.waiting[step] = append(p.waiting[step], task)
}

func stepFor(p phase) Step { return [...]Step{Start, Describe, Collect, Done}[p] }

// dueAt says when a stack's next step should happen, if it should at all.
func (s *session) dueAt(b *batch, task *stackTask) (at time.Time, wanted bool) {
	switch task.Phase {
	case pending:
		return earliest(s.deadline(), later(task.NotBefore, s.StartedAt)), !s.pastDeadline()
	case running:
		// At the deadline every detection gets one last look.
		expected := task.StartedAt.Add(max(b.Expect, firstLookAfter))
		if s.hurries(b) {
			expected = task.StartedAt.Add(time.Second)
		}
		return earliest(s.deadline(), later(expected, task.NotBefore)), task.LookedAt.Before(s.deadline())
	}
	return task.NotBefore, task.Phase == finished
}

func (w *worker) stackAgenda() agenda {
	a, waiting := agenda{}, map[Step]int{}
	if w.reached(w.end()) {
		return a
	}
	if w.Job != nil && !w.pastDeadline() {
		a.add(Start, time.Time{})
	}
	for _, task := range w.Stacks {
		if at, wanted := w.dueAt(w.batch, task); wanted {
			a.add(stepFor(task.Phase), at)
			waiting[stepFor(task.Phase)]++
		}
	}
	// Each step costs state transitions. A few results can wait and ride along with the next look,
	// and coming a moment late lets one step take a whole run of looks without a gap.
	const fewResults, moment = 8, 400 * time.Millisecond
	if waiting[Describe] > 0 && waiting[Collect] <= fewResults {
		delete(a, Collect)
	}
	if waiting[Describe] > 1 && !w.reached(a[Describe]) {
		a[Describe] = a[Describe].Add(moment)
	}
	return a
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
