// Package format writes a report as text, JSON, Markdown, SARIF, CSV or a self-contained HTML page.
package format

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// Formats lists the names that ParseFormat takes.
func Formats() (names []string) {
	for _, w := range all {
		names = append(names, string(w.name))
	}
	return names
}

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if !slices.Contains(Formats(), lower) {
		return "", unknownFormat(name)
	}
	return Format(lower), nil
}

func unknownFormat(name string) error {
	names := Formats()
	return fmt.Errorf("%q is not a format: use %s or %s", name, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
}

// Options adjust the text format and SARIF. The others always say all that they have room for.
type Options struct {
	// Color adds terminal colours to words that say the same without them.
	Color bool
	// Verbose lists every place, next step and suppressed difference.
	Verbose bool
	// Locate, if set, finds a finding in a template. Either result is zero if it is not known.
	Locate func(*drift.Finding) (file string, line int)
}

// Write writes a report that is already masked and tallied.
func Write(w io.Writer, format Format, r *drift.Report, o Options) error {
	at := slices.IndexFunc(all, func(w writer) bool { return w.name == format })
	if at < 0 {
		return unknownFormat(string(format))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	err := all[at].write(out, r, o)
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("write the report as %s: %w", format, err)
	}
	return nil
}

// Page is the report page, as it is stored beside a sweep's report.
func Page(r *drift.Report) ([]byte, error) {
	var page bytes.Buffer
	err := Write(&page, HTML, r, Options{})
	return page.Bytes(), err
}
