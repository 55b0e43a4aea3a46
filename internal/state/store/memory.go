package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Memory is a Store that lasts as long as the process. The zero value is ready to use.
type Memory struct {
	mu      sync.Mutex
	objects map[string]object
	writes  int
}

type object struct {
	data    []byte
	version Version
}

// Get implements Store.
func (m *Memory) Get(_ context.Context, key string) ([]byte, Version, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o, ok := m.objects[key]
	if !ok {
		return nil, Absent, fmt.Errorf("%s: %w", key, ErrNotFound)
	}
	return o.data, o.version, nil
}

// Put implements Store.
func (m *Memory) Put(_ context.Context, key string, data []byte, replaces Version) (Version, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if replaces != Any && m.objects[key].version != replaces {
		return Absent, fmt.Errorf("%s: %w", key, ErrConflict)
	}
	if m.objects == nil {
		m.objects = map[string]object{}
	}
	m.writes++
	m.objects[key] = object{slices.Clone(data), Version(strconv.Itoa(m.writes))}
	return m.objects[key].version, nil
}

// List implements Store.
func (m *Memory) List(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var keys []string
	for key := range m.objects {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

// Location implements Store. Nothing in memory has a location that is of use to anyone.
func (*Memory) Location(string) string { return "" }
