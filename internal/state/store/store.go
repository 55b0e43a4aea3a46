// Package store keeps driftsweep's documents: plans, partial results, reports and the record of findings.
package store

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// The errors that callers branch on.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("changed by someone else")
)

// Version identifies one state of an object, for conditional writes.
type Version string

// Conditions that are not the version of an existing object.
const (
	// Absent writes only if there is no such object.
	Absent Version = ""
	// Any writes whatever is there.
	Any Version = "*"
)

// Store is a flat set of objects under slash-separated keys.
type Store interface {
	// Get returns ErrNotFound, with the version Absent, for a missing object.
	Get(ctx context.Context, key string) ([]byte, Version, error)
	// Put replaces the object atomically, or returns ErrConflict if it is not at the given version.
	Put(ctx context.Context, key string, data []byte, replaces Version) (Version, error)
	// List returns the keys that start with prefix, sorted.
	List(ctx context.Context, prefix string) ([]string, error)
	// Location says where a key lives, for people: an s3:// URL or a path.
	Location(key string) string
}

// Streamer is a Store that can give an object piece by piece.
type Streamer interface {
	Stream(ctx context.Context, key string) (io.ReadCloser, error)
}

// Stream reads an object without holding all of it, if the store can.
func Stream(ctx context.Context, s Store, key string) (io.ReadCloser, error) {
	if streamer, ok := s.(Streamer); ok {
		return streamer.Stream(ctx, key)
	}
	data, _, err := s.Get(ctx, key)
	return io.NopCloser(bytes.NewReader(data)), err
}
