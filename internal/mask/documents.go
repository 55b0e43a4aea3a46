package mask

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// publicLeaves deals with a template that hides a value behind a dynamic reference or NoEcho's
// asterisks. The live side then holds that value in clear, on any path and perhaps at another
// index, so only what the template also holds may be shown. It returns nil if nothing is hidden.
func publicLeaves(expected string, path property.Path, document any) property.Set {
	templates := append(valuesAt(document, path), property.Decode(expected))
	if !hidesValues(templates) {
		return nil
	}
	public := property.Set{}
	property.Leaves(templates, func(text string) { public[text] = true })
	return public
}

func hidesValues(template any) bool {
	hidden := false
	property.Leaves(template, func(text string) {
		hidden = hidden || strings.Contains(text, "{{resolve:") || strings.Contains(text, "****")
	})
	return hidden
}

// valuesAt lists the values at a path, taking every item of each list on the way.
func valuesAt(node any, path property.Path) []any {
	if node == nil {
		return nil
	}
	if len(path) == 0 {
		return []any{node}
	}
	list, isList := property.Open(node).([]any)
	if !isList {
		return valuesAt(property.At(node, path[0]), path[1:])
	}
	var values []any
	for _, item := range list {
		values = append(values, valuesAt(item, path[1:])...)
	}
	return values
}

// namedSecrets collects the values that the documents themselves call a password, token or key.
func namedSecrets(documents ...any) []string {
	const shortest = 8 // Shorter values turn up in unrelated text by chance.
	var secrets []string
	var collect func(value any)
	collect = func(value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				collect(item)
			}
		case map[string]any:
			for key, member := range v {
				text, _ := member.(string)
				if len(text) >= shortest && !wholeARN.MatchString(text) &&
					(endsInSecret(key) || isPairValue(key) && slices.ContainsFunc(pairNames(v), endsInSecret)) {
					secrets = append(secrets, text)
				}
				collect(member)
			}
		}
	}
	collect(documents)
	slices.SortFunc(secrets, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	return slices.Compact(secrets)
}
