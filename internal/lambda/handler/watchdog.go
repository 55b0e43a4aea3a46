package handler

import (
	"context"
	"errors"
	"time"

	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// WatchdogEvent is a Step Functions status change or, with no detail, the hourly heartbeat.
type WatchdogEvent struct {
	Detail struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"detail"`
}

// Watched says what the watchdog did.
type Watched struct {
	Stopped             []string `json:"stopped,omitempty"`
	HoursSinceLastSweep *float64 `json:"hoursSinceLastSweep,omitempty"`
}

// Watch cleans up after an execution that ended early, which the state machine cannot do for an abort or
// a timeout, or reports how long it has been since a sweep finished.
func (h *Handler) Watch(ctx context.Context, event WatchdogEvent) (Watched, error) {
	switch event.Detail.Status {
	case "":
		return h.heartbeat(ctx)
	case "RUNNING", "SUCCEEDED", "PENDING_REDRIVE":
		return Watched{}, nil
	}
	engine, err := h.engine(event.Detail.Name)
	if err != nil {
		return Watched{}, err
	}
	stopped, err := engine.Cancel(ctx, event.Detail.Name, "")
	engine.Log.Warn("execution ended early", "status", event.Detail.Status, "stopped", len(stopped))
	return Watched{Stopped: stopped}, failed(engine.Log, err)
}

const firstHeartbeatKey = "state/first-heartbeat.json"

func (h *Handler) heartbeat(ctx context.Context) (Watched, error) {
	journal, err := sweep.LoadJournal(ctx, h.Engine.Store)
	since, now := journal.LastFullAt, h.Engine.Clock.Now()
	if err == nil && since.IsZero() {
		since, err = h.firstHeartbeat(ctx, now)
	}
	if err != nil {
		return Watched{}, failed(h.Log, err)
	}
	hours := now.Sub(since).Hours()
	h.emit(h.Log, []metric{{"HoursSinceLastSweep", "None", hours}})
	return Watched{HoursSinceLastSweep: &hours}, nil
}

// firstHeartbeat stands in for the last sweep of a new deployment, which is then neither overdue at once nor never.
func (h *Handler) firstHeartbeat(ctx context.Context, now time.Time) (time.Time, error) {
	type heartbeat struct {
		At time.Time `json:"at"`
	}
	first, _, err := store.Load[heartbeat](ctx, h.Engine.Store, firstHeartbeatKey)
	if errors.Is(err, store.ErrNotFound) {
		first.At = now
		_, err = store.Save(ctx, h.Engine.Store, firstHeartbeatKey, &first, store.Any)
	}
	return first.At, err
}
