package mask

import (
	"cmp"
	"regexp"
	"strings"

	"driftsweep/internal/cfn/property"
)

var (
	// assignment is a name and what leads to its value: password=, "token": or --api-key and a space.
	assignment    = regexp.MustCompile(`([\w.-]+)(\\*(?:["']\]?)?[ \t]*(?::=|=>|[=:])[ \t]*)|(--[\w-]+)( +)`)
	assignedValue = regexp.MustCompile(`^(?:\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|\{[^{}"]*\}|["']?[^\s"'&;{\[][^\s"&;]*)`)
	// unquotedPhrase runs to the end of the line or of the string around it, since a password may hold spaces.
	unquotedPhrase = regexp.MustCompile(`^[^\s"'\\{][^\r\n"]*`)
	authSchemes    = property.SetOf("Bearer Basic Token bearer basic")
)

// maskAssignments masks the values given to secret names in connection strings, scripts and commands.
func maskAssignments(text string) string {
	if !strings.ContainsAny(text, "=: ") {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range assignment.FindAllStringSubmatchIndex(text, -1) {
		start, end := match[0], match[1]
		nameEnd := max(match[3], match[7])
		name, separator := text[start:nameEnd], text[nameEnd:end]
		insideARN := separator == ":" && strings.HasSuffix(text[:start], ":")
		if start < done || insideARN || !endsInSecret(name) {
			continue
		}
		value := assignedValue.FindString(text[end:])
		if isSecretValue(name, separator, value, text[end+len(value):]) {
			if isPassword(name) && strings.HasSuffix(separator, ": ") {
				value = cmp.Or(unquotedPhrase.FindString(text[end:]), value)
			}
			out.WriteString(text[done:end] + keepQuotes(value))
			done = end + len(value)
		}
	}
	return out.String() + text[done:]
}

// isSecretValue leaves switches and references alone, and prose such as "ExpiredToken: The token has expired".
func isSecretValue(name, separator, value, rest string) bool {
	bare := strings.Trim(value, `\"',}`)
	if bare == "" || bare == Placeholder || isBoolean(bare) || wholeARN.MatchString(bare) ||
		strings.HasPrefix(bare, "--") || authSchemes[bare] {
		return false
	}
	isProse := separator == ": " && isWord(strings.TrimSuffix(value, ",")) && strings.HasPrefix(rest, " ")
	return !isProse || isPassword(name)
}

func isPassword(name string) bool { return strings.Contains(strings.ToLower(name), "pass") }

func keepQuotes(secret string) string {
	for _, quote := range []string{`\"`, `"`, `'`} {
		if strings.HasPrefix(secret, quote) {
			return quote + Placeholder + quote
		}
	}
	return Placeholder
}
