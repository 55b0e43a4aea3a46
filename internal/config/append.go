package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/textfile"
)

const defaultName = "driftsweep.yaml"

// AppendIgnore adds rules to the end of a file's ignore list. It edits the text, so comments, layout,
// line endings and encoding stay. A rule that the file already has, for at least as long, is left out.
func AppendIgnore(data []byte, more []drift.IgnoreRule) ([]byte, error) {
	want, err := Parse(defaultName, data)
	if err != nil {
		return nil, err
	}
	added, err := lacking(want, more)
	if err != nil {
		return nil, err
	}
	want.Rules.Ignore = append(want.Rules.Ignore, added...)
	if len(added) == 0 {
		return data, nil
	}
	doc, _ := load(data)
	for text := range newEditor(doc, added).candidates() {
		edited, err := textfile.Rewrite(data, text)
		if err != nil {
			return nil, err
		}
		if len(edited) > maxSize {
			return nil, errors.New("these rules would take the file past 4 MB: accept fewer findings, or write a few rules with globs")
		}
		if got, err := Parse(defaultName, edited); err == nil && sameButForLines(got, want) {
			return edited, nil
		}
	}
	return nil, errors.New("the file's layout leaves no safe place for the rule: add this under \"ignore:\" yourself\n" +
		IgnoreText(added))
}

// Lacking returns the rules that AppendIgnore would add.
func Lacking(data []byte, more []drift.IgnoreRule) ([]drift.IgnoreRule, error) {
	file, err := Parse(defaultName, data)
	if err != nil {
		return nil, err
	}
	return lacking(file, more)
}

func lacking(file File, more []drift.IgnoreRule) ([]drift.IgnoreRule, error) {
	alike := map[string][]drift.IgnoreRule{}
	for _, old := range file.Rules.Ignore {
		alike[rules.Identity(old.Match)] = append(alike[rules.Identity(old.Match)], old)
	}
	var added []drift.IgnoreRule
	for _, rule := range more {
		rule, err := normalRule(rule)
		if err != nil {
			return nil, err
		}
		if key := rules.Identity(rule.Match); !slices.ContainsFunc(alike[key], func(old drift.IgnoreRule) bool { return outlasts(old, rule) }) {
			added, alike[key] = append(added, rule), append(alike[key], rule)
		}
	}
	return added, nil
}

// IgnoreText writes one or more rules as they would stand under "ignore:".
func IgnoreText(list []drift.IgnoreRule) string { return style{}.block(list, "  ", "\n") }

// normalRule checks a rule by reading it back, which also settles its spelling.
func normalRule(rule drift.IgnoreRule) (drift.IgnoreRule, error) {
	root, trouble := parseYAML(style{}.flow([]drift.IgnoreRule{rule}))
	if trouble != nil {
		return rule, fmt.Errorf("write the new rule: %s", trouble.text)
	}
	var r reader
	read := r.ignoreRules(root)
	if len(r.problems) > 0 {
		return rule, fmt.Errorf("the new rule is not valid: %s", r.problems[0].text)
	}
	return read[0], nil
}

func outlasts(old, rule drift.IgnoreRule) bool {
	return (old.UpTo == "" || rule.UpTo != "" && old.UpTo.Rank() >= rule.UpTo.Rank()) &&
		(old.Until == "" || rule.Until != "" && old.Until >= rule.Until)
}

var lineNumber = regexp.MustCompile(`,?"[Ll]ine":\d+`)

// sameButForLines compares what two files say, wherever they say it.
func sameButForLines(a, b File) bool {
	said := func(file File) string {
		file.Warning = ""
		data, _ := json.Marshal(file)
		return lineNumber.ReplaceAllString(string(data), "")
	}
	return said(a) == said(b)
}

// editor proposes texts with the rules added. The parser tells where nodes start but not where
// they end, so the caller takes the first text that reads back as intended.
type editor struct {
	root    *yaml.Node
	lines   []string
	newline string
	rules   []drift.IgnoreRule
	style   style
}

func newEditor(doc document, added []drift.IgnoreRule) editor {
	e := editor{root: doc.root, lines: splitLines(doc.text), newline: "\n", rules: added}
	e.style = style{json: doc.root.Style&yaml.FlowStyle != 0}
	if ending := lineEnd.FindString(doc.text); strings.HasPrefix(ending, "\r") {
		e.newline = ending
	}
	return e
}

