package property

import (
	"slices"
	"strings"
	"testing"
)

func TestParseKeepsEverythingOrRefuses(t *testing.T) {
	for text, want := range map[string]string{
		` {"b": 1.10, "a": [9007199254740993, "<:>\""]} `: `{"a":[9007199254740993,"<:>\""],"b":1.10}`,
		`{"a":1,"a":2}`:     "",
		`{"a":1} {"b":2}`:   "",
		`{"a":1`:            "",
		`"text"`:            "",
		"[\"\xff\"]":        "",
		"{{resolve:ssm:x}}": "",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "",
	} {
		value, ok := Parse(text)
		if ok != (want != "") || ok && Encode(value) != want {
			t.Errorf("Parse(%q) = %s, %t; want %q", text, Encode(value), ok, want)
		}
	}
}

func TestLocateFindsKeysWithSlashes(t *testing.T) {
	document := Decode(`{"Tags":{"kubernetes.io/role":"elb"},"Policy":"{\"Statement\":[{\"Sid\":\"One\"}]}"}`)
	for path, want := range map[string]string{
		"/Tags/kubernetes.io/role":  "elb",
		"/Tags/kubernetes.io~1role": "elb",
		"/Policy/Statement/0/Sid":   "One",
		"/Policy/Statement/1/Sid":   "",
	} {
		if got := TextAt(document, Locate(path, document)...); got != want {
			t.Errorf("%s leads to %q, want %q", path, got, want)
		}
	}
}

func TestWords(t *testing.T) {
	for name, want := range map[string]string{
		"KMSMasterKeyId": "kms master key id", "TargetGroupARNs": "target group arns", "S3Key": "s3 key",
		"--db-password": "db password", "API_TOKEN": "api token", "MultiAZ": "multi az", "": "",
	} {
		if got := Words(name); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("Words(%q) = %q, want %q", name, got, want)
		}
	}
}
