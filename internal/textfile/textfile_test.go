package textfile

import (
	"bytes"
	"testing"
)

func TestDecodeAndEncodeAgain(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-8":                 "aé\r\n",
		"UTF-8 with a mark":     "\xef\xbb\xbfaé\r\n",
		"UTF-16LE":              "\xff\xfea\x00\xe9\x00\r\x00\n\x00",
		"UTF-16BE":              "\xfe\xff\x00a\x00\xe9\x00\r\x00\n",
		"UTF-16LE with no mark": "a\x00\xe9\x00\r\x00\n\x00",
		"UTF-16BE with no mark": "\x00a\x00\xe9\x00\r\x00\n",
		"Windows-1252":          "a\xe9\r\n",
	} {
		text, encoding, err := Decode([]byte(data))
		if err != nil || text != "aé\r\n" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
		if again, err := encoding.Encode(text); err != nil || !bytes.Equal(again, []byte(data)) {
			t.Errorf("%s: saved again as %q, %v", name, again, err)
		}
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for _, data := range []string{"\x7fELF\x02\x00\x00", "\xff\xfe\x00\x00a\x00\x00\x00"} {
		if _, _, err := Decode([]byte(data)); err == nil {
			t.Errorf("Decode(%q) gave no error", data)
		}
	}
}
