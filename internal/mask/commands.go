package mask

import (
	"strconv"
	"strings"

	"driftsweep/internal/cfn/property"
)

var commandNames = property.SetOf("command entrypoint commands args containerentrypoint containerarguments")

func isCommand(name string) bool { return commandNames[strings.ToLower(name)] }

// isArgument reports whether the path leads to a word of a command, other than the first.
func isArgument(path property.Path) bool {
	return property.IsIndex(path.Last()) && path.Last() != "0" && isCommand(path.Parent().Last())
}

// secretArgument reports whether the words before a list's item make it a secret, as --password and mysql do.
func secretArgument(path property.Path, holder any) bool {
	const lookBack = 12 // Keeps a long list from taking quadratic time.
	i, err := strconv.Atoi(path.Last())
	words, isList := holder.([]any)
	if err != nil || !isList || i < 1 || i > len(words) {
		return false
	}
	if flag := property.TextAt(words[i-1]); strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") && endsInSecret(flag) {
		return true
	}
	if i == len(words) || !isArgument(path) {
		return false
	}
	var line []string
	for _, word := range words[max(i-lookBack, 0) : i+1] {
		line = append(line, property.TextAt(word))
	}
	return !strings.HasSuffix(Text(strings.Join(line, " ")), Text(property.TextAt(words[i])))
}
