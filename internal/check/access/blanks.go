package access

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cfn/template"
)

// A blank stands, in a declared text, for a part that cannot be worked out. They are characters for private use.
const (
	// assigned is a name, id or range that AWS made up, so it has no wildcard and is never the whole internet.
	assigned = "\uf8f0"
	unknown  = "\uf8f1"
	// secret comes from NoEcho or a secret store. What fills it is never shown or stored.
	secret = "\uf8f2"
	blanks = assigned + unknown + secret
)

func hasBlank(text string) bool { return strings.ContainsAny(text, blanks) }

// mayBeNothing is true of a text that could as well be AWS::NoValue, or a list.
func mayBeNothing(text string) bool { return text == unknown || text == secret }

// fills reports whether a text is the pattern with something in each blank.
func fills(pattern, text string) bool {
	if !hasBlank(pattern) {
		// GetTemplate can turn characters outside ASCII into question marks.
		return pattern == text || strings.Contains(pattern, "?") && slices.Contains(template.Spellings(text), pattern)
	}
	if !strings.ContainsAny(pattern, unknown+secret) && (admitsAll(text) || wildcards(text) > strings.Count(pattern, "*")) {
		return false
	}
	pattern, text = template.ASCII(toStar.Replace(pattern)), template.ASCII(text)
	parts := strings.Split(pattern, "\x00")
	rest, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// wildcards does not count the one that ends a log group's own ARN.
func wildcards(text string) int {
	return strings.Count(text, "*") - boolToInt(strings.Contains(text, ":log-group:") && strings.HasSuffix(text, ":*"))
}

var toStar = strings.NewReplacer(assigned, "\x00", unknown, "\x00", secret, "\x00")

// reader turns the resolved values of one template into plain ones, with blanks for what is unresolved.
type reader struct{ template.Template }

// value gives strings, lists and maps, or nil.
func (r reader) value(n *template.Node) any {
	switch function, _ := n.Call(); {
	case n == nil:
		return nil
	case function != "" || n.Is(template.Scalar):
		return r.text(n)
	case n.Is(template.List):
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = r.value(item)
		}
		return list
	}
	object := make(map[string]any, len(n.Fields))
	for name, field := range n.Fields {
		object[name] = r.value(field)
	}
	return object
}

var dynamicReference = regexp.MustCompile(`\{\{resolve:[^{}]*\}\}`)

// text reads a scalar, and gives "" for an absent one.
func (r reader) text(n *template.Node) string {
	text := r.joined(n)
	if !strings.Contains(text, "{{resolve:") {
		return text
	}
	return dynamicReference.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "{{resolve:ssm:") {
			return unknown
		}
		return secret
	})
}

func (r reader) joined(n *template.Node) string {
	switch function, argument := n.Call(); {
	case function == "":
		return n.Value()
	case function == "Fn::Join" && len(argument.Items) == 2 && argument.Items[0].Canonical() == `""` && argument.Items[1].Is(template.List):
		var text strings.Builder
		for _, piece := range argument.Items[1].Items {
			text.WriteString(r.joined(piece))
		}
		return text.String()
	case function == "Fn::GetAtt":
		return r.attribute(argument.Attribute())
	case function == "Ref" && r.Get("Resources", argument.Value()) != nil:
		return assigned
	case r.isSecret(n):
		return secret
	}
	return unknown
}

func (r reader) attribute(logicalID, name string) string {
	resourceType := r.Get("Resources", logicalID, "Type").Value()
	switch {
	case !strings.HasPrefix(resourceType, "AWS::"), strings.HasPrefix(resourceType, "AWS::CloudFormation::"), name == "Value",
		strings.HasPrefix(name, "Outputs."), strings.HasSuffix(name, "s"):
		return unknown
	case strings.HasSuffix(name, "Arn"):
		return "arn:" + assigned
	}
	return assigned
}

// isSecret reports whether a secret goes into a value. One that only decides a condition does not.
func (r reader) isSecret(n *template.Node) bool {
	if function, name := n.Call(); function == "Ref" {
		return r.Get("Parameters", name.Value(), "NoEcho").True()
	}
	for _, field := range n.Fields {
		if r.isSecret(field) {
			return true
		}
	}
	return strings.Contains(n.Text, "{{resolve:secretsmanager") || strings.Contains(n.Text, "{{resolve:ssm-secure") ||
		slices.ContainsFunc(n.Items, r.isSecret)
}

// item is a member of a declared list. If maybe, a condition that cannot be worked out decides whether it is one.
type item struct {
	*template.Node
	maybe bool
}

// items reads a list, or a lone value as a list of one. more is a blank if some of the list is unknown.
func (r reader) items(n *template.Node) (list []item, more string) {
	for _, whole := range branches(item{Node: n}) {
		if !whole.Is(template.List) {
			if text := r.text(whole.Node); mayBeNothing(text) {
				more = max(more, text)
			} else {
				list = append(list, whole)
			}
			continue
		}
		for _, member := range whole.Items {
			list = append(list, branches(item{member, whole.maybe})...)
		}
	}
	return list, more
}

// branches opens an Fn::If that could not be decided.
func branches(i item) []item {
	function, argument := i.Call()
	switch {
	case i.Node == nil:
		return nil
	case function != "Fn::If" || len(argument.Items) == 0:
		return []item{i}
	}
	var all []item
	for _, branch := range argument.Items[1:] {
		all = append(all, branches(item{branch, true})...)
	}
	return all
}

// mapLeaves copies a value with each scalar replaced. name is the key that the scalar is under.
func mapLeaves(value any, name string, replace func(name string, leaf any) any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = mapLeaves(member, name, replace)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, member := range v {
			list[i] = mapLeaves(member, name, replace)
		}
		return list
	case nil:
		return nil
	}
	return replace(name, value)
}

// encode writes a value so that two with the same members give the same text, whatever their scalars' types.
func encode(value any) string {
	return property.Encode(mapLeaves(value, "", func(_ string, leaf any) any { return property.TextAt(leaf) }))
}

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
