package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// CloudFormation takes templates of up to 1 MB. These bounds are well beyond anything that fits in one.
const (
	maxBody     = 4 << 20
	maxExpanded = 8 << 20
	maxDepth    = 200
	// nodeCost is what a node counts for against a size bound, beside its text.
	nodeCost = 32
)

var (
	errTooLarge = errors.New("the template is too large")
	errTooDeep  = errors.New("the template is nested too deeply")
	errOddKey   = errors.New("the template has a key that is not text")
	yamlLine    = regexp.MustCompile(`^yaml: line (\d+):`)
)

// Read reads any JSON or YAML value. Short tags become their long forms, aliases are expanded,
// null entries are dropped, and the last of two equal keys wins.
func Read(body string) (*Node, error) {
	if len(body) > maxBody {
		return nil, errTooLarge
	}
	body = strings.TrimPrefix(body, "\ufeff")
	// JSON is nearly YAML, but a YAML reader refuses some of its tabs and escapes.
	if json.Valid([]byte(body)) {
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		return new(reader).fromJSON(decoder, 0)
	}
	var document yaml.Node
	err := yaml.NewDecoder(strings.NewReader(body)).Decode(&document)
	switch {
	case errors.Is(err, io.EOF), err == nil && len(document.Content) == 0:
		return nil, nil
	case err != nil:
		return nil, syntaxError(err)
	}
	return new(reader).fromYAML(document.Content[0], 0)
}

// syntaxError keeps only the line number, since the library's message can quote the text.
func syntaxError(err error) error {
	if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
		return fmt.Errorf("the template is neither JSON nor YAML (line %s)", line[1])
	}
	return errors.New("the template is neither JSON nor YAML")
}

type reader struct{ size int }

func (r *reader) spend(text string, depth int) error {
	r.size += nodeCost + len(text)
	switch {
	case depth > maxDepth:
		return errTooDeep
	case r.size > maxExpanded:
		return errTooLarge
	}
	return nil
}

func (r *reader) fromJSON(decoder *json.Decoder, depth int) (*Node, error) {
	if err := r.spend("", depth); err != nil {
		return nil, err
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, syntaxError(err)
	}
	switch value := token.(type) {
	case nil:
		return nil, nil
	case string:
		return scalar(value), nil
	case json.Delim:
		return r.fromJSONContainer(decoder, value, depth)
	default:
		return bare(fmt.Sprint(value)), nil
	}
}

func (r *reader) fromJSONContainer(decoder *json.Decoder, opening json.Delim, depth int) (*Node, error) {
	var values []*Node
	for decoder.More() {
		value, err := r.fromJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, syntaxError(err)
	}
	if opening == '[' {
		return listWithNulls(values), nil
	}
	object := emptyMap()
	for i := 0; i+1 < len(values); i += 2 {
		object.set(values[i].Value(), values[i+1])
	}
	return object, nil
}

func (r *reader) fromYAML(source *yaml.Node, depth int) (*Node, error) {
	if err := r.spend(source.Value, depth); err != nil {
		return nil, err
	}
	if source.Kind == yaml.AliasNode {
		return r.fromYAML(source.Alias, depth+1)
	}
	function := longName(source.Tag)
	value, err := r.fromUntaggedYAML(source, depth)
	if err != nil || function == "" {
		return value, err
	}
	tagged := emptyMap()
	tagged.set(function, value)
	return tagged, nil
}

func (r *reader) fromUntaggedYAML(source *yaml.Node, depth int) (*Node, error) {
	switch {
	case source.Kind == yaml.MappingNode:
		return r.fromYAMLMap(source.Content, depth)
	case source.Kind == yaml.SequenceNode:
		items := make([]*Node, len(source.Content))
		for i, item := range source.Content {
			var err error
			if items[i], err = r.fromYAML(item, depth+1); err != nil {
				return nil, err
			}
		}
		return listWithNulls(items), nil
	case source.Tag == "!!null":
		return nil, nil
	case source.Style == 0:
		// The text is kept as written, so dates and account ids with leading zeros survive.
		return bare(source.Value), nil
	}
	return scalar(source.Value), nil
}

func (r *reader) fromYAMLMap(pairs []*yaml.Node, depth int) (*Node, error) {
	object := emptyMap()
	for i := 0; i+1 < len(pairs); i += 2 {
		key := pairs[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, errOddKey
		}
		r.size += len(key.Value)
		value, err := r.fromYAML(pairs[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			object.merge(value)
		} else {
			object.set(key.Value, value)
		}
	}
	return object, nil
}

// longName turns a short tag such as !Sub into its function's name. YAML's own tags have none.
func longName(tag string) string {
	name, ok := strings.CutPrefix(tag, "!")
	switch {
	case !ok || name == "" || name[0] == '!':
		return ""
	case name == "Ref" || name == "Condition":
		return name
	}
	return "Fn::" + name
}

func bare(text string) *Node {
	switch text {
	case "True", "TRUE", "False", "FALSE":
		text = strings.ToLower(text)
	}
	return &Node{Text: text, bare: true}
}

func listWithNulls(items []*Node) *Node {
	for i := range items {
		if items[i] == nil {
			items[i] = bare("null")
		}
	}
	return list(items...)
}

func emptyMap() *Node { return &Node{Kind: Map, Fields: map[string]*Node{}} }

// set adds an entry to a map under construction, giving each function one spelling.
func (n *Node) set(key string, value *Node) {
	key = ASCII(key)
	switch {
	case value == nil && strings.HasPrefix(key, "Fn::"):
		value = scalar("")
	case key == "Fn::GetAtt":
		value = dotted(value)
	case key == "Fn::Sub" && value.Is(List) && len(value.Items) == 2 && value.Items[1].empty():
		value = value.Items[0]
	}
	if value == nil {
		delete(n.Fields, key)
		return
	}
	n.Fields[key] = value
}

// merge applies YAML's << key, whose entries yield to the map's own.
func (n *Node) merge(source *Node) {
	for key, value := range source.All() {
		if n.Fields[key] == nil {
			n.Fields[key] = value
		}
	}
	if source.Is(List) {
		for _, item := range source.Items {
			n.merge(item)
		}
	}
}

func (n *Node) empty() bool {
	return n != nil && n.Kind != Scalar && len(n.Items)+len(n.Fields) == 0
}

// dotted writes Fn::GetAtt's list as Resource.Attribute, unless a part of it is computed.
func dotted(argument *Node) *Node {
	if parts, ok := texts(argument); ok {
		return scalar(strings.Join(parts, "."))
	}
	return argument
}

// texts returns the items of a list that holds nothing but scalars.
func texts(n *Node) ([]string, bool) {
	if !n.Is(List) {
		return nil, false
	}
	values := make([]string, len(n.Items))
	for i, item := range n.Items {
		if !item.Is(Scalar) {
			return nil, false
		}
		values[i] = item.Text
	}
	return values, true
}
