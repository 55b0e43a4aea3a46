package index

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/check/attribution"
	"driftsweep/internal/drift"
)

// Hit is a resource that a call may have changed.
type Hit struct {
	Place     drift.Place `json:"place"`
	LogicalID string      `json:"logicalId"`
	Type      string      `json:"type"`
	// Named is false for one that only declares access on what the call named.
	Named bool `json:"named,omitempty"`
}

// Finder finds resources by the texts of a request. Every service has its own parameters, and callers may give
// a name, an ARN or a URL, so any text counts that can be a name for a resource of the call's service.
type Finder map[string][]candidate

type candidate struct {
	stack *Stack
	entry *Entry
	named bool
	// rest holds the other parts of a composite id, which the request must have too.
	rest []string
}

// NewFinder prepares some stacks for searching.
func NewFinder(stacks map[string]Stack) Finder {
	f := Finder{}
	for _, s := range stacks {
		for i := range s.Resources {
			e := &s.Resources[i]
			parts := strings.Split(e.PhysicalID, "|")
			for _, name := range namesOf(parts[0]) {
				f[name] = append(f[name], candidate{&s, e, !e.OnlyGrants, parts[1:]})
			}
			for _, target := range e.On {
				for _, name := range namesOf(target) {
					f[name] = append(f[name], candidate{stack: &s, entry: e})
				}
			}
		}
	}
	return f
}

// Find returns what a call in the account names, in an order that is the same every time.
func (f Finder) Find(account string, call *attribution.Call, texts []string) []Hit {
	given := map[string]bool{}
	for _, text := range texts {
		if arn, ok := drift.ParseARN(text); !ok || cmp.Or(arn.Account, account) == account {
			for _, name := range append(namesOf(text), partsOf(text)...) {
				given[name] = true
			}
		}
	}
	lacks := func(part string) bool {
		return !slices.ContainsFunc(namesOf(part), func(name string) bool { return given[name] })
	}
	named := map[*Entry]bool{}
	found := map[*Entry]*Stack{}
	for name := range given {
		for _, c := range f[name] {
			if call.Reaches(c.entry.Type) && !slices.ContainsFunc(c.rest, lacks) {
				found[c.entry], named[c.entry] = c.stack, named[c.entry] || c.named
			}
		}
	}
	var hits []Hit
	for e, s := range withoutNamesakes(found) {
		hits = append(hits, Hit{s.Place, e.LogicalID, e.Type, named[e]})
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(a.Place.StackID, b.Place.StackID), cmp.Compare(a.LogicalID, b.LogicalID))
	})
	return hits
}

// withoutNamesakes deals with an id that is unique only within a parent, such as a stage called prod:
// it keeps the stacks of which the request names most.
func withoutNamesakes(found map[*Entry]*Stack) map[*Entry]*Stack {
	score, best := map[*Stack]int{}, map[[2]string]int{}
	for _, s := range found {
		score[s]++
	}
	for e, s := range found {
		best[[2]string{e.Type, e.PhysicalID}] = max(best[[2]string{e.Type, e.PhysicalID}], score[s])
	}
	for e, s := range found {
		if !e.OnlyGrants && !attribution.Global(e.Type) && score[s] < best[[2]string{e.Type, e.PhysicalID}] {
			delete(found, e)
		}
	}
	return found
}

func plain(text string) string {
	return strings.Trim(strings.TrimSuffix(strings.ToLower(text), ":*"), "./")
}

var secretSuffix = regexp.MustCompile(`-[a-z0-9]{6}$`)

// namesOf lists what else an id can be called: an ARN or a URL also goes by the name at its end.
func namesOf(id string) []string {
	id = plain(id)
	names := []string{id}
	if arn, ok := drift.ParseARN(id); ok {
		name := plain(arn.Resource[strings.IndexAny(arn.Resource, "/:")+1:])
		if names = append(names, name, lastOf(name, "/")); arn.Service == "secretsmanager" {
			names = append(names, secretSuffix.ReplaceAllString(name, ""))
		}
	} else if strings.Contains(id, "://") {
		names = append(names, lastOf(id, "/"))
	}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// partsOf lists the names within a request's text, as in NAME:ALIAS, /hostedzone/ID or Cloud Control's A|B.
func partsOf(text string) []string {
	const longestName = 2048
	if len(text) > longestName || strings.ContainsAny(text, " {\n") {
		return nil
	}
	if arn, ok := drift.ParseARN(text); ok {
		text = arn.Resource[strings.IndexAny(arn.Resource, "/:")+1:]
	}
	return append(strings.Split(plain(text), "|"), strings.FieldsFunc(plain(text), func(r rune) bool { return r == ':' || r == '/' })...)
}

func lastOf(text, separator string) string { return text[strings.LastIndex(text, separator)+1:] }

func isCustom(resourceType string) bool {
	return strings.HasPrefix(resourceType, "Custom::") || resourceType == "AWS::CloudFormation::CustomResource"
}
