package store

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// Overlay reads from base and writes only to memory. It reads each key once, so later changes to base do not show.
func Overlay(base Store) Store { return &overlay{base: base} }

type overlay struct {
	base   Store
	memory Memory
	// fetched holds the keys that base is not asked for again.
	fetched sync.Map
}

func (o *overlay) fetch(ctx context.Context, key string) error {
	if _, done := o.fetched.Load(key); done {
		return nil
	}
	data, _, err := o.base.Get(ctx, key)
	if err == nil {
		// A conflict means that another goroutine was first.
		_, _ = o.memory.Put(ctx, key, data, Absent)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	o.fetched.Store(key, true)
	return nil
}

func (o *overlay) Get(ctx context.Context, key string) ([]byte, Version, error) {
	if err := o.fetch(ctx, key); err != nil {
		return nil, Absent, err
	}
	return o.memory.Get(ctx, key)
}

func (o *overlay) Put(ctx context.Context, key string, data []byte, replaces Version) (Version, error) {
	if err := o.fetch(ctx, key); err != nil {
		return Absent, err
	}
	return o.memory.Put(ctx, key, data, replaces)
}

func (o *overlay) List(ctx context.Context, prefix string) ([]string, error) {
	below, err := o.base.List(ctx, prefix)
	above, _ := o.memory.List(ctx, prefix)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(below, above)))), err
}

func (o *overlay) Location(key string) string { return o.base.Location(key) }
