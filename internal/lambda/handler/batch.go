package handler

import (
	"context"
	"time"

	"driftsweep/internal/sweep"
)

// BatchEvent names a batch. As a step's result, it also says what comes next.
type BatchEvent struct {
	Sweep       string     `json:"sweep"`
	Batch       string     `json:"batch"`
	Next        sweep.Step `json:"next"`
	WaitSeconds int        `json:"waitSeconds"`
}

// Start runs the start step.
func (h *Handler) Start(ctx context.Context, event BatchEvent) (BatchEvent, error) {
	return h.step(ctx, event, (*sweep.Engine).Start)
}

// Describe runs the describe step.
func (h *Handler) Describe(ctx context.Context, event BatchEvent) (BatchEvent, error) {
	return h.step(ctx, event, (*sweep.Engine).Describe)
}

type batchStep func(e *sweep.Engine, ctx context.Context, id, batch string, until time.Time) (sweep.Next, error)

func (h *Handler) step(ctx context.Context, event BatchEvent, step batchStep) (BatchEvent, error) {
	engine, err := h.engine(event.Sweep)
	if err != nil {
		return BatchEvent{}, err
	}
	engine.Log = engine.Log.With("batch", event.Batch)
	next, err := step(engine, ctx, event.Sweep, event.Batch, h.until(ctx))
	if err != nil {
		return BatchEvent{}, failed(engine.Log, err)
	}
	event.Next, event.WaitSeconds = next.Step, int(next.Wait/time.Second)
	engine.Log.Info("step finished", "next", event.Next, "waitSeconds", event.WaitSeconds)
	return event, nil
}
