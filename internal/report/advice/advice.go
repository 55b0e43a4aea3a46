// Package advice says what to do about a finding. Its commands are printed, never run.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

// The actions of a step.
const (
	Revert = "revert"
	Accept = "accept"
	Ignore = "ignore"
)

// Steps lists the ways to deal with a finding: revert it, accept it where that is possible, or ignore it.
func Steps(f drift.Finding) []drift.Step {
	return append(remedies(f), ignoring(f))
}

func remedies(f drift.Finding) []drift.Step {
	switch {
	case ownedByControlTower(f):
		return []drift.Step{Step(Revert, "Control Tower owns this stack, so do not update it or its StackSet. "+
			"Repair it there: re-register the account's OU, or reset the landing zone.")}
	case f.Kind == drift.Modified:
		return append(revertModified(f), Step(Accept, templateEdit(f)))
	case f.Kind == drift.Deleted:
		return deletedSteps(f)
	case f.Kind == drift.DivergedInstance:
		return divergedSteps(f)
	case f.Kind == drift.UnappliedInit:
		return initSteps(f)
	case f.Kind == drift.MissingReference:
		return []drift.Step{
			Step(Revert, "Have the parameter's owner create it again before this stack is next deployed."),
			Step(Accept, "Point the reference at a parameter that exists, or remove it, and "+Deploy(f)+"."),
		}
	case f.Kind == drift.StaleReference:
		history := Command("aws ssm get-parameter-history").Option("--name", f.PhysicalID).In(f.Region)
		return []drift.Step{
			Step(Revert, "If the new value is a mistake, put the earlier one back.", history),
			Step(Accept, "To take the new value, "+Deploy(f)+". A dynamic reference may need a change to its resource, such as a pinned version."),
		}
	}
	return nil
}

func ignoring(f drift.Finding) drift.Step {
	text := "If this is intended, stop reporting it."
	if f.Kind == drift.UnappliedInit {
		text = "Once the instance has the change, or does not need it, accept it. A later change is reported again."
	}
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

func deletedSteps(f drift.Finding) []drift.Step {
	return []drift.Step{
		Step(Revert, "Deploying the same template does not bring it back. Restore it under the same name, or take it out of the template, "+
			Deploy(f)+", then put it back and do so again. A new resource has none of the old one's data."),
		Step(Accept, "Remove "+cmp.Or(f.LogicalID, "the resource")+" and what refers to it from the template, and "+Deploy(f)+"."),
	}
}

func initSteps(f drift.Finding) []drift.Step {
	undo := Step(Accept, "If the change is not wanted, undo it in the template and "+Deploy(f)+".")
	isUserData := func(d drift.Difference) bool { return d.Path == "/Properties/UserData" }
	if slices.ContainsFunc(f.Differences, isUserData) {
		return []drift.Step{Step(Revert, "User data runs once, so replace the instance, or make the same change on it by hand. "+
			"Steps that move into Init can be reapplied by cfn-init and a cfn-hup hook."), undo}
	}
	rerun := Command("sudo /opt/aws/bin/cfn-init -v").Option("--stack", f.Stack).Option("--resource", f.LogicalID).In(f.Region)
	return []drift.Step{Step(Revert, "Replace the instance, or rerun cfn-init on it with the --configsets that its user data passes. "+
		"Add a cfn-hup hook so that later changes apply themselves.", rerun), undo}
}
