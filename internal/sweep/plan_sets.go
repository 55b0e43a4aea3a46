package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

// setRef identifies a StackSet. Names can collide between administrators.
type setRef struct {
	Admin drift.SetAdmin `json:"admin"`
	ID    string         `json:"id"`
	Name  string         `json:"name"`
}

func (r setRef) key() string { return drift.ShortID("set", r.Admin.Region, r.ID, r.Name) }

// place stands for the StackSet as a whole.
func (r setRef) place() drift.Place {
	return drift.Place{Account: r.Admin.Account, Region: r.Admin.Region, StackSet: r.Name, Admin: r.Admin}
}

func (r setRef) placeOf(instance cloud.Instance) drift.Place {
	place := drift.PlaceOf(instance.StackID)
	place.Account, place.Region, place.StackSet, place.Admin = instance.Account, instance.Region, r.Name, r.Admin
	return place
}

type plannedSet struct {
	setRef
	Planned bool `json:"planned,omitempty"`
	// Instances counts those to check; Load is how many of them AWS checks at once.
	Instances int `json:"instances,omitempty"`
	Load      int `json:"load,omitempty"`
	// Tags are those that can decide who owns its instances.
	Tags map[string]string `json:"tags,omitempty"`
}

// members is a StackSet as it was at planning.
type members struct {
	Prepared  check.Prepared   `json:"prepared"`
	Declared  []declared       `json:"declared"`
	Instances []cloud.Instance `json:"instances"`
	// Recheck holds the stacks with open findings, whose resources are read even if they claim to be in sync.
	Recheck map[string]bool `json:"recheck,omitempty"`
	// Token is where an unfinished listing of instances goes on.
	Token string `json:"token,omitempty"`
}

// declared is a resource in a StackSet's template. Conditional means that some instances may lack it.
type declared struct {
	LogicalID   string `json:"logicalId"`
	Type        string `json:"type"`
	Conditional bool   `json:"conditional,omitempty"`
}

// declaredIn returns nil if the template does not tell.
func declaredIn(body string) (resources []declared) {
	t, err := template.Parse(body)
	if err != nil || t.Transformed() {
		return nil
	}
	for id, resource := range t.Get("Resources").All() {
		resources = append(resources, declared{id, resource.Get("Type").Value(), resource.Get("Condition") != nil})
	}
	return resources
}

var errOutOfTime = errors.New("the step ran out of time")

// planSets lists the instances of each StackSet. One administrator's calls share a budget, so they go in turn.
func (p *planner) planSets(ctx context.Context) error {
	return each(slices.Collect(maps.Values(p.setsByBatch())), func(sets []*plannedSet) error {
		for _, set := range sets {
			var refusal *cloud.Error
			switch err := p.patiently(ctx, func() error { return p.planSet(ctx, set) }); {
			case err == nil:
			case cloud.Is(err, cloud.Gone):
				p.settle(set.place(), drift.Skipped, "the StackSet was deleted during the sweep")
			case errors.As(err, &refusal):
				p.settle(set.place(), drift.Unchecked, reasonOf(err))
			case !errors.Is(err, errOutOfTime) && !check.Interrupted(err):
				return err
			case p.pastDeadline():
				p.settle(set.place(), drift.Unchecked, p.cutShort()+" before its instances were listed")
			default:
				return nil
			}
			set.Planned = true
		}
		return nil
	})
}

func (p *planner) setsByBatch() map[string][]*plannedSet {
	batches := map[string][]*plannedSet{}
	for _, set := range p.Sets {
		name := setBatchName(set.Admin)
		batches[name] = append(batches[name], set)
	}
	return batches
}

const setBatchPrefix = "stack-sets-"

func setBatchName(admin drift.SetAdmin) string {
	return setBatchPrefix + admin.Account + "-" + admin.Region
}

