// Package textfile turns the bytes of a JSON or YAML file into text, and back.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the byte order mark.
const BOM = "\uFEFF"

// codecs are indexed by one more than the place of the zero byte in a file's first character.
// That is how YAML tells UTF-16 that has no mark.
var codecs = []encoding.Encoding{
	encoding.Nop,
	unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
}

// Decode returns a file as UTF-8 without a byte order mark. Line endings stay as they are, and so do
// bytes that are not UTF-8: see Warning.
func Decode(data []byte) ([]byte, error) {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		// A large file is not worth a copy.
		return bytes.TrimLeft(data, BOM), nil
	}
	unmarked := codecs[1+bytes.IndexByte(data[:min(len(data), 2)], 0)]
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is binary data, or text in neither UTF-8 nor UTF-16: save it as UTF-8")
	}
	return bytes.TrimLeft(text, BOM), nil
}

// NewReader decodes a file that is too large to hold, by its byte order mark.
func NewReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// Warning names the first line of decoded text that holds a byte that is not UTF-8. It is empty if none does.
func Warning(text []byte) string {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return fmt.Sprintf("line %d has a byte that is not UTF-8, which is read as \uFFFD: save the file as UTF-8", number)
		}
	}
	return ""
}

// Rewrite encodes edited text as the original file was encoded. It refuses if that would lose a byte of the original.
func Rewrite(original []byte, edited string) ([]byte, error) {
	text, err := Decode(original)
	if err != nil {
		return nil, err
	}
	for _, codec := range codecs {
		before, _ := codec.NewEncoder().Bytes(text)
		after, _ := codec.NewEncoder().Bytes([]byte(edited))
		mark, found := bytes.CutSuffix(original, before)
		file := slices.Concat(mark, after)
		if again, _ := Decode(file); found && string(again) == edited {
			return file, nil
		}
	}
	return nil, errors.New("it is damaged UTF-16, which cannot be written back unchanged: save it as UTF-8")
}
