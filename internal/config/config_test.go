package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

const (
	examplePath = "../../examples/driftsweep.yaml"
	frozenPath  = "../../testdata/formats/v1/config.yaml"
)

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parsed(t *testing.T, text string) File {
	t.Helper()
	file, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return file
}

func TestVersion1IsReadWhole(t *testing.T) {
	list := strings.Fields
	want := File{
		Scope: drift.Scope{
			Regions: list("us-east-1 all"), Stacks: list("app-*"), StackSets: list("baseline"), Exclude: list("*-sandbox"),
			Tags: list("environment=prod* owner"), Org: true, OUs: list("ou-ab12-cdef3456 r-ab12"),
			Accounts: list("012345678901 111122223333"), Role: "drift-reader", Direct: true, DelegatedAdmin: true,
		},
		Notify:     drift.NotifyDrift,
		SkipChecks: drift.SkippedChecks{"attribution", "diverged-instance", "missing-reference", "stale-reference", "unapplied-init"},
		Rules: drift.Rules{
			Presets:  list("autoscaling minor-versions blue-green service-added ssm-values"),
			Severity: []drift.SeverityRule{{Match: drift.Match{Type: list("AWS::IAM::*")}, Severity: drift.Critical, Reason: "Audited", Line: 27}},
			Ignore: []drift.IgnoreRule{{Reason: "Tagged by the cost tool", Until: "2030-01-31", Line: 31, Match: drift.Match{
				Account: list("000000000042"), Region: list("eu-*"), StackSet: list("baseline"), Stack: list("StackSet-baseline-*"),
				Type: list("AWS::S3::Bucket"), LogicalID: list("Logs Archive"), Kind: list("modified"), Path: list("/Tags"),
				Fingerprint: list("0123456789abcdef"),
			}}},
		},
	}
	text := read(t, frozenPath)
	for name, saved := range map[string]string{
		"as it is":     text,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
	} {
		if diff := cmp.Diff(want, parsed(t, saved)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOtherWaysToSayTheSame(t *testing.T) {
	for text, same := range map[string]string{
		"# nothing yet\n": "",
		"---\nscope:\nnotify:\nignore: []\npresets: ~\n...\n---\n": "",
		"notify: Always\nchecks: {dependents: Off}":                "notify: always\nchecks: {dependents: false}",
		"scope: {accounts: 0123-4567-8901, tags: [a=b]}":           "scope: {accounts: ['012345678901'], tags: {a: b}}",
		"ignore: [{stack: a, reason: x, until: 2030/1/5}]":         "ignore: [{stack: a, reason: x, until: 2030-01-05}]",
		"ignore: [&r {stack: a, reason: x}, {<<: *r, stack: b}]":   "ignore: [{stack: a, reason: x}, {stack: b, reason: x}]",
	} {
		if diff := cmp.Diff(parsed(t, same), parsed(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

// refused maps a faulty file to the start of its error, after the name, with … for any text.
var refused = map[string]string{
	"\nignroe: []":                                          `2: unknown key "ignroe" in the file: did you mean "ignore"?`,
	"scope:\n  stack_sets: a":                               `2: unknown key…did you mean "stackSets"?`,
	"scope:\n  colour: a":                                   `2: unknown key…use one of regions, stacks`,
	"notify: drift\nnotify: always":                         `2: "notify" is already set at line 1`,
	"notify: drift\n---\nnotify: always":                    "2: a second YAML document",
	"notify: {colour: red}":                                 `1: the notify mode must be a single value, but has the key "colour" under it`,
	"notify:\n  presets: a":                                 `2: the notify mode…the key "presets" under it: it belongs at the top level`,
	"notify: [drift, always]":                               "1: the notify mode must be a single value, not a list",
	"scope:\n  stacks: {web,api}":                           "2: stacks must be a single value: put quotes",
	"direct: true":                                          `1: unknown key "direct" in the file: it belongs under "scope:"`,
	"scope:\n  ignore: []":                                  `2: unknown key "ignore" in scope: it belongs at the top level`,
	"version: 2":                                            "1: version…upgrade driftsweep",
	"- stack: a":                                            `1: the file must be "key: value" lines`,
	"presets: [autoscale]":                                  `1: "autoscale" is not a preset: did you mean "autoscaling"?`,
	"checks:\n  dependents: maybe":                          "2: dependents must be true or false",
	"scope:\n  accounts:\n  - 12345678901":                  "3: accounts: 12345678901 has 11 digits",
	"scope:\n  regions: us-east-1, eu-west-1":               "2: regions:…give several separately",
	"scope:\n  stacks: a, b":                                "2: stacks:…no spaces or commas",
	"scope:\n  stacks: !prod":                               "2: stacks starts with !",
	"scope:\n  role: arn:aws:iam::1:role/a":                 "2: role:…not an ARN",
	"scope:\n  ous: Production":                             "2: ous:…ou-ab12",
	"scope:\n  org: true\n  exclude: *-dev\n  direct: true": "3: this is not valid YAML…put quotes around a glob",
	"notify: 'drift\nversion: 1\n":                          "1: this is not valid YAML",
	"notify: drift\nversion\npresets: []\n":                 "2: this is not valid YAML",
	"notify: drift\nversion: \x01\n":                        "2: this is not valid YAML",
	"scope:\n  role: a\n\torg: true":                        "3: this is not valid YAML…not tabs",
	"scope:\n\torg: true":                                   "2: this is not valid YAML…not tabs",
	"version:\u00a01\nnotify: drift":                        "1: this line has a no-break space",
	"```yaml\nnotify: drift\n```":                           "1: this is not valid YAML…Markdown fence",
	"ignore:\n  - stack: a\n    reason: x\n   path: /A\nnotify: drift": "4: this is not valid YAML",
	"ignore:\n  - stack: a\n    reason: see: this":                     "3: this is not valid YAML…put quotes around text",
	"ignore:\n  stack: a":                                     "2: ignore must be a list of rules",
	"ignore:\n  - stack: a":                                   "2: an ignore rule needs a reason",
	"ignore:\n  - reason: x":                                  "2: an ignore rule with no selector",
	"ignore:\n  - {stack: [], type: a, reason: x}":            "2: stack has no value",
	"ignore:\n  - {stack: a, reason: x, expires: 2030-01-01}": `2: unknown key…did you mean "until"?`,
	"ignore:\n  - {stack: a, reason: x, until: 01/02/2030}":   "2: until:…YYYY-MM-DD",
	"ignore:\n  - {stack: a, reason: x, until: 2030-02-30}":   "2: until:…not a date",
	"ignore:\n  - {account: 1234, reason: x}":                 "2: account: 1234 has 4 digits",
	"ignore:\n  - {kind: removed, reason: x}":                 "2: kind:…not a kind of finding",
	"ignore:\n  - {path: Tags.0.Value, reason: x}":            "2: path:…write it as /Tags/0/Value",
	"ignore:\n  - {path: /A, kind: deleted, reason: x}":       "2: an ignore rule with a path never matches a deletion",
	"ignore:\n  - {logicalId: 'a[', reason: x}":               "2: logicalId:…not a valid glob",
	"severity:\n  - {stack: a}":                               "2: a severity rule needs a severity",
	"notify: x\npresets: y":                                   "1: …\nf.yaml:2: ",
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	for text, want := range refused {
		pattern := regexp.MustCompile("^f.yaml:" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*"))
		if _, err := Parse("f.yaml", []byte(text)); err == nil || !pattern.MatchString(err.Error()) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAStrayByteWarnsAndSpoilsNoRule(t *testing.T) {
	file := parsed(t, "ignore:\n  - {path: /Tags/café, reason: x}\n# na\xefve\n")
	if file.Rules.Ignore[0].Path[0] != "/Tags/café" || !strings.HasPrefix(file.Warning, "f.yaml: line 3 has a byte that is not UTF-8") {
		t.Errorf("got %+v", file)
	}
}

func TestSalvage(t *testing.T) {
	const good = "scope:\n  regions: eu-west-1\nseverity:\n  - {stack: a, severity: low}\n"
	for name, fault := range map[string]string{
		"an unknown section":  "colour: red\nignore:\n  - {stack: a, reason: x}\n",
		"a bad section":       "presets: [autoscaling, nonsense]\n",
		"a repeated section":  "notify: drift\nnotify: always\n",
		"YAML that is broken": "ignore:\n  - stack: *-dev\n",
	} {
		if diff := cmp.Diff(parsed(t, good), Salvage([]byte(good+fault))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAFaultyScopeNeverLocksWhatItMayHaveProtected(t *testing.T) {
	core := []string{"core-*"}
	for text, want := range map[string]drift.Scope{
		"scope:\n  regions: europe\n  exclude: [core-*, 'a[']\n  tags: {a: 'b['}": {Exclude: core},
		"scope:\n  exclude: core-*\n  stacks: *-dev\n  org: true":                 {Exclude: core, Org: true},
		"scope:\n  exclude: core-*\nscope:\n  org: true":                          {Exclude: core, Org: true},
		"scope:\n  org: true\nexclude: core-*":                                    {Org: true},
		"scope:\n  direct: ture":                                                  {},
		"scoep:\n  exclude: core-*":                                               {},
		"scope:\n\texclude: core-*":                                               {},
		"\x00\x00binary":                                                          {},
	} {
		want.Direct = true
		if diff := cmp.Diff(want, Salvage([]byte(text)).Scope); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestValidateScope(t *testing.T) {
	good := parsed(t, read(t, frozenPath)).Scope
	good.Regions = append(good.Regions, "us-gov-west-1", "eusc-de-east-1")
	if err := ValidateScope(good); err != nil {
		t.Error(err)
	}
	for _, scope := range []drift.Scope{
		{Regions: []string{"us-east-1a"}}, {Accounts: []string{"123"}}, {OUs: []string{"o-abc"}}, {Role: "a b"},
		{Stacks: []string{"["}}, {StackSets: []string{""}}, {Exclude: []string{"a,b"}}, {Tags: []string{"=a"}},
	} {
		if ValidateScope(scope) == nil {
			t.Errorf("%+v passed", scope)
		}
	}
}

// FuzzParse checks that a file is either refused with a line, or usable and extendable.
func FuzzParse(f *testing.F) {
	f.Add([]byte(read(f, examplePath)))
	f.Add([]byte(read(f, frozenPath)))
	for text := range refused {
		f.Add([]byte(text))
	}
	for _, layout := range layouts {
		f.Add([]byte(layout.before))
	}
	located := regexp.MustCompile(`^f:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("f", data)
		if err != nil {
			if file = Salvage(data); !located.MatchString(err.Error()) || len(file.Rules.Ignore) > 0 {
				t.Fatalf("got %v and salvaged %+v", err, file)
			}
		}
		if _, err := rules.Compile(file.Rules, time.Time{}); err != nil || ValidateScope(file.Scope) != nil {
			t.Fatalf("%+v is not usable: %v, %v", file, err, ValidateScope(file.Scope))
		}
		if edited, err := AppendIgnore(data, []drift.IgnoreRule{newRule}); err == nil {
			if after, err := Parse("f", edited); err != nil || len(after.Rules.Ignore) == 0 {
				t.Fatalf("appending gave %q: %v", edited, err)
			}
		}
	})
}
