// Package property reads resource properties as CloudFormation sends them: JSON inside strings,
// addressed by slash-separated paths. A decoded value is nil, a bool, a string, a json.Number,
// a []any or a map[string]any.
package property

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Absent is how CloudFormation writes the missing side of a difference.
const Absent = "null"

// maxDepth is far beyond any resource schema, and bounds the recursion of everything that walks a value.
const maxDepth = 100

// Parse decodes a JSON object or list, keeping every digit of its numbers. It refuses anything
// that decoding would lose a part of, such as a repeated key.
func Parse(text string) (any, bool) {
	if !LooksLikeJSON(text) || !utf8.ValidString(text) {
		return nil, false
	}
	members, depth := measure(text)
	if depth > maxDepth {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil, false
	}
	if countMembers(value) != members {
		return nil, false
	}
	return value, true
}

// LooksLikeJSON reports whether the text opens as a JSON object or list does.
func LooksLikeJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[')
}

// measure counts the object members in JSON text, and finds how deeply it nests.
func measure(text string) (members, deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == ':':
			members++
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return members, deepest
}

func countMembers(value any) int {
	count := 0
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			count += 1 + countMembers(member)
		}
	case []any:
		for _, item := range v {
			count += countMembers(item)
		}
	}
	return count
}

// Decode reads one side of a difference. Scalars arrive bare, so they all become strings.
func Decode(text string) any {
	if text == Absent {
		return nil
	}
	if value, ok := Parse(text); ok {
		return value
	}
	return text
}

// Encode writes a value as one side of a difference: scalars bare, the rest as compact JSON with sorted keys.
func Encode(value any) string {
	if text, ok := Scalar(value); ok {
		return text
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Decoded JSON always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

// Scalar gives the text of a string, number or boolean.
func Scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return v.String(), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

// Leaves calls visit with the text of every scalar in a value.
func Leaves(value any, visit func(text string)) {
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			Leaves(member, visit)
		}
	case []any:
		for _, item := range v {
			Leaves(item, visit)
		}
	default:
		if text, ok := Scalar(v); ok {
			visit(text)
		}
	}
}
