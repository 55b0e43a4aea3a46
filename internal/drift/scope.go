package drift

import (
	"cmp"
	"slices"
	"strings"
)

// AllRegions stands in Scope.Regions for every Region that an account has enabled.
const AllRegions = "all"

// Scope says what a sweep covers. The zero value is everything in the current account and Region.
type Scope struct {
	Regions []string `json:"regions,omitempty"`
	// Stacks and StackSets are name globs. Giving only one of them selects none of the other.
	Stacks    []string `json:"stacks,omitempty"`
	StackSets []string `json:"stackSets,omitempty"`
	Exclude   []string `json:"exclude,omitempty"`
	// Tags are KEY or KEY=GLOB conditions that must all hold.
	Tags []string `json:"tags,omitempty"`

	Org bool `json:"org,omitempty"`
	// OUs narrows the organization to these units and those below them. It implies Org.
	OUs      []string `json:"ous,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
	// Role is the name of the role to assume in other accounts.
	Role string `json:"role,omitempty"`
	// Direct checks StackSet instances as stacks, so that no StackSet is locked. Accounts implies it.
	Direct         bool `json:"direct,omitempty"`
	DelegatedAdmin bool `json:"delegatedAdmin,omitempty"`
}

// Overlay returns the scope with the parts that other sets put in their place. Names go together,
// as do accounts, so that --stack still selects no StackSet when a file lists some. Exclusions add up.
func (s Scope) Overlay(other Scope) Scope {
	if len(other.Regions) > 0 {
		s.Regions = other.Regions
	}
	if len(other.Stacks)+len(other.StackSets) > 0 {
		s.Stacks, s.StackSets = other.Stacks, other.StackSets
	}
	if len(other.Tags) > 0 {
		s.Tags = other.Tags
	}
	if other.Org || len(other.OUs)+len(other.Accounts) > 0 {
		s.Org, s.OUs, s.Accounts = other.Org, other.OUs, other.Accounts
	}
	s.Exclude = slices.Concat(s.Exclude, other.Exclude)
	s.Role = cmp.Or(other.Role, s.Role)
	s.Direct, s.DelegatedAdmin = s.Direct || other.Direct, s.DelegatedAdmin || other.DelegatedAdmin
	return s
}

// Includes reports whether the scope takes in every account, Region and excluded name that the other does,
// when both are swept from the given account. Regions must be spelled out in both.
func (s Scope) Includes(other Scope, account string) bool {
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
	}
	alone := !other.Org && len(other.OUs)+len(other.Accounts) == 0
	var accounts bool
	switch {
	case len(s.Accounts) > 0:
		accounts = len(other.Accounts) > 0 && within(other.Accounts, s.Accounts) || alone && len(s.Accounts) > 1 && slices.Contains(s.Accounts, account)
	case len(s.OUs) > 0:
		accounts = alone || len(other.OUs) > 0 && within(other.OUs, s.OUs)
	default:
		accounts = s.Org || alone
	}
	return accounts && within(s.Exclude, other.Exclude) && (slices.Contains(s.Regions, AllRegions) || within(other.Regions, s.Regions))
}

// SplitList splits a comma-separated list, but not at the commas of a glob such as {web,api}-*.
func SplitList(text string) []string {
	depth := 0
	items := strings.FieldsFunc(text, func(r rune) bool {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
		}
		return r == ',' && depth <= 0
	})
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// NotifyMode says when a report is published.
type NotifyMode string

// The modes. NotifyChanges is the default.
const (
	NotifyChanges NotifyMode = "changes"
	NotifyDrift   NotifyMode = "drift"
	NotifyAlways  NotifyMode = "always"
)

// NotifyModes lists the modes.
func NotifyModes() []NotifyMode { return []NotifyMode{NotifyChanges, NotifyDrift, NotifyAlways} }
