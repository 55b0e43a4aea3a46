// Package template reads CloudFormation templates, compares them by meaning and evaluates
// their intrinsic functions. Its errors never quote a template, which can hold secrets.
package template

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

// CloudFormation hands every scalar to a resource as text, so there is one kind for all of them.
const (
	Scalar Kind = iota
	List
	Map
)

// Node is a value in a template. It is never changed once built. A nil Node is an absent value,
// and every method accepts one.
type Node struct {
	Kind   Kind
	Text   string
	Items  []*Node
	Fields map[string]*Node
	// bare marks a scalar that was written without quotes, which YAML may read as a number or a boolean.
	bare bool
}

func scalar(text string) *Node  { return &Node{Text: text} }
func list(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

func call(function string, argument *Node) *Node {
	return &Node{Kind: Map, Fields: map[string]*Node{function: argument}}
}

// Get follows keys down through maps.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = n.Fields[key]
	}
	return n
}

// Is reports whether the node exists and has the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Value returns a scalar's text, and "" for anything else.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// All yields a map's entries in key order.
func (n *Node) All() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n == nil {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(n.Fields)) {
			if !yield(key, n.Fields[key]) {
				return
			}
		}
	}
}

// Call returns the name and argument of an intrinsic function, or "" if the node is not one.
func (n *Node) Call() (function string, argument *Node) {
	if n == nil || len(n.Fields) != 1 {
		return "", nil
	}
	for key, value := range n.Fields {
		if key == "Ref" || strings.HasPrefix(key, "Fn::") {
			return key, value
		}
	}
	return "", nil
}

// True reports whether the node is a scalar that CloudFormation reads as true.
func (n *Node) True() bool {
	return n.Is(Scalar) && (strings.EqualFold(n.Text, "true") || slices.Contains(n.Spellings(), "true"))
}

// item returns a list's item, or nil if there is none at that index.
func (n *Node) item(index int) *Node {
	if n == nil || index < 0 || index >= len(n.Items) {
		return nil
	}
	return n.Items[index]
}

// Canonical is compact JSON with sorted keys and every scalar as ASCII text. Nodes with the same
// canonical form mean the same. Some others do too, which only their outlines can tell.
func (n *Node) Canonical() string { return string(n.appendCanonical(nil)) }

func (n *Node) appendCanonical(out []byte) []byte {
	switch {
	case n == nil:
		return append(out, "null"...)
	case n.Kind == Scalar:
		return appendQuoted(out, ASCII(n.Text))
	case n.Kind == List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendCanonical(out)
		}
		return append(out, ']')
	}
	out = append(out, '{')
	start := len(out)
	for key, value := range n.All() {
		if len(out) > start {
			out = append(out, ',')
		}
		out = value.appendCanonical(append(appendQuoted(out, key), ':'))
	}
	return append(out, '}')
}

func appendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// below extends a path without writing into the slice of a sibling.
func below(path []string, step string) []string { return append(slices.Clip(path), step) }

func belowIndex(path []string, index int) []string { return below(path, strconv.Itoa(index)) }