func (p *planner) planSet(ctx context.Context, set *plannedSet) error {
	if set.Planned {
		return nil
	}
	if p.mustYield(ctx) || p.pastDeadline() {
		return errOutOfTime
	}
	api, key := p.Cloud.StackSets(set.Admin), membersKey(p.ID, set.key())
	m, _, err := store.Load[members](ctx, p.Store, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if m.Token == "" {
		detail, err := api.Describe(ctx, set.Name)
		if err != nil || !p.selection.tags.Match(detail.Tags) {
			return err
		}
		set.Tags = p.owners.Relevant(detail.Tags)
		m = members{Declared: declaredIn(detail.Template)}
		if m.Prepared, err = p.checks().StackSet(ctx, set.Name, detail); err != nil {
			return err
		}
	}
	for {
		page, next, err := api.Instances(ctx, set.Name, m.Token)
		if err != nil && !check.Interrupted(err) {
			return err
		}
		if err == nil {
			if m.Instances, m.Token = append(m.Instances, masked(page)...), next; next == "" {
				break
			}
		}
		if p.mustYield(ctx) || p.pastDeadline() {
			_, err := keep(ctx, p.Store, key, &m, store.Any)
			return errors.Join(err, errOutOfTime)
		}
	}
	if believed, err := p.confirmInstances(ctx, set, &m); err != nil {
		return err
	} else if believed && len(m.Instances) == 0 {
		p.settle(set.place(), drift.Skipped, "the StackSet has no instances")
	}
	p.sortInstances(set, &m)
	_, err = keep(ctx, p.Store, key, &m, store.Any)
	return err
}

// masked masks status reasons, which can quote the parameters of a failed deployment.
func masked(instances []cloud.Instance) []cloud.Instance {
	for i := range instances {
		instances[i].StatusReason = mask.Text(instances[i].StatusReason)
	}
	return instances
}

// sortInstances settles the instances that have nothing to check, and keeps the others that are in scope.
func (p *planner) sortInstances(set *plannedSet, m *members) {
	perRegion := map[string]int{}
	m.Instances = slices.DeleteFunc(m.Instances, func(instance cloud.Instance) bool {
		perRegion[instance.Region]++
		switch place := set.placeOf(instance); {
		case !p.instanceInScope(instance):
		case instance.Suspended():
			p.settle(place, drift.Skipped, "the account is suspended")
		case instance.StackID == "":
			p.settle(place, drift.Skipped, strings.TrimSuffix("its stack was never created: "+instance.StatusReason, ": "))
		default:
			return false
		}
		return true
	})
	set.Instances, set.Load = len(m.Instances), 0
	for _, count := range perRegion {
		set.Load += min(count, p.Settings.ConcurrentAccounts)
	}
}

// instanceInScope takes in every instance of a chosen StackSet, unless the scope picks accounts.
// Naming accounts one by one picks Regions too.
func (p *planner) instanceInScope(instance cloud.Instance) bool {
	if _, picked := slices.BinarySearch(p.Accounts, instance.Account); p.Accounts != nil && !picked {
		return false
	}
	regions := p.Settings.Scope.Regions
	if len(regions) == 0 {
		regions = []string{p.Settings.Region}
	}
	return len(p.Settings.Scope.Accounts) == 0 || slices.Contains(regions, drift.AllRegions) || slices.Contains(regions, instance.Region)
}

// batchSets makes one batch for each administrator's account and Region.
func (p *planner) batchSets(ctx context.Context) error {
	if p.selection.direct() {
		return nil
	}
	for name, sets := range p.setsByBatch() {
		planned, b := plannedBatch{Name: name}, &batch{}
		for _, set := range sets {
			if set.Instances > 0 {
				planned.Instances += set.Instances
				b.Sets = append(b.Sets, &setTask{setRef: set.setRef, Instances: set.Instances, Load: set.Load})
			}
		}
		if len(b.Sets) > 0 {
			if err := p.addBatch(ctx, planned, b); err != nil {
				return err
			}
		}
	}
	return nil
}
