package sweep

import (
	"context"
	"errors"
	"fmt"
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
	// Label names it for people, as in "the owner payments".
	Label string
	// AsIs gives it the sweep's own report, whose states are the first destination's, instead of one made for it.
	AsIs bool
	// Each, if set, makes this stand for the destinations that it returns, which depend on whose stacks a report has.
	Each func(owners []string) []Destination
	// Link, if set, publishes the page of the destination's whole share, for a message that is about to go.
	Link func(ctx context.Context, share *drift.Report) (drift.PageLink, error)
	// Deliver is called for every report. One with no Sweep.Occasions has nothing that people need to hear.
	Deliver func(ctx context.Context, r *drift.Report) error
	// Complain, if set, is told of the deliveries that failed at the other destinations.
	Complain func(ctx context.Context, sweep drift.Sweep, failures []error) error
}

// ComplainedError holds failed deliveries that people have been told of. Their news is told again by the next sweep.
type ComplainedError struct{ error }

func (e ComplainedError) Unwrap() error { return e.error }

// first is the destination whose news the sweep's own report tells.
func (e *Engine) first() state.Reader {
	for _, d := range e.Destinations {
		if d.Each == nil {
			return d.Reader
		}
	}
	return state.Reader{Name: state.Terminal}
}

// destinations spells out those that stand for several.
func (e *Engine) destinations(owners []string) (all []Destination) {
	for _, d := range e.Destinations {
		if d.Each == nil {
			all = append(all, d)
		} else {
			all = append(all, d.Each(owners)...)
		}
	}
	return all
}

// Announce delivers a report to each destination that has not had it, side by side, and only then records what
// each was told. So a failure leaves the news new for that destination, and for no other.
func (e *Engine) Announce(ctx context.Context, report *drift.Report) error {
	s, err := e.resume(ctx, report.Sweep.ID, time.Time{})
	if err != nil {
		return err
	}
	needsRecord := func(d Destination) bool { return !d.AsIs && d.Name != e.first().Name }
	record, recordErr := s.recordToTell(ctx, slices.ContainsFunc(e.Destinations, needsRecord))
	// SNS takes 300 messages a second in its smallest Regions.
	const destinationsAtOnce = 256
	// An owner whose last stack has gone may still be owed the end of its findings.
	destinations, names := e.destinations(distinct(append(compose.Owners(report), record.Owed()...))), compose.AccountNames(report)
	deliveries, errs := make([]state.Delivery, len(destinations)), make([]error, len(destinations))
	parallel.Each(destinations, destinationsAtOnce, func(i int, d Destination) {
		own := report
		if needsRecord(d) {
			if recordErr != nil {
				return
			}
			own = s.reportFor(report, record.Of(d.Reader), names)
		}
		if errs[i] = s.deliverOnce(ctx, d, own); errs[i] == nil {
			deliveries[i] = state.Delivery{Reader: d.Reader, Report: own}
		}
	})
	if recordErr == nil {
		kinds := slices.DeleteFunc(all.Checks.Kinds(), func(k drift.Kind) bool { return !s.Settings.SkipChecks.On(drift.Check(k)) })
		recordErr = record.Acknowledge(ctx, slices.DeleteFunc(deliveries, func(d state.Delivery) bool { return d.Report == nil }), kinds)
	}
	failed := complain(ctx, report.Sweep, destinations, errs)
	// A deployment tries again with the same report, and its turn lasts until then.
	if _, complained := failed.(ComplainedError); recordErr == nil && (failed == nil || complained) || s.Settings.Name == "" { //nolint:errorlint // It is never wrapped.
		s.haveTold(ctx)
	}
	if recordErr == nil {
		return failed
	}
	return errors.Join(append(errs, recordErr)...)
}

// recordToTell reads the record, unless this process has just summarized the sweep.
func (s *session) recordToTell(ctx context.Context, withFindings bool) (*state.Record, error) {
	if s.summarized.id == s.ID {
		s.summarized.id = ""
		return s.summarized.record, nil
	}
	record, err := s.openRecord(ctx)
	if err == nil && withFindings {
		err = record.LoadAll(ctx)
	}
	return record, err
}

// complain returns a ComplainedError if a destination that works could be told of those that do not.
func complain(ctx context.Context, sweep drift.Sweep, destinations []Destination, errs []error) error {
	var failures []error
	for i, err := range errs {
		if err != nil && destinations[i].Label != "" {
			err = fmt.Errorf("tell %s: %w", destinations[i].Label, err)
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	failed := errors.Join(failures...)
	for i, d := range destinations {
		if failed != nil && errs[i] == nil && d.Complain != nil {
			if err := d.Complain(ctx, sweep, failures); err != nil {
				return errors.Join(failed, err)
			}
			return ComplainedError{failed}
		}
	}
	return failed
}

// reportFor makes a report of a reader's share, in which the news is what that reader has not heard.
func (s *session) reportFor(whole *drift.Report, memory state.Memory, accountNames map[string]string) *drift.Report {
	r := compose.Share{Owner: memory.Owner}.Of(whole)
	r.Resolved = memory.Resolved()
	if memory.Retracts {
		r.Suppressed = slices.DeleteFunc(r.Suppressed, func(f drift.Finding) bool { return !memory.Heard(&f) })
	}
	classify(r, memory)
	compose.Finish(r, accountNames)
	s.weigh(r, memory)
	return r
}

func classify(r *drift.Report, memory state.Memory) {
	r.Sweep.Baseline = memory.IsBaseline(r.Sweep)
	for i := range r.Findings {
		memory.Classify(&r.Findings[i])
	}
}

// weigh says why a tallied report is worth a message to a reader, if it is.
func (s *session) weigh(r *drift.Report, memory state.Memory) {
	told := aboveFloor(r, memory.Reader)
	r.Sweep.Occasions, r.Sweep.FirstResults = memory.Occasions(told, s.Settings.Notify), memory.FirstResults(told)
}

// aboveFloor is what a message says of a reader's share.
func aboveFloor(r *drift.Report, reader state.Reader) *drift.Report {
	if share := (compose.Share{Floor: reader.Floor}); !share.Whole() {
		return share.Report(r)
	}
	return r
}

// deliverOnce keeps a step that is repeated from repeating a message.
func (s *session) deliverOnce(ctx context.Context, d Destination, share *drift.Report) error {
	if len(share.Sweep.Occasions) == 0 {
		return d.Deliver(ctx, share)
	}
	type delivery struct {
		At time.Time `json:"at"`
	}
	key := deliveredKey(s.ID, d.Name)
	// A message that may be a repeat is better than none, so only a marker that can be read holds it back.
	if _, _, err := store.Load[delivery](ctx, s.Store, key); err == nil {
		return nil
	}
	if err := s.deliver(ctx, d, share); err != nil {
		return err
	}
	if _, err := keep(ctx, s.Store, key, &delivery{At: s.Clock.Now()}, store.Any); err != nil {
		s.log().Warn("could not note a delivery", "error", err.Error())
	}
	return nil
}

// deliver sends what is above the destination's floor, with a link to all of its share.
func (e *Engine) deliver(ctx context.Context, d Destination, share *drift.Report) error {
	told := *aboveFloor(share, d.Reader)
	if d.Link != nil {
		var err error
		// The news matters more than the link.
		if told.Sweep.Page, err = d.Link(ctx, share); err != nil {
			e.log().Warn("could not publish a report's page", "error", err.Error())
		}
	}
	return d.Deliver(ctx, &told)
}
