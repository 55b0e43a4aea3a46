package drift

// Tally derives the counts and the verdict from the report's lists, and makes sure that no list is null.
func (r *Report) Tally() {
	r.SchemaVersion = SchemaVersion
	r.fillLists()
	c := Counts{Targets: len(r.Targets), Findings: len(r.Findings), Resolved: len(r.Resolved), Suppressed: len(r.Suppressed)}
	statuses := map[TargetStatus]int{}
	for i := range r.Targets {
		statuses[r.Targets[i].Status]++
		c.Resources, c.ReadInDepth = c.Resources+r.Targets[i].InDepth.Resources, c.ReadInDepth+r.Targets[i].InDepth.Read
		if r.Targets[i].Incomplete() {
			c.Incomplete++
		}
	}
	c.Clean, c.Drifted, c.Partial = statuses[Clean], statuses[Drifted], statuses[Partial]
	c.Unchecked, c.Skipped = statuses[Unchecked], statuses[Skipped]

	severities, states := map[Severity]int{}, map[State]int{}
	for i := range r.Findings {
		severities[r.Findings[i].Severity]++
		states[r.Findings[i].State]++
	}
	c.Critical, c.High, c.Medium, c.Low = severities[Critical], severities[High], severities[Medium], severities[Low]
	c.New, c.Changed, c.Known = states[New], states[Changed], states[Known]

	r.Counts = c
	r.Sweep.Complete = c.Incomplete == 0
	switch {
	case c.Findings+r.Sweep.Below.Findings > 0:
		r.Sweep.Status = VerdictDrifted
	case !r.Sweep.Complete:
		r.Sweep.Status = VerdictIncomplete
	default:
		r.Sweep.Status = VerdictClean
	}
}

func (r *Report) fillLists() {
	fill(&r.Sweep.Occasions)
	fill(&r.Targets)
	fill(&r.Groups)
	fill(&r.Notes)
	fill(&r.Trend)
	fill(&r.Rules.Presets)
	fill(&r.Rules.Ignore)
	fill(&r.Rules.Severity)
	for i := range r.Targets {
		fill(&r.Targets[i].Unreadable)
		fill(&r.Targets[i].NotCovered)
	}
	for _, findings := range []*[]Finding{&r.Findings, &r.Suppressed, &r.Resolved} {
		fill(findings)
		for i := range *findings {
			fill(&(*findings)[i].Differences)
		}
	}
}

func fill[T any](list *[]T) {
	if *list == nil {
		*list = []T{}
	}
}
