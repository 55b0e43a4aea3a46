// Package sheet writes CSV that a spreadsheet shows as it was meant.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"time"

	"driftsweep/internal/report/wording"
	"driftsweep/internal/textfile"
)

// Writer keeps its first error for Close.
type Writer struct{ csv *csv.Writer }

// New begins a table. Without the byte order mark, Excel would not read it as UTF-8.
func New(w io.Writer, columns ...string) Writer {
	out := Writer{csv.NewWriter(w)}
	out.csv.UseCRLF = true
	_ = out.csv.Write(append([]string{textfile.BOM + columns[0]}, columns[1:]...))
	return out
}

// Row writes cells that were made by Text, Time or strconv.
func (w Writer) Row(cells ...string) { _ = w.csv.Write(cells) }

// Close flushes the table.
func (w Writer) Close() error {
	w.csv.Flush()
	return w.csv.Error()
}

var (
	// interpreted finds what would be taken for a formula, a number or a date. An apostrophe is doubled so that one can always be removed.
	interpreted = regexp.MustCompile(`^[\s\p{Z}"]*[=+\-@＝＋－＠'.\d]`)
	// Where lists are separated by semicolons, a spreadsheet begins a new cell after each, whatever the quotes say.
	laterFormula = regexp.MustCompile(`(;[\s\p{Z}"]*)([=+\-@＝＋－＠])`)
)

// longestCell is below Excel's 32,767, even if every character takes two of its units.
const longestCell = 16000

// Text keeps a value text, by putting an apostrophe before anything that a spreadsheet would interpret.
func Text(value string) string {
	value = wording.Line(value, longestCell)
	if strings.Contains(value, ";") {
		value = laterFormula.ReplaceAllString(value, "$1'$2")
	}
	if interpreted.MatchString(value) {
		return "'" + value
	}
	return value
}

// Time writes a moment in UTC, in the form that spreadsheets read as one.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime)
}
