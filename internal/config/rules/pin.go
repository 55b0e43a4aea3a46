package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// A pin is the text with which a rule accepts one value and no other. It needs no key, so it holds
// in any deployment. It is the value itself, or the digest of a long one.

const (
	digestPrefix = "sha256:"
	longestPin   = 200
)

// Pinnable reports whether a difference shows all that changed, so that a rule can name its values.
// JSON that is still whole after a cut has lost only what both sides share.
func Pinnable(d *drift.Difference) bool {
	whole := func(text string) bool {
		_, isJSON := property.Parse(text)
		return isJSON
	}
	return !d.Masked && (!d.Cut || whole(d.Expected) && whole(d.Actual))
}

func canonical(value string) string { return property.Encode(property.Decode(value)) }

func digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return digestPrefix + hex.EncodeToString(sum[:16])
}

// ownNames pairs each pseudo parameter with its value in a place. A stack's name may hold the other two.
func ownNames(p *drift.Place) [][2]string {
	return [][2]string{{"${AWS::StackName}", p.Stack}, {"${AWS::AccountId}", p.Account}, {"${AWS::Region}", p.Region}}
}

func expand(pin string, p *drift.Place) string {
	for _, own := range ownNames(p) {
		pin = strings.ReplaceAll(pin, own[0], own[1])
	}
	return pin
}

// general writes a value with pseudo parameters, so that one pin serves many accounts.
// Only a StackSet's stacks share a rule under different names.
func general(value string, p *drift.Place) string {
	if strings.Contains(value, "${AWS::") {
		return value
	}
	for i, own := range ownNames(p) {
		if own[1] != "" && (i > 0 || p.StackSet != "") {
			value = strings.ReplaceAll(value, own[1], own[0])
		}
	}
	return value
}

func pinOf(value string) string {
	if len(value) > longestPin {
		return digest(value)
	}
	return value
}

// pinHolds is true of any value if there is no pin.
func pinHolds(pin *string, value string, p *drift.Place) bool {
	if pin == nil {
		return true
	}
	value = canonical(value)
	if canonical(*pin) == value || canonical(expand(*pin, p)) == value {
		return true
	}
	return strings.HasPrefix(*pin, digestPrefix) && (*pin == digest(value) || *pin == digest(general(value, p)))
}
