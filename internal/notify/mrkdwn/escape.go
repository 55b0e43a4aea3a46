// Package mrkdwn writes a view in Slack's markup, for the webhook and for Amazon Q alike.
// Limits are in bytes after escaping, which is never fewer than the characters that Slack counts.
package mrkdwn

import (
	"strings"
	"unicode"

	"driftsweep/internal/report/wording"
)

const (
	// backtick looks like one but closes no code span. The markup has no escape for the real thing.
	backtick = "ˋ"
	// gap is a zero-width space, which keeps a mention or an address from being recognised.
	gap = "\u200b"
)

// Escape makes one line of text, at most limit bytes long, that mentions nobody and opens no link of its own.
func Escape(text string, limit int) string {
	var out strings.Builder
	previous, cutAt := ' ', 0
	for _, r := range strings.ReplaceAll(wording.Line(text, limit), "http://", "http:"+gap+"//") {
		if out.Len()+len("…") <= limit {
			cutAt = out.Len()
		}
		out.WriteString(escapeRune(previous, r))
		if out.Len() > limit {
			return out.String()[:cutAt] + "…"
		}
		previous = r
	}
	return out.String()
}

func escapeRune(previous, r rune) string {
	switch {
	case r == '&':
		return "&amp;"
	case r == '<':
		return "&lt;"
	case r == '>':
		return "&gt;"
	case r == '`':
		return backtick
	case r == '@' && !unicode.IsLetter(previous) && !unicode.IsDigit(previous):
		return "@" + gap // Amazon Q turns @here into a mention; an email address is left whole
	}
	return string(r)
}

// Text is Escape for running text: a word that would turn bold, struck or italic goes in a code span.
func Text(text string, limit int) string {
	for room := limit; ; room = room * 3 / 4 {
		words := strings.Split(Escape(text, room), " ")
		for i, word := range words {
			if isMarkup(word) {
				words[i] = "`" + word + "`"
			}
		}
		if line := strings.Join(words, " "); len(line) <= limit || room == 0 {
			return line
		}
	}
}

func isMarkup(word string) bool {
	core := strings.TrimFunc(word, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ContainsAny(word, "*~") || strings.HasPrefix(core, "_") || strings.HasSuffix(core, "_") ||
		strings.HasPrefix(word, ":") || strings.HasPrefix(word, "arn:") // an ARN's :iam: could be an emoji
}

// Link writes a link with a label of ours, or "" if the address is not a plain https one.
func Link(address, label string) string {
	address = strings.ReplaceAll(wording.Link(address), "&", "&amp;")
	if address == "" || len(address) > linkLimit {
		return ""
	}
	return "<" + address + "|" + label + ">"
}

// Block writes lines that are already escaped as a code block, or "" for none.
func Block(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "```\n" + strings.Join(lines, "\n") + "\n```"
}
