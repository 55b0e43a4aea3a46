package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"unicode/utf16"
	"unicode/utf8"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

// writeJSON gives what an indenting encoder would, but one list item at a time:
// the encoder would hold the whole text of a large report in memory twice over.
func writeJSON(w io.Writer, r *drift.Report) error {
	out := jsonWriter{w: w}
	report := reflect.ValueOf(r).Elem()
	separator := "{"
	for field, value := range report.Fields() {
		fmt.Fprintf(w, "%s\n  %q: ", separator, field.Tag.Get("json"))
		separator = ","
		if value.Kind() == reflect.Slice && value.Len() > 0 {
			out.list(value)
		} else {
			out.value(value, "  ")
		}
	}
	fmt.Fprint(w, "\n}\n")
	return out.err
}

type jsonWriter struct {
	w      io.Writer
	buffer bytes.Buffer
	err    error
}

func (j *jsonWriter) list(items reflect.Value) {
	separator := "["
	for i := range items.Len() {
		fmt.Fprint(j.w, separator, "\n    ")
		separator = ","
		j.value(items.Index(i), "    ")
	}
	fmt.Fprint(j.w, "\n  ]")
}

func (j *jsonWriter) value(v reflect.Value, indent string) {
	if j.err != nil {
		return
	}
	j.buffer.Reset()
	encoder := json.NewEncoder(&j.buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	if j.err = encoder.Encode(v.Addr().Interface()); j.err == nil {
		_, j.err = j.w.Write(escapeHidden(bytes.TrimSuffix(j.buffer.Bytes(), []byte("\n"))))
	}
}

// escapeHidden escapes the control characters that JSON allows raw. The values stay
// the same, and a terminal that prints them is not steered.
func escapeHidden(encoded []byte) []byte {
	raw := func(r rune) bool { return r > '~' && wording.Hidden(r) }
	if !bytes.ContainsFunc(encoded, raw) {
		return encoded
	}
	var out []byte
	for _, r := range string(encoded) {
		if !raw(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
