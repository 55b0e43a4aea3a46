// Package rules applies the user's presets, ignore rules and severity overrides to findings.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
)

// Set is the rules in force at one moment. It remembers which have matched, so it is not safe
// for concurrent use.
type Set struct {
	now        time.Time
	presets    []string
	ignore     []ignoreRule
	severity   []severityRule
	unreadable []ignoreRule
	reveal     []drift.RevealRule
	expired    []ignoreRule
}

type ignoreRule struct {
	drift.IgnoreRule
	*matcher
	// section is where the file has the rule: ignore or unreadable.
	section string
}

type severityRule struct {
	drift.SeverityRule
	*matcher
}

// Compile checks the rules and leaves out those that expired before now.
func Compile(r drift.Rules, now time.Time) (*Set, error) {
	set := &Set{now: now, presets: slices.Clone(r.Presets), reveal: r.Reveal}
	for _, name := range r.Presets {
		if !slices.Contains(PresetNames(), name) {
			return nil, fmt.Errorf("%q is not a preset: use %s", name, strings.Join(PresetNames(), ", "))
		}
	}
	var err error
	if set.ignore, err = set.current("ignore", r.Ignore, now); err != nil {
		return nil, err
	}
	if set.unreadable, err = set.current("unreadable", r.Unreadable, now); err != nil {
		return nil, err
	}
	for _, rule := range r.Severity {
		if err := set.addSeverity(rule); err != nil {
			return nil, fmt.Errorf("%s: %w", describe("severity", rule.Line, rule.Reason), err)
		}
	}
	return set, nil
}

// PresetNames lists the names that Rules.Presets may hold.
func PresetNames() []string {
	var names []string
	for _, preset := range judge.Presets() {
		names = append(names, preset.Name)
	}
	return names
}

// current compiles a section's rules, and puts the expired ones aside.
func (s *Set) current(section string, all []drift.IgnoreRule, now time.Time) ([]ignoreRule, error) {
	var current []ignoreRule
	for _, given := range all {
		rule := ignoreRule{IgnoreRule: given, section: section}
		if err := rule.compile(); err != nil {
			return nil, fmt.Errorf("%s: %w", rule.describe(), err)
		}
		if rule.endsBefore(now) {
			s.expired = append(s.expired, rule)
		} else {
			current = append(current, rule)
		}
	}
	return current, nil
}

func (r *ignoreRule) compile() (err error) {
	r.matcher, err = newMatcher(r.Match)
	switch {
	case err != nil:
		return err
	case SelectsAll(r.Match):
		return errors.New("it would hide every finding: give it a selector such as stack or path")
	case strings.TrimSpace(r.Reason) == "":
		return errors.New("it needs a reason")
	}
	if _, err := time.Parse(time.DateOnly, r.Until); err != nil && r.Until != "" {
		return fmt.Errorf("until %q is not a date: write it as YYYY-MM-DD", r.Until)
	}
	return nil
}

func (r ignoreRule) endsBefore(t time.Time) bool {
	return r.Until != "" && r.Until < t.UTC().Format(time.DateOnly)
}

// AcceptsUnreadable reports whether the user has accepted that a resource cannot be read, and why.
// With no logical id or type, only a rule that selects by place alone can match.
func (s *Set) AcceptsUnreadable(place drift.Place, logicalID, resourceType string) (reason string, ok bool) {
	f := drift.Finding{Place: place, LogicalID: logicalID, ResourceType: resourceType}
	for _, rule := range s.unreadable {
		if rule.matchesResource(&f) {
			rule.used, reason = true, cmp.Or(reason, rule.explanation())
		}
	}
	return reason, reason != ""
}

func (s *Set) addSeverity(rule drift.SeverityRule) error {
	m, err := newMatcher(rule.Match)
	if err != nil {
		return err
	}
	if rule.Severity, err = drift.ParseSeverity(string(rule.Severity)); err != nil {
		return err
	}
	s.severity = append(s.severity, severityRule{rule, m})
	return nil
}

// InForce returns the rules that Apply uses, for the record.
func (s *Set) InForce() drift.Rules {
	inForce := drift.Rules{
		Presets: append([]string{}, s.presets...), Ignore: []drift.IgnoreRule{}, Severity: []drift.SeverityRule{}, Reveal: s.reveal,
	}
	for _, rule := range s.unreadable {
		inForce.Unreadable = append(inForce.Unreadable, rule.IgnoreRule)
	}
	for _, rule := range s.ignore {
		inForce.Ignore = append(inForce.Ignore, rule.IgnoreRule)
	}
	for _, rule := range s.severity {
		inForce.Severity = append(inForce.Severity, rule.SeverityRule)
	}
	return inForce
}

func (r ignoreRule) describe() string { return describe(r.section, r.Line, r.Reason) }

func describe(section string, line int, reason string) string {
	text := section + " rule"
	if line > 0 {
		text += fmt.Sprintf(" at line %d", line)
	}
	if reason != "" {
		text += fmt.Sprintf(" (%q)", reason)
	}
	return text
}
