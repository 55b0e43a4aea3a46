package format

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"driftsweep/internal/report/wording"
)

// WriteJSON streams what encoding/json would write, which would hold the whole text in memory twice over.
func WriteJSON(w io.Writer, value any) error {
	encoder := jsontext.NewEncoder(escaping{w}, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return json.MarshalEncode(encoder, value)
}

// escaping relies on being given whole tokens, so that no character is split.
type escaping struct{ io.Writer }

func (e escaping) Write(tokens []byte) (int, error) {
	_, err := e.Writer.Write(escapeHidden(tokens))
	return len(tokens), err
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
