package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/drift"
)

// Salvage returns what is valid on its own in a faulty file. A sweep with a bad file errs towards saying
// too much and touching too little, so it gets no rule that hides drift or shows a value. It keeps the valid parts of
// the scope, and locks no StackSet if the rest might have protected one.
func Salvage(data []byte) File {
	doc, trouble := load(data)
	entries, broken := pairsOf(doc.root), []string(nil)
	if trouble != nil {
		entries, broken = wellFormedParts(splitLines(doc.text), 0)
	}
	var file File
	var r reader
	sections := r.sections(&file)
	mayProtect := len(entries) == 0 || slices.ContainsFunc(broken, aboutScope.MatchString)
	var scope drift.Scope
	for _, e := range entries {
		key, before := e.key.Value, file
		r.problems = nil
		i := slices.IndexFunc(sections, func(section field) bool { return section.key == key })
		if i >= 0 {
			sections[i].read(e.value)
		}
		// Of two sections with the same name, neither is known to be the one meant.
		faulty := i < 0 || len(r.problems) > 0 || slices.ContainsFunc(entries, func(o entry) bool { return o != e && o.key.Value == key })
		if key == "scope" {
			scope = scope.Overlay(file.Scope)
		}
		if faulty {
			file, mayProtect = before, mayProtect || mentionsScope(e.key) || mentionsScope(e.value)
		}
	}
	file.Rules.Ignore, file.Rules.Unreadable, file.Rules.Reveal = nil, nil, nil
	// Half of the owners would send findings to the wrong team, and with no ignore rules each would get its backlog again.
	file.Ownership, file.MinSeverity = drift.Ownership{}, ""
	file.Scope = scope
	file.Scope.Direct = scope.Direct || mayProtect
	return file
}

// aboutScope finds the keys with which a user keeps a sweep away from a StackSet.
var aboutScope = regexp.MustCompile(`(?i)\b(scope|direct|exclude|stacks|stackSets|tags|regions|accounts|ous)\b`)

func mentionsScope(n *yaml.Node) bool {
	return aboutScope.MatchString(n.Value) || slices.ContainsFunc(n.Content, mentionsScope)
}

// mostKeys is far more than a file has sections, and bounds the work on one that is no config at all.
const mostKeys = 100

func pairsOf(n *yaml.Node) []entry {
	var entries []entry
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < min(len(n.Content), 2*mostKeys); i += 2 {
		entries = append(entries, entry{n.Content[i], resolve(n.Content[i+1])})
	}
	return entries
}

var keyLine = regexp.MustCompile(`^ *["']?\w+["']? *:`)

// wellFormedParts parses each key at this indentation alone, and a broken scope key by key. It returns the other text too.
func wellFormedParts(lines []string, indent int) (entries []entry, broken []string) {
	for start, end := 0, 1; start < len(lines) && len(entries) < mostKeys; start, end = end, end+1 {
		for end < len(lines) && (indentOf(lines[end]) != indent || !keyLine.MatchString(lines[end])) {
			end++
		}
		text := strings.Join(lines[start:end], "")
		root, trouble := parseYAML(strings.Repeat("\n", start) + text)
		if trouble == nil {
			entries = append(entries, pairsOf(root)...)
			continue
		}
		if broken = append(broken, text); len(broken) > mostKeys {
			break
		}
		body := lines[start+1 : end]
		if first := slices.IndexFunc(body, keyLine.MatchString); indent == 0 && strings.HasPrefix(text, "scope:") && first >= 0 {
			scope := &yaml.Node{Kind: yaml.MappingNode}
			parts, _ := wellFormedParts(body, indentOf(body[first]))
			for _, part := range parts {
				scope.Content = append(scope.Content, part.key, part.value)
			}
			entries = append(entries, entry{&yaml.Node{Value: "scope"}, scope})
		}
	}
	return entries, broken
}
