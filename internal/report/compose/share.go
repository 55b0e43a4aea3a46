package compose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

// Share is the part of a report that is for one destination. The zero value is all of it.
type Share struct {
	// Owner picks one team's stacks.
	Owner string
	// Floor is the least severity of a finding.
	Floor drift.Severity
}

// Whole reports whether the share leaves nothing out.
func (s Share) Whole() bool { return s.Owner == "" && s.Floor.Rank() <= drift.Low.Rank() }

// Has reports whether a finding is in the share.
func (s Share) Has(f *drift.Finding) bool {
	return f.Severity.Rank() >= s.Floor.Rank() && (s.Owner == "" || f.Owner == s.Owner)
}

// Of copies the share out of a report, for Finish to complete.
func (s Share) Of(whole *drift.Report) *drift.Report {
	r := *whole
	for _, list := range []*[]drift.Finding{&r.Findings, &r.Suppressed, &r.Resolved, &r.ResolvedByRechecks} {
		*list = picked(*list, s.Has)
	}
	r.Targets = picked(whole.Targets, func(t *drift.Target) bool { return s.Owner == "" || t.Concerns(s.Owner) })
	if r.Notes = slices.Clone(whole.Notes); s.Owner != "" {
		keepToOwner(&r, s.Owner)
	}
	owned := Share{Owner: s.Owner}
	for i := range whole.Findings {
		if f := &whole.Findings[i]; owned.Has(f) && !s.Has(f) {
			r.Sweep.Below = drift.Below{Severity: s.Floor, Findings: r.Sweep.Below.Findings + 1}
		}
	}
	return &r
}

// keepToOwner takes out what is about other teams too: the scope, the rules, the trend, most notes, why the whole
// report was worth a message, the way to it, and the names of their stacks.
func keepToOwner(r *drift.Report, owner string) {
	r.Rules, r.Trend, r.Notes = drift.Rules{}, nil, notesFor(owner, r.Notes)
	r.Sweep.Owner, r.Sweep.Scope, r.Sweep.Location, r.Sweep.Link, r.Sweep.Occasions = owner, drift.Scope{}, "", "", nil
	r.Sweep.FirstResults = picked(r.Sweep.FirstResults, func(kind *drift.Kind) bool {
		return slices.ContainsFunc(r.Findings, func(f drift.Finding) bool { return f.Kind == *kind && f.State == drift.New })
	})
	own := map[drift.Place]bool{}
	for i := range r.Targets {
		t := &r.Targets[i]
		t.Owner, t.OtherOwners = owner, nil
		own[drift.Place{Account: t.Account, Region: t.Region, Stack: t.Stack}] = true
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		for _, names := range []*[]string{&f.ImportedBy, &f.ReadBy} {
			// A stack in another account is written "name (account)".
			shown := picked(*names, func(name *string) bool {
				stack, account, _ := strings.Cut(strings.TrimSuffix(*name, ")"), " (")
				return own[drift.Place{Account: cmp.Or(account, f.Account), Region: f.Region, Stack: stack}]
			})
			if len(shown) < len(*names) {
				*names = slices.Concat(shown, []string{"stacks outside this report"})
			}
		}
	}
}

// forEveryOwner has a team's words for the warnings without which its report would mislead.
// They are no warnings there, since a team can do nothing about them.
var forEveryOwner = map[string]string{
	"hash-key-lost":       keyChanged,
	"hash-key-unreadable": keyChanged,
	"record-unreadable":   "driftsweep could not read all of its record, so findings that you have heard of may show as new.",
	"state-unsaved":       "This sweep's results could not be stored, so its news will be told again.",
	"owner-unit-unlisted": "The owners of some stacks could not be worked out in this sweep, so some of yours may be missing here.",
}

const keyChanged = "driftsweep's hash key has changed, so a finding with masked values may show as new or changed though it is not."

func notesFor(owner string, all []drift.Note) (notes []drift.Note) {
	for _, n := range all {
		if text := forEveryOwner[n.Code]; text != "" {
			n = drift.Note{Code: n.Code, Text: text, Owner: owner}
		}
		if n.Owner == owner && !slices.Contains(notes, n) {
			notes = append(notes, n)
		}
	}
	return notes
}

// Report is Of, finished.
func (s Share) Report(whole *drift.Report) *drift.Report {
	r := s.Of(whole)
	Finish(r, nil)
	return r
}

func picked[T any](all []T, wanted func(*T) bool) (some []T) {
	for i := range all {
		if wanted(&all[i]) {
			some = append(some, all[i])
		}
	}
	return some
}

// Owners names the teams that have anything in a report.
func Owners(r *drift.Report) []string {
	names := map[string]bool{}
	for i := range r.Targets {
		names[r.Targets[i].Owner] = true
		for _, owner := range r.Targets[i].OtherOwners {
			names[owner] = true
		}
	}
	for _, findings := range [][]drift.Finding{r.Findings, r.Suppressed, r.Resolved} {
		for i := range findings {
			names[findings[i].Owner] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// AccountNames maps the ids of a report's accounts to their names.
func AccountNames(r *drift.Report) map[string]string {
	names := map[string]string{}
	for i := range r.Targets {
		names[r.Targets[i].Account] = r.Targets[i].AccountName
	}
	return names
}
