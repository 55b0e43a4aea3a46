package judge

import (
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Documents judges any two property documents as Resource judges a drift result, and gives findings
// of this kind. The resource's Expected and Actual are JSON objects, and an empty one declares nothing.
// The differences are worked out from them, unless the resource lists its own. Its status is not read.
// Both findings are nil if the documents are identical.
func Documents(m mask.Masker, place drift.Place, kind drift.Kind, r drift.Resource) (open, proven *drift.Finding) {
	s := newSubject(place, r)
	s.expected, s.actual = asDocumentRoot(r.Expected), asDocumentRoot(r.Actual)
	if kind == drift.UndeclaredChange {
		s.unrated = drift.Low
	}
	if len(r.Differences) == 0 {
		r.Differences = asDifferences(s.changedMembers())
	}
	open, proven = newFindings(place, kind, r)
	return s.judge(m, r, open, proven)
}

// asDocumentRoot keeps text that is no JSON object, so that it is compared whole and not taken for an empty one.
func asDocumentRoot(text string) any {
	if text == "" || text == property.Absent {
		return map[string]any{}
	}
	return property.Decode(text)
}

// changedMembers lists the smallest real changes, and whole the properties that are only written differently.
func (s *subject) changedMembers() []change {
	whole := change{nil, s.expected, s.actual}
	if !sameShape(s.expected, s.actual) {
		return s.unproved(whole)
	}
	var changes []change
	for _, member := range s.parts(whole) {
		switch found := s.unproved(member); {
		case identical(member.expected, member.actual):
		case len(found) == 0:
			changes = append(changes, member)
		case member.added() && isList(member.actual) && sizeOf(member.actual) > 0:
			// Each item is a difference of its own, so that accepting the first does not depend on a second.
			changes = append(changes, s.parts(member)...)
		default:
			changes = append(changes, found...)
		}
	}
	return changes
}

// AnyOrder reports whether the list at a path is known to be a set.
func AnyOrder(resourceType string, path property.Path) bool {
	return newSubject(drift.Place{}, drift.Resource{Type: resourceType}).unordered(path)
}

// OrderMatters reports whether the order of the list at a path is known to mean something.
func OrderMatters(resourceType string, path property.Path) bool {
	name := strings.TrimPrefix(resourceType, "AWS::")
	return commandLists[path.Last()] || path.Last() == "Layers" || keepsOrder.covers(name, path) || firstMatchWins.covers(name, path)
}
