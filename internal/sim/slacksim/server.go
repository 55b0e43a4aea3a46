// Package slacksim stands in for a Slack incoming webhook in tests. It follows Slack's
// documentation and shares no code with what it checks.
package slacksim

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

// Reply is a scripted answer.
type Reply struct {
	Status int
	Body   string
	// RetryAfter is in seconds. Zero sends no header.
	RetryAfter int
}

// RateLimited is Slack's answer to too many messages.
func RateLimited(seconds int) Reply {
	return Reply{Status: http.StatusTooManyRequests, Body: "rate_limited", RetryAfter: seconds}
}

// Unavailable is a failure that is worth retrying.
func Unavailable() Reply { return Reply{Status: http.StatusInternalServerError, Body: "rollup_error"} }

// Archived is a failure that no retry mends.
func Archived() Reply { return Reply{Status: http.StatusGone, Body: "channel_is_archived"} }

// Server is a webhook at every path. It is safe for concurrent use.
type Server struct {
	mu       sync.Mutex
	script   []Reply
	messages [][]byte
	problems []string
	requests int
}

// New returns a webhook that accepts every valid message.
func New() *Server { return &Server{} }

// Script queues answers for the next requests, one each.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Messages returns the bodies of the accepted requests.
func (s *Server) Messages() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Problems explains each request that was refused as invalid, which Slack itself does not.
func (s *Server) Problems() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.problems)
}

// Requests counts every request, accepted or not.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := s.answer(r)
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(reply.RetryAfter))
	}
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

func (s *Server) answer(r *http.Request) Reply {
	body, err := io.ReadAll(r.Body)
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if len(s.script) > 0 {
		reply := s.script[0]
		s.script = s.script[1:]
		return reply
	}
	fault := validate(body)
	if err != nil || r.Method != http.MethodPost || mediaType != "application/json" {
		fault = &violation{"invalid_payload", "not a POST of JSON"}
	}
	if fault != nil {
		s.problems = append(s.problems, fault.Error())
		return Reply{Status: http.StatusBadRequest, Body: fault.token}
	}
	s.messages = append(s.messages, body)
	return Reply{Status: http.StatusOK, Body: "ok"}
}
