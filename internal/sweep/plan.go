package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/config/owners"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
)

// sideBySide is how many accounts, Regions or stored documents one step works on at once.
const sideBySide = 32

// plan is what a sweep set out to check. The summary reconciles the results against it.
type plan struct {
	Surveyed bool `json:"surveyed"`
	Complete bool `json:"complete"`
	// Names maps account ids to names. Accounts lists those in scope when the scope picks some.
	Names    map[string]string `json:"names,omitempty"`
	Accounts []string          `json:"accounts,omitempty"`
	// Units holds the accounts of the organizational units that owners are matched by.
	Units   map[string][]string `json:"units,omitempty"`
	Regions []*plannedRegion    `json:"regions"`
	Sets    []*plannedSet       `json:"sets"`
	Batches []plannedBatch      `json:"batches"`
	// Settled are the targets that need no detection or cannot have one.
	Settled []drift.Target `json:"settled"`
	// Gone says why, for each recorded stack that was confirmed no longer to exist, or to be an instance.
	Gone map[string]string `json:"gone,omitempty"`
	// Matched holds the include patterns that matched something; Listings counts the lists that could be read.
	Matched  []string     `json:"matched,omitempty"`
	Listings int          `json:"listings"`
	Notes    []drift.Note `json:"notes,omitempty"`
}

type plannedRegion struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	// InstancesOnly marks a Region that is visited only to check StackSet instances directly.
	InstancesOnly bool `json:"instancesOnly,omitempty"`
	Planned       bool `json:"planned,omitempty"`
}

type plannedBatch struct {
	Name string `json:"name"`
	// Stacks are the ids of a stack batch's stacks, for the summary to name if the batch is lost.
	Stacks []string `json:"stacks,omitempty"`
	// Instances counts a StackSet batch's instances.
	Instances int `json:"instances,omitempty"`
}

// Item is an entry of the list at ItemsKey.
type Item struct {
	Batch string `json:"batch"`
}

// ScopeError means that the sweep has nothing it can check. Trying again will not help.
type ScopeError struct{ Cause error }

func (e *ScopeError) Error() string { return e.Cause.Error() }
func (e *ScopeError) Unwrap() error { return e.Cause }

func finalUnlessTransient(err error) error {
	if check.Interrupted(err) || cloud.Is(err, cloud.Transient) {
		return err
	}
	return &ScopeError{err}
}

// planner builds a plan. mu guards the plan while accounts and Regions are listed side by side.
type planner struct {
	*session
	selection *selection
	owners    *owners.Set
	// record says which stacks are expected, and open holds its findings.
	record *state.Record
	open   []drift.Finding

	mu sync.Mutex
	plan
	// refusal is the latest error that left an account or Region unlisted.
	refusal error
}

// Plan finds the StackSets and stacks in scope and cuts them into batches: one for each account and Region,
// since that is the unit of AWS's rate limits. It returns done=false if it must be called again.
func (e *Engine) Plan(ctx context.Context, id string, settings Settings, until time.Time) (batches []string, done bool, err error) {
	s, err := e.begin(ctx, id, settings, until)
	if err != nil {
		return nil, false, err
	}
	p := &planner{session: s}
	var version store.Version
	if p.plan, version, err = store.Load[plan](ctx, e.Store, planKey(id)); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, false, err
	}
	if !p.Complete {
		if err := p.advance(ctx); err != nil {
			return nil, false, err
		}
		if _, err := keep(ctx, e.Store, planKey(id), &p.plan, version); errors.Is(err, store.ErrConflict) {
			return nil, false, nil
		} else if err != nil || !p.Complete {
			return nil, false, err
		}
	}
	batches, err = p.writeItems(ctx)
	return batches, err == nil, err
}

func (p *planner) advance(ctx context.Context) (err error) {
	if p.selection, err = newSelection(p.Settings); err != nil {
		return &ScopeError{err}
	}
	if p.record, err = p.openRecord(ctx); err != nil {
		return err
	}
	// A StackSet's instances can be anywhere. Stacks are only where the survey says.
	if p.selection.wantsSets() {
		if err := p.record.LoadAll(ctx); err != nil {
			return err
		}
		p.open = p.record.OpenFindings()
	}
	if p.Gone == nil {
		p.Gone = map[string]string{}
	}

	calls, cancel := p.calls(ctx)
	defer cancel()
	if !p.Surveyed {
		if err := p.survey(calls); err != nil {
			return err
		}
		if err := p.listUnits(calls); err != nil {
			return err
		}
	}
	if p.owners, err = owners.Compile(p.Settings.Ownership, p.Units); err != nil {
		return &ScopeError{err}
	}
	if !p.selection.wantsSets() {
		var parts []state.At
		for _, r := range p.Regions {
			parts = append(parts, state.At{Account: r.Account, Region: r.Region})
		}
		if err := p.record.Load(ctx, parts); err != nil {
			return err
		}
		p.open = p.record.OpenFindings()
	}
	if err := p.planSets(calls); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Sets, func(set *plannedSet) bool { return !set.Planned }) {
		return nil
	}
	if err := p.planRegions(ctx, calls); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Regions, func(r *plannedRegion) bool { return !r.Planned }) {
		return nil
	}
	if err := p.checkScope(); err != nil {
		return finalUnlessTransient(err)
	}
	p.warnOfOverrun()
	p.Complete = true
	return p.batchSets(ctx)
}

