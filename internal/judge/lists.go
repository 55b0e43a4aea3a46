package judge

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// maxPairings bounds the work on one resource. Past it, lists count as different and are reported.
const maxPairings = 200_000

func (s *subject) mayPair() bool {
	s.pairings++
	return s.pairings <= maxPairings
}

// unordered reports whether the list at a path is a set to the service that reads it.
func (s *subject) unordered(path property.Path) bool {
	if s.readingOf(path) == asDocument {
		// An event pattern's lists are alternatives, except a range, where each bound follows its operator.
		return inEventPattern(path) && path.Name() != "numeric"
	}
	if keepsOrder.covers(s.resourceType, path) {
		return false
	}
	return !property.IsIndex(path.Last()) && (strings.HasSuffix(path.Last(), "Tags") || anyOrder.covers(s.resourceType, path))
}

func inEventPattern(path property.Path) bool {
	name := documentOf(path)
	return name == "EventPattern" || name == "FilterPolicy" || name == "Pattern" && slices.Contains(path, "FilterCriteria")
}

func (s *subject) sameLists(c change) (proof, bool) {
	expected, actual := asList(c.expected), asList(c.actual)
	if len(expected) != len(actual) {
		return nil, false
	}
	// Trying both ways would double the work at each level of nested lists.
	if len(expected) < 2 || !s.unordered(c.path) || repeatsName(expected) || refersToSibling(expected) {
		return s.sameInOrder(c.path, expected, actual)
	}
	lost, _, why := s.unmatched(c.path, expected, actual)
	return why, len(lost) == 0
}

func (s *subject) sameInOrder(path property.Path, expected, actual []any) (proof, bool) {
	var why proof
	for i := range expected {
		reasons, ok := s.same(change{path.Item(i), expected[i], actual[i]})
		if !ok {
			return nil, false
		}
		why = why.and(reasons...)
	}
	return why, true
}

// repeatsName reports whether two items set the same thing. One of them wins, so their order matters.
func repeatsName(items []any) bool {
	seen := property.Set{}
	for _, item := range items {
		name := ""
		for _, label := range []string{"Name", "Key", "ParameterName", "OptionName"} {
			name += property.TextAt(item, label)
		}
		if name == "" {
			continue
		}
		name += " " + property.TextAt(item, "Namespace") + " " + property.TextAt(item, "ResourceName")
		if seen[name] {
			return true
		}
		seen[name] = true
	}
	return false
}

var variableReference = regexp.MustCompile(`\$[{(]?(\w+)`)

// refersToSibling reports whether one variable's value names another. Where that is expanded, only earlier ones count.
func refersToSibling(items []any) bool {
	names := property.Set{}
	for _, item := range items {
		names[property.TextAt(item, "Name")] = true
	}
	return slices.ContainsFunc(items, func(item any) bool {
		references := variableReference.FindAllStringSubmatch(property.TextAt(item, "Value"), -1)
		return slices.ContainsFunc(references, func(match []string) bool { return names[match[1]] })
	})
}

// unmatched pairs each item with at most one equivalent on the other side, and returns the indexes left over.
func (s *subject) unmatched(path property.Path, expected, actual []any) (lost, gained []int, why proof) {
	// Identical items pair off by look-up, which keeps long lists out of the quadratic search.
	waiting := map[string][]int{}
	for j, item := range actual {
		key := property.Encode([]any{item})
		waiting[key] = append(waiting[key], j)
	}
	var unpaired []int
	moved := false
	for i, item := range expected {
		if key := property.Encode([]any{item}); len(waiting[key]) > 0 {
			moved = moved || waiting[key][0] != i
			waiting[key] = waiting[key][1:]
		} else {
			unpaired = append(unpaired, i)
		}
	}
	for _, indexes := range waiting {
		gained = append(gained, indexes...)
	}
	slices.Sort(gained)

	for _, i := range unpaired {
		var reasons proof
		match := -1
		for k := 0; k < len(gained) && match < 0 && s.mayPair(); k++ {
			var ok bool
			if reasons, ok = s.same(change{path.Item(i), expected[i], actual[gained[k]]}); ok {
				match = k
			}
		}
		if match < 0 {
			lost = append(lost, i)
			continue
		}
		moved = moved || gained[match] != i
		gained, why = slices.Delete(gained, match, match+1), why.and(reasons...)
	}
	if moved {
		why = proof{reasonOrder}.and(why...)
	}
	return lost, gained, why
}
