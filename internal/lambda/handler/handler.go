// Package handler maps Lambda events to the engine's steps.
package handler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/notify"
	"driftsweep/internal/sweep"
)

// Handler holds what the functions need. Each function uses only part of it.
type Handler struct {
	Engine     sweep.Engine
	Deployment Environment
	// Publish sends a message to the topic whose ARN is Topic.
	Topic   string
	Publish func(ctx context.Context, subject, body string) error
	// OwnerTopic is the owners' topic's ARN. The rest is nil without one.
	OwnerTopic     string
	PublishToOwner func(ctx context.Context, subject, body string, attributes map[string]string) error
	OwnersList     cloud.MailingList
	// Hub is nil unless findings go to Security Hub.
	Hub cloud.Hub
	// Pages gives messages their links.
	Pages notify.Pages
	// StartExecution starts the state machine, unless an execution has had that name.
	StartExecution func(ctx context.Context, name, input string) error
	// LambdaConcurrency returns the account's unreserved concurrency.
	LambdaConcurrency func(context.Context) (int, error)
	// Log must write JSON, since metrics travel in it.
	Log *slog.Logger
}

// engine returns the engine with a log that carries the sweep's id.
func (h *Handler) engine(sweepID string) (*sweep.Engine, error) {
	if sweepID == "" {
		return nil, &sweep.ScopeError{Cause: errors.New(`the event has no "sweep"`)}
	}
	e := h.Engine
	e.Log = h.Log.With("sweep", sweepID)
	return &e, nil
}

// destinations are where a sweep or a recheck with the given settings is told.
func (h *Handler) destinations(settings sweep.Settings) []sweep.Destination {
	return notify.Destinations(notify.Setup{
		Topic: h.Topic, Publish: h.Publish, OwnerTopic: h.OwnerTopic, PublishToOwner: h.PublishToOwner, Settings: settings, Pages: h.Pages, Hub: h.Hub,
	})
}

// until is when a step should hand back: early enough to finish its calls and save before Lambda's timeout.
func (h *Handler) until(ctx context.Context) time.Time {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return time.Time{}
	}
	const margin = 90 * time.Second
	left := time.Until(deadline)
	return h.Engine.Clock.Now().Add(left - min(margin, left/3))
}

// failed logs an error with its sweep. Step Functions knows an error by its outermost type, so a ScopeError is unwrapped.
func failed(log *slog.Logger, err error) error {
	if err == nil {
		return nil
	}
	log.Error("step failed", "error", err.Error())
	if scope := new(sweep.ScopeError); errors.As(err, &scope) {
		return scope
	}
	return err
}
