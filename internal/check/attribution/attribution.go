// Package attribution finds the CloudTrail event that likely caused a finding.
package attribution

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/parallel"
)

// LookupEvents allows 2 calls a second in each account and Region, so one of them takes 40 s at worst.
// The budget counts resources, not calls, so that the worst findings get it whichever Region is fastest.
const (
	resourcesPerRegion = 20
	resourcesPerSweep  = 200
	callsPerResource   = 4
	regionsAtOnce      = 32
	history            = 90 * 24 * time.Hour
)

// Check is attribution.
var Check = check.Check{
	Name: "attribution",
	Probes: func(ctx context.Context, aws cloud.Provider, account, region, absent string) []error {
		_, _, err := aws.Lookups(account, region).Events(ctx, cloud.EventQuery{ResourceName: absent}, "")
		return []error{err}
	},
	Explain: explain,
}

// explain looks up the findings that are news. The worst go first, and each grave finding brings time for itself.
func explain(ctx context.Context, s *check.Sweep, findings []drift.Finding) {
	const perGraveFinding = 2 * time.Second
	var suspects []Suspect
	budget := s.Leisure
	for i := range findings {
		f := &findings[i]
		if kind, _ := s.Checks.Kind(f.Kind); f.State != drift.Known && f.ChangedBy == nil && kind.Culprit != nil {
			suspects = append(suspects, Suspect{Finding: f, Culprit: kind.Culprit(f), Since: s.Since(f)})
			if f.Severity.Rank() >= drift.High.Rank() {
				budget += perGraveFinding
			}
		}
	}
	ctx, cancel := s.Lookups(ctx, budget)
	defer cancel()
	s.Notes = Attribute(ctx, s.Cloud, s.Clock.Now(), suspects)
}

// Suspect is a finding to attribute.
type Suspect struct {
	Finding *drift.Finding
	// Culprit is nil for what an ordinary deployment brought about, or failed to.
	Culprit *check.Culprit
	// Since is when the resource was last known to be clean, or zero if it never was.
	Since time.Time
}

// trail is one account's event history in one Region.
type trail struct{ account, region string }

// search is the lookups for one resource. Stacks that read the same Parameter Store entry share one.
type search struct {
	trail
	findings []*drift.Finding
	// resource is the first finding, as if it were on the resource that is looked up.
	resource *drift.Finding
	culprit  check.Culprit
	query    cloud.EventQuery
	missed   miss
}

// miss is why a search was not made or not finished.
type miss struct{ code, reason string }

const (
	noteUnreachable = "attribution-unreachable"
	noteDenied      = "attribution-denied"
	noteFailed      = "attribution-failed"
	noteBudget      = "attribution-budget"
	noteOutOfTime   = "attribution-out-of-time"
)

// Attribute sets ChangedBy or ChangedByNote on the suspects whose kind has a culprit, worst first.
// It stops when ctx ends, and returns one note for each reason that kept it from looking.
func Attribute(ctx context.Context, provider cloud.Provider, now time.Time, suspects []Suspect) []drift.Note {
	searches := plan(suspects, now)
	markUnreachable(ctx, provider, searches)
	byTrail := allot(searches)
	parallel.Each(byTrail, regionsAtOnce, func(_ int, inTrail []*search) {
		lookups := provider.Lookups(inTrail[0].account, inTrail[0].region)
		for i, s := range inTrail {
			if i > 0 && inTrail[i-1].missed.code == noteDenied {
				s.missed = inTrail[i-1].missed
				continue
			}
			s.run(ctx, lookups)
		}
	})
	return explainMisses(searches)
}

