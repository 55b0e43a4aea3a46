package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"driftsweep/internal/drift"
)

const (
	// A little under a week, so that the digest does not slip a day whenever a sweep ends early.
	digestEvery = 7*24*time.Hour - 6*time.Hour
	keepGaps    = 60 * 24 * time.Hour
)

// Terminal is the name of the reader for whom a report is printed.
const Terminal = "terminal"

// Recorded is the name of the reader who knows what the record held before an Observation with Compare.
const Recorded = "recorded"

// Reader is whoever is at one destination. What one has been told is still news to the others.
type Reader struct {
	// Name is Terminal, a topic's ARN, or anything else that stays the same from sweep to sweep.
	Name string
	// Inherits marks the main topic, the only destination but the terminal that format version 1 had.
	Inherits bool
	// Owner limits the reader to one team's stacks. Such a reader is sent news only.
	Owner string
	// Floor is the least severity that is worth a message. A lesser finding is news once it is no longer below it.
	Floor drift.Severity
	// Recipients are those who get the reader's messages. A new one has missed them, so a digest falls due.
	Recipients []string
	// Retracts marks a reader that keeps a list of what is open. Of the suppressed findings it gets those on that list.
	Retracts bool
}

func (r Reader) recipients() (hashes []string) {
	for _, recipient := range r.Recipients {
		hashes = append(hashes, drift.ShortID("r", recipient))
	}
	return hashes
}

func (r Reader) hears(s drift.Severity) bool { return s.Rank() >= r.Floor.Rank() }

// audience is what a reader has been told, apart from findings.
type audience struct {
	// Since is when it first heard anything; zero if that was before format version 2.
	Since time.Time `json:"since,omitzero"`
	// Gaps and Warnings are the holes in coverage.
	Gaps     map[string]gap  `json:"gaps,omitempty"`
	Warnings map[string]bool `json:"warnings,omitempty"`
	// Digests holds, for each series of sweeps, when the week until its next digest began.
	Digests map[string]time.Time `json:"digests,omitempty"`
	// Kinds are those of the checks that it has had results of.
	Kinds []drift.Kind `json:"kinds,omitempty"`
	// Recipients are hashes of those who got its last whole sweep.
	Recipients []string `json:"recipients,omitempty"`
}

// gap is a target that was not fully checked.
type gap struct {
	// Resources are the unreadable ones; with none, the whole target went unchecked.
	Resources []string  `json:"resources,omitempty"`
	SeenAt    time.Time `json:"seenAt"`
}

// keyOf is short because every finding has an entry under it.
func (x *index) keyOf(reader Reader) string {
	switch {
	case reader.Name == Terminal, reader.Name == Recorded:
		return reader.Name
	case reader.Inherits && x.Audiences[inherited] != nil && cmp.Or(x.Heir, reader.Name) == reader.Name:
		return inherited
	}
	return drift.ShortID("to", reader.Name)
}

// Memory is the record as one reader knows it.
type Memory struct {
	Reader
	record   *Record
	key      string
	audience audience
	begun    bool
}

// Of returns what a reader has been told, as far as the record has been read.
func (r *Record) Of(reader Reader) Memory {
	key := r.index.keyOf(reader)
	a := r.index.Audiences[key]
	return Memory{Reader: reader, record: r, key: key, audience: *cmp.Or(a, &audience{}), begun: a != nil}
}

// Classify sets a finding's state by comparing it, after the user's rules, with what the reader was told.
func (m Memory) Classify(f *drift.Finding) {
	e := cmp.Or(m.record.entry(f), &entry{})
	switch t := e.Told[m.key]; {
	case t == nil || t.Resolved || t.Quiet && m.hears(f.Severity) || m.Owner != "" && t.At.Before(e.Handed):
		f.State = drift.New
	case differsFrom(f, t.Fingerprints):
		f.State = drift.Changed
	default:
		f.State, f.ChangedBy = drift.Known, cmp.Or(t.ChangedBy, f.ChangedBy)
	}
}

// Heard reports whether the reader was last told that a finding is open, or may have been of the one that it replaces.
func (m Memory) Heard(f *drift.Finding) bool {
	e := cmp.Or(m.record.entry(f), &entry{})
	t := e.Told[m.key]
	return t != nil && !t.Resolved || e.Replaces != ""
}

// Resolved lists the findings whose end the reader has yet to hear of. One that it never heard of counts
// if it came and went while the reader was listening.
func (m Memory) Resolved() (resolved []drift.Finding) {
	for _, p := range m.record.parts {
		for _, e := range p.Findings {
			if !e.resolved() || m.Owner != "" && e.Finding.Owner != m.Owner {
				continue
			}
			if t := e.Told[m.key]; t != nil && !t.Resolved || t == nil && m.begun && e.Finding.ResolvedAt.After(m.audience.Since) {
				f := e.view()
				f.Severity = cmp.Or(cmp.Or(t, &told{}).Severity, f.Severity)
				resolved = append(resolved, f)
			}
		}
	}
	return resolved
}

