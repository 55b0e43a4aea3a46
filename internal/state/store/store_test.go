package store_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/state/store/s3store"
)

func newS3() (*sim.Server, store.Store) {
	server := sim.New(&sim.Estate{Home: "111122223333", Buckets: []string{"bucket"}}, sim.Options{})
	return server, s3store.New(server.Config("us-east-1"), "bucket", "/some/prefix")
}

func eachStore(t *testing.T, test func(*testing.T, store.Store)) {
	_, s3 := newS3()
	for name, s := range map[string]store.Store{
		"memory": &store.Memory{}, "directory": dirstore.New(t.TempDir() + "/new"), "s3": s3, "scratch": store.WithScratch(&store.Memory{}, "a/"),
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func TestWritesAreConditional(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		ctx := context.Background()
		put := func(data string, replaces store.Version, want error) store.Version {
			t.Helper()
			version, err := s.Put(ctx, "a/key", []byte(data), replaces)
			if !errors.Is(err, want) {
				t.Fatalf("put %q: got %v, want %v", data, err, want)
			}
			return version
		}
		if _, _, err := s.Get(ctx, "a/key"); !errors.Is(err, store.ErrNotFound) {
			t.Fatal(err)
		}
		put("too early", `"no-such-version"`, store.ErrConflict)
		first := put("first", store.Absent, nil)
		put("rival", store.Absent, store.ErrConflict)
		put("second", first, nil)
		put("stale", first, store.ErrConflict)
		last := put("last", store.Any, nil)
		if data, version, err := s.Get(ctx, "a/key"); string(data) != "last" || version != last || err != nil {
			t.Errorf("got %q at %s, %v", data, version, err)
		}
	})
}

func TestListTakesAnyPrefix(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for _, key := range []string{"a/set-2", "a/set-1", "a/stack", "b/set-1"} {
			if _, err := s.Put(context.Background(), key, []byte("x"), store.Any); err != nil {
				t.Fatal(err)
			}
		}
		for prefix, want := range map[string][]string{"a/set-": {"a/set-1", "a/set-2"}, "b/": {"b/set-1"}, "c/": nil} {
			if got, err := s.List(context.Background(), prefix); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %v, %v", prefix, got, err)
			}
		}
	})
}

func TestConcurrentUpdatesAllLand(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() {
				if err := store.Update(context.Background(), s, "a/key", func(seen *[8]bool) { seen[i] = true }); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if seen, _, err := store.Load[[8]bool](context.Background(), s, "a/key"); err != nil || slices.Contains(seen[:], false) {
			t.Errorf("got %v, %v", seen, err)
		}
	})
}

func TestS3TellsItsOwnLostWriteAndAnEmptyRaceFromARival(t *testing.T) {
	for name, fault := range map[string]*sim.Fault{
		"lost reply": {Status: http.StatusInternalServerError, Code: "InternalError", AfterEffect: true},
		"race":       {Status: http.StatusConflict, Code: "ConditionalRequestConflict"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, s := newS3()
			var once atomic.Pointer[sim.Fault]
			once.Store(fault)
			server.Intercept(func(sim.Call) *sim.Fault { return once.Swap(nil) })
			version, err := s.Put(context.Background(), "key", []byte("ours"), store.Absent)
			if _, stored, _ := s.Get(context.Background(), "key"); err != nil || version != stored {
				t.Errorf("got %s and %v; the object is at %s", version, err, stored)
			}
		})
	}
}

func TestADocumentSavedByAnEditorStillLoads(t *testing.T) {
	s, ctx := &store.Memory{}, context.Background()
	_, _ = s.Put(ctx, "key", []byte("\xef\xbb\xbf{\r\n \"formatVersion\": 1,\r\n \"data\": 7\r\n}\r\n"), store.Any)
	if got, _, err := store.Load[int](ctx, s, "key"); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}
