package rules

import (
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Masker returns the masker for this key that follows the reveal rules. An invalid rule reveals nothing.
func Masker(key []byte, r drift.Rules) mask.Masker {
	var matchers []*matcher
	for _, rule := range r.Reveal {
		if m, err := newMatcher(rule.Match); err == nil {
			matchers = append(matchers, m)
		}
	}
	if len(matchers) == 0 {
		return mask.New(key)
	}
	return mask.New(key).Revealing(func(f *drift.Finding, path string) bool {
		return slices.ContainsFunc(matchers, func(m *matcher) bool { return m.matchesResource(f) && covers(m.paths, path) })
	})
}
