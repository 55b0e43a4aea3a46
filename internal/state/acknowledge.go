package state

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// Delivery is a report that has reached a reader, or that had nothing in it to tell.
type Delivery struct {
	Reader Reader
	Report *drift.Report
}

// Acknowledge records all that some reports told. Kinds are those that their sweep looked for.
func (r *Record) Acknowledge(ctx context.Context, deliveries []Delivery, kinds []drift.Kind) error {
	if err := r.AcknowledgeFindings(ctx, deliveries); err != nil || len(deliveries) == 0 {
		return err
	}
	err := store.Update(ctx, r.store, IndexKey, func(x *index) {
		ensure(&x.Audiences)
		for _, d := range deliveries {
			key := x.keyOf(d.Reader)
			if key == inherited {
				x.Heir = d.Reader.Name
			}
			x.Audiences[key] = cmp.Or(x.Audiences[key], &audience{Since: d.Report.Sweep.FinishedAt})
			x.Audiences[key].acknowledge(d.Report, kinds)
			if !d.Report.Sweep.Narrowed {
				x.Checked, x.Audiences[key].Recipients = nil, d.Reader.recipients()
			}
		}
	})
	if r.setAside(err) {
		return nil
	}
	return err
}

// AcknowledgeFindings records only the findings that some reports told. It writes only the parts that hold them.
func (r *Record) AcknowledgeFindings(ctx context.Context, deliveries []Delivery) error {
	changes := map[At][]func(*part){}
	each := func(findings []drift.Finding, change func(*entry, *drift.Finding)) {
		for i := range findings {
			f := &findings[i]
			changes[AtPlace(f.Place)] = append(changes[AtPlace(f.Place)], func(p *part) {
				if e := p.Findings[f.ID]; e != nil && e.Finding.FirstSeen.Equal(f.FirstSeen) {
					ensure(&e.Told)
					change(e, f)
				}
			})
		}
	}
	for _, d := range deliveries {
		key := r.index.keyOf(d.Reader)
		// A report that finishes late must not undo what a later one told.
		overtaken := func(e *entry, f *drift.Finding) bool {
			return e.Told[key] != nil && (e.Told[key].Resolved || e.Told[key].SeenAt.After(f.LastSeen))
		}
		// What the user's rules hide is news again when they stop hiding it.
		each(d.Report.Suppressed, func(e *entry, f *drift.Finding) {
			if f.SuppressedBy != drift.ByProof && !overtaken(e, f) {
				delete(e.Told, key)
			}
		})
		each(d.Report.Findings, func(e *entry, f *drift.Finding) {
			if overtaken(e, f) {
				return
			}
			t := &told{SeenAt: f.LastSeen, Fingerprints: fingerprints(f), ChangedBy: f.ChangedBy, Quiet: !d.Reader.hears(f.Severity), Severity: f.Severity}
			if was := e.Told[key]; t.Quiet && was != nil && d.Reader.hears(was.Severity) {
				t.Severity = was.Severity
			}
			if e.Told[key] = t; d.Reader.Owner != "" {
				t.At = d.Report.Sweep.FinishedAt
			}
		})
		each(d.Report.Resolved, func(e *entry, f *drift.Finding) {
			if e.Finding.ResolvedAt.Equal(f.ResolvedAt) {
				e.Told[key] = &told{SeenAt: f.ResolvedAt, Resolved: true, ChangedBy: cmp.Or(e.Told[key], &told{}).ChangedBy}
			}
		})
	}
	return r.update(ctx, slices.Collect(maps.Keys(changes)), func(at At, p *part) {
		for _, change := range changes[at] {
			change(p)
		}
	})
}

func (a *audience) acknowledge(report *drift.Report, kinds []drift.Kind) {
	ensure(&a.Gaps)
	ensure(&a.Warnings)
	ensure(&a.Digests)
	a.acknowledgeGaps(report)
	sweep := report.Sweep
	if !sweep.Narrowed {
		clear(a.Warnings)
	}
	if !sweep.Narrowed || a.Kinds == nil {
		a.Kinds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Kinds, kinds))))
	}
	for _, note := range report.Notes {
		if note.Warning {
			a.Warnings[warningKey(note)] = true
		}
	}
	// With nothing open the week starts again, so that a digest never follows hard on the first news.
	settled := report.Counts.Known == 0 && report.Counts.Changed == 0 && sweep.Complete
	if name := series(sweep); a.Digests[name].IsZero() || settled || slices.Contains(sweep.Occasions, drift.OnDigest) {
		a.Digests[name] = sweep.FinishedAt
	}
	maps.DeleteFunc(a.Digests, func(name string, at time.Time) bool {
		return strings.Contains(name, "/") && sweep.FinishedAt.Sub(at) > keepGaps
	})
}

func (a *audience) acknowledgeGaps(report *drift.Report) {
	// A target in the report shows that its StackSet, Region and account could be listed, unless they are gaps again below.
	for i := 0; i < len(report.Targets) && len(a.Gaps) > 0; i++ {
		p := report.Targets[i].Place
		for _, listed := range []drift.Place{
			p, {Account: p.Account}, {Account: p.Account, Region: p.Region},
			{Account: p.Admin.Account, Region: p.Admin.Region, StackSet: p.StackSet},
		} {
			delete(a.Gaps, gapKey(listed))
		}
	}
	now := report.Sweep.FinishedAt
	for i := range report.Targets {
		if t := &report.Targets[i]; t.Incomplete() {
			a.Gaps[gapKey(t.Place)] = gap{Resources: unreadable(t), SeenAt: now}
		}
	}
	maps.DeleteFunc(a.Gaps, func(_ string, g gap) bool { return now.Sub(g.SeenAt) > keepGaps })
}
