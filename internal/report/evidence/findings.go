package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

// sighted is a finding as one report has it, without its values.
type sighted struct {
	ID       string         `json:"id"`
	Kind     drift.Kind     `json:"kind"`
	Severity drift.Severity `json:"severity"`
	Why      string         `json:"why"`
	Owner    string         `json:"owner"`
	StackID  string         `json:"stackId"`
	Where
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
	ChangedBy struct {
		Principal string `json:"principal"`
	} `json:"changedBy"`
	Reason       string           `json:"reason"`
	SuppressedBy drift.Suppressor `json:"suppressedBy"`
	ResolvedAt   time.Time        `json:"resolvedAt"`
}

// spell tells drift that came back from its earlier self, which has the same id.
type spell struct {
	id        string
	firstSeen int64
}

// shared keeps one copy of a text that many findings have.
func (b *builder) shared(text string) string {
	if _, met := b.texts[text]; !met {
		b.texts[text] = text
	}
	return b.texts[text]
}

func (b *builder) addFindings(r *report, whole bool) {
	r.Resolved = append(r.ByRechecks, r.Resolved...)
	for i := range r.Resolved {
		// A report can tell of an end that came before the period.
		if s := &r.Resolved[i]; !s.ResolvedAt.Before(b.Request.From) {
			f := b.see(s, r, "")
			f.EndedAccepted = s.SuppressedBy != ""
			b.end(f, Resolved, s.ResolvedAt, s.Reason)
		}
	}
	for i := range r.Suppressed {
		if s := &r.Suppressed[i]; s.SuppressedBy != drift.ByProof {
			f := b.see(s, r, Excepted)
			if e := b.exceptions[[2]string{sections[s.SuppressedBy], s.Reason}]; e != nil && !slices.Contains(f.Exceptions, e.Number) {
				f.Exceptions = append(f.Exceptions, e.Number)
				e.Findings++
			}
		}
	}
	// What is only partly accepted is open, so this comes last.
	for i := range r.Findings {
		b.see(&r.Findings[i], r, Open)
	}
	for _, f := range b.open {
		if whole && f.report != b.Totals.Reports && f.sweeper == r.Sweep.Account {
			b.end(f, Unreported, r.Sweep.StartedAt, unreported)
		}
	}
}

const unreported = "no report says that it was resolved: it left the sweep's scope, its check was turned off, or that report is gone"

func (b *builder) see(s *sighted, r *report, as Outcome) *Finding {
	key := spell{s.ID, s.FirstSeen.UnixNano()}
	f := b.spells[key]
	if f == nil {
		f = &Finding{ID: s.ID, Kind: drift.Kind(b.shared(string(s.Kind))), FirstSeen: s.FirstSeen}
		b.spells[key] = f
		b.supersede(s)
	}
	// A resolved finding may be rated as the record had it, before the user's overrides.
	if s.Severity.Rank() > f.Severity.Rank() && (as != "" || f.Severity == "") {
		f.Severity, f.Why = drift.Severity(b.shared(string(s.Severity))), b.shared(s.Why)
	}
	f.Where = Where{
		b.shared(s.Account), b.shared(cmp.Or(s.AccountName, f.AccountName)), b.shared(s.Region), b.shared(s.Stack), b.shared(s.StackSet),
		b.shared(s.LogicalID), b.shared(cmp.Or(s.ConstructPath, f.ConstructPath)), b.shared(s.ResourceType),
	}
	f.Owner, f.Author = b.shared(cmp.Or(s.Owner, f.Owner)), b.shared(cmp.Or(f.Author, s.ChangedBy.Principal))
	if s.LastSeen.After(f.LastSeen) {
		f.LastSeen = s.LastSeen
	}
	f.sweeper, f.report = b.shared(r.Sweep.Account), b.Totals.Reports
	// A sweep that finished late cannot reopen what a later one saw end.
	if as != "" && f.Outcome != Resolved {
		f.Outcome, f.EndedAt, f.Ending, b.open[f.ID] = as, time.Time{}, "", f
	}
	return f
}

// supersede ends what a finding that is new takes the place of.
func (b *builder) supersede(s *sighted) {
	if earlier := b.open[s.ID]; earlier != nil && earlier.FirstSeen.Before(s.FirstSeen) {
		b.end(earlier, Unreported, s.FirstSeen, unreported)
	}
	if opposite, native := map[drift.Kind]drift.Kind{drift.Modified: drift.Deleted, drift.Deleted: drift.Modified}[s.Kind]; native {
		if earlier := b.open[drift.NewFinding(drift.Place{StackID: s.StackID}, opposite, s.LogicalID).ID]; earlier != nil {
			b.end(earlier, Replaced, s.FirstSeen, "the resource was then "+string(s.Kind)+": see "+s.ID)
		}
	}
}

