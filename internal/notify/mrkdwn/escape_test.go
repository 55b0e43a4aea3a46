package mrkdwn_test

import (
	"html"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"driftsweep/internal/notify/mrkdwn"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"a/b 'c' snake_case": "a/b 'c' snake_case",
		"<!channel> & co":    "&lt;!channel&gt; &amp; co",
		"allow s3:* (_all_)": "allow `s3:*` `(_all_)`",
		"```":                "ˋˋˋ",
		"@here dana@example": "@\u200bhere dana@example",
		"http://example.com": "http:\u200b//example.com",
		"two\nlines":         `two\nlines`,
	} {
		if got := mrkdwn.Text(text, 100); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestACutSplitsNoCharacterEntityOrSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a <>&*`@配🧨\n")), 0, 200, -1).Draw(t, "text")
		limit := rapid.IntRange(10, 200).Draw(t, "limit")
		got := mrkdwn.Text(text, limit)
		whole := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(html.UnescapeString(got)) == got
		if len(got) > limit || !utf8.ValidString(got) || !whole || strings.Count(got, "`")%2 != 0 {
			t.Fatalf("got %q", got)
		}
	})
}
