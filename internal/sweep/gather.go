package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	examined []check.Result
	// visited holds the accounts and Regions where driftsweep's own checks ran.
	visited    map[accountRegion]bool
	unexamined int
	conclusion check.Conclusion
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
	h := &harvest{session: s, plan: p, targets: p.Settled, notes: slices.Concat(s.Settings.Notes, p.Notes), visited: map[accountRegion]bool{}}
	if err := each(p.Batches, func(planned plannedBatch) error { return h.gatherBatch(ctx, planned) }); err != nil {
		return nil, err
	}
	h.plan.Batches = nil
	for i := range h.targets {
		h.targets[i].AccountName = p.Names[h.targets[i].Account]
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
				b.Sets = append(b.Sets, &setCheck{setRef: set.setRef, Failure: resultsLost})
			}
		}
	} else if err != nil {
		return err
	}
	for _, check := range b.Stacks {
		if check.Outcome == nil {
			check.Outcome = h.blankOutcome(check.Place, drift.Unchecked, h.unfinished(&check.effort), false)
		}
		h.add(check.Outcome)
	}
	for _, check := range b.Sets {
		if err := h.gatherSet(ctx, check); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if b.Examined != nil {
		h.examined = append(h.examined, *b.Examined)
		h.visited[b.StacksIn] = true
	} else if !strings.HasPrefix(planned.Name, setBatchPrefix) {
		h.unexamined++
	}
	return nil
}

func (h *harvest) gatherSet(ctx context.Context, check *setCheck) error {
	m, _, err := store.Load[members](ctx, h.Store, membersKey(h.ID, check.key()))
	if lost(err) {
		h.add(h.blankOutcome(check.place(), drift.Unchecked, resultsLost, false))
		return nil
	} else if err != nil {
		return err
	}
	type outcomes struct {
		Outcomes map[string]*outcome `json:"outcomes"`
	}
	read, _, err := store.Load[outcomes](ctx, h.Store, readingsKey(h.ID, check.key()))
	if err != nil && !lost(err) {
		return err
	}
	status, reason := drift.Unchecked, cmp.Or(check.Failure, h.unfinished(&check.effort))
	switch {
	case check.Gone:
		status, reason = drift.Skipped, "the StackSet was deleted during the sweep"
	case check.Phase == collected && check.Failure == "":
		reason = resultsLost
	}
	for _, instance := range m.Instances {
		o := read.Outcomes[instanceKey(instance.Account, instance.Region)]
		if o == nil {
			o = h.blankOutcome(check.placeOf(instance), status, reason, false)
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
	var unreachable []check.Subject
	for at, subjects := range index.subjects {
		if !h.visited[at] {
			unreachable = append(unreachable, subjects...)
		}
	}
	slices.SortFunc(unreachable, func(a, b check.Subject) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	h.conclusion, done, err = h.examiner().Conclude(ctx, h.examined, unreachable, earliest(h.until, h.end()))
	if err != nil || !done && !h.reached(h.end()) {
		return false, err
	}
	h.examined = nil
	for _, f := range h.conclusion.Findings {
		f.LastSeen = h.StartedAt
		h.findings = append(h.findings, f)
	}
	h.notes = append(h.notes, h.conclusion.Notes...)
	if h.unexamined > 0 && len(h.Settings.SkipChecks) < len(drift.Checks()) {
		h.notes = append(h.notes, drift.Note{Code: "checks-unfinished", Text: fmt.Sprintf(
			"The template and Parameter Store checks did not finish in %d of the sweep's accounts and Regions.", h.unexamined)})
	}
	return true, nil
}
