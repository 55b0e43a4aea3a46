package evidence

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"driftsweep/internal/report/format"
	"driftsweep/internal/report/sheet"
	"driftsweep/internal/report/wording"
)

// Formats lists the names that Write takes, the default first.
func Formats() []string { return []string{"html", "csv", "json"} }

// Write writes the evidence in one of the Formats.
func (e *Evidence) Write(w io.Writer, as string) (err error) {
	defer collectSooner()()
	out := bufio.NewWriter(w)
	switch as {
	case "csv":
		err = e.writeCSV(out)
	case "json":
		err = format.WriteJSON(out, e)
	default:
		err = e.writePage(out)
	}
	if err = cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("write the evidence: %w", err)
	}
	return nil
}

// row is a line of the one table, whose first column says which sort of record it is.
type row struct {
	record, status, id, severity, kind, owner, author, reason, detail, ticket string
	Where
	// These are written as they are.
	from, to, expires, days, count, late string
}

func (e *Evidence) writeCSV(w io.Writer) error {
	table := sheet.New(w, "record", "status", "id", "account", "accountName", "region", "stack", "stackSet", "resource", "resourceType",
		"severity", "kind", "owner", "author", "reason", "detail", "ticket", "expires", "from", "to", "days", "count", "late")
	write := func(r row) {
		cells := []string{
			r.record, r.status, r.id, r.Account, r.AccountName, r.Region, r.Stack, r.StackSet, cmp.Or(r.ConstructPath, r.LogicalID), r.ResourceType,
			r.severity, r.kind, r.owner, r.author, r.reason, r.detail, r.ticket,
		}
		for i := range cells {
			cells[i] = sheet.Text(cells[i])
		}
		table.Row(append(cells, r.expires, r.from, r.to, r.days, r.count, r.late)...)
	}
	for _, a := range e.Accounts {
		for _, run := range e.runs(a.Nights) {
			write(row{record: "coverage", status: string(run.Status), Where: Where{Account: a.ID, AccountName: a.Name}, from: run.From, to: run.To, days: strconv.Itoa(run.Length)})
		}
	}
	for _, g := range e.Gaps {
		write(row{
			record: "gap", status: string(g.Status), Where: Where{Account: g.Account, AccountName: g.AccountName}, reason: g.Reason,
			detail: strings.Join(g.Where, " | "), from: g.From, to: g.To, days: strconv.Itoa(g.Nights), count: unlessZero(g.Targets),
		})
	}
	for _, f := range e.Findings {
		write(row{
			record: "finding", status: string(f.Outcome), id: f.ID, Where: f.Where, severity: string(f.Severity), kind: string(f.Kind),
			owner: f.Owner, author: f.Author, reason: f.Why, detail: wording.Join(" | ", f.Ending, exceptionNames(f.Exceptions)),
			from: sheet.Time(f.FirstSeen), to: sheet.Time(f.EndedAt), days: days(&f.Days), late: strconv.FormatBool(f.Late),
		})
	}
	fixTimes := func(r row, t FixTime) {
		r.record, r.status, r.days, r.count = "time-to-fix", "median", days(t.MedianDays), strconv.Itoa(t.Fixed)
		write(r)
		r.status, r.days = "longest", days(t.LongestDays)
		write(r)
	}
	for _, t := range e.BySeverity {
		fixTimes(row{severity: t.Name}, t)
	}
	for _, t := range e.ByOwner {
		fixTimes(row{owner: cmp.Or(t.Name, noOwner)}, t)
	}
	for _, x := range e.Exceptions {
		write(row{
			record: "exception", id: exceptionNames([]int{x.Number}), kind: x.Section, author: x.By, reason: x.Reason, ticket: x.Ticket,
			detail: strings.Join(x.Selects, " | "), expires: dateOrText(x.Until), from: x.From, to: x.To, count: strconv.Itoa(x.Findings),
		})
	}
	return table.Close()
}

const noOwner = "(no owner)"

func dateOrText(text string) string {
	if at, err := time.Parse(time.DateOnly, text); err == nil {
		return date(at)
	}
	return sheet.Text(text)
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func days(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'f', -1, 64)
}

func exceptionNames(numbers []int) string {
	names := make([]string, len(numbers))
	for i, n := range numbers {
		names[i] = "E" + strconv.Itoa(n)
	}
	return strings.Join(names, ", ")
}

// run is nights in a row with one status.
type run struct {
	Status        Status
	From, To      string
	Start, Length int
}

func (e *Evidence) runs(nights []Status) (runs []run) {
	for i, status := range nights {
		if i == 0 || status != nights[i-1] {
			runs = append(runs, run{Status: status, From: e.Nights[i].Date, Start: i})
		}
		last := &runs[len(runs)-1]
		last.To, last.Length = e.Nights[i].Date, last.Length+1
	}
	return runs
}
