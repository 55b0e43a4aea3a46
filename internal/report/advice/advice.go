// Package advice says what to do about a finding. Its commands are printed, never run.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

// The actions of a step.
const (
	Revert = "revert"
	Accept = "accept"
	Ignore = "ignore"
)

// Steps lists the ways to deal with a finding: those of its kind, which revert or accept it, and then how to ignore it.
func Steps(f drift.Finding, kind check.Kind) []drift.Step {
	var remedies []drift.Step
	if ownedByControlTower(f) {
		remedies = []drift.Step{Step(Revert, "Control Tower owns this stack, so do not update it or its StackSet. "+
			"Repair it there: re-register the account's OU, or reset the landing zone.")}
	} else if kind.Steps != nil {
		for _, step := range kind.Steps(f) {
			remedies = append(remedies, inSource(f, step, kind.InCDK))
		}
	}
	return append(remedies, ignoring(f, cmp.Or(kind.Ignoring, "If this is intended, stop reporting it.")))
}

// Modified says how to revert or accept a change to properties that the template declares.
func Modified(f drift.Finding) []drift.Step {
	return append(revertModified(f), Step(Accept, templateEdit(f)))
}

func ignoring(f drift.Finding, text string) drift.Step {
	if !Usable(f.ID) || strings.HasPrefix(f.ID, "-") {
		return Step(Ignore, text)
	}
	return Step(Ignore, text, Command("driftsweep ignore").Words(Quote(f.ID)).Words("--reason '…'"))
}

func ownedByControlTower(f drift.Finding) bool {
	return slices.ContainsFunc([]string{f.StackSet, f.Stack, f.RootStack}, func(name string) bool {
		return strings.HasPrefix(strings.TrimPrefix(name, "StackSet-"), "AWSControlTower")
	})
}

// isInstance also recognises, by its name, the stack of a StackSet that the sweep could not see.
func isInstance(f drift.Finding) bool {
	return f.StackSet != "" || strings.HasPrefix(cmp.Or(f.RootStack, f.Stack), "StackSet-")
}

// Deploy says how a changed template reaches the finding's stack.
func Deploy(f drift.Finding) string {
	switch {
	case isInstance(f):
		return "update the StackSet, which changes every instance"
	case f.RootStack != "":
		return "deploy the root stack " + f.RootStack
	}
	return "deploy"
}

// Deleted says how to bring a resource back, or let it go.
func Deleted(f drift.Finding) []drift.Step {
	source := "template"
	if f.ConstructPath != "" {
		source = "app"
	}
	return []drift.Step{
		Step(Revert, "Deploying the same "+source+" does not bring it back. Restore it under the same name, or take it out of the "+source+", "+
			Deploy(f)+", then put it back and do so again. A new resource has none of the old one's data."),
		Step(Accept, "Remove "+cmp.Or(f.LogicalID, "the resource")+" and what refers to it from the template, and "+Deploy(f)+"."),
	}
}
