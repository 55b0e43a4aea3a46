package relay_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/relay"
	"driftsweep/internal/state/store"
	"driftsweep/internal/testkit/sample"
)

// chats is every webhook, each at its parameter's name.
type chats struct {
	*testing.T
	relay.Relay
	mu         sync.Mutex
	status     map[string]int
	posts      map[string][]string
	complaints []string
}

func (c *chats) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	response := httptest.NewRecorder()
	if status := c.status[r.URL.Path]; status != 0 {
		response.WriteHeader(status)
	} else {
		body, _ := io.ReadAll(r.Body)
		c.posts[r.URL.Path] = append(c.posts[r.URL.Path], string(body))
	}
	return response.Result(), nil
}

func withChats(t *testing.T, test func(*chats)) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		c := &chats{T: t, status: map[string]int{}, posts: map[string][]string{}}
		c.Relay = relay.Relay{
			Store: &store.Memory{}, Log: slog.New(slog.NewJSONHandler(&log, nil)), Transport: c,
			Parameter: func(_ context.Context, name string) (string, error) {
				if !strings.HasPrefix(name, "/driftsweep/") {
					return "", errors.New("denied")
				}
				return "https://127.0.0.1" + name + "?sig=s3cr3t", nil
			},
			Publish: func(_ context.Context, _, body string) error {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.complaints = append(c.complaints, body)
				return nil
			},
		}
		if test(c); strings.Contains(fmt.Sprint(log.String(), c.complaints), "s3cr3t") {
			t.Error("a webhook leaked")
		}
	})
}

func (c *chats) send(messages ...message.Message) {
	c.Helper()
	var event events.SNSEvent
	for _, m := range messages {
		record := events.SNSEventRecord{SNS: events.SNSEntity{Message: m.Body, MessageAttributes: map[string]any{}}}
		for name, value := range m.Attributes {
			record.SNS.MessageAttributes[name] = map[string]any{"Type": "String", "Value": value}
		}
		event.Records = append(event.Records, record)
	}
	if err := c.Handle(c.Context(), event); err != nil {
		c.Fatal(err)
	}
	time.Sleep(time.Hour)
}

func (c *chats) want(slack, teams, complaints int) {
	c.Helper()
	if got := [3]int{len(c.posts[payments.Slack]), len(c.posts[payments.Teams]), len(c.complaints)}; got != [3]int{slack, teams, complaints} {
		c.Errorf("Slack, Teams and the main topic have %v, want %d %d %d", got, slack, teams, complaints)
	}
}

var payments = drift.Owner{Name: "payments", Slack: "/driftsweep/slack", Teams: "/driftsweep/teams"}

func night(id string) message.Message {
	r := sample.Night()
	r.Sweep.ID = id
	return message.ForOwner(payments, r)
}

func TestAFailedWebhookIsReportedAndTriedAgainAlone(t *testing.T) {
	withChats(t, func(c *chats) {
		c.status[payments.Teams] = http.StatusBadGateway
		c.send(night("monday"))
		c.send(night("tuesday"))
		c.send()
		if c.want(2, 0, 2); !strings.Contains(c.complaints[0], "Teams webhook of the owner payments, in /driftsweep/teams: HTTP 502") {
			t.Error(c.complaints[0])
		}
		clear(c.status)
		c.send()
		c.send()
		if c.want(2, 2, 2); !strings.Contains(c.posts[payments.Teams][0], "monday") || !strings.Contains(c.posts[payments.Slack][0], `"blocks"`) {
			t.Errorf("posted %.300s", c.posts)
		}
	})
}

func TestTestsAndStaleMessagesAreNotTriedAgain(t *testing.T) {
	withChats(t, func(c *chats) {
		c.status[payments.Slack] = http.StatusGone
		c.send(night("monday"))
		time.Sleep(7 * 24 * time.Hour)
		c.send(message.ForOwnerTest(payments, "driftsweep", time.Now()))
		clear(c.status)
		c.send()
		c.want(0, 2, 2)
	})
}

func TestAParameterOutOfReachIsExplained(t *testing.T) {
	withChats(t, func(c *chats) {
		c.send(message.ForOwnerTest(drift.Owner{Name: "a", Slack: "/teams/a"}, "", time.Now()), message.ForOwnerTest(drift.Owner{Name: "email only"}, "", time.Now()))
		if c.want(0, 0, 1); !strings.Contains(c.complaints[0], "only parameters below /driftsweep/") {
			t.Error(c.complaints[0])
		}
	})
}
