// Package teams writes a message as an Adaptive Card, for the webhook of a Microsoft Teams workflow.
package teams

import (
	"encoding/json"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/report/wording"
)

const (
	// payloadLimit is well under the documented 28 KB, since a larger card is accepted and then dropped inside the flow.
	payloadLimit = 19000
	// cardVersion is the newest that flows take.
	cardVersion = "1.4"
	detailed    = 5
)

type envelope struct {
	Type        string       `json:"type"`
	Attachments []attachment `json:"attachments"`
}

type attachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Type    string   `json:"type"`
	Version string   `json:"version"`
	Body    []block  `json:"body"`
	Actions []action `json:"actions,omitempty"`
	Teams   struct {
		Width string `json:"width"`
	} `json:"msteams"`
}

// block is a RichTextBlock. Unlike a TextBlock it reads no Markdown, so a value from an account cannot become a link.
type block struct {
	Type      string `json:"type"`
	Inlines   []run  `json:"inlines"`
	Separator bool   `json:"separator,omitempty"`
	Spacing   string `json:"spacing,omitempty"`
}

type run struct {
	Type   string  `json:"type"`
	Text   string  `json:"text"`
	Size   string  `json:"size,omitempty"`
	Weight string  `json:"weight,omitempty"`
	Color  string  `json:"color,omitempty"`
	Font   string  `json:"fontType,omitempty"`
	Action *action `json:"selectAction,omitempty"`
}

type action struct {
	Type  string `json:"type"`
	Title string `json:"title,omitempty"`
	URL   string `json:"url"`
}

// Compose returns the request's body for an event.
func Compose(e message.Event) []byte {
	if e.Report == nil {
		return notice(e.Notice()).encode()
	}
	s := e.Report.Keep(wording.Lengths{Groups: 20, Resolved: 5, Unchecked: 5, Notes: 5})
	return report(s.Fit(payloadLimit, func(s wording.Summary) int { return len(report(s).encode()) })).encode()
}

func notice(n wording.Notice) *card {
	c := titled(n.Headline, n.Trouble)
	c.line(run{Text: n.Text})
	c.facts(n.Facts...)
	c.button(n.LinkLabel, n.Link)
	return c
}

func report(s wording.Summary) *card {
	c := titled(s.Headline, s.Sweep.Status != drift.VerdictClean)
	for _, remark := range s.Remarks {
		c.line(run{Text: remark})
	}
	c.facts(s.Totals...)
	said := wording.Said{}
	if s.Start != nil {
		c.entry(*s.Start, said)
		for _, command := range s.Start.Undo {
			c.line(code(command))
		}
		if s.Start.Ignore != "" {
			c.line(bold("If it is intended: "), code(s.Start.Ignore))
		}
	}
	for i, e := range s.Rest().Groups {
		if i < detailed-1 {
			c.entry(e, said)
		} else {
			c.section(heading(e), run{Text: wording.Join("; ", e.Title, e.Where, e.Dependents(), e.Reference())})
		}
	}
	c.section(run{Text: s.Known})
	for _, g := range s.Unchecked {
		c.section(bold("Could not be checked: "), run{Text: g.What + ": " + g.Reason + "; " + g.Scope()})
	}
	for _, e := range s.Resolved {
		c.section(bold("Resolved: "), run{Text: e.Title + "; " + e.Where})
	}
	for _, n := range s.Notes {
		c.section(bold(wording.NoteLabel(n)+": "), run{Text: n.Text})
	}
	whole := s.Sweep.Whole()
	c.section(run{Text: wording.Join(". ", s.Sweep.Stamp(), s.Cut()), Size: "Small"})
	c.line(run{Text: whole.String(), Size: "Small"})
	c.button("Open the whole report", whole.Link)
	return c
}

func titled(title string, trouble bool) *card {
	c := &card{Type: "AdaptiveCard", Version: cardVersion}
	c.Teams.Width = "Full"
	c.line(run{Text: title, Size: "Large", Weight: "Bolder", Color: map[bool]string{true: "Attention", false: "Good"}[trouble]})
	return c
}

func (c *card) entry(e wording.Entry, said wording.Said) {
	c.section(heading(e), bold(e.Title))
	c.facts(wording.Fact{Label: "Why", Text: e.Why}, wording.Fact{Label: "Where", Text: e.Where})
	for _, change := range e.Differences {
		c.line(code(change.String()))
	}
	if e.MoreDifferences > 0 {
		c.line(run{Text: "and " + wording.Count(e.MoreDifferences, "more difference")})
	}
	c.facts(e.Facts...)
	c.facts(said.Once(e.Next), wording.Fact{Label: "Id", Text: e.Reference(), Link: e.Page})
}

func heading(e wording.Entry) run {
	r := bold("[" + e.Heading() + "] ")
	if e.Severity.Rank() >= drift.High.Rank() {
		r.Color = "Attention"
	}
	return r
}

func bold(text string) run { return run{Text: text, Weight: "Bolder"} }
func code(text string) run { return run{Text: text, Font: "Monospace"} }

func (c *card) facts(all ...wording.Fact) {
	for _, f := range all {
		text := run{Text: f.Text}
		if link := wording.Link(f.Link); link != "" {
			text.Color, text.Action = "Accent", &action{Type: "Action.OpenUrl", URL: link}
		}
		c.line(bold(f.Label+": "), text)
	}
}

func (c *card) button(title, address string) {
	if link := wording.Link(address); link != "" {
		c.Actions = append(c.Actions, action{Type: "Action.OpenUrl", Title: title, URL: link})
	}
}

func (c *card) line(runs ...run)    { c.add(block{Spacing: "None"}, runs) }
func (c *card) section(runs ...run) { c.add(block{Separator: true}, runs) }

// add leaves out a line that has only a label.
func (c *card) add(b block, runs []run) {
	if runs[len(runs)-1].Text == "" {
		return
	}
	for i := range runs {
		runs[i].Type = "TextRun"
	}
	b.Type, b.Inlines = "RichTextBlock", runs
	c.Body = append(c.Body, b)
}

func (c *card) encode() []byte {
	encoded, _ := json.Marshal(envelope{"message", []attachment{{"application/vnd.microsoft.card.adaptive", *c}}}) // text always encodes
	return encoded
}
