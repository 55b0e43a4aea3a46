// Package check finds the drift that CloudFormation cannot see: StackSet instances that were
// updated directly, bootstrap changes that never reached a running host, and Parameter Store
// entries that vanished or changed under the stacks that read them. It only reads.
package check

import (
	"slices"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

// Examiner runs the checks for one sweep. It is safe for concurrent use.
type Examiner struct {
	Cloud  cloud.Provider
	Store  store.Store
	Masker mask.Masker
	Clock  clock.Clock
	Skip   drift.SkippedChecks
	// WorkPrefix, such as "work/<sweep>/", is where files for this sweep only are kept.
	WorkPrefix string
}

// Subject is a stack to examine. StackSetID and Instance are set for a StackSet's instance only.
type Subject struct {
	Place      drift.Place     `json:"place"`
	StackSetID string          `json:"stackSetId,omitempty"`
	Instance   *cloud.Instance `json:"instance,omitempty"`
}

// Job is the stacks in scope in one account and Region.
type Job struct {
	Account  string    `json:"account"`
	Region   string    `json:"region"`
	Subjects []Subject `json:"subjects"`
	// Baselines is keyed by StackSet id.
	Baselines map[string]Baseline `json:"baselines,omitempty"`
}

// Result is what one Job found, to be stored and handed to Conclude. The zero value means that
// nothing was examined. Its maps are keyed by a short form of the stack id.
type Result struct {
	Account  string          `json:"account,omitempty"`
	Region   string          `json:"region,omitempty"`
	Findings []drift.Finding `json:"findings,omitempty"`
	// Checked says which checks ran to the end for each stack.
	Checked map[string]checked `json:"checked,omitempty"`
	// Unsure lists, for each stack, the template paths whose references went unchecked all the same.
	Unsure map[string][]string `json:"unsure,omitempty"`
	// Open holds the instances that cannot be judged until their declared overrides are known.
	Open    []comparison        `json:"open,omitempty"`
	Exports map[string][]string `json:"exports,omitempty"`
	// Readers names the stacks that read each Parameter Store entry, by entryKey.
	Readers map[string][]string `json:"readers,omitempty"`
	Gaps    gaps                `json:"gaps,omitempty"`
}

// checked is a set of checks that ran to the end. The values are stored.
type checked uint8

const (
	checkedTemplate checked = 1 << iota
	checkedParameters
	// checkedStanding means that an instance needs no finding that rests on its status alone.
	checkedStanding
	checkedInit
	checkedMissing
	checkedStale
)

func (c checked) has(checks checked) bool { return c&checks == checks }

func stackKey(stackID string) string { return drift.ShortID("s", stackID) }

func (r *Result) mark(stackID string, checks checked) {
	if checks != 0 {
		key := stackKey(stackID)
		put(&r.Checked, key, r.Checked[key]|checks)
	}
}

func (e *Examiner) anyOn(checks ...drift.Check) bool { return slices.ContainsFunc(checks, e.Skip.On) }

func (e *Examiner) checksReferences() bool {
	return e.anyOn(drift.CheckMissingReference, drift.CheckStaleReference)
}

func (e *Examiner) readsEveryTemplate() bool {
	return e.checksReferences() || e.anyOn(drift.CheckUnappliedInit, drift.CheckDependents)
}

// hashing identifies how remembered hashes were made. Change its version with anything that changes
// the hash of an unchanged template, so that an upgrade is not taken for drift.
func (e *Examiner) hashing() string { return e.Masker.Hash("key check") + ".1" }

// put sets an entry in a map that may still be nil.
func put[M ~map[string]V, V any](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
