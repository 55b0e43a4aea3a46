package wording

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Lengths in characters. Everything in a view is bounded, so that one entry fits any message.
const (
	nameLength     = 128
	sentenceLength = 600
	// linkLength allows for a signed address, which holds a session token.
	linkLength = 2500
)

// Hidden reports whether a character controls the display or cannot be seen on it:
// line breaks, terminal escapes, direction overrides, zero-width marks.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}

// Visible spells out hidden characters as escapes such as \n, which makes any text one harmless line.
func Visible(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if Hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line is Visible in at most limit characters.
func Line(text string, limit int) string {
	return clip(Visible(clip(text, limit)), limit)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	count, previous := 0, 0
	for at := range text {
		if count == limit {
			return text[:previous] + "…"
		}
		count, previous = count+1, at
	}
	return text
}

func name(text string) string     { return Line(text, nameLength) }
func sentence(text string) string { return Line(text, sentenceLength) }

// Link returns the address if it is a plain https one that no format needs to quote, and otherwise "".
func Link(address string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("<>|\"'`\\", r) }
	if !strings.HasPrefix(address, "https://") || len(address) > linkLength || strings.ContainsFunc(address, odd) {
		return ""
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.User != nil {
		return ""
	}
	return address
}

// Number writes 12345 as 12,345.
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count writes "1 stack" or "2 stacks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Time writes a moment to the minute, in UTC.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// List writes "a, b and c", or "a, b and 7 more" when there are more than limit.
func List(items []string, limit int) string {
	var shown []string
	for _, item := range items[:min(len(items), limit)] {
		shown = append(shown, name(item))
	}
	if more := len(items) - limit; more > 0 {
		shown = append(shown, Number(more)+" more")
	}
	if len(shown) < 2 {
		return strings.Join(shown, "")
	}
	return strings.Join(shown[:len(shown)-1], ", ") + " and " + shown[len(shown)-1]
}

// tally writes "3 new", or nothing for zero.
func tally(n int, label string) string {
	if n == 0 {
		return ""
	}
	return Number(n) + " " + label
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// age counts a day as whole a little early, because nightly sweeps do not end at the same minute.
func age(d time.Duration) string {
	switch {
	case d < time.Hour:
		return "under an hour"
	case d < 20*time.Hour:
		return Count(int(d.Hours()), "hour")
	}
	return Count(int((d.Hours()+4)/24), "day")
}

// distinct lists each non-empty result of pick once, in the order met.
func distinct[T any](items []T, pick func(T) string) []string {
	var found []string
	seen := map[string]bool{"": true}
	for _, item := range items {
		if value := pick(item); !seen[value] {
			seen[value] = true
			found = append(found, value)
		}
	}
	return found
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }
