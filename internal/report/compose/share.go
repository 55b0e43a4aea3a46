package compose

import (
	"slices"

	"driftsweep/internal/drift"
)

// Share is the part of a report that is for one destination. The zero value is all of it.
type Share struct {
	// Place picks targets and findings by where they are.
	Place func(*drift.Place) bool
	// Floor is the least severity of a finding.
	Floor drift.Severity
}

// Whole reports whether the share leaves nothing out.
func (s Share) Whole() bool { return s.Place == nil && s.Floor.Rank() <= drift.Low.Rank() }

// Has reports whether a finding is in the share.
func (s Share) Has(f *drift.Finding) bool {
	return f.Severity.Rank() >= s.Floor.Rank() && (s.Place == nil || s.Place(&f.Place))
}

// Of copies the share out of a report, for Finish to complete. Notes, rules and the trend are about
// the whole sweep, so a share of only some places has none.
func (s Share) Of(whole *drift.Report) *drift.Report {
	r := &drift.Report{
		Sweep: whole.Sweep, Findings: picked(whole.Findings, s.Has), Suppressed: picked(whole.Suppressed, s.Has), Resolved: picked(whole.Resolved, s.Has),
		Targets: picked(whole.Targets, func(t *drift.Target) bool { return s.Place == nil || s.Place(&t.Place) }),
	}
	if s.Place == nil {
		r.Notes, r.Rules, r.Trend = slices.Clone(whole.Notes), whole.Rules, whole.Trend
	}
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

// AccountNames maps the ids of a report's accounts to their names.
func AccountNames(r *drift.Report) map[string]string {
	names := map[string]string{}
	for i := range r.Targets {
		names[r.Targets[i].Account] = r.Targets[i].AccountName
	}
	return names
}
