package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/index"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state"
)

const (
	// touchesAtOnce can be read within lookLimit at a recheck's pace, with time to spare.
	touchesAtOnce = 6
	lookLimit     = 50 * time.Second
	// retryAfter is the wait after a failed read, and deploymentWait that between looks at a stack's status.
	retryAfter     = 20 * time.Second
	deploymentWait = 30 * time.Second
)

// look is one round of reading in one account.
type look struct {
	*accountRecheck
	focus *check.Focus
	began time.Time
	// stacks and places are those of the touches, by stack id.
	stacks map[string]cloud.Stack
	places map[string]drift.Place
	hits   map[check.Resource]index.Hit
	// recorded holds the open findings of those stacks' Regions.
	recorded []drift.Finding

	mu   sync.Mutex
	rows map[check.Resource]drift.Resource
}

// lookAtAll takes the grave calls first, and first looks before second ones. What it has no time for is put off.
func (a *accountRecheck) lookAtAll(ctx context.Context) error {
	slices.SortStableFunc(a.waiting, func(t, u *Touch) int {
		return cmp.Or(trueFirst(t.grave(), u.grave()), cmp.Compare(t.Looks, u.Looks), t.Since.Compare(u.Since))
	})
	var rest []*Touch
	// In a flood, the grave calls' message does not wait for the others to be read.
	if at := slices.IndexFunc(a.waiting, func(t *Touch) bool { return !t.grave() }); at > 0 && len(a.waiting) > touchesAtOnce && a.Pause == 0 {
		a.waiting, rest = a.waiting[:at:at], a.waiting[at:]
	}
	for first := true; len(a.waiting) > 0 && (first || !a.reached(a.Until)); first = false {
		touches, err := a.claim(ctx, touchesAtOnce)
		if err == nil && len(touches) > 0 {
			err = a.newLook().at(ctx, touches)
		}
		if err != nil {
			return err
		}
	}
	for _, t := range append(a.waiting, rest...) {
		wait := time.Minute
		if t.grave() {
			wait = 0
		}
		a.putOff(t, wait, noTurn)
	}
	a.waiting = nil
	return nil
}

func (a *accountRecheck) newLook() *look {
	a.rounds++
	return &look{
		accountRecheck: a, began: a.Clock.Now(), stacks: map[string]cloud.Stack{}, places: map[string]drift.Place{},
		hits: map[check.Resource]index.Hit{}, rows: map[check.Resource]drift.Resource{},
		focus: &check.Focus{
			Resources: map[check.Resource]bool{}, Moved: slices.Sorted(maps.Keys(a.index.Moved)),
			Swept: func(stackID string) bool { return a.covers(a.index.Global[stackID].Place) },
		},
	}
}

func (l *look) at(ctx context.Context, touches []*Touch) error {
	calls, cancel := l.Clock.Until(ctx, l.began.Add(lookLimit))
	defer cancel()
	if touches = slices.DeleteFunc(slices.Clone(touches), func(t *Touch) bool { return !l.admit(calls, t) }); len(touches) == 0 {
		return nil
	}
	seen, err := l.read(calls)
	if ctx.Err() != nil || err != nil && !check.Interrupted(err) && !cloud.Is(err, cloud.Transient) && !cloud.Is(err, cloud.Busy) {
		return cmp.Or(ctx.Err(), err)
	}
	redeployed := l.redeployed(calls, seen)
	for _, t := range touches {
		switch {
		case err != nil:
			l.putOff(t, retryAfter, check.FailureOf(err).Reason)
		case slices.ContainsFunc(t.Hits, func(hit index.Hit) bool { return redeployed[hit.Place.StackID] }):
			l.putOff(t, deploymentWait, deploying)
		default:
			l.settle(t, seen)
		}
	}
	if err != nil {
		return nil
	}
	return l.noteSettled(ctx)
}

// noteSettled spares later looks the stacks that this one has read afresh.
func (l *look) noteSettled(ctx context.Context) error {
	settled := l.focus.Settled()
	for _, id := range settled {
		delete(l.index.Moved, id)
	}
	return index.NoteMoves(ctx, l.Store, l.id, nil, settled, l.began)
}

// describe reports whether a stack exists and is in scope.
func (l *look) describe(ctx context.Context, place drift.Place) (stack cloud.Stack, wanted bool, err error) {
	if stack, err = l.focus.Describe(ctx, l.Cloud, place.StackID); cloud.Is(err, cloud.Gone) {
		return stack, false, nil
	}
	return stack, err == nil && !neverCreated(stack.Status) && (place.StackSet != "" || l.selection.tags.Match(stack.Tags)), err
}

