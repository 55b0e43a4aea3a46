package rules

import (
	"slices"
	"strings"
)

// Tags is a list of KEY or KEY=GLOB conditions.
type Tags []tagCondition

type tagCondition struct {
	key   string
	value Globs
}

// CompileTags checks and prepares conditions.
func CompileTags(conditions []string) (all Tags, err error) {
	for _, condition := range conditions {
		key, pattern, hasValue := strings.Cut(condition, "=")
		if !hasValue {
			pattern = "*"
		}
		value, err := CompileGlobs([]string{pattern})
		if err != nil {
			return nil, err
		}
		all = append(all, tagCondition{key, value})
	}
	return all, nil
}

// Match reports whether every condition holds.
func (t Tags) Match(tags map[string]string) bool {
	for _, condition := range t {
		if value, present := tags[condition.key]; !present || !condition.value.Match(value) {
			return false
		}
	}
	return true
}

// Reads reports whether a condition is about the given key.
func (t Tags) Reads(key string) bool {
	return slices.ContainsFunc(t, func(condition tagCondition) bool { return condition.key == key })
}
