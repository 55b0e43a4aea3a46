package format

import (
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

// listing is a line that opens to the targets that it is about.
type listing struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Where string `json:"where,omitempty"`
	Rows  []row  `json:"rows"`
}

// row is an owner, account, Region, stack, particulars and StackSets, as numbers in the phrase book.
// Instances that differ only in their StackSet share one, so that clean instances do not make the page grow.
type row [6]int

func (b *phraseBook) rows(targets []*drift.Target, particulars []string) []row {
	var rows []row
	sets := map[row][]string{}
	for i, t := range targets {
		stack := t.Stack
		if t.StackSet != "" && t.RootStack == "" {
			stack = "" // it is the StackSet's name and a random id
		}
		var r row
		for field, text := range []string{t.Owner, t.Account, t.Region, stack, particulars[i]} {
			r[field] = b.number(wording.Visible(text))
		}
		if sets[r] == nil {
			rows = append(rows, r)
		}
		sets[r] = append(sets[r], wording.Visible(t.StackSet))
	}
	for i, r := range rows {
		rows[i][len(r)-1] = b.number(strings.Join(sets[r], "\n"))
	}
	return rows
}

// gapListing gives each target its own reasons, where the cause has only what they have in common.
func (b *phraseBook) gapListing(c group.Cause) listing {
	gap := wording.NewGap(c)
	var particulars []string
	for _, t := range c.Targets {
		var reasons []string
		for _, u := range t.Unreadable {
			reasons = append(reasons, wording.Join(": ", u.Resource(), u.Reason))
		}
		if len(reasons) == 0 || !c.Partly {
			reasons = append([]string{t.Reason}, reasons...)
		}
		particulars = append(particulars, wording.Line(wording.Join("; ", reasons...), 20000))
	}
	return listing{Label: gap.What, Text: gap.Reason, Where: gap.Scope(), Rows: b.rows(c.Targets, particulars)}
}

// limits leaves out the asides that list no target, which the page shows elsewhere.
func limits(r *drift.Report) []wording.Aside {
	return slices.DeleteFunc(wording.Asides(r), func(a wording.Aside) bool { return len(a.Targets) == 0 })
}

func (b *phraseBook) limitListing(aside wording.Aside) listing {
	var particulars []string
	for line := range aside.Lines {
		place := wording.Place(&aside.Targets[len(particulars)].Place)
		particulars = append(particulars, strings.TrimPrefix(strings.TrimPrefix(line, place), ": "))
	}
	return listing{Label: aside.Label, Text: aside.Text, Rows: b.rows(aside.Targets, particulars)}
}

// accountRow is one row of the map. Clean targets reach the page only as its counts.
type accountRow struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	// Checked counts the targets that were fully checked in each Region.
	Checked map[string]int `json:"checked"`
}

func accountRows(r *drift.Report) []*accountRow {
	var rows []*accountRow
	byID := map[string]*accountRow{}
	rowOf := func(p *drift.Place) *accountRow {
		row := byID[p.Account]
		if row == nil {
			row = &accountRow{ID: wording.Visible(p.Account), Label: wording.Account(p), Checked: map[string]int{}}
			byID[p.Account], rows = row, append(rows, row)
		}
		if p.AccountName != "" && row.Label == row.ID {
			row.Label = wording.Account(p)
		}
		return row
	}
	for i := range r.Targets {
		t := &r.Targets[i]
		if row := rowOf(&t.Place); !t.Incomplete() && t.Status != drift.Skipped {
			row.Checked[wording.Visible(t.Region)]++
		}
	}
	for _, findings := range [][]drift.Finding{r.Findings, r.Resolved, r.Suppressed} {
		for i := range findings {
			rowOf(&findings[i].Place)
		}
	}
	return rows
}