// admit brings a touch's resources into focus, unless it has none left or has to wait.
func (l *look) admit(ctx context.Context, t *Touch) bool {
	stacks := map[string]cloud.Stack{}
	for _, hit := range t.Hits {
		switch stack, wanted, err := l.describe(ctx, hit.Place); {
		case check.Interrupted(err), cloud.Is(err, cloud.Transient):
			l.putOff(t, retryAfter, check.FailureOf(err).Reason)
			return false
		case err != nil:
			t.obstacle, l.unanswered = reasonOf(err), append(l.unanswered, t)
			l.giveUp(t)
			return false
		case wanted && strings.HasSuffix(stack.Status, "_IN_PROGRESS"):
			l.putOff(t, deploymentWait, deploying+": "+stack.Name+" is "+stack.Status)
			return false
		case wanted:
			stacks[stack.ID] = stack
		}
	}
	maps.Copy(l.stacks, stacks)
	for _, hit := range t.Hits {
		if _, wanted := stacks[hit.Place.StackID]; wanted {
			at := resourceOf(hit)
			hit.Named = hit.Named || l.hits[at].Named
			l.hits[at], l.focus.Resources[at], l.places[at.StackID] = hit, hit.Named, hit.Place
		}
	}
	return len(stacks) > 0
}

// runner has the checks that can be focused. The index matters only after a deployment.
func (l *look) runner() check.Runner {
	runner := l.checks()
	runner.Focus, runner.WorkPrefix = l.focus, runner.WorkPrefix+l.id+"/"+strconv.Itoa(l.rounds)+"/"
	runner.Checks = slices.DeleteFunc(slices.Clone(runner.Checks), func(c check.Check) bool {
		return !c.Focuses || c.Name == index.Name && l.focus.Deployed == nil
	})
	return runner
}

// visit takes the checks through each Region of the look.
func (l *look) visit(ctx context.Context, until time.Time) (results []check.Result, err error) {
	jobs := map[string]check.Job{}
	for _, id := range slices.Sorted(maps.Keys(l.places)) {
		place := l.places[id]
		jobs[place.Region] = check.Job{Account: l.id, Region: place.Region, Subjects: append(jobs[place.Region].Subjects, check.Subject{Place: place})}
	}
	regions := slices.Sorted(maps.Keys(jobs))
	for _, region := range regions {
		job := jobs[region]
		job.Regions = regions
		result, done, err := l.runner().Region(ctx, job, check.Result{}, until)
		if err != nil || !done {
			return nil, cmp.Or(err, context.DeadlineExceeded)
		}
		results = append(results, result)
	}
	return results, nil
}

