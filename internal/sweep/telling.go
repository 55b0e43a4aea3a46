package sweep

import (
	"context"
	"maps"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/index"
	"driftsweep/internal/state/store"
)

// telling says who is between reading the record and noting what they told. Two at once would tell one finding twice.
// Sweeps do not wait for each other here.
type telling struct {
	Sweeps  map[string]time.Time `json:"sweeps,omitempty"`
	Recheck lease                `json:"recheck,omitzero"`
}

const (
	tellingKey = check.MemoryPrefix + "telling.json"
	// These bound how long one that has died holds the others up.
	sweepTellsWithin   = 5 * time.Minute
	recheckTellsWithin = 45 * time.Second
	tellingRetry       = 500 * time.Millisecond
)

// holdRechecks waits for a recheck that is telling, and keeps others from starting to. A sweep goes on even if it cannot.
func (s *session) holdRechecks(ctx context.Context) {
	until := s.Clock.Now().Add(sweepTellsWithin)
	for barred := index.Kept(s.Settings.SkipChecks) && !s.Settings.Gate; barred && !s.reached(until); {
		err := store.Update(ctx, s.Store, tellingKey, func(t *telling) {
			check.Put(&t.Sweeps, s.ID, until)
			barred = t.Recheck.bars(s.ID, s.Clock.Now())
		})
		barred = barred && err == nil && s.Clock.Sleep(ctx, tellingRetry) == nil
	}
}

// takeTurnToTell waits, until the given time, for everybody else to have told.
func (r *recheck) takeTurnToTell(ctx context.Context, patience time.Time) (taken bool, err error) {
	for {
		now := r.Clock.Now()
		err := store.Update(ctx, r.Store, tellingKey, func(t *telling) {
			t.forget("", now)
			if taken = len(t.Sweeps) == 0 && !t.Recheck.bars(r.ID, now); taken {
				t.Recheck = lease{r.ID, now.Add(recheckTellsWithin)}
			}
		})
		if taken || err != nil || r.reached(patience) {
			return taken && err == nil, err
		}
		if err := r.Clock.Sleep(ctx, tellingRetry); err != nil {
			return false, err
		}
	}
}

// haveTold ends a sweep's or a recheck's turn. If that fails, the turn runs out.
func (s *session) haveTold(ctx context.Context) {
	if index.Kept(s.Settings.SkipChecks) {
		ctx, cancel := store.Lasting(ctx)
		defer cancel()
		_ = store.Update(ctx, s.Store, tellingKey, func(t *telling) { t.forget(s.ID, s.Clock.Now()) })
	}
}

func (t *telling) forget(id string, now time.Time) {
	maps.DeleteFunc(t.Sweeps, func(sweep string, until time.Time) bool { return sweep == id || until.Before(now) })
	if t.Recheck.By == id {
		t.Recheck = lease{}
	}
}
