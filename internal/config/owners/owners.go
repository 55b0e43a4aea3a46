// Package owners says which team owns a stack.
package owners

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// Set is the config's ownership, compiled. It is safe for concurrent use.
type Set struct {
	tag     string
	matches []match
	// members holds the accounts below each organizational unit that could be listed, sorted.
	members map[string][]string
}

type match struct {
	drift.OwnerMatch
	owner        string
	tags         rules.Tags
	stacks, sets rules.Globs
}

// Compile prepares an ownership. Members holds the sorted accounts of its Units.
func Compile(o drift.Ownership, members map[string][]string) (*Set, error) {
	s := &Set{tag: o.Tag, members: members}
	for _, owner := range o.Owners {
		for _, given := range owner.Match {
			m, errs := match{OwnerMatch: given, owner: owner.Name}, make([]error, 3)
			m.tags, errs[0] = rules.CompileTags(given.Tags)
			m.stacks, errs[1] = rules.CompileGlobs(given.Stacks)
			m.sets, errs[2] = rules.CompileGlobs(given.StackSets)
			if err := errors.Join(errs...); err != nil {
				return nil, err
			}
			s.matches = append(s.matches, m)
		}
	}
	return s, nil
}

// Units lists the organizational units that owners are matched by.
func Units(o drift.Ownership) (units []string) {
	for _, owner := range o.Owners {
		for _, m := range owner.Match {
			units = append(units, m.OUs...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(units)))
}

// ReadsTags reports whether an owner can depend on a stack's tags.
func (s *Set) ReadsTags() bool {
	return s.tag != "" || slices.ContainsFunc(s.matches, func(m match) bool { return len(m.Tags) > 0 })
}

// Relevant leaves out the tags that no owner depends on, which can hold anything.
func (s *Set) Relevant(tags map[string]string) map[string]string {
	tags = maps.Clone(tags)
	maps.DeleteFunc(tags, func(key, _ string) bool {
		return key != s.tag && !slices.ContainsFunc(s.matches, func(m match) bool { return m.tags.Reads(key) })
	})
	return tags
}

// Of names the owner of a place with the given tags, or returns "". It also does if the answer depends on a unit
// that could not be listed, since a guess would show one team's findings to another.
func (s *Set) Of(p drift.Place, tags map[string]string) string {
	set := p.StackSet
	if set == "" {
		set = drift.StackSetOf(cmp.Or(p.RootStack, p.Stack))
	}
	for i := range s.matches {
		m := &s.matches[i]
		if len(m.Accounts) > 0 && !slices.Contains(m.Accounts, p.Account) || !m.tags.Match(tags) ||
			len(m.Stacks) > 0 && !named(m.stacks, p.Stack) && !named(m.stacks, p.RootStack) || len(m.StackSets) > 0 && !named(m.sets, set) {
			continue
		}
		if inside, known := s.inUnits(p.Account, m.OUs); inside {
			return m.owner
		} else if !known {
			return ""
		}
	}
	if s.tag == "" {
		return ""
	}
	return strings.TrimSpace(tags[s.tag])
}

func named(globs rules.Globs, name string) bool { return name != "" && globs.Match(name) }

func (s *Set) inUnits(account string, units []string) (inside, known bool) {
	known = true
	for _, unit := range units {
		accounts, listed := s.members[unit]
		if _, found := slices.BinarySearch(accounts, account); found {
			return true, true
		}
		known = known && listed
	}
	return len(units) == 0, known
}
