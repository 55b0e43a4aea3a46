package rules

import (
	"cmp"
	"fmt"
	"strings"

	"driftsweep/internal/drift"
)

// Selector is one field of a drift.Match.
type Selector struct {
	// Key is the field's name in driftsweep.yaml and in reports.
	Key      string
	Patterns *[]string
	// of reads what the patterns are matched against. It is nil for those with a test of their own.
	of func(*drift.Finding) string
}

// Selectors lists the fields of a match, in the order in which rules are written.
func Selectors(m *drift.Match) []Selector {
	return []Selector{
		{"account", &m.Account, func(f *drift.Finding) string { return f.Account }},
		{"region", &m.Region, func(f *drift.Finding) string { return f.Region }},
		{"stackSet", &m.StackSet, func(f *drift.Finding) string { return cmp.Or(f.StackSet, drift.StackSetOf(f.Stack)) }},
		{"stack", &m.Stack, func(f *drift.Finding) string { return f.Stack }},
		{"type", &m.Type, func(f *drift.Finding) string { return f.ResourceType }},
		{"logicalId", &m.LogicalID, func(f *drift.Finding) string { return f.LogicalID }},
		{"constructPath", &m.ConstructPath, nil},
		{"kind", &m.Kind, func(f *drift.Finding) string { return string(f.Kind) }},
		{"path", &m.Path, nil},
		{"fingerprint", &m.Fingerprint, nil},
	}
}

// SelectsAll reports whether a match has no selector at all.
func SelectsAll(m drift.Match) bool {
	for _, selector := range Selectors(&m) {
		if len(*selector.Patterns) > 0 {
			return false
		}
	}
	return m.Expected == nil && m.Actual == nil
}

type condition struct {
	globs Globs
	of    func(*drift.Finding) string
}

// matcher is a compiled drift.Match.
type matcher struct {
	conditions                      []condition
	constructs, paths, fingerprints Globs
	expected, actual                *string
	used                            bool
}

func newMatcher(m drift.Match) (*matcher, error) {
	compiled := &matcher{expected: m.Expected, actual: m.Actual}
	var err error
	if compiled.constructs, err = compilePaths(m.ConstructPath); err != nil {
		return nil, fmt.Errorf("constructPath: %w", err)
	}
	if compiled.paths, err = compilePaths(m.Path); err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if compiled.fingerprints, err = CompileGlobs(m.Fingerprint); err != nil {
		return nil, fmt.Errorf("fingerprint: %w", err)
	}
	for _, selector := range Selectors(&m) {
		if selector.of == nil || len(*selector.Patterns) == 0 {
			continue
		}
		globs, err := CompileGlobs(*selector.Patterns)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", selector.Key, err)
		}
		compiled.conditions = append(compiled.conditions, condition{globs, selector.of})
	}
	return compiled, nil
}

// matchesResource tests everything but the path, values and fingerprint. A field that the finding lacks
// matches no pattern, so stackSet: "*" leaves ordinary stacks alone.
func (m *matcher) matchesResource(f *drift.Finding) bool {
	for _, c := range m.conditions {
		if !matchesPresent(c.globs, c.of(f)) {
			return false
		}
	}
	return m.constructs.empty() || f.ConstructPath != "" && covers(m.constructs, f.ConstructPath)
}

func matchesPresent(globs Globs, text string) bool { return text != "" && globs.Match(text) }

// matchesChange tests one difference or, given nil, a finding that has none.
func (m *matcher) matchesChange(f *drift.Finding, d *drift.Difference) bool {
	if !m.paths.empty() && (d == nil || f.Kind == drift.Deleted || !covers(m.paths, d.Path)) {
		return false
	}
	if (m.expected != nil || m.actual != nil) &&
		(d == nil || !Pinnable(d) || !pinHolds(m.expected, d.Expected, &f.Place) || !pinHolds(m.actual, d.Actual, &f.Place)) {
		return false
	}
	return m.fingerprints.empty() || matchesPresent(m.fingerprints, f.Fingerprint) ||
		// The first release gave out the likeness of a hidden value as its fingerprint.
		d != nil && (matchesPresent(m.fingerprints, d.Fingerprint) || matchesPresent(m.fingerprints, d.Likeness))
}

// covers accepts a rule's path and all below it. A difference above it is not covered, because
// it also holds changes that the rule does not name.
func covers(paths Globs, path string) bool {
	for path = rooted(path); path != ""; path = path[:strings.LastIndex(path, "/")] {
		if paths.Match(path) {
			return true
		}
	}
	return false
}
