package format

import (
	"strings"

	"driftsweep/internal/report/wording"
)

// An email with more than allInFull groups shows the first few in full and gives more a line each. Nobody reads further.
const (
	allInFull   = 20
	firstInFull = 8
	mostGroups  = 40
)

// Mail writes a summary as the plain text of an email. It opens with what to do first, and gives any advice once.
func Mail(s wording.Summary) string {
	s = s.Keep(wording.Lengths{Groups: mostGroups, Resolved: mostGroups, Unchecked: len(s.Unchecked), Notes: len(s.Notes)})
	var out strings.Builder
	t, said := textWriter{w: &out}, wording.Said{}
	t.opening(s)
	if e := s.Start; e != nil {
		t.heading("Start with")
		t.mailEntry(*e, said)
		t.field("Stack", e.Link)
	}
	inFull := allInFull
	if len(s.Groups) > allInFull {
		inFull = firstInFull
	}
	for _, section := range s.Rest().Sections() {
		t.heading(section.Title)
		for _, e := range section.Entries {
			if inFull--; inFull > 0 {
				t.mailEntry(e, said)
				continue
			} else if inFull == 0 {
				t.line("")
			}
			t.line("- [" + e.Heading() + "] " + wording.Join("; ", e.Title, e.Where, e.Dependents(), e.Reference()))
		}
	}
	t.closing(s)
	t.footer(s)
	if s.Start != nil {
		t.line("\n" + s.Sweep.Afterword())
	}
	return out.String()
}

func (t textWriter) mailEntry(e wording.Entry, said wording.Said) {
	t.what(e)
	if next := said.Once(e.Next); next.Text != "" {
		t.field(next.Label, next.Text)
	}
	for _, command := range e.Undo {
		t.line("    " + command)
	}
	if t.field("If it is intended", e.Ignore); e.Ignore == "" {
		t.field("Id", e.Reference())
	}
	t.field("In the report", e.Page)
}

// MailNotice writes a notice as the plain text of an email.
func MailNotice(n wording.Notice) string {
	lines := []string{n.Headline, "", n.Text, ""}
	for _, fact := range n.Facts {
		lines = append(lines, fact.String())
	}
	if n.Link != "" {
		lines = append(lines, n.LinkLabel+": "+n.Link)
	}
	return strings.Join(lines, "\n") + "\n"
}
