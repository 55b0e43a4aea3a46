package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Salvage returns those sections of a faulty file that are valid on their own. It never returns an
// ignore rule: a sweep with a bad file errs towards saying too much.
func Salvage(data []byte) File {
	doc, trouble := load(data)
	roots := []*yaml.Node{doc.root}
	if trouble != nil {
		roots = wellFormedSections(doc.text)
	}
	values := map[string][]*yaml.Node{}
	for _, root := range roots {
		if root.Kind == yaml.MappingNode {
			for pair := range slices.Chunk(root.Content, 2) {
				values[pair[0].Value] = append(values[pair[0].Value], resolve(pair[1]))
			}
		}
	}
	var file File
	var r reader
	for _, section := range r.sections(&file) {
		// Of two sections with the same name, neither is known to be the one meant.
		if section.key == "ignore" || section.key == "unreadable" || len(values[section.key]) != 1 {
			continue
		}
		before := file
		r.problems = nil
		if section.read(values[section.key][0]); len(r.problems) > 0 {
			file = before
		}
	}
	return file
}

var sectionStart = regexp.MustCompile(`^["']?\w+["']? *:`)

// wellFormedSections parses each top-level section alone, keeping its line numbers.
func wellFormedSections(text string) []*yaml.Node {
	var roots []*yaml.Node
	lines := splitLines(text)
	end := len(lines)
	for start := end - 1; start >= 0; start-- {
		if !sectionStart.MatchString(lines[start]) {
			continue
		}
		if root, trouble := parseYAML(strings.Repeat("\n", start) + strings.Join(lines[start:end], "")); trouble == nil {
			roots = append(roots, root)
		}
		end = start
	}
	return roots
}
