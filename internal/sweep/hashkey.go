package sweep

import (
	"context"
	"crypto/rand"
	"errors"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// hashKey is the key under which values are hashed. It is in no report, so a report cannot be used to guess a secret.
type hashKey struct {
	Key []byte `json:"key"`
}

// findMaskKey gives a sweep the stored key, or makes one. A key that cannot be kept must not stop the sweep.
func (e *Engine) findMaskKey(ctx context.Context, h *header, sweptBefore bool) error {
	const consequence = "findings with masked values read as changed, and rules that name a fingerprint stop matching. "
	warn := func(code, text string) {
		h.Settings.Notes = append(h.Settings.Notes, drift.Note{Code: code, Warning: true, Text: text})
	}
	stored, _, err := store.Load[hashKey](ctx, e.Store, maskKeyKey)
	if h.MaskKey = stored.Key; len(h.MaskKey) > 0 {
		return nil
	}
	h.MaskKey = []byte(rand.Text() + rand.Text())
	if store.IsUnreadable(err) {
		warn("hash-key-unreadable", err.Error()+", so "+consequence+"Restore an earlier version of it, or delete it to have a new key made.")
		return nil
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	err = store.Update(ctx, e.Store, maskKeyKey, func(k *hashKey) {
		if len(k.Key) == 0 {
			k.Key = h.MaskKey
		}
		h.MaskKey = k.Key
	})
	switch {
	case err != nil:
		warn("hash-key-unsaved", "A new hash key could not be saved, so in the next sweep "+consequence+reasonOf(err))
	case sweptBefore:
		warn("hash-key-lost", e.Store.Location(maskKeyKey)+" was missing and a new key was made. Unless you restore the old one, "+consequence+
			"Other findings are not affected.")
	}
	return ctx.Err()
}
