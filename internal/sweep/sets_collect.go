package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

const (
	// A second run blocks the StackSet again, so there is no third.
	mostSetRuns = 2
	// Result rows are eventually consistent; they are listed again this many times before they are believed.
	mostRelists = 5
	// Collecting goes in slices of time: long enough to get on between the looks at other operations,
	// and short enough to save progress, notice a cancellation and show other sweeps that this one is alive.
	shortestSlice = 20 * time.Second
	longestSlice  = 2 * time.Minute
)

// readings is how far a StackSet's results have been read. Maps are keyed by instanceKey.
type readings struct {
	// Run is the operation being read; the fields down to Read start again with each.
	Run     int                     `json:"run"`
	Rows    listing[row]            `json:"rows"`
	Latest  listing[cloud.Instance] `json:"latest"`
	Relists int                     `json:"relists,omitempty"`
	Read    map[string]bool         `json:"read"`

	// Covered holds the resources that one sampled instance had results for; nil until there is a sample.
	Covered  []string            `json:"covered"`
	Outcomes map[string]*outcome `json:"outcomes"`
}

type row struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// listing is a list that is read a page at a time, across steps if need be.
type listing[T any] struct {
	Items map[string]T `json:"items"`
	Token string       `json:"token,omitempty"`
	Done  bool         `json:"done,omitempty"`
}

func instanceKey(account, region string) string { return account + "/" + region }

// reader reads one StackSet's results for one slice of time.
type reader struct {
	*worker
	task    *setTask
	api     cloud.StackSets
	members members
	readings
	sliceEnds time.Time
}

// collectSets hands back when another operation is due a look, so that none outlives its limit unseen.
func (w *worker) collectSets(ctx context.Context) error {
	calls, cancel := w.calls(ctx)
	defer cancel()
	a := w.setAgenda()
	now := w.Clock.Now()
	sliceEnds := later(now.Add(shortestSlice), earliest(a[Start], a[Describe], now.Add(longestSlice)))
	for _, task := range w.Sets {
		if task.Phase != finished || !w.reached(task.NotBefore) {
			continue
		}
		r := &reader{worker: w, task: task, api: w.Cloud.StackSets(task.Admin), sliceEnds: sliceEnds}
		if r.sliceOver(calls) {
			break
		}
		if err := r.readSlice(ctx, calls); err != nil {
			return err
		}
		if err := w.checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) sliceOver(ctx context.Context) bool {
	return r.mustYield(ctx) || r.reached(r.sliceEnds)
}

func (r *reader) readSlice(ctx, calls context.Context) (err error) {
	if r.members, _, err = store.Load[members](ctx, r.Store, membersKey(r.ID, r.task.key())); err != nil {
		return err
	}
	key := readingsKey(r.ID, r.task.key())
	var version store.Version
	if r.readings, version, err = store.Load[readings](ctx, r.Store, key); errors.Is(err, store.ErrNotFound) {
		r.Run, r.Outcomes = -1, map[string]*outcome{}
	} else if err != nil {
		return err
	}
	if r.Run != r.task.Runs {
		r.readings = readings{Run: r.task.Runs, Read: map[string]bool{}, Covered: r.Covered, Outcomes: r.Outcomes}
	}
	failure := r.read(calls)
	if failure == nil {
		// Only the outcomes matter from here on, and the lists are most of the document.
		r.Rows.Items, r.Latest.Items = nil, nil
	}
	if _, err := keep(ctx, r.Store, key, &r.readings, version); err != nil {
		return err
	}
	switch {
	case failure == nil:
		r.finishRun()
	case errors.Is(failure, errLagging):
		r.task.NotBefore = r.Clock.Now().Add(time.Second << r.Relists)
	case errors.Is(failure, errOutOfTime):
		// Reading is going well, so any earlier trouble no longer counts against it.
		r.task.enter(finished)
	default:
		r.stumbleOnSet(r.task, failure)
	}
	return nil
}

// finishRun runs the operation again if reads inside it were throttled, or somebody else's replaced its results.
func (r *reader) finishRun() {
	task := r.task
	task.enter(collected)
	improvable := false
	for _, o := range r.Outcomes {
		improvable = improvable || o.Retry
	}
	if improvable && task.Runs+1 < mostSetRuns && task.Stopped == "" && task.Operation.Ended() {
		task.Runs++
		task.enter(pending)
		task.Claimed, task.Operation, task.NotBefore = false, cloud.Operation{}, r.Clock.Now().Add(10*time.Second)
	}
}

var errLagging = errors.New("the operation's result rows are behind")

func (r *reader) read(ctx context.Context) error {
	unread := slices.DeleteFunc(slices.Clone(r.members.Instances), func(i cloud.Instance) bool {
		key := instanceKey(i.Account, i.Region)
		return r.Read[key] || r.Outcomes[key] != nil && !r.Outcomes[key].Retry
	})
	if len(unread) == 0 {
		return nil
	}
	if err := r.readLists(ctx); err != nil {
		return err
	}
	if r.rowsLag(unread) {
		r.Relists++
		r.Rows = listing[row]{}
		return errLagging
	}
	// The sample goes first, since the others' coverage is measured against it.
	if at := slices.IndexFunc(unread, r.makesGoodSample); at > 0 && r.Covered == nil {
		unread[0], unread[at] = unread[at], unread[0]
	}
	// Instances that need no call are settled even when the slice is over.
	var failure error
	for _, planned := range unread {
		o := r.withoutDetails(planned)
		if o == nil && failure == nil {
			o, failure = r.readDetails(ctx, planned)
		}
		if key := instanceKey(planned.Account, planned.Region); o != nil {
			r.Outcomes[key], r.Read[key] = o.improving(r.Outcomes[key]), true
		}
	}
	return failure
}

// readLists reads the result rows and the instances side by side, since each has its own budget.
func (r *reader) readLists(ctx context.Context) error {
	name, id := r.task.Name, r.operationID(r.task)
	rowsErr := make(chan error)
	go func() {
		rowsErr <- readPages(ctx, r, &r.Rows, func(token string) (string, error) {
			results, next, err := r.api.Results(ctx, name, id, token)
			for _, result := range results {
				r.Rows.Items[instanceKey(result.Account, result.Region)] = row{result.Status, mask.Text(result.Reason)}
			}
			return next, err
		})
	}()
	err := readPages(ctx, r, &r.Latest, func(token string) (string, error) {
		instances, next, err := r.api.Instances(ctx, name, token)
		for _, instance := range masked(instances) {
			r.Latest.Items[instanceKey(instance.Account, instance.Region)] = instance
		}
		return next, err
	})
	return cmp.Or(<-rowsErr, err)
}

func readPages[T any](ctx context.Context, r *reader, list *listing[T], fetch func(token string) (string, error)) error {
	if list.Items == nil {
		list.Items = map[string]T{}
	}
	for !list.Done {
		if r.sliceOver(ctx) {
			return errOutOfTime
		}
		next, err := fetch(list.Token)
		if err != nil {
			return err
		}
		list.Token, list.Done = next, next == ""
	}
	return nil
}

func (r *reader) rowsLag(unread []cloud.Instance) bool {
	if !r.task.Operation.Ended() || r.Relists >= mostRelists || r.reached(r.end().Add(-time.Second<<(r.Relists+2))) {
		return false
	}
	return slices.ContainsFunc(unread, func(i cloud.Instance) bool {
		key := instanceKey(i.Account, i.Region)
		latest, exists := r.Latest.Items[key]
		return exists && !latest.Suspended() && slices.Contains([]string{"", "PENDING", "RUNNING"}, r.Rows.Items[key].Status)
	})
}
