package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
)

var newRule = drift.IgnoreRule{Match: drift.Match{Stack: []string{"new"}}, Reason: "ok"}

const newItem = "  - stack: new\n    reason: ok\n"

var layouts = []struct{ before, after string }{
	{"", "ignore:\n" + newItem},
	{"# mine", "# mine\n\nignore:\n" + newItem},
	{"---\nnotify: drift\n...\n", "---\nnotify: drift\n\nignore:\n" + newItem + "...\n"},
	{"ignore: []\n", "ignore:\n" + newItem},
	{"ignore: ~ # none: []\nnotify: drift\n", "ignore: # none: []\n" + newItem + "notify: drift\n"},
	{"ignore:\n\n# when\nnotify: drift\n", "ignore:\n" + newItem + "\n# when\nnotify: drift\n"},
	{"ignore:\n  - {stack: a, reason: b} # why\n  # - later\n\nnotify: drift", "ignore:\n  - {stack: a, reason: b} # why\n  # - later\n" + newItem + "\nnotify: drift"},
	{"ignore:\n- stack: a\n  reason: |\n    b\n    # c", "ignore:\n- stack: a\n  reason: |\n    b\n    # c\n- stack: new\n  reason: ok\n"},
	{"  notify: drift\n", "  notify: drift\n\n  ignore:\n    - stack: new\n      reason: ok\n"},
	{"ignore: [{stack: [a], reason: 'b]'}] # [c]\n", "ignore: [{stack: [a], reason: 'b]'}, {stack: new, reason: ok}] # [c]\n"},
	{"{\n  \"version\": 1\n}\n", "{\n  \"version\": 1, \"ignore\": [{\"stack\": \"new\", \"reason\": \"ok\"}]\n}\n"},
	{`{"ignore": []}`, `{"ignore": [{"stack": "new", "reason": "ok"}]}`},
	{"\uFEFFnotify: drift\r\n", "\uFEFFnotify: drift\r\n\r\nignore:\r\n  - stack: new\r\n    reason: ok\r\n"},
	{"ignore: [{reason: \xe9\xe9\xe9é, stack: a}]", "ignore: [{reason: \xe9\xe9\xe9é, stack: a}, {stack: new, reason: ok}]"},
	{"# caf\xe9\n", "# caf\xe9\n\nignore:\n" + newItem},
}

func appended(t *testing.T, text string, rules ...drift.IgnoreRule) string {
	t.Helper()
	data, err := AppendIgnore([]byte(text), rules)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return string(data)
}

func TestAppendKeepsTheLayoutAndAddsARuleOnce(t *testing.T) {
	for _, layout := range layouts {
		got := appended(t, layout.before, newRule, newRule)
		if diff := cmp.Diff(layout.after, got) + cmp.Diff(got, appended(t, got, newRule)); diff != "" {
			t.Errorf("%q: %s", layout.before, diff)
		}
	}
}

func TestAppendRenewsARuleThatEndsSooner(t *testing.T) {
	const file = "ignore:\n  - {stack: new, reason: old, until: 2030-01-01}\n"
	for until, want := range map[string]int{"2029-01-01": 1, "2030-01-01": 1, "2031-01-01": 2, "": 2} {
		rule := newRule
		rule.Until = until
		if got := len(parsed(t, appended(t, file, rule)).Rules.Ignore); got != want {
			t.Errorf("until %q: %d rules, want %d", until, got, want)
		}
	}
}

func TestAppendedTextReadsBackExactly(t *testing.T) {
	example := read(t, examplePath)
	var accounts []string
	for i := range 40 {
		accounts = append(accounts, fmt.Sprintf("%012d", i))
	}
	for _, reason := range []string{"no", "1e3", "a: b # c", `"it's" \n`, "two\nlines\n  - stack: '*'", "🙂\u2028\x1b", "*a", "null"} {
		want := drift.IgnoreRule{Match: drift.Match{Account: accounts, Path: []string{`/A/\*`, "/B c"}}, Reason: reason, Until: "2030-01-01"}
		text := appended(t, example, want)
		ignore := parsed(t, text).Rules.Ignore
		ignore[len(ignore)-1].Line = 0
		if diff := cmp.Diff(want, ignore[len(ignore)-1]); diff != "" || !strings.HasPrefix(text, example) {
			t.Errorf("%q: %s", reason, diff)
		}
	}
}

func TestAppendRefusesABadFileOrRule(t *testing.T) {
	if _, err := AppendIgnore([]byte("colour: red"), []drift.IgnoreRule{newRule}); err == nil {
		t.Error("a bad file was extended")
	}
	if _, err := AppendIgnore(nil, []drift.IgnoreRule{{Reason: "no selector"}}); err == nil {
		t.Error("a rule that hides everything was added")
	}
}
