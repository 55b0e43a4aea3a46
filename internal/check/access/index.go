package access

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// stack is a stack's declarations, with how far they can be relied on.
type stack struct {
	place     drift.Place
	declared  Declared
	changedAt time.Time
	// inScope means that findings are wanted for it.
	inScope bool
	// unsettled means that its template may not be what is deployed, so it can explain access but not demand any.
	unsettled bool
}

// source is a resource in its stack.
type source struct {
	*Resource
	stack *stack
}

// claim is a grant as it applies to one holder.
type claim struct {
	source
	Grant
}

// sure reports whether the grant is known to have been made, to this holder.
func (c *claim) sure() bool { return !c.Unsure && !c.stack.unsettled && !hasBlank(c.On.ID+c.Name) }

// subject is a holder with all that any stack says about it.
type subject struct {
	holder drift.Holder
	// owners has the resource that the holder is, if a stack has it. Only then is everything on it accounted for.
	owners []source
	claims []claim
}

// sources lists the resources that can have a finding about the holder.
func (s *subject) sources() []source {
	all := slices.Clone(s.owners)
	for i := range s.claims {
		if c := &s.claims[i]; c.sure() && c.Slot != members && !slices.Contains(all, c.source) {
			all = append(all, c.source)
		}
	}
	return all
}

func (s *subject) inScope() bool {
	return slices.ContainsFunc(s.sources(), func(from source) bool { return from.stack.inScope })
}

// owner prefers a stack in scope, for the rare resource that two stacks claim.
func (s *subject) owner() (source, bool) {
	usable := func(from source) bool { return from.Doubt == "" && !from.stack.unsettled }
	at := slices.IndexFunc(s.owners, func(from source) bool { return usable(from) && from.stack.inScope })
	if at < 0 {
		at = slices.IndexFunc(s.owners, usable)
	}
	if at < 0 {
		return source{}, false
	}
	return s.owners[at], true
}

// index is the union of what some stacks declare, by holder.
type index struct {
	subjects map[drift.Holder]*subject
	// rename gives a holder the id that others know it by.
	rename func(drift.Holder) drift.Holder
}

func indexOf(stacks []*stack, concerns func(resourceType string) bool, rename func(drift.Holder) drift.Holder) index {
	x := index{subjects: map[drift.Holder]*subject{}, rename: rename}
	var unplaced []claim
	for _, s := range stacks {
		for i := range s.declared.Resources {
			from := source{&s.declared.Resources[i], s}
			if !concerns(from.Type) {
				continue
			}
			own, isHolder := from.holder()
			if isHolder {
				x.subject(own).owners = append(x.subject(own).owners, from)
			}
			for _, g := range from.grants(own) {
				if hasBlank(g.On.ID) {
					unplaced = append(unplaced, claim{from, g})
				} else {
					x.subject(g.On).claims = append(x.subject(g.On).claims, claim{from, g})
				}
			}
		}
	}
	for _, c := range unplaced {
		pattern := keyOf(c.On)
		for at, s := range x.subjects {
			if at.Type == pattern.Type && (fills(pattern.ID, at.ID) || fills(c.On.ID, s.holder.ID)) {
				s.claims = append(s.claims, c)
			}
		}
	}
	return x
}

// grants lists the resource's grants with their holders, and those that follow from them.
func (r Resource) grants(own drift.Holder) []Grant {
	all := slices.Clone(r.Grants)
	if r.Type == securityGroup {
		all = append(all, leftoverEgress(&r))
	}
	for i := range len(all) {
		g := &all[i]
		g.On = cmp.Or(g.On, own)
		if user := g.On.ID; g.Slot == groups {
			// A membership that is gone is reported from the user's side.
			for _, name := range slices.DeleteFunc(g.texts(), func(name string) bool { return name == "" }) {
				membership := Grant{On: drift.Holder{Type: cloud.Group, ID: name}, Slot: members, Values: []string{user}, Unsure: true}
				if mayBeNothing(user) {
					membership.Values, membership.More = nil, user
				}
				all = append(all, membership)
			}
		}
	}
	return all
}

func (x index) subject(h drift.Holder) *subject {
	h = x.rename(h)
	at := keyOf(h)
	if x.subjects[at] == nil {
		x.subjects[at] = &subject{holder: h}
	}
	return x.subjects[at]
}

// wanted lists the subjects that are in scope, in an order that is the same every time.
func (x index) wanted() []*subject {
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(x.subjects), byHolder), func(s *subject) bool { return !s.inScope() })
}

func byHolder(a, b *subject) int {
	return cmp.Or(cmp.Compare(a.holder.Type, b.holder.Type), cmp.Compare(a.holder.ID, b.holder.ID))
}

// answersForUser reports whether a stack in scope has the user, whose memberships are then reported there.
func (x index) answersForUser(name string, focus *check.Focus) bool {
	s := x.subjects[keyOf(drift.Holder{Type: cloud.User, ID: name})]
	if s == nil {
		return false
	}
	owner, owned := s.owner()
	return owned && (owner.stack.inScope || focus != nil && focus.Swept(owner.stack.place.StackID))
}
