package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/check/index"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep/event"
)

// roster is what a sweep learned of the organization, so that a recheck need not ask.
type roster struct {
	Names map[string]string `json:"names,omitempty"`
	// Accounts are those below the scope's OUs. Units holds those of the units that owners are matched by.
	OUs      []string            `json:"ous,omitempty"`
	Accounts []string            `json:"accounts,omitempty"`
	Units    map[string][]string `json:"units,omitempty"`
	Direct   bool                `json:"direct,omitempty"`
}

const rosterKey = check.MemoryPrefix + "roster.json"

func loadRoster(ctx context.Context, s store.Store) (roster, error) {
	r, _, err := store.Load[roster](ctx, s, rosterKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return r, err
}

// keepRoster must not cost a sweep its report. A narrowed one only fills a gap.
func (h *harvest) keepRoster(ctx context.Context) {
	scope := h.Settings.Scope
	if !index.Kept(h.Settings.SkipChecks) {
		return
	}
	err := store.Update(ctx, h.Store, rosterKey, func(r *roster) {
		if !h.narrowed() || r.Names == nil && r.Units == nil && !r.Direct {
			*r = roster{Names: h.plan.Names, OUs: scope.OUs, Accounts: h.plan.Accounts, Units: h.plan.Units, Direct: (&selection{scope: scope}).direct()}
		}
	})
	if err != nil {
		h.log().Warn("could not keep the accounts' names for rechecks", "error", err.Error())
	}
}

// byFlags reports whether a scan's flags may have added to the scope. Where the config file is silent, the index then decides.
func (r *recheck) byFlags() bool { return r.Settings.Usual != nil }

func (r *recheck) coversAccount(id string) (bool, error) {
	switch scope := r.Settings.Scope; {
	case len(scope.Accounts) > 0:
		return slices.Contains(scope.Accounts, id), nil
	case len(scope.OUs) > 0:
		known, err := r.roster()
		return !slices.Equal(known.OUs, scope.OUs) || slices.Contains(known.Accounts, id), err
	default:
		return scope.Org || scope.Direct || r.byFlags() || id == r.Account, nil
	}
}

// covers goes by the place alone. A stack's tags are looked at once it has been described.
func (r *recheck) covers(p drift.Place) bool {
	scope := r.Settings.Scope
	regions := r.Settings.spelledOut(scope).Regions
	anywhere := len(scope.Regions) == 0 && r.byFlags() || slices.Contains(regions, drift.AllRegions) || p.Admin.Account != "" && len(scope.Accounts) == 0
	return p.StackID != "" && (anywhere || slices.Contains(regions, p.Region)) && r.selection.covers(p)
}

const (
	// showsAfter is how long after a call a read is expected to show it, and surelyShowsAfter how long that may take.
	showsAfter       = 10 * time.Second
	surelyShowsAfter = 45 * time.Second
	// mostHits leaves a call that names more to the next sweep.
	mostHits = 200
)

// matcher reads each part of an account's index at most once.
type matcher struct {
	*accountRecheck
	// The key "" stands for the resources of global services.
	stacks  map[string]map[string]index.Stack
	finders map[string]index.Finder
	touches map[string]*Touch
}

// match turns the account's events into touches. It reads the index, and calls nothing in the account.
func (a *accountRecheck) match(ctx context.Context) (err error) {
	handedIn := a.later
	a.later = nil
	covered, err := a.coversAccount(a.id)
	if covered && err == nil {
		a.index, err = index.LoadAccount(ctx, a.Store, a.id)
	}
	if err != nil || len(a.index.Regions) == 0 {
		a.counts.Dropped = len(a.events)
		return err
	}
	m := matcher{a, map[string]map[string]index.Stack{"": a.index.Global}, map[string]index.Finder{}, map[string]*Touch{}}
	for _, t := range handedIn {
		m.add(t)
	}
	var moved []string
	for i := range a.events {
		happened := &a.events[i]
		find := m.findResources
		if happened.StackID != "" {
			find, moved = m.findStack, append(moved, happened.StackID)
			check.Put(&a.index.Moved, happened.StackID, a.StartedAt)
		}
		switch t, err := find(ctx, happened); {
		case err != nil:
			return err
		case t == nil:
			a.counts.Dropped++
		case m.add(t):
			a.counts.Repeats++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.touches)) {
		if t := m.touches[key]; t.Deployed.StackID != "" {
			a.deployed = append(a.deployed, t)
		} else if len(t.Hits) > mostHits {
			t.obstacle, a.unanswered = noTurn, append(a.unanswered, t)
			a.giveUp(t)
		} else {
			a.waiting = append(a.waiting, t)
		}
	}
	return index.NoteMoves(ctx, a.Store, a.id, moved, nil, a.StartedAt)
}

// add reports whether there was already such a touch.
func (m *matcher) add(t *Touch) (repeat bool) {
	key := t.key()
	if earlier := m.touches[key]; earlier != nil {
		earlier.absorb(t)
		return true
	}
	m.touches[key] = t
	return false
}

func (m *matcher) load(ctx context.Context, region string) (stacks map[string]index.Stack, err error) {
	if _, loaded := m.stacks[region]; !loaded && slices.Contains(m.index.Regions, region) {
		m.stacks[region], err = index.LoadRegion(ctx, m.Store, m.id, region)
	}
	return m.stacks[region], err
}

func (m *matcher) findResources(ctx context.Context, happened *event.Event) (*Touch, error) {
	call, regions := happened.Call, []string{happened.Region}
	if call.Global() {
		regions = []string{""}
	} else if call.AnyType() {
		regions = append(regions, "")
	}
	if call.Time.IsZero() || call.Time.After(m.StartedAt) {
		call.Time = m.StartedAt
	}
	t := &Touch{Account: m.id, Calls: []attribution.Call{call}, Since: m.StartedAt, After: call.Time.Add(showsAfter)}
	for _, region := range regions {
		if m.finders[region] == nil {
			stacks, err := m.load(ctx, region)
			if err != nil {
				return nil, err
			}
			m.finders[region] = index.NewFinder(stacks)
		}
		for _, hit := range m.finders[region].Find(m.id, &call, happened.Texts) {
			if m.covers(hit.Place) && (region != "" || !slices.Contains(t.Hits, hit)) {
				t.Hits = append(t.Hits, hit)
			}
		}
	}
	if len(t.Hits) == 0 {
		return nil, nil
	}
	return t, nil
}

// findStack gives a touch for a deployment that has ended.
func (m *matcher) findStack(ctx context.Context, happened *event.Event) (*Touch, error) {
	if happened.Deploying() || !slices.Contains(m.index.Regions, happened.Region) {
		return nil, nil
	}
	stacks, err := m.load(ctx, happened.Region)
	place := stacks[happened.StackID].Place
	if place.StackID == "" {
		place = drift.PlaceOf(happened.StackID)
		place.StackSet = drift.StackSetOf(place.Stack)
	}
	if err != nil || !m.covers(place) {
		return nil, err
	}
	return &Touch{Account: m.id, Deployed: place, Since: m.StartedAt}, nil
}
