package diverged

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

var accountID = regexp.MustCompile(`^\d{12}$`)

func steps(f drift.Finding) []drift.Step {
	where := "the StackSet's administrator account"
	if f.Admin.Account != "" {
		where = "account " + f.Admin.Account
	}
	switch {
	case hasStatus(f, "INOPERABLE"):
		return []drift.Step{advice.Step(advice.Revert, "Updates skip an inoperable instance. From "+where+
			", remove it from the StackSet with --retain-stacks, delete or repair its stack, and add it again.")}
	case hasStatus(f, "OUTDATED"):
		return []drift.Step{advice.Step(advice.Revert, "Fix what stopped the update, then deploy to this instance again from "+where+".", redeploy(f))}
	}
	keep := "Make the same change in the StackSet's template, which changes every instance."
	if !slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return !strings.HasPrefix(d.Path, "/ParameterValues/") }) {
		keep = "Declare the values for this instance with update-stack-instances --parameter-overrides, listing its existing overrides too."
	}
	return []drift.Step{
		advice.Step(advice.Revert, "Deploy the StackSet to this instance again from "+where+". Resources that only this stack has are deleted.", redeploy(f)),
		advice.Step(advice.Accept, keep),
	}
}

// hasStatus reads the status that the detail of a left-behind instance gives in brackets, before its reason.
func hasStatus(f drift.Finding, status string) bool {
	lead, _, _ := strings.Cut(f.Detail, ":")
	return strings.HasSuffix(lead, "("+status+")")
}

// redeploy passes no overrides, which keeps the declared ones. Deployment targets suit both permission models.
func redeploy(f drift.Finding) advice.Command {
	if !accountID.MatchString(f.Account) {
		return ""
	}
	c := advice.Command("aws cloudformation update-stack-instances").Option("--stack-set-name", f.StackSet).
		Option("--deployment-targets", "Accounts="+f.Account).Option("--regions", f.Region).In(f.Admin.Region)
	if f.Admin.Delegated {
		return c.Words("--call-as DELEGATED_ADMIN")
	}
	return c
}
