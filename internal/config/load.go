package config

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/textfile"
)

// maxSize has room for thousands of rules.
const maxSize = 4 << 20

// document is a file that is well-formed YAML.
type document struct {
	// text keeps any bytes that are not UTF-8, so that an edit does too.
	text string
	// root is a null node for a file with no content.
	root *yaml.Node
}

func load(data []byte) (document, *problem) {
	if len(data) > maxSize {
		return document{}, &problem{1, "the file is over 4 MB: check that it is a driftsweep.yaml"}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return document{}, &problem{1, err.Error()}
	}
	root, trouble := parseYAML(string(text))
	return document{string(text), root}, trouble
}

func parseYAML(text string) (*yaml.Node, *problem) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	text = string([]rune(text)) // Each byte that is not UTF-8 becomes U+FFFD.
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
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &problem{1, err.Error()}
	}
	message, number := fault.Message, fault.Mark.Line
	switch {
	case number == 0:
		number = len(splitLines(text[:min(fault.Mark.Index+1, len(text))]))
	case fault.Stage == yaml.ScannerStage && fault.ContextMark.Line > 0 && !strings.Contains(message, "tab"):
		// An unclosed quote or a key without its colon is noticed only later.
		number = fault.ContextMark.Line
	}
	number = min(number, len(lines))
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
