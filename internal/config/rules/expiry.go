package rules

import (
	"cmp"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// notice is how long before a rule's last day its findings' owners hear of it.
const notice = 7 * 24 * time.Hour

// Expiry is an exception that ends soon, with the findings that will then be reported again.
type Expiry struct {
	Until, Reason, By, Ticket string
	// Findings point into the list that ExpiringSoon was given.
	Findings []*drift.Finding
}

// ExpiringSoon says which of a report's suppressed findings come back within a week, soonest first.
// It leaves out those that a longer rule or a preset hides too.
func (s *Set) ExpiringSoon(suppressed []drift.Finding) []Expiry {
	var all []Expiry
	for i := range suppressed {
		f := &suppressed[i]
		rule := s.endingFor(f)
		if rule == nil {
			continue
		}
		at := slices.IndexFunc(all, func(e Expiry) bool {
			return e.Until == rule.Until && e.Reason == rule.Reason && e.By == rule.By && e.Ticket == rule.Ticket
		})
		if at < 0 {
			at, all = len(all), append(all, Expiry{Until: rule.Until, Reason: rule.Reason, By: rule.By, Ticket: rule.Ticket})
		}
		all[at].Findings = append(all[at].Findings, f)
	}
	slices.SortStableFunc(all, func(a, b Expiry) int { return cmp.Compare(a.Until, b.Until) })
	return all
}

// endingFor finds the first rule, in the order of their last days, without which some of the finding shows.
func (s *Set) endingFor(f *drift.Finding) *ignoreRule {
	if f.SuppressedBy != drift.ByRule {
		return nil
	}
	left := s.relevantTo(f)
	slices.SortStableFunc(left.ignore, func(a, b ignoreRule) int {
		return cmp.Compare(cmp.Or(a.Until, "never"), cmp.Or(b.Until, "never"))
	})
	for len(left.ignore) > 0 && left.ignore[0].endsBefore(s.now.Add(notice).AddDate(0, 0, 1)) {
		rule := &left.ignore[0]
		left.ignore = left.ignore[1:]
		if kept, _ := left.Apply(*f); kept != nil {
			return rule
		}
	}
	return nil
}
