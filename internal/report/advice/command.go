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

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	if plainWord.MatchString(text) && text[0] != '=' {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Usable reports whether a value is whole, can be read before it is run, and is taken literally by the AWS CLI.
func Usable(value string) bool {
	return value != "" && !strings.Contains(value, mask.Placeholder) && !strings.Contains(value, "…") &&
		!strings.HasPrefix(value, "file://") && !strings.HasPrefix(value, "fileb://") &&
		!strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// Command is a command line under construction. It is empty once it has been given an unusable value.
type Command string

// Words appends text of our own as it is.
func (c Command) Words(text string) Command {
	if c == "" {
		return ""
	}
	return c + " " + Command(text)
}

// Option appends an option whose value comes from an account.
func (c Command) Option(name, value string) Command {
	switch {
	case !Usable(value):
		return ""
	case strings.HasPrefix(value, "-"):
		return c.Words(name + "=" + Quote(value))
	}
	return c.Words(name + " " + Quote(value))
}

// In names the Region, if it is known.
func (c Command) In(region string) Command {
	if region == "" {
		return c
	}
	return c.Option("--region", region)
}

// Step has all of its commands or none, since each builds on the one before.
func Step(action, text string, commands ...Command) drift.Step {
	s := drift.Step{Action: action, Text: text}
	if !slices.Contains(commands, "") {
		for _, c := range commands {
			s.Commands = append(s.Commands, string(c))
		}
	}
	return s
}
