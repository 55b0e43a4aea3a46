package access

import (
	"regexp"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/mask"
)

// sealedPrefix begins a scalar that was replaced by its keyed hash, which can be compared and stored.
const sealedPrefix = mask.Placeholder + "#"

func seal(m mask.Masker, text string) string { return sealedPrefix + m.Hash(foldAccount(text)) }

// conceal seals every scalar of a value that a report would mask.
func conceal(m mask.Masker, value any) any {
	shown, masked := mask.Value(policyType, policyPath, encode(value))
	if !masked {
		return value
	}
	return sealWhereMasked(m, value, property.Decode(shown))
}

// The masker finds a value's secrets by where it is, and every value here is or resembles a statement.
const (
	policyType = "AWS::IAM::Policy"
	policyPath = "/PolicyDocument/Statement"
)

func sealWhereMasked(m mask.Masker, value, shown any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[mask.Text(name)] = sealWhereMasked(m, member, property.At(shown, name))
		}
		return object
	case []any:
		list, others := make([]any, len(v)), asList(shown)
		for i, member := range v {
			var other any
			if i < len(others) {
				other = others[i]
			}
			list[i] = sealWhereMasked(m, member, other)
		}
		return list
	}
	switch text := property.TextAt(value); {
	case text == property.TextAt(shown), strings.HasPrefix(text, sealedPrefix), admitsAll(text):
		return value
	case hasBlank(text):
		return secret
	default:
		return seal(m, text)
	}
}

// admitsAll picks the values that are no secret, and that a rating must see.
func admitsAll(text string) bool { return text == "*" || text == "0.0.0.0/0" || text == "::/0" }

// hiding knows where a holder's templates put secrets, which live values then hold in clear.
type hiding struct {
	masker mask.Masker
	// names are the keys that secrets are under. If a secret is a whole value, all is set.
	names property.Set
	all   bool
	// public holds the scalars that the templates spell out.
	public property.Set
}

func hidingFor(m mask.Masker, claims []claim) hiding {
	h := hiding{masker: m, names: property.Set{}, public: property.Set{}}
	for _, c := range claims {
		for _, text := range c.texts() {
			mapLeaves(property.Decode(text), "", func(name string, leaf any) any {
				text := property.TextAt(leaf)
				h.public[text] = true
				if strings.Contains(text, secret) {
					h.names[strings.ToLower(name)], h.all = true, h.all || name == "" || name == "Condition" || name == "Principal"
				}
				return leaf
			})
		}
	}
	return h
}

// hide makes a live value fit to store.
func (h hiding) hide(value any) any {
	return conceal(h.masker, mapLeaves(value, "", func(name string, leaf any) any {
		text := property.TextAt(leaf)
		if !h.all && !h.names[strings.ToLower(name)] || h.public[text] || admitsAll(text) || name == "Effect" || name == "Sid" || name == "Version" {
			return leaf
		}
		return seal(h.masker, text)
	}))
}

var (
	sealedText = regexp.MustCompile(regexp.QuoteMeta(sealedPrefix) + `[0-9a-f]{16}`)
	blankNames = strings.NewReplacer(assigned, unknownText, unknown, unknownText, secret, mask.Placeholder)
)

const unknownText = "[unknown]"

// shown is a stored text as people see it.
func shown(text string) string {
	return blankNames.Replace(sealedText.ReplaceAllLiteralString(text, mask.Placeholder))
}
