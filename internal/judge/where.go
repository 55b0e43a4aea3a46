package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// table lists properties by resource type. Both sides are separated by white space.
// A type is written without "AWS::" and may end in *. A path leaves out list indexes; one that
// starts with a slash is matched whole, any other by its ending; * stands for any one key.
type table map[string]string

// where is a table made ready for look-ups, by each path's last key.
type where map[string][]location

type location struct {
	types  []string
	keys   []string
	rooted bool
}

func in(t table) where {
	w := where{}
	for types, paths := range t {
		for path := range strings.FieldsSeq(paths) {
			keys := property.SplitPath(path)
			w[keys.Last()] = append(w[keys.Last()], location{strings.Fields(types), keys, strings.HasPrefix(path, "/")})
		}
	}
	return w
}

func (w where) covers(resourceType string, path property.Path) bool {
	matches := func(l location) bool { return l.matches(path) && matchesAny(resourceType, l.types) }
	return slices.ContainsFunc(w[path.Name()], matches) || slices.ContainsFunc(w["*"], matches)
}

func (l location) matches(path property.Path) bool {
	keys := l.keys
	for _, segment := range slices.Backward(path) {
		switch {
		case property.IsIndex(segment):
		case len(keys) == 0:
			return !l.rooted
		case keys[len(keys)-1] == segment || keys[len(keys)-1] == "*":
			keys = keys[:len(keys)-1]
		default:
			return false
		}
	}
	return len(keys) == 0
}

// matchesAny reports whether text equals a pattern, or starts as one that ends in * does.
func matchesAny(text string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return text == pattern || open && strings.HasPrefix(text, prefix)
	})
}
