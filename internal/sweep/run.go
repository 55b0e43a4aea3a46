package sweep

import (
	"context"
	"errors"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// batchesAtOnce bounds the connections that one process holds.
const batchesAtOnce = 200

// Run takes a sweep through the same steps as the state machine, up to its report. When ctx ends it stops
// the StackSet operations that it started, and reports what it has. The caller then calls Announce.
func (e *Engine) Run(ctx context.Context, id string, settings Settings) (*drift.Report, error) {
	err := e.runBatches(ctx, id, settings)
	if ctx.Err() == nil && err == nil {
		if report, err := e.summarizeFully(ctx, id); ctx.Err() == nil {
			return report, err
		}
	}
	lasting := context.WithoutCancel(ctx)
	// The summary tries again, and warns about any operation that it cannot stop.
	_, cancelErr := e.Cancel(lasting, id, "it was interrupted")
	if ctx.Err() != nil {
		err = e.runBatches(lasting, id, settings)
	}
	if err != nil {
		return nil, errors.Join(err, cancelErr)
	}
	return e.summarizeFully(lasting, id)
}

func (e *Engine) runBatches(ctx context.Context, id string, settings Settings) error {
	var batches []string
	for done := false; !done; {
		err := ctx.Err()
		if err == nil {
			batches, done, err = e.Plan(ctx, id, settings, time.Time{})
		}
		if err != nil {
			return err
		}
	}
	parallel.Each(batches, batchesAtOnce, func(_ int, batch string) {
		// As in the state machine, a batch that fails is reported as unchecked and the others go on.
		if err := e.runBatch(ctx, id, batch); err != nil && ctx.Err() == nil {
			e.log().Error("batch failed", "batch", batch, "error", err.Error())
		}
	})
	return nil
}

func (e *Engine) runBatch(ctx context.Context, id, batch string) (err error) {
	for next := (Next{Step: Start}); next.Step != Done && err == nil; {
		if err = e.Clock.Sleep(ctx, next.Wait); err == nil {
			next, err = e.work(ctx, id, batch, time.Time{}, next.Step)
		}
	}
	return err
}

func (e *Engine) summarizeFully(ctx context.Context, id string) (*drift.Report, error) {
	for {
		if report, err := e.Summarize(ctx, id, time.Time{}); report != nil || err != nil {
			return report, err
		}
	}
}
