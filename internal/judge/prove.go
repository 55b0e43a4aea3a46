package judge

import (
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// proof lists the reasons why two values mean the same. Identical values need none.
type proof []string

func (p proof) and(reasons ...string) proof {
	for _, reason := range reasons {
		if !slices.Contains(p, reason) {
			p = append(slices.Clip(p), reason)
		}
	}
	return p
}

func (p proof) String() string { return strings.Join(p, "; ") }

// prove shows that a difference is no change, by its own values or by the documents around it.
func (s *subject) prove(c change) (proof, bool) {
	if len(c.path) == 0 || redacted(c.expected) || !s.agreesWithDocuments(c) {
		return nil, false
	}
	if why, ok := s.same(c); ok {
		if len(why) > 0 {
			return why, true
		}
		// CloudFormation saw a difference in what reads the same, so it lies in the type.
		if s.typeIsIrrelevant(c) {
			return proof{reasonScalarType}, true
		}
	}
	// A reordered list shows as swapped leaves, which cancel out only when the whole is compared.
	for depth := len(c.path) - 1; depth >= 0 && s.hasDocuments(); depth-- {
		if whole := s.compareDocuments(c.path[:depth]); whole.same {
			// Documents that are simply identical do not explain a difference away.
			return whole.why, len(whole.why) > 0 && s.inDocuments(c)
		}
	}
	return nil, false
}

func (s *subject) typeIsIrrelevant(c change) bool {
	return c.expected != nil && s.readingOf(c.path) != asDocument
}

// redacted reports whether a value holds NoEcho's asterisks or the mark of a byte that could not be read,
// behind which anything may differ.
func redacted(value any) bool {
	found := false
	property.Leaves(value, func(text string) {
		found = found || strings.Contains(text, "****") || strings.Contains(text, "\uFFFD")
	})
	return found
}

// comparison is the result of subject.same.
type comparison struct {
	why  proof
	same bool
}

func (s *subject) compareDocuments(path property.Path) comparison {
	key := path.String()
	result, known := s.wholes[key]
	if !known {
		result.why, result.same = s.same(change{path, property.At(s.expected, path...), property.At(s.actual, path...)})
		s.wholes[key] = result
	}
	return result
}

// agreesWithDocuments is false when the documents have other values there than the difference says.
func (s *subject) agreesWithDocuments(c change) bool {
	expected, actual := property.At(s.expected, c.path...), property.At(s.actual, c.path...)
	if expected == nil && actual == nil {
		return true
	}
	if !slices.ContainsFunc(c.path, property.IsIndex) {
		_, expectedAgrees := s.same(change{c.path, c.expected, expected})
		_, actualAgrees := s.same(change{c.path, c.actual, actual})
		return expectedAgrees && actualAgrees
	}
	return s.inDocuments(c)
}

// inDocuments reports whether the documents hold both values at the path. Any list index will do,
// since AWS does not say which side an index refers to.
func (s *subject) inDocuments(c change) bool {
	return s.holds(s.expected, c.path, 0, c.expected) && s.holds(s.actual, c.path, 0, c.actual)
}

func (s *subject) holds(node any, path property.Path, depth int, value any) bool {
	if value == nil {
		return true
	}
	if depth == len(path) {
		_, ok := s.same(change{path, value, node})
		return ok
	}
	if child := property.At(node, path[depth]); child != nil && s.holds(child, path, depth+1, value) {
		return true
	}
	if !property.IsIndex(path[depth]) || node == nil {
		return false
	}
	return slices.ContainsFunc(asList(property.Open(node)), func(item any) bool {
		return s.mayPair() && s.holds(item, path, depth+1, value)
	})
}

// differencesFromDocuments stands in for a list of differences that CloudFormation left empty.
func (s *subject) differencesFromDocuments() []drift.Difference {
	if !s.hasDocuments() {
		return nil
	}
	return asDifferences(s.unproved(change{nil, s.expected, s.actual}))
}

func asDifferences(changes []change) []drift.Difference {
	var differences []drift.Difference
	for _, c := range changes {
		d := drift.Difference{
			Path: c.path.String(), Type: drift.NotEqual,
			Expected: property.Encode(c.expected), Actual: property.Encode(c.actual),
		}
		if c.added() {
			d.Type = drift.Add
		} else if c.removed() {
			d.Type = drift.Remove
		}
		differences = append(differences, d)
	}
	return differences
}

// unproved breaks a change into its smallest parts that are not proved equivalent.
func (s *subject) unproved(c change) []change {
	if _, ok := s.same(c); ok {
		return nil
	}
	var found []change
	if sameShape(c.expected, c.actual) && !beyondSchemas(c.path) {
		for _, part := range s.parts(c) {
			found = append(found, s.unproved(part)...)
		}
	}
	if len(found) == 0 {
		return []change{c}
	}
	return found
}

// beyondSchemas is true inside lists of lists of lists, which no schema has. Taking a change apart there
// would tell nothing more, and each level costs another comparison of all below it.
func beyondSchemas(path property.Path) bool {
	const levels = 3
	return len(path) > levels && !slices.ContainsFunc(path[len(path)-levels:], func(key string) bool { return !property.IsIndex(key) })
}

func sameShape(a, b any) bool { return isObject(a) && isObject(b) || isList(a) && isList(b) }

// parts splits a change between objects or lists into changes between their members.
// Items that have their equal on the other side of an unordered list are left out.
func (s *subject) parts(c change) []change {
	var parts []change
	if !isList(c.expected) && !isList(c.actual) {
		for _, key := range keysOf(c.expected, c.actual) {
			parts = append(parts, c.member(key))
		}
		return parts
	}
	expected, actual := asList(c.expected), asList(c.actual)
	if s.unordered(c.path) {
		lost, gained, _ := s.unmatched(c.path, expected, actual)
		for i := range max(len(lost), len(gained)) {
			parts = append(parts, pairOff(c.path, expected, actual, lost[min(i, len(lost)):], gained[min(i, len(gained)):])...)
		}
		return parts
	}
	for i := range max(len(expected), len(actual)) {
		parts = append(parts, change{c.path.Item(i), itemAt(expected, i), itemAt(actual, i)})
	}
	return parts
}

// pairOff takes the first lost and gained items as one changed item if they share an index.
func pairOff(path property.Path, expected, actual []any, lost, gained []int) []change {
	if len(lost) > 0 && len(gained) > 0 && lost[0] == gained[0] {
		return []change{{path.Item(lost[0]), expected[lost[0]], actual[gained[0]]}}
	}
	var parts []change
	if len(lost) > 0 {
		parts = append(parts, change{path: path.Item(lost[0]), expected: expected[lost[0]]})
	}
	if len(gained) > 0 {
		parts = append(parts, change{path: path.Item(gained[0]), actual: actual[gained[0]]})
	}
	return parts
}

func itemAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// keysOf lists, sorted, the keys of whichever values are objects.
func keysOf(values ...any) []string {
	var keys []string
	for _, value := range values {
		object, _ := value.(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

// asList reads nothing as an empty list, and a single value as a list of one.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
