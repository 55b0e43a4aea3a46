package mask

import (
	"regexp"
	"strings"
)

// yamlMember splits a line into its indent (with any list dash), key, colon and value.
var yamlMember = regexp.MustCompile(`^([ \t-]*)["']?([\w.-]+)["']?(:(?:[ \t]+|$))(.*)$`)

// blockScalar opens a value that stands on the lines below.
var blockScalar = regexp.MustCompile(`^[|>][+-]?\d?\s*$`)

// maskYAML masks what only the lines around it show to be secret, in a buildspec or a chart's values:
// everything under variables or env, and the value after a secret's name.
func maskYAML(text string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	lines := strings.Split(text, "\n")
	blockIndent, inVariables, afterSecretName := -1, false, false
	secretIndent := -1
	for i, line := range lines {
		if text := strings.TrimLeft(line, " \t"); secretIndent >= 0 && (len(line)-len(text) > secretIndent || text == "") {
			lines[i] = ""
			continue
		}
		secretIndent = -1
		member := yamlMember.FindStringSubmatch(strings.TrimSuffix(line, "\r"))
		if member == nil {
			continue
		}
		indent, key, value := len(member[1]), strings.ToLower(member[2]), member[4]
		if indent <= blockIndent {
			blockIndent, inVariables = -1, false
		}
		if endsInSecret(key) && blockScalar.MatchString(value) {
			secretIndent = indent
		}
		switch {
		case value == "" && !inVariables && (holdsVariables(key) || key == "env" || key == "environment"):
			// A buildspec's env also holds references to secrets; its variables are a block of their own.
			blockIndent, inVariables = indent, key != "env"
		case value == "":
		case inVariables && !variableLabels[key],
			isPairValue(key) && (afterSecretName || blockIndent >= 0),
			blockIndent >= 0 && member[2] == strings.ToUpper(key),
			isPassword(key) && endsInSecret(key) && strings.Contains(value, " "):
			lines[i] = line[:strings.LastIndex(line, value)] + Placeholder
		}
		afterSecretName = pairLabels[key] && SecretName(value)
	}
	return strings.Join(lines, "\n")
}
