package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

// Narrowest writes the ignore rules that cover these findings and no other account, Region, stack,
// resource, kind or path, and nothing more severe. Findings share a rule where that adds no combination of its own.
func Narrowest(findings []drift.Finding, reason, until string) []drift.IgnoreRule {
	type change struct {
		match            drift.Match
		upTo             drift.Severity
		accountsByRegion map[string][]string
	}
	changes := map[string]*change{}
	for i := range findings {
		f := &findings[i]
		match := placelessMatch(f)
		key := fmt.Sprintf("%q %s %t %t", match, f.Severity, f.Account == "", f.Region == "")
		if changes[key] == nil {
			changes[key] = &change{match, f.Severity, map[string][]string{}}
		}
		changes[key].accountsByRegion[f.Region] = append(changes[key].accountsByRegion[f.Region], f.Account)
	}
	var rules []drift.IgnoreRule
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		for _, match := range spread(changes[key].match, changes[key].accountsByRegion) {
			rules = append(rules, drift.IgnoreRule{Match: match, UpTo: changes[key].upTo, Reason: reason, Until: until})
		}
	}
	return rules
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
