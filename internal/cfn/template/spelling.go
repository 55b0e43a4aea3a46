package template

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ASCII puts a question mark for each character outside ASCII, as GetTemplate can.
func ASCII(text string) string { return questionMarks(text, func(rune) int { return 1 }) }

func questionMarks(text string, width func(rune) int) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Repeat("?", width(r)))
		}
	}
	return out.String()
}

// Spellings lists the texts that a value can come back as from CloudFormation, the likeliest first.
// Whether a lost character leaves one question mark, or one for each code unit, is not documented.
func Spellings(text string) []string {
	first := ASCII(text)
	if first == text {
		return []string{text}
	}
	return slices.Compact([]string{first, questionMarks(text, utf16.RuneLen), questionMarks(text, utf8.RuneLen)})
}

// Spellings lists the texts that a scalar can stand for. Two scalars mean the same if they share one:
// an unquoted 1.10 is both "1.10" and "1.1", while those two, quoted, differ.
func (n *Node) Spellings() []string {
	if !n.Is(Scalar) {
		return nil
	}
	spellings := Spellings(n.Text)
	if typed := typedSpelling(n.Text); n.bare && typed != spellings[0] && typed != "" {
		spellings = append(spellings, typed)
	}
	return spellings
}

// The bounds keep a hostile exponent from becoming a huge number.
var decimal = regexp.MustCompile(`^[-+]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d{1,2})?$`)

// typedSpelling is what YAML 1.1, which CloudFormation reads, makes of a boolean or a number. Otherwise it is "".
func typedSpelling(text string) string {
	const longestNumber = 90
	if text == "" || len(text) > longestNumber {
		return ""
	}
	switch text {
	case "yes", "Yes", "YES", "on", "On", "ON":
		return "true"
	case "no", "No", "NO", "off", "Off", "OFF":
		return "false"
	}
	if !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return ""
	}
	if whole, ok := new(big.Int).SetString(text, 0); ok {
		return whole.String()
	}
	if !decimal.MatchString(text) {
		return ""
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return ""
	}
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}
