// Package identity takes a resource's own account, Region, stack and id out of its values,
// so that the same change reads the same wherever it was made.
package identity

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"driftsweep/internal/drift"
)

// Placeholders are wrapped in control characters, so that a value which spells out
// "<account>" is not taken for one.
const (
	opening = "\x02"
	closing = "\x03"
)

const (
	// shortestName keeps a stack called "a" or "on" from being found in every value.
	shortestName = 3
	// shortestStem is how much of a stack's name must open a generated name that cuts it short.
	shortestStem = 8
)

const uuidPattern = `[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`

var (
	uuid = regexp.MustCompile(uuidPattern)
	// assignedID matches a whole id that AWS makes up, such as sg-0a1b2c3d.
	assignedID = regexp.MustCompile(`^(?:[a-z][a-z-]*-(?:[0-9a-f]{8}|[0-9a-f]{17})|` + uuidPattern + `)$`)
)

// Identity is what one copy of a resource has for itself: its account, Region, stack and id.
type Identity struct {
	stack string
	// ids are replaced before names, because a stack id holds the stack's name, account and Region.
	ids, names names
}

type name struct{ text, placeholder string }

type names []name

// Of collects the names of a place and, if there is one, of a resource in it.
func Of(p drift.Place, physicalID string) Identity {
	id := Identity{stack: p.Stack}
	id.ids.add(p.StackID, "stack id")
	if physicalID != p.Stack {
		id.ids.add(physicalID, "resource")
	}
	// A queue's id is a URL and a topic's an ARN, while values often hold just the name at the end.
	if tail := physicalID[strings.LastIndexAny(physicalID, "/:")+1:]; tail != physicalID && len(tail) >= shortestStem {
		id.ids.add(tail, "resource name")
	}
	id.names.add(p.Stack, "stack")
	id.names.add(p.Account, "account")
	id.names.add(p.Region, "region")
	return id
}

// With returns the identity with one more name.
func (id Identity) With(text, label string) Identity {
	id.names = slices.Clip(id.names)
	id.names.add(text, label)
	return id
}

func (all *names) add(text, label string) {
	if len(text) >= shortestName {
		*all = append(*all, name{text, Placeholder(label)})
	}
}

func (all *names) replace(text string) string {
	for _, n := range *all {
		text = replaceWhole(text, n.text, n.placeholder)
	}
	return text
}

// Generalize replaces the identity's names in both sides of a difference, so that the same
// change reads the same in every account. The result is for comparing, not for showing.
func (id Identity) Generalize(expected, actual string) (string, string) {
	return replaceSharedIDs(id.Text(expected), id.Text(actual))
}

// GeneralizeJSON is Generalize with placeholders that leave a JSON document valid, which control characters do not.
func (id Identity) GeneralizeJSON(expected, actual string) (string, string) {
	expected, actual = id.Generalize(expected, actual)
	return privateUse.Replace(expected), privateUse.Replace(actual)
}

var privateUse = strings.NewReplacer(opening, "\ue002", closing, "\ue003")

// Text replaces the identity's names in one text.
func (id Identity) Text(text string) string {
	return id.names.replace(replaceWords(id.ids.replace(text), id.generatedName))
}

// generatedName recognises STACK-LOGICALID-RANDOM, the name that CloudFormation gives a resource
// of this stack. Some services get it in lower case or with the stack's name cut short.
func (id Identity) generatedName(word string) string {
	rest, random := cutLast(word)
	stem, logicalID := cutLast(rest)
	if len(random) < 12 || len(random) > 13 || stem == "" || len(stem) > len(id.stack) || word == id.stack {
		return word
	}
	if len(stem) < min(shortestStem, len(id.stack)) || !strings.EqualFold(stem, id.stack[:len(stem)]) {
		return word
	}
	if random == strings.ToLower(random) && !strings.ContainsAny(random, "0123456789") && !hasConsonantRun(random) {
		return word // a long word that someone chose, as in app-queue-notifications
	}
	return Placeholder("name of " + logicalID)
}

// hasConsonantRun tells random lower-case letters from English.
func hasConsonantRun(word string) bool {
	for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune("aeiouy", r) }) {
		if len(run) > 4 {
			return true
		}
	}
	return false
}

// replaceSharedIDs numbers the assigned ids that are on both sides. Those surround the change;
// an id on one side only is the change, and stays.
func replaceSharedIDs(expected, actual string) (string, string) {
	inActual := map[string]bool{}
	for word := range strings.FieldsFuncSeq(actual, endsWord) {
		if isAssignedID(word) {
			inActual[word] = true
		}
	}
	if len(inActual) == 0 {
		return expected, actual
	}
	numbered := map[string]string{}
	expected = replaceWords(expected, func(word string) string {
		if !inActual[word] {
			return word
		}
		if numbered[word] == "" {
			numbered[word] = Placeholder("id " + strconv.Itoa(len(numbered)))
		}
		return numbered[word]
	})
	return expected, replaceWords(actual, func(word string) string {
		if number := numbered[word]; number != "" {
			return number
		}
		return word
	})
}

func isAssignedID(word string) bool {
	return len(word) >= 10 && strings.Contains(word, "-") && assignedID.MatchString(word)
}

// WithoutUUIDs replaces every UUID with the same placeholder.
func WithoutUUIDs(text string) string {
	if strings.Count(text, "-") < 4 {
		return text
	}
	return uuid.ReplaceAllLiteralString(text, Placeholder("id"))
}

// replaceWhole replaces old wherever it does not continue a word or a number.
func replaceWhole(text, old, with string) string {
	var out strings.Builder
	copied := 0
	for from := 0; ; {
		offset := strings.Index(text[from:], old)
		if offset < 0 {
			break
		}
		start, end := from+offset, from+offset+len(old)
		if joined(text, start) || joined(text, end) {
			from = start + 1
			continue
		}
		out.WriteString(text[copied:start])
		out.WriteString(with)
		copied, from = end, end
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// joined reports whether a boundary falls inside a word, a number or a placeholder's edge.
func joined(text string, at int) bool {
	if at == 0 || at == len(text) {
		return false
	}
	before, after := rune(text[at-1]), rune(text[at])
	return isDigit(before) && isDigit(after) || isLetter(before) && isLetter(after) ||
		before == rune(opening[0]) || after == rune(closing[0])
}

// replaceWords maps each run of letters, digits and hyphens.
func replaceWords(text string, replace func(word string) string) string {
	var out strings.Builder
	copied := 0
	for start, end := 0, 0; end <= len(text); end++ {
		if end < len(text) && !endsWord(rune(text[end])) {
			continue
		}
		if word := text[start:end]; word != "" {
			if with := replace(word); with != word {
				out.WriteString(text[copied:start])
				out.WriteString(with)
				copied = end
			}
		}
		start = end + 1
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func cutLast(word string) (before, last string) {
	hyphen := strings.LastIndexByte(word, '-')
	return word[:max(hyphen, 0)], word[hyphen+1:]
}

// Placeholder stands for a name that was taken out.
func Placeholder(label string) string { return opening + label + closing }

// Readable writes the placeholders in a text as <label>.
func Readable(text string) string { return angled.Replace(text) }

var angled = strings.NewReplacer(opening, "<", closing, ">")

func endsWord(r rune) bool { return !isLetter(r) && !isDigit(r) && r != '-' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