func (e editor) candidates() iter.Seq[string] {
	key, list, nextLine := e.ignoreSection()
	switch {
	case key == nil && e.style.json:
		return e.beforeCloser(e.root, "}", `"ignore": [`+e.style.flow(e.rules)+"]")
	case key == nil:
		return only(e.withNewSection())
	case list.Style&yaml.FlowStyle != 0 && (len(list.Content) > 0 || e.style.json || list.Line != key.Line):
		return e.beforeCloser(list, "]", e.style.flow(e.rules))
	}
	return only(e.withLongerList(key, list, nextLine))
}

func only(text string) iter.Seq[string] { return slices.Values([]string{text}) }

// ignoreSection finds the ignore key, its value, and the index of the line after the section.
func (e editor) ignoreSection() (key, list *yaml.Node, nextLine int) {
	content := e.root.Content
	for i := 0; i+1 < len(content); i += 2 {
		if content[i].Value != "ignore" {
			continue
		}
		if i+2 < len(content) {
			return content[i], content[i+1], content[i+2].Line - 1
		}
		return content[i], content[i+1], e.documentEnd()
	}
	return nil, nil, 0
}

var documentMarker = regexp.MustCompile(`^(\.\.\.|---)(\s|$)`)

func (e editor) documentEnd() int {
	if isNull(e.root) {
		return len(e.lines)
	}
	for i := e.root.Line; i < len(e.lines); i++ {
		if documentMarker.MatchString(e.lines[i]) {
			return i
		}
	}
	return len(e.lines)
}

func (e editor) withNewSection() string {
	indent := ""
	if len(e.root.Content) > 0 {
		indent = strings.Repeat(" ", e.root.Content[0].Column-1)
	}
	end := e.documentEnd()
	section := indent + "ignore:" + e.newline + e.style.block(e.rules, indent+"  ", e.newline)
	if strings.TrimSpace(e.lines[end-1]) != "" {
		section = e.newline + section
	}
	return e.insert(e.lines, end, section)
}

var emptyValue = regexp.MustCompile(`(:)[ \t]+(\[[ \t]*\]|~|null|Null|NULL)`)

func (e editor) withLongerList(key, list *yaml.Node, end int) string {
	lines := slices.Clone(e.lines)
	indent := key.Column + 1
	if len(list.Content) == 0 {
		code, comment, hasComment := strings.Cut(lines[key.Line-1], "#")
		lines[key.Line-1] = emptyValue.ReplaceAllString(code, "$1")
		if hasComment {
			lines[key.Line-1] += "#" + comment
		}
	}
	isItem := func(line string) bool { return strings.HasPrefix(line[indentOf(line):], "-") }
	end = max(end, key.Line)
	if first := slices.IndexFunc(lines[key.Line:end], isItem); first >= 0 {
		indent = indentOf(lines[key.Line+first])
	}
	// Blank lines and unindented comments at the end belong to whatever comes next.
	for ; end > key.Line; end-- {
		line := lines[end-1]
		if text := strings.TrimSpace(line); text != "" && (text[0] != '#' || indentOf(line) >= key.Column) {
			break
		}
	}
	return e.insert(lines, end, e.style.block(e.rules, strings.Repeat(" ", indent), e.newline))
}

func (e editor) insert(lines []string, at int, text string) string {
	before := strings.Join(lines[:at], "")
	if before != "" && !lineEnd.MatchString(lines[at-1]) {
		before += e.newline
	}
	return before + text + strings.Join(lines[at:], "")
}

// beforeCloser proposes each bracket that might close a flow collection, from its last value on.
func (e editor) beforeCloser(collection *yaml.Node, closer, addition string) iter.Seq[string] {
	const mostAttempts = 20
	last := collection
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	text := strings.Join(e.lines, "")
	line := min(last.Line, len(e.lines)) - 1
	characters := strings.Split(e.lines[line], "")
	at := len(strings.Join(slices.Concat(e.lines[:line], characters[:min(last.Column-1, len(characters))]), ""))
	return func(yield func(string) bool) {
		for range mostAttempts {
			found := strings.Index(text[at:], closer)
			if found < 0 {
				return
			}
			at += found
			// The end of the last value reads best, unless a comment or a comma is there.
			for _, point := range []int{len(strings.TrimRight(text[:at], " \r\n")), at} {
				for _, separator := range []string{", ", ""} {
					if !yield(text[:point] + separator + addition + text[point:]) {
						return
					}
				}
			}
			at++
		}
	}
}
