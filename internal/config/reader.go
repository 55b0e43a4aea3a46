package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/drift"
)

// reader turns YAML nodes into values and collects what is wrong with them. It reads scalars as
// they were typed, which keeps the leading zeros of an account id.
type reader struct {
	problems []problem
	// values counts list items, which aliases can multiply far beyond the file's size.
	values int
}

const maxValues = 1_000_000

// field is a key that a mapping may have.
type field struct {
	key  string
	read func(value *yaml.Node)
}

type entry struct {
	key, value *yaml.Node
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, problem{n.Line, fmt.Sprintf(format, args...)})
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// mapping reads each key with its field.
func (r *reader) mapping(n *yaml.Node, what string, fields []field) {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	if !isNull(n) && n.Kind != yaml.MappingNode {
		r.fail(n, `%s must be "key: value" lines, with the keys %s`, what, strings.Join(keys, ", "))
		return
	}
	for _, e := range r.entries(n, map[*yaml.Node]bool{}) {
		if i := slices.Index(keys, e.key.Value); i >= 0 {
			fields[i].read(e.value)
			continue
		}
		advice := ": " + suggest(e.key.Value, keys)
		switch home := r.homeOf(e.key.Value); {
		case slices.Contains(keys, "match") && slices.Contains(matchKeys, e.key.Value):
			advice = `: it belongs under "match:"`
		case home != "" && what != "match" && !strings.Contains(advice, "did you mean"):
			advice = home
		}
		r.fail(e.key, "unknown key %q in %s%s", clip(e.key.Value), what, advice)
	}
}

// homeOf says where a key belongs that is right but in the wrong place. It is empty for any other.
func (r *reader) homeOf(key string) string {
	named := func(f field) bool { return f.key == key }
	switch {
	case slices.ContainsFunc(r.sections(&File{}), named):
		return ": it belongs at the top level of the file"
	case slices.ContainsFunc(r.scopeFields(&drift.Scope{}), named):
		return `: it belongs under "scope:"`
	}
	return ""
}

// entries lists a mapping's own keys, then those that it merges in with "<<".
func (r *reader) entries(n *yaml.Node, visited map[*yaml.Node]bool) []entry {
	visited[n] = true
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		if key.ShortTag() == "!!merge" {
			merged = append(merged, r.merge(value, visited)...)
		} else if first, repeated := lines[key.Value]; repeated {
			r.fail(key, "%q is already set at line %d: merge the two", clip(key.Value), first)
		} else {
			lines[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key.Value]; !overridden {
			lines[e.key.Value] = e.key.Line
			own = append(own, e)
		}
	}
	return own
}

func (r *reader) merge(sources *yaml.Node, visited map[*yaml.Node]bool) []entry {
	var merged []entry
	for _, source := range items(sources) {
		if source.Kind != yaml.MappingNode {
			r.fail(source, `"<<" must name a mapping, as in <<: *defaults`)
		} else if !visited[source] {
			merged = append(merged, r.entries(source, visited)...)
		}
	}
	return merged
}

// items lists a sequence's items. Anything else but null counts as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if isNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	resolved := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		resolved[i] = resolve(item)
	}
	return resolved
}

func (r *reader) scalar(n *yaml.Node, what string) (string, bool) {
	text := strings.TrimSpace(n.Value)
	switch {
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		r.fail(n, "%s starts with !, which YAML reads as a tag: a glob cannot be negated, and other text needs quotes", what)
	case n.Kind == yaml.MappingNode && len(n.Content) > 0 && (n.Style&yaml.FlowStyle == 0 || !isNull(resolve(n.Content[1]))):
		key := clip(n.Content[0].Value)
		r.fail(n, "%s must be a single value, but has the key %q under it%s", what, key, r.homeOf(key))
	case n.Kind == yaml.SequenceNode && (n.Style&yaml.FlowStyle == 0 || !strings.Contains(what, "reason")):
		r.fail(n, "%s must be a single value, not a list", what)
	case n.Kind != yaml.ScalarNode:
		r.fail(n, "%s must be a single value: put quotes around text that starts with [ or {", what)
	case isNull(n) || text == "":
		r.fail(n, "%s has no value: give it one or remove it", what)
	default:
		return text, true
	}
	return "", false
}

// list reads one value or many. check returns each in its normal spelling.
func (r *reader) list(n *yaml.Node, what string, check func(string) (string, error)) []string {
	if r.values += len(n.Content); r.values > maxValues {
		r.fail(n, "the file's lists hold over a million values: use globs instead")
		return nil
	}
	var values []string
	for _, item := range items(n) {
		if text, ok := r.checked(item, what, check); ok {
			values = append(values, text)
		}
	}
	return values
}

func (r *reader) checked(n *yaml.Node, what string, check func(string) (string, error)) (string, bool) {
	text, ok := r.scalar(n, what)
	if !ok {
		return "", false
	}
	text, err := check(text)
	if err != nil {
		r.fail(n, "%s: %v", what, err)
		return "", false
	}
	return text, true
}

func (r *reader) boolean(n *yaml.Node, what string) bool {
	text, ok := r.scalar(n, what)
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			r.fail(n, "%s must be true or false, not %q", what, clip(text))
		}
	}
	return false
}

// choice reads one of a fixed set of words, in any letter case.
func choice[T ~string](r *reader, n *yaml.Node, what string, choices []T) T {
	text, ok := r.scalar(n, "the "+what)
	chosen := T(strings.ToLower(text))
	if ok && !slices.Contains(choices, chosen) {
		r.fail(n, "%q is not a %s: %s", clip(text), what, suggest(text, choices))
	}
	return chosen
}
