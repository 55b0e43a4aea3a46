package rules

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

// decision is what the rules say about one difference, or about a finding that has none.
type decision struct {
	// by is empty for a change that is kept.
	by drift.Suppressor
	// severity is empty unless a rule overrides it.
	severity drift.Severity
	reason   string
}

// Apply splits a finding into the part that stays open, if any, and the parts that are set aside,
// one for each reason. It leaves its argument alone.
func (s *Set) Apply(f drift.Finding) (kept *drift.Finding, suppressed []drift.Finding) {
	relevant := s.relevantTo(&f)
	if len(f.Differences) == 0 {
		return relevant.applyToWhole(f)
	}
	var open []drift.Difference
	touched := false
	for _, d := range f.Differences {
		verdict := relevant.decide(&f, &d)
		touched = touched || verdict != decision{}
		if verdict.by != "" {
			suppressed = setAside(suppressed, f, d, verdict)
			continue
		}
		if verdict.severity != "" {
			d.Severity, d.Why = verdict.severity, verdict.reason
		}
		open = append(open, d)
	}
	for i := range suppressed {
		rerate(&suppressed[i])
		for j := range suppressed[i].Differences {
			suppressed[i].Differences[j].Why = suppressed[i].Reason
		}
	}
	if len(open) == 0 {
		return nil, suppressed
	}
	f.Differences = open
	if touched {
		rerate(&f)
	}
	return &f, suppressed
}

// relevantTo narrows the set to the rules that select this resource. Their matchers stay shared.
func (s *Set) relevantTo(f *drift.Finding) Set {
	relevant := Set{presets: s.presets}
	for i := range s.ignore {
		if s.ignore[i].matchesResource(f) {
			relevant.ignore = append(relevant.ignore, s.ignore[i])
		}
	}
	for i := range s.severity {
		if s.severity[i].matchesResource(f) {
			relevant.severity = append(relevant.severity, s.severity[i])
		}
	}
	return relevant
}

func (s *Set) applyToWhole(f drift.Finding) (*drift.Finding, []drift.Finding) {
	verdict := s.decide(&f, nil)
	if verdict.by != "" {
		return nil, []drift.Finding{suppressedCopy(f, verdict)}
	}
	if verdict.severity != "" {
		f.Severity, f.Why = verdict.severity, verdict.reason
	}
	return &f, nil
}

// decide takes the first ignore rule that matches, else a preset, else the first override.
// It tries them all, so that a rule behind another is not called unused.
func (s *Set) decide(f *drift.Finding, d *drift.Difference) decision {
	var override, ignored, preset decision
	for _, rule := range s.severity {
		if rule.matchesChange(f, d) {
			rule.used = true
			override = cmp.Or(override, decision{severity: rule.Severity, reason: rule.explanation()})
		}
	}
	severity := cmp.Or(override.severity, f.Severity)
	if d != nil {
		severity = cmp.Or(override.severity, d.Severity, f.Severity)
	}
	for _, rule := range s.ignore {
		if !rule.matchesChange(f, d) {
			continue
		}
		rule.used = true
		if rule.UpTo == "" || severity.Rank() <= rule.UpTo.Rank() {
			ignored = cmp.Or(ignored, decision{by: drift.ByRule, reason: rule.explanation()})
		}
	}
	if d != nil && d.Preset != "" && slices.Contains(s.presets, d.Preset) {
		preset = decision{by: drift.ByPreset, reason: PresetReason(d.Preset)}
	}
	return cmp.Or(ignored, preset, override)
}

// PresetReason is the reason that a report gives for what a preset sets aside.
func PresetReason(name string) string { return "the " + name + " preset is on" }

// AcceptedUnreadable begins the reason of a gap that the user has accepted. The rule's own follows.
const AcceptedUnreadable = "accepted as unreadable: "

func (r ignoreRule) explanation() string { return Reason(r.IgnoreRule) }

// Reason is the reason that a report gives for what a rule sets aside.
func Reason(r drift.IgnoreRule) string {
	var terms []string
	for _, term := range [][2]string{{"until ", r.Until}, {"by ", r.By}, {"ticket ", r.Ticket}} {
		if term[1] != "" {
			terms = append(terms, term[0]+term[1])
		}
	}
	if len(terms) == 0 {
		return r.Reason
	}
	return r.Reason + " (" + strings.Join(terms, ", ") + ")"
}

func (r severityRule) explanation() string {
	text := "rated " + string(r.Severity) + " by a rule"
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}

func setAside(suppressed []drift.Finding, f drift.Finding, d drift.Difference, verdict decision) []drift.Finding {
	i := slices.IndexFunc(suppressed, func(s drift.Finding) bool {
		return s.SuppressedBy == verdict.by && s.Reason == verdict.reason
	})
	if i < 0 {
		i, suppressed = len(suppressed), append(suppressed, suppressedCopy(f, verdict))
	}
	suppressed[i].Differences = append(suppressed[i].Differences, d)
	return suppressed
}

func suppressedCopy(f drift.Finding, verdict decision) drift.Finding {
	f.Differences, f.NextSteps = []drift.Difference{}, nil
	f.SuppressedBy, f.Reason = verdict.by, verdict.reason
	return f
}

// rerate rates a finding by the differences it has left. Some checks rate only the finding, and
// a difference without a rating of its own keeps that one.
func rerate(f *drift.Finding) {
	severity, why := f.Severity, f.Why
	f.RateByDifferences()
	unrated := slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Severity == "" })
	if unrated && severity.Rank() > f.Severity.Rank() {
		f.Severity, f.Why = severity, why
	}
}
