package format

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

// pageGroup is an entry with the findings that the page's filters look at.
type pageGroup struct {
	wording.Entry
	Advice  []pageStep `json:"advice,omitempty"`
	Members []member   `json:"members"`
}

// pageStep is a next step whose text and commands are lists of numbers in the phrase book.
type pageStep struct {
	Action   string  `json:"action"`
	Text     []int   `json:"text"`
	Commands [][]int `json:"commands,omitempty"`
}

// phraseBook holds each piece of advice once. Advice differs from finding to finding in an
// option or two, and written out it would be half of a large page.
type phraseBook struct {
	phrases []string
	numbers map[string]int
}

func (b *phraseBook) lookUp(text string) (numbers []int) {
	for phrase := range strings.SplitAfterSeq(text, " --") {
		number, known := b.numbers[phrase]
		if !known {
			number = len(b.phrases)
			b.numbers[phrase], b.phrases = number, append(b.phrases, phrase)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (b *phraseBook) steps(steps []drift.Step) (advice []pageStep) {
	for _, s := range steps {
		step := pageStep{Action: s.Action, Text: b.lookUp(s.Text)}
		for _, command := range s.Commands {
			step.Commands = append(step.Commands, b.lookUp(command))
		}
		advice = append(advice, step)
	}
	return advice
}

type member struct {
	ID        string         `json:"id"`
	Severity  drift.Severity `json:"severity"`
	State     drift.State    `json:"state,omitempty"`
	Status    string         `json:"status,omitempty"`
	Account   string         `json:"account"`
	Region    string         `json:"region"`
	StackSet  string         `json:"stackSet"`
	Stack     string         `json:"stack"`
	Resource  string         `json:"resource"`
	Link      string         `json:"link,omitempty"`
	ChangedBy wording.Fact   `json:"changedBy,omitzero"`
}

// accountRow is one row of the map. Clean targets reach the page only as these counts.
type accountRow struct {
	ID    string           `json:"id"`
	Label string           `json:"label"`
	Cells map[string]*cell `json:"cells"`
}

// cell sums up one account in one Region.
type cell struct {
	Checked    int            `json:"checked,omitempty"`
	Incomplete int            `json:"incomplete,omitempty"`
	Findings   int            `json:"findings,omitempty"`
	Worst      drift.Severity `json:"worst,omitempty"`
}

// writePageData writes what the script draws, one item at a time. The encoder escapes "<",
// so no value can end the element that holds it.
func writePageData(w io.Writer, r *drift.Report) error {
	if err := writeDataList(w, "accounts", accountRows(r), func(row *accountRow) any { return row }); err != nil {
		return err
	}
	book := &phraseBook{numbers: map[string]int{}}
	for _, list := range []struct {
		name     string
		clusters []group.Cluster
	}{
		{"findings", group.InReport(r)}, {"resolved", group.Clusters(r.Resolved)}, {"suppressed", group.Clusters(r.Suppressed)},
	} {
		err := writeDataList(w, list.name, list.clusters, func(c group.Cluster) any { return newPageGroup(c, &r.Sweep, book) })
		if err != nil {
			return err
		}
	}
	return writeDataList(w, "phrases", book.phrases, func(phrase string) any { return phrase })
}

func writeDataList[T any](w io.Writer, name string, items []T, shape func(T) any) error {
	fmt.Fprintf(w, `<script type="application/json" id="%s-data">[`, name)
	encoder := json.NewEncoder(w)
	for i, item := range items {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		if err := encoder.Encode(shape(item)); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "]</script>\n")
	return nil
}

func newPageGroup(c group.Cluster, sweep *drift.Sweep, book *phraseBook) pageGroup {
	g := pageGroup{Entry: wording.NewEntry(c, sweep, wording.Full())}
	g.Advice = book.steps(g.Steps)
	g.Steps, g.Next, g.Accounts, g.Regions = nil, wording.Fact{}, nil, nil // the advice and the members say these
	for _, f := range c.Members {
		m := member{
			ID: wording.Visible(f.ID), Severity: f.Severity, Account: wording.Visible(f.Account), Region: wording.Visible(f.Region),
			StackSet: wording.Visible(f.StackSet), Stack: wording.Visible(f.Stack), Resource: wording.Visible(f.PhysicalID),
		}
		if g.State != "" {
			m.State = f.State
		}
		// The entry says all this already for a group of one.
		if len(c.Members) > 1 {
			m.Link = wording.Link(f.Link)
			if g.State != "" {
				m.Status = wording.Sweep{FinishedAt: sweep.FinishedAt}.StatusOf(f)
			}
			if f.ChangedBy != nil {
				m.ChangedBy = wording.Attribution([]*drift.Finding{f})
			}
		}
		g.Members = append(g.Members, m)
	}
	return g
}

func accountRows(r *drift.Report) []*accountRow {
	var rows []*accountRow
	byID := map[string]*accountRow{}
	cellAt := func(p *drift.Place) *cell {
		row := byID[p.Account]
		if row == nil {
			row = &accountRow{ID: wording.Visible(p.Account), Label: wording.Account(p), Cells: map[string]*cell{}}
			byID[p.Account], rows = row, append(rows, row)
		}
		if p.AccountName != "" && row.Label == row.ID {
			row.Label = wording.Account(p)
		}
		region := wording.Visible(p.Region)
		if row.Cells[region] == nil {
			row.Cells[region] = &cell{}
		}
		return row.Cells[region]
	}
	for i := range r.Targets {
		switch t := &r.Targets[i]; {
		case t.Incomplete():
			cellAt(&t.Place).Incomplete++
		case t.Status != drift.Skipped:
			cellAt(&t.Place).Checked++
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		c := cellAt(&f.Place)
		if c.Findings++; f.Severity.Rank() > c.Worst.Rank() {
			c.Worst = f.Severity
		}
	}
	return rows
}
