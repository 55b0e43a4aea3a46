// Package advice says what to do about a finding. Its commands are printed, never run.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

const (
	revert = "revert"
	accept = "accept"
	ignore = "ignore"
)

// Steps lists the ways to deal with a finding: revert it, accept it where that is possible, or ignore it.
func Steps(f drift.Finding) []drift.Step {
	return append(remedies(f), ignoring(f))
}

func remedies(f drift.Finding) []drift.Step {
	switch {
	case ownedByControlTower(f):
		return []drift.Step{step(revert, "Control Tower owns this stack, so do not update it or its StackSet. "+
			"Repair it there: re-register the account's OU, or reset the landing zone.")}
	case f.Kind == drift.Modified:
		return []drift.Step{revertModified(f), step(accept, templateEdit(f))}
	case f.Kind == drift.Deleted:
		return deletedSteps(f)
	case f.Kind == drift.DivergedInstance:
		return divergedSteps(f)
	case f.Kind == drift.UnappliedInit:
		return initSteps(f)
	case f.Kind == drift.MissingReference:
		return []drift.Step{
			step(revert, "Have the parameter's owner create it again before this stack is next deployed."),
			step(accept, "Point the reference at a parameter that exists, or remove it, and "+deploy(f)+"."),
		}
	case f.Kind == drift.StaleReference:
		history := command("aws ssm get-parameter-history").option("--name", f.PhysicalID).in(f.Region)
		return []drift.Step{
			step(revert, "If the new value is a mistake, put the earlier one back.", history),
			step(accept, "To take the new value, "+deploy(f)+". A dynamic reference may need a change to its resource, such as a pinned version."),
		}
	}
	return nil
}

func ignoring(f drift.Finding) drift.Step {
	text := "If this is intended, stop reporting it."
	if f.Kind == drift.UnappliedInit {
		text = "Once the instance has the change, or does not need it, accept it. A later change is reported again."
	}
	if !usable(f.ID) || strings.HasPrefix(f.ID, "-") {
		return step(ignore, text)
	}
	return step(ignore, text, command("driftsweep ignore").words(quote(f.ID)).words("--reason '…'"))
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

// deploy says how a changed template reaches the finding's stack.
func deploy(f drift.Finding) string {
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
		step(revert, "Deploying the same template does not bring it back. Restore it under the same name, or take it out of the template, "+
			deploy(f)+", then put it back and do so again. A new resource has none of the old one's data."),
		step(accept, "Remove "+cmp.Or(f.LogicalID, "the resource")+" and what refers to it from the template, and "+deploy(f)+"."),
	}
}

func initSteps(f drift.Finding) []drift.Step {
	undo := step(accept, "If the change is not wanted, undo it in the template and "+deploy(f)+".")
	isUserData := func(d drift.Difference) bool { return d.Path == "/Properties/UserData" }
	if slices.ContainsFunc(f.Differences, isUserData) {
		return []drift.Step{step(revert, "User data runs once, so replace the instance, or make the same change on it by hand. "+
			"Steps that move into Init can be reapplied by cfn-init and a cfn-hup hook."), undo}
	}
	rerun := command("sudo /opt/aws/bin/cfn-init -v").option("--stack", f.Stack).option("--resource", f.LogicalID).in(f.Region)
	return []drift.Step{step(revert, "Replace the instance, or rerun cfn-init on it with the --configsets that its user data passes. "+
		"Add a cfn-hup hook so that later changes apply themselves.", rerun), undo}
}
