package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

func ruleList[T any](r *reader, n *yaml.Node, section string, read func(*yaml.Node) T) []T {
	if !isNull(n) && n.Kind != yaml.SequenceNode {
		r.fail(n, `%s must be a list of rules: start each rule with "- "`, section)
		return nil
	}
	var list []T
	for _, item := range items(n) {
		list = append(list, read(item))
	}
	return list
}

func (r *reader) ignoreRule(n *yaml.Node) drift.IgnoreRule {
	rule := drift.IgnoreRule{Line: n.Line}
	sound := r.rule(n, "an ignore rule", &rule.Match, nil,
		field{"reason", func(n *yaml.Node) { rule.Reason, _ = r.scalar(n, "reason") }},
		field{"upTo", func(n *yaml.Node) { rule.UpTo = choice(r, n, "upTo", drift.Severities()) }},
		field{"until", func(n *yaml.Node) { rule.Until, _ = r.checked(n, "until", normalDate) }},
	)
	if sound && rule.Reason == "" {
		r.fail(n, `an ignore rule needs a reason: add "reason: why this drift is acceptable"`)
	}
	return rule
}

func (r *reader) unreadableRule(n *yaml.Node) drift.IgnoreRule {
	rule := drift.IgnoreRule{Line: n.Line}
	sound := r.rule(n, "an unreadable rule", &rule.Match, []string{"kind", "path", "fingerprint"},
		field{"reason", func(n *yaml.Node) { rule.Reason, _ = r.scalar(n, "reason") }},
		field{"until", func(n *yaml.Node) { rule.Until, _ = r.checked(n, "until", normalDate) }},
	)
	if sound && rule.Reason == "" {
		r.fail(n, `an unreadable rule needs a reason: add "reason: why it may go unchecked"`)
	}
	return rule
}

func (r *reader) severityRule(n *yaml.Node) drift.SeverityRule {
	rule := drift.SeverityRule{Line: n.Line}
	sound := r.rule(n, "a severity rule", &rule.Match, nil,
		field{"severity", func(n *yaml.Node) { rule.Severity = choice(r, n, "severity", drift.Severities()) }},
		field{"reason", func(n *yaml.Node) { rule.Reason, _ = r.scalar(n, "reason") }},
	)
	if sound && rule.Severity == "" {
		r.fail(n, `a severity rule needs a severity: add "severity:" with critical, high, medium or low`)
	}
	return rule
}

// rule reads a rule's selectors, less those that it goes without, and its other fields, and reports whether they had no problem.
func (r *reader) rule(n *yaml.Node, what string, match *drift.Match, without []string, others ...field) bool {
	before := len(r.problems)
	var fields []field
	for _, selector := range rules.Selectors(match) {
		if slices.Contains(without, selector.Key) {
			continue
		}
		fields = append(fields, field{selector.Key, func(n *yaml.Node) {
			// Reading an empty selector as "any" would widen the rule unnoticed.
			if len(items(n)) == 0 {
				r.fail(n, "%s has no value: give it one, or remove it to match any", selector.Key)
			}
			*selector.Patterns = r.list(n, selector.Key, selectorCheck(selector.Key))
		}})
	}
	r.mapping(n, what, append(fields, others...))
	switch {
	case len(r.problems) > before:
	case rules.SelectsAll(*match):
		r.fail(n, "%s with no selector would match every finding: add one such as stack, type or path", what)
	case len(match.Path) > 0 && slices.Equal(match.Kind, []string{string(drift.Deleted)}):
		r.fail(n, "%s with a path never matches a deletion: remove path or kind", what)
	}
	return len(r.problems) == before
}

func selectorCheck(key string) func(string) (string, error) {
	switch key {
	case "account":
		return normalAccountGlob
	case "region":
		return unchanged(checkRegionGlob)
	case "stack", "stackSet":
		return unchanged(checkNameGlob)
	case "type":
		return unchanged(checkTypeGlob)
	case "kind":
		return normalKindGlob
	case "path":
		return unchanged(checkPathGlob)
	}
	return unchanged(checkGlob)
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?[{") }

func normalAccountGlob(text string) (string, error) {
	if isGlob(text) {
		return text, checkNameGlob(text)
	}
	return plainAccount(text), checkAccount(plainAccount(text))
}

func checkRegionGlob(text string) error {
	if !isGlob(text) && !regionName.MatchString(text) {
		return fmt.Errorf(`%q is not a Region: use a name such as eu-west-1, or a glob such as "eu-*"%s`, clip(text), listHint(text))
	}
	return checkNameGlob(text)
}

// checkTypeGlob catches a type copied from a report's title, which leaves out the vendor.
func checkTypeGlob(text string) error {
	vendor, _, _ := strings.Cut(text, "::")
	if strings.Count(text, "::") == 1 && !isGlob(text) && vendor != "Custom" {
		return fmt.Errorf("%q is not a whole resource type: write it as AWS::%s", clip(text), clip(text))
	}
	return checkNameGlob(text)
}

func normalKindGlob(text string) (string, error) {
	text = strings.ToLower(text)
	globs, err := rules.CompileGlobs([]string{text})
	if err == nil && !slices.ContainsFunc(all.Checks.Kinds(), func(k drift.Kind) bool { return globs.Match(string(k)) }) {
		err = fmt.Errorf("%q is not a kind of finding: %s", clip(text), suggest(text, all.Checks.Kinds()))
	}
	return text, err
}

// checkPathGlob catches a path copied from the console, which shows dots where the API has slashes.
func checkPathGlob(text string) error {
	if strings.Contains(text, ".") && !strings.Contains(text, "/") {
		return fmt.Errorf("%q has dots between its parts: write it as /%s", clip(text), clip(strings.ReplaceAll(strings.TrimPrefix(text, "Properties."), ".", "/")))
	}
	return checkGlob(text)
}

// normalDate takes only dates that start with the year, since 01/02/2027 can be either of two days.
func normalDate(text string) (string, error) {
	for _, layout := range []string{"2006-1-2", "2006/1/2"} {
		if day, err := time.Parse(layout, text); err == nil {
			return day.Format(time.DateOnly), nil
		}
	}
	return "", fmt.Errorf("%q is not a date: write the rule's last day as YYYY-MM-DD", clip(text))
}
