package check

import (
	"context"
	"sync"
	"time"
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

// inquiry asks StackSets for declared overrides until time is up. It is safe for concurrent use.
type inquiry struct {
	*Examiner
	until time.Time

	mu sync.Mutex
	// denials spares the other instances of a StackSet a call that will fail. It is keyed by StackSet id.
	denials map[string]failure
	cutOff  bool
}

// settle judges the open instances of one account and Region.
func (q *inquiry) settle(ctx context.Context, from Result) (Result, error) {
	remembered, err := q.recall(ctx, from.Account, from.Region)
	if err != nil {
		return Result{}, err
	}
	var settled Result
	for _, c := range from.Open {
		place := c.Subject.Place
		known := remembered.loaded.Overrides[place.StackID]
		var failed failure
		if !known.settles(c, q.Clock.Now()) {
			var fresh answer
			if fresh, failed = q.ask(ctx, c); failed == (failure{}) {
				known = fresh
				put(&remembered.changes.Overrides, place.StackID, fresh)
			}
		}
		// An old answer to the same question is better than none.
		if known.Question == c.Question {
			q.conclude(&settled, c, &known)
		} else {
			settled.Gaps.addFailure(noteOverridesUnread, place, failed)
			q.conclude(&settled, c, nil)
		}
	}
	return settled, remembered.save(ctx)
}

func (q *inquiry) ask(ctx context.Context, c comparison) (answer, failure) {
	s := c.Subject
	if refusal := q.refusal(s.StackSetID); refusal != (failure{}) {
		return answer{}, refusal
	}
	overrides, err := q.Cloud.StackSets(s.Place.Admin).Overrides(ctx, s.Place.StackSet, s.Place.Account, s.Place.Region)
	if err != nil {
		failed := failureOf(err)
		if failed.Denied {
			q.mu.Lock()
			defer q.mu.Unlock()
			put(&q.denials, s.StackSetID, failed)
		}
		return answer{}, failed
	}
	fresh := answer{Question: c.Question, AskedAt: q.Clock.Now()}
	for _, p := range overrides {
		put(&fresh.Declared, p.Key, "")
		if !hidden(p.Value) {
			fresh.Declared[p.Key] = q.hashValue(p.Value)
		}
	}
	return fresh, failure{}
}

// refusal says why a StackSet is not to be asked, if there is a reason.
func (q *inquiry) refusal(stackSetID string) failure {
	q.mu.Lock()
	defer q.mu.Unlock()
	if denial, ok := q.denials[stackSetID]; ok || q.Clock.Now().Before(q.until) {
		return denial
	}
	q.cutOff = true
	return failure{Reason: outOfTime + "; the next one goes on from here"}
}
