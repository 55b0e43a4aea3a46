package wording

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// headline gives the verdict in one ASCII line, the most important part first.
func headline(r *drift.Report) string {
	parts := []string{verdict(r)}
	if r.Sweep.Recheck {
		parts = append(parts, "recheck")
	} else if r.Sweep.Narrowed {
		parts = append(parts, "narrowed sweep")
	}
	if slices.ContainsFunc(r.Notes, func(n drift.Note) bool { return n.Code == drift.NoteExpiring && n.Warning }) {
		parts = append(parts, "an exception ends soon")
	}
	return Join("; ", parts...)
}

func verdict(r *drift.Report) string {
	c, noun := r.Counts, reportNoun(r)
	resolved := tally(c.Resolved, "resolved")
	checked := c.Targets - c.Skipped
	switch {
	case c.Findings > 0:
		return Join("; ", driftHeadline(r), tally(c.Incomplete, "not fully checked"), resolved)
	case r.Sweep.Below.Findings > 0:
		return Join("; ", "Only lesser drift is open: "+below(r.Sweep.Below), tally(c.Incomplete, "not fully checked"), resolved)
	case c.Incomplete > 0:
		return Join("; ", "Incomplete: "+Number(c.Incomplete)+" of "+Count(checked, noun)+" not fully checked", resolved)
	case checked == 0:
		return Join("; ", "Nothing to check", resolved)
	case r.Sweep.Recheck:
		return Join("; ", "No drift detected in what was touched", resolved)
	}
	return Join("; ", "No drift detected in "+Count(checked, noun), resolved)
}

func below(b drift.Below) string {
	return Count(b.Findings, "finding") + " below " + name(string(b.Severity))
}

func driftHeadline(r *drift.Report) string {
	c := r.Counts
	switch {
	case r.Sweep.Baseline || !remembers(&r.Sweep):
		return "Drift detected: " + Count(c.Findings, "finding") + worst(r.Findings, drift.New, drift.Changed, drift.Known, "")
	case len(r.Sweep.FirstResults) > 0:
		return "First results of a new check: " + Join(", ", tally(c.New, "new"), tally(c.Changed, "changed")) + worst(r.Findings, drift.New, drift.Changed)
	case c.New+c.Changed == 0:
		return "Drift still open: " + Count(c.Known, "known finding") + worst(r.Findings, drift.Known)
	}
	return "Drift detected: " + Join(", ", tally(c.New, "new"), tally(c.Changed, "changed")) + worst(r.Findings, drift.New, drift.Changed)
}

// worst writes " (2 critical)" for the worst severity among the findings in the given states.
func worst(findings []drift.Finding, states ...drift.State) string {
	counts := map[drift.Severity]int{}
	for i := range findings {
		if slices.Contains(states, findings[i].State) {
			counts[findings[i].Severity]++
		}
	}
	for _, severity := range drift.Severities() {
		if counts[severity] > 0 {
			return " (" + tally(counts[severity], string(severity)) + ")"
		}
	}
	return ""
}

func reportNoun(r *drift.Report) string {
	for i := range r.Targets {
		if noun := targetNoun(&r.Targets[i]); noun != "stack" {
			return noun
		}
	}
	return "stack"
}

// remarks explain what the headline cannot: why all is new, or why a message came with no news.
func remarks(r *drift.Report) []string {
	found := []string{}
	if r.Sweep.Owner != "" {
		found = append(found, "This is about the stacks of "+name(r.Sweep.Owner)+" only.")
	}
	if r.Sweep.Baseline && remembers(&r.Sweep) {
		found = append(found, "Baseline: this is the first sweep. Later ones report what is new, changed or resolved.")
	}
	if r.Sweep.Recheck {
		found = append(found, "Recheck: only the resources that recent calls named were checked. The next sweep covers the rest.")
	} else if r.Sweep.Narrowed {
		found = append(found, "Narrowed: this sweep covered only part of the usual scope, and leaves out what is open elsewhere.")
	}
	if kinds := distinct(r.Sweep.FirstResults, func(k drift.Kind) string { return string(k) }); len(kinds) > 0 {
		found = append(found, "First results of "+List(kinds, 5)+": these findings were not looked for before, so they may be old. Each is reported once.")
	}
	if slices.Contains(r.Sweep.Occasions, drift.OnDigest) {
		found = append(found, "Weekly digest of what is still open.")
	}
	if slices.Contains(r.Sweep.Occasions, drift.OnCoverage) && !r.Sweep.Baseline {
		found = append(found, coverageRemark(r))
	}
	if c := r.Counts; c.Findings+r.Sweep.Below.Findings == 0 && c.Incomplete > 0 && c.Clean > 0 && !r.Sweep.Recheck {
		found = append(found, "No drift detected in the rest.")
	}
	return found
}

