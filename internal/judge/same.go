package judge

import (
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

const (
	reasonJSON       = "the same JSON, written differently"
	reasonScalarType = "the same value as another type"
	reasonEmpty      = "an empty value is the same as none"
	reasonSingleton  = "a list of one is the same as its item"
	reasonOrder      = "the same items in another order"
	reasonSystemTags = "tags that start with aws: are set by AWS alone"
	reasonPorts      = "ports mean nothing for this protocol"
)

// same reports whether the two sides of a change mean the same at its path, and why.
func (s *subject) same(c change) (proof, bool) {
	reading := s.readingOf(c.path)
	switch {
	case c.expected == nil && c.actual == nil:
		return nil, true
	case reading == asWritten:
		return s.sameAsWritten(c)
	case reading == asPolicy:
		return s.sameInPolicy(c)
	}
	if isText(c.expected) && isText(c.actual) && c.expected == c.actual {
		return nil, true
	}
	wasText := isText(c.expected) || isText(c.actual)
	var why proof
	if reading == asProperty {
		c, why = s.withoutMeaningless(c.opened())
	}
	reasons, ok := s.sameShapes(c, reading)
	if why = why.and(reasons...); len(why) == 0 && wasText && !isText(c.expected) && !isText(c.actual) {
		why = proof{reasonJSON}
	}
	return why, ok
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// sameAsWritten compares a value that its owner chose and an application reads. Only a rule for
// this very path can excuse a difference.
func (s *subject) sameAsWritten(c change) (proof, bool) {
	if c.path.Last() == "Values" {
		c = c.opened()
	}
	switch {
	case len(c.path) == 2 && isTagList(c.path[:1]) && strings.HasPrefix(c.path[1], reservedTagPrefix):
		return proof{reasonSystemTags}, true
	case c.expected == nil || c.actual == nil:
		return proof{reasonEmpty}, s.emptyMeansAbsent(c.path, c.expected) && s.emptyMeansAbsent(c.path, c.actual)
	case isList(c.expected) && isList(c.actual):
		return s.sameLists(c)
	case isObject(c.expected) && isObject(c.actual):
		return s.sameMembers(c)
	}
	return s.sameScalars(c, asWritten)
}

func (s *subject) sameShapes(c change, reading reading) (proof, bool) {
	switch {
	case c.expected == nil && c.actual == nil:
		return nil, true
	case reading == asProperty && s.emptyMeansAbsent(c.path, c.expected) && s.emptyMeansAbsent(c.path, c.actual):
		if identical(c.expected, c.actual) {
			return nil, true
		}
		return proof{reasonEmpty}, true
	case c.expected == nil || c.actual == nil:
		return nil, false
	case isObject(c.expected) && isObject(c.actual):
		return s.sameMembers(c)
	case isList(c.expected) && isList(c.actual):
		return s.sameLists(c)
	case isList(c.expected) || isList(c.actual):
		expected, actual := asList(c.expected), asList(c.actual)
		if reading != asProperty || len(expected) != 1 || len(actual) != 1 || commandLists[c.path.Name()] {
			return nil, false
		}
		why, ok := s.same(change{c.path.Item(0), expected[0], actual[0]})
		return proof{reasonSingleton}.and(why...), ok
	}
	return s.sameScalars(c, reading)
}

// commandLists go through a shell when given as a string, and not when given as a list.
var commandLists = property.SetOf("Command EntryPoint Args ContainerEntrypoint ContainerArguments")

func (s *subject) sameMembers(c change) (proof, bool) {
	expected, _ := c.expected.(map[string]any)
	actual, _ := c.actual.(map[string]any)
	var why proof
	for _, key := range keysOf(expected, actual) {
		member := c.member(key)
		_, inExpected := expected[key]
		_, inActual := actual[key]
		if inExpected != inActual && s.readingOf(member.path) == asDocument {
			return nil, false // To a document's reader, null is a value.
		}
		reasons, ok := s.same(member)
		if !ok {
			return nil, false
		}
		why = why.and(reasons...)
	}
	return why, true
}

// withoutMeaningless drops from both sides what cannot be a person's change.
func (s *subject) withoutMeaningless(c change) (change, proof) {
	before := c
	switch {
	case len(c.path) == 2 && isTagList(c.path[:1]):
		if hasReservedKey(c.expected) {
			c.expected = nil
		}
		if hasReservedKey(c.actual) {
			c.actual = nil
		}
		return c, reasonIfChanged(before, c, reasonSystemTags)
	case isTagList(c.path):
		c.expected, c.actual = withoutSystemTags(c.expected), withoutSystemTags(c.actual)
		return c, reasonIfChanged(before, c, reasonSystemTags)
	case firewallRules.covers(s.resourceType, c.path):
		c.expected, c.actual = withoutIdlePorts(c.expected), withoutIdlePorts(c.actual)
		return c, reasonIfChanged(before, c, reasonPorts)
	}
	return c, nil
}

func reasonIfChanged(before, after change, reason string) proof {
	if sizeOf(before.expected) == sizeOf(after.expected) && sizeOf(before.actual) == sizeOf(after.actual) {
		return nil
	}
	return proof{reason}
}

func sizeOf(value any) int {
	if object, ok := value.(map[string]any); ok {
		return len(object)
	}
	return len(asList(value))
}

// tagSelectors pick other resources by their tags, and there a person may well name one of AWS's.
var tagSelectors = property.SetOf("ResourceTags TargetTags ExcludeTags IncludeTags ExcludeResourceTags ListOfTags MatchTags")

// isTagList reports whether the path holds the resource's own tags.
func isTagList(path property.Path) bool {
	return len(path) == 1 && strings.HasSuffix(path[0], "Tags") && !tagSelectors[path[0]]
}

const reservedTagPrefix = "aws:"

func hasReservedKey(tag any) bool {
	return isObject(tag) && strings.HasPrefix(property.TextAt(tag, "Key"), reservedTagPrefix)
}

func withoutSystemTags(tags any) any {
	switch v := tags.(type) {
	case []any:
		return slices.DeleteFunc(slices.Clone(v), hasReservedKey)
	case map[string]any:
		v = maps.Clone(v)
		maps.DeleteFunc(v, func(key string, _ any) bool { return strings.HasPrefix(key, reservedTagPrefix) })
		return v
	}
	return tags
}

// withoutIdlePorts drops the ports that EC2 ignores: only the protocols that it knows by name have any.
func withoutIdlePorts(rule any) any {
	object, ok := rule.(map[string]any)
	protocol := protocolName(property.TextAt(rule, "IpProtocol"))
	if _, unnamed := number(protocol); !ok || !unnamed {
		return rule
	}
	object = maps.Clone(object)
	delete(object, "FromPort")
	delete(object, "ToPort")
	return object
}
