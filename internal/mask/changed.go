package mask

import (
	"strconv"
	"strings"

	"driftsweep/internal/cfn/property"
)

// changedMark follows a hidden value inside a larger one, where nothing else would show which key changed.
const changedMark = " (changed)"

// sides holds the expected and the actual value.
type sides [2]any

func (s sides) at(key string) sides { return sides{property.At(s[0], key), property.At(s[1], key)} }

// markChanged returns the shown actual value, with a mark on each part that looks unchanged only because it is hidden.
func markChanged(raw, shown sides) any {
	if shown[0] == nil || property.Encode(raw[0]) == property.Encode(raw[1]) {
		return shown[1]
	}
	raw, opened := sides{property.Open(raw[0]), property.Open(raw[1])}, sides{property.Open(shown[0]), property.Open(shown[1])}
	switch actual := opened[1].(type) {
	case map[string]any:
		for key := range actual {
			actual[key] = markChanged(raw.at(key), opened.at(key))
		}
	case []any:
		// Where an item came or went, positions do not pair the others.
		if expected, _ := opened[0].([]any); len(expected) == len(actual) {
			for i := range actual {
				key := strconv.Itoa(i)
				actual[i] = markChanged(raw.at(key), opened.at(key))
			}
		}
	case string:
		if opened[0] == any(actual) && strings.Contains(actual, Placeholder) {
			return actual + changedMark
		}
	}
	if _, wasText := shown[1].(string); wasText {
		return property.Encode(opened[1])
	}
	return opened[1]
}
