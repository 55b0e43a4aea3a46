package slack_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"driftsweep/internal/notify/slack"
	"driftsweep/internal/sim/slacksim"
)

const (
	secretPath = "/services/T0/B0/s3cr3t"
	hookURL    = "https://127.0.0.1" + secretPath
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// inMemory serves requests without a socket, so that synctest can skip the waits.
func inMemory(h http.Handler) transport {
	return func(r *http.Request) (*http.Response, error) {
		response := httptest.NewRecorder()
		h.ServeHTTP(response, r)
		return response.Result(), nil
	}
}

// invoke gives the function a minute for the sample report, and fails the test if the webhook leaks.
func invoke(t *testing.T, address string, via http.RoundTripper) (logs string, err error) {
	t.Helper()
	var out strings.Builder
	n := slack.Notifier{
		Webhook: func(context.Context) (string, error) { return address, nil },
		Log:     slog.New(slog.NewJSONHandler(&out, nil)), Transport: via,
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = n.Handle(ctx, sampleEvent(t, "notify-slack.json"))
	if said := fmt.Sprint(out.String(), err); strings.Contains(said, "s3cr3t") {
		t.Errorf("the webhook leaked: %s", said)
	}
	return out.String(), err
}

func TestDelivery(t *testing.T) {
	down := slacksim.Unavailable()
	for name, c := range map[string]struct {
		script   []slacksim.Reply
		requests int
		waited   time.Duration
		failure  string
	}{
		"accepted":               {nil, 1, 0, ""},
		"rate limited":           {[]slacksim.Reply{slacksim.RateLimited(30)}, 2, 30 * time.Second, ""},
		"limited without a time": {[]slacksim.Reply{slacksim.RateLimited(0)}, 2, time.Second, ""},
		"limited for too long":   {[]slacksim.Reply{slacksim.RateLimited(600)}, 1, 0, "HTTP 429 rate_limited"},
		"briefly down":           {[]slacksim.Reply{down, down}, 3, 3 * time.Second, ""},
		"down":                   {[]slacksim.Reply{down, down, down, down, down, down, down}, 7, 47 * time.Second, "HTTP 500"},
		"archived":               {[]slacksim.Reply{slacksim.Archived()}, 1, 0, "HTTP 410 channel_is_archived"},
		"a page quoting the URL": {[]slacksim.Reply{{Status: 403, Body: "blocked: " + hookURL}}, 1, 0, "HTTP 403"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, start := slacksim.New(), time.Now()
				server.Script(c.script...)
				logs, err := invoke(t, hookURL, inMemory(server))
				if (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) || (err == nil) != (len(server.Messages()) == 1) {
					t.Errorf("got %v and %d messages, want %q", err, len(server.Messages()), c.failure)
				}
				if server.Requests() != c.requests || time.Since(start) != c.waited {
					t.Errorf("%d requests in %s, want %d in %s", server.Requests(), time.Since(start), c.requests, c.waited)
				}
				if strings.Count(logs, `"sweep":"20260309T030000Z"`) != max(1, strings.Count(logs, "\n")) {
					t.Errorf("a log line lacks the sweep: %s", logs)
				}
			})
		})
	}
}

func TestNetworkErrorsAreRetriedUntilJustBeforeTheDeadline(t *testing.T) {
	for name, fail := range map[string]transport{
		"echoed": func(r *http.Request) (*http.Response, error) {
			return nil, errors.New("malformed reply to " + r.URL.Path)
		},
		"hung": func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts, start := 0, time.Now()
			_, err := invoke(t, hookURL, transport(func(r *http.Request) (*http.Response, error) {
				attempts++
				return fail(r)
			}))
			if err == nil || attempts < 3 || time.Since(start) >= time.Minute {
				t.Errorf("%s: %v after %d attempts and %s", name, err, attempts, time.Since(start))
			}
		})
	}
}

func TestARedirectIsNotDelivery(t *testing.T) {
	pages := http.NewServeMux()
	pages.Handle(secretPath, http.RedirectHandler("/welcome", http.StatusFound))
	pages.HandleFunc("/welcome", func(http.ResponseWriter, *http.Request) {})
	if _, err := invoke(t, hookURL, inMemory(pages)); err == nil || !strings.Contains(err.Error(), "302") {
		t.Errorf("got %v", err)
	}
}

func TestPlainHTTPIsForLoopbackOnly(t *testing.T) {
	for address, want := range map[string]bool{
		hookURL + "\n":                                true,
		"http://127.0.0.1:8080" + secretPath:          true,
		"http://[::1]" + secretPath:                   true,
		"http://localhost" + secretPath:               true,
		"http://hooks.invalid" + secretPath:           false,
		"http://localhost.hooks.invalid" + secretPath: false,
		"https://hooks.invalid/%zz" + secretPath:      false,
		secretPath:                                    false,
	} {
		server := slacksim.New()
		if _, err := invoke(t, address, inMemory(server)); (err == nil) != want || (server.Requests() == 1) != want {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestARotatedWebhookIsPickedUp(t *testing.T) {
	var address string
	n := slack.Notifier{Webhook: func(context.Context) (string, error) { return address, nil }, Log: slog.New(slog.DiscardHandler)}
	for _, name := range []string{"notify-slack.json", "notify-slack-alarm.json"} {
		hook := slacksim.New()
		server := httptest.NewServer(hook)
		t.Cleanup(server.Close)
		address = server.URL + secretPath
		if err := n.Handle(t.Context(), sampleEvent(t, name)); err != nil || len(hook.Messages()) != 1 {
			t.Errorf("%s: %v, %v", name, err, hook.Problems())
		}
	}
}

func TestWhatCannotBePostedIsAnError(t *testing.T) {
	denied := errors.New("access denied")
	n := slack.Notifier{Webhook: func(context.Context) (string, error) { return "", denied }, Log: slog.New(slog.DiscardHandler)}
	if err := n.Handle(t.Context(), sampleEvent(t, "notify-slack.json")); !errors.Is(err, denied) {
		t.Errorf("an unreadable parameter gave %v", err)
	}
	if n.Handle(t.Context(), events.SNSEvent{}) == nil {
		t.Error("an event from somewhere else passed in silence")
	}
	settled := events.SNSEventRecord{SNS: events.SNSEntity{Message: `{"AlarmName":"a","OldStateValue":"INSUFFICIENT_DATA","NewStateValue":"OK"}`}}
	if err := n.Handle(t.Context(), events.SNSEvent{Records: []events.SNSEventRecord{settled}}); err != nil {
		t.Errorf("an alarm that needs no post gave %v", err)
	}
}
