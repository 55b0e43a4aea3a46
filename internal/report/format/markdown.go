package format

import (
	"fmt"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

const (
	// markdownLimit leaves a CI job some of GitHub's 65,536 characters for words of its own.
	markdownLimit = 64000
	// markdownItems is more than could ever fit, and saves wording the rest.
	markdownItems = 500
)

func markdown(r *drift.Report) string {
	depth := wording.Brief()
	depth.Differences, depth.ValueLength, depth.Steps = 10, 300, true
	s := wording.Summarize(r, wording.Options{Depth: depth, Limit: markdownItems})
	if text := markdownOf(s); len(text) <= markdownLimit {
		return text
	}
	// More findings are worth more than the commands for a few.
	for i := range s.Groups {
		s.Groups[i].Steps = nil
	}
	return markdownOf(s.Fit(markdownLimit, func(s wording.Summary) int { return len(markdownOf(s)) }))
}

type markdownWriter struct{ strings.Builder }

func markdownOf(s wording.Summary) string {
	var m markdownWriter
	m.block("## " + s.Headline)
	m.block(strings.Join(s.Remarks, " "))
	m.facts(s.Totals)
	for _, section := range s.Sections() {
		m.block("### " + section.Title)
		for _, e := range section.Entries {
			m.entry(e)
		}
	}
	m.list("Resolved", len(s.Resolved), func(i int) string {
		e := s.Resolved[i]
		return "**Resolved:** " + prose(wording.Join("; ", e.Title, e.Where, e.Why))
	})
	m.list("Could not be checked", len(s.Unchecked), func(i int) string {
		gap := s.Unchecked[i]
		return "**" + gap.What + ":** " + wording.Join("<br>Where: ", prose(gap.Reason), prose(gap.Scope()))
	})
	m.list("Notes", len(s.Notes), func(i int) string {
		return "**" + wording.NoteLabel(s.Notes[i]) + ":** " + prose(s.Notes[i].Text)
	})
	m.footer(s)
	return strings.TrimSuffix(m.String(), "\n")
}

func (m *markdownWriter) entry(e wording.Entry) {
	m.block("#### " + prose(e.Heading()+": "+e.Title))
	m.facts([]wording.Fact{{Label: "Why", Text: e.Why}, {Label: "Where", Text: e.Where}})
	var lines []string
	for _, c := range e.Differences {
		lines = append(lines, "@@ "+wording.Join(", ", c.Path, c.Note)+" @@", "- "+c.Expected, "+ "+c.Actual)
	}
	if e.MoreDifferences > 0 {
		lines = append(lines, "@@ and "+wording.Count(e.MoreDifferences, "more difference")+" @@")
	}
	m.fenced("diff", lines)
	facts := append([]wording.Fact{}, e.Facts...)
	if len(e.Steps) == 0 {
		facts = append(facts, e.Next)
	}
	m.facts(append(facts, wording.Fact{Label: "Id", Text: e.Reference(), Link: e.Link}))
	m.steps(e)
}

func (m *markdownWriter) steps(e wording.Entry) {
	if len(e.Steps) == 0 {
		return
	}
	title := "Next steps"
	if e.Count > 1 {
		title += ", for the first of " + wording.Count(e.Count, "finding")
	}
	m.block("<details><summary>" + title + "</summary>")
	for _, step := range e.Steps {
		m.block("**To " + prose(step.Action) + ":** " + prose(step.Text))
		m.fenced("sh", step.Commands)
	}
	m.block("</details>")
}

func (m *markdownWriter) footer(s wording.Summary) {
	facts := append([]wording.Fact{}, s.Asides...)
	if s.Cut() != "" || s.Sweep.Stored() {
		facts = append(facts, s.Sweep.Whole())
	}
	if len(facts) > 0 || s.Sweep.Stamp() != "" {
		m.block("---")
	}
	m.block(s.Cut())
	m.facts(facts)
	m.block(prose(s.Sweep.Stamp()))
}

func (m *markdownWriter) list(title string, length int, item func(int) string) {
	if length == 0 {
		return
	}
	m.block("### " + title)
	lines := make([]string, length)
	for i := range lines {
		lines[i] = "- " + item(i)
	}
	m.block(strings.Join(lines, "\n"))
}

func (m *markdownWriter) facts(facts []wording.Fact) {
	var lines []string
	for _, f := range facts {
		if f.Text == "" {
			continue
		}
		line := "- **" + prose(f.Label) + ":** " + prose(f.Text)
		if f.Link != "" {
			line += " ([console](<" + f.Link + ">))"
		}
		lines = append(lines, line)
	}
	m.block(strings.Join(lines, "\n"))
}

func (m *markdownWriter) fenced(language string, lines []string) {
	if len(lines) > 0 {
		text := strings.Join(lines, "\n")
		fence := fenceFor(text, 3)
		m.block(fence + language + "\n" + text + "\n" + fence)
	}
}

func (m *markdownWriter) block(text string) {
	if text != "" {
		fmt.Fprint(m, text, "\n\n")
	}
}

// prose puts each word that Markdown or GitHub would act on in a code span. Backslashes
// would not do: GitHub finds mentions, issue numbers and addresses after it has removed them.
func prose(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		if !isMarkup(word) {
			continue
		}
		fence := fenceFor(word, 1)
		if strings.Contains(word, "`") {
			word = " " + word + " "
		}
		words[i] = fence + word + fence
	}
	return strings.Join(words, " ")
}

func isMarkup(word string) bool {
	lower := strings.ToLower(word)
	return strings.ContainsAny(word, "\\`*_~[]<>&@#|$") || strings.HasPrefix(word, ":") ||
		strings.Contains(lower, "://") || strings.Contains(lower, "www.") || strings.HasPrefix(lower, "gh-")
}

// fenceFor returns a run of backticks longer than any in the text.
func fenceFor(text string, shortest int) string {
	length := shortest
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}
