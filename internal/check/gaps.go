package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// The codes of this package's notes. A denial adds deniedSuffix to its code.
const (
	noteStacksUnread     = "examine-stacks-unread"
	noteTemplateUnread   = "examine-template-unread"
	noteUnsettled        = "examine-unsettled"
	noteOutOfTime        = "examine-out-of-time"
	noteMemoryUnreadable = "examine-memory-unreadable"
	noteUnreachable      = "instance-unreachable"
	noteNoBaseline       = "instance-template-uncompared"
	noteOverridesUnread  = "instance-overrides-unread"
	noteUnresolved       = "reference-unresolved"
	noteEntriesUnread    = "reference-parameters-unread"
	noteImportersUnread  = "dependents-unread"

	deniedSuffix = "-denied"
	outOfTime    = "the sweep ran out of time"
)

// describe words a note, given a count such as "3 stacks".
func describe(code, stacks string) string {
	switch strings.TrimSuffix(code, deniedSuffix) {
	case noteStacksUnread:
		return stacks + " could not be described, so only CloudFormation's own detection applies there"
	case noteTemplateUnread:
		return "The template or resources of " + stacks + " could not be read, so only CloudFormation's own detection applies there"
	case noteUnsettled:
		return "The checks beyond CloudFormation's detection left out " + stacks + " with an unfinished deployment"
	case noteMemoryUnreadable:
		return "Unapplied Init changes and stale dynamic references were not checked in " + stacks
	case noteUnreachable:
		return "Divergence from the StackSet was not checked for " + stacks + " in accounts or Regions that this sweep does not read"
	case noteNoBaseline:
		return "The template of " + stacks + " could not be compared with the StackSet's"
	case noteOverridesUnread:
		return "The parameters of " + stacks + " differ from the StackSet's and were not judged, because the declared overrides were not read"
	case noteUnresolved:
		return "Some Parameter Store references in " + stacks + " could not be worked out and were not checked"
	case noteEntriesUnread:
		return "Parameter Store references in " + stacks + " were not checked"
	case noteImportersUnread:
		return "The importers of " + stacks + " with findings were not all looked up"
	}
	return "The checks beyond CloudFormation's detection did not finish for " + stacks
}

// gap counts the stacks that went unchecked for one sort of reason, and keeps one example.
type gap struct {
	Stacks  int    `json:"stacks"`
	Example string `json:"example,omitempty"`
}

// gaps is keyed by note code.
type gaps map[string]gap

// failure is a failed AWS call, in a form that can be stored.
type failure struct {
	Reason string `json:"reason"`
	Denied bool   `json:"denied,omitempty"`
}

func failureOf(err error) failure {
	return failure{Reason: brief(err.Error()), Denied: denied(err)}
}

func denied(err error) bool {
	return cloud.Is(err, cloud.Denied) || cloud.Is(err, cloud.NoRole) || cloud.Is(err, cloud.BadCredentials)
}

// brief makes a reason from AWS fit for a report.
func brief(reason string) string {
	const longest = 400
	shown, _ := mask.Excerpt(strings.Join(strings.Fields(mask.Text(reason)), " "), "", longest)
	return shown
}

func (g *gaps) add(code string, place drift.Place, reason string) {
	example := fmt.Sprintf("%s in %s %s", place.Stack, place.Account, place.Region)
	if reason != "" {
		example += ": " + reason
	}
	g.merge(gaps{code: {Stacks: 1, Example: example}})
}

func (g *gaps) addFailure(code string, place drift.Place, f failure) {
	if f.Denied {
		code += deniedSuffix
	}
	g.add(code, place, f.Reason)
}

// merge keeps the least example, so that the note does not depend on the order of the work.
func (g *gaps) merge(other gaps) {
	for code, added := range other {
		if known, ok := (*g)[code]; ok {
			added = gap{Stacks: known.Stacks + added.Stacks, Example: min(known.Example, added.Example)}
		}
		put(g, code, added)
	}
}

func (g gaps) notes() []drift.Note {
	var notes []drift.Note
	for _, code := range slices.Sorted(maps.Keys(g)) {
		stacks, lead := "1 stack", ""
		if g[code].Stacks != 1 {
			stacks, lead = fmt.Sprintf("%d stacks", g[code].Stacks), "such as "
		}
		notes = append(notes, drift.Note{
			Code:    code,
			Text:    fmt.Sprintf("%s (%s%s).", describe(code, stacks), lead, strings.TrimSuffix(g[code].Example, ".")),
			Warning: code == noteMemoryUnreadable || strings.HasSuffix(code, deniedSuffix),
		})
	}
	return notes
}
