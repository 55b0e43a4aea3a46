package textfile

import (
	"strings"
	"testing"
)

func TestDecodeAndRewrite(t *testing.T) {
	for name, c := range map[string]struct{ mark, body string }{
		"UTF-8":                 {"", "aé\r\n"},
		"UTF-8 with a mark":     {BOM, "aé\r\n"},
		"UTF-8 with two marks":  {BOM + BOM, "aé\r\n"},
		"UTF-16LE":              {"\xff\xfe", "a\x00\xe9\x00\r\x00\n\x00"},
		"UTF-16BE":              {"\xfe\xff", "\x00a\x00\xe9\x00\r\x00\n"},
		"UTF-16LE with no mark": {"", "a\x00\xe9\x00\r\x00\n\x00"},
		"UTF-16BE with no mark": {"", "\x00a\x00\xe9\x00\r\x00\n"},
	} {
		data := []byte(c.mark + c.body)
		if text, err := Decode(data); err != nil || string(text) != "aé\r\n" || Warning(text) != "" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
		if again, err := Rewrite(data, "aé\r\naé\r\n"); err != nil || string(again) != c.mark+c.body+c.body {
			t.Errorf("%s: saved again as %q, %v", name, again, err)
		}
	}
}

func TestAStrayByteIsNamedAndKeptAndSpoilsNothingElse(t *testing.T) {
	for _, mark := range []string{"", BOM} {
		const body = "é\n# caf\xe9\n"
		text, err := Decode([]byte(mark + body))
		if err != nil || string(text) != body || !strings.HasPrefix(Warning(text), "line 2 ") {
			t.Errorf("got %q, %v, %q", text, err, Warning(text))
		}
		if again, err := Rewrite([]byte(mark+body), body+"è"); err != nil || string(again) != mark+body+"è" {
			t.Errorf("saved again as %q, %v", again, err)
		}
	}
	if again, err := Rewrite([]byte("\xff\xfea\x00\x00\xd8b\x00"), "ab"); err == nil {
		t.Errorf("half a surrogate pair was lost in %q", again)
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for _, data := range []string{"\x7fELF\x02\x00\x00", "\xff\xfe\x00\x00a\x00\x00\x00", "\x00\x00\xfe\xff\x00\x00\x00a"} {
		if _, err := Decode([]byte(data)); err == nil {
			t.Errorf("Decode(%q) gave no error", data)
		}
	}
}
