package access

import (
	"context"
	"errors"
	"maps"
	"reflect"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

// watchList is the long-lived document of one Region's pins, or of one account's identities'.
type watchList struct {
	// Hashing is the sweep's when the pins were made. Sealed values cannot be compared under another.
	Hashing string `json:"hashing"`
	// Holders is keyed by watchKey.
	Holders map[string]pins `json:"holders,omitempty"`
}

func watchKey(h drift.Holder) string { return drift.ShortID("h", h.Type, keyOf(h).ID) }

// watched is a watchList, loaded when first needed, and the changes to it.
type watched struct {
	env     check.Env
	key     string
	load    func() (watchList, error)
	changes map[string]pins
	// used means that the list was loaded.
	used bool
}

func newWatched(ctx context.Context, env check.Env, where drift.Place, global bool) *watched {
	if global {
		where.Region = "global"
	}
	w := &watched{env: env, key: check.MemoryPrefix + where.Account + "/" + where.Region + "/" + string(name) + "-watched.json"}
	w.load = parallel.Once(func() (watchList, error) {
		w.used = true
		list, _, err := store.Load[watchList](ctx, env.Store, w.key)
		if errors.Is(err, store.ErrNotFound) || err == nil && list.Hashing != env.Hashing() {
			return watchList{}, nil
		}
		return list, err
	})
	return w
}

func (w *watched) pinsOf(h drift.Holder) (pins, error) {
	list, err := w.load()
	return list.Holders[watchKey(h)], err
}

// keep replaces a holder's pins. It is for one goroutine, after the comparisons.
func (w *watched) keep(h drift.Holder, p pins) {
	if !w.used {
		return
	}
	if old, err := w.pinsOf(h); err == nil && len(old)+len(p) > 0 && !reflect.DeepEqual(old, p) {
		check.Put(&w.changes, watchKey(h), p)
	}
}

// forgetUnless drops the pins of holders that no stack has any more. The index must hold every stack's.
func (w *watched) forgetUnless(x index) {
	if !w.used {
		return
	}
	list, _ := w.load() // One that cannot be read has nothing to forget.
	gone := maps.Clone(list.Holders)
	for h := range x.subjects {
		delete(gone, watchKey(h))
	}
	for key := range gone {
		check.Put(&w.changes, key, nil)
	}
}

func (w *watched) save(ctx context.Context) error {
	if len(w.changes) == 0 {
		return nil
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	return store.Update(ctx, w.env.Store, w.key, func(list *watchList) {
		if list.Hashing != w.env.Hashing() {
			*list = watchList{Hashing: w.env.Hashing()}
		}
		for key, p := range w.changes {
			if check.Put(&list.Holders, key, p); len(p) == 0 {
				delete(list.Holders, key)
			}
		}
	})
}
