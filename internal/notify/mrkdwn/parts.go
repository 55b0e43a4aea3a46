package mrkdwn

import (
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/wording"
)

// PartLimit is the most that one part holds: the length of a Slack section.
const PartLimit = 3000

const (
	lineLimit   = 400
	linkLimit   = 2700
	valueLength = 100
	// valuesLimit is where a group's differences stop being added. One always fits a part.
	valuesLimit = 700
	// detailed is how many groups are shown in full. A phone has room for few; the rest get a line each.
	detailed = 5
)

// Part is a piece of a message that a Slack block can hold.
type Part struct {
	Text string
	// Small marks secondary matter, for small print where there is any.
	Small bool
	// Rule marks the start of a new subject.
	Rule bool
}

// Shorten keeps no more of a summary than someone would scroll through in a chat.
func Shorten(s wording.Summary) wording.Summary {
	return s.Keep(wording.Lengths{Groups: 20, Resolved: 3, Unchecked: 5, Notes: 3})
}

// Title is a report's headline after a sign of its verdict. It is plain text, not markup.
func Title(s wording.Summary) string {
	sign := "🚨"
	switch {
	case s.Sweep.Status == drift.VerdictClean && (len(s.Notes) == 0 || !s.Notes[0].Warning):
		sign = "✅"
	case s.Counts.New+s.Counts.Changed == 0:
		sign = "⚠️"
	}
	return sign + " " + s.Headline
}

// NoticeTitle is Title for a notice.
func NoticeTitle(n wording.Notice) string {
	if n.Trouble {
		return "🚨 " + n.Headline
	}
	return "✅ " + n.Headline
}

// Report writes everything below a report's title.
func Report(s wording.Summary) []Part {
	var m message
	m.add(Part{}, append(texts(s.Remarks), facts(s.Totals)...)...)
	var others []string
	said := wording.Said{}
	if s.Start != nil {
		m.entry(*s.Start, said)
		m.add(Part{Small: true}, command("If it is intended", s.Start.Ignore))
	}
	for i, e := range s.Rest().Groups {
		if i < detailed-1 {
			m.entry(e, said)
		} else {
			others = append(others, entryLine(e))
		}
	}
	m.add(Part{Rule: true}, others...)
	m.add(Part{}, Text(s.Known, lineLimit))
	m.list("Could not be checked", gapLines(s.Unchecked))
	m.list("Resolved", resolvedLines(s.Resolved))
	m.add(Part{Rule: true}, noteLines(s.Notes)...)
	m.add(Part{Rule: true, Small: true}, footer(s)...)
	return m
}

// Notice writes everything below a notice's title.
func Notice(n wording.Notice) []Part {
	var m message
	m.add(Part{}, Text(n.Text, 2000))
	m.add(Part{}, append(facts(n.Facts), Link(n.Link, n.LinkLabel))...)
	return m
}

type message []Part

// add packs the lines that are not empty into as few parts as hold them.
func (m *message) add(part Part, lines ...string) {
	for _, line := range lines {
		if len(part.Text)+1+len(line) > PartLimit && part.Text != "" {
			*m = append(*m, part)
			part = Part{Small: part.Small}
		}
		part.Text = wording.Join("\n", part.Text, line)
	}
	if part.Text != "" {
		*m = append(*m, part)
	}
}

func (m *message) list(title string, lines []string) {
	if len(lines) > 0 {
		m.add(Part{Rule: true}, append([]string{"*" + title + "*"}, lines...)...)
	}
}

func (m *message) entry(e wording.Entry, said wording.Said) {
	next := said.Once(e.Next)
	m.add(Part{Rule: true},
		dot(e.Severity)+wording.Join(": ", "*"+Text(e.Heading(), 120)+"*", Text(e.Why, lineLimit)),
		Text(e.Title, lineLimit), labelled("Where", e.Where), values(e))
	m.add(Part{Small: true}, append(facts(e.Facts),
		labelled(next.Label, next.Text), wording.Join(" · ", shortLink(e.Page, "Open the finding"), shortLink(e.Link, "Open the stack"), Text(e.Reference(), 80)))...)
}

// shortLink is for the links that every group has, which must leave room for the rest.
func shortLink(address, label string) string {
	const longest = 800
	if link := Link(address, label); len(link) <= longest {
		return link
	}
	return ""
}

// command leaves out one that escaping would change, since it is meant to be pasted.
func command(label, text string) string {
	if text == "" || Escape(text, lineLimit) != text {
		return ""
	}
	return "*" + label + ":* `" + text + "`"
}

func dot(severity drift.Severity) string {
	switch severity {
	case drift.Critical:
		return "🔴 "
	case drift.High:
		return "🟠 "
	case drift.Medium:
		return "🟡 "
	}
	return "🔵 "
}

func entryLine(e wording.Entry) string {
	return dot(e.Severity) + "*" + Text(e.Heading(), 120) + "*: " + wording.Join(" · ", Text(e.Title, 200), Text(e.Where, 200), Text(e.Dependents(), 200))
}

func values(e wording.Entry) string {
	var lines []string
	size := 0
	for _, c := range e.Differences {
		expected, actual := mask.Excerpt(c.Expected, c.Actual, valueLength)
		line := Escape(c.Path, 300) + ": " + Escape(expected, 8*valueLength) + " → " + Escape(actual, 8*valueLength)
		if c.Note != "" {
			line += " (" + Escape(c.Note, 40) + ")"
		}
		if size += len(line) + 1; size > valuesLimit && len(lines) > 0 {
			break
		}
		lines = append(lines, line)
	}
	if more := len(e.Differences) - len(lines) + e.MoreDifferences; more > 0 {
		lines = append(lines, "and "+wording.Count(more, "more difference"))
	}
	return Block(lines)
}

func gapLines(gaps []wording.Gap) (lines []string) {
	for _, g := range gaps {
		lines = append(lines, "• "+wording.Join(" · ", Text(g.What+": "+g.Reason, lineLimit), Text(g.Scope(), 250)))
	}
	return lines
}

func resolvedLines(entries []wording.Entry) (lines []string) {
	for _, e := range entries {
		lines = append(lines, "• "+wording.Join(" · ", Text(e.Title, 200), Text(e.Where, 200)))
	}
	return lines
}

func noteLines(notes []drift.Note) (lines []string) {
	for _, n := range notes {
		lines = append(lines, labelled(wording.NoteLabel(n), n.Text))
	}
	return lines
}

func footer(s wording.Summary) []string {
	lines := []string{s.Cut()}
	whole := s.Sweep.Whole()
	if link := Link(whole.Link, "Open the whole report"); link != "" && s.Sweep.Page.URL != "" {
		lines = append(lines, link+": "+Text(whole.Text, 100))
	} else if link != "" {
		lines = append(lines, link)
	} else if s.Cut() != "" || s.Known != "" || s.Sweep.Stored() {
		lines = append(lines, facts([]wording.Fact{s.Sweep.Whole()})...)
	}
	return append(lines, Text(s.Sweep.Stamp(), lineLimit))
}

func facts(all []wording.Fact) (lines []string) {
	for _, f := range all {
		lines = append(lines, wording.Join(" · ", labelled(f.Label, f.Text), shortLink(f.Link, "Open")))
	}
	return lines
}

func labelled(label, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "*" + Text(label, 40) + ":* " + Text(text, lineLimit)
}

func texts(all []string) (lines []string) {
	for _, text := range all {
		lines = append(lines, Text(text, lineLimit))
	}
	return lines
}