func (b *builder) end(f *Finding, outcome Outcome, at time.Time, why string) {
	f.Outcome, f.EndedAt, f.Ending = outcome, at, b.shared(why)
	if b.open[f.ID] == f {
		delete(b.open, f.ID)
	}
}

var sections = map[drift.Suppressor]string{drift.ByRule: "ignore", drift.ByPreset: "presets"}

// addExceptions keys each by the reason that a report gives for what it sets aside.
func (b *builder) addExceptions(inForce drift.Rules, date string) {
	met := map[*Exception]bool{}
	add := func(section, reason string, rule drift.IgnoreRule) {
		key := [2]string{section, reason}
		e := b.exceptions[key]
		if e == nil {
			e = &Exception{Number: len(b.Exceptions) + 1, Section: section, Reason: rule.Reason, By: rule.By, Ticket: rule.Ticket, Until: rule.Until, From: date}
			b.exceptions[key], b.Exceptions = e, append(b.Exceptions, e)
		}
		if !met[e] {
			met[e], e.To, e.Rules, e.Selects = true, date, 0, nil
		}
		const worded = 3
		if e.Rules++; len(e.Selects) < worded && !rules.SelectsAll(rule.Match) {
			e.Selects = append(e.Selects, selection(rule.Match))
		}
	}
	for _, rule := range inForce.Ignore {
		add(sections[drift.ByRule], rules.Reason(rule), rule)
	}
	for _, rule := range inForce.Unreadable {
		add("unreadable", rules.Reason(rule), rule)
	}
	for _, name := range inForce.Presets {
		add(sections[drift.ByPreset], rules.PresetReason(name), drift.IgnoreRule{Reason: rules.PresetReason(name)})
	}
}

func selection(m drift.Match) string {
	var parts []string
	for _, selector := range rules.Selectors(&m) {
		if len(*selector.Patterns) > 0 && selector.Key != "fingerprint" {
			parts = append(parts, selector.Key+" "+wording.Line(strings.Join(*selector.Patterns, ", "), 100))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "one particular change")
}

func (b *builder) finishFindings() {
	bySeverity, byOwner := map[drift.Severity][]*Finding{}, map[string][]*Finding{}
	b.Findings = slices.AppendSeq(slices.Grow(b.Findings, len(b.spells)), maps.Values(b.spells))
	b.spells, b.texts = nil, nil
	for _, f := range b.Findings {
		lasted := max(0, cmp.Or(f.EndedAt, b.AsOf).Sub(f.FirstSeen))
		// Days are rounded for the verdict too, so that a sweep which ends a minute later than another makes nothing late.
		f.Days = tenths(float64(lasted) / float64(day))
		target, set := b.Request.FixWithinDays[f.Severity]
		f.Late = set && (f.Outcome == Open || f.fixed()) && f.Days > float64(target)
		if b.Totals.Findings[f.Outcome]++; f.Overdue() {
			b.Totals.Overdue++
		}
		bySeverity[f.Severity], byOwner[f.Owner] = append(bySeverity[f.Severity], f), append(byOwner[f.Owner], f)
	}
	slices.SortFunc(b.Findings, func(x, y *Finding) int {
		return cmp.Or(y.Severity.Rank()-x.Severity.Rank(), x.FirstSeen.Compare(y.FirstSeen), cmp.Compare(x.ID, y.ID))
	})
	for _, severity := range drift.Severities() {
		b.BySeverity = append(b.BySeverity, fixTime(string(severity), bySeverity[severity]))
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		b.ByOwner = append(b.ByOwner, fixTime(owner, byOwner[owner]))
	}
}

func tenths(days float64) float64 { return math.Round(days*10) / 10 }

func (f *Finding) fixed() bool { return f.Outcome == Resolved && !f.EndedAccepted }

// Overdue reports whether the finding is open past its target.
func (f *Finding) Overdue() bool { return f.Late && f.Outcome == Open }

func fixTime(name string, findings []*Finding) FixTime {
	sum := FixTime{Name: name}
	var days []float64
	for _, f := range findings {
		switch {
		case f.fixed():
			if days = append(days, f.Days); f.Late {
				sum.FixedLate++
			}
		case f.Outcome == Open:
			if sum.Open++; f.Late {
				sum.Overdue++
			}
		case f.Outcome == Excepted:
			sum.Accepted++
		}
	}
	if sum.Fixed = len(days); sum.Fixed > 0 {
		slices.Sort(days)
		sum.MedianDays, sum.LongestDays = new(tenths((days[(sum.Fixed-1)/2]+days[sum.Fixed/2])/2)), &days[sum.Fixed-1]
	}
	return sum
}
