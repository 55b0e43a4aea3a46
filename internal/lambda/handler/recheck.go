package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
	"driftsweep/internal/sweep/event"
)

const (
	// RechecksAtOnce is the event source's MaximumConcurrency.
	RechecksAtOnce = 2
	// RecheckShare is each one's part of an API's pace.
	RecheckShare = sweep.RecheckShare / RechecksAtOnce
	// recheckTurn is how long a batch may go on taking up resources while other batches wait.
	recheckTurn = 8 * time.Second
)

// Rechecker is the recheck function.
type Rechecker struct {
	*Handler
	// Enqueue sends the function a message after a delay.
	Enqueue func(ctx context.Context, body string, delay time.Duration) error
}

// Message is one from the queue. Its body is an EventBridge event, or work that the function has put off.
type Message struct {
	ID   string `json:"messageId"`
	Body string `json:"body"`
}

// Batch is what the queue delivers.
type Batch struct {
	Records []Message `json:"Records"`
}

// UnmarshalJSON takes anything else for a batch of one, so that an event can be given as it is.
func (b *Batch) UnmarshalJSON(data []byte) error {
	type plain Batch
	if json.Unmarshal(data, (*plain)(b)) != nil || b.Records == nil {
		b.Records = []Message{{ID: "event", Body: string(data)}}
	}
	return nil
}

// Redeliver names the messages that the queue should deliver again, and in the end give up on.
type Redeliver struct {
	Failures []Redelivery `json:"batchItemFailures"`
}

// Redelivery is one of those.
type Redelivery struct {
	ID string `json:"itemIdentifier"`
}

// putOff is the body of a message from the function to itself. An event's sender cannot add to its envelope, and so cannot forge one.
type putOff struct {
	Touches []sweep.Touch `json:"driftsweepLater"`
}

// Recheck deals with a batch. A message that cannot be read, or whose account cannot be dealt with, fails alone.
func (h *Rechecker) Recheck(ctx context.Context, batch Batch) (Redeliver, error) {
	hints, reply, senders := h.read(batch)
	settings, err := h.Deployment.settings()
	if text := h.Deployment.Getenv("RECHECK_SEVERITY"); err == nil && text != "" {
		hints.Floor, err = drift.ParseSeverity(text)
	}
	if err == nil {
		err = h.applyConfig(ctx, &settings)
	}
	if err != nil {
		return reply, failed(h.Log, err)
	}
	engine := h.Engine
	engine.Log, engine.Destinations = h.Log, h.destinations(settings)
	hints.Until = engine.Clock.Now().Add(recheckTurn)
	result, err := engine.Recheck(ctx, settings, hints)
	switch {
	case errors.Is(err, sweep.ErrNoIndex):
		h.Log.Info("events are dropped until a sweep has made an index")
		result.Counts.Dropped = len(hints.Events)
	case err != nil:
		return reply, failed(h.Log, err)
	}
	if result.Complained != nil {
		h.Log.Error("not delivered everywhere", "error", result.Complained.Error())
	}
	for account, err := range result.Failed {
		h.Log.Error("recheck failed", "account", account, "error", err.Error())
		reply.Failures = append(reply.Failures, senders[account]...)
	}
	if err := h.handBack(ctx, result.Later); err != nil {
		return reply, failed(h.Log, fmt.Errorf("put work off: %w", err))
	}
	count := func(name string, n int) metric { return metric{name, "Count", float64(n)} }
	c := result.Counts
	h.emit(h.Log.With("dropped", c.Dropped, "repeats", c.Repeats, "told", c.Told, "putOff", len(result.Later)), []metric{
		count("RecheckEvents", len(hints.Events)), count("Rechecks", c.Checked), count("RechecksUnchecked", c.Unchecked), count("RechecksShed", c.Shed),
	})
	return reply, nil
}

// read also returns each account's messages.
func (h *Rechecker) read(batch Batch) (hints sweep.Hints, unread Redeliver, senders map[string][]Redelivery) {
	unread.Failures, senders = []Redelivery{}, map[string][]Redelivery{}
	for _, m := range batch.Records {
		happened, err := event.Parse([]byte(m.Body))
		var own putOff
		switch {
		case err == nil:
			hints.Events = append(hints.Events, happened)
		case json.Unmarshal([]byte(m.Body), &own) == nil && len(own.Touches) > 0:
			hints.Later, happened.Account = append(hints.Later, own.Touches...), own.Touches[0].Account
		default:
			h.Log.Error("a message cannot be read", "message", m.ID, "error", err.Error())
			unread.Failures = append(unread.Failures, Redelivery{m.ID})
		}
		senders[happened.Account] = append(senders[happened.Account], Redelivery{m.ID})
	}
	return hints, unread, senders
}

// handBack sends one message for each account and delay, or more if SQS would refuse one so long.
func (h *Rechecker) handBack(ctx context.Context, touches []sweep.Touch) error {
	const mostHits, step = 200, 5 * time.Second
	delay := func(t sweep.Touch) time.Duration { return (max(t.Wait, 0) + step - 1).Truncate(step) }
	for len(touches) > 0 {
		var message putOff
		first, hits := touches[0], 0
		touches = slices.DeleteFunc(touches, func(t sweep.Touch) bool {
			size := len(t.Hits) + len(t.Calls) + 1
			if t.Account != first.Account || delay(t) != delay(first) || hits > 0 && hits+size > mostHits {
				return false
			}
			message.Touches, hits = append(message.Touches, t), hits+size
			return true
		})
		body, err := json.Marshal(message)
		if err == nil {
			err = h.Enqueue(ctx, string(body), delay(first))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
