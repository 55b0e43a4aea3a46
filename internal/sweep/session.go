package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/mask"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
)

const (
	// cancelGrace is how long results are still read after a sweep is cancelled.
	cancelGrace = 8 * time.Second
)

// header is what every step needs to know about its sweep. It is written once.
type header struct {
	ID        string    `json:"id"`
	Account   string    `json:"account"`
	StartedAt time.Time `json:"startedAt"`
	Settings  Settings  `json:"settings"`
	MaskKey   []byte    `json:"maskKey"`
}

// cancellation is the marker that tells steps still in flight to start nothing more.
type cancellation struct {
	At    time.Time `json:"at"`
	Cause string    `json:"cause,omitempty"`
}

// session is one step's view of its sweep.
type session struct {
	*Engine
	header
	// until is when this step must hand back; zero means that it need not.
	until       time.Time
	cancelledAt time.Time
}

func (e *Engine) resume(ctx context.Context, id string, until time.Time) (*session, error) {
	h, _, err := store.Load[header](ctx, e.Store, headerKey(id))
	if err != nil {
		return nil, fmt.Errorf("load sweep %s: %w", id, err)
	}
	s := &session{Engine: e, header: h, until: until}
	return s, s.checkCancelled(ctx)
}

// SettingsOf returns what a sweep was planned with.
func (e *Engine) SettingsOf(ctx context.Context, id string) (Settings, error) {
	s, err := e.resume(ctx, id, time.Time{})
	if err != nil {
		return Settings{}, err
	}
	return s.Settings, nil
}

// begin resumes the sweep, first creating it if this is its first step.
func (e *Engine) begin(ctx context.Context, id string, settings Settings, until time.Time) (*session, error) {
	if s, err := e.resume(ctx, id, until); !errors.Is(err, store.ErrNotFound) {
		return s, err
	}
	h := header{ID: id, StartedAt: e.Clock.Now(), Settings: settings.withDefaults()}
	calls, cancel := e.Clock.Until(ctx, h.StartedAt.Add(h.Settings.Timeout))
	defer cancel()
	var err error
	if h.Account, err = e.Cloud.Account(calls); err != nil {
		if ctx.Err() == nil && calls.Err() != nil {
			err = errors.New("STS did not say whose credentials these are before the sweep's deadline")
		}
		return nil, err
	}
	journal, err := LoadJournal(ctx, e.Store)
	if err != nil && !store.IsUnreadable(err) {
		return nil, err
	}
	h.Settings.Narrowed = h.Settings.Narrowed || e.narrows(ctx, &h, journal)
	if err := e.findMaskKey(ctx, &h, len(journal.Sweeps) > 0); err != nil {
		return nil, err
	}
	if _, err := store.Save(ctx, e.Store, headerKey(id), &h, store.Absent); err != nil && !errors.Is(err, store.ErrConflict) {
		return nil, err
	}
	return e.resume(ctx, id, until)
}

func (s *session) checkCancelled(ctx context.Context) error {
	marker, _, err := store.Load[cancellation](ctx, s.Store, cancelKey(s.ID))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err == nil {
		s.cancelledAt = marker.At
	}
	return err
}

func (s *session) cancelled() bool { return !s.cancelledAt.IsZero() }

// deadline is when the sweep stops starting detections and waiting for them.
func (s *session) deadline() time.Time {
	return earliest(s.StartedAt.Add(s.Settings.Timeout), s.cancelledAt)
}

// end is when the sweep stops reading results too.
func (s *session) end() time.Time {
	end := s.StartedAt.Add(s.Settings.Timeout + s.Settings.Grace)
	if s.cancelled() {
		return earliest(end, s.cancelledAt.Add(cancelGrace))
	}
	return end
}

func (s *session) pastDeadline() bool { return s.cancelled() || s.reached(s.deadline()) }

// mustYield reports whether the step should save its place and return.
func (s *session) mustYield(ctx context.Context) bool {
	return ctx.Err() != nil || s.reached(earliest(s.until, s.end()))
}

func (s *session) reached(t time.Time) bool { return !s.Clock.Now().Before(t) }

// calls returns the context for a step's AWS calls, which leaves the step time to save.
func (s *session) calls(ctx context.Context) (context.Context, context.CancelFunc) {
	const overrun = 20 * time.Second
	limit := s.end()
	if !s.until.IsZero() {
		limit = earliest(limit, s.until.Add(overrun))
	}
	return s.Clock.Until(ctx, limit)
}

// cutShort words why something was left undone.
func (s *session) cutShort() string {
	switch {
	case s.cancelled():
		return "the sweep was stopped"
	case s.pastDeadline():
		return "the sweep reached its deadline"
	}
	return "the step that was checking it failed"
}

func (s *session) masker() mask.Masker { return rules.Masker(s.MaskKey, s.Settings.Rules) }

func (s *session) openRecord(ctx context.Context) (*state.Record, error) {
	return state.Open(ctx, s.Store, s.masker().Again)
}

func (s *session) checks() check.Runner {
	return check.Runner{Checks: all.Checks, Env: check.Env{
		Cloud: s.Cloud, Store: s.Store, Masker: s.masker(), Clock: s.Clock, Skip: s.Settings.SkipChecks, WorkPrefix: workKey(s.ID, ""),
		Whole: !s.narrowed(),
	}}
}

// keep saves progress even when the step has been interrupted.
func keep[T any](ctx context.Context, s store.Store, key string, value *T, replaces store.Version) (store.Version, error) {
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	return store.Save(ctx, s, key, value, replaces)
}

// reasonOf words a failed call for a report.
func reasonOf(err error) string { return mask.Text(err.Error()) }

// earliest ignores zero times.
func earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
