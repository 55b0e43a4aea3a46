package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
)

// Destination is somewhere that reports go. Each has its own memory of what it was told.
type Destination struct {
	state.Reader
	// Share is the part of a report that is for this destination. The zero value is all of it.
	Share compose.Share
	// AsIs gives it the sweep's own report, whose states are the first destination's, instead of one made for it.
	AsIs bool
	// Deliver is called for every report. One with no Sweep.Occasions has nothing that people need to hear.
	Deliver func(ctx context.Context, r *drift.Report) error
}

// first is the destination whose news the sweep's own report tells.
func (e *Engine) first() Destination {
	if len(e.Destinations) == 0 {
		return Destination{Reader: state.Reader{Name: state.Terminal}}
	}
	return e.Destinations[0]
}

// Announce delivers a report to each destination that has not had it, side by side, and only then records what
// each was told. So a failure leaves the news new for that destination, and for no other.
func (e *Engine) Announce(ctx context.Context, report *drift.Report) error {
	s, err := e.resume(ctx, report.Sweep.ID, time.Time{})
	if err != nil {
		return err
	}
	record, recordErr := s.openRecord(ctx)
	needsRecord := func(d Destination) bool { return !d.AsIs && (d.Name != e.first().Name || !d.Share.Whole()) }
	if recordErr == nil && slices.ContainsFunc(e.Destinations, needsRecord) {
		recordErr = record.LoadAll(ctx)
	}
	const destinationsAtOnce = 32
	deliveries, errs := make([]state.Delivery, len(e.Destinations)), make([]error, len(e.Destinations))
	parallel.Each(e.Destinations, destinationsAtOnce, func(i int, d Destination) {
		own := report
		if needsRecord(d) {
			if recordErr != nil {
				return
			}
			own = s.reportFor(d, report, record.Of(d.Reader))
		}
		if errs[i] = s.deliverOnce(ctx, d, own); errs[i] == nil {
			deliveries[i] = state.Delivery{Reader: d.Reader, Report: own}
		}
	})
	if recordErr == nil {
		kinds := slices.DeleteFunc(all.Checks.Kinds(), func(k drift.Kind) bool { return !s.Settings.SkipChecks.On(drift.Check(k)) })
		recordErr = record.Acknowledge(ctx, slices.DeleteFunc(deliveries, func(d state.Delivery) bool { return d.Report == nil }), kinds)
	}
	return errors.Join(append(errs, recordErr)...)
}

// reportFor makes a report of a destination's share, in which the news is what that destination has not heard.
func (s *session) reportFor(d Destination, whole *drift.Report, memory state.Memory) *drift.Report {
	r := d.Share.Of(whole)
	r.Resolved = memory.Resolved(d.Share.Has)
	classify(r, memory)
	compose.Finish(r, compose.AccountNames(whole))
	s.weigh(r, memory)
	return r
}

func classify(r *drift.Report, memory state.Memory) {
	r.Sweep.Baseline = memory.IsBaseline(r.Sweep)
	for i := range r.Findings {
		memory.Classify(&r.Findings[i])
	}
}

// weigh says why a tallied report is worth a message, if it is.
func (s *session) weigh(r *drift.Report, memory state.Memory) {
	r.Sweep.Occasions, r.Sweep.FirstResults = memory.Occasions(r, s.Settings.Notify), memory.FirstResults(r)
}

// deliverOnce keeps a step that is repeated from repeating a message.
func (s *session) deliverOnce(ctx context.Context, d Destination, r *drift.Report) error {
	type delivery struct {
		At time.Time `json:"at"`
	}
	key := deliveredKey(s.ID, d.Name)
	// A message that may be a repeat is better than none, so only a marker that can be read holds it back.
	if _, _, err := store.Load[delivery](ctx, s.Store, key); err == nil {
		return nil
	}
	if err := d.Deliver(ctx, r); err != nil || len(r.Sweep.Occasions) == 0 {
		return err
	}
	if _, err := keep(ctx, s.Store, key, &delivery{At: s.Clock.Now()}, store.Any); err != nil {
		s.log().Warn("could not note a delivery", "error", err.Error())
	}
	return nil
}
