package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

// inherited is the audience of the topic that a record of format version 1 was published to.
const inherited = "inherited"

// versionOne is the record as format version 1 kept it: one file, and one memory for whoever was told.
type versionOne struct {
	Findings map[string]*struct {
		Finding  stored    `json:"finding"`
		Since    time.Time `json:"since"`
		Replaces string    `json:"replaces"`
		Told     *told     `json:"told"`
	} `json:"findings"`
	Checked map[string]time.Time `json:"checked"`
	audience
}

func (r *Record) readIndex(ctx context.Context) error {
	old, version, err := store.Load[versionOne](ctx, r.store, IndexKey)
	if unreadable, ok := errors.AsType[*store.UnreadableError](err); ok && unreadable.Newer {
		r.index, _, err = store.Load[index](ctx, r.store, IndexKey)
		r.unmigrated = nil
	} else if err == nil {
		r.from = version
		r.cut(&old)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// cut turns the single file into parts, in memory. What it had told counts for the terminal and for one topic.
func (r *Record) cut(old *versionOne) {
	heirs := []string{Terminal, inherited}
	r.index, r.unmigrated = index{Checked: old.Checked, Audiences: map[string]*audience{}}, map[At]*part{}
	for _, heir := range heirs {
		r.index.Audiences[heir] = &audience{
			Gaps: maps.Clone(old.Gaps), Warnings: maps.Clone(old.Warnings), Digests: maps.Clone(old.Digests),
			Kinds: []drift.Kind{drift.Modified, drift.Deleted, drift.DivergedInstance, drift.UnappliedInit, drift.MissingReference, drift.StaleReference},
		}
	}
	for id, was := range old.Findings {
		if was == nil {
			continue
		}
		e := &entry{Finding: was.Finding, Since: was.Since, Replaces: was.Replaces, Told: map[string]*told{}}
		e.maskAgain(r.mask)
		for _, heir := range heirs {
			if t := was.Told; t != nil {
				e.Told[heir] = &told{SeenAt: t.SeenAt, Fingerprints: slices.Clone(t.Fingerprints), ChangedBy: t.ChangedBy, Resolved: e.resolved()}
			}
		}
		at := AtPlace(e.Finding.Place)
		if r.unmigrated[at] == nil {
			r.unmigrated[at] = &part{From: r.from, Findings: map[string]*entry{}}
		}
		r.unmigrated[at].Findings[id] = e
	}
}

// migrate writes the parts, and only then replaces the single file with the index. Until then that file is the
// record, so a migration that is interrupted loses nothing, and the next one starts over.
func (r *Record) migrate(ctx context.Context) error {
	const attempts = 5
	for attempt := 1; r.unmigrated != nil; attempt++ {
		err := r.writeParts(ctx)
		if err == nil {
			if _, err = store.Save(ctx, r.store, IndexKey, &r.index, r.from); err == nil {
				r.unmigrated = nil
			}
		}
		if errors.Is(err, store.ErrConflict) && attempt < attempts {
			err = r.readIndex(ctx)
		}
		if err != nil {
			return fmt.Errorf("migrate %s: %w", r.store.Location(IndexKey), err)
		}
	}
	return nil
}

// writeParts leaves a part that was cut from this very file alone, since a twin may have finished and moved on.
// It replaces any other, which is from a migration that an older release has overtaken.
func (r *Record) writeParts(ctx context.Context) error {
	left, err := r.listStored(ctx)
	if err != nil {
		return err
	}
	for _, at := range left {
		if r.unmigrated[at] == nil {
			r.unmigrated[at] = &part{From: r.from}
		}
	}
	// The twin may also have begun parts of its own. It replaces the file before it does.
	if _, version, err := r.store.Get(ctx, IndexKey); err != nil || version != r.from {
		return cmp.Or(err, store.ErrConflict)
	}
	return parallel.Try(slices.Collect(maps.Keys(r.unmigrated)), partsAtOnce, func(at At) error {
		return store.Update(ctx, r.store, at.key(), func(p *part) {
			if p.From != r.from {
				*p = *r.unmigrated[at]
			}
		})
	})
}
