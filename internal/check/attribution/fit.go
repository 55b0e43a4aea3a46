package attribution

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

// How well an event explains a finding. Each further word that it shares with the changed paths adds one.
const (
	unrelated = iota
	plausible
	fitsWell
)

var (
	word = regexp.MustCompile(`[A-Z]+[a-z]*`)
	// apiVersion ends some of Lambda's event names, as in AddPermission20150331v2.
	apiVersion = regexp.MustCompile(`\d{8}(v\d)?$`)
	// The verbs are in lower case, as words returns them.
	deletingVerbs = strings.Fields("delete terminate deregister release remove unsubscribe")
	changingVerbs = strings.Fields(`put update modify set change replace reset delete remove add attach detach authorize
		revoke enable disable associate disassociate register deregister start stop suspend resume`)
	// vagueWords are in too many paths and actions to connect the two.
	vagueWords = strings.Fields("configuration config attribute value name id type key")
)

// words splits CamelCase into lower-case words without their plural endings.
func words(text string) []string {
	found := word.FindAllString(text, -1)
	for i, w := range found {
		w = strings.ToLower(w)
		if stem, ok := strings.CutSuffix(w, "ies"); ok {
			w = stem + "y"
		}
		found[i] = strings.TrimSuffix(w, "s")
	}
	return found
}

func fit(f *drift.Finding, culprit check.Culprit, action string) int {
	actionWords := words(action)
	if len(actionWords) == 0 {
		return unrelated
	}
	switch {
	case culprit.Deletion:
		return fitDeletion(f, actionWords)
	case len(culprit.Calls) == 0:
		return fitChange(f, actionWords)
	case slices.Contains(culprit.Calls, apiVersion.ReplaceAllString(action, "")):
		return fitsWell
	}
	return unrelated
}

func typeWords(f *drift.Finding) []string {
	return words(f.ResourceType[strings.LastIndex(f.ResourceType, ":")+1:])
}

// fitDeletion tells DeleteBucket from DeleteBucketPolicy, which names the resource but removes a part of it.
func fitDeletion(f *drift.Finding, action []string) int {
	if slices.Equal(action, []string{"schedule", "key", "deletion"}) {
		return fitsWell
	}
	if !slices.Contains(deletingVerbs, action[0]) || isTagging(action) {
		return unrelated
	}
	own := typeWords(f)
	ownWord := func(w string) bool { return slices.Contains(own, w) }
	switch {
	case ownWord(action[len(action)-1]):
		return fitsWell
	case slices.ContainsFunc(action, ownWord):
		return unrelated
	}
	return plausible
}

func isTagging(words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return w == "tag" || w == "untag" || w == "tagging" })
}

func fitChange(f *drift.Finding, action []string) int {
	var changed []string
	tags, others := false, len(f.Differences) == 0
	for _, d := range f.Differences {
		property, _, _ := strings.Cut(strings.TrimPrefix(d.Path, "/"), "/")
		if isTagging(words(property)) {
			tags = true
		} else {
			others, changed = true, append(changed, words(d.Path)...)
		}
	}
	switch {
	case isTagging(action) && !tags:
		return unrelated
	case isTagging(action) && others:
		// The tags are the lesser change, so the search goes on.
		return plausible
	case isTagging(action):
		return fitsWell
	}
	shared, own := 0, typeWords(f)
	for _, w := range action[1:] {
		if slices.Contains(changed, w) && !slices.Contains(own, w) && !slices.Contains(vagueWords, w) {
			shared++
		}
	}
	// Launching something into a security group names the group, but does not change it.
	changes := slices.Contains(changingVerbs, action[0]) || action[0] == "create" && shared > 0
	if !changes || !others && action[0] != "update" {
		return unrelated
	}
	return plausible + shared
}
