// Package format writes a report as text, JSON, Markdown or a self-contained HTML page.
package format

import (
	"bufio"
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
func Formats() []string { return []string{string(Text), string(JSON), string(Markdown), string(HTML)} }

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if !slices.Contains(Formats(), lower) {
		return "", unknownFormat(name)
	}
	return Format(lower), nil
}

func unknownFormat(name string) error {
	return fmt.Errorf("%q is not a format: use text, json, markdown or html", name)
}

// Options adjust the text format. The others always say all that they have room for.
type Options struct {
	// Color adds terminal colours to words that say the same without them.
	Color bool
	// Verbose lists every place, next step and suppressed difference.
	Verbose bool
}

// Write writes a report that is already masked and tallied.
func Write(w io.Writer, format Format, r *drift.Report, o Options) error {
	// The buffer keeps the first write error for Flush, so the formats need not check each write.
	out := bufio.NewWriterSize(w, 64<<10)
	var err error
	switch format {
	case Text:
		writeText(out, r, o)
	case JSON:
		err = writeJSON(out, r)
	case Markdown:
		fmt.Fprint(out, markdown(r))
	case HTML:
		err = writePage(out, r)
	default:
		return unknownFormat(string(format))
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("write the report as %s: %w", format, err)
	}
	return nil
}
