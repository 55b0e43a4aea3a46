package judge

import (
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

const reasonPolicy = "the same policy in IAM's grammar"

// starIsAnyAccount read the principals "*" and {"AWS": "*"} alike. Others, such as a role's trust policy, may not.
var starIsAnyAccount = []string{"S3::*", "SQS::*", "SNS::*", "KMS::*"}

// withinStatement returns the keys that follow a path's Statement, without list indexes.
func withinStatement(path property.Path) property.Path {
	rest := slices.Clone(path[slices.Index(path, "Statement")+1:])
	return slices.DeleteFunc(rest, property.IsIndex)
}

// sameInPolicy compares a policy's statements, or any part of them, in their canonical form.
func (s *subject) sameInPolicy(c change) (proof, bool) {
	if identical(c.expected, c.actual) {
		return nil, true
	}
	c, at := c.opened(), withinStatement(c.path)
	if identical(c.expected, c.actual) {
		return proof{reasonJSON}, true
	}
	return proof{reasonPolicy}, identical(s.canonical(at, c.expected), s.canonical(at, c.actual))
}

func identical(a, b any) bool { return property.Encode([]any{a}) == property.Encode([]any{b}) }

// canonical rewrites the part of a statement found at these keys, so that parts which IAM reads alike
// come out alike. Every list in a statement is a set, and a single value is a set of one.
func (s *subject) canonical(at property.Path, value any) any {
	if value == nil || len(at) == 1 && saysNothing(at[0], value) {
		return nil
	}
	if len(at) == 1 && at[0] == "Principal" && value == "*" && matchesAny(s.resourceType, starIsAnyAccount) {
		value = map[string]any{"AWS": "*"}
	}
	members := map[string]any{}
	for _, item := range asList(value) {
		form := s.canonicalItem(at, item)
		members[property.Encode([]any{form})] = form
	}
	set := make([]any, 0, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		set = append(set, members[key])
	}
	return set
}

// saysNothing is true of the only two elements that may be empty. An empty NotAction, say, is not the same as none.
func saysNothing(element string, value any) bool {
	return element == "Sid" && value == "" || element == "Condition" && isObject(value) && sizeOf(value) == 0
}

func (s *subject) canonicalItem(at property.Path, item any) any {
	if object, ok := item.(map[string]any); ok {
		return s.canonicalObject(at, object)
	}
	text, ok := property.Scalar(item)
	switch {
	case !ok || len(at) == 0:
		return item
	case at[0] == "Action" || at[0] == "NotAction":
		return lowerASCII(text)
	case len(at) == 2 && (at[0] == "Principal" || at[0] == "NotPrincipal") && at[1] == "AWS":
		return s.rootAccount(text)
	case len(at) == 3 && at[0] == "Condition" && (strings.HasPrefix(at[1], "Bool") || at[1] == "Null"):
		return lowerASCII(text)
	}
	return text
}

func (s *subject) canonicalObject(at property.Path, object map[string]any) any {
	form := map[string]any{}
	for key, member := range object {
		name := key
		if len(at) == 2 && at[0] == "Condition" {
			name = conditionKey(key)
		}
		if _, taken := form[name]; taken {
			return object // Keys that differ only in case: IAM's reading is not documented.
		}
		form[name] = s.canonical(at.Child(key), member)
	}
	maps.DeleteFunc(form, func(_ string, member any) bool { return member == nil && len(at) == 0 })
	return form
}

// conditionKey folds the case of a key's name, but not of a tag key after it, which some services respect.
func conditionKey(key string) string {
	name, tag, hasTag := strings.Cut(key, "/")
	if hasTag {
		return lowerASCII(name) + "/" + tag
	}
	return lowerASCII(name)
}

// lowerASCII leaves other scripts alone, where folding would equate look-alikes such as the Kelvin sign and K.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
