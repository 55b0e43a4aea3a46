package template

import (
	"strconv"
	"strings"
)

// compute applies a function to its resolved argument. It returns nil if the result is unknown.
func (e *Evaluator) compute(function string, argument *Node) *Node {
	first, second := argument.item(0), argument.item(1)
	switch function {
	case "Fn::ImportValue":
		if value, ok := e.env.Exports[argument.Text]; ok && argument.Is(Scalar) && e.spend(len(value)) {
			return scalar(value)
		}
	case "Fn::GetAtt":
		return e.attribute(argument.Attribute())
	case "Fn::Join":
		if first.Is(Scalar) && second.Is(List) {
			return e.join(first, second.Items)
		}
	case "Fn::Split":
		if first.Value() != "" && second.Is(Scalar) {
			return e.split(second.Text, first.Text)
		}
	case "Fn::Select":
		if index, err := strconv.Atoi(first.Value()); err == nil {
			return second.item(index)
		}
	case "Fn::FindInMap":
		if keys, ok := texts(argument); ok && len(keys) == 3 {
			return e.Resolve(e.template.Get("Mappings").Get(keys...))
		}
	}
	return nil
}

func (e *Evaluator) split(text, separator string) *Node {
	if !e.spend(nodeCost * strings.Count(text, separator)) {
		return nil
	}
	items := list()
	for part := range strings.SplitSeq(text, separator) {
		items.Items = append(items.Items, scalar(part))
	}
	return items
}

func (e *Evaluator) join(separator *Node, items []*Node) *Node {
	var parts []*Node
	for i, item := range items {
		// An open Fn::If may turn out to be no item at all, which changes the separators.
		if function, _ := item.Call(); function == "Fn::If" && separator.Text != "" {
			return nil
		}
		if i > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, item)
	}
	return e.concatenate(parts)
}

func (e *Evaluator) sub(argument *Node) *Node {
	text, variables := argument, (*Node)(nil)
	if argument.Is(List) {
		text, variables = argument.item(0), argument.item(1)
	}
	if !text.Is(Scalar) {
		return nil
	}
	var parts []*Node
	for rest := text.Text; e.spend(nodeCost); {
		literal, opened, _ := strings.Cut(rest, "${")
		name, after, closed := strings.Cut(opened, "}")
		if !closed {
			return e.concatenate(append(parts, scalar(rest)))
		}
		if escaped, ok := strings.CutPrefix(opened, "!"); ok {
			parts, rest = append(parts, scalar(literal+"${")), escaped
			continue
		}
		parts, rest = append(parts, scalar(literal), e.variable(strings.TrimSpace(name), variables)), after
	}
	return nil
}

func (e *Evaluator) variable(name string, variables *Node) *Node {
	if value := variables.Get(name); value != nil {
		return e.Resolve(value)
	}
	if strings.Contains(name, ".") {
		return e.apply("Fn::GetAtt", scalar(name))
	}
	return e.ref(name)
}

// concatenate joins parts into a scalar or, if some are unknown, into a flat Fn::Join.
func (e *Evaluator) concatenate(parts []*Node) *Node {
	var joined []*Node
	var run strings.Builder
	flush := func() {
		if run.Len() > 0 {
			joined = append(joined, scalar(run.String()))
			run.Reset()
		}
	}
	for _, part := range parts {
		for _, piece := range part.pieces() {
			switch {
			case !e.spend(nodeCost + len(piece.Text)):
				return nil
			case piece.Is(Scalar):
				run.WriteString(piece.Text)
			default:
				flush()
				joined = append(joined, piece)
			}
		}
	}
	flush()
	switch len(joined) {
	case 0:
		return scalar("")
	case 1:
		return joined[0]
	}
	return call("Fn::Join", list(scalar(""), list(joined...)))
}

// concatenation returns the parts of a flat Fn::Join, or nil for anything else.
func (n *Node) concatenation() []*Node {
	function, argument := n.Call()
	if separator := argument.item(0); function == "Fn::Join" && separator.Is(Scalar) && separator.Text == "" {
		if parts := argument.item(1); parts.Is(List) {
			return parts.Items
		}
	}
	return nil
}

func (n *Node) pieces() []*Node {
	if parts := n.concatenation(); parts != nil || n == nil {
		return parts
	}
	return []*Node{n}
}
