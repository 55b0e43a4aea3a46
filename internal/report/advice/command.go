package advice

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// quote makes text one word for a POSIX shell.
func quote(text string) string {
	if plainWord.MatchString(text) && text[0] != '=' {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// usable reports whether a value is whole, can be read before it is run, and is taken literally by the AWS CLI.
func usable(value string) bool {
	return value != "" && !strings.Contains(value, mask.Placeholder) && !strings.Contains(value, "…") &&
		!strings.HasPrefix(value, "file://") && !strings.HasPrefix(value, "fileb://") &&
		!strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// command is a command line under construction. It is empty once it has been given an unusable value.
type command string

// words appends text of our own as it is.
func (c command) words(text string) command {
	if c == "" {
		return ""
	}
	return c + " " + command(text)
}

// option appends an option whose value comes from an account.
func (c command) option(name, value string) command {
	switch {
	case !usable(value):
		return ""
	case strings.HasPrefix(value, "-"):
		return c.words(name + "=" + quote(value))
	}
	return c.words(name + " " + quote(value))
}

// in names the Region, if it is known.
func (c command) in(region string) command {
	if region == "" {
		return c
	}
	return c.option("--region", region)
}

// step has all of its commands or none, since each builds on the one before.
func step(action, text string, commands ...command) drift.Step {
	s := drift.Step{Action: action, Text: text}
	if !slices.Contains(commands, "") {
		for _, c := range commands {
			s.Commands = append(s.Commands, string(c))
		}
	}
	return s
}
