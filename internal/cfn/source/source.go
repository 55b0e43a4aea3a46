// Package source finds the line of a local template at which a finding's resource is declared.
package source

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cfn/template"
	"driftsweep/internal/drift"
	"driftsweep/internal/textfile"
)

// Templates are the ones at hand. The zero value has none.
type Templates struct{ roots []root }

type root struct {
	// stack says which stacks the template is for. An empty field stands for any.
	stack drift.Place
	*file
	nested []*file
}

type file struct {
	// path starts at the repository's root.
	path  string
	lines map[string]int
	// as is the logical id of a nested stack in its parent.
	as string
}

// Add reads a stack's template, and those of its nested stacks that it names by a local path.
func (t *Templates) Add(stack drift.Place, name string) error {
	var files []*file
	if err := read(filepath.Clean(name), "", &files); err != nil {
		return err
	}
	t.roots = append(t.roots, root{stack, files[0], files[1:]})
	return nil
}

func read(name, as string, files *[]*file) error {
	path := inRepository(name)
	if slices.ContainsFunc(*files, func(f *file) bool { return f.path == path }) {
		return nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var parsed template.Template
	if data, err = textfile.Decode(data); err == nil {
		parsed, err = template.Parse(string(data))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	*files = append(*files, &file{path, resourceLines(data), as})
	for id, resource := range parsed.Get("Resources").All() {
		if kind := resource.Get("Type").Value(); kind == "AWS::CloudFormation::Stack" || kind == "AWS::Serverless::Application" {
			child := cmp.Or(resource.Get("Metadata", "aws:asset:path").Value(), resource.Get("Properties", "TemplateURL").Value(), resource.Get("Properties", "Location").Value())
			// One that is not at hand leaves its findings at the top of its root's template.
			_ = read(filepath.Join(filepath.Dir(name), child), id, files)
		}
	}
	return nil
}

// resourceLines takes a valid template.
func resourceLines(data []byte) map[string]int {
	lines := map[string]int{}
	if jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) {
		decoder := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
		for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
			if decoder.StackDepth() == 2 && token.Kind() == '"' && decoder.StackPointer().Parent() == "/Resources" {
				lines[decoder.StackPointer().LastToken()] = 1 + bytes.Count(data[:decoder.InputOffset()], []byte("\n"))
			}
		}
		return lines
	}
	var document struct {
		Resources yaml.Node `yaml:"Resources"`
	}
	_ = yaml.Unmarshal(data, &document)
	for pair := range slices.Chunk(document.Resources.Content, 2) {
		lines[pair[0].Value] = pair[0].Line
	}
	return lines
}

// inRepository spells a path from the root of the Git repository that holds it, or else from the working directory.
func inRepository(name string) string {
	absolute, _ := filepath.Abs(name)
	base, _ := os.Getwd()
	for dir := filepath.Dir(absolute); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			base = dir
			break
		}
	}
	relative, _ := filepath.Rel(base, absolute)
	return filepath.ToSlash(cmp.Or(relative, name))
}

// Locate returns no path if the stack's template is not at hand, and no line if the resource is not in it.
func (t *Templates) Locate(f *drift.Finding) (path string, line int) {
	id := f.LogicalID
	// A reference, or a divergence from a StackSet, has its resource in the path.
	if len(f.Differences) > 0 && !f.Kind.Native() {
		if parts := property.SplitPath(f.Differences[0].Path); len(parts) > 1 && parts[0] == "Resources" {
			id = parts[1]
		}
	}
	for _, r := range t.roots {
		if !r.isFor(&f.Place) {
			continue
		}
		in := r.file
		if f.RootStack != "" && r.stack.Stack != f.Stack {
			in = r.nestedFor(f.Stack, id)
		}
		switch {
		case in != nil && in.lineOf(id) > 0:
			return in.path, in.lineOf(id)
		case r.stack.Stack != "":
			path = cmp.Or(path, r.path)
		}
	}
	return path, 0
}

func (r root) isFor(p *drift.Place) bool {
	return cmp.Or(r.stack.Account, p.Account) == p.Account && cmp.Or(r.stack.Region, p.Region) == p.Region &&
		(r.stack.Stack == "" || slices.Contains([]string{p.Stack, p.RootStack, p.StackSet}, r.stack.Stack))
}

// nestedFor prefers the template whose logical id comes last in the stack's name. CloudFormation cuts long ones short.
func (r root) nestedFor(stack, id string) (best *file) {
	const kept = 20
	rank := func(f *file) [2]int {
		return [2]int{strings.LastIndex(stack, "-"+f.as[:min(len(f.as), kept)]), strings.LastIndex(stack, "-"+f.as+"-")}
	}
	for _, f := range r.nested {
		if f.lineOf(id) > 0 && (best == nil || cmp.Or(rank(f)[0]-rank(best)[0], rank(f)[1]-rank(best)[1]) > 0) {
			best = f
		}
	}
	return best
}

// lineOf takes a resource that SAM generated, such as ApiRole, to the one whose id it begins with.
func (f *file) lineOf(id string) int {
	for end := len(id); end > 0; end-- {
		if line := f.lines[id[:end]]; line > 0 && (end == len(id) || id[end] >= 'A' && id[end] <= 'Z') {
			return line
		}
	}
	return 0
}
