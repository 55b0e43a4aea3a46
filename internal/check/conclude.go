package check

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// Harvest is what a sweep's batches brought in.
type Harvest struct {
	Results []Result
	// Unreachable holds the StackSet instances in accounts and Regions that had no Job.
	Unreachable []Subject
	// Targets and Detected are detection's coverage and findings.
	Targets  []drift.Target
	Detected []drift.Finding
	// Until is when the step must hand back.
	Until time.Time
}

// Sweep is one check's view of a whole sweep.
type Sweep struct {
	Env
	*Outcome
	Harvest
	Checks List
	// Postponed, once set by Conclude, asks for another call. If the sweep has no time for one, this outcome stands.
	Postponed bool
	Explaining
	// Notes go into the report as they are.
	Notes []drift.Note

	excused map[[2]string]bool
	upheld  []*drift.Finding
}

// Uphold keeps a recorded finding of detection's open, because the check still sees its change.
func (s *Sweep) Uphold(f *drift.Finding) { s.upheld = append(s.upheld, f) }

// Excuse sets aside one difference of a finding of detection's, which the check has shown to be no drift.
func (s *Sweep) Excuse(f *drift.Finding, d drift.Difference, why string) {
	Put(&s.excused, [2]string{f.ID, d.Fingerprint}, true)
	proven := *f
	d.Severity, d.Why, d.Preset = drift.Low, why, ""
	proven.Differences, proven.SuppressedBy, proven.Reason = []drift.Difference{d}, drift.ByProof, why
	proven.Severity, proven.Why = drift.Low, "no real change"
	s.Found(nil, &proven)
}

// Explaining is what only Explain is given.
type Explaining struct {
	// Since says when a finding's resource was last seen without its latest change; zero if it never was.
	Since func(f *drift.Finding) time.Time
	// Leisure is how long minor findings may hold the sweep up.
	Leisure time.Duration
}

// Handovers yields what the check's Region step left, with its account and Region.
func Handovers[T any](s *Sweep) iter.Seq2[drift.Place, T] {
	return func(yield func(drift.Place, T) bool) {
		for _, r := range s.Results {
			if o := r.Outcomes[s.Check]; o != nil && o.Handover != nil && !yield(drift.Place{Account: r.Account, Region: r.Region}, decode[T](o.Handover)) {
				return
			}
		}
	}
}

// Conclusion is what the checks found in a whole sweep. The zero value claims nothing.
type Conclusion struct {
	Findings, Proven []drift.Finding
	Notes            []drift.Note
	coverage         map[string]drift.Coverage
	excused          map[[2]string]bool
}

// Unexcused takes what the checks have set aside out of detection's findings, in place.
func (c *Conclusion) Unexcused(detected []drift.Finding) []drift.Finding {
	kept := detected[:0]
	for _, f := range detected {
		if isExcused := func(d drift.Difference) bool { return c.excused[[2]string{f.ID, d.Fingerprint}] }; slices.ContainsFunc(f.Differences, isExcused) {
			if f.Differences = slices.DeleteFunc(f.Differences, isExcused); len(f.Differences) == 0 {
				continue
			}
			f.RateByDifferences()
		}
		kept = append(kept, f)
	}
	return kept
}

// Coverage is what the checks established about a stack.
func (c *Conclusion) Coverage(stackID string) drift.Coverage {
	return c.coverage[drift.StackKey(stackID)]
}

// KeepOpen adds a gap that no report lists, and in which nothing is resolved.
func (c *Conclusion) KeepOpen(stackID string, gap drift.Gap) {
	stack := c.Coverage(stackID)
	stack.NotCovered = append(stack.NotCovered, gap)
	Put(&c.coverage, drift.StackKey(stackID), stack)
}

// Conclude runs the checks' last steps and joins their outcomes. It returns false if one wants another call.
func (r Runner) Conclude(ctx context.Context, h Harvest) (c Conclusion, done bool, err error) {
	var last Result
	done = true
	for _, check := range r.Checks.On(r.Skip) {
		if check.Conclude == nil {
			continue
		}
		s := &Sweep{Env: r.Env, Outcome: last.of(check.Name), Harvest: h, Checks: r.Checks}
		if err := check.Conclude(ctx, s); err != nil {
			return Conclusion{}, false, err
		}
		c.Notes, done = append(c.Notes, s.Notes...), done && !s.Postponed
		for _, f := range s.upheld {
			c.KeepOpen(f.StackID, drift.Gap{LogicalID: f.LogicalID})
		}
		for key := range s.excused {
			Put(&c.excused, key, true)
		}
	}
	var counted tallies
	for _, result := range append(slices.Clip(h.Results), last) {
		for _, name := range slices.Sorted(maps.Keys(result.Outcomes)) {
			o := result.Outcomes[name]
			c.add(o)
			counted.merge(o.Tallies)
		}
	}
	c.Findings = slices.DeleteFunc(c.Findings, func(f drift.Finding) bool { return !r.Skip.On(drift.Check(f.Kind)) })
	slices.SortFunc(c.Findings, func(a, b drift.Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.StackID, b.StackID), cmp.Compare(a.ID, b.ID))
	})
	c.Findings = slices.CompactFunc(c.Findings, func(a, b drift.Finding) bool { return a.ID == b.ID })
	c.Notes = append(c.Notes, counted.notes()...)
	return c, done, nil
}

func (c *Conclusion) add(o *Outcome) {
	for _, f := range o.Findings {
		// The caller's rules may rewrite differences, and results can be concluded twice.
		f.Differences = slices.Clone(f.Differences)
		c.Findings = append(c.Findings, f)
	}
	c.Proven = append(c.Proven, o.Proven...)
	for key, p := range o.Stacks {
		stack := c.coverage[key]
		if stack.Unreadable, stack.NotCovered = append(stack.Unreadable, p.Unreadable...), append(stack.NotCovered, p.NotCovered...); p.Covered {
			stack.Checks = append(stack.Checks, o.Check)
		}
		stack.InDepth = cmp.Or(p.InDepth, stack.InDepth)
		Put(&c.coverage, key, stack)
	}
}

// Explain has the checks add to the open findings, and returns their notes.
func (r Runner) Explain(ctx context.Context, h Harvest, e Explaining, findings []drift.Finding) (notes []drift.Note) {
	for _, check := range r.Checks.On(r.Skip) {
		if check.Explain != nil {
			s := &Sweep{Env: r.Env, Outcome: &Outcome{Check: check.Name}, Harvest: h, Checks: r.Checks, Explaining: e}
			check.Explain(ctx, s, findings)
			notes = slices.Concat(notes, s.Notes, s.Tallies.notes())
		}
	}
	return notes
}

// Lookups returns the context for an Explain step's calls, which ends after the given time at the latest.
func (s *Sweep) Lookups(ctx context.Context, wanted time.Duration) (context.Context, context.CancelFunc) {
	const longest = 90 * time.Second
	return s.Clock.Until(ctx, s.Clock.Now().Add(min(wanted, longest, s.Until.Sub(s.Clock.Now()))))
}
