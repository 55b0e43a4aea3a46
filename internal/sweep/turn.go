package sweep

import (
	"context"
	"errors"
	"time"

	"driftsweep/internal/state/store"
)

const (
	// A batch that is being worked on is saved far more often than this.
	abandonedAfter = 10 * time.Minute
	turnRetry      = 20 * time.Second
)

// turn names the sweep that last worked on a batch's account and Region. Sweeps that overlap take turns,
// since they would halve each other's rate limits and replace each other's results.
type turn struct {
	Sweep   string    `json:"sweep"`
	TakenAt time.Time `json:"takenAt"`
}

// awaitTurn reports whether the batch may begin. A turn is never handed back: it ends with its holder's batch.
func (w *worker) awaitTurn(ctx context.Context) (bool, error) {
	if w.HasTurn || w.pastDeadline() {
		return true, nil
	}
	key := WorkPrefix + w.name + ".turn.json"
	holder, version, err := store.Load[turn](ctx, w.Store, key)
	if err != nil && !lost(err) {
		return false, err
	}
	if holder.Sweep != "" && holder.Sweep != w.ID {
		if active, err := w.isActive(ctx, holder); active || err != nil {
			return false, err
		}
	}
	if _, err = store.Save(ctx, w.Store, key, &turn{Sweep: w.ID, TakenAt: w.Clock.Now()}, version); errors.Is(err, store.ErrConflict) {
		return false, nil
	}
	w.HasTurn = err == nil
	return w.HasTurn, err
}

func (w *worker) isActive(ctx context.Context, holder turn) (bool, error) {
	type activity struct {
		SavedAt  time.Time `json:"savedAt"`
		Finished bool      `json:"finished"`
	}
	theirs, _, err := store.Load[activity](ctx, w.Store, batchKey(holder.Sweep, w.name))
	if lost(err) {
		return false, nil
	}
	if err != nil || theirs.Finished || w.reached(later(theirs.SavedAt, holder.TakenAt).Add(abandonedAfter)) {
		return false, err
	}
	if _, _, err = w.Store.Get(ctx, cancelKey(holder.Sweep)); errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return false, err
}
