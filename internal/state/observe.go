package state

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

const (
	// A resolved finding is kept a while, so that an older sweep which finishes late cannot reopen it.
	keepResolved = 7 * 24 * time.Hour
	// CloudTrail looks back no further, so an older check bounds nothing. Nor is a silent audience waited for any longer.
	keepChecked = 90 * 24 * time.Hour
)

// Observation is what one sweep, or one smaller check, saw.
type Observation struct {
	At time.Time
	// Findings have LastSeen set to when they were checked.
	Findings []drift.Finding
	Targets  []drift.Target
	// Gone holds the ids of the stacks that were confirmed not to exist.
	Gone []string
	// Everywhere has the findings of every part judged, and not only those of the parts that the rest touches.
	Everywhere bool
	// Owned means that the targets name their owners. Otherwise the record keeps those that it knows, and returns none.
	Owned bool
	// Recheck means that all of a resource was read at one time.
	Recheck bool
	// Compare first tells the reader Recorded of every open finding. It is for a record that is not kept.
	Compare bool
	// Judge says what is known about a recorded finding that was not found again. It is called from one goroutine at a time.
	Judge func(drift.Finding) Absence
}

// Absence is why a recorded finding was not found again.
type Absence struct {
	// InScope means that the sweep set out to check the finding's stack.
	InScope bool
	// Resolution says why the finding is no more, as of At. It is empty if the sweep cannot tell.
	Resolution string
	At         time.Time
	// SuppressedBy is set if the user's rules hide the finding, so that its end is no news.
	SuppressedBy drift.Suppressor
}

// sighting is the share of an observation that falls to one part.
type sighting struct {
	findings []*drift.Finding
	targets  []*drift.Target
	gone     []string
	// rechecked says, for each open finding in scope, whether it was found again.
	rechecked map[string]bool
}

// Observe merges an observation into the record, and returns the open findings within its scope. Applying it
// twice gives the same result. With ErrUnsaved the findings, and the record in memory, are good all the same.
func (r *Record) Observe(ctx context.Context, o Observation) (open []drift.Finding, err error) {
	shares, err := r.share(ctx, &o)
	if err != nil {
		return nil, err
	}
	err = r.update(ctx, slices.Collect(maps.Keys(shares)), func(at At, p *part) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.observe(p, &o, shares[at])
	})
	for _, e := range r.entries() {
		if rechecked, inScope := cmp.Or(shares[AtPlace(e.Finding.Place)], &sighting{}).rechecked[e.Finding.ID]; inScope {
			f := e.view()
			if f.Rechecked = rechecked; !o.Owned {
				f.Owner = ""
			}
			open = append(open, f)
		}
	}
	return open, err
}

func (r *Record) share(ctx context.Context, o *Observation) (map[At]*sighting, error) {
	shares := map[At]*sighting{}
	of := func(at At) *sighting {
		shares[at] = cmp.Or(shares[at], &sighting{})
		return shares[at]
	}
	for i := range o.Findings {
		s := of(AtPlace(o.Findings[i].Place))
		s.findings = append(s.findings, &o.Findings[i])
	}
	for i := range o.Targets {
		if t := &o.Targets[i]; t.StackID != "" {
			s := of(AtPlace(t.Place))
			s.targets = append(s.targets, t)
		}
	}
	for _, id := range o.Gone {
		s := of(AtPlace(drift.PlaceOf(id)))
		s.gone = append(s.gone, id)
	}
	if !o.Everywhere {
		return shares, nil
	}
	all, err := r.List(ctx)
	for _, at := range all {
		of(at)
	}
	return shares, err
}

func (r *Record) observe(p *part, o *Observation, s *sighting) {
	if o.Compare {
		p.tellRecorded()
	}
	seen := make(map[string]bool, len(s.findings))
	for _, f := range s.findings {
		seen[f.ID] = true
	}
	for _, f := range s.findings {
		if !o.Recheck && p.detectedSince(f, seen) {
			continue
		}
		p.see(f, cmp.Or(p.Stacks[f.StackID], r.index.Checked[drift.StackKey(f.StackID)]))
	}
	p.noteOwners(o, s)
	s.rechecked = map[string]bool{}
	for id, e := range p.Findings {
		absence := Absence{InScope: true}
		if !seen[id] && !e.resolved() {
			e.maskAgain(r.mask)
			absence = o.Judge(e.Finding.finding())
			e.resolve(absence)
		}
		switch {
		case !e.resolved() && absence.InScope:
			s.rechecked[id] = seen[id]
		case e.resolved() && e.spent(o.At):
			delete(p.Findings, id)
		}
	}
	for _, t := range s.targets {
		if !t.Incomplete() && t.CheckedAt.After(p.Stacks[t.StackID]) {
			p.Stacks[t.StackID] = t.CheckedAt
		}
	}
	maps.DeleteFunc(p.Stacks, func(id string, at time.Time) bool { return o.At.Sub(at) > keepChecked || slices.Contains(s.gone, id) })
}

