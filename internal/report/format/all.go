package format

import (
	"bufio"

	"driftsweep/internal/drift"
)

// all is every format. The --format flag, its help and its completion follow from the list.
var all = []writer{
	{Text, func(w *bufio.Writer, r *drift.Report, o Options) error { writeText(w, r, o); return nil }},
	{JSON, func(w *bufio.Writer, r *drift.Report, _ Options) error { return WriteJSON(w, r) }},
	{Markdown, func(w *bufio.Writer, r *drift.Report, _ Options) error {
		_, err := w.WriteString(markdown(r))
		return err
	}},
	{HTML, func(w *bufio.Writer, r *drift.Report, _ Options) error { return writePage(w, r) }},
	{"sarif", writeSARIF},
	{"csv", writeCSV},
}

// writer is given the whole report. The buffer keeps the first write error, so it need not check each write.
type writer struct {
	name  Format
	write func(w *bufio.Writer, r *drift.Report, o Options) error
}
