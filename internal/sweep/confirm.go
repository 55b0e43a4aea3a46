package sweep

import (
	"context"
	"slices"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state"
)

// A list can come back empty or short without an error. So nothing that the record knows is taken for gone until
// AWS says so by name, and a list that is caught out leaves a gap, since it may lack more.

// listStacks lists a Region's stacks, with any recorded ones that the list left out.
func (p *planner) listStacks(ctx context.Context, r *plannedRegion, open []drift.Place) ([]cloud.Stack, error) {
	api := p.Cloud.Stacks(r.Account, r.Region)
	stacks, err := p.findStacks(ctx, r)
	if err != nil {
		return nil, err
	}
	answered := map[string]bool{}
	for _, stack := range stacks {
		answered[stack.ID] = true
	}
	expected := slices.Clone(open)
	for _, id := range p.record.Stacks(state.At{Account: r.Account, Region: r.Region}) {
		expected = append(expected, drift.PlaceOf(id))
	}
	for _, place := range expected {
		if answered[place.StackID] || !p.selection.covers(place) {
			continue
		}
		answered[place.StackID] = true
		stack, err := api.Get(ctx, place.StackID)
		if err == nil {
			stacks = append(stacks, stack)
		}
		if gone, err := p.confirmed(drift.Place{Account: r.Account, Region: r.Region}, "the stack "+place.Stack, err); err != nil {
			return nil, err
		} else if gone {
			p.edit(func() { p.Gone[place.StackID] = stackDeleted })
		}
	}
	return stacks, nil
}

func (p *planner) findStacks(ctx context.Context, r *plannedRegion) (stacks []cloud.Stack, err error) {
	if stacks, found := p.byName(ctx, r); found {
		return stacks, nil
	}
	api := p.Cloud.Stacks(r.Account, r.Region)
	needsTags := len(p.Settings.Scope.Tags) > 0 || p.owners.ReadsTags()
	if !needsTags {
		stacks, err = api.List(ctx)
	}
	// Only this slower call has tags. It is a second opinion on an empty Region too.
	if err == nil && len(stacks) == 0 {
		if stacks, err = api.Describe(ctx); cloud.Is(err, cloud.Denied) && !needsTags {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	return p.confirmMissing(ctx, r, stacks)
}

// confirmSets asks about the StackSets with open findings that an administrator's list lacks.
func (p *planner) confirmSets(ctx context.Context, admin drift.SetAdmin, listed []string) error {
	gone := map[string]bool{}
	for _, f := range p.open {
		if f.Admin != admin || slices.Contains(listed, f.StackSet) || !p.selection.set(f.StackSet) {
			continue
		}
		if _, asked := gone[f.StackSet]; !asked {
			_, err := p.Cloud.StackSets(admin).Describe(ctx, f.StackSet)
			if gone[f.StackSet], err = p.confirmed(setRef{Admin: admin, Name: f.StackSet}.place(), "this StackSet", err); err != nil {
				return err
			}
		}
		if gone[f.StackSet] {
			p.edit(func() { p.Gone[f.StackID] = "its StackSet was deleted" })
		}
	}
	return nil
}

// confirmInstances asks about the instances with open findings that a StackSet's list lacks, and marks those that it
// has for a full reading. It reports whether the list can be believed.
func (p *planner) confirmInstances(ctx context.Context, set *plannedSet, m *members) (believed bool, err error) {
	stacks, gone := map[accountRegion]string{}, map[accountRegion]bool{}
	for _, instance := range m.Instances {
		stacks[accountRegion{instance.Account, instance.Region}] = instance.StackID
	}
	believed, m.Recheck = true, map[string]bool{}
	for _, f := range p.open {
		at := accountRegion{f.Account, f.Region}
		stackID, listed := stacks[at]
		if stackID == f.StackID {
			m.Recheck[f.StackID] = true
		}
		// A suspended account's instance stops naming its stack, which says nothing about the stack.
		if stackID == f.StackID || listed && stackID == "" || f.Admin != set.Admin || f.StackSet != set.Name {
			continue
		}
		if _, asked := gone[at]; !asked && !listed {
			_, err := p.Cloud.StackSets(set.Admin).Overrides(ctx, set.Name, f.Account, f.Region)
			if gone[at], err = p.confirmed(set.place(), "the instance in "+f.Account+" "+f.Region, err); err != nil {
				return false, err
			}
			believed = believed && gone[at]
		}
		if listed || gone[at] {
			p.edit(func() { p.Gone[f.StackID] = "its stack is no longer an instance of the StackSet" })
		}
	}
	return believed, nil
}

// confirmed reads the answer to asking by name for something that a list lacked. The error is one that may pass.
func (p *planner) confirmed(list drift.Place, what string, answer error) (gone bool, err error) {
	switch {
	case cloud.Is(answer, cloud.Gone):
		return true, nil
	case check.Interrupted(answer):
		return false, answer
	}
	p.settle(list, drift.Unchecked, unlistedReason(what, answer))
	return false, nil
}

func unlistedReason(what string, answer error) string {
	if answer == nil {
		return "CloudFormation's list left out " + what + ", which exists, and may have left out more"
	}
	return "CloudFormation's list left out " + what + ", and its deletion could not be confirmed: " + reasonOf(answer)
}
