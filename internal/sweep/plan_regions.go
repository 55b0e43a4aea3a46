package sweep

import (
	"context"
	"maps"
	"slices"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

type accountRegion struct {
	Account string `json:"account"`
	Region  string `json:"region"`
}

// instanceIndex holds the chosen StackSets' instances by where their stacks are.
type instanceIndex struct {
	subjects map[accountRegion][]check.Subject
	prepared map[string]check.Prepared
}

func (s *session) indexInstances(ctx context.Context, sets []*plannedSet) (instanceIndex, error) {
	index := instanceIndex{subjects: map[accountRegion][]check.Subject{}, prepared: map[string]check.Prepared{}}
	for _, set := range sets {
		if set.Instances == 0 {
			continue
		}
		m, _, err := store.Load[members](ctx, s.Store, membersKey(s.ID, set.key()))
		if err != nil {
			return index, err
		}
		index.prepared[set.ID] = m.Prepared
		for i, instance := range m.Instances {
			at := accountRegion{instance.Account, instance.Region}
			index.subjects[at] = append(index.subjects[at], check.Subject{Place: set.placeOf(instance), StackSetID: set.ID, Instance: &m.Instances[i]})
		}
	}
	return index, nil
}

// planRegions lists the stacks of each account and Region, and makes its batch.
func (p *planner) planRegions(ctx, calls context.Context) error {
	index, err := p.indexInstances(ctx, p.Sets)
	if err != nil {
		return err
	}
	if p.selection.direct() {
		if err := p.addInstanceRegions(calls, index); err != nil {
			return err
		}
	}
	open := map[accountRegion][]drift.Place{}
	for _, f := range p.open {
		at := accountRegion{f.Account, f.Region}
		open[at] = append(open[at], f.Place)
	}
	return each(p.Regions, func(r *plannedRegion) error {
		if r.Planned || p.mustYield(calls) && !p.pastDeadline() {
			return nil
		}
		at := accountRegion{r.Account, r.Region}
		b := &batch{StacksIn: at, Job: &check.Job{
			Account: r.Account, Region: r.Region, Subjects: index.subjects[at], StackSets: map[string]check.Prepared{},
		}}
		for _, subject := range index.subjects[at] {
			b.Job.StackSets[subject.StackSetID] = index.prepared[subject.StackSetID]
		}
		listed, err := false, p.patiently(calls, func() error { return p.chooseStacks(calls, r, b, open[at]) })
		switch place := (drift.Place{Account: r.Account, Region: r.Region}); {
		case check.Interrupted(err) && !p.pastDeadline():
			return nil
		case check.Interrupted(err):
			p.settle(place, drift.Unchecked, p.cutShort()+" before its stacks were listed")
		case err != nil:
			p.unlisted(place, err)
		default:
			listed = true
		}
		r.Planned = true
		if !listed || len(b.Job.Subjects) == 0 {
			return nil
		}
		planned := plannedBatch{Name: "stacks-" + r.Account + "-" + r.Region}
		for _, task := range b.Stacks {
			planned.Stacks = append(planned.Stacks, task.Place.StackID)
		}
		return p.addBatch(ctx, planned, b)
	})
}

// addInstanceRegions makes direct mode visit every instance that a StackSet operation would have.
func (p *planner) addInstanceRegions(ctx context.Context, index instanceIndex) error {
	missing := maps.Clone(index.subjects)
	for _, r := range p.Regions {
		delete(missing, accountRegion{r.Account, r.Region})
	}
	regions := map[string][]string{}
	for at := range missing {
		regions[at.Account] = append(regions[at.Account], at.Region)
	}
	return each(slices.Collect(maps.Keys(regions)), func(account string) error {
		if err := p.patiently(ctx, func() error { return p.Cloud.Reach(ctx, account) }); err != nil && !check.Interrupted(err) {
			p.unlisted(drift.Place{Account: account}, err)
			return nil
		}
		p.edit(func() {
			for _, region := range regions[account] {
				p.Regions = append(p.Regions, &plannedRegion{Account: account, Region: region, InstancesOnly: true})
			}
		})
		return nil
	})
}

// chooseStacks fills a batch, which comes with the Region's instances as its subjects.
// open holds the Region's stacks that have open findings.
func (p *planner) chooseStacks(ctx context.Context, r *plannedRegion, b *batch, open []drift.Place) error {
	wantsStacks := p.selection.wantsStacks() && !r.InstancesOnly
	if !wantsStacks && (!p.selection.direct() || len(b.Job.Subjects) == 0) {
		return nil
	}
	if p.pastDeadline() {
		return context.DeadlineExceeded
	}
	stacks, err := p.listStacks(ctx, r, open)
	if err != nil {
		return err
	}
	existing := make(map[string]cloud.Stack, len(stacks))
	for _, stack := range stacks {
		existing[stack.ID] = stack
	}
	instances, setTags := map[string]bool{}, map[string]map[string]string{}
	for _, subject := range b.Job.Subjects {
		instances[subject.Place.StackID] = true
		if at := slices.IndexFunc(p.Sets, func(set *plannedSet) bool { return set.ID == subject.StackSetID }); at >= 0 {
			setTags[subject.Place.StackID] = p.Sets[at].Tags
		}
		switch stack, exists := existing[subject.Place.StackID]; {
		case !p.selection.direct():
		case exists:
			p.addStack(b, subject.Place, stack)
		default:
			p.settle(subject.Place, drift.Unchecked, "the instance's stack no longer exists")
		}
	}
	var names []string
	for _, stack := range stacks {
		place := drift.Place{Account: r.Account, Region: r.Region, Stack: stack.Name, StackID: stack.ID, RootStack: drift.PlaceOf(stack.RootID).Stack}
		if set := drift.StackSetOf(stack.Name); !p.selection.set(set) {
			// The sweep does not ask this instance's StackSet, but rules and the record go by it.
			place.StackSet = set
		}
		place.Owner = p.owners.Of(place, inherited(setTags[stack.RootID], existing[stack.RootID].Tags, stack.Tags))
		chosen := wantsStacks && p.selection.stack(place) && p.selection.tags.Match(stack.Tags)
		if chosen {
			names = append(names, stackNames(place)...)
		}
		// A StackSet operation does not follow nested stacks, so an instance's are checked here.
		if !instances[stack.ID] && (chosen || instances[stack.RootID]) && p.addStack(b, place, stack) {
			b.Job.Subjects = append(b.Job.Subjects, check.Subject{Place: place})
		}
	}
	p.noteListing(existing, open, p.selection.met(r, names))
	return nil
}

// addStack reports whether the stack has anything to check.
func (p *planner) addStack(b *batch, place drift.Place, stack cloud.Stack) bool {
	if neverCreated(stack.Status) {
		p.settle(place, drift.Skipped, neverCreatedReason(stack.Status))
		return false
	}
	b.Stacks = append(b.Stacks, &stackTask{Place: place})
	return true
}

func neverCreated(status string) bool {
	return status == "ROLLBACK_COMPLETE" || status == "REVIEW_IN_PROGRESS"
}

func neverCreatedReason(status string) string { return "the stack was never created (" + status + ")" }

func (p *planner) noteListing(existing map[string]cloud.Stack, open []drift.Place, matched []string) {
	p.edit(func() {
		p.Listings++
		p.Matched = distinct(append(p.Matched, matched...))
		for _, place := range open {
			if _, exists := existing[place.StackID]; exists && p.Gone[place.StackID] != "" {
				p.Gone[place.StackID] = stackRetained
			}
		}
	})
}

const (
	stackDeleted = "its stack was deleted"
	// stackRetained ends a divergence from the StackSet and nothing else, since the stack is still there to be checked.
	stackRetained = "its stack has left the StackSet"
)
