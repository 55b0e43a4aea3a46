package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const (
	// valuesPath sets a stack's parameter values apart from its template's Parameters section.
	valuesPath = "/ParameterValues/"
	// statusPath is the one difference of an instance that is left behind and could not be read.
	statusPath = "/Status"
)

// comparison is how an instance differs from its StackSet. With only a Subject, it could not be read.
type comparison struct {
	Subject  Subject            `json:"subject"`
	Compared checked            `json:"compared,omitempty"`
	Template []drift.Difference `json:"template,omitempty"`
	// Mismatches are the parameters that differ, which declared overrides may yet explain.
	Mismatches []mismatch `json:"mismatches,omitempty"`
	// Question identifies the mismatches and the stack's version, so that an answer is used for no other.
	Question string `json:"question,omitempty"`
}

// mismatch holds the hashes of a parameter's two values.
type mismatch struct {
	Key      string `json:"key"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
}

// compares reports whether the subject is an instance that can be held to its StackSet.
func (e *Examiner) compares(s Subject) bool {
	return e.Skip.On(drift.CheckDivergedInstance) && s.Instance != nil && s.Place.StackID != "" &&
		!s.Instance.Suspended() && !deploying(s)
}

func deploying(s Subject) bool {
	return s.Instance != nil && (s.Instance.DetailedStatus == "PENDING" || s.Instance.DetailedStatus == "RUNNING")
}

func leftBehind(s Subject) bool {
	return s.Instance.Status == "OUTDATED" || s.Instance.Status == "INOPERABLE"
}

func (v *visit) judgeInstance(s Subject) {
	if !v.compares(s) {
		if v.Skip.On(drift.CheckDivergedInstance) && deploying(s) {
			v.result.Gaps.add(noteUnsettled, s.Place, "its StackSet is deploying to it")
		}
		return
	}
	c := v.compare(s)
	baseline := v.job.Baselines[s.StackSetID]
	if differs := len(c.Template)+len(c.Mismatches) > 0; differs && v.stacks[s.Place.StackID].UpdatedAt.After(baseline.ReadAt) {
		// The StackSet may have moved on since it was read, and this stack with it.
		v.result.Gaps.add(noteUnsettled, s.Place, "it was updated during the sweep")
		return
	}
	if !c.Compared.has(checkedTemplate) {
		v.result.Gaps.add(noteNoBaseline, s.Place, cmp.Or(baseline.Problem, "its StackSet could not be described"))
	}
	known := v.memory.loaded.Overrides[s.Place.StackID]
	if len(c.Mismatches) > 0 && !known.settles(c, v.Clock.Now()) {
		v.result.Open = append(v.result.Open, c)
		return
	}
	v.conclude(&v.result, c, &known)
}

func (v *visit) compare(s Subject) comparison {
	c := comparison{Subject: s}
	baseline, ok := v.job.Baselines[s.StackSetID]
	if !ok || baseline.ReadAt.IsZero() {
		return c
	}
	stack, known := v.stacks[s.Place.StackID], v.memory.record(s.Place.StackID)
	c.Compared = checkedParameters
	if baseline.Template != "" {
		c.Compared |= checkedTemplate
		if known.Template != baseline.Template {
			c.Template = known.Differences
		}
	}
	for _, p := range stack.Parameters {
		if expected := baseline.Parameters[p.Key]; len(expected) > 0 && !hidden(p.Value) {
			if actual := v.hashValue(p.Value); !slices.Contains(expected, actual) {
				c.Mismatches = append(c.Mismatches, mismatch{Key: p.Key, Expected: expected[0], Actual: actual})
			}
		}
	}
	slices.SortFunc(c.Mismatches, func(a, b mismatch) int { return cmp.Compare(a.Key, b.Key) })
	question := []string{s.StackSetID, changedAt(stack).Format(time.RFC3339Nano)}
	for _, m := range c.Mismatches {
		question = append(question, m.Key, m.Actual)
	}
	c.Question = v.Masker.Hash(question...)
	return c
}

// conclude adds the verdict on an instance to a result. Without an answer, its parameters stay unchecked.
func (e *Examiner) conclude(r *Result, c comparison, overrides *answer) {
	s := c.Subject
	if !e.compares(s) {
		return
	}
	differences := slices.Clone(c.Template)
	if overrides == nil {
		c.Compared &^= checkedParameters
	} else {
		for _, m := range overrides.unexplained(c.Mismatches) {
			differences = append(differences, e.valueDifference(m))
		}
	}
	switch {
	case len(differences) > 0:
		r.Findings = append(r.Findings, divergedFinding(s, differences))
	case leftBehind(s) && !c.Compared.has(checkedTemplate|checkedParameters):
		r.Findings = append(r.Findings, e.leftBehindFinding(s))
		r.mark(s.Place.StackID, c.Compared)
		return
	}
	r.mark(s.Place.StackID, c.Compared|checkedStanding)
}

func (e *Examiner) valueDifference(m mismatch) drift.Difference {
	return drift.Difference{
		Path: valuesPath + m.Key, Type: drift.NotEqual, Expected: mask.Placeholder, Actual: mask.Placeholder, Masked: true,
		Severity: drift.Medium, Why: "a parameter has neither the StackSet's value nor a declared override's",
		Fingerprint: e.Masker.Hash(valuesPath, m.Key, m.Expected, m.Actual),
	}
}

func divergedFinding(s Subject, differences []drift.Difference) drift.Finding {
	f := instanceFinding(s, differences)
	f.Detail = "This stack is not what its StackSet deploys, most likely because it was updated directly."
	if leftBehind(s) {
		f.Detail = leftBehindDetail(s)
	}
	return f
}

// leftBehindFinding has an id of its own. Sharing the id would let one night without access
// replace a divergence that was found earlier, and a later change of status resolve it unseen.
func (e *Examiner) leftBehindFinding(s Subject) drift.Finding {
	f := instanceFinding(s, []drift.Difference{{
		Path: statusPath, Type: drift.NotEqual, Expected: "CURRENT", Actual: s.Instance.Status,
		Severity: drift.Low, Why: "left behind by its StackSet", Fingerprint: e.Masker.Hash(statusPath, s.Instance.Status),
	}})
	f.ID = leftBehindID(s.Place.StackID)
	f.Detail = leftBehindDetail(s) + " What it lacks could not be checked."
	return f
}

func leftBehindID(stackID string) string {
	return drift.ShortID("f", stackID, statusPath, string(drift.DivergedInstance))
}

func instanceFinding(s Subject, differences []drift.Difference) drift.Finding {
	f := drift.NewFinding(s.Place, drift.DivergedInstance, "")
	f.PhysicalID, f.ResourceType, f.Differences = s.Place.StackID, "AWS::CloudFormation::Stack", differences
	f.RateByDifferences()
	return f
}

func leftBehindDetail(s Subject) string {
	reason := cmp.Or(brief(s.Instance.StatusReason), "the last update did not reach it")
	return "Its StackSet left this instance behind (" + s.Instance.Status + "): " + strings.TrimSuffix(reason, ".") + "."
}
