package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// style writes ignore rules as YAML.
type style struct {
	// json quotes everything, so that a file written as JSON stays JSON.
	json bool
}

type setting struct {
	key    string
	values []string
}

func (a setting) equal(b setting) bool { return a.key == b.key && slices.Equal(a.values, b.values) }

func settingsOf(rule drift.IgnoreRule) []setting {
	var settings []setting
	for _, selector := range rules.Selectors(&rule.Match) {
		if len(*selector.Patterns) > 0 {
			settings = append(settings, setting{selector.Key, *selector.Patterns})
		}
	}
	if rule.Expected != nil {
		settings = append(settings, setting{"expected", []string{*rule.Expected}})
	}
	if rule.Actual != nil {
		settings = append(settings, setting{"actual", []string{*rule.Actual}})
	}
	for _, term := range [][2]string{
		{"upTo", string(rule.UpTo)}, {"reason", rule.Reason}, {"until", rule.Until}, {"by", rule.By}, {"ticket", rule.Ticket},
	} {
		if term[1] != "" {
			settings = append(settings, setting{term[0], []string{term[1]}})
		}
	}
	return settings
}

// factor splits the rules' settings into those that all have, and the rest of each.
func factor(list []drift.IgnoreRule) (shared []setting, own [][]setting) {
	shared = settingsOf(list[0])
	for _, rule := range list {
		settings := settingsOf(rule)
		own = append(own, settings)
		shared = slices.DeleteFunc(shared, func(set setting) bool { return !slices.ContainsFunc(settings, set.equal) })
	}
	// An item under "each" may not be empty, so where one would be, only the reason is shared.
	if len(list) > 1 && slices.ContainsFunc(own, func(settings []setting) bool { return len(settings) == len(shared) }) {
		shared = slices.DeleteFunc(shared, func(set setting) bool { return set.key != "reason" })
	}
	for i := range own {
		own[i] = slices.DeleteFunc(own[i], func(set setting) bool { return slices.ContainsFunc(shared, set.equal) })
	}
	return shared, own
}

// block writes the rules as one list item: what they share one key to a line, and then the rest of each on a line of its own.
func (s style) block(list []drift.IgnoreRule, indent, newline string) string {
	shared, own := factor(list)
	var lines []string
	for _, set := range shared {
		lines = append(lines, set.key+": "+s.values(set.values, newline+indent+"    "))
	}
	if len(list) > 1 {
		lines = append(lines, "each:")
		for _, settings := range own {
			lines = append(lines, "  - "+s.braces(settings, newline+indent+"        "))
		}
	}
	return indent + "- " + strings.Join(lines, newline+indent+"  ") + newline
}

// flow writes the rules in braces, separated by commas.
func (s style) flow(list []drift.IgnoreRule) string {
	var written []string
	for _, rule := range list {
		written = append(written, s.braces(settingsOf(rule), " "))
	}
	return strings.Join(written, ", ")
}

func (s style) braces(settings []setting, lineBreak string) string {
	pairs := make([]string, len(settings))
	for i, set := range settings {
		pairs[i] = s.quote(set.key) + ": " + s.values(set.values, lineBreak)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func (s style) values(values []string, lineBreak string) string {
	const perLine = 8
	if len(values) == 1 {
		return s.quote(values[0])
	}
	var lines []string
	for line := range slices.Chunk(values, perLine) {
		quoted := make([]string, len(line))
		for i, value := range line {
			quoted[i] = s.quote(value)
		}
		lines = append(lines, strings.Join(quoted, ", "))
	}
	return "[" + strings.Join(lines, ","+lineBreak) + "]"
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/](?:[\w/.-]|::\w| \w)*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// quote leaves bare only what every YAML reader takes for text. Go's escapes are a subset of YAML's.
func (s style) quote(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !s.json && plainText.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	// JSON reads better in single quotes.
	if !s.json && strings.Contains(text, `"`) && !strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || !strconv.IsPrint(r) }) {
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}
