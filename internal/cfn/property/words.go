package property

import (
	"strings"
	"unicode"
)

// Words splits a name such as DBPassword, db_password or --db-password into lower-case words.
// Digits stay with the letters before them.
func Words(name string) []string {
	var words []string
	runes, start := []rune(name), 0
	flush := func(end int) {
		if end > start {
			words = append(words, strings.ToLower(string(runes[start:end])))
		}
		start = end
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			flush(i)
			start++
		case i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || startsWord(runes[i+1:])):
			flush(i)
		}
	}
	flush(len(runes))
	return words
}

// startsWord reports whether what follows a capital makes it the start of a word. The s of ARNs does not.
func startsWord(rest []rune) bool {
	if len(rest) == 0 || !unicode.IsLower(rest[0]) {
		return false
	}
	return rest[0] != 's' || len(rest) > 1 && unicode.IsLower(rest[1])
}

// Set is a set of words or names.
type Set map[string]bool

// SetOf makes a set from names separated by white space.
func SetOf(names string) Set {
	set := Set{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// HasAny reports whether the set holds one of the names.
func (s Set) HasAny(names []string) bool {
	for _, name := range names {
		if s[name] {
			return true
		}
	}
	return false
}
