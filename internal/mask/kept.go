package mask

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// hashMark parts what is shown of a kept value from the hash of all of it.
const hashMark = "\x00#"

// Keep returns a resource's properties in a form that can be stored and compared later. Whatever a report would
// mask or cut becomes text that Kept takes apart. So does every value under a path that secret picks.
func (m Masker) Keep(resourceType string, properties map[string]any, secret func(property.Path) bool) map[string]any {
	k := keeper{m, secret}
	w := walker{resourceType: resourceType, known: append(namedSecrets(properties), k.secrets(nil, properties)...)}
	slices.SortStableFunc(w.known, func(a, b string) int { return len(b) - len(a) })
	shown, _ := w.value(open, nil, properties)
	kept, _ := k.keep(nil, properties, shown).(map[string]any)
	return kept
}

// Kept splits a value from Keep into what may be shown and its hash, which is empty if the value is there whole.
func Kept(text string) (shown, hash string) {
	shown, hash, _ = strings.Cut(text, hashMark)
	return shown, hash
}

// HashOf is the hash that Keep would give a value. It ignores the order of lists, and how scalars and JSON are written.
func (m Masker) HashOf(value any) string { return m.Hash("kept", unordered(value)) }

func unordered(value any) string {
	var parts []string
	switch v := property.Open(value).(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, property.Encode([]any{key})+unordered(v[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, unordered(item))
		}
		slices.Sort(parts)
		return "[" + strings.Join(parts, ",") + "]"
	}
	return property.Encode([]any{property.Encode(value)})
}

type keeper struct {
	masker Masker
	secret func(property.Path) bool
}

// secrets lists the texts at secret paths, which a service may repeat elsewhere.
func (k keeper) secrets(path property.Path, value any) (found []string) {
	const shortest = 8
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			found = append(found, k.secrets(path.Child(key), member)...)
		}
	case []any:
		for i, item := range v {
			found = append(found, k.secrets(path.Item(i), item)...)
		}
	case string:
		if len(v) >= shortest && k.secret(path) {
			return []string{v}
		}
	}
	return found
}

func (k keeper) keep(path property.Path, value, shown any) any {
	if value == nil {
		return nil
	}
	if len(path) > 0 && k.secret(path) {
		return Placeholder + hashMark + k.masker.HashOf(value)
	}
	switch v := shown.(type) {
	case map[string]any:
		object, _ := value.(map[string]any)
		kept := make(map[string]any, len(object))
		for key, member := range object {
			if Text(key) != key {
				// The key is a secret itself, so only the whole object can be told apart.
				return Placeholder + hashMark + k.masker.HashOf(value)
			}
			kept[key] = k.keep(path.Child(key), member, v[key])
		}
		return kept
	case []any:
		list, _ := value.([]any)
		kept := make([]any, len(list))
		for i, item := range list {
			kept[i] = k.keep(path.Item(i), item, v[i])
		}
		return kept
	case string:
		const excerpt = 200
		if len(v) > maxWhole {
			v = strings.ToValidUTF8(v[:excerpt], "") + "…"
		}
		if v != value || strings.Contains(v, hashMark) {
			return strings.ReplaceAll(v, hashMark, "") + hashMark + k.masker.HashOf(value)
		}
	}
	return value
}

// keptHash matches a kept value's hash, as it is and inside JSON. A cut can have shortened it.
var keptHash = regexp.MustCompile(`(\x00|\\u0000)#[0-9a-f]{0,16}`)

// HoldsKept reports whether a text, which may be JSON, has a value that Keep did not keep whole.
func HoldsKept(text string) bool { return keptHash.MatchString(text) }

// WithoutHashes leaves only what may be shown of the kept values in a text.
func WithoutHashes(text string) string { return keptHash.ReplaceAllString(text, "") }
