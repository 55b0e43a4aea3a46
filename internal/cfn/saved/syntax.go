package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// jsonStart leaves out YAML in flow style, whose first key has no quotes.
var jsonStart = regexp.MustCompile(`^\s*(?:\[[\s\[]*(?:[^\s\[{]|$)|[\s\[]*\{\s*(?:[^\sA-Za-z]|$))`)

func isJSON(text string) bool { return jsonStart.MatchString(text) }

// eachJSON decodes the values that follow one another in the text.
func eachJSON(text string, visit func(any) error) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		start := int(decoder.InputOffset())
		switch err := decoder.Decode(&value); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("its JSON stops before the end, so the file was cut short: save the output again")
		case err != nil:
			return fmt.Errorf("line %d is not valid JSON: save the output again, without editing it or wrapping its lines",
				faultyJSONLine(text, start))
		}
		if err := visit(value); err != nil {
			return err
		}
	}
}

// faultyJSONLine scans the bad value again, since a decoder's offsets leave out what lies between values.
func faultyJSONLine(text string, start int) int {
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(text[start:]), new(json.RawMessage)), &syntax) {
		start += max(int(syntax.Offset)-1, 0)
	}
	return 1 + strings.Count(text[:start], "\n")
}

// eachYAML decodes the documents in the text into the values that JSON would give, with every scalar as text.
func eachYAML(text string, visit func(any) error) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		var fault *yaml.LoadError
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &fault) && driftKey.MatchString(text):
			return fmt.Errorf("line %d is neither JSON nor YAML: save only the AWS CLI's output, with --output json", max(fault.Mark.Line, 1))
		case err != nil:
			return errNotDrift
		}
		for _, page := range pagesOf(doc.Content[0]) {
			value, err := plain(page)
			if err == nil {
				err = visit(value)
			}
			if err != nil {
				return err
			}
		}
	}
}

// pagesOf splits a document where a key repeats: YAML pages appended to one file have nothing between them.
func pagesOf(root *yaml.Node) []*yaml.Node {
	if root.Kind == yaml.ScalarNode && root.Value == "" {
		return nil
	}
	if root.Kind != yaml.MappingNode {
		return []*yaml.Node{root}
	}
	var pages []*yaml.Node
	var seen map[string]bool
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0].Value
		if len(pages) == 0 || seen[key] {
			pages, seen = append(pages, &yaml.Node{Kind: yaml.MappingNode}), map[string]bool{}
		}
		page := pages[len(pages)-1]
		page.Content, seen[key] = append(page.Content, pair...), true
	}
	return pages
}

func plain(n *yaml.Node) (any, error) {
	switch n.Kind {
	case yaml.AliasNode:
		// Aliases of lists and mappings can expand without bound.
		if n.Alias.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d has a YAML alias: save the output again with --output json", n.Line)
		}
		return plain(n.Alias)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if list[i], err = plain(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case yaml.MappingNode:
		return plainMapping(n)
	}
	if n.ShortTag() == "!!null" {
		return nil, nil
	}
	return n.Value, nil
}

func plainMapping(n *yaml.Node) (any, error) {
	object := map[string]any{}
	for pair := range slices.Chunk(n.Content, 2) {
		if _, repeated := object[pair[0].Value]; repeated {
			return nil, fmt.Errorf("line %d repeats a key: save the output again, without editing it", pair[0].Line)
		}
		var err error
		if object[pair[0].Value], err = plain(pair[1]); err != nil {
			return nil, err
		}
	}
	return object, nil
}
