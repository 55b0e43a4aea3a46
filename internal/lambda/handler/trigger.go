package handler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"driftsweep/internal/sweep"
)

// TriggerEvent is a delivery from EventBridge Scheduler, a classic scheduled event, or a manual request.
type TriggerEvent struct {
	ScheduledTime string `json:"scheduledTime"`
	Time          string `json:"time"`
	sweep.Request
}

// Started names the sweep that an event stands for.
type Started struct {
	Sweep string `json:"sweep"`
}

// Trigger starts the state machine. The execution is named after the scheduled time, so a repeated delivery starts nothing.
func (h *Handler) Trigger(ctx context.Context, event TriggerEvent) (Started, error) {
	id := sweep.NewID(h.Engine.Clock.Now())
	if text := cmp.Or(event.ScheduledTime, event.Time); text != "" {
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return Started{}, failed(h.Log, fmt.Errorf("the event's time %q is not like 2026-01-31T02:00:00Z", text))
		}
		id = sweep.ScheduledID(at)
	}
	log := h.Log.With("sweep", id)
	input, err := json.Marshal(event.Request)
	if err == nil {
		err = h.StartExecution(ctx, id, string(input))
	}
	if err != nil {
		return Started{}, failed(log, err)
	}
	log.Info("sweep triggered")
	return Started{Sweep: id}, nil
}
