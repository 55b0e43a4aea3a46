package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// MemoryPrefix is where the checks keep what they remember between sweeps.
const MemoryPrefix = "state/examined/"

// Remembered is what a check made of one version of a stack.
type Remembered[T any] struct {
	Stamp string `json:"stamp"`
	// Hashing is the Env's at the time. ChangedAt is when the stack was deployed.
	Hashing   string    `json:"hashing"`
	ChangedAt time.Time `json:"changedAt"`
	Data      T         `json:"data"`
}

// ledger is one check's document for one account and Region. It is keyed by stack id.
type ledger[T any] struct {
	Stacks map[string]Remembered[T] `json:"stacks,omitempty"`
}

// Memory is what a check remembers of one account and Region. It is safe for concurrent use.
type Memory[T any] struct {
	store store.Store
	key   string
	// damaged says why the long-lived ledger cannot be used. One that lasts a sweep then stands in for it.
	damaged string
	// steps and r are set during a visit.
	steps Steps[T]
	r     *Region

	mu       sync.Mutex
	loaded   ledger[T]
	version  store.Version
	changes  map[string]Remembered[T]
	digested map[string]bool
	gone     []string
}

// Recall loads a check's memory of an account and Region.
func Recall[T any](ctx context.Context, env Env, check drift.Check, account, region string) (*Memory[T], error) {
	place := account + "/" + region
	m := &Memory[T]{store: env.Store, key: ledgerKey(check, account, region)}
	var err error
	from := m.key
	if m.loaded, m.version, err = store.Load[ledger[T]](ctx, env.Store, from); errors.Is(err, store.ErrNotFound) {
		from = MemoryPrefix + place + ".json"
		m.loaded, err = loadVersionOne[T](ctx, env.Store, from)
	}
	if unreadable, ok := errors.AsType[*store.UnreadableError](err); ok {
		if m.damaged = from + " is damaged; restore it, or delete it to start afresh"; unreadable.Newer {
			m.damaged = from + " was written by a newer version of driftsweep; upgrade"
		}
		m.key = env.WorkPrefix + m.key
		m.loaded, m.version, err = store.Load[ledger[T]](ctx, env.Store, m.key)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("load %s: %w", from, err)
	}
	return m, nil
}

func ledgerKey(check drift.Check, account, region string) string {
	return MemoryPrefix + account + "/" + region + "/" + string(check) + ".json"
}

// Read returns what a check remembers of each stack in an account and Region, by stack id.
func Read[T any](ctx context.Context, s store.Store, check drift.Check, account, region string) (map[string]T, error) {
	l, _, err := store.Load[ledger[T]](ctx, s, ledgerKey(check, account, region))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	stacks := make(map[string]T, len(l.Stacks))
	for id, known := range l.Stacks {
		stacks[id] = known.Data
	}
	return stacks, nil
}

// Loaded returns the memory as it was stored, by stack id. The caller must not change it.
func (m *Memory[T]) Loaded() map[string]Remembered[T] { return m.loaded.Stacks }

// loadVersionOne reads the ledger that all checks shared in format version 1. Each takes the fields that its own
// type names, and has a ledger of its own from its first save.
func loadVersionOne[T any](ctx context.Context, s store.Store, key string) (l ledger[T], err error) {
	shared, _, err := store.Load[struct{ Stacks, Overrides map[string]json.RawMessage }](ctx, s, key)
	for id, record := range shared.Stacks {
		known := decode[Remembered[T]](record)
		known.Data = decode[T](record)
		_ = json.Unmarshal(encode(map[string]json.RawMessage{"overrides": shared.Overrides[id]}), &known.Data)
		Put(&l.Stacks, id, known)
	}
	return l, err
}

// Get returns what is remembered of a stack, which is zero if nothing is.
func (m *Memory[T]) Get(stackID string) Remembered[T] {
	known, _ := m.get(stackID)
	return known
}

func (m *Memory[T]) get(stackID string) (known Remembered[T], digested bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if changed, ok := m.changes[stackID]; ok {
		return changed, m.digested[stackID]
	}
	return m.loaded.Stacks[stackID], false
}

// Update replaces what is remembered of the stack's present version. The value must not share maps with the old one.
func (m *Memory[T]) Update(stackID string, data T) {
	known := m.Get(stackID)
	known.Data = data
	m.set(stackID, known, false)
}

// Sketch remembers what could be made of a stack that has no digest, such as one in mid-deployment. It has no stamp, so it never counts as current.
func (m *Memory[T]) Sketch(s *Stack, data T) {
	m.set(s.ID, Remembered[T]{ChangedAt: s.ChangedAt(), Data: data}, false)
}

func (m *Memory[T]) set(stackID string, value Remembered[T], digested bool) {
	if digested {
		value = m.after(value, m.Get(stackID))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	Put(&m.changes, stackID, value)
	Put(&m.digested, stackID, digested || m.digested[stackID])
}

func (m *Memory[T]) after(fresh, earlier Remembered[T]) Remembered[T] {
	if m.steps.After != nil {
		fresh.Data = m.steps.After(fresh, earlier)
	}
	return fresh
}

// Save merges the changes into whatever the ledger holds by now, even if ctx has ended.
func (m *Memory[T]) Save(ctx context.Context) error {
	if len(m.changes)+len(m.gone) == 0 {
		return nil
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	err := store.Update(ctx, m.store, m.key, func(stored *ledger[T]) {
		if stored.Stacks == nil && m.version == store.Absent {
			stored.Stacks = m.loaded.Stacks
		}
		for id, changed := range m.changes {
			earlier := stored.Stacks[id]
			outdone := changed.Stamp == "" && earlier.Stamp != "" && earlier.ChangedAt.Equal(changed.ChangedAt)
			if !earlier.ChangedAt.After(changed.ChangedAt) && !outdone {
				Put(&stored.Stacks, id, m.after(changed, earlier))
			}
		}
		for _, id := range m.gone {
			delete(stored.Stacks, id)
		}
	})
	if err != nil {
		return fmt.Errorf("save %s: %w", m.key, err)
	}
	return nil
}
