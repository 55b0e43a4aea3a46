package template

import (
	"fmt"
	"strings"
	"testing"
)

var plain = Outliner{Hash: func(s string) string { return s }, Key: func(s string) string { return s }, Hidden: "?"}

func read(t *testing.T, body string) *Node {
	t.Helper()
	n, err := Read(body)
	if err != nil {
		t.Fatalf("Read(%q): %v", body, err)
	}
	return n
}

func changedPaths(a, b *Node) string {
	var paths []string
	for _, change := range Compare(plain.Outline(a, a), plain.Outline(b, b)) {
		paths = append(paths, "/"+strings.Join(change.Path, "/"))
	}
	return strings.Join(paths, " ")
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"short tags":        {"a: !Ref X\nb: !If [C, !Sub 'x', !Condition D]", `{"a":{"Ref":"X"},"b":{"Fn::If":["C",{"Fn::Sub":"x"},{"Condition":"D"}]}}`},
		"tagged map":        {"a: !Base64\n  Fn::Sub: x", `{"a":{"Fn::Base64":{"Fn::Sub":"x"}}}`},
		"tag with no value": {"a: !GetAZs\nb:\n  Fn::GetAZs:", `{"a":{"Fn::GetAZs":""},"b":{"Fn::GetAZs":""}}`},
		"YAML's own tag":    {"a: !!str 12", `{"a":"12"}`},
		"text as written":   {"d: 2012-10-17\nid: 012345678901\nv: 1.10\nt: 12:30", `{"d":"2012-10-17","id":"012345678901","t":"12:30","v":"1.10"}`},
		"anchors and merge": {"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: {<<: [*x], p: 4}", `{"a":{"p":"1","q":"2"},"b":{"p":"1","q":"3"},"c":{"p":"4","q":"2"}}`},
		"duplicate in YAML": {"a: 1\na: 2", `{"a":"2"}`},
		"duplicate in JSON": {`{"a": 1, "a": 2}`, `{"a":"2"}`},
		"JSON's escapes":    {"\ufeff{\n\t\"a\": \"\\/\\ud83d\\ude00\",\r\n\t\"n\": 12345678901234567890}", `{"a":"/?","n":"12345678901234567890"}`},
		"nulls":             {"a:\nb: [~]", `{"b":["null"]}`},
		"nothing":           {"# only a comment", "null"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(t, c.body).Canonical(); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestRefusalsQuoteNothing(t *testing.T) {
	bomb := "a0: &a0 [hunter2, hunter2]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for name, c := range map[string]struct{ body, want string }{
		"alias bomb":     {bomb, "too large"},
		"own alias":      {"hunter2: &a [*a]", "too deeply"},
		"deep JSON":      {strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "too deeply"},
		"deeper YAML":    {"a: " + strings.Repeat("[", 100000), "neither JSON nor YAML"},
		"long":           {strings.Repeat("hunter2 ", 1<<20), "too large"},
		"unknown anchor": {"a: *hunter2", "neither JSON nor YAML"},
		"bad syntax":     {"a: 1\nb: hunter2: x", "(line 2)"},
		"list as key":    {"[hunter2]: x", "not text"},
		"no resources":   {"hunter2", "no Resources"},
		"empty":          {"", "no Resources"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(c.body)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("error = %v, want one with %q and none of the text", err, c.want)
			}
		})
	}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct{ a, b, want string }{
		"key order and form":  {`{"a": {"Ref": "X"}, "b": 1}`, "b: '1'\na: !Ref X", ""},
		"GetAtt":              {"a: !GetAtt N.Outputs.X", `{"a": {"Fn::GetAtt": ["N", "Outputs.X"]}}`, ""},
		"Sub with no map":     {"a: !Sub [x, {}]", "a: !Sub x", ""},
		"booleans":            {"[True, yes, Off]", `["true", true, false]`, ""},
		"numbers":             {"[1.0, 0x10, 1.10, 1e3]", `[1, 16, "1.10", "1000"]`, ""},
		"lost characters":     {"['caf?', 'caf??', '??']", `["café", "café", "😀"]`, ""},
		"lost in a key":       {"caf?: 1", "café: 1", ""},
		"quoted versions":     {"['1.10']", "['1.1']", "/0"},
		"quoted yes":          {"['yes']", "[true]", "/0"},
		"wildcards":           {"['a?']", "['a??']", "/0"},
		"letter case":         {"a: Enabled", "a: enabled", "/a"},
		"list order":          {"[a, b]", "[b, a]", "/0 /1"},
		"one inserted item":   {"[a, b, c]", "[a, x, b, c]", "/1"},
		"added and removed":   {"a: {x: 1}", "a: {z: 1}", "/a/x /a/z"},
		"list against scalar": {"a: [x]", "a: x", "/a"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := changedPaths(read(t, c.a), read(t, c.b)); got != c.want {
				t.Errorf("changes at %q, want %q", got, c.want)
			}
		})
	}
}