// coverageRemark allows for the two things that share the coverage occasion.
func coverageRemark(r *drift.Report) string {
	switch {
	case r.Sweep.Complete:
		return "There is a new warning below."
	case slices.ContainsFunc(r.Notes, func(n drift.Note) bool { return n.Warning }):
		return "Coverage got worse, or there is a new warning below."
	}
	return "Coverage got worse: see what could not be checked."
}

func totals(r *drift.Report, groups int) []Fact {
	c := r.Counts
	found := []Fact{}
	if c.Findings > 0 {
		size := Number(c.Findings)
		if groups < c.Findings {
			size += " in " + Count(groups, "group")
		}
		severities := Join(", ", tally(c.Critical, "critical"), tally(c.High, "high"), tally(c.Medium, "medium"), tally(c.Low, "low"))
		states := Join(", ", tally(c.New, "new"), tally(c.Changed, "changed"), tally(c.Known, "known"))
		if !remembers(&r.Sweep) || r.Sweep.Baseline {
			states = ""
		}
		found = append(found, Fact{Label: "Findings", Text: size + " (" + Join("; ", severities, states) + ")"})
	}
	if r.Sweep.Below.Findings > 0 {
		where := map[bool]string{false: ", which the whole report has", true: ", which the next sweep's report will have"}[r.Sweep.Recheck]
		found = append(found, Fact{Label: "Not listed", Text: below(r.Sweep.Below) + where})
	}
	if r.Sweep.Owned && r.Sweep.Owner == "" && c.Findings > 0 {
		found = append(found, Fact{Label: "Owners", Text: findingsByOwner(r.Findings)})
	}
	// A recheck covers resources, and says nothing of their stacks.
	if c.Targets > 0 && !r.Sweep.Recheck {
		statuses := Join(", ", tally(c.Drifted, "drifted"), tally(c.Clean, "clean"), tally(c.Partial, "partly checked"),
			tally(c.Unchecked, "not checked"), tally(c.Skipped, "skipped"))
		found = append(found, Fact{Label: "Coverage", Text: Count(c.Targets, reportNoun(r)) + " (" + statuses + ")"})
	}
	return found
}

// findingsByOwner writes "payments (7) and search (1); 2 with no owner".
func findingsByOwner(findings []drift.Finding) string {
	counts := map[string]int{}
	for i := range findings {
		counts[findings[i].Owner]++
	}
	unowned := counts[""]
	delete(counts, "")
	owners := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, owner := range owners {
		owners[i] = Line(owner, 40) + " (" + Number(counts[owner]) + ")"
	}
	return Join("; ", List(owners, 5), tally(unowned, "with no owner"))
}

// Stamp says which sweep this was and when it ended. Saved output that was judged offline has none.
func (s Sweep) Stamp() string {
	if s.ID == inspection {
		return ""
	}
	stamp := Join(" of ", map[bool]string{false: "Sweep ", true: "Recheck "}[s.Recheck]+s.ID, s.Name)
	if s.Account != "" {
		stamp += " from account " + s.Account
	}
	if s.FinishedAt.IsZero() {
		return stamp
	}
	stamp += ", finished " + Time(s.FinishedAt)
	if took := s.FinishedAt.Sub(s.StartedAt).Round(time.Second); took > 0 && !s.StartedAt.IsZero() {
		stamp += " after " + took.String()
	}
	return stamp
}

// StatusOf says in words how new one finding is, where the sweep can tell.
func (s Sweep) StatusOf(f *drift.Finding) string {
	if s.ID == inspection {
		return ""
	}
	return status([]*drift.Finding{f}, s.FinishedAt)
}

// Stored reports whether there is a whole report to point to.
func (s Sweep) Stored() bool {
	return s.Location != "" || s.Link != "" || s.Page.URL != "" || s.Owner != "" && !s.Recheck
}