// checkScope refuses a sweep that could list nothing in the caller's own account, or whose filters match nothing.
func (p *planner) checkScope() error {
	unlisted := slices.DeleteFunc(slices.Clone(p.Settled), func(t drift.Target) bool { return t.Status != drift.Unchecked })
	if len(unlisted) > 0 {
		elsewhere := slices.ContainsFunc(unlisted, func(t drift.Target) bool { return t.Account != p.Account })
		if p.Listings == 0 && !elsewhere && p.refusal != nil {
			return fmt.Errorf("list stacks in %s: %w", cmp.Or(unlisted[0].Region, p.Account), p.refusal)
		}
		// A filter may well match something that could not be listed.
		return nil
	}
	scope := p.Settings.Scope
	unmatched := slices.DeleteFunc(p.selection.wanted(), func(pattern string) bool {
		return slices.Contains(p.Matched, pattern)
	})
	nothing := len(p.Settled) == 0 && !slices.ContainsFunc(p.Sets, func(set *plannedSet) bool { return set.Instances > 0 }) &&
		!slices.ContainsFunc(p.Batches, func(b plannedBatch) bool { return len(b.Stacks) > 0 })
	switch patterns := `"` + strings.Join(unmatched, `", "`) + `"`; {
	case len(unmatched) > 0 && p.Settings.AllowMissing:
		p.Notes = append(p.Notes, drift.Note{Code: "stack-missing", Text: "No stack or StackSet matches " + patterns + " yet, so there was nothing to check there."})
	case len(unmatched) > 0 && (nothing || p.Settings.StrictFilters):
		return fmt.Errorf("no stack or StackSet matches %s in the accounts and Regions of this sweep%s", patterns,
			map[bool]string{true: "; --allow-missing passes one that does not exist yet"}[p.Settings.StrictFilters])
	case nothing && len(scope.Stacks)+len(scope.StackSets)+len(scope.Tags)+len(scope.Exclude) > 0:
		return errors.New("the filters leave no stack or StackSet to check")
	case nothing:
		p.Notes = append(p.Notes, drift.Note{Code: "nothing-found", Text: "There is no stack or StackSet in " + p.regionNames() + "."})
	case len(unmatched) > 0:
		p.Notes = append(p.Notes, drift.Note{Code: "filter-unmatched", Warning: true, Text: "No stack or StackSet matches " + patterns + "."})
	}
	return nil
}

func (p *planner) regionNames() string {
	var names []string
	for _, r := range p.Regions {
		names = append(names, r.Region)
	}
	return cmp.Or(strings.Join(distinct(names), ", "), "an active account")
}

// writeItems lists the batches longest first, so that the longest does not start last.
func (p *planner) writeItems(ctx context.Context) ([]string, error) {
	slices.SortFunc(p.Batches, func(a, b plannedBatch) int {
		return cmp.Or(cmp.Compare(b.Instances, a.Instances), cmp.Compare(len(b.Stacks), len(a.Stacks)), cmp.Compare(a.Name, b.Name))
	})
	names, items := []string{}, []Item{}
	for _, b := range p.Batches {
		names, items = append(names, b.Name), append(items, Item{Batch: b.Name})
		p.watch(Progress{Batch: b.Name, Instances: b.Instances > 0, Total: b.Instances + len(b.Stacks)})
	}
	data, err := json.Marshal(items)
	if err == nil {
		_, err = p.Store.Put(ctx, ItemsKey(p.ID), data, store.Any)
	}
	return names, err
}

// addBatch never replaces a batch, so that a plan step which runs twice cannot undo work on it.
func (p *planner) addBatch(ctx context.Context, planned plannedBatch, b *batch) error {
	if _, err := keep(ctx, p.Store, batchKey(p.ID, planned.Name), b, store.Absent); err != nil && !errors.Is(err, store.ErrConflict) {
		return err
	}
	p.edit(func() { p.Batches = append(p.Batches, planned) })
	return nil
}

func (p *planner) edit(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// settle records a target that gets no detection. An account, Region or StackSet is recorded once, with the latest reason.
func (p *planner) settle(place drift.Place, status drift.TargetStatus, reason string) {
	p.edit(func() {
		if place.Stack == "" && (place.StackSet == "" || status == drift.Unchecked) {
			p.Settled = slices.DeleteFunc(p.Settled, func(t drift.Target) bool { return t.Place == place })
		}
		p.Settled = append(p.Settled, p.bareTarget(place, status, reason))
	})
}

func (p *planner) unlisted(place drift.Place, err error) {
	p.settle(place, drift.Unchecked, reasonOf(err))
	p.edit(func() { p.refusal = err })
}

// patiently gives a listing two more chances after an outage, since everything in it depends on that one call.
func (p *planner) patiently(ctx context.Context, list func() error) error {
	err := list()
	for _, pause := range []time.Duration{3 * time.Second, 10 * time.Second} {
		if !cloud.Is(err, cloud.Transient) || p.Clock.Sleep(ctx, pause) != nil {
			break
		}
		err = list()
	}
	return err
}

// each runs work on every item, several at once.
func each[T any](items []T, work func(T) error) error { return parallel.Try(items, sideBySide, work) }
