package handler

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"net/http"

	"driftsweep/internal/cloud"
	"driftsweep/internal/notify"
	"driftsweep/internal/state/store"
)

// OpenEvent is a request to a function URL.
type OpenEvent struct {
	RawPath string `json:"rawPath"`
}

// Opened is a function URL's response.
type Opened struct {
	StatusCode int               `json:"statusCode"`
	Headers    map[string]string `json:"headers"`
	// Body is sent as base64.
	Body            []byte `json:"body"`
	IsBase64Encoded bool   `json:"isBase64Encoded"`
}

// Open serves the page that a message links to. The path is a credential, so it is never logged.
func (h *Handler) Open(ctx context.Context, event OpenEvent) (Opened, error) {
	reply := Opened{
		StatusCode: http.StatusNotFound, IsBase64Encoded: true, Body: []byte("This link has ended, or is not whole. Ask for a new one: driftsweep report --link\n"),
		Headers: map[string]string{"Content-Type": "text/plain", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"},
	}
	key, valid := notify.PageKey(event.RawPath, h.Engine.Clock.Now())
	if !valid {
		return reply, nil
	}
	page, _, err := h.Engine.Store.Get(ctx, key)
	// To a role that cannot list the bucket, S3 calls a missing object denied.
	if errors.Is(err, store.ErrNotFound) || cloud.Is(err, cloud.Denied) {
		return reply, nil
	} else if err != nil {
		return Opened{}, errors.New("the page could not be read from the bucket")
	}
	// A response holds 6 MB at most.
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(page)
	err = errors.Join(err, w.Close())
	reply.StatusCode, reply.Body = http.StatusOK, packed.Bytes()
	reply.Headers["Content-Type"], reply.Headers["Content-Encoding"] = "text/html; charset=utf-8", "gzip"
	return reply, err
}
