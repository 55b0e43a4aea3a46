package store

import (
	"bytes"
	"compress/flate"
	"context"
	"io"
	"strings"
)

// WithScratch keeps the keys under prefix in memory, and the others in durable.
func WithScratch(durable Store, prefix string) Store {
	return &scratch{durable: durable, prefix: prefix}
}

type scratch struct {
	durable Store
	prefix  string
	memory  packed
}

// packed is a Memory that compresses what it holds. A sweep's working files are large, and repeat themselves.
type packed struct{ Memory }

func (p *packed) Get(ctx context.Context, key string) ([]byte, Version, error) {
	data, version, err := p.Memory.Get(ctx, key)
	if err == nil {
		data, err = io.ReadAll(flate.NewReader(bytes.NewReader(data)))
	}
	return data, version, err
}

func (p *packed) Put(ctx context.Context, key string, data []byte, replaces Version) (Version, error) {
	var small bytes.Buffer
	// The level is valid, and a buffer takes every write.
	w, _ := flate.NewWriter(&small, flate.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return p.Memory.Put(ctx, key, small.Bytes(), replaces)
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
