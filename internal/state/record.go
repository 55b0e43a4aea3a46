// Package state remembers findings between sweeps, and what each destination has been told about them.
package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

// The record is an index, and a part for each account and Region, so that a small check writes only its own.
const (
	IndexKey   = "state/findings.json"
	partPrefix = "state/findings/"
	// partsAtOnce hides the store's latency.
	partsAtOnce = 64
)

// At names a part of the record.
type At struct{ Account, Region string }

// AtPlace names the part that holds a place's findings.
func AtPlace(p drift.Place) At { return At{p.Account, p.Region} }

func (at At) key() string {
	return partPrefix + cmp.Or(at.Account, "-") + "/" + cmp.Or(at.Region, "-") + ".json"
}

// index is what the record holds apart from findings.
type index struct {
	Audiences map[string]*audience `json:"audiences,omitempty"`
	// Heir is the topic that took over what format version 1 had told, which did not say to whom.
	Heir string `json:"heir,omitempty"`
	// Checked is version 1's list of when each stack was last checked, by drift.StackKey. It lasts until a whole sweep.
	Checked map[string]time.Time `json:"checked,omitempty"`
}

// FormatVersion keeps a release that knows only the single file from taking the index for an empty record.
func (index) FormatVersion() int { return 2 }

// part holds the findings of one account and Region.
type part struct {
	Findings map[string]*entry `json:"findings,omitempty"`
	// Stacks holds, by stack id, when each last gave a full answer. That bounds the search for who changed it,
	// and shows when a list of stacks is short.
	Stacks map[string]time.Time `json:"stacks,omitempty"`
	// Owners holds each stack's owner by the stack's name, for when its tags cannot be read.
	Owners map[string]string `json:"owners,omitempty"`
	// From is the version of the single file that the part was cut from.
	From store.Version `json:"from,omitempty"`
}

func (part) FormatVersion() int { return 2 }

// prepare makes a new or hand-edited part safe to use.
func (p *part) prepare() {
	ensure(&p.Findings)
	ensure(&p.Stacks)
	ensure(&p.Owners)
	maps.DeleteFunc(p.Findings, func(_ string, e *entry) bool { return e == nil })
}

func ensure[K comparable, V any](m *map[K]V) {
	if *m == nil {
		*m = map[K]V{}
	}
}

// Record is the record of findings, as far as it has been read.
type Record struct {
	// Unreadable holds the documents that are damaged or newer. They are never written, and read as empty.
	Unreadable []*store.UnreadableError

	store store.Store
	mask  func(*drift.Finding)
	index index
	// unmigrated holds the parts, and from the file's version, while the store has format version 1.
	unmigrated map[At]*part
	from       store.Version

	mu    sync.Mutex
	parts map[At]*part
}

// Open reads the record's index, and writes nothing. Mask brings a stored finding under today's masking.
func Open(ctx context.Context, s store.Store, mask func(*drift.Finding)) (*Record, error) {
	r := &Record{store: s, mask: mask, parts: map[At]*part{}}
	err := r.readIndex(ctx)
	if r.setAside(err) {
		// Without the index, the parts may be those of a migration that never finished.
		r.store = &store.Memory{}
		return r, nil
	}
	return r, err
}

// Whole reports whether nothing that was read was damaged.
func (r *Record) Whole() bool { return len(r.Unreadable) == 0 }

func (r *Record) setAside(err error) bool {
	unreadable, ok := errors.AsType[*store.UnreadableError](err)
	if ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Unreadable = append(r.Unreadable, unreadable)
	}
	return ok
}

// List names every part.
func (r *Record) List(ctx context.Context) ([]At, error) {
	if r.unmigrated != nil {
		return slices.Collect(maps.Keys(r.unmigrated)), nil
	}
	return r.listStored(ctx)
}

func (r *Record) listStored(ctx context.Context) (all []At, err error) {
	keys, err := r.store.List(ctx, partPrefix)
	for _, key := range keys {
		account, region, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(key, partPrefix), ".json"), "/")
		if at := (At{strings.TrimPrefix(account, "-"), strings.TrimPrefix(region, "-")}); at.key() == key {
			all = append(all, at)
		}
	}
	return all, err
}

// Load reads some parts.
func (r *Record) Load(ctx context.Context, parts []At) error {
	return parallel.Try(parts, partsAtOnce, func(at At) error {
		p := r.unmigrated[at]
		if r.unmigrated == nil {
			loaded, _, err := store.Load[part](ctx, r.store, at.key())
			if err != nil && !errors.Is(err, store.ErrNotFound) && !r.setAside(err) {
				return err
			}
			p = &loaded
		}
		r.keep(at, cmp.Or(p, &part{}))
		return nil
	})
}

// LoadAll reads every part.
func (r *Record) LoadAll(ctx context.Context) error {
	parts, err := r.List(ctx)
	if err != nil {
		return err
	}
	return r.Load(ctx, parts)
}

func (r *Record) keep(at At, p *part) {
	p.prepare()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts[at] = p
}

// ErrUnsaved marks a change that holds in memory but could not be written.
var ErrUnsaved = errors.New("the record of findings could not be saved")

// update changes some parts, each under its own conditional write. Change must be safe to apply twice.
func (r *Record) update(ctx context.Context, parts []At, change func(At, *part)) error {
	unsaved := r.migrate(ctx)
	err := parallel.Try(parts, partsAtOnce, func(at At) (err error) {
		var changed *part
		apply := func(p *part) {
			p.prepare()
			change(at, p)
			changed = p
		}
		if r.unmigrated != nil {
			apply(cmp.Or(r.unmigrated[at], &part{}))
		} else if err = store.Update(ctx, r.store, at.key(), apply); r.setAside(err) {
			apply(&part{})
			err = nil
		}
		if changed == nil {
			return err
		}
		r.keep(at, changed)
		r.mu.Lock()
		defer r.mu.Unlock()
		unsaved = cmp.Or(unsaved, err)
		return nil
	})
	if err == nil && unsaved != nil {
		return fmt.Errorf("%w: %w", ErrUnsaved, unsaved)
	}
	return err
}

// entries yields those of the parts that have been read, in order.
func (r *Record) entries() []*entry {
	var all []*entry
	for _, p := range r.parts {
		all = slices.AppendSeq(all, maps.Values(p.Findings))
	}
	slices.SortFunc(all, func(a, b *entry) int { return cmp.Compare(a.Finding.ID, b.Finding.ID) })
	return all
}

func (r *Record) entry(f *drift.Finding) *entry {
	if p := r.parts[AtPlace(f.Place)]; p != nil {
		return p.Findings[f.ID]
	}
	return nil
}

// OpenFindings returns those that are not resolved, before the user's rules, from the parts that have been read.
func (r *Record) OpenFindings() (open []drift.Finding) {
	for _, e := range r.entries() {
		if !e.resolved() {
			open = append(open, e.view())
		}
	}
	return open
}

// Stacks lists the ids of the stacks that have lately been checked in a part that has been read.
func (r *Record) Stacks(at At) []string {
	return slices.Sorted(maps.Keys(cmp.Or(r.parts[at], &part{}).Stacks))
}

// Since returns when a finding's resource was last seen without its latest change; zero if it never was.
func (r *Record) Since(f *drift.Finding) time.Time { return cmp.Or(r.entry(f), &entry{}).Since }
