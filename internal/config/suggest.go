package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// synonyms are words that people reach for, with the key that they mean.
var synonyms = map[string]string{
	"expires": "until", "expiry": "until", "expiration": "until",
	"comment": "reason", "description": "reason", "why": "reason",
	"resourcetype": "type", "resource": "logicalId", "logicalresourceid": "logicalId",
	"property": "path", "propertypath": "path", "stackname": "stack", "stacksetname": "stackSet",
	"accountid": "account", "rules": "ignore", "organization": "org", "rolename": "role", "level": "severity",
	"from": "expected", "to": "actual", "value": "actual", "construct": "constructPath", "author": "by", "issue": "ticket",
}

// suggest names the choice that was probably meant, or else all of them.
func suggest[T ~string](typed string, choices []T) string {
	typed = fold(clip(typed))
	names := make([]string, len(choices))
	best, bestDistance := "", min(len(typed)/3+1, 3)+1
	for i, choice := range choices {
		names[i] = string(choice)
		distance := levenshtein.ComputeDistance(typed, fold(names[i]))
		if synonyms[typed] == names[i] {
			distance = 0
		}
		if distance < bestDistance {
			best, bestDistance = names[i], distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(names, ", ")
}

func fold(name string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
}

// clip keeps a quoted value from swamping its message.
func clip(text string) string {
	const longest = 60
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
