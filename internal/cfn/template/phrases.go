package template

import "strings"

// Hole stands in a Phrase for a part that is unknown.
const Hole = "\x00"

// Phrase is a piece of text in a resolved value.
type Phrase struct {
	Path []string
	// Text has a Hole for each unknown part.
	Text string
	// Certain is false for text under a function that could not be worked out, which may drop or change it.
	Certain bool
}

// Phrases lists the text in a resolved value, in path order. Fn::Base64 is seen through.
func Phrases(resolved *Node) []Phrase {
	var found phrases
	found.collect(resolved, nil, true)
	return found
}

type phrases []Phrase

func (p *phrases) collect(n *Node, path []string, certain bool) {
	function, argument := n.Call()
	switch parts := n.concatenation(); {
	case n == nil:
	case n.Kind == Scalar:
		*p = append(*p, Phrase{path, n.Text, certain})
	case parts != nil:
		p.collectParts(parts, path, certain)
	case function == "Ref" || function == "Fn::GetAtt":
	case function != "":
		p.collect(argument, path, certain && function == "Fn::Base64")
	case n.Kind == List:
		for i, item := range n.Items {
			p.collect(item, belowIndex(path, i), certain)
		}
	default:
		for key, field := range n.All() {
			p.collect(field, below(path, key), certain)
		}
	}
}

func (p *phrases) collectParts(parts []*Node, path []string, certain bool) {
	var text strings.Builder
	for _, part := range parts {
		if part.Is(Scalar) {
			text.WriteString(part.Text)
			continue
		}
		text.WriteString(Hole)
		p.collect(part, path, certain)
	}
	*p = append(*p, Phrase{path, text.String(), certain})
}
