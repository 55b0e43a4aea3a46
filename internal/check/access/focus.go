package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Targets names, by logical id, what a stack's resources declare access on, as a call that changes it would.
func Targets(ctx context.Context, r *check.Region, source *check.Source) (targets map[string][]string, err error) {
	declared, err := digest(ctx, r, source)
	for _, resource := range declared.Resources {
		var names []string
		if own, _ := resource.holder(); own.Type == function && resource.Type != function {
			// A call on an alias names its function.
			resource.Grants = append(resource.Grants, Grant{On: own})
		}
		for _, g := range resource.Grants {
			name := g.On.ID
			switch g.On.Type {
			case zone:
				name, _, _ = strings.Cut(g.Name, " ")
			case function:
				name, _, _ = strings.Cut(name, ":")
			}
			if name != "" && !hasBlank(name) {
				names = append(names, mask.Text(name))
			}
		}
		if slices.Sort(names); names != nil {
			check.Put(&targets, resource.LogicalID, slices.Compact(names))
		}
	}
	return targets, err
}

func (a *audit) touches(from source) bool {
	return a.Focus.Touches(from.stack.place.StackID, from.LogicalID)
}

// servicesInFocus lets a recheck leave the other services' resources out of its index, where their names would be looked up.
func (a *audit) servicesInFocus() (services []string) {
	if a.Focus == nil {
		return nil
	}
	for _, s := range a.stacks {
		for i := range s.declared.Resources {
			if from := (source{&s.declared.Resources[i], s}); a.touches(from) {
				services = append(services, serviceOf(from.Type))
			}
		}
	}
	return services
}

// inFocus lists the subjects to read. A recheck reads a few, one by one.
func (a *audit) inFocus() []*subject {
	const few = 25
	subjects := a.index.wanted()
	if a.Focus == nil {
		return subjects
	}
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return !slices.ContainsFunc(s.sources(), a.touches) })
	for _, s := range subjects {
		if s.holder.Type == zone {
			s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return !a.touches(c.source) })
		}
	}
	a.live.alone = len(subjects) <= few
	return subjects
}

// otherRegions names where else stacks may grant to the account's identities. A recheck lists no account, and goes by
// what is remembered: a sweep that found access which its own stacks do not declare has read all the others.
func (a *audit) otherRegions(ctx context.Context) ([]string, error) {
	if a.Focus == nil {
		return a.Cloud.EnabledRegions(ctx, a.where.Account)
	}
	regions, err := check.Remembering(ctx, a.Env, name, a.where.Account)
	for _, id := range a.Focus.Moved {
		regions = append(regions, drift.PlaceOf(id).Region)
	}
	return regions, err
}

// afresh lists the Region's stacks for which a recheck cannot go by what is remembered.
func (s *survey) afresh(ctx context.Context, region string) (subjects []check.Subject) {
	a := s.audit
	if a.Focus == nil {
		return nil
	}
	ids := slices.Clone(a.Focus.Moved)
	for _, each := range a.stacks {
		ids = append(ids, each.place.StackID)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if place := drift.PlaceOf(id); place.Region == region && !cloud.Is(second(a.Focus.Describe(ctx, a.Cloud, id)), cloud.Gone) {
			subjects = append(subjects, check.Subject{Place: place})
		}
	}
	return subjects
}

// addRemembered takes the rest of a Region's stacks as they were last read.
func (s *survey) addRemembered(r *check.Region, m *check.Memory[Declared]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, known := range m.Loaded() {
		if slices.Contains(r.Focus.Moved, id) || slices.ContainsFunc(r.Stacks, func(listed *check.Stack) bool { return listed.ID == id }) {
			continue
		}
		place := drift.PlaceOf(id)
		s.stacks = append(s.stacks, &stack{place: place, declared: known.Data, changedAt: known.ChangedAt, unsettled: known.Stamp == ""})
		for _, service := range known.Data.Unread {
			s.blind[service] = fmt.Errorf("stack %s in %s could not be read", place.Stack, place.Region)
		}
	}
}
