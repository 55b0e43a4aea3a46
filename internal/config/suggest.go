package config

import (
	"fmt"
	"strings"
)

// synonyms are words that people reach for, with the key that they mean.
var synonyms = map[string]string{
	"expires": "until", "expiry": "until", "expiration": "until",
	"comment": "reason", "description": "reason", "why": "reason",
	"resourcetype": "type", "resource": "logicalId", "logicalresourceid": "logicalId",
	"property": "path", "propertypath": "path", "stackname": "stack", "stacksetname": "stackSet",
	"accountid": "account", "rules": "ignore", "organization": "org", "rolename": "role", "level": "severity",
}

// suggest names the choice that was probably meant, or else all of them.
func suggest[T ~string](typed string, choices []T) string {
	typed = fold(clip(typed))
	names := make([]string, len(choices))
	best, bestDistance := "", min(len(typed)/3+1, 3)+1
	for i, choice := range choices {
		names[i] = string(choice)
		distance := editDistance(typed, fold(names[i]))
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

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// clip keeps a quoted value from swamping its message.
func clip(text string) string {
	const longest = 60
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
