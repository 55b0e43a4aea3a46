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
	"driftsweep/internal/report/wording"
)

//go:embed page
var assets embed.FS

// pageNotes bounds the one list that is written as HTML. The script draws the others, and they have no bound.
const pageNotes = 300

// page is what the template reads.
type page struct {
	wording.Summary
	Policy string
	Style  template.CSS
	Script template.JS
	Trend  trend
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
	script, err := asset("dom.js", "report.js", "filter.js", "address.js", "diff.js", "groups.js", "overview.js", "map.js", "main.js")
	if err != nil {
		return nil, err
	}
	return &page{
		Summary: wording.Summarize(r, wording.Options{Depth: wording.Brief(), Limit: pageNotes}),
		Policy:  policy(style, script), Style: template.CSS(style), Script: template.JS(script), Trend: newTrend(r.Trend),
	}, nil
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
