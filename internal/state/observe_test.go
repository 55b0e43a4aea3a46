package state

import (
	"testing"
	"time"

	"driftsweep/internal/drift"
)

func night(n int) time.Time { return time.Date(2026, 1, n, 2, 0, 0, 0, time.UTC) }

// sweepOn observes one stack on a night: its queue has the given value, or is in sync if that is empty.
func sweepOn(r *Record, n int, value string) (open, resolved []drift.Finding) {
	o := Observation{At: night(n), Judge: func(drift.Finding) Absence { return Absence{InScope: true, Resolution: "in sync", At: night(n)} }}
	if value != "" {
		f := drift.NewFinding(drift.Place{StackID: "web"}, drift.Modified, "Jobs")
		f.LastSeen, f.Differences = night(n), []drift.Difference{{Actual: value, Fingerprint: value}}
		o.Findings = append(o.Findings, f)
	}
	return r.Observe(o)
}

func TestASweepThatFinishesLateDoesNotUndoALaterOne(t *testing.T) {
	var r Record
	sweepOn(&r, 3, "newer")
	if open, _ := sweepOn(&r, 2, "older"); len(open) != 1 || open[0].Differences[0].Actual != "newer" {
		t.Errorf("an older value replaced a newer: %+v", open)
	}
	if open, resolved := sweepOn(&r, 1, ""); len(open) != 1 || len(resolved) != 0 {
		t.Errorf("an older clean result resolved the finding: %+v", resolved)
	}
	sweepOn(&r, 5, "")
	if open, _ := sweepOn(&r, 4, "newer"); len(open) != 0 {
		t.Errorf("an older sweep reopened the finding: %+v", open)
	}
}

func TestSinceIsTheLastSightWithoutTheChange(t *testing.T) {
	var r Record
	r.Observe(Observation{At: night(1), Targets: []drift.Target{{Place: drift.Place{StackID: "web"}, Status: drift.Clean, CheckedAt: night(1)}}})
	for i, step := range []struct {
		value string
		since int
	}{{"a", 1}, {"a", 1}, {"b", 3}} {
		if open, _ := sweepOn(&r, i+2, step.value); !r.Since(open[0].ID).Equal(night(step.since)) {
			t.Errorf("night %d: since %v", i+2, r.Since(open[0].ID))
		}
	}
}
