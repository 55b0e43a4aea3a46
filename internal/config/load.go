package config

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"driftsweep/internal/textfile"
)

// maxSize has room for thousands of rules.
const maxSize = 4 << 20

// document is a file that is well-formed YAML.
type document struct {
	text     string
	encoding textfile.Encoding
	// root is a null node for a file with no content.
	root *yaml.Node
}

func load(data []byte) (document, *problem) {
	if len(data) > maxSize {
		return document{}, &problem{1, "the file is over 4 MB: check that it is a driftsweep.yaml"}
	}
	text, encoding, err := textfile.Decode(data)
	if err != nil {
		return document{}, &problem{1, err.Error()}
	}
	root, trouble := parseYAML(text)
	return document{text, encoding, root}, trouble
}

func parseYAML(text string) (*yaml.Node, *problem) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblem(text, err)
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case !isNull(root):
			return nil, &problem{next.Line, "a second YAML document starts here: remove the --- and merge the two"}
		default:
			root = next.Content[0]
		}
	}
}

var (
	yamlLine  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	bareGlob  = regexp.MustCompile(`^[^#"']*(?:[:,-] +|\[ *)(?:\*|\{[^:]*\}\S|\[[^,]*\][^\s,\]])`)
	bareColon = regexp.MustCompile(`^[\s-]*\w+: +[^\s"'{\[#][^#]*: `)
	// noBreakSpace finds one where YAML needs a real space: in the indentation or after a key.
	noBreakSpace = regexp.MustCompile(`^[ -]*(?:[\w-]+:)?\x{a0}`)
	// lineEnd is every line break that the YAML parser counts.
	lineEnd = regexp.MustCompile(`\r\n|[\n\r\x{85}\x{2028}\x{2029}]`)
)

func syntaxProblem(text string, err error) *problem {
	lines := splitLines(text)
	if i := slices.IndexFunc(lines, noBreakSpace.MatchString); i >= 0 {
		return &problem{i + 1, "this line has a no-break space, as in text copied from a web page: retype its spaces"}
	}
	message := yamlLine.ReplaceAllString(err.Error(), "")
	number := faultyLine(lines, err)
	line := lines[number-1]
	advice := "check the indentation, quotes and brackets here and just above"
	switch {
	case strings.Contains(line[:indentOf(line)], "\t"):
		advice = "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		advice = "remove the Markdown fence (```) around the file"
	case bareGlob.MatchString(line):
		advice = `put quotes around a glob that starts with *, [ or {, as in "*-prod"`
	case bareColon.MatchString(line):
		advice = `put quotes around text that holds ": "`
	case strings.Contains(message, "escape"):
		advice = `put single quotes around text that holds a backslash`
	}
	return &problem{number, "this is not valid YAML (" + message + "): " + advice}
}

// faultyLine finds the first line at which the text fails as the whole file does. The parser itself
// often names the line where the enclosing block began, or none.
func faultyLine(lines []string, err error) int {
	named := 1
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
		named, _ = strconv.Atoi(match[1])
	}
	low, high := min(max(named-1, 1), len(lines)), len(lines)
	for low < high {
		middle := (low + high) / 2
		var node yaml.Node
		if got := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "")), &node); got != nil && got.Error() == err.Error() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// splitLines keeps the line endings, and returns at least one line.
func splitLines(text string) []string {
	var lines []string
	start := 0
	for _, end := range lineEnd.FindAllStringIndex(text, -1) {
		lines, start = append(lines, text[start:end[1]]), end[1]
	}
	if start < len(text) || len(lines) == 0 {
		lines = append(lines, text[start:])
	}
	return slices.Clip(lines)
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
