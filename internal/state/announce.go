package state

import (
	"fmt"
	"maps"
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

// Gap is a target that was not fully checked.
type Gap struct {
	// Resources are the unreadable ones; with none, the whole target went unchecked.
	Resources []string  `json:"resources,omitempty"`
	SeenAt    time.Time `json:"seenAt"`
}

// series names the sweeps that share a weekly digest: an account's whole ones, or those with the same narrow scope.
func series(sweep drift.Sweep, narrowed bool) string {
	if !narrowed {
		return sweep.Account
	}
	return sweep.Account + "/" + drift.ShortID("scope", fmt.Sprint(sweep.Scope))
}

// IsBaseline reports whether this is the first whole sweep from its account to be delivered, or the first of any kind.
func (r *Record) IsBaseline(account string, narrowed bool) bool {
	for name := range r.Digests {
		if name == account || narrowed && strings.HasPrefix(name, account) {
			return false
		}
	}
	return true
}

// Occasions says why a tallied report should be published.
func (r *Record) Occasions(report *drift.Report, mode drift.NotifyMode, narrowed bool) []drift.Occasion {
	counts, sweep := report.Counts, report.Sweep
	unsettled := counts.Findings > 0 || counts.Incomplete > 0
	lastDigest, begun := r.Digests[series(sweep, narrowed)]
	digestDue := begun && sweep.FinishedAt.Sub(lastDigest) >= digestEvery
	occasions := []drift.Occasion{}
	for _, candidate := range []struct {
		occasion drift.Occasion
		applies  bool
	}{
		{drift.OnBaseline, sweep.Baseline},
		{drift.OnNew, counts.New > 0},
		{drift.OnChanged, counts.Changed > 0},
		{drift.OnResolved, counts.Resolved > 0},
		{drift.OnCoverage, r.coverageWorsened(report)},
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

func (r *Record) coverageWorsened(report *drift.Report) bool {
	for i := range report.Targets {
		t := &report.Targets[i]
		if !t.Incomplete() {
			continue
		}
		known, isKnown := r.Gaps[gapKey(t.Place)]
		now := unreadable(t)
		if !isKnown || len(known.Resources) > 0 && (len(now) == 0 || hasOthers(now, known.Resources)) {
			return true
		}
	}
	return slices.ContainsFunc(report.Notes, func(n drift.Note) bool { return n.Warning && !r.Warnings[warningKey(n)] })
}

// Acknowledge records that a report has reached the team, or that there was nothing in it to tell.
func (r *Record) Acknowledge(report *drift.Report, narrowed bool) {
	r.prepare()
	r.acknowledgeFindings(report)
	r.acknowledgeGaps(report)
	if !narrowed {
		clear(r.Warnings)
	}
	for _, note := range report.Notes {
		if note.Warning {
			r.Warnings[warningKey(note)] = true
		}
	}
	// With nothing open the week starts again, so that a digest never follows hard on the first news.
	sweep := report.Sweep
	settled := report.Counts.Known == 0 && report.Counts.Changed == 0 && sweep.Complete
	if name := series(sweep, narrowed); r.Digests[name].IsZero() || settled || slices.Contains(sweep.Occasions, drift.OnDigest) {
		r.Digests[name] = sweep.FinishedAt
	}
	maps.DeleteFunc(r.Digests, func(name string, at time.Time) bool {
		return strings.Contains(name, "/") && sweep.FinishedAt.Sub(at) > keepGaps
	})
}

func (r *Record) acknowledgeFindings(report *drift.Report) {
	current := func(f *drift.Finding) *Entry {
		entry := r.Findings[f.ID]
		if entry == nil || entry.resolved() || !entry.Finding.FirstSeen.Equal(f.FirstSeen) ||
			entry.Told != nil && entry.Told.SeenAt.After(f.LastSeen) {
			return nil
		}
		return entry
	}
	// What the user's rules hide is news again when they stop hiding it.
	for i := range report.Suppressed {
		f := &report.Suppressed[i]
		if entry := current(f); entry != nil && f.SuppressedBy != drift.ByProof {
			entry.Told = nil
		}
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		if entry := current(f); entry != nil {
			entry.Told = &Told{SeenAt: f.LastSeen, Fingerprints: fingerprints(*f), ChangedBy: f.ChangedBy}
		}
	}
	for i := range report.Resolved {
		f := &report.Resolved[i]
		if entry := r.Findings[f.ID]; entry != nil && entry.Finding.ResolvedAt.Equal(f.ResolvedAt) {
			entry.Told = &Told{SeenAt: f.ResolvedAt}
		}
	}
}

func (r *Record) acknowledgeGaps(report *drift.Report) {
	// A target in the report shows that its StackSet, Region and account could be listed, unless they are gaps again below.
	for i := 0; i < len(report.Targets) && len(r.Gaps) > 0; i++ {
		p := report.Targets[i].Place
		for _, listed := range []drift.Place{
			p, {Account: p.Account}, {Account: p.Account, Region: p.Region},
			{Account: p.Admin.Account, Region: p.Admin.Region, StackSet: p.StackSet},
		} {
			delete(r.Gaps, gapKey(listed))
		}
	}
	now := report.Sweep.FinishedAt
	for i := range report.Targets {
		if t := &report.Targets[i]; t.Incomplete() {
			r.Gaps[gapKey(t.Place)] = Gap{Resources: unreadable(t), SeenAt: now}
		}
	}
	maps.DeleteFunc(r.Gaps, func(_ string, gap Gap) bool { return now.Sub(gap.SeenAt) > keepGaps })
}

func unreadable(t *drift.Target) []string {
	var ids []string
	for _, u := range t.Unreadable {
		ids = append(ids, u.LogicalID)
	}
	return ids
}

func gapKey(p drift.Place) string {
	if p.StackID != "" {
		return stackKey(p)
	}
	return drift.ShortID("p", p.Account, p.Region, p.StackSet)
}

// warningKey leaves out digits, so that a count going from 12 to 13 is not a new warning.
func warningKey(n drift.Note) string {
	return drift.ShortID("w", n.Code, strings.Join(strings.FieldsFunc(n.Text, unicode.IsDigit), ""))
}
