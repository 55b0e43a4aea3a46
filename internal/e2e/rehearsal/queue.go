package rehearsal

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/lambda/handler"
)

// The recheck queue's settings, as the template has them.
const (
	QueueDelay     = 15 * time.Second
	BatchWindow    = 5 * time.Second
	BatchSize      = 1000
	RecheckTimeout = 180 * time.Second
	Visibility     = 1090 * time.Second
	Deliveries     = 3
)

// Queue plays the parts of SQS and of Lambda's pollers for the recheck function. Give Send to the simulator as OnMessage.
type Queue struct {
	// FunctionLog is optional.
	FunctionLog *slog.Logger

	mu       sync.Mutex
	messages []*queued
	// Sent counts all messages, and Dead holds those that were given up on.
	Sent        int
	Dead        []string
	Invocations int
	Seconds     float64
	// LongestWait is how long any message was kept beyond its delay.
	LongestWait time.Duration
}

type queued struct {
	handler.Message
	visibleAt  time.Time
	deliveries int
}

// Put is an event's arrival from the rule.
func (q *Queue) Put(body string) { q.Send(body, QueueDelay) }

// Send adds a message.
func (q *Queue) Send(body string, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.Sent++
	q.messages = append(q.messages, &queued{Message: handler.Message{ID: strconv.Itoa(q.Sent), Body: body}, visibleAt: time.Now().Add(delay)})
}

// Serve runs the function while meanwhile does, and then until the queue is empty.
func (q *Queue) Serve(d *StandIn, meanwhile func()) {
	ended := make(chan struct{})
	var pollers sync.WaitGroup
	for i := range handler.RechecksAtOnce {
		pollers.Go(func() {
			// Out of step, they split a burst between them.
			time.Sleep(time.Duration(i) * pollEvery / handler.RechecksAtOnce)
			warm := q.function(d, d.Server)
			for batch := q.gather(ended); batch != nil; batch = q.gather(ended) {
				q.deliver(d, warm, batch)
			}
		})
	}
	meanwhile()
	close(ended)
	pollers.Wait()
}

const pollEvery = 500 * time.Millisecond

// gather returns nil once there will be no more messages.
func (q *Queue) gather(ended <-chan struct{}) (batch []*queued) {
	var closes time.Time
	for ; len(batch) == 0 || len(batch) < BatchSize && time.Now().Before(closes); time.Sleep(pollEvery) {
		if len(batch) == 0 {
			closes = time.Now().Add(BatchWindow)
		}
		var left int
		batch, left = q.receive(batch)
		select {
		case <-ended:
			if left == 0 {
				return nil
			}
		default:
		}
	}
	return batch
}

func (q *Queue) receive(batch []*queued) (more []*queued, left int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	q.messages = slices.DeleteFunc(q.messages, func(m *queued) bool {
		switch {
		case now.Before(m.visibleAt) || len(batch) == BatchSize:
		case m.deliveries == Deliveries:
			q.Dead = append(q.Dead, m.Body)
			return true
		default:
			q.LongestWait = max(q.LongestWait, now.Sub(m.visibleAt))
			m.deliveries, m.visibleAt, batch = m.deliveries+1, now.Add(Visibility), append(batch, m)
		}
		return false
	})
	return batch, len(q.messages)
}

func (q *Queue) deliver(d *StandIn, warm *handler.Rechecker, messages []*queued) {
	var batch handler.Batch
	attempt := 0
	for _, m := range messages {
		batch.Records, attempt = append(batch.Records, m.Message), max(attempt, m.deliveries-1)
	}
	var reply handler.Redeliver
	invoke := func(ctx context.Context, client aws.HTTPClient) error {
		began, h := time.Now(), warm
		if d.Around != nil {
			h = q.function(d, client)
		}
		ctx, cancel := context.WithTimeout(ctx, RecheckTimeout)
		defer cancel()
		time.Sleep(d.Overhead)
		result, err := h.Recheck(ctx, batch)
		q.mu.Lock()
		defer q.mu.Unlock()
		reply, q.Invocations, q.Seconds = result, q.Invocations+1, q.Seconds+time.Since(began).Seconds()
		return err
	}
	if d.Around == nil && invoke(context.Background(), d.Server) != nil || d.Around != nil && d.Around("recheck", attempt, invoke) != nil {
		return
	}
	done := map[*queued]bool{}
	for _, m := range messages {
		done[m] = !slices.Contains(reply.Failures, handler.Redelivery{ID: m.ID})
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = slices.DeleteFunc(q.messages, func(m *queued) bool { return done[m] })
}

// function returns the recheck function, fresh from a cold start.
func (q *Queue) function(d *StandIn, client aws.HTTPClient) *handler.Rechecker {
	h := d.Handler(client)
	if q.FunctionLog != nil {
		h.Log = q.FunctionLog
	}
	provider := h.Engine.Cloud.(*awscloud.Provider)
	provider.Limit(handler.RecheckShare)
	return &handler.Rechecker{Handler: h, Enqueue: provider.Queue("https://sqs.us-east-1.amazonaws.com/" + Home + "/rechecks").Send}
}