// HeardEnd lists the findings that a recheck resolved after a time, and whose end the reader has already heard of.
func (m Memory) HeardEnd(after time.Time) (resolved []drift.Finding) {
	for _, e := range m.record.entries() {
		if t := e.Told[m.key]; t != nil && t.Resolved && e.Finding.Reason == EndedInRecheck && e.Finding.ResolvedAt.After(after) {
			f := e.view()
			f.ChangedBy = t.ChangedBy
			resolved = append(resolved, f)
		}
	}
	return resolved
}

// series names the sweeps that share a weekly digest: an account's whole ones, or those with the same narrow scope.
func series(sweep drift.Sweep) string {
	if !sweep.Narrowed {
		return sweep.Account
	}
	return sweep.Account + "/" + drift.ShortID("scope", fmt.Sprint(sweep.Scope))
}

// IsBaseline reports whether this is the first whole sweep from its account to reach the reader, or the first of any kind.
func (m Memory) IsBaseline(sweep drift.Sweep) bool {
	for name := range m.audience.Digests {
		if name == sweep.Account || sweep.Narrowed && strings.HasPrefix(name, sweep.Account) {
			return false
		}
	}
	return m.record.Whole() && m.key != Recorded
}

// FirstResults lists the kinds among a report's new findings that the reader has never had results of.
// Those findings are not recent changes: they are what a check that has just been added found in place.
func (m Memory) FirstResults(report *drift.Report) (kinds []drift.Kind) {
	for i := range report.Findings {
		kind := report.Findings[i].Kind
		if m.begun && !report.Sweep.Baseline && report.Findings[i].State == drift.New && !slices.Contains(m.audience.Kinds, kind) && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Occasions says why a tallied report should be published to the reader.
func (m Memory) Occasions(report *drift.Report, mode drift.NotifyMode) []drift.Occasion {
	counts, sweep := report.Counts, report.Sweep
	unsettled := counts.Findings > 0 || counts.Incomplete > 0
	lastDigest, begun := m.audience.Digests[series(sweep)]
	joined := slices.ContainsFunc(m.recipients(), func(hash string) bool { return !slices.Contains(m.audience.Recipients, hash) })
	digestDue := begun && (sweep.FinishedAt.Sub(lastDigest) >= digestEvery || joined && !sweep.Narrowed)
	if m.Owner != "" {
		mode = drift.NotifyChanges
	}
	occasions := []drift.Occasion{}
	for _, candidate := range []struct {
		occasion drift.Occasion
		applies  bool
	}{
		{drift.OnBaseline, sweep.Baseline && (unsettled || m.Owner == "")},
		{drift.OnNew, counts.New > 0},
		{drift.OnChanged, counts.Changed > 0},
		{drift.OnResolved, slices.ContainsFunc(report.Resolved, func(f drift.Finding) bool { return f.SuppressedBy == "" })},
		{drift.OnCoverage, m.audience.coverageWorsened(report)},
		{drift.OnDigest, digestDue && unsettled},
		{drift.OnDrift, mode == drift.NotifyDrift && counts.Findings > 0},
		{drift.OnAlways, mode == drift.NotifyAlways},
	} {
		if candidate.applies {
			occasions = append(occasions, candidate.occasion)
		}
	}
	return occasions
}

func (a *audience) coverageWorsened(report *drift.Report) bool {
	for i := range report.Targets {
		t := &report.Targets[i]
		if !t.Incomplete() {
			continue
		}
		known, isKnown := a.Gaps[gapKey(t.Place)]
		now := unreadable(t)
		others := slices.ContainsFunc(now, func(id string) bool { return !slices.Contains(known.Resources, id) })
		if !isKnown || len(known.Resources) > 0 && (len(now) == 0 || others) {
			return true
		}
	}
	return slices.ContainsFunc(report.Notes, func(n drift.Note) bool { return n.Warning && !a.Warnings[warningKey(n)] })
}

func unreadable(t *drift.Target) (ids []string) {
	for _, u := range t.Unreadable {
		ids = append(ids, u.LogicalID)
	}
	return ids
}

func gapKey(p drift.Place) string {
	if p.StackID != "" {
		return drift.StackKey(p.StackID)
	}
	return drift.ShortID("p", p.Account, p.Region, p.StackSet)
}

// warningKey leaves out digits, so that a count going from 12 to 13 is not a new warning.
func warningKey(n drift.Note) string {
	return drift.ShortID("w", n.Code, cmp.Or(n.About, strings.Join(strings.FieldsFunc(n.Text, unicode.IsDigit), "")))
}
