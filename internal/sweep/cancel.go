package sweep

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/state/store"
)

// Cancel makes a sweep's steps start nothing more, and stops the StackSet operations that it has running.
// It returns the names of those StackSets. The first cause given is kept for Failure.
func (e *Engine) Cancel(ctx context.Context, id, cause string) ([]string, error) {
	_, markErr := store.Save(ctx, e.Store, cancelKey(id), &cancellation{At: e.Clock.Now(), Cause: cause}, store.Absent)
	if errors.Is(markErr, store.ErrConflict) {
		markErr = nil
	}
	s, err := e.resume(ctx, id, time.Time{})
	if errors.Is(err, store.ErrNotFound) {
		// It was never planned, and the marker will stop it if it ever is.
		return nil, markErr
	}
	if err != nil {
		return nil, err
	}
	stopped, err := s.stopOperations(ctx, setBatchPrefix)
	return stopped, errors.Join(markErr, err)
}

// Failure says why a sweep was cancelled, or returns "" if that is not known.
func (e *Engine) Failure(ctx context.Context, id string) string {
	marker, _, _ := store.Load[cancellation](ctx, e.Store, cancelKey(id))
	return marker.Cause
}

// Abandon stops the operations of a batch whose steps keep failing, since nothing would watch them any more.
func (e *Engine) Abandon(ctx context.Context, id, batch string) error {
	s, err := e.resume(ctx, id, time.Time{})
	if err == nil {
		_, err = s.stopOperations(ctx, batch+".json")
	}
	return err
}

// stopOperations stops every operation that the batches with a prefix may have started and have not seen end.
func (s *session) stopOperations(ctx context.Context, prefix string) ([]string, error) {
	keys, err := s.Store.List(ctx, workKey(s.ID, "batches/"+prefix))
	if err != nil {
		return nil, err
	}
	var (
		mu       sync.Mutex
		stopped  []string
		failures []error
	)
	err = each(keys, func(key string) error {
		b, _, err := store.Load[batch](ctx, s.Store, key)
		hung := false
		for _, task := range b.Sets {
			if !task.Claimed || task.Operation.Ended() || task.Operation.Status == "STOPPING" {
				continue
			}
			// Once one call has hung, waiting for each of the others would hold the report up for nothing.
			err := errNoAnswer
			if !hung {
				err = s.stopOperation(ctx, task)
				hung = errors.Is(err, errNoAnswer)
			}
			mu.Lock()
			if err == nil {
				stopped = append(stopped, task.Name)
			} else if !errors.Is(err, errNotRunning) {
				failures = append(failures, fmt.Errorf("stop operation %s on StackSet %s: %w", s.operationID(task), task.Name, err))
			}
			mu.Unlock()
		}
		return err
	})
	return distinct(stopped), errors.Join(append(failures, err)...)
}

var (
	errNotRunning = errors.New("the operation is not running")
	errNoAnswer   = errors.New("CloudFormation did not answer in time")
)

// stopOperation can only ever name this sweep's own operation.
func (s *session) stopOperation(ctx context.Context, task *setTask) error {
	api, id := s.Cloud.StackSets(task.Admin), s.operationID(task)
	ctx, cancel := s.Clock.Until(ctx, s.Clock.Now().Add(min(max(s.Settings.Grace/2, answerGrace), time.Minute)))
	defer cancel()
	err := api.Stop(ctx, task.Name, id)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errNoAnswer
	case cloud.Is(err, cloud.NoSuchOperation) && task.Unanswered:
		return errors.New("it was requested and had not begun yet")
	case err == nil:
		s.log().Info("stopped a StackSet operation", "stackSet", task.Name, "operation", id)
	case cloud.Is(err, cloud.NoSuchOperation), cloud.Is(err, cloud.Gone):
		return errNotRunning
	case cloud.Is(err, cloud.Refused):
		// The error for an operation that has ended is not documented, so ask.
		if op, lookErr := api.Operation(ctx, task.Name, id); lookErr == nil && (op.Ended() || op.Status == "STOPPING") {
			return errNotRunning
		}
	}
	return err
}
