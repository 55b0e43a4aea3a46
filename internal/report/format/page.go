package format

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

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
	layout *template.Template
}

// frame is what every page has. A sweep can write one for each owner, so it is prepared once.
var frame = sync.OnceValues(func() (p page, err error) {
	style, styleErr := asset("page.css")
	script, scriptErr := asset("dom.js", "report.js", "filter.js", "address.js", "diff.js", "groups.js", "overview.js", "map.js", "main.js")
	p.Policy, p.Style, p.Script = policy(style, script), template.CSS(style), template.JS(script)
	p.layout, err = template.New("page.html").
		Funcs(template.FuncMap{"number": wording.Number, "noteLabel": wording.NoteLabel}).ParseFS(assets, "page/page.html")
	return p, errors.Join(styleErr, scriptErr, err)
})

func writePage(w io.Writer, r *drift.Report) error {
	p, err := frame()
	if err != nil {
		return err
	}
	p.Summary, p.Trend = wording.Summarize(r, wording.Options{Depth: wording.Brief(), Limit: pageNotes}), newTrend(r.Trend)
	p.Totals = append(p.Totals, slices.DeleteFunc(slices.Clone(p.Asides), func(f wording.Fact) bool { return f.Label != wording.InDepthLabel })...)
	if err := p.layout.ExecuteTemplate(w, "top", &p); err != nil {
		return err
	}
	if err := writePageData(w, r); err != nil {
		return err
	}
	return p.layout.ExecuteTemplate(w, "bottom", &p)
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
