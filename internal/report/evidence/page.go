package evidence

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// shade is how the page draws a status. Several share one, and the list of gaps tells them apart.
type shade struct {
	Class, Label string
	statuses     []Status
}

var shades = []shade{
	{"clean", "No drift detected", []Status{Clean}},
	{"accepted", "Accepted drift", []Status{Accepted}},
	{"drifted", "Drift", []Status{Drifted}},
	{"partial", "Partly checked", []Status{Partial}},
	{"missed", "Not checked", []Status{Unchecked, Missed, Narrowed}},
	{"expired", "No report", []Status{Expired, Unreadable}},
	{"none", "Not in scope", []Status{Skipped, Absent, NotBegun}},
}

func shadeOf(status Status) shade {
	return shades[slices.IndexFunc(shades, func(s shade) bool { return slices.Contains(s.statuses, status) })]
}

// Of counts an account's nights in this shade.
func (s shade) Of(a *Account) (nights int) {
	for _, status := range s.statuses {
		nights += a.Counts[status]
	}
	return nights
}

// page is what the template reads.
type page struct {
	*Evidence
	Style  template.CSS
	Shades []shade
}

func (e *Evidence) writePage(w io.Writer) error {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"number": wording.Number, "count": wording.Count, "text": wording.Visible, "moment": wording.Time,
		"date": date, "days": days, "shade": shadeOf, "runs": e.runs, "exceptions": exceptionNames,
		"bare": func(resourceType string) string { return strings.TrimPrefix(resourceType, "AWS::") },
	}).Parse(layout)
	if err != nil {
		return err
	}
	return parsed.Execute(w, page{e, template.CSS(style), shades})
}

// Swept counts the nights with a whole sweep's report.
func (p page) Swept() int { return p.Totals.Nights[Swept] }

// Ended counts the findings with an outcome.
func (p page) Ended(outcome Outcome) int { return p.Totals.Findings[outcome] }

// AlwaysCovered counts the accounts that were fully checked by every night's sweep.
func (p page) AlwaysCovered() (n int) {
	for _, a := range p.Accounts {
		if a.Covered == p.Swept() && a.Covered > 0 {
			n++
		}
	}
	return n
}

// Caveats says which parts of the period there is no evidence for.
func (e *Evidence) Caveats() (lines []string) {
	for _, kind := range []struct {
		status Status
		text   string
	}{
		{NotBegun, "before the first sweep"}, {Expired, "whose reports have expired from storage"}, {Unreadable, "with a report that cannot be read"},
		{Missed, "on which no sweep finished"}, {Narrowed, "with only narrowed sweeps"},
	} {
		const named = 4
		var spans []string
		nights := 0
		for _, gap := range e.Gaps {
			if gap.Status == kind.status {
				nights, spans = nights+gap.Nights, append(spans, gap.Span())
			}
		}
		if len(spans) > named {
			spans = append(spans[:named], "and more")
		}
		if nights > 0 {
			lines = append(lines, wording.Count(nights, "night")+" "+kind.text+": "+strings.Join(spans, ", ")+".")
		}
	}
	return lines
}

// Span words the gap's dates.
func (g *Gap) Span() string {
	if g.From == g.To {
		return g.From
	}
	return g.From + " to " + g.To
}

// Unnamed counts the targets that Where has no room for.
func (g *Gap) Unnamed() int { return max(0, g.Targets-len(g.Where)) }

// Unworded counts the rules that Selects has no room for.
func (x *Exception) Unworded() int {
	if len(x.Selects) == 0 {
		return 0
	}
	return x.Rules - len(x.Selects)
}

// tick is a date on the strips' scale, at a percentage of their width.
type tick struct {
	At    float64
	Label string
}

// Ticks has room for a few dates.
func (p page) Ticks() (ticks []tick) {
	const most = 4
	for i := 0; i < len(p.Nights); i += (len(p.Nights) + most - 1) / most {
		at, _ := time.Parse(time.DateOnly, p.Nights[i].Date)
		ticks = append(ticks, tick{100 * float64(i) / float64(len(p.Nights)), at.Format("2 Jan")})
	}
	return ticks
}

// chart is a table of times to fix, with a bar in each row.
type chart struct {
	Title string
	Rows  []bar
}

// bar has its lengths as percentages of the scale that all bars share.
type bar struct {
	FixTime
	Class                       string
	Target                      int
	Median, Longest, TargetMark float64
}

// Charts are by severity and, if anything has an owner, by owner.
func (p page) Charts() []chart {
	scale := 1.0
	for _, t := range p.BySeverity {
		scale = max(scale, *cmp.Or(t.LongestDays, new(0.0)))
	}
	// A distant target would leave the bars no room, so it gets no mark.
	farthest := 2 * scale
	for _, target := range p.FixWithinDays {
		if float64(target) <= farthest {
			scale = max(scale, float64(target))
		}
	}
	share := func(days *float64) float64 {
		if days == nil {
			return 0
		}
		return max(0.5, 99**days/scale)
	}
	charts := []chart{{Title: "Severity"}, {Title: "Owner"}}
	for _, t := range p.BySeverity {
		target := p.FixWithinDays[drift.Severity(t.Name)]
		charts[0].Rows = append(charts[0].Rows, bar{t, t.Name, target, share(t.MedianDays), share(t.LongestDays), share(new(float64(target)))})
	}
	for _, t := range p.ByOwner {
		t.Name = cmp.Or(t.Name, noOwner)
		charts[1].Rows = append(charts[1].Rows, bar{FixTime: t, Median: share(t.MedianDays), Longest: share(t.LongestDays)})
	}
	if !slices.ContainsFunc(p.ByOwner, func(t FixTime) bool { return t.Name != "" }) {
		return charts[:1]
	}
	return charts
}
