// Package diverged finds the StackSet instances whose template or parameters are not their StackSet's.
package diverged

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

const (
	// valuesPath sets a stack's parameter values apart from its template's Parameters section.
	valuesPath = "/ParameterValues/"
	// statusPath is the one difference of an instance that is left behind and could not be read.
	statusPath = "/Status"
)

// The parts of the check, which can go unchecked one by one.
const (
	templatePart   = "template"
	parametersPart = "parameters"
	// standingPart is whether the instance needs a finding that rests on its status alone.
	standingPart = "standing"
)

const name = drift.Check(drift.DivergedInstance)

// Check is diverged-instance.
var Check = check.Check{
	Name: name,
	Kinds: []check.Kind{{
		Name: drift.DivergedInstance, Steps: steps, PartOf: partOf, Culprit: culprit,
		Title: func(*drift.Finding, string) string { return "Stack instance differs from its StackSet" },
	}},
	Probes: func(ctx context.Context, aws cloud.Provider, account, region, _ string) []error {
		_, err := aws.StackSets(drift.SetAdmin{Account: account, Region: region}).Overrides(ctx, property.Absent, account, region)
		return []error{err}
	},
	StackSet: prepare,
	Region: check.Steps[digest]{
		Wants:  func(_ *check.Region, s *check.Stack) bool { return s.Instance != nil && !s.Instance.Suspended() },
		Digest: digestOf, Stale: needsComparing, After: keepAnswer, Judge: judge,
	},
	Conclude: conclude,
}

var (
	unreachable     = check.Note{Code: "instance-unreachable", Text: "Divergence from the StackSet was not checked for %s in accounts or Regions that this sweep does not read"}
	uncompared      = check.Note{Code: "instance-template-uncompared", Text: "The template of %s could not be compared with the StackSet's"}
	overridesUnread = check.Note{Code: "instance-overrides-unread", Text: "The parameters of %s differ from the StackSet's and were not judged, because the declared overrides were not read"}
)

func partOf(d drift.Difference) string {
	switch {
	case d.Path == statusPath:
		return standingPart
	case strings.HasPrefix(d.Path, valuesPath):
		return parametersPart
	}
	return templatePart
}

// culprit has none for an instance that an ordinary deployment failed to reach.
func culprit(f *drift.Finding) *check.Culprit {
	if len(f.Differences) == 1 && f.Differences[0].Path == statusPath {
		return nil
	}
	return &check.Culprit{Calls: []string{"UpdateStack", "ExecuteChangeSet"}}
}

// digest is what is remembered of an instance's stack.
type digest struct {
	// Template is the template's hash. Differences tell it from the template whose hash is ComparedWith.
	Template     string             `json:"template,omitempty"`
	ComparedWith string             `json:"comparedWith,omitempty"`
	Differences  []drift.Difference `json:"differences,omitempty"`
	Overrides    answer             `json:"overrides,omitzero"`
}

func digestOf(ctx context.Context, r *check.Region, source *check.Source) (digest, error) {
	fresh := digest{Template: r.Masker.Hash(source.Template.Canonical())}
	if !needsComparing(r, source.Stack, fresh) {
		return fresh, nil
	}
	b := check.OfStackSet[blueprint](r, source.Subject)
	deployed, _, err := store.Load[template.Outline](ctx, r.Store, outlineKey(r.Env, b))
	if err != nil {
		return fresh, fmt.Errorf("load its StackSet's outline: %w", err)
	}
	fresh.ComparedWith, fresh.Differences = b.Template, templateDifferences(r.Env, &deployed, outline(r.Env, source.Template))
	return fresh, nil
}

func needsComparing(r *check.Region, s *check.Stack, known digest) bool {
	wanted := check.OfStackSet[blueprint](r, s.Subject).Template
	return wanted != "" && wanted != known.Template && wanted != known.ComparedWith
}

func keepAnswer(fresh, earlier check.Remembered[digest]) digest {
	if earlier.Data.Overrides.AskedAt.After(fresh.Data.Overrides.AskedAt) {
		fresh.Data.Overrides = earlier.Data.Overrides
	}
	return fresh.Data
}

