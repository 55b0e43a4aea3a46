package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

var (
	widened  = high("permissions widened")
	narrowed = medium("permissions narrowed")
)

// ratePolicy rates a change to a policy's statements, or to any part of one, by its direction.
func (s *subject) ratePolicy(c change) rating {
	if len(withinStatement(c.path)) == 0 {
		return s.rateStatements(asList(c.expected), asList(c.actual))
	}
	// Rebuild as much of the statement as the difference shows; the documents may show the rest.
	depth := slices.Index(c.path, "Statement") + 1
	if property.IsIndex(c.path[depth]) {
		depth++
	}
	before, after := c.expected, c.actual
	for _, key := range slices.Backward(withinStatement(c.path)) {
		before, after = map[string]any{key: before}, map[string]any{key: after}
	}
	whole := property.At(s.actual, c.path[:depth]...)
	if whole == nil {
		whole = after
	}
	return s.rateEdit(before, after, whole)
}

func (s *subject) rateStatements(before, after []any) rating {
	lost, gained := s.statementsNotIn(before, after), s.statementsNotIn(after, before)
	worst := low("a policy was reworded")
	if len(lost) == len(gained) {
		for i := range lost {
			worst = worst.or(s.rateEdit(lost[i], gained[i], gained[i]))
		}
		return worst
	}
	for _, statement := range gained {
		if denies(statement) {
			worst = worst.or(narrowed)
		} else {
			worst = worst.or(exposure(statement)).or(widened)
		}
	}
	for _, statement := range lost {
		if denies(statement) {
			worst = worst.or(high("a Deny was removed"))
		}
		worst = worst.or(narrowed)
	}
	return worst
}

func (s *subject) statementsNotIn(statements, others []any) []any {
	known := property.Set{}
	for _, other := range others {
		known[property.Encode(s.canonical(nil, other))] = true
	}
	return slices.DeleteFunc(slices.Clone(statements), func(statement any) bool {
		return known[property.Encode(s.canonical(nil, statement))]
	})
}

func denies(statement any) bool { return property.TextAt(statement, "Effect") == "Deny" }

// rateEdit compares two versions of a statement, or of the same part of it. whole is all that is known of the live one.
func (s *subject) rateEdit(before, after, whole any) rating {
	switch {
	case denies(before) && !denies(after):
		return exposure(whole).or(high("a Deny became an Allow"))
	case denies(after) && !denies(before):
		return narrowed
	}
	more, fewer := s.reach(before, after)
	switch effectKnown := property.TextAt(whole, "Effect") != ""; {
	case denies(whole) && fewer:
		return high("a Deny covers less")
	case denies(whole) && more:
		return narrowed
	case more && dropsSubject(before, whole):
		return anySubject
	case more:
		return exposure(whole).or(widened)
	case fewer && effectKnown:
		return narrowed
	case fewer:
		return high("a statement covers less, which widens access if it is a Deny")
	}
	return low("a policy was reworded")
}

// reach says whether a statement applies to requests that it did not before, and the reverse.
func (s *subject) reach(before, after any) (more, fewer bool) {
	for _, element := range keysOf(before, after) {
		at := property.Path{element}
		old, live := s.canonical(at, property.At(before, element)), s.canonical(at, property.At(after, element))
		var gained, lost bool
		switch {
		case element == "Sid" || element == "Effect" || identical(old, live):
		case element == "Condition":
			oldTests, liveTests := conditionTests(old), conditionTests(live)
			gained, lost = !subset(oldTests, liveTests), !subset(liveTests, oldTests)
		case strings.HasPrefix(element, "Not"):
			gained, lost = !covered(textsOf(old), textsOf(live)), !covered(textsOf(live), textsOf(old))
		default:
			gained, lost = !covered(textsOf(live), textsOf(old)), !covered(textsOf(old), textsOf(live))
		}
		more, fewer = more || gained, fewer || lost
	}
	return more, fewer
}

// conditionTests lists a canonical condition's tests, all of which a request must pass.
func conditionTests(condition any) []string {
	var tests []string
	operators := itemAt(asList(condition), 0)
	for _, operator := range keysOf(operators) {
		keys := property.At(operators, operator, "0")
		for _, key := range keysOf(keys) {
			tests = append(tests, property.Encode([]any{operator, key, property.At(keys, key)}))
		}
	}
	return tests
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(test string) bool { return !slices.Contains(all, test) })
}

// covered reports whether each value is one of the patterns, or falls under one that ends in *.
func covered(values, patterns []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !matchesAny(value, patterns) })
}

func allowsAllOfIAM(statement any) bool {
	if excepted := property.At(statement, "NotAction"); excepted != nil {
		return !slices.ContainsFunc(textsOf(excepted), func(action string) bool {
			return strings.HasPrefix(action, "*") || strings.HasPrefix(lowerASCII(action), "iam:")
		})
	}
	return slices.ContainsFunc(textsOf(property.At(statement, "Action")), func(action string) bool {
		return action == "*" || action == "*:*" || lowerASCII(action) == "iam:*"
	})
}

// exposure rates a statement that allows everyone, or everything.
func exposure(statement any) rating {
	names := func(element, value string) bool {
		return slices.Contains(textsOf(property.At(statement, element)), value)
	}
	resources := property.At(statement, "Resource")
	switch {
	case (names("Principal", "*") || property.At(statement, "NotPrincipal") != nil) && !limitsCallers(property.At(statement, "Condition")):
		return critical("the policy now allows everyone")
	case trustsAnySubject(statement):
		return anySubject
	case allowsAllOfIAM(statement) && (resources == nil || names("Resource", "*")):
		return critical("the policy now gives full control")
	}
	return rating{}
}
