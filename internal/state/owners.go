package state

import (
	"cmp"
	"iter"
	"slices"

	"driftsweep/internal/drift"
)

// noteOwners gives each open finding its stack's owner, whether or not it was found again.
func (p *part) noteOwners(o *Observation, s *sighting) {
	for _, t := range s.targets {
		if t.Owner != "" {
			p.Owners[t.Stack] = t.Owner
		} else if o.Owned {
			delete(p.Owners, t.Stack)
		}
	}
	for _, e := range p.Findings {
		if e.resolved() {
			continue
		}
		owner := p.Owners[e.Finding.Stack]
		if owner != "" && e.Owner != "" && owner != e.Owner {
			e.Handed = o.At
		}
		e.Finding.Owner, e.Owner = owner, cmp.Or(owner, e.Owner)
	}
	for _, id := range s.gone {
		// Another stack may have its name by now.
		if name := drift.PlaceOf(id).Stack; !slices.ContainsFunc(s.targets, func(t *drift.Target) bool { return t.Stack == name && t.StackID != id }) {
			delete(p.Owners, name)
		}
	}
}

// OwnerOf returns the owner that a stack had when it was last swept, if its part has been read.
func (r *Record) OwnerOf(p drift.Place) string {
	if part := r.parts[AtPlace(p)]; part != nil {
		return part.Owners[p.Stack]
	}
	return ""
}

// Owned yields each stack that had an owner, by account, Region and name, from the parts that have been read.
func (r *Record) Owned() iter.Seq2[drift.Place, string] {
	return func(yield func(drift.Place, string) bool) {
		for at, p := range r.parts {
			for stack, owner := range p.Owners {
				if !yield(drift.Place{Account: at.Account, Region: at.Region, Stack: stack}, owner) {
					return
				}
			}
		}
	}
}

// Owed names the owners of the resolved findings in the parts that have been read.
func (r *Record) Owed() (owners []string) {
	for _, p := range r.parts {
		for _, e := range p.Findings {
			if e.resolved() && e.Finding.Owner != "" {
				owners = append(owners, e.Finding.Owner)
			}
		}
	}
	return owners
}