// comparison is how an instance differs from its StackSet. With only a Subject, it could not be read.
type comparison struct {
	Subject  check.Subject      `json:"subject"`
	Compared []string           `json:"compared,omitempty"`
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
func compares(s check.Subject) bool {
	return s.Instance != nil && s.Place.StackID != "" && !s.Instance.Suspended() && !deploying(s)
}

func deploying(s check.Subject) bool {
	return s.Instance != nil && (s.Instance.DetailedStatus == "PENDING" || s.Instance.DetailedStatus == "RUNNING")
}

func leftBehind(s check.Subject) bool {
	return s.Instance.Status == "OUTDATED" || s.Instance.Status == "INOPERABLE"
}

func judge(_ context.Context, r *check.Region, m *check.Memory[digest]) error {
	var open []comparison
	for s, known := range m.Ready() {
		b := check.OfStackSet[blueprint](r, s.Subject)
		c := compare(r.Env, s, b, known)
		// The StackSet may have moved on since it was read, and this stack with it.
		if overtaken := len(c.Template)+len(c.Mismatches) > 0 && s.UpdatedAt.After(b.ReadAt); overtaken || deploying(s.Subject) {
			r.Failed(s.Place, drift.Gap{}, check.Unsettled, check.Failure{Reason: "its StackSet was deploying to it during the sweep"})
			continue
		}
		if !slices.Contains(c.Compared, templatePart) {
			r.Note(s.Place, uncompared, check.Failure{Reason: cmp.Or(b.Problem, "its StackSet could not be described")})
		}
		if len(c.Mismatches) > 0 && !known.Overrides.settles(c, r.Clock.Now()) {
			open = append(open, c)
		} else {
			verdict(r.Env, r.Outcome, c, &known.Overrides)
		}
	}
	for s := range m.Unread() {
		if compares(s.Subject) {
			verdict(r.Env, r.Outcome, comparison{Subject: s.Subject}, nil)
		}
	}
	if len(open) > 0 {
		check.Hand(r, func(all *[]comparison) { *all = append(*all, open...) })
	}
	return nil
}

func compare(e check.Env, stack *check.Stack, b blueprint, known digest) comparison {
	s := stack.Subject
	c := comparison{Subject: s}
	if b.ReadAt.IsZero() {
		return c
	}
	c.Compared = []string{parametersPart}
	if b.Template != "" {
		c.Compared = append(c.Compared, templatePart)
		if known.Template != b.Template {
			c.Template = known.Differences
		}
	}
	for _, p := range stack.Parameters {
		if expected := b.Parameters[p.Key]; len(expected) > 0 && !check.Hidden(p.Value) {
			if actual := e.HashValue(p.Value); !slices.Contains(expected, actual) {
				c.Mismatches = append(c.Mismatches, mismatch{Key: p.Key, Expected: expected[0], Actual: actual})
			}
		}
	}
	slices.SortFunc(c.Mismatches, func(a, b mismatch) int { return cmp.Compare(a.Key, b.Key) })
	question := []string{s.StackSetID, stack.ChangedAt().Format(time.RFC3339Nano)}
	for _, m := range c.Mismatches {
		question = append(question, m.Key, m.Actual)
	}
	c.Question = e.Masker.Hash(question...)
	return c
}

// verdict reports on an instance. Without an answer, its parameters stay unchecked.
func verdict(e check.Env, out *check.Outcome, c comparison, overrides *answer) {
	s, differences := c.Subject, slices.Clone(c.Template)
	checked := map[string]bool{
		templatePart: slices.Contains(c.Compared, templatePart), standingPart: true,
		parametersPart: overrides != nil && slices.Contains(c.Compared, parametersPart),
	}
	if overrides != nil {
		for _, m := range overrides.unexplained(c.Mismatches) {
			differences = append(differences, valueDifference(e, m))
		}
	}
	switch {
	case len(differences) > 0:
		out.Found(new(divergedFinding(s, differences)), nil)
	case leftBehind(s) && (!checked[templatePart] || !checked[parametersPart]):
		out.Found(new(leftBehindFinding(e, s)), nil)
		checked[standingPart] = false
	}
	out.Covered(s.Place)
	for part, wasChecked := range checked {
		if !wasChecked {
			out.NotCovered(s.Place, drift.Gap{Path: part})
		}
	}
}

func valueDifference(e check.Env, m mismatch) drift.Difference {
	return drift.Difference{
		Path: valuesPath + m.Key, Type: drift.NotEqual, Expected: mask.Placeholder, Actual: mask.Placeholder, Masked: true,
		Severity: drift.Medium, Why: "a parameter has neither the StackSet's value nor a declared override's",
		Fingerprint: e.Masker.Hash(valuesPath, m.Key, m.Expected, m.Actual),
	}
}

func divergedFinding(s check.Subject, differences []drift.Difference) drift.Finding {
	f := instanceFinding(s, differences)
	f.Detail = "This stack is not what its StackSet deploys, most likely because it was updated directly."
	if leftBehind(s) {
		f.Detail = leftBehindDetail(s)
	}
	return f
}

// leftBehindFinding has an id of its own. Sharing the id would let one night without access
// replace a divergence that was found earlier, and a later change of status resolve it unseen.
func leftBehindFinding(e check.Env, s check.Subject) drift.Finding {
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

func instanceFinding(s check.Subject, differences []drift.Difference) drift.Finding {
	f := drift.NewFinding(s.Place, drift.DivergedInstance, "")
	f.PhysicalID, f.ResourceType, f.Differences = s.Place.StackID, "AWS::CloudFormation::Stack", differences
	f.RateByDifferences()
	return f
}

func leftBehindDetail(s check.Subject) string {
	reason := cmp.Or(check.Brief(s.Instance.StatusReason), "the last update did not reach it")
	return "Its StackSet left this instance behind (" + s.Instance.Status + "): " + strings.TrimSuffix(reason, ".") + "."
}
