package judge

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

const reasonNumber = "the same number, written differently"

func (s *subject) sameScalars(c change, reading reading) (proof, bool) {
	expected, expectedOK := property.Scalar(c.expected)
	actual, actualOK := property.Scalar(c.actual)
	switch {
	case !expectedOK || !actualOK:
		return nil, false
	case c.expected == c.actual:
		return nil, true
	case reading == asDocument:
		// Event patterns compare numbers as text, and payloads reach an application as they are written.
		ok := isNumber(c.expected) && isNumber(c.actual) && documentOf(c.path) == "DashboardBody" && sameNumber(expected, actual)
		return proof{reasonNumber}, ok
	case expected == actual:
		return proof{reasonScalarType}, true
	}
	for _, rule := range spellings {
		if rule.where.covers(s.resourceType, c.path) && rule.same(s, expected, actual) {
			return proof{rule.reason}, true
		}
	}
	switch {
	case numericParameters.covers(s.resourceType, c.path) && !isIdentifier(c.path) && sameParameter(expected, actual):
		return proof{reasonNumber}, true
	case reading != asProperty:
		return nil, false
	case isBoolean(expected) && strings.EqualFold(expected, actual) && !isIdentifier(c.path):
		return proof{reasonScalarType}, true
	case isQuantity(c) && sameNumber(expected, actual):
		return proof{reasonNumber}, true
	}
	return proof{reasonARN}, s.namesSameResource(c.path, expected, actual) || s.namesSameResource(c.path, actual, expected)
}

// sameParameter compares numbers whose name may not be at hand. 1.10 against 1.1 could be two versions.
func sameParameter(a, b string) bool {
	value, _ := number(a)
	return sameNumber(a, b) && (value.IsInt() || less(a, "1"))
}

func isNumber(value any) bool {
	_, ok := value.(json.Number)
	return ok
}

func isBoolean(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

var (
	identifierWords = property.SetOf(`version versions release revision runtime id ids identifier name names
		label tag prefix suffix path password token secret key code description comment alias username`)
	quantityWords = property.SetOf(`amount threshold count size weight seconds minutes hours days timeout rate
		limit capacity percent percentage port period interval duration ttl memory cpu cpus vcpus units price
		cost value bound adjustment iops throughput storage cooldown delay priority min max minimum maximum`)
)

func isIdentifier(path property.Path) bool {
	words := property.Words(path.Name())
	return len(words) == 0 || identifierWords[words[len(words)-1]] || slices.Contains(words, "version")
}

// isQuantity tells 5 and 5.0 from versions 1.1 and 1.10, by the property's name or a document's types.
func isQuantity(c change) bool {
	return !isIdentifier(c.path) &&
		(isNumber(c.expected) || isNumber(c.actual) || quantityWords.HasAny(property.Words(c.path.Name())))
}

// decimal has no leading zeros, which mark an identifier or a file mode, and no exponent that is costly to expand.
var decimal = regexp.MustCompile(`^-?(0|[1-9]\d{0,60})(\.\d{1,60})?([eE][+-]?\d{1,2})?$`)

// number reads text exactly: floating point would make neighbouring large integers equal.
func number(text string) (*big.Rat, bool) {
	if !decimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// compareNumbers is -1, 0 or 1, and false unless both are numbers.
func compareNumbers(a, b string) (int, bool) {
	x, okA := number(a)
	y, okB := number(b)
	if !okA || !okB {
		return 0, false
	}
	return x.Cmp(y), true
}

func sameNumber(a, b string) bool {
	order, ok := compareNumbers(a, b)
	return ok && order == 0
}

func less(a, b string) bool {
	order, ok := compareNumbers(a, b)
	return ok && order < 0
}
