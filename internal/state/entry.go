package state

import (
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
)

// entry is one finding's history.
type entry struct {
	Finding stored `json:"finding"`
	// Since is when the resource was last seen without its latest change; zero if it never was.
	Since time.Time `json:"since,omitzero"`
	// Replaces is the id of the finding that reported this resource as modified before it was deleted, or the reverse.
	Replaces string `json:"replaces,omitempty"`
	// Owner is the last that the stack had, and Handed is when it took the stack over from another.
	Owner  string    `json:"owner,omitempty"`
	Handed time.Time `json:"handed,omitzero"`
	// Told holds what each audience last heard about the finding.
	Told map[string]*told `json:"told,omitempty"`
}

// told is a finding as it was in a delivered report.
type told struct {
	// SeenAt is when the finding was checked. At, when it was told, is kept for owners only.
	SeenAt       time.Time          `json:"seenAt"`
	At           time.Time          `json:"at,omitzero"`
	Fingerprints []string           `json:"fingerprints,omitempty"`
	ChangedBy    *drift.Attribution `json:"changedBy,omitempty"`
	// Resolved means that what was told is the finding's end.
	Resolved bool `json:"resolved,omitempty"`
	// Quiet means that the finding was below the reader's floor, and so in no message.
	Quiet bool `json:"quiet,omitempty"`
	// Severity is the last that a message gave it or, if none did, the last that it had under the user's rules.
	// Its end is told at this severity, so that a floor lets the end through if it let the finding through.
	Severity drift.Severity `json:"severity,omitempty"`
}

// stored is a finding as last seen, before the user's rules. It is the record's own format: whatever a report
// works out afresh, such as states, links and advice, is not in it, and the report's format can change without it.
type stored struct {
	ID        string         `json:"id"`
	Kind      drift.Kind     `json:"kind"`
	Severity  drift.Severity `json:"severity"`
	Why       string         `json:"why"`
	FirstSeen time.Time      `json:"firstSeen"`
	LastSeen  time.Time      `json:"lastSeen"`
	drift.Place
	LogicalID    string             `json:"logicalId"`
	PhysicalID   string             `json:"physicalId"`
	ResourceType string             `json:"resourceType"`
	Differences  []drift.Difference `json:"differences"`
	Policies     map[string]string  `json:"policies,omitempty"`
	drift.Source
	Detail      string `json:"detail,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`

	// These are set once the finding is resolved. SuppressedBy then says what was hiding it.
	ResolvedAt   time.Time        `json:"resolvedAt,omitzero"`
	Reason       string           `json:"reason,omitempty"`
	SuppressedBy drift.Suppressor `json:"suppressedBy,omitempty"`
}

func storedFrom(f *drift.Finding) stored {
	return stored{
		ID: f.ID, Kind: f.Kind, Severity: f.Severity, Why: f.Why, FirstSeen: f.FirstSeen, LastSeen: f.LastSeen, Place: f.Place,
		LogicalID: f.LogicalID, PhysicalID: f.PhysicalID, ResourceType: f.ResourceType, Differences: f.Differences,
		Policies: f.Policies, Source: f.Source, Detail: f.Detail, Fingerprint: f.Fingerprint,
		ResolvedAt: f.ResolvedAt, Reason: f.Reason, SuppressedBy: f.SuppressedBy,
	}
}

func (s *stored) finding() drift.Finding {
	return drift.Finding{
		ID: s.ID, Kind: s.Kind, Severity: s.Severity, Why: s.Why, FirstSeen: s.FirstSeen, LastSeen: s.LastSeen, Place: s.Place,
		LogicalID: s.LogicalID, PhysicalID: s.PhysicalID, ResourceType: s.ResourceType, Differences: s.Differences,
		Policies: s.Policies, Source: s.Source, Detail: s.Detail, Fingerprint: s.Fingerprint,
		ResolvedAt: s.ResolvedAt, Reason: s.Reason, SuppressedBy: s.SuppressedBy,
	}
}

func (e *entry) resolved() bool { return !e.Finding.ResolvedAt.IsZero() }

// view is the finding as a report starts from it.
func (e *entry) view() drift.Finding {
	f := e.Finding.finding()
	if f.State = drift.New; e.resolved() {
		f.State, f.Rechecked = drift.Known, true
	}
	if e.Replaces != "" {
		f.Detail = strings.TrimSpace(f.Detail + " This takes the place of " + e.Replaces + ", an earlier finding on the same resource.")
	}
	return f
}

func (e *entry) maskAgain(mask func(*drift.Finding)) {
	f := e.Finding.finding()
	mask(&f)
	e.Finding = storedFrom(&f)
}

func fingerprints(f *drift.Finding) (all []string) {
	if f.Fingerprint != "" {
		all = append(all, f.Fingerprint)
	}
	for _, d := range f.Differences {
		all = append(all, d.Fingerprint)
	}
	return all
}

// differsFrom reports whether a finding holds a change that the fingerprints do not.
func differsFrom(f *drift.Finding, known []string) bool {
	return f.Fingerprint != "" && !slices.Contains(known, f.Fingerprint) ||
		slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return !slices.Contains(known, d.Fingerprint) })
}

// respell brings what was told up to date with a difference that is the same under another fingerprint: format
// version 1 took the likeness of hidden values for one, and a new hash key changes them all.
func (e *entry) respell(fresh *drift.Finding) {
	for i, old := range e.Finding.Differences {
		if slices.ContainsFunc(fresh.Differences, func(d drift.Difference) bool { return d.Fingerprint == old.Fingerprint }) {
			continue
		}
		at := slices.IndexFunc(fresh.Differences, func(d drift.Difference) bool {
			plain := !d.Masked && !d.Cut && !old.Masked && !old.Cut
			return d.Likeness != "" && d.Likeness == old.Fingerprint ||
				plain && d.Path == old.Path && d.Expected == old.Expected && d.Actual == old.Actual && d.Holder == old.Holder
		})
		if at < 0 {
			continue
		}
		e.Finding.Differences[i].Fingerprint = fresh.Differences[at].Fingerprint
		for _, t := range e.Told {
			if was := slices.Index(t.Fingerprints, old.Fingerprint); was >= 0 {
				t.Fingerprints[was] = fresh.Differences[at].Fingerprint
			}
		}
	}
}
