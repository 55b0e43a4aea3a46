// Package state remembers findings between sweeps, and what the team has been told about them.
package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// Record is the record of findings. The zero value is that of a first sweep.
type Record struct {
	Findings map[string]*Entry `json:"findings"`
	// Checked holds when each stack last gave a full answer, which bounds the search for who changed it.
	Checked map[string]time.Time `json:"checked"`
	// Gaps and Warnings are the holes in coverage that the team has been told about.
	Gaps     map[string]Gap  `json:"gaps"`
	Warnings map[string]bool `json:"warnings"`
	// Digests holds, for each series of sweeps, when the week until its next digest began.
	Digests map[string]time.Time `json:"digests"`
}

// Entry is one finding's history.
type Entry struct {
	// Finding is as last seen, before the user's rules. ResolvedAt is set once it is resolved.
	Finding drift.Finding `json:"finding"`
	// Since is when the resource was last seen without its latest change; zero if it never was.
	Since time.Time `json:"since,omitzero"`
	// Replaces is the id of the finding that reported this resource as modified before it was deleted, or the reverse.
	Replaces string `json:"replaces,omitempty"`
	// Told is what the team last heard about the finding or, once it is resolved, that it was.
	Told *Told `json:"told,omitempty"`
}

// Told is a finding as it was in a delivered report.
type Told struct {
	SeenAt       time.Time          `json:"seenAt"`
	Fingerprints []string           `json:"fingerprints"`
	ChangedBy    *drift.Attribution `json:"changedBy,omitempty"`
}

func (e *Entry) resolved() bool { return !e.Finding.ResolvedAt.IsZero() }

// Open returns the findings that are not resolved.
func (r *Record) Open() []drift.Finding {
	var open []drift.Finding
	for _, entry := range r.entries() {
		if !entry.resolved() {
			open = append(open, entry.Finding)
		}
	}
	return open
}

func (r *Record) entries() []*Entry {
	r.prepare()
	return slices.SortedFunc(maps.Values(r.Findings), func(a, b *Entry) int { return cmp.Compare(a.Finding.ID, b.Finding.ID) })
}

// prepare makes a new or hand-edited record safe to use.
func (r *Record) prepare() {
	ensure(&r.Findings)
	ensure(&r.Checked)
	ensure(&r.Gaps)
	ensure(&r.Warnings)
	ensure(&r.Digests)
	maps.DeleteFunc(r.Findings, func(_ string, entry *Entry) bool { return entry == nil })
}

func ensure[V any](m *map[string]V) {
	if *m == nil {
		*m = map[string]V{}
	}
}

// Classify sets a finding's state by comparing it, after the user's rules, with what the team was told.
func (r *Record) Classify(f *drift.Finding) {
	entry := r.Findings[f.ID]
	switch {
	case entry == nil || entry.Told == nil:
		f.State = drift.New
	case hasOthers(fingerprints(*f), entry.Told.Fingerprints):
		f.State = drift.Changed
	default:
		f.State, f.ChangedBy = drift.Known, entry.Told.ChangedBy
	}
}

// Since returns when a finding's resource was last seen without its latest change; zero if it never was.
func (r *Record) Since(id string) time.Time {
	if entry := r.Findings[id]; entry != nil {
		return entry.Since
	}
	return time.Time{}
}

func fingerprints(f drift.Finding) []string {
	all := []string{}
	if f.Fingerprint != "" {
		all = append(all, f.Fingerprint)
	}
	for _, d := range f.Differences {
		all = append(all, d.Fingerprint)
	}
	return all
}

func hasOthers(current, known []string) bool {
	return slices.ContainsFunc(current, func(item string) bool { return !slices.Contains(known, item) })
}