func plan(suspects []Suspect, now time.Time) []*search {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(s Suspect) bool { return s.Culprit == nil })
	slices.SortStableFunc(suspects, func(a, b Suspect) int {
		return cmp.Or(b.Finding.Severity.Rank()-a.Finding.Severity.Rank(), cmp.Compare(a.Finding.ID, b.Finding.ID))
	})
	var searches []*search
	shared := map[string]*search{}
	for _, suspect := range suspects {
		f := suspect.Finding
		resource := *f
		if on := suspect.Culprit.On; on.ID != "" {
			resource.ResourceType, resource.PhysicalID = on.Type, on.ID
		}
		if len(resourceNames(&resource)) == 0 || f.Account == "" || f.Region == "" {
			f.ChangedByNote = "not looked up: the resource's name or place is not known"
			continue
		}
		s := &search{
			trail: trailOf(&resource, suspect.Culprit.Shared), resource: &resource, culprit: *suspect.Culprit,
			query: cloud.EventQuery{From: now.Add(-history), To: now},
		}
		if suspect.Since.After(s.query.From) && suspect.Since.Before(now) {
			s.query.From = suspect.Since
		}
		key := fmt.Sprint(s.trail, f.Kind, f.PhysicalID)
		if earlier := shared[key]; earlier != nil && s.culprit.Shared && !earlier.query.From.After(s.query.From) {
			s = earlier
		} else {
			shared[key], searches = s, append(searches, s)
		}
		s.findings = append(s.findings, f)
	}
	return searches
}

// markUnreachable comes first, so that accounts without credentials use none of the budget.
func markUnreachable(ctx context.Context, provider cloud.Provider, searches []*search) {
	reach := map[string]func() error{}
	for _, s := range searches {
		if reach[s.account] == nil {
			reach[s.account] = sync.OnceValue(func() error { return provider.Reach(ctx, s.account) })
		}
	}
	parallel.Each(slices.Collect(maps.Values(reach)), regionsAtOnce, func(_ int, try func() error) { _ = try() })
	for _, s := range searches {
		if err := reach[s.account](); err != nil {
			if s.missed = missFor(ctx, err); s.missed.code != noteOutOfTime {
				s.missed = miss{noteUnreachable, "the account cannot be reached"}
			}
		}
	}
}

// allot spends the budget, and groups the searches that got some of it by trail.
func allot(searches []*search) [][]*search {
	var byTrail [][]*search
	index, total := map[trail]int{}, 0
	for _, s := range searches {
		i, known := index[s.trail]
		switch {
		case s.missed != miss{}:
			continue
		case total == resourcesPerSweep || known && len(byTrail[i]) == resourcesPerRegion:
			s.missed = miss{noteBudget, "the budget of lookups went to other findings"}
			continue
		case !known:
			i, byTrail = len(byTrail), append(byTrail, nil)
			index[s.trail] = i
		}
		byTrail[i], total = append(byTrail[i], s), total+1
	}
	return byTrail
}

func missFor(ctx context.Context, err error) miss {
	switch {
	case ctx.Err() != nil:
		return miss{noteOutOfTime, "the time for lookups ran out"}
	case cloud.Is(err, cloud.Denied):
		return miss{noteDenied, "cloudtrail:LookupEvents is denied"}
	}
	const longest = 200
	reason, _ := mask.Excerpt(mask.Text(err.Error()), "", longest)
	return miss{noteFailed, reason}
}

func explainMisses(searches []*search) []drift.Note {
	counts, first := map[string]int{}, map[string]*search{}
	for _, s := range searches {
		if s.missed == (miss{}) {
			continue
		}
		for _, f := range s.findings {
			f.ChangedByNote = "not looked up: " + s.missed.reason
		}
		counts[s.missed.code] += len(s.findings)
		first[s.missed.code] = cmp.Or(first[s.missed.code], s)
	}
	var notes []drift.Note
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		which := "1 finding in account"
		if counts[code] > 1 {
			which = fmt.Sprintf("%d findings, the worst in account", counts[code])
		}
		notes = append(notes, drift.Note{
			Code: code, Warning: code == noteDenied,
			Text: fmt.Sprintf("Who made the change was not looked up for %s %s: %s.", which, first[code].account, first[code].missed.reason),
		})
	}
	return notes
}
