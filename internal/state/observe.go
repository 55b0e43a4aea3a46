package state

import (
	"maps"
	"strings"
	"time"

	"driftsweep/internal/drift"
)

const (
	// A resolved finding is kept a while, so that an older sweep which finishes late cannot reopen it.
	keepResolved = 7 * 24 * time.Hour
	// CloudTrail looks back no further, so an older check bounds nothing.
	keepChecked = 90 * 24 * time.Hour
)

// Observation is what one sweep saw.
type Observation struct {
	At time.Time
	// Findings have LastSeen set to when they were checked.
	Findings []drift.Finding
	Targets  []drift.Target
	// Judge says what the sweep knows about a recorded finding that it did not find again.
	Judge func(drift.Finding) Absence
}

// Absence is why a sweep did not find a recorded finding again.
type Absence struct {
	// InScope means that the sweep set out to check the finding's stack.
	InScope bool
	// Resolution says why the finding is no more, as of At. It is empty if the sweep cannot tell.
	Resolution string
	At         time.Time
	// Muted means that the user's rules hide the finding, so its end is no news.
	Muted bool
}

// Observe merges a sweep into the record, and returns the open findings within the sweep's scope and the
// resolved ones that the team has yet to hear of. Applying it twice gives the same result.
func (r *Record) Observe(o Observation) (open, resolved []drift.Finding) {
	r.prepare()
	seen := make(map[string]bool, len(o.Findings))
	for _, f := range o.Findings {
		seen[f.ID] = true
		r.see(f)
	}
	for _, entry := range r.entries() {
		f := &entry.Finding
		absence := Absence{InScope: true}
		if !seen[f.ID] {
			absence = o.Judge(*f)
			entry.resolve(absence, o.At)
		}
		switch {
		case !entry.resolved() && absence.InScope:
			open = append(open, entry.view(seen[f.ID]))
		case entry.resolved() && entry.Told == nil:
			resolved = append(resolved, entry.view(true))
		case entry.resolved() && o.At.Sub(f.ResolvedAt) > keepResolved:
			delete(r.Findings, f.ID)
		}
	}
	r.noteChecks(o)
	return open, resolved
}

func (r *Record) see(f drift.Finding) {
	entry := r.Findings[f.ID]
	switch {
	case entry != nil && (entry.Finding.LastSeen.After(f.LastSeen) || entry.Finding.ResolvedAt.After(f.LastSeen)):
		// A later sweep knows better.
	case entry == nil || entry.resolved():
		f.FirstSeen = f.LastSeen
		entry = &Entry{Finding: f}
		if checked := r.Checked[stackKey(f.Place)]; checked.Before(f.LastSeen) {
			entry.Since = checked
		}
		r.Findings[f.ID] = entry
		r.supersede(entry)
	default:
		if hasOthers(fingerprints(f), fingerprints(entry.Finding)) {
			entry.Since = entry.Finding.LastSeen
		}
		f.FirstSeen = entry.Finding.FirstSeen
		entry.Finding = f
	}
}

// supersede drops the finding that a modified resource had before it was deleted, or the reverse.
// Calling that one resolved would be good news that is not true.
func (r *Record) supersede(entry *Entry) {
	f := entry.Finding
	opposite, native := map[drift.Kind]drift.Kind{drift.Modified: drift.Deleted, drift.Deleted: drift.Modified}[f.Kind]
	if !native {
		return
	}
	id := drift.NewFinding(f.Place, opposite, f.LogicalID).ID
	if earlier := r.Findings[id]; earlier != nil && !earlier.resolved() && !earlier.Finding.LastSeen.After(f.LastSeen) {
		entry.Replaces = id
		delete(r.Findings, id)
	}
}

func (e *Entry) resolve(absence Absence, now time.Time) {
	if e.resolved() || absence.Resolution == "" || absence.At.Before(e.Finding.LastSeen) {
		return
	}
	e.Finding.ResolvedAt, e.Finding.Reason, e.Told = absence.At, absence.Resolution, nil
	if absence.Muted {
		e.Told = &Told{SeenAt: now}
	}
}

func (e *Entry) view(rechecked bool) drift.Finding {
	f := e.Finding
	f.Rechecked = rechecked
	if e.resolved() {
		f.State = drift.Known
	}
	if e.Replaces != "" {
		f.Detail = strings.TrimSpace(f.Detail + " This takes the place of " + e.Replaces + ", an earlier finding on the same resource.")
	}
	return f
}

func (r *Record) noteChecks(o Observation) {
	for i := range o.Targets {
		t := &o.Targets[i]
		if key := stackKey(t.Place); t.StackID != "" && !t.Incomplete() && t.CheckedAt.After(r.Checked[key]) {
			r.Checked[key] = t.CheckedAt
		}
	}
	maps.DeleteFunc(r.Checked, func(_ string, at time.Time) bool { return o.At.Sub(at) > keepChecked })
}

// stackKey is short because the record has one for every stack.
func stackKey(p drift.Place) string { return drift.ShortID("s", p.StackID) }
