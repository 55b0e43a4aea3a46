// Package check runs driftsweep's own checks, which find the drift that CloudFormation cannot see.
// Each check is a Check in a package below this one, listed in package all. Checks only read.
package check

import (
	"context"
	"slices"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// Check is one thing that driftsweep does beyond CloudFormation's detection. Its steps are optional, and are
// listed in the order in which a sweep takes them. A step's error is the store's or the context's: a failed AWS
// call goes into the Outcome instead.
type Check struct {
	// Name also names the check's memory. Users turn a check off kind by kind or, if it has no kinds, by this name.
	Name  drift.Check
	Kinds []Kind
	// Probes are harmless calls that show whether the check has its permissions. Nothing is called absent.
	Probes func(ctx context.Context, aws cloud.Provider, account, region, absent string) []error

	// Focuses means that the steps can keep to a Focus, and so take part in rechecks.
	Focuses bool

	// StackSet runs as a StackSet is planned. What it returns is stored, for OfStackSet.
	StackSet func(ctx context.Context, env Env, name string, detail cloud.StackSetDetail) (any, error)
	// Region goes through the stacks of one account and Region, while their detections run.
	Region Visitor
	// Detected sees detection's rows for one stack as they arrive, before they are masked.
	Detected func(env Env, place drift.Place, rows []drift.Resource, out *Outcome)
	// Conclude runs in the summary, when every Region and every detection has finished.
	Conclude func(ctx context.Context, s *Sweep) error
	// Sources knows the names in an account and Region that people gave their resources. It runs before the user's rules.
	Sources func(ctx context.Context, env Env, account, region string) (Sources, error)
	// Explain adds to the findings that the user's rules have left open.
	Explain func(ctx context.Context, s *Sweep, findings []drift.Finding)
}

// Kind is a kind of finding, with all that the rest of driftsweep needs to know about it.
type Kind struct {
	Name drift.Kind
	// Title words a finding, given its resource as in "Jobs (SQS::Queue)".
	Title func(f *drift.Finding, resource string) string
	// Steps says how to revert or accept a finding. Ignoring rewords the step that ignores it.
	Steps    func(f drift.Finding) []drift.Step
	Ignoring string
	// InCDK says what to change in a CDK app to accept a finding, and takes the place of a template edit.
	InCDK func(f drift.Finding) string
	// PartOf names the part of the check that a difference comes from, to be compared with the paths of gaps.
	// Without it, that is the difference's own path.
	PartOf func(d drift.Difference) string
	// Culprit says what to look for in CloudTrail. Without it, nothing is looked up.
	Culprit func(f *drift.Finding) *Culprit
}

// Culprit describes the call behind a finding. The zero value is any call that fits its resource and differences.
type Culprit struct {
	Deletion bool
	// Calls are the only ones that can have caused it.
	Calls []string
	// On is the resource that the call was made on, if that is not the finding's own.
	On drift.Holder
	// Shared means that the resource is outside the stack, so that several findings can have one cause.
	Shared bool
}

// List is some checks.
type List []Check

// Names lists what the user can turn off.
func (l List) Names() (names []drift.Check) {
	for _, c := range l {
		names = append(names, c.switches()...)
	}
	return names
}

func (c Check) switches() (names []drift.Check) {
	if len(c.Kinds) == 0 {
		return []drift.Check{c.Name}
	}
	for _, kind := range c.Kinds {
		// Detection is what a sweep is, so it cannot be turned off.
		if !kind.Name.Native() {
			names = append(names, drift.Check(kind.Name))
		}
	}
	return names
}

// On leaves out the checks that are wholly turned off.
func (l List) On(skip drift.SkippedChecks) List {
	return slices.DeleteFunc(slices.Clone(l), func(c Check) bool {
		return c.Name != drift.Detection && !slices.ContainsFunc(c.switches(), skip.On)
	})
}

// Kinds lists every kind of finding.
func (l List) Kinds() (names []drift.Kind) {
	for _, c := range l {
		for _, kind := range c.Kinds {
			names = append(names, kind.Name)
		}
	}
	return names
}

// Kind finds a kind and its check. Both are zero for a kind that a later release stored.
func (l List) Kind(name drift.Kind) (Kind, drift.Check) {
	for _, c := range l {
		for _, kind := range c.Kinds {
			if kind.Name == name {
				return kind, c.Name
			}
		}
	}
	return Kind{}, ""
}

// Clears reports whether a stack's coverage shows that a finding which was not found again has ended.
func (l List) Clears(coverage drift.Coverage, f *drift.Finding) bool {
	kind, check := l.Kind(f.Kind)
	parts := make([]string, len(f.Differences))
	for i, d := range f.Differences {
		if parts[i] = d.Path; kind.PartOf != nil {
			parts[i] = kind.PartOf(d)
		}
	}
	return coverage.Includes(check, f.LogicalID, parts...)
}
