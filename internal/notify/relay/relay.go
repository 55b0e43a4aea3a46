// Package relay posts the messages of the owners' topic to each owner's Slack and Teams webhooks.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/slack"
	"driftsweep/internal/notify/teams"
	"driftsweep/internal/notify/webhook"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

const (
	// heldPrefix is under work/, which expires.
	heldPrefix = "work/undelivered/"
	// holdFor is as long as it takes the weekly digest to say it all again.
	holdFor = 7 * 24 * time.Hour
	// patience leaves the function time to hold a message and complain.
	patience   = time.Minute
	atOnce     = 16
	timeInName = "20060102T150405Z"
)

// channels is keyed by the attribute that names the channel's parameter.
var channels = map[string]struct {
	name    string
	compose func(text string, e message.Event) []byte
}{
	message.AttributeSlack: {"Slack", func(text string, _ message.Event) []byte { return slack.Compose("", text).Payload }},
	message.AttributeTeams: {"Teams", func(_ string, e message.Event) []byte { return teams.Compose(e) }},
}

// Relay is the notify-owners function.
type Relay struct {
	// Name is the deployment's.
	Name string
	// Parameter reads a SecureString.
	Parameter func(ctx context.Context, name string) (string, error)
	// Publish sends a message to the main topic.
	Publish func(ctx context.Context, subject, body string) error
	Store   store.Store
	Log     *slog.Logger
	// Transport is http.DefaultTransport when nil.
	Transport http.RoundTripper
}

// letter is one message for one webhook.
type letter struct {
	Owner     string `json:"owner"`
	Channel   string `json:"channel"`
	Parameter string `json:"parameter"`
	// Event is emptied once a held letter has been delivered.
	Event string `json:"event"`
}

// Handle posts each record or, given none as by its hourly schedule, what could not be posted before.
// An error means that a message is neither delivered nor held, so Lambda should keep it in the dead-letter queue.
func (r Relay) Handle(ctx context.Context, event events.SNSEvent) error {
	if len(event.Records) == 0 {
		return r.retry(ctx)
	}
	var letters []letter
	for _, record := range event.Records {
		attribute := func(name string) string {
			fields, _ := record.SNS.MessageAttributes[name].(map[string]any)
			value, _ := fields["Value"].(string)
			return value
		}
		for channel := range channels {
			if parameter := attribute(channel); parameter != "" {
				letters = append(letters, letter{attribute(message.AttributeOwner), channel, parameter, attribute(message.AttributeEvent)})
			}
		}
	}
	errs := make([]error, len(letters))
	parallel.Each(letters, atOnce, func(i int, l letter) {
		if err := r.post(ctx, l); err != nil {
			errs[i] = r.hold(ctx, l, err)
		}
	})
	return errors.Join(errs...)
}

func (r Relay) post(ctx context.Context, l letter) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	channel, known := channels[l.Channel]
	event, ours := message.ParseEvent(l.Event)
	log := r.Log.With("sweep", event.Sweep(), "owner", l.Owner, "channel", l.Channel)
	if !known || !ours {
		return errors.New("the message is not one of driftsweep's")
	}
	address, err := r.Parameter(ctx, l.Parameter)
	if err != nil && !strings.HasPrefix(l.Parameter, message.WebhookPath) {
		err = fmt.Errorf("only parameters below %s can be read", message.WebhookPath)
	}
	if err == nil {
		err = webhook.Post(ctx, log, r.Transport, address, channel.compose(l.Event, event))
	}
	if err != nil {
		log.ErrorContext(ctx, "not delivered", "error", err.Error())
		return fmt.Errorf("post to the %s webhook of the owner %s, in %s: %w", channel.name, l.Owner, l.Parameter, err)
	}
	log.InfoContext(ctx, "posted")
	return nil
}

// hold keeps a letter for later, and tells the main topic.
func (r Relay) hold(ctx context.Context, l letter, cause error) error {
	event, ours := message.ParseEvent(l.Event)
	u := message.Undelivered{Name: r.Name, Sweep: event.Sweep(), Causes: []string{mask.Text(cause.Error())}, At: time.Now(), Retry: "It is not tried again."}
	var err error
	if ours && event.Type == message.TypeReport {
		key := heldPrefix + u.At.UTC().Format(timeInName) + "-" + drift.ShortID(l.Channel, l.Parameter, l.Event) + ".json"
		if _, err = store.Save(ctx, r.Store, key, &l, store.Any); err == nil {
			u.Retry = "It is tried again every hour for a week."
		}
	}
	m := message.ForUndelivered(u)
	return errors.Join(err, r.Publish(ctx, m.Subject, m.Body))
}

// retry posts each webhook's held letters, oldest first, until one is refused.
func (r Relay) retry(ctx context.Context) error {
	keys, err := r.Store.List(ctx, heldPrefix)
	if err != nil {
		return err
	}
	type held struct {
		key string
		letter
	}
	byWebhook, oldest := map[string][]held{}, time.Now().Add(-holdFor).UTC().Format(timeInName)
	for _, key := range slices.DeleteFunc(keys, func(key string) bool { return path.Base(key) < oldest }) {
		l, _, loadErr := store.Load[letter](ctx, r.Store, key)
		if err = errors.Join(err, loadErr); l.Event != "" {
			byWebhook[l.Parameter] = append(byWebhook[l.Parameter], held{key, l})
		}
	}
	return errors.Join(err, parallel.Try(slices.Collect(maps.Values(byWebhook)), atOnce, func(queue []held) error {
		var err error
		for ; err == nil && len(queue) > 0 && r.post(ctx, queue[0].letter) == nil; queue = queue[1:] {
			queue[0].Event = ""
			_, err = store.Save(ctx, r.Store, queue[0].key, &queue[0].letter, store.Any)
		}
		return err
	}))
}
