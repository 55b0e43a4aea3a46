package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// rating is how much a change matters. Its reason is fixed text, so it can never hold a secret.
type rating struct {
	severity drift.Severity
	why      string
	preset   string
}

func critical(why string) rating { return rating{severity: drift.Critical, why: why} }
func high(why string) rating     { return rating{severity: drift.High, why: why} }
func medium(why string) rating   { return rating{severity: drift.Medium, why: why} }
func low(why string) rating      { return rating{severity: drift.Low, why: why} }

func (r rating) found() bool { return r.severity != "" }

// or returns the worse rating, and this one of two that are equally bad.
func (r rating) or(other rating) rating {
	if other.severity.Rank() > r.severity.Rank() {
		return other
	}
	return r
}

// holderOf finds the objects around a change, as far as the documents show them.
func (s *subject) holderOf(c change) change {
	path := c.path.Parent()
	return change{path, property.At(s.expected, path...), property.At(s.actual, path...)}
}

// rate gives a change between objects or lists the rating of its worst part.
func (s *subject) rate(c, holder change) rating {
	if s.readingOf(c.path) == asPolicy {
		return s.ratePolicy(c)
	}
	if rated := s.rateFirewall(c, holder); rated.found() {
		return rated
	}
	worst := s.rateByTable(c).or(s.rateOrder(c))
	if !isComposite(c.expected) && !isComposite(c.actual) || s.readingOf(c.path) == asWritten || beyondSchemas(c.path) {
		if worst.found() {
			return worst
		}
		return s.rateSetting(c, holder)
	}
	for _, part := range s.parts(c) {
		if _, same := s.same(part); !same {
			worst = worst.or(s.rate(part.opened(), c))
		}
	}
	if !worst.found() {
		return s.rateSetting(c, holder)
	}
	return worst
}

func isComposite(value any) bool { return isObject(value) || isList(value) }

// rateSetting rates a single value by what its name says that it does.
func (s *subject) rateSetting(c, holder change) rating {
	expected, actual := c.texts()
	name := settingName(c, holder)
	switch {
	case isTag(c.path):
		return low("tags changed")
	case isVariable(c.path) && mask.SecretName(name):
		return high("a credential changed")
	case isVariable(c.path):
		return medium("an environment variable changed")
	case cosmeticNames[c.path.Name()] || strings.HasSuffix(c.path.Name(), "Description"):
		return low("a description changed")
	}
	switch rated := rateSwitch(c, name); {
	case rated == encryptionOff && c.removed() && !removableEncryption.covers(s.resourceType, c.path):
		return medium("an encryption setting was not returned, which need not mean that it is off")
	case rated.found():
		return rated
	}
	words := property.Words(name)
	switch foreign := s.foreignAccount(c.path, actual); {
	case foreign != "" && foreign != s.foreignAccount(c.path, expected):
		return high("now points to another account")
	case strings.HasSuffix(subjectOf(c.path), "key") && keyWords.HasAny(words) && !c.added():
		return high("another encryption key")
	case roleSubject(c.path) && !c.removed():
		return high("runs under another role")
	case mask.SecretName(name) && !isBoolean(actual) && !c.removed(): // Services rarely return one.
		return high("a credential changed")
	case slices.Contains(words, "retention") && less(actual, expected):
		return medium("data is kept for less long")
	case tuningWords.HasAny(words) && isTuned(expected, actual):
		return low("a size or timing changed")
	}
	return rating{severity: s.unrated, why: plainChange(c)}
}

func plainChange(c change) string {
	switch {
	case c.added():
		return "a setting was added"
	case c.removed():
		return "a setting was removed"
	}
	return "a setting changed"
}

var (
	cosmeticNames = property.SetOf("Comment DisplayName DashboardBody")
	keyWords      = property.SetOf("kms encryption")
	tuningWords   = property.SetOf("memory timeout delay cooldown interval ttl batch receive window grace warmup cpu")
)

func isTuned(expected, actual string) bool {
	_, numeric := compareNumbers(expected, actual)
	return numeric
}

func roleSubject(path property.Path) bool {
	subject := subjectOf(path)
	return strings.HasSuffix(subject, "role") || strings.HasSuffix(subject, "instanceprofile")
}

// settingName is the name that says most about a value: for the Value of a pair, the name beside it.
func settingName(c, holder change) string {
	if strings.HasSuffix(c.path.Last(), "Value") {
		for _, label := range []string{"Key", "Name", "OptionName", "ParameterName"} {
			for _, pair := range []any{holder.actual, holder.expected} {
				if name := property.TextAt(pair, label); name != "" {
					return name
				}
			}
		}
	}
	return c.path.Name()
}

func isTag(path property.Path) bool {
	return len(path) > 0 && isTagList(path[:1]) || slices.Contains(path, "TagSpecifications")
}

func isVariable(path property.Path) bool {
	for i, key := range path.Parent() {
		if strings.HasSuffix(key, "Variables") || (key == "Environment" || key == "Env") && property.IsIndex(path[i+1]) {
			return true
		}
	}
	return false
}
