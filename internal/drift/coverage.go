package drift

import (
	"cmp"
	"slices"
	"strings"
)

// Check names CloudFormation's detection, or something that driftsweep does beyond it.
type Check string

// The names that stand for no check of driftsweep's own.
const (
	Detection Check = "detection"
	// OwnChecks stands in a gap that is common to all of driftsweep's own checks.
	OwnChecks Check = "own-checks"
)

// SkippedChecks are the checks that the user turned off.
type SkippedChecks []Check

// On reports whether the check should run.
func (s SkippedChecks) On(check Check) bool { return !slices.Contains(s, check) }

// Gap is a part of a stack that detection or a check did not read.
type Gap struct {
	// LogicalID is empty if the gap may be in any resource.
	LogicalID    string `json:"logicalId"`
	ResourceType string `json:"resourceType,omitempty"`
	Reason       string `json:"reason,omitempty"`
	// Check is empty for detection.
	Check Check `json:"check,omitempty"`
	// Path narrows the gap to the differences at or around it.
	Path string `json:"path,omitempty"`
}

// Coverage is what a sweep established about one stack. A finding is resolved only within it.
type Coverage struct {
	// Checks are those that ran to the end, apart from their gaps.
	Checks []Check `json:"checks,omitempty"`
	// Unreadable holds what should have been read, and NotCovered what is left out by design.
	Unreadable []Gap `json:"unreadable,omitempty"`
	NotCovered []Gap `json:"notCovered,omitempty"`
}

// Add joins two coverages of one stack, and leaves both as they were.
func (c Coverage) Add(other Coverage) Coverage {
	return Coverage{
		Checks: slices.Concat(c.Checks, other.Checks), Unreadable: slices.Concat(c.Unreadable, other.Unreadable),
		NotCovered: slices.Concat(c.NotCovered, other.NotCovered),
	}
}

// Includes reports whether a check read the given paths of a resource or, with none given, all of it.
func (c Coverage) Includes(check Check, logicalID string, paths ...string) bool {
	hides := func(g Gap) bool {
		return cmp.Or(g.Check, Detection) == check && (g.LogicalID == "" || g.LogicalID == logicalID) &&
			(g.Path == "" || len(paths) == 0 || slices.ContainsFunc(paths, func(path string) bool { return Related(g.Path, path) }))
	}
	return slices.Contains(c.Checks, check) && !slices.ContainsFunc(c.Unreadable, hides) && !slices.ContainsFunc(c.NotCovered, hides)
}

// Related reports whether two paths are the same, or one lies within the other.
func Related(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// Coverage is what detection established about the target.
func (t *Target) Coverage() Coverage {
	c := Coverage{Unreadable: t.Unreadable, NotCovered: t.NotCovered}
	if t.Depth == DepthResources && t.Status != Unchecked {
		c.Checks = []Check{Detection}
	}
	return c
}

// StackKey is short, for the documents that have an entry for every stack.
func StackKey(stackID string) string { return ShortID("s", stackID) }
