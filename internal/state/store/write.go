package store

import (
	"bytes"
	"context"
	"io"
)

// Spooler is a Store that can take an object piece by piece.
type Spooler interface {
	Spool(ctx context.Context, key string, write func(io.Writer) error, replaces Version) error
}

// Write is Put for an object that is too large to hold more than once. It calls write twice,
// the first time to learn the size, since a buffer that grows by doubling takes three times the room.
func Write(ctx context.Context, s Store, key string, write func(io.Writer) error, replaces Version) error {
	var size counter
	if err := write(&size); err != nil {
		return err
	}
	return writeSized(ctx, s, key, write, size, replaces)
}

func writeSized(ctx context.Context, s Store, key string, write func(io.Writer) error, size counter, replaces Version) error {
	if split, ok := s.(*scratch); ok {
		s = split.holder(key)
	}
	if spooler, ok := s.(Spooler); ok {
		return spooler.Spool(ctx, key, write, replaces)
	}
	_, err := putSized(ctx, s, key, write, size, replaces)
	return err
}

func putSized(ctx context.Context, s Store, key string, write func(io.Writer) error, size counter, replaces Version) (Version, error) {
	data := bytes.NewBuffer(make([]byte, 0, size))
	if err := write(data); err != nil {
		return Absent, err
	}
	return s.Put(ctx, key, data.Bytes(), replaces)
}

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}
