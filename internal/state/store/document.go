package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"driftsweep/internal/textfile"
)

// asStandard has this package of JSON behave as encoding/json does. It needs far less memory for a large document.
var asStandard = jsonv1.DefaultOptionsV1()

// formatVersion is 1, unless T has a method that says otherwise.
func formatVersion[T any]() int {
	if versioned, ok := any(new(T)).(interface{ FormatVersion() int }); ok {
		return versioned.FormatVersion()
	}
	return 1
}

// UnreadableError is a document that is damaged or from a newer driftsweep. It must not be overwritten.
type UnreadableError struct {
	Location string
	Newer    bool
	Cause    error
}

func (e *UnreadableError) Error() string {
	if e.Newer {
		return e.Location + " was written by a newer version of driftsweep"
	}
	return fmt.Sprintf("%s is damaged (%v)", e.Location, e.Cause)
}

// IsUnreadable reports whether err is an *UnreadableError.
func IsUnreadable(err error) bool {
	var unreadable *UnreadableError
	return errors.As(err, &unreadable)
}

type document[T any] struct {
	FormatVersion int `json:"formatVersion"`
	Data          *T  `json:"data"`
}

// Load reads a document that Save wrote. With an error it returns T's zero value.
func Load[T any](ctx context.Context, s Store, key string) (T, Version, error) {
	value, _, version, err := load[T](ctx, s, key)
	return value, version, err
}

func load[T any](ctx context.Context, s Store, key string) (zero T, data []byte, version Version, err error) {
	if data, version, err = s.Get(ctx, key); err != nil {
		return zero, nil, Absent, err
	}
	var doc document[T]
	text, err := textfile.Decode(data)
	if err == nil {
		// A field of another type does not stop decoding, so a newer format's version is still read.
		err = json.Unmarshal(text, &doc, asStandard)
	}
	switch {
	case doc.FormatVersion > formatVersion[T]():
		return zero, nil, version, &UnreadableError{Location: s.Location(key), Newer: true}
	case err == nil && (doc.FormatVersion < 1 || doc.Data == nil):
		err = errors.New("it is not a driftsweep document")
	}
	if err != nil {
		return zero, nil, version, &UnreadableError{Location: s.Location(key), Cause: err}
	}
	return *doc.Data, data, version, nil
}

// Save writes value as a document with a format version.
func Save[T any](ctx context.Context, s Store, key string, value *T, replaces Version) (Version, error) {
	write, size := encoder(key, value), counter(0)
	if err := write(&size); err != nil {
		return Absent, err
	}
	return putSized(ctx, s, key, write, size, replaces)
}

func encoder[T any](key string, value *T) func(io.Writer) error {
	return func(w io.Writer) error {
		if err := json.MarshalWrite(w, document[T]{FormatVersion: formatVersion[T](), Data: value}, asStandard); err != nil {
			return fmt.Errorf("encode %s: %w", key, err)
		}
		return nil
	}
}

// Update applies change to the stored document, or to T's zero value if there is none, and starts over
// when another writer gets there first. A lost reply looks the same, so change must be safe to apply twice.
func Update[T any](ctx context.Context, s Store, key string, change func(*T)) error {
	const attempts = 12
	for range attempts {
		value, stored, version, err := load[T](ctx, s, key)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		// Hashes tell a document that is unchanged, and left alone, without the old text or the new being held.
		before, after, size := sha256.Sum256(stored), sha256.New(), counter(0)
		change(&value)
		write := encoder(key, &value)
		if err := write(io.MultiWriter(after, &size)); err != nil || bytes.Equal(before[:], after.Sum(nil)) {
			return err
		}
		if err = writeSized(ctx, s, key, write, size, version); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("update %s: %w, %d times in a row", s.Location(key), ErrConflict, attempts)
}

// Lasting returns the context for a write with which an interrupted step keeps its progress.
func Lasting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
}
