// Package slack posts what arrives on the SNS topic to a Slack incoming webhook.
package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/aws/aws-lambda-go/events"

	"driftsweep/internal/notify/webhook"
)

// Notifier is the notify-slack function.
type Notifier struct {
	// Webhook fetches the webhook's URL. It is asked for every message, which is
	// a few times a day, so a rotated URL takes effect at once.
	Webhook func(context.Context) (string, error)
	Log     *slog.Logger
	// Transport is http.DefaultTransport when nil.
	Transport http.RoundTripper
}

// Handle posts each record. An error means that Lambda should keep the event in the dead-letter queue.
func (n Notifier) Handle(ctx context.Context, event events.SNSEvent) error {
	if len(event.Records) == 0 {
		return errors.New("the event has no SNS record")
	}
	var failures []error
	for _, record := range event.Records {
		post := Compose(record.SNS.Subject, record.SNS.Message)
		log := n.Log.With("sweep", post.Sweep, "kind", post.Kind, "messageId", record.SNS.MessageID)
		if post.Payload == nil {
			log.InfoContext(ctx, "nothing to post: a new alarm has settled")
			continue
		}
		if err := n.send(ctx, log, post.Payload); err != nil {
			log.ErrorContext(ctx, "not delivered", "error", err.Error())
			failures = append(failures, err)
			continue
		}
		log.InfoContext(ctx, "posted to Slack")
	}
	return errors.Join(failures...)
}

func (n Notifier) send(ctx context.Context, log *slog.Logger, payload []byte) error {
	address, err := n.Webhook(ctx)
	if err != nil {
		return fmt.Errorf("read the Slack webhook: %w", err)
	}
	if err := webhook.Post(ctx, log, n.Transport, address, payload); err != nil {
		return fmt.Errorf("post to Slack: %w", err)
	}
	return nil
}
