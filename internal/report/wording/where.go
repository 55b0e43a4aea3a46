package wording

import (
	"cmp"
	"slices"

	"driftsweep/internal/drift"
)

// fewNames is how many stacks, Regions or accounts a line names before it counts the rest.
const fewNames = 3

// Account names an account as people know it, with its id.
func Account(p *drift.Place) string {
	if p.AccountName == "" {
		return name(p.Account)
	}
	return Line(p.AccountName, 50) + " (" + name(p.Account) + ")"
}

// Place names one stack or StackSet instance.
func Place(p *drift.Place) string { return where([]*drift.Place{p}) }

// where sums up any number of places: "StackSet baseline in us-east-1, 400 accounts: a, b, c and 397 more".
func where(places []*drift.Place) string {
	sets := distinct(places, func(p *drift.Place) string { return p.StackSet })
	stacks := distinct(places, ownStack)
	regions := distinct(places, func(p *drift.Place) string { return p.Region })
	slices.Sort(regions)

	what := Join(" and ", some(sets, "StackSet"), some(stacks, "stack"))
	if p := places[0]; len(places) == 1 && p.RootStack != "" && p.StackSet == "" {
		what += " (nested in " + name(p.RootStack) + ")"
	}
	inRegions := List(regions, fewNames)
	if len(regions) > fewNames {
		inRegions = Count(len(regions), "Region")
	}
	return Join(", ", Join(" in ", what, inRegions), accounts(distinct(places, Account)))
}

// ownStack leaves out an instance's stack, whose name is the StackSet's plus a random id.
func ownStack(p *drift.Place) string {
	if p.StackSet != "" {
		return ""
	}
	return p.Stack
}

func some(names []string, noun string) string {
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return noun + " " + name(names[0])
	case len(names) <= fewNames:
		return noun + "s " + List(names, fewNames)
	}
	return Count(len(names), noun) + " (" + List(names, fewNames) + ")"
}

// accounts always gives the count, which is what tells one slip from a change across the organization.
func accounts(labels []string) string {
	if len(labels) < 2 {
		return some(labels, "account")
	}
	return Count(len(labels), "account") + ": " + List(labels, fewNames)
}

func placesOfFindings(findings []*drift.Finding) []*drift.Place {
	places := make([]*drift.Place, len(findings))
	for i, f := range findings {
		places[i] = &f.Place
	}
	return places
}

func placesOfTargets(targets []*drift.Target) []*drift.Place {
	places := make([]*drift.Place, len(targets))
	for i, t := range targets {
		places[i] = &t.Place
	}
	return places
}

// targetNoun is "stack" unless the target is a whole account, Region or StackSet.
func targetNoun(t *drift.Target) string {
	switch {
	case t.Stack != "", t.Status != drift.Unchecked:
		return "stack"
	case t.StackSet != "" && t.Admin.Account != "" && t.Account != t.Admin.Account:
		return "stack"
	}
	return "target"
}

// Source names a deployment, or else the tool.
func Source(deployment string) string { return cmp.Or(name(deployment), "driftsweep") }
