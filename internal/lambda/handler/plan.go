package handler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/sweep"
)

// PlanEvent asks for a sweep to be planned.
type PlanEvent struct {
	Sweep   string        `json:"sweep"`
	Request sweep.Request `json:"request"`
}

// Planned tells the state machine where the batches are listed. It reads every field, so none is ever left out.
type Planned struct {
	Sweep       string `json:"sweep"`
	Done        bool   `json:"done"`
	Batches     int    `json:"batches"`
	Bucket      string `json:"bucket"`
	ItemsKey    string `json:"itemsKey"`
	Concurrency int    `json:"concurrency"`
	// First names a batch, for someone who runs the steps by hand.
	First string `json:"first"`
}

// Plan runs the plan step.
func (h *Handler) Plan(ctx context.Context, event PlanEvent) (Planned, error) {
	engine, err := h.engine(event.Sweep)
	if err != nil {
		return Planned{}, err
	}
	settings, err := h.Deployment.settings()
	if err != nil {
		return Planned{}, failed(engine.Log, &sweep.ScopeError{Cause: err})
	}
	if err := h.applyConfig(ctx, &settings); err != nil {
		return Planned{}, failed(engine.Log, err)
	}
	h.chooseConcurrency(ctx, &settings)
	h.subscribeOwners(ctx, &settings)
	if asked := event.Request; len(asked.Stacks)+len(asked.StackSets) > 0 {
		settings.Scope = settings.Scope.Overlay(drift.Scope{Stacks: asked.Stacks, StackSets: asked.StackSets})
		settings.Narrowed = true
	}
	batches, done, err := engine.Plan(ctx, event.Sweep, settings, h.until(ctx))
	if err != nil {
		return Planned{}, failed(engine.Log, err)
	}
	engine.Log.Info("planned", "done", done, "batches", len(batches))
	planned := Planned{
		Sweep: event.Sweep, Done: done, Batches: len(batches),
		Bucket: h.Deployment.Bucket, ItemsKey: sweep.ItemsKey(event.Sweep), Concurrency: settings.ConcurrentBatches,
	}
	if len(batches) > 0 {
		planned.First = batches[0]
	}
	return planned, nil
}

// chooseConcurrency replaces the automatic setting, zero, which Step Functions would take for 10,000.
func (h *Handler) chooseConcurrency(ctx context.Context, settings *sweep.Settings) {
	if settings.ConcurrentBatches > 0 {
		return
	}
	unreserved, err := h.LambdaConcurrency(ctx)
	settings.ConcurrentBatches = sweep.AutomaticBatches(unreserved)
	if err != nil {
		settings.ConcurrentBatches = sweep.DefaultConcurrentBatches
		settings.Notes = append(settings.Notes, drift.Note{Code: "quota-unreadable", Text: fmt.Sprintf(
			"This sweep worked on %d accounts and Regions at once, because Lambda's quota could not be read: %s. "+
				"The ConcurrentBatches parameter sets the number.", settings.ConcurrentBatches, mask.Text(err.Error()))})
	}
}

// applyConfig lays the deployed driftsweep.yaml over the template's parameters.
func (h *Handler) applyConfig(ctx context.Context, settings *sweep.Settings) error {
	file, notes, err := sweep.DeployedConfig(ctx, h.Engine.Store)
	if err != nil {
		return err
	}
	settings.Notes = append(settings.Notes, notes...)
	settings.Scope, settings.Rules = settings.Scope.Overlay(file.Scope), file.Rules
	settings.Ownership, settings.MinSeverity = file.Ownership, file.MinSeverity
	settings.Notify = cmp.Or(file.Notify, settings.Notify)
	settings.SkipChecks = slices.Concat(settings.SkipChecks, file.SkipChecks)
	return nil
}
