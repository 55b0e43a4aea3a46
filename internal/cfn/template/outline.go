package template

import (
	"maps"
	"slices"
)

// Outline is a value with its scalars replaced by hashes and by text that is fit to show.
// It can be stored and compared in place of the value.
type Outline struct {
	Kind Kind `json:"k,omitempty"`
	// Hashes holds one hash for each spelling of a scalar.
	Hashes []string            `json:"h,omitempty"`
	Shown  string              `json:"s,omitempty"`
	Items  []*Outline          `json:"i,omitempty"`
	Fields map[string]*Outline `json:"f,omitempty"`
}

// Outliner says how to turn values into outlines.
type Outliner struct {
	// Hash should be keyed, since short values can be guessed from a plain hash.
	Hash func(text string) string
	// Key returns the text to keep for a map's key. Different keys need different texts.
	Key func(key string) string
	// Hidden is shown for a scalar that has no counterpart in the censored value.
	Hidden string
}

// Outline outlines value. What it shows comes only from censored, a copy of the value from which
// anything may be missing. With nil, every scalar is hidden.
func (o Outliner) Outline(value, censored *Node) *Outline {
	outline := &Outline{Kind: value.Kind}
	switch value.Kind {
	case Scalar:
		for _, spelling := range value.Spellings() {
			outline.Hashes = append(outline.Hashes, o.Hash(spelling))
		}
		outline.Shown = o.Hidden
		if censored.Is(Scalar) {
			outline.Shown = censored.Text
		}
	case List:
		for i, item := range value.Items {
			outline.Items = append(outline.Items, o.Outline(item, censored.item(i)))
		}
	case Map:
		outline.Fields = make(map[string]*Outline, len(value.Fields))
		for key, field := range value.Fields {
			outline.Fields[o.Key(key)] = o.Outline(field, censored.Get(key))
		}
	}
	return outline
}

// Text is what the outline shows: a scalar's text, JSON for anything else, and "null" if it is nil.
func (o *Outline) Text() string {
	if o != nil && o.Kind == Scalar {
		return o.Shown
	}
	return o.node(func(leaf *Outline) string { return leaf.Shown }).Canonical()
}

// Identity is a text that changes whenever the outlined value does, hidden or not.
func (o *Outline) Identity() string {
	return o.node(func(leaf *Outline) string {
		if len(leaf.Hashes) == 0 {
			return ""
		}
		return leaf.Hashes[0]
	}).Canonical()
}

func (o *Outline) node(text func(leaf *Outline) string) *Node {
	switch {
	case o == nil:
		return nil
	case o.Kind == Scalar:
		return scalar(text(o))
	}
	n := &Node{Kind: o.Kind, Fields: map[string]*Node{}}
	for _, item := range o.Items {
		n.Items = append(n.Items, item.node(text))
	}
	for key, field := range o.Fields {
		n.Fields[key] = field.node(text)
	}
	return n
}

// Change is one place where two outlines differ. The side that lacks the value is nil.
type Change struct {
	Path          []string
	Before, After *Outline
}

// Compare lists the places where two outlines differ in meaning, in path order.
func Compare(before, after *Outline) []Change { return compare(nil, before, after) }

func compare(path []string, before, after *Outline) []Change {
	switch {
	case same(before, after):
		return nil
	case before == nil || after == nil || before.Kind != after.Kind || before.Kind == Scalar:
		return []Change{{path, before, after}}
	case before.Kind == List:
		return compareItems(path, before.Items, after.Items)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before.Fields)), maps.Keys(after.Fields))
	slices.Sort(keys)
	var changes []Change
	for _, key := range slices.Compact(keys) {
		changes = append(changes, compare(below(path, key), before.Fields[key], after.Fields[key])...)
	}
	return changes
}

// compareItems sets the common tail aside first, so that one inserted item is one change.
func compareItems(path []string, before, after []*Outline) []Change {
	for len(before) > 0 && len(after) > 0 && same(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	at := func(items []*Outline, i int) *Outline {
		if i < len(items) {
			return items[i]
		}
		return nil
	}
	var changes []Change
	for i := range max(len(before), len(after)) {
		changes = append(changes, compare(belowIndex(path, i), at(before, i), at(after, i))...)
	}
	return changes
}

func same(a, b *Outline) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind:
		return false
	case a.Kind == Scalar:
		return overlap(a.Hashes, b.Hashes)
	}
	return slices.EqualFunc(a.Items, b.Items, same) && maps.EqualFunc(a.Fields, b.Fields, same)
}
