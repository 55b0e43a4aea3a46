package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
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

// ignoreRules reads one item of the ignore list. That is one rule, or under "each" many that share the item's other keys.
func (r *reader) ignoreRules(n *yaml.Node) []drift.IgnoreRule {
	const what = "an ignore rule"
	before, shared := len(r.problems), drift.IgnoreRule{Line: n.Line}
	var each []*yaml.Node
	r.mapping(n, what, append(r.ignoreFields(&shared), field{"each", func(n *yaml.Node) {
		if each = ruleList(r, n, "each", resolve); len(each) == 0 && n.Kind != yaml.MappingNode {
			r.fail(n, "each has no rule under it: remove the whole rule, since the rest of it alone would hide more")
		}
	}}))
	var all []drift.IgnoreRule
	if r.values += len(each); r.values > maxValues {
		r.fail(n, "the file's lists hold over a million values: use globs instead")
		return nil
	}
	if len(each) == 0 {
		all = append(all, shared)
	}
	for _, item := range each {
		rule := shared
		rule.Line = item.Line
		if r.mapping(item, what, r.ignoreFields(&rule)); len(item.Content) == 0 {
			r.fail(item, "this item under each is empty: remove it")
		}
		all = append(all, rule)
	}
	for _, rule := range all {
		if r.sound(before, &yaml.Node{Line: rule.Line}, what, rule.Match) && rule.Reason == "" {
			r.fail(n, `an ignore rule needs a reason: add "reason: why this drift is acceptable"`)
		}
	}
	return all
}

func (r *reader) ignoreFields(rule *drift.IgnoreRule) []field {
	return append(r.selectors(&rule.Match),
		r.text("reason", &rule.Reason), r.until(&rule.Until), r.text("by", &rule.By), r.text("ticket", &rule.Ticket),
		field{"upTo", func(n *yaml.Node) { rule.UpTo = choice(r, n, "upTo", drift.Severities()) }},
	)
}

// resourceSelectors are those that need no finding.
var resourceSelectors = []string{"account", "region", "stackSet", "stack", "type", "logicalId"}

func (r *reader) unreadableRule(n *yaml.Node) drift.IgnoreRule {
	rule := drift.IgnoreRule{Line: n.Line}
	fields := append(r.selectors(&rule.Match, resourceSelectors...), r.text("reason", &rule.Reason), r.until(&rule.Until))
	if r.rule(n, "an unreadable rule", &rule.Match, fields) && rule.Reason == "" {
		r.fail(n, `an unreadable rule needs a reason: add "reason: why it may go unchecked"`)
	}
	return rule
}

func (r *reader) revealRule(n *yaml.Node) drift.RevealRule {
	rule := drift.RevealRule{Line: n.Line}
	fields := append(r.selectors(&rule.Match, append(resourceSelectors, "path")...), r.text("reason", &rule.Reason))
	if r.rule(n, "a reveal rule", &rule.Match, fields) && len(rule.Path) == 0 {
		r.fail(n, `a reveal rule needs a path: add one such as "path: /Environment/Variables/LOG_LEVEL"`)
	}
	return rule
}

func (r *reader) severityRule(n *yaml.Node) drift.SeverityRule {
	rule := drift.SeverityRule{Line: n.Line}
	fields := append(r.selectors(&rule.Match), r.text("reason", &rule.Reason),
		field{"severity", func(n *yaml.Node) { rule.Severity = choice(r, n, "severity", drift.Severities()) }})
	if r.rule(n, "a severity rule", &rule.Match, fields) && rule.Severity == "" {
		r.fail(n, `a severity rule needs a severity: add "severity:" with critical, high, medium or low`)
	}
	return rule
}

func (r *reader) text(key string, value *string) field {
	return field{key, func(n *yaml.Node) { *value, _ = r.scalar(n, key) }}
}

func (r *reader) until(day *string) field {
	return field{"until", func(n *yaml.Node) { *day, _ = r.checked(n, "until", normalDate) }}
}

// selectors returns the fields of a match: those with these keys, or else all.
func (r *reader) selectors(match *drift.Match, keys ...string) []field {
	var fields []field
	for _, selector := range rules.Selectors(match) {
		fields = append(fields, field{selector.Key, func(n *yaml.Node) {
			// Reading an empty selector as "any" would widen the rule unnoticed.
			if len(items(n)) == 0 {
				r.fail(n, "%s has no value: give it one, or remove it to match any", selector.Key)
			}
			*selector.Patterns = r.list(n, selector.Key, selectorCheck(selector.Key))
		}})
	}
	fields = append(fields, r.pin("expected", &match.Expected), r.pin("actual", &match.Actual))
	return slices.DeleteFunc(fields, func(f field) bool { return len(keys) > 0 && !slices.Contains(keys, f.key) })
}

// pin reads a value exactly as it was typed. YAML's null is a side that is absent.
func (r *reader) pin(key string, value **string) field {
	return field{key, func(n *yaml.Node) {
		switch {
		case n.Kind != yaml.ScalarNode:
			r.fail(n, "%s must be one value as the report shows it: put single quotes around JSON", key)
		case strings.Contains(n.Value, mask.Placeholder):
			r.fail(n, "%s is a hidden value, which no rule can name: use the difference's fingerprint from the JSON report", key)
		case isNull(n):
			*value = new(property.Absent)
		default:
			*value = &n.Value
		}
	}}
}

// rule reads a rule's fields, and reports whether they had no problem.
func (r *reader) rule(n *yaml.Node, what string, match *drift.Match, fields []field) bool {
	before := len(r.problems)
	r.mapping(n, what, fields)
	return r.sound(before, n, what, *match)
}

// sound checks a rule's selectors together, unless it has had a problem since there were this many.
func (r *reader) sound(before int, n *yaml.Node, what string, match drift.Match) bool {
	switch {
	case len(r.problems) > before:
	case rules.SelectsAll(match):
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
