package sweep

import (
	"fmt"
	"time"

	"driftsweep/internal/drift"
)

// DefaultConcurrentBatches is for when the account's Lambda quota cannot be read. It fits a new account's quota of 10.
const DefaultConcurrentBatches = 8

// AutomaticBatches is how many batches to run at once, given the account's unreserved Lambda concurrency.
// A batch keeps at most one function busy, so three quarters stay free for the account's own work.
// A new account's quarter would be too slow to be of use, and it gives up to half.
func AutomaticBatches(unreserved int) int {
	const most = 1000
	return min(max(unreserved/4, min(unreserved/2, DefaultConcurrentBatches), 1), most)
}

// Workload is the size of a sweep, as far as it decides how long the sweep takes.
type Workload struct {
	// Stacks has the number of stacks in each account and Region.
	Stacks []int
	// Rounds is how many detections the largest StackSet needs one after another.
	Rounds int
}

// Overrun says why the work will probably not end in time, and which setting to change. Both are empty if it fits.
func (w Workload) Overrun(s Settings) (problem, fix string) {
	// AWS gives no figure for a detection. It starts two a second in each account and Region.
	const detection, start = time.Minute, 500 * time.Millisecond
	s = s.withDefaults()
	var total, longest time.Duration
	for _, stacks := range w.Stacks {
		if stacks > 0 {
			takes := time.Duration(stacks)*start + detection
			total, longest = total+takes, max(longest, takes)
		}
	}
	needs := func(what string, takes, allowed time.Duration) string {
		return fmt.Sprintf("%s about %.0f minutes, and is allowed %.0f", what, takes.Minutes(), allowed.Minutes())
	}
	operation := time.Duration(w.Rounds) * detection
	switch batches := time.Duration(s.ConcurrentBatches); {
	case longest > s.Timeout:
		return needs("the largest account and Region needs", longest, s.Timeout), "Raise the DeadlineMinutes parameter."
	case total > s.Timeout*batches:
		return needs(fmt.Sprintf("at a concurrency of %d, a sweep needs", batches), total/batches, s.Timeout),
			fmt.Sprintf("Set the ConcurrentBatches parameter to %d or more, with a Lambda concurrency quota above that, or raise DeadlineMinutes.", 2*total/s.Timeout)
	case operation > min(s.Timeout, s.OperationTimeout):
		return needs("the largest StackSet needs", operation, min(s.Timeout, s.OperationTimeout)),
			"Raise the ConcurrentAccounts parameter, or OperationMinutes and DeadlineMinutes."
	}
	return "", ""
}

// warnOfOverrun notes a deployed sweep whose plan does not fit its deadline.
func (p *planner) warnOfOverrun() {
	if p.Settings.ConcurrentBatches == 0 {
		return
	}
	var w Workload
	for _, b := range p.Batches {
		w.Stacks = append(w.Stacks, len(b.Stacks))
	}
	for _, set := range p.Sets {
		w.Rounds = max(w.Rounds, set.Instances/max(1, set.Load))
	}
	if problem, fix := w.Overrun(p.Settings); problem != "" {
		p.Notes = append(p.Notes, drift.Note{Code: "plan-too-long", Warning: true, Text: "The plan may not fit its deadline: " + problem + ". " + fix})
	}
}