// detect asks CloudFormation about the resources that wanted picks, and has not been asked about. A type that it leaves out gets no status.
func (l *look) detect(ctx context.Context, wanted func(index.Hit) bool) (asked bool, err error) {
	hits := slices.DeleteFunc(slices.Collect(maps.Values(l.hits)), func(hit index.Hit) bool {
		_, done := l.rows[resourceOf(hit)]
		return done || !wanted(hit)
	})
	known, err := l.roster()
	if err != nil {
		return false, err
	}
	return len(hits) > 0, parallel.Try(hits, callsAtOnce, func(hit index.Hit) error {
		row, err := l.Cloud.Stacks(l.id, hit.Place.Region).DetectResource(ctx, hit.Place.StackID, hit.LogicalID)
		switch {
		case check.Interrupted(err), cloud.Is(err, cloud.Transient), cloud.Is(err, cloud.Busy):
			return err
		case err != nil && !cloud.Is(err, cloud.Unsupported):
			row = drift.Resource{LogicalID: hit.LogicalID, Type: hit.Type, Status: drift.StatusUnknown, Reason: err.Error()}
		case hit.Place.Admin.Account != "" && !known.Direct:
			// A StackSet operation gives no documents, and the two must come to the same verdict.
			row.Expected, row.Actual = "", ""
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.rows[resourceOf(hit)] = row
		return nil
	})
}

func (l *look) loadRecorded(ctx context.Context) error {
	var parts []state.At
	for _, place := range l.places {
		if at := state.AtPlace(place); !slices.Contains(parts, at) {
			parts = append(parts, at)
		}
	}
	record, err := l.openRecord(ctx)
	if err == nil {
		err = record.Load(ctx, parts)
		l.recorded = record.OpenFindings()
	}
	return err
}

// read runs detection and the checks side by side. What only declares access gets a detection if that could matter.
func (l *look) read(ctx context.Context) (seen map[check.Resource]*sighting, err error) {
	var results []check.Result
	err = parallel.Try([]func() error{
		func() error { return l.loadRecorded(ctx) },
		func() (err error) {
			_, err = l.detect(ctx, func(hit index.Hit) bool { return hit.Named })
			return err
		},
		func() (err error) {
			results, err = l.visit(ctx, l.began.Add(lookLimit))
			return err
		},
	}, callsAtOnce, func(step func() error) error { return step() })
	for again := true; again && err == nil; {
		if seen, err = l.conclude(ctx, results); err == nil {
			again, err = l.detect(ctx, func(hit index.Hit) bool { return seen[resourceOf(hit)].matters() || seen[resourceOf(hit)].failed() })
		}
	}
	if err != nil {
		return nil, err
	}
	return seen, l.detectAgain(ctx, seen)
}

var errStillChanging = &cloud.Error{Cause: cloud.Transient, Text: "it changed while it was being read"}

// detectAgain catches a change made between detection and another read, which would be a finding of the wrong kind.
func (l *look) detectAgain(ctx context.Context, seen map[check.Resource]*sighting) error {
	first := maps.Clone(l.rows)
	maps.DeleteFunc(l.rows, func(at check.Resource, row drift.Resource) bool { return seen[at].mayBeDetected(row) })
	_, err := l.detect(ctx, func(hit index.Hit) bool { return first[resourceOf(hit)].Status != "" })
	if err == nil && !maps.EqualFunc(first, l.rows, func(a, b drift.Resource) bool { return slices.Equal(a.Differences, b.Differences) }) {
		return errStillChanging
	}
	return err
}

// redeployed describes again the stacks that have news, which a deployment that began meanwhile would explain.
func (l *look) redeployed(ctx context.Context, seen map[check.Resource]*sighting) map[string]bool {
	moved := map[string]bool{}
	for at, s := range seen {
		if _, asked := moved[at.StackID]; !asked && s.hasNews() {
			before := l.stacks[at.StackID]
			now, err := l.Cloud.Stacks(l.id, s.Place.Region).Get(ctx, at.StackID)
			moved[at.StackID] = err != nil || now.Status != before.Status || !now.UpdatedAt.Equal(before.UpdatedAt)
		}
	}
	return moved
}

// settle keeps what was seen of a touch, and decides whether it needs another look.
func (l *look) settle(t *Touch, seen map[check.Resource]*sighting) {
	var own []*sighting
	for _, hit := range t.Hits {
		if s := seen[resourceOf(hit)]; s != nil {
			own = append(own, s)
		}
	}
	t.Looks++
	// One check's failure can make another's finding look wrong, so it gets a second chance before anything is recorded.
	if at := slices.IndexFunc(own, func(s *sighting) bool { return s.passingFailure() != "" }); at >= 0 {
		if reason := own[at].passingFailure(); strings.Contains(reason, "being deployed") || strings.Contains(reason, "was deployed") {
			l.putOff(t, deploymentWait, deploying)
			return
		} else if t.Looks == 1 {
			l.putOff(t, retryAfter, reason)
			return
		}
	}
	for _, s := range own {
		if earlier := l.seen[resourceOf(s.Hit)]; earlier == nil || s.Named || !earlier.Named {
			s.calls = append(s.calls, t.Calls...)
			check.Put(&l.seen, resourceOf(s.Hit), s)
		}
	}
	if !slices.Contains(l.looked, t) {
		l.looked = append(l.looked, t)
		l.counts.Checked++
	}
	t.lookedAt, t.obstacle = l.began, ""
	if sure := t.After.Add(surelyShowsAfter - showsAfter); t.Looks == 1 && l.began.Before(sure) && !slices.ContainsFunc(own, (*sighting).hasNews) {
		t.After = sure
		l.putOff(t, sure.Sub(l.Clock.Now()), "")
	} else if slices.ContainsFunc(own, (*sighting).failed) {
		l.counts.Unchecked++
	}
}

// renew brings the index and the snapshots of deployed stacks up to date. It reports nothing.
func (a *accountRecheck) renew(ctx context.Context) error {
	const stacksAtOnce, renewFor = 5, 15 * time.Second
	until := later(a.Until, a.Clock.Now().Add(renewFor))
	for touches := range slices.Chunk(a.deployed, stacksAtOnce) {
		l, err := a.newLook(), context.DeadlineExceeded
		if !a.reached(until) {
			err = l.renewAll(ctx, touches, until)
		}
		if check.Interrupted(err) || cloud.Is(err, cloud.Transient) {
			for _, t := range touches {
				a.putOff(t, showsAfter, noTurn)
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *look) renewAll(ctx context.Context, touches []*Touch, until time.Time) error {
	calls, cancel := l.Clock.Until(ctx, until.Add(lookLimit/2))
	defer cancel()
	for _, t := range touches {
		place := t.Deployed
		stack, wanted, err := l.describe(calls, place)
		if check.Interrupted(err) || cloud.Is(err, cloud.Transient) {
			return err
		}
		// One that is being deployed again will have another event.
		if place.RootStack = drift.PlaceOf(stack.RootID).Stack; wanted && l.covers(place) && (&check.Stack{Stack: stack}).Settled() {
			l.places[stack.ID], l.focus.Deployed = place, append(l.focus.Deployed, stack.ID)
		}
	}
	if _, err := l.visit(calls, until); err != nil {
		return err
	}
	return l.noteSettled(ctx)
}
