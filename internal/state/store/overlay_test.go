package store_test

import (
	"errors"
	"slices"
	"testing"

	"driftsweep/internal/state/store"
)

func TestAnOverlayLeavesItsBaseAlone(t *testing.T) {
	ctx, base := t.Context(), &store.Memory{}
	_, _ = store.Save(ctx, base, "a/1", new(1), store.Any)
	overlay := store.Overlay(base)
	if _, err := store.Save(ctx, overlay, "a/1", new(9), store.Absent); !errors.Is(err, store.ErrConflict) {
		t.Errorf("writing over what the base has gave %v", err)
	}
	for _, key := range []string{"a/1", "a/0"} {
		if err := store.Update(ctx, overlay, key, func(n *int) { *n += 10 }); err != nil {
			t.Fatal(err)
		}
	}
	for s, want := range map[store.Store]struct {
		n    int
		keys []string
	}{base: {1, []string{"a/1"}}, overlay: {11, []string{"a/0", "a/1"}}} {
		n, _, _ := store.Load[int](ctx, s, "a/1")
		if keys, _ := s.List(ctx, "a/"); n != want.n || !slices.Equal(keys, want.keys) {
			t.Errorf("%T has %d and %v", s, n, keys)
		}
	}
}
