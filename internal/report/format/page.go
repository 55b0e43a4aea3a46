package format

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

//go:embed page
var assets embed.FS

const (
	// pageItems bounds the lists that are written as HTML. The script draws the findings, and they have no bound.
	pageItems = 300
	// pagePlaces is how many places are listed under one cause or aside.
	pagePlaces = 100
)

// page is what the template reads.
type page struct {
	wording.Summary
	Policy string
	Style  template.CSS
	Script template.JS
	Tiles  []tile
	Trend  trend
	Gaps   []listing
	Limits []listing
}

// tile is one of the counts under the verdict.
type tile struct {
	Count int
	Label string
	// Tone is a class that colours it, and Anchor the section that it leads to.
	Tone, Anchor string
}

// listing is a line that opens to its particulars.
type listing struct {
	Label, Text, Where string
	Lines              []string
	More               int
}

func writePage(w io.Writer, r *drift.Report) error {
	layout, err := template.New("page.html").
		Funcs(template.FuncMap{"number": wording.Number, "noteLabel": wording.NoteLabel}).ParseFS(assets, "page/page.html")
	if err != nil {
		return err
	}
	p, err := newPage(r)
	if err != nil {
		return err
	}
	if err := layout.ExecuteTemplate(w, "top", p); err != nil {
		return err
	}
	if err := writePageData(w, r); err != nil {
		return err
	}
	return layout.ExecuteTemplate(w, "bottom", p)
}

func newPage(r *drift.Report) (*page, error) {
	style, err := asset("page.css")
	if err != nil {
		return nil, err
	}
	script, err := asset("dom.js", "diff.js", "groups.js", "map.js", "main.js")
	if err != nil {
		return nil, err
	}
	p := &page{
		Summary: wording.Summarize(r, wording.Options{Depth: wording.Brief(), Limit: pageItems}),
		Policy:  policy(style, script), Style: template.CSS(style), Script: template.JS(script),
		Tiles: tiles(r.Counts), Trend: newTrend(r.Trend), Limits: limitListings(r),
	}
	for i, cause := range group.Incomplete(r.Targets)[:len(p.Unchecked)] {
		gap := p.Unchecked[i]
		l := listing{Label: gap.What, Text: gap.Reason, Where: gap.Scope(), More: max(0, gap.Count-pagePlaces)}
		for _, t := range cause.Targets[:gap.Count-l.More] {
			l.Lines = append(l.Lines, wording.Target(t))
		}
		p.Gaps = append(p.Gaps, l)
	}
	return p, nil
}

// asset joins embedded files. A browser drops carriage returns before it checks a hash,
// so those of a Windows checkout go too.
func asset(names ...string) (string, error) {
	var text strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile("page/" + name)
		if err != nil {
			return "", err
		}
		text.WriteString(strings.ReplaceAll(string(content), "\r", ""))
	}
	return text.String(), nil
}

// policy allows the page's own style and script and nothing else: no request, and no text turned into markup.
func policy(style, script string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hash(style), hash(script))
}

func tiles(c drift.Counts) []tile {
	return []tile{
		{c.Critical, "critical", "critical", "findings"}, {c.High, "high", "high", "findings"},
		{c.Medium, "medium", "medium", "findings"}, {c.Low, "low", "low", "findings"},
		{c.Incomplete, "not fully checked", "gap", "unchecked"}, {c.Resolved, "resolved", "clean", "resolved"},
	}
}

func limitListings(r *drift.Report) []listing {
	var listings []listing
	for _, aside := range wording.Asides(r) {
		if aside.Label == wording.SuppressedLabel {
			continue // it has a section of its own
		}
		l := listing{Label: aside.Label, Text: aside.Text}
		for line := range aside.Lines {
			if len(l.Lines) == pagePlaces {
				break
			}
			l.Lines = append(l.Lines, line)
		}
		l.More = aside.Places - len(l.Lines)
		listings = append(listings, l)
	}
	return listings
}
