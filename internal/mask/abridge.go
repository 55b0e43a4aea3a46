package mask

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"driftsweep/internal/cfn/property"
)

// skippedItems stands in a list for a run of items that are the same on both sides.
const skippedItems = ellipsis + " %d unchanged"

var (
	cutMark = regexp.MustCompile(`^…(?: \d+ unchanged)?$`)
	word    = regexp.MustCompile(`[^\s,]*[\s,]*`)
	// labels tell which item a change is in.
	labels = property.SetOf("Sid Id Name Key PolicyName Effect")
)

// abridge leaves out what two values share and keeps every part in which they differ. JSON stays JSON.
// An unchanged member stays beside a changed one if it is a label or at most context characters long.
func abridge(expected, actual string, context int) (string, string) {
	a, b := abridger{context}.values(property.Decode(expected), property.Decode(actual))
	if property.Encode(a) == property.Encode(b) {
		return expected, actual // They differ in their form alone.
	}
	return property.Encode(a), property.Encode(b)
}

type abridger struct{ context int }

func (ab abridger) values(a, b any) (any, any) {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			return ab.objects(a, b)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return ab.lists(a, b)
		}
	case string:
		if b, ok := b.(string); ok {
			return ab.texts(a, b)
		}
	}
	return a, b
}

func (ab abridger) objects(a, b map[string]any) (any, any) {
	shortA, shortB := maps.Clone(a), maps.Clone(b)
	for key := range a {
		if _, shared := b[key]; !shared {
			continue
		}
		switch text := asKey(a[key]); {
		case text != asKey(b[key]):
			shortA[key], shortB[key] = ab.values(a[key], b[key])
		case len(text) > ab.context && !labels[key]:
			delete(shortA, key)
			delete(shortB, key)
			shortA[ellipsis], shortB[ellipsis] = ellipsis, ellipsis
		}
	}
	return shortA, shortB
}

func asKey(value any) string { return property.Encode([]any{value}) }

func keysFor(items []any) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = asKey(item)
	}
	return keys
}

func (ab abridger) lists(a, b []any) (any, any) {
	shortA, shortB, done := []any{}, []any{}, 0
	skip := func(end int) {
		same := a[done:end]
		if len(same) > 0 && len(asKey(same)) > max(ab.context, len(skippedItems)) {
			same = []any{fmt.Sprintf(skippedItems, countItems(same))}
		}
		shortA, shortB = append(shortA, same...), append(shortB, same...)
	}
	for _, edit := range lcs.DiffLines(keysFor(a), keysFor(b)) {
		skip(edit.Start)
		lost, gained := a[edit.Start:edit.End], b[edit.ReplStart:edit.ReplEnd]
		for len(lost) > 0 && len(lost) == len(gained) {
			itemA, itemB := ab.values(lost[0], gained[0])
			shortA, shortB, lost, gained = append(shortA, itemA), append(shortB, itemB), lost[1:], gained[1:]
		}
		shortA, shortB, done = append(shortA, lost...), append(shortB, gained...), edit.End
	}
	skip(len(a))
	return shortA, shortB
}

// countItems includes those that an earlier cut left out.
func countItems(items []any) int {
	total := 0
	for _, item := range items {
		count := 1
		_, _ = fmt.Sscanf(property.TextAt(item), skippedItems, &count)
		total += count
	}
	return total
}

// texts keeps a few words on each side of every change.
func (ab abridger) texts(a, b string) (any, any) {
	if _, isJSON := property.Parse(a); isJSON {
		if _, isJSON := property.Parse(b); isJSON {
			return abridge(a, b, ab.context)
		}
	}
	around := 2 + ab.context/20
	wordsA, wordsB := word.FindAllString(a, -1), word.FindAllString(b, -1)
	var shortA, shortB strings.Builder
	done := 0
	for _, edit := range append(lcs.DiffLines(wordsA, wordsB), lcs.Diff{Start: len(wordsA), End: len(wordsA)}) {
		same := strings.Join(wordsA[done:edit.Start], "")
		if edit.Start-done > 3*around {
			same = strings.Join(wordsA[done:done+around], "") + ellipsis + " " + strings.Join(wordsA[edit.Start-around:edit.Start], "")
		}
		shortA.WriteString(same + strings.Join(wordsA[edit.Start:edit.End], ""))
		shortB.WriteString(same + strings.Join(wordsB[edit.ReplStart:edit.ReplEnd], ""))
		done = edit.End
	}
	return shortA.String(), shortB.String()
}
