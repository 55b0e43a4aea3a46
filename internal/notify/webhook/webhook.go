// Package webhook posts to an incoming webhook of Slack or Microsoft Teams.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxAttempts    = 8
	attemptTimeout = 10 * time.Second
	firstBackoff   = time.Second
	longestBackoff = 16 * time.Second
	// wrapUp is kept back from the deadline, so that the function returns its own error and is not timed out.
	wrapUp = time.Second
)

// errorToken matches Slack's reasons, such as channel_is_archived. Any other reply is left
// out of errors, because a proxy's error page may quote the URL.
var errorToken = regexp.MustCompile(`^[a-z][a-z_]{1,48}$`)

// webhook is an address that is also a credential, so it is never put in an error or a log.
type webhook struct {
	url    *url.URL
	client *http.Client
}

// Post delivers a payload, or says why it could not. Transport is http.DefaultTransport when nil.
func Post(ctx context.Context, log *slog.Logger, transport http.RoundTripper, address string, payload []byte) error {
	hook, err := newWebhook(address, transport)
	if err != nil {
		return err
	}
	return hook.deliver(ctx, log, payload)
}

func newWebhook(address string, transport http.RoundTripper) (webhook, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return webhook{}, errors.New("the parameter does not hold an https URL: store the webhook's URL in it")
	}
	// Slack redirects an unknown webhook to a web page, whose 200 would pass for delivery.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return webhook{u, &http.Client{Transport: transport, Timeout: attemptTimeout, CheckRedirect: stay}}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// refusal is an attempt that did not deliver.
type refusal struct {
	reason    string
	temporary bool
	// wait is how long the service asked to be left alone.
	wait time.Duration
}

func (r *refusal) Error() string { return r.reason }

// deliver posts until the service accepts, refuses for good, or there is no time for another try.
func (w webhook) deliver(ctx context.Context, log *slog.Logger, payload []byte) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-wrapUp))
		defer cancel()
	}
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		refused := w.post(ctx, payload)
		if refused == nil {
			return nil
		}
		if !refused.temporary {
			return refused
		}
		wait := max(refused.wait, backoff)
		if deadline, ok := ctx.Deadline(); attempt == maxAttempts || ok && time.Until(deadline) <= wait {
			return fmt.Errorf("%w, at attempt %d and with no time for another", refused, attempt)
		}
		log.WarnContext(ctx, "the webhook did not take the message; trying again", "reason", refused.reason, "wait", wait.String())
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return errors.Join(refused, ctx.Err())
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

func (w webhook) post(ctx context.Context, payload []byte) *refusal {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(payload))
	if err != nil {
		return &refusal{reason: w.describe(err)}
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return &refusal{reason: w.describe(err), temporary: true}
	}
	defer func() { _ = response.Body.Close() }()
	// The status decides. The body only explains, so one that breaks off is no failure.
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 256))
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	refused := &refusal{
		reason:    "HTTP " + strconv.Itoa(status),
		temporary: status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500,
		wait:      retryAfter(response.Header.Get("Retry-After")),
	}
	if token := bytes.TrimSpace(reply); errorToken.Match(token) {
		refused.reason += " " + string(token)
	}
	return refused
}

// describe strips the URL that net/http puts in its errors, and the path that a confused server may echo.
func (w webhook) describe(err error) string {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := err.Error()
	for _, secret := range []string{w.url.RequestURI(), w.url.EscapedPath(), w.url.Path, w.url.RawQuery} {
		if len(secret) > 1 {
			text = strings.ReplaceAll(text, secret, "/…")
		}
	}
	return text
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
