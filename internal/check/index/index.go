// Package index keeps the physical ids of the stacks that are swept, so that a recheck can find what an event names.
// It is a check that finds nothing: a stack is read once for each deployment, with the calls that the others make anyway.
package index

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/access"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

// Name turns the index off, and rechecks with it.
const Name drift.Check = "recheck"

// Check keeps the index.
var Check = check.Check{
	Name: Name, Focuses: true,
	Region: check.Steps[Stack]{
		Digest: digest, Judge: keep,
		Wants: func(r *check.Region, s *check.Stack) bool { return s.InScope && Kept(r.Skip) },
		Stale: func(_ *check.Region, _ *check.Stack, known Stack) bool { return known.Place.StackID == "" },
	},
}

// Kept is false too if every check that reads templates is off, so that the index alone never needs the right to read them.
func Kept(skip drift.SkippedChecks) bool {
	return skip.On(Name) && slices.ContainsFunc([]drift.Kind{
		drift.UndeclaredAccess, drift.UndeclaredChange, drift.DivergedInstance, drift.UnappliedInit, drift.MissingReference, drift.StaleReference,
	}, func(kind drift.Kind) bool { return skip.On(drift.Check(kind)) })
}

// Stack is one stack's part of the index. It is zero for one that has left the scope.
type Stack struct {
	Place     drift.Place `json:"place,omitzero"`
	Resources []Entry     `json:"resources,omitempty"`
}

// Entry is a resource. Its keys are short because a Region can have 100,000.
type Entry struct {
	LogicalID  string `json:"l"`
	Type       string `json:"t"`
	PhysicalID string `json:"p"`
	// On names what it declares access on. OnlyGrants means that it is nothing besides.
	On         []string `json:"on,omitempty"`
	OnlyGrants bool     `json:"g,omitempty"`
}

func digest(ctx context.Context, r *check.Region, source *check.Source) (Stack, error) {
	resources, err := source.Resources()
	if err != nil {
		return Stack{}, err
	}
	targets, err := access.Targets(ctx, r, source)
	s := Stack{Place: placeOf(source.Stack)}
	for _, resource := range resources {
		// A custom resource chooses its own id, which can be anything, and no call names it.
		if resource.PhysicalID != "" && !isCustom(resource.Type) {
			s.Resources = append(s.Resources, Entry{
				LogicalID: resource.LogicalID, Type: resource.Type, PhysicalID: mask.Text(resource.PhysicalID),
				On: targets[resource.LogicalID], OnlyGrants: access.Reads(resource.Type) && !access.Holds(resource.Type),
			})
		}
	}
	return s, err
}

// placeOf leaves out the owner, which the record of findings has.
func placeOf(s *check.Stack) drift.Place {
	place := s.Place
	place.Owner = ""
	return place
}

// Account is the part of the index that is for all of an account's Regions.
type Account struct {
	// Regions are those that have been swept.
	Regions []string `json:"regions,omitempty"`
	// Global holds, by stack id, the resources of services such as IAM, whose events do not say where their stacks are.
	Global map[string]Stack `json:"global,omitempty"`
	// Moved holds the stacks that may declare what the checks do not remember, with when that was noticed.
	Moved map[string]time.Time `json:"moved,omitempty"`
}

func accountKey(account string) string {
	return check.MemoryPrefix + account + "/global/" + string(Name) + ".json"
}

// LoadAccount returns the zero value for an account that was never swept.
func LoadAccount(ctx context.Context, s store.Store, account string) (Account, error) {
	a, _, err := store.Load[Account](ctx, s, accountKey(account))
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return a, err
}

// LoadRegion returns the stacks of one account and Region, by id.
func LoadRegion(ctx context.Context, s store.Store, account, region string) (map[string]Stack, error) {
	return check.Read[Stack](ctx, s, Name, account, region)
}

// NoteMoves adds to an account's moved stacks, and drops those that were found settled by a look that began at the given time.
func NoteMoves(ctx context.Context, s store.Store, account string, moved, settled []string, at time.Time) error {
	if len(moved)+len(settled) == 0 {
		return nil
	}
	return store.Update(ctx, s, accountKey(account), func(a *Account) {
		maps.DeleteFunc(a.Moved, func(id string, since time.Time) bool { return slices.Contains(settled, id) && !since.After(at) })
		for _, id := range moved {
			check.Put(&a.Moved, id, at)
		}
	})
}

// keep brings the places and the account's part up to date. It writes only what has changed.
func keep(ctx context.Context, r *check.Region, m *check.Memory[Stack]) error {
	began := r.Clock.Now()
	for s, known := range m.Ready() {
		if known.Place != placeOf(s) {
			m.Update(s.ID, Stack{placeOf(s), known.Resources})
		}
	}
	if r.Undescribed != (check.Failure{}) || !Kept(r.Skip) {
		return nil
	}
	for _, s := range r.Stacks {
		if !s.InScope && r.Whole && m.Get(s.ID).Data.Place.StackID != "" {
			m.Update(s.ID, Stack{})
		}
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	if err := store.Update(ctx, r.Store, accountKey(r.Account), func(a *Account) { a.update(r, m, began) }); err != nil {
		r.Unsaved(r.Account, r.Name, err)
	}
	return nil
}

func (a *Account) update(r *check.Region, m *check.Memory[Stack], began time.Time) {
	a.Regions = slices.Compact(slices.Sorted(slices.Values(append(a.Regions, r.Name))))
	if r.Focus == nil {
		maps.DeleteFunc(a.Global, func(_ string, s Stack) bool { return s.Place.Region == r.Name })
	}
	deploying := map[string]bool{}
	for _, s := range r.Stacks {
		known := m.Get(s.Place.StackID).Data
		known.Resources = slices.DeleteFunc(slices.Clone(known.Resources), func(e Entry) bool { return !attribution.Global(e.Type) })
		if delete(a.Global, s.Place.StackID); len(known.Resources) > 0 {
			check.Put(&a.Global, s.Place.StackID, known)
		}
		deploying[s.ID] = strings.HasSuffix(s.Status, "_IN_PROGRESS")
	}
	// A sweep reads whatever stack it needs to, in any Region.
	maps.DeleteFunc(a.Moved, func(id string, since time.Time) bool {
		region := drift.PlaceOf(id).Region
		return r.Whole && (region == r.Name || !slices.Contains(a.Regions, region)) && !deploying[id] && since.Before(began)
	})
}