func (p *part) tellRecorded() {
	for _, e := range p.Findings {
		if e.resolved() {
			continue
		}
		held := &told{Fingerprints: fingerprints(new(e.Finding.finding()))}
		for _, key := range slices.Sorted(maps.Keys(e.Told)) {
			held.ChangedBy = cmp.Or(held.ChangedBy, e.Told[key].ChangedBy)
		}
		ensure(&e.Told)
		e.Told[Recorded] = held
	}
}

// detectedSince reports whether a new finding of a live check may be a change that a recheck has found by detection.
// A sweep's detection can come before a change and its other reads after it, and one change must stay one finding.
func (p *part) detectedSince(f *drift.Finding, seen map[string]bool) bool {
	if own := p.Findings[f.ID]; !drift.Check(f.Kind).Live() || own != nil && !own.resolved() {
		return false
	}
	id := drift.NewFinding(f.Place, drift.Modified, f.LogicalID).ID
	e := p.Findings[id]
	return e != nil && !seen[id] && (e.Finding.LastSeen.After(f.LastSeen) || e.Finding.ResolvedAt.After(f.LastSeen) && e.Finding.Reason == EndedInRecheck)
}

// EndedInRecheck is the reason that a recheck gives for a finding's end. It is stored, and sweeps go by it.
const EndedInRecheck = "rechecked and no longer found"

// see takes in a finding whose stack was last fully checked at the given time.
func (p *part) see(f *drift.Finding, checked time.Time) {
	e := p.Findings[f.ID]
	switch {
	case e != nil && (e.Finding.LastSeen.After(f.LastSeen) || e.Finding.ResolvedAt.After(f.LastSeen)):
		// A later sweep knows better.
	case e == nil || e.resolved():
		e = &entry{Finding: storedFrom(f)}
		if e.Finding.FirstSeen = f.LastSeen; checked.Before(f.LastSeen) {
			e.Since = checked
		}
		p.Findings[f.ID] = e
		p.supersede(e)
	default:
		e.respell(f)
		was := e.Finding.finding()
		if differsFrom(f, fingerprints(&was)) {
			e.Since = was.LastSeen
		}
		e.Finding = storedFrom(f)
		if e.Finding.FirstSeen = was.FirstSeen; f.StackSet == was.StackSet {
			// An instance that was swept as a stack does not say where its StackSet is.
			e.Finding.Admin = cmp.Or(f.Admin, was.Admin)
		}
	}
}

// supersede drops the finding that a modified resource had before it was deleted, or the reverse.
// Calling that one resolved would be good news that is not true.
func (p *part) supersede(e *entry) {
	f := e.Finding
	opposite, native := map[drift.Kind]drift.Kind{drift.Modified: drift.Deleted, drift.Deleted: drift.Modified}[f.Kind]
	if !native {
		return
	}
	id := drift.NewFinding(f.Place, opposite, f.LogicalID).ID
	if earlier := p.Findings[id]; earlier != nil && !earlier.resolved() && !earlier.Finding.LastSeen.After(f.LastSeen) {
		e.Replaces = id
		delete(p.Findings, id)
	}
}

func (e *entry) resolve(absence Absence) {
	if absence.Resolution != "" && !absence.At.Before(e.Finding.LastSeen) {
		e.Finding.ResolvedAt, e.Finding.Reason, e.Finding.SuppressedBy = absence.At, absence.Resolution, absence.SuppressedBy
		// The team that heard of it hears of its end, even on a night when the stack has no owner.
		e.Finding.Owner = e.Owner
	}
}

// spent reports whether a resolved finding can be forgotten, because all who heard of it have heard of its end.
func (e *entry) spent(now time.Time) bool {
	age := now.Sub(e.Finding.ResolvedAt)
	owed := len(e.Told) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(e.Told)), func(t *told) bool { return !t.Resolved })
	return age > keepChecked || age > keepResolved && !owed
}
