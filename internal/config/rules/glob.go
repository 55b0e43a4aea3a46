package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const globSyntax = `*?[]{}\`

// Globs is a list of patterns. In each, * is any text, ? one character, [a-c] and [!a-c] a class,
// {a,b} a choice, and \ makes the next character literal. Letter case matters.
type Globs struct {
	// literals keeps a rule that lists hundreds of accounts to one look-up.
	literals map[string]bool
	patterns []*regexp.Regexp
}

// CompileGlobs checks and prepares patterns.
func CompileGlobs(patterns []string) (Globs, error) { return compile(patterns, false) }

// compilePaths prepares patterns for property paths, in which * stays within a segment and ** does not.
func compilePaths(patterns []string) (Globs, error) {
	rootedPatterns := make([]string, len(patterns))
	for i, pattern := range patterns {
		rootedPatterns[i] = rooted(pattern)
	}
	return compile(rootedPatterns, true)
}

// rooted spells a path with a slash at its start and none at its end.
func rooted(path string) string { return "/" + strings.Trim(path, "/") }

func compile(patterns []string, segmented bool) (Globs, error) {
	globs := Globs{literals: map[string]bool{}}
	for _, pattern := range patterns {
		if !strings.ContainsAny(pattern, globSyntax) {
			globs.literals[pattern] = true
			continue
		}
		compiled, err := toRegexp(pattern, segmented)
		if err != nil {
			return Globs{}, fmt.Errorf("%q is not a valid glob: %w", pattern, err)
		}
		globs.patterns = append(globs.patterns, compiled)
	}
	return globs, nil
}

// Match reports whether any pattern matches the whole text. With no patterns, nothing matches.
func (g Globs) Match(s string) bool {
	return g.literals[s] || slices.ContainsFunc(g.patterns, func(p *regexp.Regexp) bool { return p.MatchString(s) })
}

func (g Globs) empty() bool { return len(g.literals) == 0 && len(g.patterns) == 0 }

// QuoteGlob returns a pattern that matches the text and nothing else.
func QuoteGlob(s string) string {
	var quoted strings.Builder
	for _, r := range s {
		if strings.ContainsRune(globSyntax, r) {
			quoted.WriteByte('\\')
		}
		quoted.WriteRune(r)
	}
	return quoted.String()
}

// toRegexp translates a glob, so that matching takes linear time whatever the pattern.
func toRegexp(pattern string, segmented bool) (*regexp.Regexp, error) {
	anyCharacter := "."
	if segmented {
		anyCharacter = "[^/]"
	}
	var out strings.Builder
	choices := 0
	for rest := pattern; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		piece := regexp.QuoteMeta(string(r))
		switch {
		case segmented && strings.HasPrefix(rest, "/**/"):
			piece, size = "(?:/.*)?", len("/**")
		case strings.HasPrefix(rest, "**"):
			piece, size = ".*", len("**")
		case r == '*':
			piece = anyCharacter + "*"
		case r == '?':
			piece = anyCharacter
		case r == '\\':
			escaped, length := utf8.DecodeRuneInString(rest[1:])
			if length == 0 {
				return nil, errors.New(`it ends in \; write \\ for a backslash`)
			}
			piece, size = regexp.QuoteMeta(string(escaped)), 1+length
		case r == '[':
			members, _, closed := strings.Cut(rest[1:], "]")
			if !closed || strings.TrimLeft(members, "!^") == "" {
				return nil, errors.New(`a [ needs characters and a ]; write \[ for a bracket`)
			}
			piece, size = class(members), len(members)+2
		case r == '{':
			piece, choices = "(?:", choices+1
		case r == ',' && choices > 0:
			piece = "|"
		case r == '}' && choices > 0:
			piece, choices = ")", choices-1
		}
		out.WriteString(piece)
		rest = rest[size:]
	}
	if choices > 0 {
		return nil, errors.New(`a { is not closed; write \{ for a brace`)
	}
	compiled, err := regexp.Compile("(?s)^" + out.String() + "$")
	if err != nil {
		return nil, errors.New("check the ranges between [ and ]")
	}
	return compiled, nil
}

func class(members string) string {
	if members[0] == '!' || members[0] == '^' {
		return "[^" + regexp.QuoteMeta(members[1:]) + "]"
	}
	return "[" + regexp.QuoteMeta(members) + "]"
}
