package group

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/drift/identity"
)

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?`)

// Cause is one reason and the targets that share it.
type Cause struct {
	// Reason has placeholders such as <account> where the targets' own reasons differ.
	Reason string
	// Partly means that the rest of each target was checked.
	Partly  bool
	Targets []*drift.Target
}

// Incomplete gathers the targets that were not fully checked. Wholly unchecked ones come first,
// then the most widespread cause.
func Incomplete(targets []drift.Target) []Cause {
	type key struct {
		reason string
		partly bool
	}
	var found []Cause
	index := map[key]int{}
	for i := range targets {
		t := &targets[i]
		if !t.Incomplete() {
			continue
		}
		reason := reasonOf(t)
		k := key{generalReason(t, reason), partly(t)}
		at, seen := index[k]
		if !seen {
			at, index[k] = len(found), len(found)
			found = append(found, Cause{Reason: reason, Partly: k.partly})
		} else if found[at].Reason != reason {
			found[at].Reason = identity.Readable(k.reason)
		}
		found[at].Targets = append(found[at].Targets, t)
	}
	for _, c := range found {
		slices.SortFunc(c.Targets, func(a, b *drift.Target) int { return byPlace(&a.Place, &b.Place) })
	}
	slices.SortFunc(found, func(a, b Cause) int {
		return cmp.Or(falseFirst(a.Partly, b.Partly), cmp.Compare(len(b.Targets), len(a.Targets)), cmp.Compare(a.Reason, b.Reason))
	})
	return found
}

func partly(t *drift.Target) bool { return t.Status != drift.Unchecked }

// reasonOf prefers the resources' reasons for a partly checked target, whose own merely sums them up.
func reasonOf(t *drift.Target) string {
	if !partly(t) && t.Reason != "" {
		return t.Reason
	}
	var reasons []string
	for _, u := range t.Unreadable {
		reasons = append(reasons, u.Reason)
	}
	return cmp.Or(strings.Join(sortedSet(reasons), "; "), t.Reason, "no reason was given")
}

func generalReason(t *drift.Target, reason string) string {
	general := identity.WithoutUUIDs(identity.Of(t.Place, "").With(t.StackSet, "StackSet").Text(reason))
	if strings.Contains(general, ":") {
		general = timestamp.ReplaceAllLiteralString(general, identity.Placeholder("time"))
	}
	return general
}
