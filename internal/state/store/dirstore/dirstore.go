// Package dirstore keeps documents in a directory.
package dirstore

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"driftsweep/internal/state/store"
)

// Store implements store.Store. Its files are private to the user, and several processes can share them.
type Store struct {
	root string
	// mu orders this process's writers; the lock file orders processes.
	mu sync.Mutex
}

// New returns a store in a directory, which is created by the first write.
func New(root string) *Store { return &Store{root: root} }

// Get implements store.Store.
func (s *Store) Get(_ context.Context, key string) ([]byte, store.Version, error) {
	if !fs.ValidPath(key) {
		return nil, store.Absent, fmt.Errorf("%q: %w", key, store.ErrNotFound)
	}
	data, err := os.ReadFile(s.Location(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, store.Absent, fmt.Errorf("%s: %w", s.Location(key), store.ErrNotFound)
	}
	if err != nil {
		return nil, store.Absent, err
	}
	return data, versionOf(data), nil
}

// Stream implements store.Streamer.
func (s *Store) Stream(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.DirFS(s.root).Open(key)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Location(key), err)
	}
	return file, nil
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte, replaces store.Version) (store.Version, error) {
	if err := s.Spool(ctx, key, writing(data), replaces); err != nil {
		return store.Absent, err
	}
	return versionOf(data), nil
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Spool implements store.Spooler.
func (s *Store) Spool(ctx context.Context, key string, write func(io.Writer) error, replaces store.Version) error {
	err := s.put(ctx, key, write, replaces)
	if err != nil && !errors.Is(err, store.ErrConflict) {
		err = fmt.Errorf("write to the state directory %s (--state names another): %w", s.root, err)
	}
	return err
}

func (s *Store) put(ctx context.Context, key string, write func(io.Writer) error, replaces store.Version) error {
	if !fs.ValidPath(key) {
		return fmt.Errorf("%q is not a valid key", key)
	}
	if err := os.MkdirAll(filepath.Dir(s.Location(key)), 0o700); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lock := flock.New(filepath.Join(s.root, ".lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", s.root, err)
	}
	defer func() { _ = lock.Close() }()

	if replaces != store.Any {
		_, current, err := s.Get(ctx, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if current != replaces {
			return fmt.Errorf("%s: %w", s.Location(key), store.ErrConflict)
		}
	}
	return replaceFile(s.Location(key), write, 0o600)
}

// ReplaceFile writes a file so that a crash leaves either the old content or the new.
func ReplaceFile(name string, data []byte, mode fs.FileMode) error {
	return replaceFile(name, writing(data), mode)
}

func replaceFile(name string, write func(io.Writer) error, mode fs.FileMode) error {
	temporary, err := os.CreateTemp(filepath.Dir(name), ".driftsweep-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }()
	buffered := bufio.NewWriter(temporary)
	if err = errors.Join(write(buffered), buffered.Flush(), temporary.Sync(), temporary.Close(), os.Chmod(temporary.Name(), mode)); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), name)
}

// List implements store.Store.
func (s *Store) List(_ context.Context, prefix string) ([]string, error) {
	var keys []string
	folder := strings.TrimSuffix(prefix[:strings.LastIndex(prefix, "/")+1], "/")
	if folder == "" {
		folder = "."
	}
	err := fs.WalkDir(os.DirFS(s.root), folder, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list %s: %w", s.root, err)
	}
	slices.Sort(keys)
	return keys, nil
}

// Expire deletes the files under a prefix that were written before a time, as a bucket's lifecycle rule would,
// apart from those that keep picks.
func (s *Store) Expire(ctx context.Context, prefix string, before time.Time, keep func(key string) bool) error {
	keys, err := s.List(ctx, prefix)
	for _, key := range keys {
		if info, statErr := os.Stat(s.Location(key)); statErr == nil && info.ModTime().Before(before) && !keep(key) {
			err = errors.Join(err, os.Remove(s.Location(key)))
		}
	}
	return err
}

// Location implements store.Store.
func (s *Store) Location(key string) string { return filepath.Join(s.root, filepath.FromSlash(key)) }

func versionOf(data []byte) store.Version {
	sum := sha256.Sum256(data)
	return store.Version(hex.EncodeToString(sum[:]))
}
