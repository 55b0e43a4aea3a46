package state

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

func night(n int) time.Time { return time.Date(2026, 1, n, 2, 0, 0, 0, time.UTC) }

// sweepOn observes one stack on a night: its queue has the given value, or is in sync if that is empty.
func sweepOn(t *testing.T, r *Record, n int, value string) (open, resolved []drift.Finding) {
	o := Observation{At: night(n), Everywhere: true, Judge: func(drift.Finding) Absence { return Absence{InScope: true, Resolution: "in sync", At: night(n)} }}
	if value != "" {
		f := drift.NewFinding(drift.Place{StackID: "web"}, drift.Modified, "Jobs")
		f.LastSeen, f.Differences = night(n), []drift.Difference{{Actual: value, Fingerprint: value}}
		o.Findings = append(o.Findings, f)
	}
	open, err := r.Observe(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range r.entries() {
		if e.resolved() {
			resolved = append(resolved, e.view())
		}
	}
	return open, resolved
}

func TestASweepThatFinishesLateDoesNotUndoALaterOne(t *testing.T) {
	r := opened(t, &store.Memory{})
	sweepOn(t, r, 3, "newer")
	if open, _ := sweepOn(t, r, 2, "older"); len(open) != 1 || open[0].Differences[0].Actual != "newer" {
		t.Errorf("an older value replaced a newer: %+v", open)
	}
	if open, resolved := sweepOn(t, r, 1, ""); len(open) != 1 || len(resolved) != 0 {
		t.Errorf("an older clean result resolved the finding: %+v", resolved)
	}
	sweepOn(t, r, 5, "")
	if open, _ := sweepOn(t, r, 4, "newer"); len(open) != 0 {
		t.Errorf("an older sweep reopened the finding: %+v", open)
	}
}

func TestSinceIsTheLastSightWithoutTheChange(t *testing.T) {
	r := opened(t, &store.Memory{})
	_, _ = r.Observe(t.Context(), Observation{At: night(1), Targets: []drift.Target{{Place: drift.Place{StackID: "web"}, Status: drift.Clean, CheckedAt: night(1)}}})
	for i, step := range []struct {
		value string
		since int
	}{{"a", 1}, {"a", 1}, {"b", 3}} {
		if open, _ := sweepOn(t, r, i+2, step.value); !r.Since(&open[0]).Equal(night(step.since)) {
			t.Errorf("night %d: since %v", i+2, r.Since(&open[0]))
		}
	}
}

func opened(t *testing.T, s store.Store) *Record {
	r, err := Open(t.Context(), s, func(f *drift.Finding) { f.Detail = strings.ReplaceAll(f.Detail, "hunter2", "[masked]") })
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSmallChecksWriteOnlyTheirOwnPartAndLoseNothingToEachOther(t *testing.T) {
	var (
		s      store.Memory
		checks sync.WaitGroup
	)
	for i := range 8 {
		checks.Go(func() {
			f := drift.NewFinding(drift.Place{Account: "1", Region: "a", StackID: "web"}, drift.Modified, fmt.Sprint("Queue", i))
			if _, err := opened(t, &s).Observe(t.Context(), Observation{Findings: []drift.Finding{f}, Judge: func(drift.Finding) Absence { return Absence{} }}); err != nil {
				t.Error(err)
			}
		})
	}
	checks.Wait()
	r := opened(t, &s)
	keys, _ := s.List(t.Context(), "")
	if err := r.LoadAll(t.Context()); err != nil || len(r.OpenFindings()) != 8 || !slices.Equal(keys, []string{"state/findings/1/a.json"}) {
		t.Errorf("%d findings in %v (%v)", len(r.OpenFindings()), keys, err)
	}
}

func TestAMigrationMasksAgainAndStartsOverIfTheOldFileMovesOn(t *testing.T) {
	var s store.Memory
	write := func(id, region string) {
		_, _ = s.Put(t.Context(), IndexKey, fmt.Appendf(nil,
			`{"formatVersion":1,"data":{"findings":{%[1]q:{"finding":{"id":%[1]q,"account":"1","region":%q,"detail":"hunter2"}}}}}`, id, region), store.Any)
	}
	write("f-old", "a")
	if err := opened(t, &s).writeParts(t.Context()); err != nil {
		t.Fatal(err)
	}
	slow := opened(t, &s)
	write("f-new", "b")
	if err := slow.migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := opened(t, &s)
	if err := r.LoadAll(t.Context()); err != nil || r.unmigrated != nil {
		t.Fatal(err)
	}
	if open := r.OpenFindings(); len(open) != 1 || open[0].ID != "f-new" || open[0].Detail != "[masked]" {
		t.Errorf("open findings are %+v", open)
	}
}
