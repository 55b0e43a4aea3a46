package sweep

import (
	"context"
	"slices"
	"time"
)

// callsAtOnce hides network latency. The provider's pacing, not this, sets the rate.
const callsAtOnce = 3

// pipeline overlaps starting, describing and collecting a batch's stacks, which have separate rate limits.
// Calls run in goroutines and hand back a function that applies their result, so only one goroutine touches the batch.
type pipeline struct {
	*worker
	lead Step
	// waiting holds the stacks that need each step and have no call in flight.
	waiting  map[Step][]*stackCheck
	inFlight map[Step]int
	results  chan func()
	// probing allows one look at a time, because the last one came too early.
	probing   bool
	examining bool
	err       error
}

// workOnStacks runs until the lead step has nothing more to do now. Later steps ride along until then.
func (w *worker) workOnStacks(ctx context.Context, lead Step) error {
	calls, cancel := w.calls(ctx)
	defer cancel()
	p := &pipeline{
		worker: w, lead: lead, probing: true,
		waiting: map[Step][]*stackCheck{}, inFlight: map[Step]int{}, results: make(chan func()),
	}
	for _, check := range w.Stacks {
		p.enqueue(check)
	}
	if lead == Start && w.Examine != nil && !w.pastDeadline() {
		p.examine(calls)
	}
	for p.launch(calls); p.inFlight[Start]+p.inFlight[Describe]+p.inFlight[Collect] > 0 || p.examining; p.launch(calls) {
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

func (p *pipeline) examine(ctx context.Context) {
	p.examining = true
	job, until, examiner := *p.Examine, earliest(p.until, p.deadline()), p.examiner()
	go func() {
		result, done, err := examiner.Region(ctx, job, until)
		p.results <- func() {
			p.examining = false
			if err != nil && !interrupted(err) {
				// These checks must never cost the sweep its native results. The summary notes their absence.
				p.log().Warn("own checks failed", "batch", p.name, "error", err.Error())
				p.Examine = nil
			} else if done {
				p.Examine, p.Examined = nil, &result
			}
		}
	}()
}

func (p *pipeline) launch(ctx context.Context) {
	if p.mustYield(ctx) {
		return
	}
	steps := []Step{Start, Describe, Collect}
	for _, step := range steps[slices.Index(steps, p.lead):] {
		p.launchStep(ctx, step)
		if p.inFlight[p.lead] == 0 && !p.examining {
			return
		}
	}
}

func (p *pipeline) launchStep(ctx context.Context, step Step) {
	limit, now := callsAtOnce, p.Clock.Now()
	if step == Describe && p.probing {
		limit = 1
	}
	call := map[Step]func(context.Context, *stackCheck) func(){Start: p.startStack, Describe: p.lookAtStack, Collect: p.collectStack}[step]
	for p.inFlight[step] < limit {
		at := slices.IndexFunc(p.waiting[step], func(check *stackCheck) bool {
			due, wanted := p.dueAt(check)
			return wanted && !due.After(now)
		})
		if at < 0 {
			return
		}
		check := p.waiting[step][at]
		p.waiting[step] = slices.Delete(p.waiting[step], at, at+1)
		p.inFlight[step]++
		go func() {
			apply := call(ctx, check)
			p.results <- func() {
				p.inFlight[step]--
				apply()
				p.enqueue(check)
			}
		}()
	}
}

func (p *pipeline) enqueue(check *stackCheck) {
	step := stepFor(check.Phase)
	p.waiting[step] = append(p.waiting[step], check)
}

func stepFor(p phase) Step { return [...]Step{Start, Describe, Collect, Done}[p] }

// dueAt says when a stack's next step should happen, if it should at all.
func (w *worker) dueAt(check *stackCheck) (at time.Time, wanted bool) {
	switch check.Phase {
	case pending:
		return earliest(w.deadline(), later(check.NotBefore, w.StartedAt)), !w.pastDeadline()
	case running:
		// At the deadline every detection gets one last look.
		expected := check.StartedAt.Add(max(w.Expect, firstLookAfter))
		return earliest(w.deadline(), later(expected, check.NotBefore)), check.LookedAt.Before(w.deadline())
	}
	return check.NotBefore, check.Phase == finished
}

func (w *worker) stackAgenda() agenda {
	a, waiting := agenda{}, map[Step]int{}
	if w.reached(w.end()) {
		return a
	}
	if w.Examine != nil && !w.pastDeadline() {
		a.add(Start, time.Time{})
	}
	for _, check := range w.Stacks {
		if at, wanted := w.dueAt(check); wanted {
			a.add(stepFor(check.Phase), at)
			waiting[stepFor(check.Phase)]++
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
