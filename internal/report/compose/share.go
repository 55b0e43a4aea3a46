package compose

import (
	"maps"
	"slices"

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

// Of copies the share out of a report, for Finish to complete. The scope, the rules, the trend and most notes
// are about other teams too, so an owner's share has none of them, and no way to the whole report.
func (s Share) Of(whole *drift.Report) *drift.Report {
	r := *whole
	r.Findings, r.Suppressed, r.Resolved = picked(whole.Findings, s.Has), picked(whole.Suppressed, s.Has), picked(whole.Resolved, s.Has)
	r.Targets = picked(whole.Targets, func(t *drift.Target) bool { return s.Owner == "" || t.Concerns(s.Owner) })
	r.Notes = picked(whole.Notes, func(n *drift.Note) bool { return s.Owner == "" || n.Owner == s.Owner })
	if s.Owner != "" {
		r.Rules, r.Trend = drift.Rules{}, nil
		r.Sweep.Owner, r.Sweep.Scope, r.Sweep.Location, r.Sweep.Link = s.Owner, drift.Scope{}, "", ""
		for i := range r.Targets {
			r.Targets[i].Owner, r.Targets[i].OtherOwners = s.Owner, nil
		}
	}
	owned := Share{Owner: s.Owner}
	for i := range whole.Findings {
		if f := &whole.Findings[i]; owned.Has(f) && !s.Has(f) {
			r.Sweep.Below = drift.Below{Severity: s.Floor, Findings: r.Sweep.Below.Findings + 1}
		}
	}
	return &r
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
