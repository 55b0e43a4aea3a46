package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// harvest is every result of a sweep, reconciled against its plan: whatever is missing is unchecked.
type harvest struct {
	*session
	plan plan

	mu       sync.Mutex
	targets  []drift.Target
	findings []drift.Finding
	proven   []drift.Finding
	notes    []drift.Note
	results  []check.Result
	// visited holds the accounts and Regions that had a batch of stacks, and supported the types that detection answered for, by Region.
	visited   map[accountRegion]bool
	supported map[[2]string]bool
	// unreachable holds the StackSet instances elsewhere.
	unreachable []check.Subject
	conclusion  check.Conclusion
}

func (s *session) gather(ctx context.Context) (*harvest, error) {
	p, _, err := store.Load[plan](ctx, s.Store, planKey(s.ID))
	if err != nil {
		return nil, fmt.Errorf("load the plan: %w", err)
	}
	if !p.Complete {
		return nil, fmt.Errorf("sweep %s was never fully planned", s.ID)
	}
	if p.Gone == nil {
		p.Gone = map[string]string{}
	}
	h := &harvest{session: s, plan: p, targets: p.Settled, notes: slices.Concat(s.Settings.Notes, p.Notes), visited: map[accountRegion]bool{}, supported: map[[2]string]bool{}}
	if err := each(p.Batches, func(planned plannedBatch) error { return h.gatherBatch(ctx, planned) }); err != nil {
		return nil, err
	}
	h.plan.Batches = nil
	for i := range h.targets {
		t := &h.targets[i]
		t.AccountName = p.Names[t.Account]
		doubtOmissions(t, func(resourceType string) bool { return h.supported[[2]string{t.Region, resourceType}] })
	}
	slices.SortFunc(h.targets, func(a, b drift.Target) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	return h, nil
}

func lost(err error) bool { return errors.Is(err, store.ErrNotFound) || store.IsUnreadable(err) }

const resultsLost = "the sweep's working file for it is missing or damaged"

func (h *harvest) gatherBatch(ctx context.Context, planned plannedBatch) error {
	b, _, err := store.Load[batch](ctx, h.Store, batchKey(h.ID, planned.Name))
	if lost(err) {
		for _, stackID := range planned.Stacks {
			h.add(h.blankOutcome(drift.PlaceOf(stackID), drift.Unchecked, resultsLost, false))
		}
		for _, set := range h.plan.Sets {
			if setBatchName(set.Admin) == planned.Name && set.Instances > 0 {
				b.Sets = append(b.Sets, &setTask{setRef: set.setRef, Failure: resultsLost})
			}
		}
	} else if err != nil {
		return err
	}
	for _, task := range b.Stacks {
		if task.Outcome == nil {
			task.Outcome = h.blankOutcome(task.Place, drift.Unchecked, h.unfinished(&task.effort), false)
		}
		h.add(task.Outcome)
	}
	for _, task := range b.Sets {
		if err := h.gatherSet(ctx, task); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if b.Result == nil && b.Job != nil {
		b.Result = new(h.checks().Unfinished(*b.Job, h.cutShort()))
	}
	if b.Result != nil {
		h.results, h.visited[b.StacksIn] = append(h.results, *b.Result), true
	}
	return nil
}

func (h *harvest) gatherSet(ctx context.Context, task *setTask) error {
	m, _, err := store.Load[members](ctx, h.Store, membersKey(h.ID, task.key()))
	if lost(err) {
		h.add(h.blankOutcome(task.place(), drift.Unchecked, resultsLost, false))
		return nil
	} else if err != nil {
		return err
	}
	type outcomes struct {
		Outcomes map[string]*outcome `json:"outcomes"`
	}
	read, _, err := store.Load[outcomes](ctx, h.Store, readingsKey(h.ID, task.key()))
	if err != nil && !lost(err) {
		return err
	}
	status, reason := drift.Unchecked, cmp.Or(task.Failure, h.unfinished(&task.effort))
	switch {
	case task.Gone:
		status, reason = drift.Skipped, "the StackSet was deleted during the sweep"
	case task.Phase == collected && task.Failure == "":
		reason = resultsLost
	}
	for _, instance := range m.Instances {
		o := read.Outcomes[instanceKey(instance.Account, instance.Region)]
		if o == nil {
			o = h.blankOutcome(task.placeOf(instance), status, reason, false)
		}
		h.add(o)
	}
	return nil
}

func (h *harvest) add(o *outcome) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.targets = append(h.targets, o.Target)
	h.findings = append(h.findings, o.Findings...)
	h.proven = append(h.proven, o.Proven...)
	if o.Checks.Outcomes != nil {
		h.results = append(h.results, o.Checks)
	}
	for _, resourceType := range o.Types {
		h.supported[[2]string{o.Target.Region, resourceType}] = true
	}
	if o.Gone {
		h.plan.Gone[o.Target.StackID] = stackDeleted
	}
}

// conclude finishes driftsweep's own checks. It reports false if they want another step and the sweep has time for one.
func (h *harvest) conclude(ctx context.Context) (done bool, err error) {
	index, err := h.indexInstances(ctx, h.plan.Sets)
	if err != nil && !lost(err) {
		return false, err
	}
	for at, subjects := range index.subjects {
		if !h.visited[at] {
			h.unreachable = append(h.unreachable, subjects...)
		}
	}
	slices.SortFunc(h.unreachable, func(a, b check.Subject) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	calls, cancel := h.calls(ctx)
	defer cancel()
	h.conclusion, done, err = h.checks().Conclude(calls, h.forChecks())
	if err = cmp.Or(ctx.Err(), err); err != nil || !done && !h.reached(h.end()) {
		return false, err
	}
	h.findings = h.conclusion.Unexcused(h.findings)
	for _, f := range h.conclusion.Findings {
		f.LastSeen = h.StartedAt
		h.findings = append(h.findings, f)
	}
	for _, f := range h.conclusion.Proven {
		f.FirstSeen, f.LastSeen = h.StartedAt, h.StartedAt
		h.proven = append(h.proven, f)
	}
	h.conclusion.Findings, h.conclusion.Proven = nil, nil
	h.notes = append(h.notes, h.conclusion.Notes...)
	for i := range h.targets {
		h.addGapsOfChecks(&h.targets[i])
	}
	h.measureDepth()
	return true, nil
}

func (h *harvest) forChecks() check.Harvest {
	return check.Harvest{Results: h.results, Unreachable: h.unreachable, Targets: h.targets, Detected: h.findings, Until: earliest(h.until, h.end())}
}

// addGapsOfChecks lists the checks' gaps beside detection's.
func (h *harvest) addGapsOfChecks(t *drift.Target) {
	if t.StackID == "" || !hasOwnChecks(t) {
		return
	}
	coverage := h.conclusion.Coverage(t.StackID)
	t.Unreadable = append(t.Unreadable, coverage.Unreadable...)
	for _, gap := range coverage.NotCovered {
		if gap.Reason != "" {
			t.NotCovered = append(t.NotCovered, gap)
		}
	}
}
