package access_test

import (
	"context"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/sweep/event"
)

// wantRechecksToAgree rechecks each resource by itself, on a copy of the state. None may have news, and together they must find all that the sweep did.
func (w *world) wantRechecksToAgree(swept *drift.Report) {
	w.Helper()
	engine, copied := w.engine(), &store.Memory{}
	keys, _ := w.state.List(w.Context(), "state/")
	for _, key := range keys {
		data, _, _ := w.state.Get(w.Context(), key)
		_, _ = copied.Put(context.Background(), key, data, store.Any)
	}
	missed := slices.Clone(swept.Findings)
	for _, stack := range w.Stacks {
		for _, r := range stack.Resources {
			engine.Store = store.WithScratch(copied, sweep.WorkPrefix)
			result, err := engine.Recheck(w.Context(), w.settings, sweep.Hints{Events: []event.Event{callOn(stack, r)}, Floor: drift.Low})
			if err != nil || result.Failed != nil {
				w.Fatal(err, result.Failed)
			}
			if report := result.Report; result.Counts.Told > 0 || len(gaps(report)) > 0 {
				w.Fatalf("a recheck of %s has %q, resolved %q, with gaps %q", r.LogicalID, lines(report.Findings), lines(report.Resolved), gaps(report))
			}
			for _, f := range result.Report.Findings {
				missed = slices.DeleteFunc(missed, func(other drift.Finding) bool { return f.Rechecked && other.ID == f.ID })
			}
		}
	}
	w.same("findings that no recheck found", nil, lines(missed))
}

// callOn is an old call that names a resource or, if that is only a grant, what it is on.
func callOn(stack *sim.Stack, r *sim.Resource) event.Event {
	texts := []string{r.PhysicalID}
	if r.Unsupported {
		for _, name := range strings.Fields("Roles Users Bucket GroupId Name") {
			property.Leaves(property.At(property.Decode(r.Expected), name), func(text string) { texts = append(texts, text) })
		}
	}
	source := strings.ToLower(strings.Split(r.Type, "::")[1]) + ".amazonaws.com"
	return event.Event{Account: stack.Account, Region: stack.Region, Texts: texts, Call: attribution.NewCall("1", source, "Update", "dana", stack.Region, time.Now().Add(-time.Hour))}
}
