package advice

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"driftsweep/internal/drift"
)

// JMESPath queries. The two warnings print only where they apply, by what the stack holds when the commands are run.
const (
	// previousValues keeps every parameter; one that is left out would fall back to its default.
	previousValues = "Stacks[0].Parameters[].{ParameterKey:ParameterKey,UsePreviousValue:`true`} || `[]`"
	resolvedAfresh = "Stacks[0].Parameters[?ResolvedValue].[`\"WARNING: this SSM parameter resolves afresh, which can ship a new image. It was:\"`,ParameterKey,ResolvedValue]"
	alsoDeleted    = "Summaries[?ChangeSetName!=`\"" + changeSetName + "\"`].[`\"WARNING: executing deletes this change set:\"`,ChangeSetName]"
)

const changeSetName = "revert-drift"

func revertModified(f drift.Finding) []drift.Step {
	const caveats = " It resets every drifted resource in the stack, cannot fix immutable properties and can undo other stacks' attachments, so read it first."
	switch {
	case isInstance(f):
		return []drift.Step{Step(Revert, "Put the expected values back on the resource itself. StackSets cannot revert drift, "+
			"deploying the same template changes nothing, and updating the instance's stack directly sets it apart from its StackSet.")}
	case f.RootStack != "":
		return changeSet("Do not update a nested stack directly. Put the expected values back on the resource, or try a drift-aware change set on the root stack "+
			"and check that it lists this resource."+caveats+" Describe each nested stack's ChangeSetId too.", f.RootStack, f.RootStack, f.Region, " --include-nested-stacks")
	}
	// The id cannot be mistaken for a stack of the same name in another account.
	return changeSet("Use a drift-aware change set."+caveats, cmp.Or(f.StackID, f.Stack), cmp.Or(f.Stack, f.StackID), f.Region, "")
}

// changeSet is one step that makes a change set and shows it, and another that executes it.
func changeSet(text, stackID, name, region, extra string) []drift.Step {
	on := func(verb, stack string) Command {
		return Command("aws cloudformation "+verb).Option("--stack-name", stack).In(region)
	}
	const named = "--change-set-name " + changeSetName
	parameters := on("describe-stacks", name).Words("--output json --query " + Quote(previousValues))
	review := Step(Revert, text,
		on("create-change-set", stackID).Words(named+" --deployment-mode REVERT_DRIFT --use-previous-template"+extra).
			Words(`--capabilities CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND --parameters "$(`+string(parameters)+`)"`),
		on("wait change-set-create-complete", name).Words(named),
		on("describe-change-set", name).Words(named+" --include-property-values"),
		on("describe-stacks", name).Words("--output text --query "+Quote(resolvedAfresh)),
		on("list-change-sets", name).Words("--output text --query "+Quote(alsoDeleted)))
	execute := Step(Revert, "Then decide. If any resource shows a Replacement of True or Conditional, is removed, or had not drifted, stop and delete the change set. "+
		"Heed any WARNING about SSM-typed parameters or the stack's other change sets. To go ahead, execute it.")
	if len(review.Commands) > 0 {
		// As a comment, it is not run by a paste of the whole advice.
		execute.Text += " Take off the # first."
		execute.Commands = []string{"# " + string(on("execute-change-set", stackID).Words(named))}
	}
	return []drift.Step{review, execute}
}

// templateEdit describes the edit that would make the template match what is there.
func templateEdit(f drift.Finding) string {
	return fmt.Sprintf("In the properties of %s, %s; then %s.", cmp.Or(f.LogicalID, "the resource"), edits(f), Deploy(f))
}

func edits(f drift.Finding) string {
	const listed = 3
	var all []string
	for _, d := range f.Differences[:min(len(f.Differences), listed)] {
		all = append(all, edit(d))
	}
	if more := len(f.Differences) - listed; more > 0 {
		all = append(all, fmt.Sprintf("match %d more", more))
	}
	return cmp.Or(strings.Join(all, ", "), "match the live values")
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
