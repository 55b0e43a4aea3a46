package config

import (
	"regexp"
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

func settingsOf(rule drift.IgnoreRule) []setting {
	var settings []setting
	for _, selector := range rules.Selectors(&rule.Match) {
		if len(*selector.Patterns) > 0 {
			settings = append(settings, setting{selector.Key, *selector.Patterns})
		}
	}
	if rule.UpTo != "" {
		settings = append(settings, setting{"upTo", []string{string(rule.UpTo)}})
	}
	settings = append(settings, setting{"reason", []string{rule.Reason}})
	if rule.Until != "" {
		settings = append(settings, setting{"until", []string{rule.Until}})
	}
	return settings
}

// block writes the rules as list items, one key to a line.
func (s style) block(list []drift.IgnoreRule, indent, newline string) string {
	const longestLine = 100
	var out strings.Builder
	for _, rule := range list {
		lead := indent + "- "
		for _, set := range settingsOf(rule) {
			line := lead + set.key + ": " + s.values(set.values)
			if len(line) > longestLine && len(set.values) > 1 {
				line = lead + set.key + ":"
				for _, value := range set.values {
					line += newline + indent + "    - " + s.quote(value)
				}
			}
			out.WriteString(line + newline)
			lead = indent + "  "
		}
	}
	return out.String()
}

// flow writes the rules in braces, separated by commas.
func (s style) flow(list []drift.IgnoreRule) string {
	var written []string
	for _, rule := range list {
		var pairs []string
		for _, set := range settingsOf(rule) {
			pairs = append(pairs, s.quote(set.key)+": "+s.values(set.values))
		}
		written = append(written, "{"+strings.Join(pairs, ", ")+"}")
	}
	return strings.Join(written, ", ")
}

func (s style) values(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = s.quote(value)
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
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
	return strconv.Quote(text)
}
