package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// Narrowest writes the ignore rules that cover these findings and no other account, Region, stack, resource,
// kind or path, and nothing more severe. Each has the reason and other terms of the given rule. They accept
// any value. Findings share a rule where that adds no combination of its own.
func Narrowest(findings []drift.Finding, terms drift.IgnoreRule) []drift.IgnoreRule {
	all := drafts{}
	for i := range findings {
		f := &findings[i]
		all.add(f, placelessMatch(f), f.Severity)
	}
	return all.rules(terms)
}

// Pinned is Narrowest for today's values alone, with a rule for each difference. It names a hidden value by
// its fingerprint, and leaves out one that has none.
func Pinned(findings []drift.Finding, terms drift.IgnoreRule) []drift.IgnoreRule {
	all := drafts{}
	for i := range findings {
		f := &findings[i]
		if len(f.Differences) == 0 || f.Fingerprint != "" || f.Kind == drift.Deleted {
			all.add(f, placelessMatch(f), f.Severity)
			continue
		}
		for _, d := range f.Differences {
			match, severity := placelessMatch(f), cmp.Or(d.Severity, f.Severity)
			// The values say the rest, and a shorter rule is easier to review.
			if match.Type, match.Path = nil, []string{anywhereInList(&d)}; f.Kind == drift.Modified {
				match.Kind = nil
			}
			switch {
			case Pinnable(&d):
				expected, actual := canonical(d.Expected), canonical(d.Actual)
				match.Expected, match.Actual = new(pinOf(general(expected, &f.Place))), new(pinOf(general(actual, &f.Place)))
				all.add(f, match, severity).values[[2]string{pinOf(expected), pinOf(actual)}] = true
			case d.Fingerprint != "":
				match.Fingerprint = literals(d.Fingerprint)
				all.add(f, match, severity)
			}
		}
	}
	return all.rules(terms)
}

// anywhereInList matches a difference's path at any index, since items shift as their neighbours come and go.
// A serious change inside an item keeps its index: the same range on another firewall rule is another change.
func anywhereInList(d *drift.Difference) string {
	segments := strings.Split(rooted(d.Path), "/")
	for i, segment := range segments {
		segments[i] = QuoteGlob(segment)
		if property.IsIndex(segment) && (i == len(segments)-1 || d.Severity.Rank() < drift.High.Rank()) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

// draft is a rule with the places that need it.
type draft struct {
	match            drift.Match
	upTo             drift.Severity
	accountsByRegion map[string][]string
	// values holds the pins as they are in each place.
	values map[[2]string]bool
}

type drafts map[string]*draft

func (all drafts) add(f *drift.Finding, match drift.Match, upTo drift.Severity) *draft {
	key := fmt.Sprint(Identity(match), upTo, f.Account == "", f.Region == "")
	if all[key] == nil {
		all[key] = &draft{match, upTo, map[string][]string{}, map[[2]string]bool{}}
	}
	all[key].accountsByRegion[f.Region] = append(all[key].accountsByRegion[f.Region], f.Account)
	return all[key]
}

func (all drafts) rules(terms drift.IgnoreRule) []drift.IgnoreRule {
	var rules []drift.IgnoreRule
	for _, key := range slices.Sorted(maps.Keys(all)) {
		d := all[key]
		if values := slices.Collect(maps.Keys(d.values)); len(values) == 1 {
			d.match.Expected, d.match.Actual = &values[0][0], &values[0][1]
		}
		for _, match := range spread(d.match, d.accountsByRegion) {
			terms.Match, terms.UpTo = match, d.upTo
			rules = append(rules, terms)
		}
	}
	return rules
}

// Identity is the same text for two matches that are written alike.
func Identity(m drift.Match) string {
	data, _ := json.Marshal(m) // Text always encodes.
	return string(data)
}

// placelessMatch selects a finding in every account and Region.
func placelessMatch(f *drift.Finding) drift.Match {
	match := drift.Match{
		StackSet:    literals(f.StackSet),
		Type:        literals(f.ResourceType),
		LogicalID:   literals(f.LogicalID),
		Kind:        literals(string(f.Kind)),
		Fingerprint: literals(f.Fingerprint),
	}
	// A StackSet has one stack in an account and Region, under a name that differs in each.
	if f.StackSet == "" || f.RootStack != "" {
		match.Stack = literals(f.Stack)
	}
	if f.Kind != drift.Deleted {
		var paths []string
		for _, d := range f.Differences {
			paths = append(paths, rooted(d.Path))
		}
		match.Path = literals(paths...)
	}
	return match
}

// spread gives one match for each set of Regions that have the same accounts.
func spread(match drift.Match, accountsByRegion map[string][]string) []drift.Match {
	var matches []drift.Match
	byAccounts := map[string]int{}
	for _, region := range slices.Sorted(maps.Keys(accountsByRegion)) {
		match.Account, match.Region = literals(accountsByRegion[region]...), literals(region)
		key := strings.Join(match.Account, " ")
		if i, seen := byAccounts[key]; seen {
			matches[i].Region = append(matches[i].Region, match.Region...)
			continue
		}
		byAccounts[key] = len(matches)
		matches = append(matches, match)
	}
	return matches
}

// literals quotes the values that are not empty, sorted and without repeats.
func literals(values ...string) []string {
	var patterns []string
	for _, value := range values {
		if value != "" {
			patterns = append(patterns, QuoteGlob(value))
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
