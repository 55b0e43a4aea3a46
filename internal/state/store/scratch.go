package store

import (
	"context"
	"strings"
)

// WithScratch keeps the keys under prefix in memory, and the others in durable.
func WithScratch(durable Store, prefix string) Store {
	return &scratch{durable: durable, prefix: prefix}
}

type scratch struct {
	durable Store
	prefix  string
	memory  Memory
}

func (s *scratch) holder(key string) Store {
	if strings.HasPrefix(key, s.prefix) {
		return &s.memory
	}
	return s.durable
}

func (s *scratch) Get(ctx context.Context, key string) ([]byte, Version, error) {
	return s.holder(key).Get(ctx, key)
}

func (s *scratch) Put(ctx context.Context, key string, data []byte, replaces Version) (Version, error) {
	return s.holder(key).Put(ctx, key, data, replaces)
}

func (s *scratch) List(ctx context.Context, prefix string) ([]string, error) {
	return s.holder(prefix).List(ctx, prefix)
}

func (s *scratch) Location(key string) string { return s.holder(key).Location(key) }
