package mask

import (
	"regexp"
	"slices"

	"driftsweep/internal/cfn/property"
)

var (
	memberName = regexp.MustCompile(`"([^"\\]+)\\*"\s*:`)
	quotedFlag = regexp.MustCompile(`"(-[\w-]+)\\*"`)
	// holderEnding marks a member that is judged by its neighbours or its parents, which damage may have taken.
	holderEnding = regexp.MustCompile(`(?i)(environment|env|variables|arguments|userdata|values?)$`)
)

// mayHoldSecret judges JSON that is cut short or otherwise cannot be walked. Where its values end is
// unknown, so any name or flag that a walk would have acted on condemns the whole text.
func (w walker) mayHoldSecret(path property.Path, text string) bool {
	return isCommand(path.Last()) ||
		anyMatch(quotedFlag, text, endsInSecret) ||
		anyMatch(memberName, text, func(name string) bool {
			return holderEnding.MatchString(name) || isCommand(name) || w.enter(readable, path.Child(name)) != readable
		})
}

func anyMatch(pattern *regexp.Regexp, text string, test func(group string) bool) bool {
	return slices.ContainsFunc(pattern.FindAllStringSubmatch(text, -1), func(match []string) bool { return test(match[1]) })
}
