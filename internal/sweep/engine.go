// Package sweep is the engine. Each step of a sweep is a method of Engine: a Lambda function calls one,
// and Run calls them all in a loop. A step keeps its place in the store, never waits for a detection,
// and does no harm when it is killed or run twice.
package sweep

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"strings"
	"time"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
)

// Engine runs the steps of sweeps.
type Engine struct {
	Cloud cloud.Provider
	Store store.Store
	Clock clock.Clock
	// Destinations are where Announce delivers. Page, if set, draws the page that is stored beside each report.
	Destinations []Destination
	Page         func(*drift.Report) ([]byte, error)
	// Log and Watch are optional. Watch is called from several goroutines.
	Log   *slog.Logger
	Watch func(Progress)

	// summarized is the record as Summarize left it for the sweep with that id, so that Announce need not read it again.
	summarized struct {
		id     string
		record *state.Record
	}
}

// The defaults for Settings.
const (
	DefaultTimeout            = 4 * time.Hour
	DefaultOperationTimeout   = time.Hour
	DefaultBusyPatience       = 10 * time.Minute
	DefaultGrace              = 30 * time.Minute
	DefaultAttributionTime    = 10 * time.Second
	DefaultConcurrentAccounts = 50
)

// Settings are fixed for a sweep when it is planned. Zero durations and counts take the defaults.
type Settings struct {
	// Name is the deployment's name, if there is one. Region is the caller's own.
	Name   string      `json:"name,omitempty"`
	Region string      `json:"region"`
	Scope  drift.Scope `json:"scope"`
	// Narrowed marks a one-off sweep of less than the usual scope.
	Narrowed bool `json:"narrowed,omitempty"`
	// Usual is the config file's scope, if flags can have changed it. Plan then works out whether they narrowed it.
	Usual *drift.Scope `json:"usual,omitempty"`
	// StrictFilters makes a name pattern that matches nothing an error rather than a warning.
	StrictFilters bool `json:"strictFilters,omitempty"`
	// AllowMissing makes it a note instead.
	AllowMissing bool `json:"allowMissing,omitempty"`
	// Only narrows the scope to these stacks, each in its own account and Region, and their nested stacks.
	Only []drift.Place `json:"only,omitempty"`
	// Attended means that somebody is waiting, so a few more calls are worth a few seconds.
	Attended bool `json:"attended,omitempty"`
	// Gate makes news of what the record does not hold yet, whoever has heard of the rest. It is for a ReadOnly store.
	Gate bool `json:"gate,omitempty"`

	Rules      drift.Rules         `json:"rules"`
	Notify     drift.NotifyMode    `json:"notify,omitempty"`
	SkipChecks drift.SkippedChecks `json:"skipChecks,omitempty"`
	Ownership  drift.Ownership     `json:"ownership,omitzero"`
	// MinSeverity is the main topic's floor.
	MinSeverity drift.Severity `json:"minSeverity,omitempty"`
	// Notes go into the report, such as one about a bad config file.
	Notes []drift.Note `json:"notes,omitempty"`

	// Timeout is when detections are given up. Results are still read for Grace after it.
	Timeout time.Duration `json:"timeout"`
	Grace   time.Duration `json:"grace"`
	// OperationTimeout bounds one detection, and so how long a StackSet's deployments can be blocked.
	OperationTimeout time.Duration `json:"operationTimeout"`
	// BusyPatience is how long to keep trying a stack or StackSet that another operation holds.
	BusyPatience time.Duration `json:"busyPatience"`
	// AttributionTime is the least that is allowed for looking up who made minor changes.
	AttributionTime time.Duration `json:"attributionTime"`
	// ConcurrentAccounts is how many accounts a StackSet operation checks at once in each Region.
	ConcurrentAccounts int `json:"concurrentAccounts"`
	// ConcurrentBatches is how many batches the state machine runs at once. It is zero outside a deployment.
	ConcurrentBatches int `json:"concurrentBatches,omitempty"`
}

func (s Settings) withDefaults() Settings {
	s.Timeout = cmp.Or(s.Timeout, DefaultTimeout)
	s.Grace = cmp.Or(s.Grace, DefaultGrace)
	s.OperationTimeout = cmp.Or(s.OperationTimeout, DefaultOperationTimeout)
	s.BusyPatience = cmp.Or(s.BusyPatience, DefaultBusyPatience)
	s.AttributionTime = cmp.Or(s.AttributionTime, DefaultAttributionTime)
	s.ConcurrentAccounts = cmp.Or(s.ConcurrentAccounts, DefaultConcurrentAccounts)
	return s
}

// Request is the state machine's input. With names, it asks for a sweep of only those.
type Request struct {
	Stacks    []string `json:"stacks,omitempty"`
	StackSets []string `json:"stackSets,omitempty"`
}

// Step names what a batch needs next.
type Step string

// The steps of a batch.
const (
	Start    Step = "start"
	Describe Step = "describe"
	Collect  Step = "collect"
	Done     Step = "done"
)

// Next is a step and how long to wait before it. There is never a wait before Collect.
type Next struct {
	Step Step
	Wait time.Duration
}

// Progress counts one batch's stacks or StackSet instances.
type Progress struct {
	Batch     string
	Instances bool
	Total     int
	Done      int
}

// ScheduledID names the sweep for a scheduled time, so that a repeated delivery names the same one.
func ScheduledID(at time.Time) string { return at.UTC().Format("20060102T150405Z") }

// NewID names a sweep that somebody started.
func NewID(now time.Time) string { return ScheduledID(now) + "-" + strings.ToLower(rand.Text()[:6]) }

func (e *Engine) log() *slog.Logger {
	if e.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return e.Log
}

func (e *Engine) watch(p Progress) {
	if e.Watch != nil {
		e.Watch(p)
	}
}
