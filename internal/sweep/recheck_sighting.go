package sweep

import (
	"context"
	"slices"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/check/all"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/check/index"
	"driftsweep/internal/drift"
	"driftsweep/internal/state"
)

// sighting is what a look learned about one resource.
type sighting struct {
	index.Hit
	findings, proven []drift.Finding
	// recorded holds its findings that were open before.
	recorded []drift.Finding
	// coverage has only the resource's own gaps, and those of its whole stack.
	coverage drift.Coverage
	// A finding is dated by a look's end and an absence by its beginning, so that of two that overlap the finding wins.
	// detectedAt is AWS's time, as a sweep's detections have.
	began, detectedAt time.Time
	calls             []attribution.Call
	// tags are the stack's. They can hold anything.
	tags map[string]string
}

// conclude joins detection's rows with the checks' results, as a sweep's summary does.
func (l *look) conclude(ctx context.Context, results []check.Result) (map[check.Resource]*sighting, error) {
	h := check.Harvest{Results: results, Until: l.began.Add(lookLimit)}
	var proven []drift.Finding
	coverage := map[string]drift.Coverage{}
	for id, place := range l.places {
		o := l.assess(place, l.evidenceOf(id))
		h.Targets, h.Detected, proven = append(h.Targets, o.Target), append(h.Detected, o.Findings...), append(proven, o.Proven...)
		coverage[id] = o.Target.Coverage()
	}
	fresh := len(h.Detected)
	// A change that detection reports on another resource must not be reported here too.
	for _, f := range l.recorded {
		if _, asked := l.rows[check.Resource{StackID: f.StackID, LogicalID: f.LogicalID}]; f.Kind.Native() && !asked {
			h.Detected = append(h.Detected, f)
		}
	}
	c, _, err := l.runner().Conclude(ctx, h)
	if err != nil {
		return nil, err
	}
	seen := map[check.Resource]*sighting{}
	for at, hit := range l.hits {
		s := &sighting{Hit: hit, began: l.began, detectedAt: l.rows[at].CheckedAt, tags: l.stacks[at.StackID].Tags}
		s.coverage = coverage[at.StackID].Add(c.Coverage(at.StackID))
		others := func(gap drift.Gap) bool { return gap.LogicalID != "" && gap.LogicalID != at.LogicalID }
		s.coverage.Unreadable, s.coverage.NotCovered = slices.DeleteFunc(s.coverage.Unreadable, others), slices.DeleteFunc(s.coverage.NotCovered, others)
		seen[at] = s
	}
	file := func(findings []drift.Finding, into func(*sighting, drift.Finding)) {
		for _, f := range findings {
			if s := seen[check.Resource{StackID: f.StackID, LogicalID: f.LogicalID}]; s != nil {
				into(s, f)
			}
		}
	}
	now := l.Clock.Now()
	file(slices.Concat(c.Unexcused(h.Detected[:fresh]), c.Findings), func(s *sighting, f drift.Finding) {
		if f.LastSeen = now; f.Kind.Native() && !s.detectedAt.IsZero() {
			f.LastSeen = s.detectedAt
		}
		s.findings = append(s.findings, f)
	})
	file(slices.Concat(proven, c.Proven), func(s *sighting, f drift.Finding) {
		f.FirstSeen, f.LastSeen = now, now
		s.proven = append(s.proven, f)
	})
	file(l.recorded, func(s *sighting, f drift.Finding) {
		if s.looksFor(f.Kind) {
			s.recorded = append(s.recorded, f)
		}
	})
	return seen, nil
}

func (l *look) evidenceOf(stackID string) (e evidence) {
	for at, row := range l.rows {
		if at.StackID != stackID {
			continue
		}
		e.inventory.resources = append(e.inventory.resources, drift.Gap{LogicalID: at.LogicalID, ResourceType: l.hits[at].Type})
		if row.Status != "" {
			e.rows = append(e.rows, row)
		}
	}
	return e
}

// looksFor reports whether a recheck of the resource can find a kind. The other kinds are about deployments.
func (s *sighting) looksFor(kind drift.Kind) bool {
	return kind.Native() || kind == drift.UndeclaredAccess || kind == drift.UndeclaredChange && s.Named
}

// matters reports whether there is anything to record.
func (s *sighting) matters() bool { return len(s.findings)+len(s.recorded) > 0 }

func (s *sighting) failed() bool { return len(s.coverage.Unreadable) > 0 }

// passingFailure returns the reason for a gap that another look may not have.
func (s *sighting) passingFailure() string {
	for _, gap := range s.coverage.Unreadable {
		if !denial.MatchString(gap.Reason) {
			return gap.Reason
		}
	}
	return ""
}

// ended says why and when a recorded finding ended, if the look shows that it has.
func (s *sighting) ended(f *drift.Finding) (resolution string, at time.Time) {
	sameKind := func(found drift.Finding) bool { return found.Kind == f.Kind || found.Kind.Native() && f.Kind.Native() }
	switch {
	case !s.looksFor(f.Kind) || slices.ContainsFunc(s.findings, sameKind) || !all.Checks.Clears(s.coverage, f):
	case !f.Kind.Native():
		return state.EndedInRecheck, s.began
	case !s.detectedAt.IsZero():
		return state.EndedInRecheck, s.detectedAt
	}
	return "", time.Time{}
}

// mayBeDetected reports whether a live check has news of a property that detection compares too.
func (s *sighting) mayBeDetected(row drift.Resource) bool {
	return s.hasNews() && slices.ContainsFunc(s.findings, func(f drift.Finding) bool {
		return !f.Kind.Native() && slices.ContainsFunc(f.Differences, func(d drift.Difference) bool {
			path := property.SplitPath(d.Path)
			return len(path) > 0 && property.At(property.Decode(row.Expected), path[0]) != nil
		})
	})
}

// hasNews reports whether the look differs from the record.
func (s *sighting) hasNews() bool {
	var before, after []string
	for i := range s.recorded {
		f := &s.recorded[i]
		if resolution, _ := s.ended(f); resolution != "" || slices.ContainsFunc(s.findings, func(found drift.Finding) bool { return found.ID == f.ID }) {
			before = append(append(before, f.ID), check.Fingerprints(f.Differences)...)
		}
	}
	for _, f := range s.findings {
		after = append(append(after, f.ID), check.Fingerprints(f.Differences)...)
	}
	return !slices.Equal(distinct(before), distinct(after))
}
