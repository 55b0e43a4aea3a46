// Package textfile reads text as editors and shells save it: UTF-8, UTF-16 or Windows-1252,
// with or without a byte order mark.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// BOM is the byte order mark.
const BOM = "\uFEFF"

// Encoding is how a file was saved. The zero value is plain UTF-8.
type Encoding struct {
	codec encoding.Encoding
	bom   bool
}

// Decode returns a file's text without its byte order mark. Line endings stay as they are.
func Decode(data []byte) (string, Encoding, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return "", Encoding{}, errors.New("it is UTF-32 text: save it as UTF-8")
	}
	enc := Encoding{codec: detect(data)}
	if enc.codec != nil {
		var err error
		if data, err = enc.codec.NewDecoder().Bytes(data); err != nil {
			return "", Encoding{}, fmt.Errorf("decode text: %w", err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", Encoding{}, errors.New("it is binary data, or mixes UTF-16 with UTF-8: save it as UTF-8 text")
	}
	text := strings.TrimLeft(string(data), BOM)
	enc.bom = len(text) < len(data)
	return text, enc, nil
}

// detect returns nil for UTF-8. UTF-16 without a mark shows in the zero byte of its first character,
// which in JSON and YAML is ASCII.
func detect(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if utf8.Valid(data) || bytes.HasPrefix(data, []byte(BOM)) {
		return nil
	}
	return charmap.Windows1252
}

// Unicode reports whether the encoding can hold every character.
func (e Encoding) Unicode() bool { return e.codec != charmap.Windows1252 }

// Encode saves text the way that the decoded file was saved.
func (e Encoding) Encode(text string) ([]byte, error) {
	if e.bom {
		text = BOM + text
	}
	if e.codec == nil {
		return []byte(text), nil
	}
	data, err := e.codec.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("keep the file's encoding (save it as UTF-8 first): %w", err)
	}
	return data, nil
}
