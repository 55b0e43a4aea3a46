package drift

import (
	"cmp"
	"slices"
	"strings"
	"time"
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
	Source
}

// Resource names a gap's resource as its authors know it.
func (g Gap) Resource() string { return cmp.Or(g.Construct(), g.LogicalID) }

// Coverage is what a sweep established about one stack. A finding is resolved only within it.
type Coverage struct {
	// Checks are those that ran to the end, apart from their gaps.
	Checks []Check `json:"checks,omitempty"`
	// Unreadable holds what should have been read, and NotCovered what is left out by design.
	Unreadable []Gap   `json:"unreadable,omitempty"`
	NotCovered []Gap   `json:"notCovered,omitempty"`
	InDepth    InDepth `json:"inDepth,omitzero"`
}

// InDepth says how many resources had their live state read by driftsweep itself.
type InDepth struct {
	// Resources counts those that have something to check, and Read those of them with no gap.
	Resources int `json:"resources"`
	Read      int `json:"read"`
	// FirstSeen counts those with no earlier snapshot to compare. All the watched ones have been watched since WatchedSince.
	FirstSeen    int       `json:"firstSeen"`
	WatchedSince time.Time `json:"watchedSince,omitzero"`
	// WhyNot is set if the stack was out of reach, and says what would bring it within.
	WhyNot string `json:"whyNot,omitempty"`
}

// Live reports whether the check reads resources' live state.
func (c Check) Live() bool { return c == Check(UndeclaredAccess) || c == Check(UndeclaredChange) }

// Add joins two coverages of one stack, and leaves both as they were.
func (c Coverage) Add(other Coverage) Coverage {
	return Coverage{
		Checks: slices.Concat(c.Checks, other.Checks), Unreadable: slices.Concat(c.Unreadable, other.Unreadable),
		NotCovered: slices.Concat(c.NotCovered, other.NotCovered), InDepth: cmp.Or(c.InDepth, other.InDepth),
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

// NotReadInDepth holds the logical ids of the resources in which a live check has a gap. The empty one stands for any.
func (t *Target) NotReadInDepth() map[string]bool {
	ids := map[string]bool{}
	for _, gap := range slices.Concat(t.Unreadable, t.NotCovered) {
		if gap.Check.Live() || gap.Check == OwnChecks {
			ids[gap.LogicalID] = true
		}
	}
	return ids
}

// StackKey is short, for the documents that have an entry for every stack.
func StackKey(stackID string) string { return ShortID("s", stackID) }
