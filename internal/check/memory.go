package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// ledger is the long-lived document for one account and Region. Both maps are keyed by stack id.
type ledger struct {
	Stacks    map[string]record `json:"stacks,omitempty"`
	Overrides map[string]answer `json:"overrides,omitempty"`
}

// record is what the checks need from one version of a stack, so that its template is read once.
type record struct {
	// Stamp changes whenever the stack, the mask key or the choice of checks does.
	Stamp     string    `json:"stamp"`
	Hashing   string    `json:"hashing"`
	ChangedAt time.Time `json:"changedAt"`
	// Problem says why the template is of no use.
	Problem string `json:"problem,omitempty"`

	// Template is the template's hash. Differences tell it from the template whose hash is ComparedWith.
	Template     string             `json:"template,omitempty"`
	ComparedWith string             `json:"comparedWith,omitempty"`
	Differences  []drift.Difference `json:"differences,omitempty"`

	// Hosts is keyed by logical id. Unless HostsRead, it is handed down from an earlier version.
	Hosts     map[string]host `json:"hosts,omitempty"`
	HostsRead bool            `json:"hostsRead,omitempty"`

	References []reference `json:"references,omitempty"`
	// Unsure lists the paths of references that could not be worked out. If an import may be the
	// cause, Exports is a hash of the export names at the time.
	Unsure  []string `json:"unsure,omitempty"`
	Exports string   `json:"exports,omitempty"`
	// ResolvedAt is when the last successful deployment ended, and Resolved holds the hashes of
	// the entries' values that it is known to have used.
	ResolvedAt time.Time         `json:"resolvedAt,omitzero"`
	Resolved   map[string]string `json:"resolved,omitempty"`
	RolledBack bool              `json:"rolledBack,omitempty"`
}

// after adds what only an earlier record of the stack can tell. Applying it again changes nothing.
func (r record) after(earlier record) record {
	if r.HostsRead {
		r.Hosts = hostsAfter(r.Hosts, earlier.Hosts)
	} else {
		r.Hosts = earlier.Hosts
	}
	sameDeployment := r.RolledBack || r.ChangedAt.Equal(earlier.ChangedAt)
	if !sameDeployment || earlier.ResolvedAt.IsZero() {
		return r
	}
	r.ResolvedAt = earlier.ResolvedAt
	if r.Hashing == earlier.Hashing && len(earlier.Resolved) > 0 {
		resolved := maps.Clone(earlier.Resolved)
		maps.Copy(resolved, r.Resolved)
		r.Resolved = resolved
	}
	return r
}

// memory is a ledger as it was loaded, and the changes to it that are not saved yet.
type memory struct {
	store   store.Store
	key     string
	loaded  ledger
	changes ledger
	gone    []string
	// damage says why the long-lived ledger cannot be used. One that lasts a sweep then stands in for it.
	damage string
}

func (e *Examiner) recall(ctx context.Context, account, region string) (*memory, error) {
	name := account + "/" + region + ".json"
	m := &memory{store: e.Store, key: "state/examined/" + name}
	var err error
	m.loaded, _, err = store.Load[ledger](ctx, e.Store, m.key)
	if unreadable, ok := errors.AsType[*store.UnreadableError](err); ok {
		m.damage = m.key + " is damaged; restore it, or delete it to start afresh"
		if unreadable.Newer {
			m.damage = m.key + " was written by a newer version of driftsweep; upgrade"
		}
		m.key = e.WorkPrefix + "examine/ledgers/" + name
		m.loaded, _, err = store.Load[ledger](ctx, e.Store, m.key)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("load %s: %w", m.key, err)
	}
	return m, nil
}

func (m *memory) record(stackID string) record {
	if changed, ok := m.changes.Stacks[stackID]; ok {
		return changed
	}
	return m.loaded.Stacks[stackID]
}

// forgetUnless drops the stacks that no longer exist. It looks only at what was loaded, so a
// younger stack that an overlapping sweep has recorded since is safe.
func (m *memory) forgetUnless(exists func(stackID string) bool) {
	for id := range m.loaded.Stacks {
		if !exists(id) {
			m.gone = append(m.gone, id)
		}
	}
}

// save merges the changes into whatever the ledger holds by now.
func (m *memory) save(ctx context.Context) error {
	if len(m.changes.Stacks)+len(m.changes.Overrides)+len(m.gone) == 0 {
		return nil
	}
	err := store.Update(ctx, m.store, m.key, func(stored *ledger) {
		for id, changed := range m.changes.Stacks {
			if earlier := stored.Stacks[id]; !earlier.ChangedAt.After(changed.ChangedAt) {
				put(&stored.Stacks, id, changed.after(earlier))
			}
		}
		for id, changed := range m.changes.Overrides {
			if !stored.Overrides[id].AskedAt.After(changed.AskedAt) {
				put(&stored.Overrides, id, changed)
			}
		}
		for _, id := range m.gone {
			delete(stored.Stacks, id)
			delete(stored.Overrides, id)
		}
	})
	if err != nil {
		return fmt.Errorf("save %s: %w", m.key, err)
	}
	return nil
}