func TestParseEvensOutWhatMeansNothing(t *testing.T) {
	a, errA := Parse("AWSTemplateFormatVersion: 2010-09-09\nOutputs: {}\nResources: {A: {Type: T, Properties: {}, DependsOn: B}, B: {DependsOn: [Y, X]}}")
	b, errB := Parse("Resources: {A: {Type: T, DependsOn: [B]}, B: {DependsOn: [X, Y]}}")
	if errA != nil || errB != nil || a.Canonical() != b.Canonical() {
		t.Errorf("%s (%v) is not %s (%v)", a.Canonical(), errA, b.Canonical(), errB)
	}
}

func TestTransformed(t *testing.T) {
	for body, want := range map[string]bool{
		"Transform: AWS::Serverless-2016-10-31\nResources: {}": true,
		"Resources: {A: {Properties: [!Transform {Name: M}]}}": true,
		"Resources: {A: {Type: 'Acme::S3::Bucket::MODULE'}}":   true,
		"Resources: {A: {Properties: {Transform: upper}}}":     false,
	} {
		if parsed, err := Parse(body); err != nil || parsed.Transformed() != want {
			t.Errorf("%s: want Transformed = %v (error %v)", body, want, err)
		}
	}
}

func TestOutlineShowsOnlyTheCensoredCopy(t *testing.T) {
	outline := plain.Outline(read(t, "{a: x, b: {c: secret}, d: [y, secret]}"), read(t, "{a: x, b: masked, d: [y]}"))
	if got, want := outline.Text(), `{"a":"x","b":{"c":"?"},"d":["y","?"]}`; got != want {
		t.Errorf("shows %s, want %s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"Resources": {"A": {"Type": "T", "Properties": {"P": {"Fn::Join": ["", ["a", {"Ref": "Env"}]]}}}}}`)
	f.Add(evaluated + "  A: &a {Condition: Loop, Properties: {<<: {x: !Sub ['${a}${!b}', {a: !Select [0, !Split [',', !Ref Env]]}]}}}\n  B: *a")
	f.Add("Conditions: {C: !And x}\nResources: {A: !If [C], B: !FindInMap [], C: !Join [a], D: !Sub [], E: 0x1p9}")
	f.Fuzz(func(t *testing.T, body string) {
		parsed, err := Parse(body)
		if err != nil {
			return
		}
		again, err := Read(parsed.Canonical())
		if err == nil && again.Canonical() != parsed.Canonical() {
			t.Errorf("the canonical form is not stable:\n%s\n%s", parsed.Canonical(), again.Canonical())
		}
		if paths := changedPaths(parsed.Node, parsed.Node); paths != "" {
			t.Errorf("differs from itself at %s", paths)
		}
		evaluator := NewEvaluator(parsed, deployment)
		for name := range parsed.Get("Conditions").All() {
			evaluator.Condition(name)
		}
		Phrases(evaluator.Resolve(parsed.Node))
	})
}
