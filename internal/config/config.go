// Package config reads, checks and extends driftsweep.yaml.
package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/textfile"
)

// Version is the newest file format that this program reads.
const Version = 1

// File is the content of driftsweep.yaml. What the file leaves out is zero.
type File struct {
	Scope      drift.Scope
	Rules      drift.Rules
	Notify     drift.NotifyMode
	SkipChecks drift.SkippedChecks
	Ownership  drift.Ownership
	// MinSeverity is the main topic's floor.
	MinSeverity drift.Severity
	// FixWithinDays holds the targets that evidence measures findings against.
	FixWithinDays map[drift.Severity]int
	// Warning says what may have been misread in a file that is valid all the same.
	Warning string
}

// Parse reads a file strictly. The error has a line for each problem, as "name:line: what and how to fix".
func Parse(name string, data []byte) (File, error) {
	doc, trouble := load(data)
	if trouble != nil {
		return File{}, report(name, []problem{*trouble})
	}
	var r reader
	var file File
	if warning := textfile.Warning([]byte(doc.text)); warning != "" {
		file.Warning = name + ": " + warning
	}
	r.mapping(doc.root, "the file", r.sections(&file))
	if len(r.problems) > 0 {
		return File{}, report(name, r.problems)
	}
	return file, nil
}

func (r *reader) sections(file *File) []field {
	return []field{
		{"version", r.version},
		{"scope", func(n *yaml.Node) { file.Scope = r.scope(n) }},
		{"notify", func(n *yaml.Node) {
			if !isNull(n) {
				file.Notify = choice(r, n, "notify mode", drift.NotifyModes())
			}
		}},
		{"minSeverity", func(n *yaml.Node) { file.MinSeverity = r.floor(n) }},
		{"ownerTag", func(n *yaml.Node) { file.Ownership.Tag = r.ownerTag(n) }},
		{"owners", func(n *yaml.Node) { file.Ownership.Owners = r.owners(n) }},
		{"fixWithinDays", func(n *yaml.Node) { file.FixWithinDays = r.fixWithinDays(n) }},
		{"checks", func(n *yaml.Node) { file.SkipChecks = r.checks(n) }},
		{"presets", func(n *yaml.Node) { file.Rules.Presets = r.presets(n) }},
		{"severity", func(n *yaml.Node) { file.Rules.Severity = ruleList(r, n, "severity", r.severityRule) }},
		{"ignore", func(n *yaml.Node) { file.Rules.Ignore = slices.Concat(ruleList(r, n, "ignore", r.ignoreRules)...) }},
		{"unreadable", func(n *yaml.Node) { file.Rules.Unreadable = ruleList(r, n, "unreadable", r.unreadableRule) }},
		{"reveal", func(n *yaml.Node) { file.Rules.Reveal = ruleList(r, n, "reveal", r.revealRule) }},
	}
}

func (r *reader) version(n *yaml.Node) {
	text, ok := r.scalar(n, "version")
	if ok && text != fmt.Sprint(Version) && text != fmt.Sprint(Version, ".0") {
		r.fail(n, "version %q is not one that this driftsweep reads: use %d, or upgrade driftsweep", text, Version)
	}
}

func (r *reader) checks(n *yaml.Node) drift.SkippedChecks {
	var skipped drift.SkippedChecks
	var fields []field
	for _, check := range all.Checks.Names() {
		fields = append(fields, field{string(check), func(n *yaml.Node) {
			if !r.boolean(n, string(check)) {
				skipped = append(skipped, check)
			}
		}})
	}
	r.mapping(n, "checks", fields)
	slices.Sort(skipped)
	return skipped
}

func (r *reader) fixWithinDays(n *yaml.Node) (targets map[drift.Severity]int) {
	var fields []field
	for _, severity := range drift.Severities() {
		fields = append(fields, field{string(severity), func(n *yaml.Node) {
			text, ok := r.scalar(n, string(severity))
			days, err := strconv.Atoi(text)
			if ok && (err != nil || days < 1) {
				r.fail(n, "%s must be a whole number of days, such as 14, not %q", severity, clip(text))
			}
			if targets == nil {
				targets = map[drift.Severity]int{}
			}
			targets[severity] = days
		}})
	}
	r.mapping(n, "fixWithinDays", fields)
	return targets
}

func (r *reader) presets(n *yaml.Node) []string {
	var names []string
	for _, item := range items(n) {
		if name := choice(r, item, "preset", rules.PresetNames()); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// problem is one thing wrong with a file.
type problem struct {
	line int
	text string
}

func report(name string, problems []problem) error {
	const mostShown = 10
	slices.SortStableFunc(problems, func(a, b problem) int { return a.line - b.line })
	problems = slices.Compact(problems)
	var lines []error
	for _, p := range problems[:min(len(problems), mostShown)] {
		lines = append(lines, fmt.Errorf("%s:%d: %s", name, max(p.line, 1), p.text))
	}
	if len(problems) > mostShown {
		lines = append(lines, fmt.Errorf("%s: and %d more problems", name, len(problems)-mostShown))
	}
	return errors.Join(lines...)
}
