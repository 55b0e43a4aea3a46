package advice

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"driftsweep/internal/drift"
)

// previousValues is a JMESPath query that keeps every parameter; one that is left out would fall back to its default.
const previousValues = "Stacks[0].Parameters[].{ParameterKey:ParameterKey,UsePreviousValue:`true`} || `[]`"

func revertModified(f drift.Finding) drift.Step {
	const caveats = " It resets every drifted resource in the stack, cannot fix immutable properties and can undo other stacks' attachments, so read it first."
	switch {
	case isInstance(f):
		return Step(Revert, "Put the expected values back on the resource itself. StackSets cannot revert drift, "+
			"deploying the same template changes nothing, and updating the instance's stack directly sets it apart from its StackSet.")
	case f.RootStack != "":
		return Step(Revert, "Do not update a nested stack directly. Put the expected values back on the resource, or try a drift-aware change set on the root stack "+
			"and check that it lists this resource."+caveats, changeSet(f.RootStack, f.RootStack, f.Region, " --include-nested-stacks")...)
	}
	// The id cannot be mistaken for a stack of the same name in another account.
	return Step(Revert, "Use a drift-aware change set."+caveats, changeSet(cmp.Or(f.StackID, f.Stack), cmp.Or(f.Stack, f.StackID), f.Region, "")...)
}

func changeSet(stackID, name, region, extra string) []Command {
	on := func(verb, stack string) Command {
		return Command("aws cloudformation "+verb).Option("--stack-name", stack).In(region)
	}
	const named = "--change-set-name revert-drift"
	parameters := on("describe-stacks", name).Words("--output json --query " + Quote(previousValues))
	return []Command{
		on("create-change-set", stackID).Words(named + " --deployment-mode REVERT_DRIFT --use-previous-template" + extra).
			Words(`--capabilities CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND --parameters "$(` + string(parameters) + `)"`),
		on("describe-change-set", name).Words(named),
		on("execute-change-set", name).Words(named),
	}
}

// templateEdit describes the edit that would make the template match what is there.
func templateEdit(f drift.Finding) string {
	const listed = 3
	var edits []string
	for _, d := range f.Differences[:min(len(f.Differences), listed)] {
		edits = append(edits, edit(d))
	}
	if more := len(f.Differences) - listed; more > 0 {
		edits = append(edits, fmt.Sprintf("match %d more", more))
	}
	return fmt.Sprintf("In the properties of %s, %s; then %s.",
		cmp.Or(f.LogicalID, "the resource"), cmp.Or(strings.Join(edits, ", "), "match the live values"), Deploy(f))
}

func edit(d drift.Difference) string {
	const longest = 60
	path, value := strings.TrimPrefix(d.Path, "/"), d.Actual
	if d.Masked || d.Cut || !Usable(value) || utf8.RuneCountInString(value) > longest {
		value = "the live value"
	}
	switch d.Type {
	case drift.Remove:
		return "remove " + path
	case drift.Add:
		return "add " + value + " at " + path
	}
	return "set " + path + " to " + value
}
