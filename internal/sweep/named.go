package sweep

import (
	"context"
	"slices"

	"driftsweep/internal/cloud"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// fewNames is as many stacks as are sooner asked for by name than found in the list of a full Region.
const fewNames = 8

// named lists the stacks that a Region is asked for by their exact names, and reports whether those are all that is wanted of it.
func (s *selection) named(r *plannedRegion) (names []string, all bool) {
	for _, p := range s.only {
		if p.Account == r.Account && p.Region == r.Region {
			names = append(names, p.Stack)
		}
	}
	if s.only != nil {
		return names, true
	}
	names = slices.DeleteFunc(slices.Clone(s.scope.Stacks), func(pattern string) bool { return rules.QuoteGlob(pattern) != pattern })
	return names, len(names) == len(s.scope.Stacks) && !s.wantsSets()
}

// byName finds a few stacks and their nested ones. At anything unexpected it gives up, and the list decides.
func (p *planner) byName(ctx context.Context, r *plannedRegion) (stacks []cloud.Stack, found bool) {
	queue, all := p.selection.named(r)
	if queue = distinct(queue); !p.Settings.Attended || !all {
		return nil, false
	}
	api, roots := p.Cloud.Stacks(r.Account, r.Region), len(queue)
	for i := 0; i < len(queue); i++ {
		if len(queue) > fewNames {
			return nil, false
		}
		stack, err := api.Get(ctx, queue[i])
		if cloud.Is(err, cloud.Gone) {
			continue
		}
		// A nested stack inherits from a root that was not asked for.
		if err != nil || i < roots && (stack.RootID != "" || stack.Name != queue[i]) {
			return nil, false
		}
		resources, err := api.Resources(ctx, stack.ID)
		if err != nil || len(resources) == 0 {
			return nil, false
		}
		for _, resource := range resources {
			if resource.Type == "AWS::CloudFormation::Stack" && resource.PhysicalID != "" {
				queue = append(queue, resource.PhysicalID)
			}
		}
		stacks = append(stacks, stack)
	}
	return stacks, true
}

// confirmMissing keeps a short list from passing a stack off as one that is not there yet.
func (p *planner) confirmMissing(ctx context.Context, r *plannedRegion, stacks []cloud.Stack) ([]cloud.Stack, error) {
	names, _ := p.selection.named(r)
	for _, name := range names {
		if !p.Settings.AllowMissing || slices.ContainsFunc(stacks, func(s cloud.Stack) bool { return s.Name == name }) {
			continue
		}
		stack, err := p.Cloud.Stacks(r.Account, r.Region).Get(ctx, name)
		if err == nil {
			stacks = append(stacks, stack)
		}
		if _, err := p.confirmed(drift.Place{Account: r.Account, Region: r.Region}, "the stack "+name, err); err != nil {
			return nil, err
		}
	}
	return stacks, nil
}

// wanted lists what must each match something: the patterns, or else the named stacks.
func (s *selection) wanted() (all []string) {
	if s.only == nil {
		return slices.Concat(s.scope.Stacks, s.scope.StackSets)
	}
	for _, p := range s.only {
		all = append(all, inFull(p.Account, p.Region, p.Stack))
	}
	return all
}

// met returns what a Region's chosen stacks, by their names, satisfy of the wanted.
func (s *selection) met(r *plannedRegion, names []string) (met []string) {
	if s.only == nil {
		return matching(s.scope.Stacks, names)
	}
	for _, name := range names {
		met = append(met, inFull(r.Account, r.Region, name))
	}
	return met
}

func inFull(account, region, stack string) string { return account + "/" + region + "/" + stack }
