package diverged

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

// askAgainAfter applies only to an answer that leaves a divergence. Declaring an override for the value
// that a stack already has does not update the stack, so nothing else would show that it was done.
const askAgainAfter = 20 * time.Hour

// answer is an instance's declared overrides, as they were when a question was asked.
type answer struct {
	Question string    `json:"question"`
	AskedAt  time.Time `json:"askedAt"`
	// Declared holds the hash of each override's value, or "" if the value is hidden.
	Declared map[string]string `json:"declared,omitempty"`
}

// unexplained returns the mismatches that no override accounts for.
func (a answer) unexplained(mismatches []mismatch) []mismatch {
	var left []mismatch
	for _, m := range mismatches {
		if declared, ok := a.Declared[m.Key]; ok {
			if declared == "" || declared == m.Actual {
				continue
			}
			m.Expected = declared
		}
		left = append(left, m)
	}
	return left
}

func (a answer) settles(c comparison, now time.Time) bool {
	return a.Question == c.Question && (len(a.unexplained(c.Mismatches)) == 0 || now.Sub(a.AskedAt) < askAgainAfter)
}

// inquiriesAtOnce hides the store's latency; the calls themselves share 2 a second for each administrator.
const inquiriesAtOnce = 8

// inquiry asks StackSets for declared overrides until time is up. It is safe for concurrent use.
type inquiry struct {
	sweep *check.Sweep

	mu sync.Mutex
	// denials spares the other instances of a StackSet a call that will fail. It is keyed by StackSet id.
	denials map[string]check.Failure
}

// conclude judges the instances whose parameters differ, and by their status those that could not be read.
func conclude(ctx context.Context, s *check.Sweep) error {
	for _, subject := range s.Unreachable {
		if compares(subject) {
			s.Note(subject.Place, unreachable, check.Failure{})
			verdict(s.Env, s.Outcome, comparison{Subject: subject}, nil)
		}
	}
	q := &inquiry{sweep: s}
	var group errgroup.Group
	group.SetLimit(inquiriesAtOnce)
	for at, open := range check.Handovers[[]comparison](s) {
		group.Go(func() error { return q.settle(ctx, at, open) })
	}
	return group.Wait()
}

// settle judges the open instances of one account and Region.
func (q *inquiry) settle(ctx context.Context, at drift.Place, open []comparison) error {
	s := q.sweep
	memory, err := check.Recall[digest](ctx, s.Env, name, at.Account, at.Region)
	if err != nil {
		return err
	}
	for _, c := range open {
		place := c.Subject.Place
		known := memory.Get(place.StackID).Data
		var failed check.Failure
		if !known.Overrides.settles(c, s.Clock.Now()) {
			var fresh answer
			if fresh, failed = q.ask(ctx, c); failed == (check.Failure{}) {
				known.Overrides = fresh
				memory.Update(place.StackID, known)
			}
		}
		// An old answer to the same question is better than none.
		if known.Overrides.Question == c.Question {
			verdict(s.Env, s.Outcome, c, &known.Overrides)
		} else {
			s.Failed(place, drift.Gap{Path: parametersPart}, overridesUnread, failed)
			verdict(s.Env, s.Outcome, c, nil)
		}
	}
	if err := memory.Save(ctx); err != nil {
		s.Unsaved(at.Account, at.Region, err)
	}
	return nil
}

func (q *inquiry) ask(ctx context.Context, c comparison) (answer, check.Failure) {
	place, set := c.Subject.Place, c.Subject.StackSetID
	if refusal := q.refusal(set); refusal != (check.Failure{}) {
		return answer{}, refusal
	}
	overrides, err := q.sweep.Cloud.StackSets(place.Admin).Overrides(ctx, place.StackSet, place.Account, place.Region)
	if err != nil {
		failed := check.FailureOf(err)
		if failed.Denied {
			q.mu.Lock()
			defer q.mu.Unlock()
			check.Put(&q.denials, set, failed)
		}
		return answer{}, failed
	}
	fresh := answer{Question: c.Question, AskedAt: q.sweep.Clock.Now()}
	for _, p := range overrides {
		check.Put(&fresh.Declared, p.Key, "")
		if !check.Hidden(p.Value) {
			fresh.Declared[p.Key] = q.sweep.HashValue(p.Value)
		}
	}
	return fresh, check.Failure{}
}

// refusal says why a StackSet is not to be asked, if there is a reason.
func (q *inquiry) refusal(stackSetID string) check.Failure {
	q.mu.Lock()
	defer q.mu.Unlock()
	if denial, ok := q.denials[stackSetID]; ok || q.sweep.Clock.Now().Before(q.sweep.Until) {
		return denial
	}
	q.sweep.Postponed = true
	return check.Failure{Reason: check.OutOfTime.Reason + "; the next one goes on from here"}
}
