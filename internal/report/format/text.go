package format

import (
	"fmt"
	"io"

	"github.com/fatih/color"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

// textWriter labels its lines and aligns no columns, because mail clients use proportional type.
type textWriter struct {
	w     io.Writer
	color bool
	// members and targets list the places of each group and gap. Only verbose text has them.
	members map[string][]*drift.Finding
	targets []group.Cause
}

func writeText(w io.Writer, r *drift.Report, o Options) {
	t := textWriter{w: w, color: o.Color}
	if o.Verbose {
		t.verbose(r)
		return
	}
	s := wording.Summarize(r, wording.Options{Depth: wording.Brief()})
	t.body(s)
	t.footer(s)
	if len(s.Groups)+len(s.Asides) > 0 {
		t.faint("\nAdd --verbose for every place, what was set aside, and the commands to revert, accept or ignore.")
	}
}

func (t textWriter) verbose(r *drift.Report) {
	t.members, t.targets = map[string][]*drift.Finding{}, group.Incomplete(r.Targets)
	for _, c := range group.InReport(r) {
		t.members[c.ID] = c.Members
	}
	s := wording.Summarize(r, wording.Options{Depth: wording.Full()})
	t.body(s)
	for _, aside := range wording.Asides(r) {
		t.heading(aside.Label)
		t.line(aside.Text)
		for line := range aside.Lines {
			t.line("- " + line)
		}
	}
	s.Asides = nil
	t.footer(s)
}

func (t textWriter) body(s wording.Summary) {
	t.opening(s)
	for _, section := range s.Sections() {
		t.heading(section.Title)
		for _, e := range section.Entries {
			t.entry(e, s.Sweep)
		}
	}
	t.closing(s)
}

func (t textWriter) opening(s wording.Summary) {
	t.line(t.paint(s.Headline, color.Bold, verdictColor(s.Sweep.Status)))
	for _, remark := range s.Remarks {
		t.line(remark)
	}
	for _, total := range s.Totals {
		t.line(total.String())
	}
	if s.Cut() != "" {
		// Said at the top as well, because mail clients fold the end of a long message away.
		t.line(s.Cut())
	}
}

func (t textWriter) closing(s wording.Summary) {
	if s.Known != "" {
		t.line("\n" + s.Known)
	}
	t.resolved(s.Resolved)
	t.unchecked(s.Unchecked)
	t.notes(s.Notes)
}

// what says all of a group but what to do about it.
func (t textWriter) what(e wording.Entry) {
	t.line("\n" + t.paint("["+e.Heading()+"]", color.Bold, severityColor(e.Severity)) + " " + t.paint(e.Title, color.Bold))
	t.field("Why", e.Why)
	t.field("Where", e.Where)
	for _, c := range e.Differences {
		c.Expected, c.Actual = t.paint(c.Expected, color.FgGreen), t.paint(c.Actual, color.FgRed)
		t.line("    " + c.String())
	}
	if e.MoreDifferences > 0 {
		t.line("    and " + wording.Count(e.MoreDifferences, "more difference"))
	}
	for _, fact := range e.Facts {
		t.field(fact.Label, fact.Text)
		if fact.Link != "" && t.members != nil {
			t.faint("    " + fact.Link)
		}
	}
}

func (t textWriter) entry(e wording.Entry, sweep wording.Sweep) {
	if t.what(e); t.members == nil {
		t.field(e.Next.Label, e.Next.Text)
	} else {
		t.steps(e)
		t.places(t.members[e.ID], sweep)
	}
	t.faint("  " + wording.Join("  ", "Id: "+e.Reference(), e.Link))
}

func (t textWriter) steps(e wording.Entry) {
	if e.Count > 1 && len(e.Steps) > 0 {
		t.line("  The commands are for the first finding below.")
	}
	for _, step := range e.Steps {
		t.field("To "+step.Action, step.Text)
		for _, command := range step.Commands {
			t.line("    " + t.paint(command, color.FgCyan))
		}
	}
}

func (t textWriter) places(members []*drift.Finding, sweep wording.Sweep) {
	for _, f := range members {
		t.field("Finding", wording.Join("; ", wording.Visible(f.ID), wording.Place(&f.Place), wording.Visible(f.PhysicalID), sweep.StatusOf(f)))
	}
}

func (t textWriter) resolved(entries []wording.Entry) {
	if len(entries) > 0 {
		t.heading("Resolved")
	}
	for _, e := range entries {
		t.line("- " + wording.Join(": ", e.Title, e.Why))
		t.field("Where", e.Where)
	}
}

func (t textWriter) unchecked(gaps []wording.Gap) {
	if len(gaps) > 0 {
		t.heading("Could not be checked")
	}
	for i, gap := range gaps {
		t.line("- " + t.paint(gap.What, color.FgYellow) + ": " + gap.Reason)
		if t.targets == nil {
			t.field("Where", gap.Scope())
			continue
		}
		for _, target := range t.targets[i].Targets {
			t.field("Where", wording.Target(target))
		}
	}
}

func (t textWriter) notes(notes []drift.Note) {
	if len(notes) > 0 {
		t.heading("Notes")
	}
	for _, n := range notes {
		if n.Warning {
			n.Text = t.paint("Warning", color.FgYellow) + ": " + n.Text
		}
		t.line("- " + n.Text)
	}
}

func (t textWriter) footer(s wording.Summary) {
	var lines []string
	for _, aside := range s.Asides {
		lines = append(lines, aside.String())
	}
	lines = append(lines, s.Sweep.Stamp(), s.Cut())
	if whole := s.Sweep.Whole(); s.Cut() != "" || s.Known != "" || s.Sweep.Stored() {
		lines = append(lines, whole.String(), whole.Link)
	}
	if text := wording.Join("\n", lines...); text != "" {
		t.line("\n" + text)
	}
}

func (t textWriter) heading(title string) {
	t.line("\n" + t.paint("== "+title+" ==", color.Bold))
}

func (t textWriter) field(label, text string) {
	if text != "" {
		t.line("  " + t.paint(label+":", color.Faint) + " " + text)
	}
}

func (t textWriter) faint(text string) { t.line(t.paint(text, color.Faint)) }
func (t textWriter) line(text string)  { fmt.Fprintln(t.w, text) }

func (t textWriter) paint(text string, style ...color.Attribute) string {
	if !t.color {
		return text
	}
	c := color.New(style...)
	c.EnableColor()
	return c.Sprint(text)
}

func verdictColor(v drift.Verdict) color.Attribute {
	switch v {
	case drift.VerdictClean:
		return color.FgGreen
	case drift.VerdictIncomplete:
		return color.FgYellow
	}
	return color.FgRed
}

func severityColor(s drift.Severity) color.Attribute {
	switch s {
	case drift.Critical:
		return color.FgHiRed
	case drift.High:
		return color.FgRed
	case drift.Medium:
		return color.FgYellow
	}
	return color.FgCyan
}
