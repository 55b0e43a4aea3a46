// Package rules applies the user's presets, ignore rules and severity overrides to findings.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
)

// The codes of the notes that a Set gives.
const (
	NoteExpired = "rule-expired"
	NoteUnused  = "rule-unused"
)

// Set is the rules in force at one moment. It remembers which have matched, so it is not safe
// for concurrent use.
type Set struct {
	presets  []string
	ignore   []ignoreRule
	severity []severityRule
	expired  []drift.IgnoreRule
}

type ignoreRule struct {
	drift.IgnoreRule
	*matcher
}

type severityRule struct {
	drift.SeverityRule
	*matcher
}

// Compile checks the rules and leaves out those that expired before now.
func Compile(r drift.Rules, now time.Time) (*Set, error) {
	set := &Set{presets: slices.Clone(r.Presets)}
	for _, name := range r.Presets {
		if !slices.Contains(PresetNames(), name) {
			return nil, fmt.Errorf("%q is not a preset: use %s", name, strings.Join(PresetNames(), ", "))
		}
	}
	for _, rule := range r.Ignore {
		if err := set.addIgnore(rule, now); err != nil {
			return nil, fmt.Errorf("%s: %w", describe("ignore", rule.Line, rule.Reason), err)
		}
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

func (s *Set) addIgnore(rule drift.IgnoreRule, now time.Time) error {
	m, err := newMatcher(rule.Match)
	switch {
	case err != nil:
		return err
	case SelectsAll(rule.Match):
		return errors.New("it would hide every finding: give it a selector such as stack or path")
	case strings.TrimSpace(rule.Reason) == "":
		return errors.New("it needs a reason")
	}
	if rule.Until != "" {
		lastDay, err := time.Parse(time.DateOnly, rule.Until)
		if err != nil {
			return fmt.Errorf("until %q is not a date: write it as YYYY-MM-DD", rule.Until)
		}
		if !now.Before(lastDay.AddDate(0, 0, 1)) {
			s.expired = append(s.expired, rule)
			return nil
		}
	}
	s.ignore = append(s.ignore, ignoreRule{rule, m})
	return nil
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
		Presets: append([]string{}, s.presets...), Ignore: []drift.IgnoreRule{}, Severity: []drift.SeverityRule{},
	}
	for _, rule := range s.ignore {
		inForce.Ignore = append(inForce.Ignore, rule.IgnoreRule)
	}
	for _, rule := range s.severity {
		inForce.Severity = append(inForce.Severity, rule.SeverityRule)
	}
	return inForce
}

// Notes mentions the expired rules and, if asked, those that have matched nothing so far.
// Ask only after a sweep that was wide enough for that to mean something.
func (s *Set) Notes(mentionUnused bool) []drift.Note {
	var notes []drift.Note
	for _, rule := range s.expired {
		notes = append(notes, drift.Note{Code: NoteExpired, Warning: true, Text: fmt.Sprintf(
			"The %s expired after %s and no longer applies. Remove it or extend it.",
			describe("ignore", rule.Line, rule.Reason), rule.Until)})
	}
	noteIfUnused := func(m *matcher, description string) {
		if mentionUnused && !m.used {
			notes = append(notes, drift.Note{Code: NoteUnused, Text: "The " + description + " matches nothing."})
		}
	}
	for _, rule := range s.ignore {
		noteIfUnused(rule.matcher, describe("ignore", rule.Line, rule.Reason))
	}
	for _, rule := range s.severity {
		noteIfUnused(rule.matcher, describe("severity", rule.Line, rule.Reason))
	}
	return notes
}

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
