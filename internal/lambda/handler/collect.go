package handler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/report/format"
	"driftsweep/internal/sweep"
)

// CollectEvent asks collect-drifts for a batch's results or, by Action, for one of the ways that work ends.
type CollectEvent struct {
	BatchEvent
	// Action is empty, "summarize", "abandon" (a batch that failed) or "fail" (a sweep that did).
	Action string `json:"action"`
	// Execution and Failure go with "fail".
	Execution string `json:"execution"`
	Failure   struct {
		Error, Cause string
	} `json:"failure"`
}

// Collected is the result of collect-drifts. After "summarize", Next is done or asks for another call.
type Collected struct {
	BatchEvent
	Status drift.Verdict `json:"status,omitempty"`
	Report string        `json:"report,omitempty"`
}

// Collect runs the collect step, or ends a batch or sweep.
func (h *Handler) Collect(ctx context.Context, event CollectEvent) (Collected, error) {
	if event.Action == "" {
		next, err := h.step(ctx, event.BatchEvent, (*sweep.Engine).Collect)
		return Collected{BatchEvent: next}, err
	}
	engine, err := h.engine(event.Sweep)
	if err != nil {
		return Collected{}, err
	}
	result := Collected{BatchEvent: BatchEvent{Sweep: event.Sweep, Batch: event.Batch, Next: sweep.Done}}
	switch event.Action {
	case "summarize":
		err = h.summarize(ctx, engine, &result)
	case "abandon":
		engine.Log.Error("batch abandoned", "batch", event.Batch)
		err = engine.Abandon(ctx, event.Sweep, event.Batch)
	case "fail":
		err = h.reportFailure(ctx, engine, event)
	default:
		err = &sweep.ScopeError{Cause: fmt.Errorf("%q is not an action: use summarize, abandon or fail, or leave it out", event.Action)}
	}
	return result, failed(engine.Log, err)
}

func (h *Handler) summarize(ctx context.Context, engine *sweep.Engine, result *Collected) error {
	settings, err := engine.SettingsOf(ctx, result.Sweep)
	if err != nil {
		return err
	}
	engine.Page, engine.Destinations = format.Page, h.destinations(settings)
	report, err := engine.Summarize(ctx, result.Sweep, h.until(ctx))
	if report == nil {
		result.Next = sweep.Collect
		return err
	}
	// A report that could not be stored is told all the same.
	untold := engine.Announce(ctx, report)
	if errors.As(untold, &sweep.ComplainedError{}) {
		engine.Log.Error("not delivered everywhere", "error", untold.Error())
		untold = nil
	}
	if err = errors.Join(err, untold); err != nil {
		return err
	}
	result.Status, result.Report = report.Sweep.Status, report.Sweep.Location
	engine.Log.Info("sweep finished", "status", report.Sweep.Status, "counts", report.Counts, "occasions", report.Sweep.Occasions)
	h.emit(engine.Log, sweepMetrics(report))
	return nil
}

// reportFailure stops the sweep's operations and says that it failed. It says so even if they cannot be stopped.
func (h *Handler) reportFailure(ctx context.Context, engine *sweep.Engine, event CollectEvent) error {
	// A function's error arrives as JSON inside the cause.
	var thrown struct{ ErrorMessage string }
	_ = json.Unmarshal([]byte(event.Failure.Cause), &thrown)
	cause := mask.Text(cmp.Or(thrown.ErrorMessage, strings.Trim(event.Failure.Error+": "+event.Failure.Cause, ": ")))
	engine.Log.Error("sweep failed", "cause", cause)

	if _, err := engine.Cancel(ctx, event.Sweep, cause); err != nil {
		cause = errors.Join(errors.New(cause), fmt.Errorf("its StackSet operations may still be running: %w", err)).Error()
	}
	execution, _ := drift.ParseARN(event.Execution)
	m := message.ForFailure(message.Failure{
		Name: h.Deployment.Name, Sweep: event.Sweep, Account: execution.Account, Region: h.Deployment.Region,
		Cause: cause, Link: h.Deployment.executionLink(event.Execution), At: engine.Clock.Now(),
	})
	return h.Publish(ctx, m.Subject, m.Body)
}
