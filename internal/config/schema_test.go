package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/all"
	"driftsweep/internal/config/rules"
)

const schemaPath = "../../schemas/config.schema.json"

// asEditorReads converts YAML as an editor does before it applies a schema: dates stay text.
func asEditorReads(t *testing.T, text string) any {
	t.Helper()
	var value any
	text = regexp.MustCompile(`until: ([\d-]+)`).ReplaceAllString(text, `until: "$1"`)
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return property.Decode(string(data))
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	example := read(t, examplePath)
	uncommented := regexp.MustCompile(`(?m)^  # (\w+:|- |  \w)`).ReplaceAllString(example, "  $1")
	if len(parsed(t, uncommented).Scope.Tags) == 0 {
		t.Error("the example's commented settings were not turned on")
	}
	for _, text := range []string{
		"", example, uncommented, read(t, frozenPath), "scope:\nignore:\n",
		"colour: red", "version: 2", "scope: {regions: europe}", "scope: {accounts: '123'}", "scope: {role: 'a b'}",
		"presets: all", "checks: {other: true}", "ignore: [{stack: a}]", "ignore: [{reason: a}]",
		"ignore: [{stack: [], reason: a}]", "ignore: [{stack: a, reason: a, severity: low}]", "severity: [{stack: a}]",
		"ignore: [{reason: a, each: [{stack: a, expected: null, actual: 5}]}]", "ignore: [{reason: a, each: []}]",
		"ignore: [{stack: a, reason: a, each: [{}]}]", "ignore: [{reason: a, each: [{upTo: low}]}]", "ignore: [{stack: a, actual: [1], reason: a}]",
		"minSeverity: high", "minSeverity: loud", "ownerTag: team", "ownerTag: [a]", "owners: {name: a}", "owners: [{email: a@example.com}]",
		"owners: [{name: a, match: [{ous: r-ab12}, {tags: {team: a*}}], email: [a@example.com], slack: /driftsweep/a}]",
		"owners: [{name: a, teams: 'https://example.com/hook'}]", "owners: [{name: a, email: a}]", "owners: [{name: a, match: {regions: eu-west-1}}]",
		"fixWithinDays: {high: 0}", "fixWithinDays: {high: 7d}", "fixWithinDays: {urgent: 1}", "fixWithinDays: 7", "fixWithinDays:",
		"reveal: [{path: /A}]", "reveal: [{stack: a}]", "unreadable: [{type: a, reason: a}]", "unreadable: [{path: /A, reason: a}]",
	} {
		_, parseErr := Parse("f", []byte(text))
		if schemaErr := schema.Validate(asEditorReads(t, text)); (schemaErr == nil) != (parseErr == nil) {
			t.Errorf("%q:\nparser: %v\nschema: %v", text, parseErr, schemaErr)
		}
	}
}

func TestTheSchemaFollowsTheListOfChecks(t *testing.T) {
	published := read(t, schemaPath)
	switches := "$1"
	for _, name := range all.Checks.Names() {
		switches += fmt.Sprintf("\n        %q: {\"type\": \"boolean\"},", name)
	}
	kinds, _ := json.MarshalIndent(all.Checks.Kinds(), "          ", "  ")
	fresh := regexp.MustCompile(`(?s)("checks": \{.*?"properties": \{).*?(\n      \})`).ReplaceAllString(published, strings.TrimSuffix(switches, ",")+"$2")
	fresh = regexp.MustCompile(`\[\s*"modified",[^\]]*\]`).ReplaceAllLiteralString(fresh, string(kinds))
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(schemaPath, []byte(fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(published, fresh); diff != "" {
		t.Errorf("the schema is out of date; run UPDATE_GOLDEN=1 go test ./internal/config\n%s", diff)
	}
}

func TestTheSchemaListsEveryKeyAndChoice(t *testing.T) {
	schema := property.Decode(read(t, schemaPath))
	inSchema := func(paths ...string) (names []string) {
		for _, path := range paths {
			node := property.At(schema, property.SplitPath(path)...)
			if object, ok := node.(map[string]any); ok {
				names = slices.AppendSeq(names, maps.Keys(object))
				continue
			}
			property.Leaves(node, func(name string) { names = append(names, name) })
		}
		return names
	}
	// The parser lists what it accepts when it meets something like none of it.
	const odd = "zzzzzzzzzzzz"
	for text, want := range map[string][]string{
		odd + ": 1":                           inSchema("/properties"),
		"scope: {" + odd + ": 1}":             inSchema("/properties/scope/properties"),
		"owners: [{" + odd + ": 1}]":          inSchema("/$defs/owner/properties"),
		"owners: [{match: {" + odd + ": 1}}]": inSchema("/$defs/ownerMatch/properties"),
		"checks: {" + odd + ": 1}":            inSchema("/properties/checks/properties"),
		"ignore: [{" + odd + ": 1}]":          inSchema("/$defs/selectors/properties", "/$defs/terms/properties", "/$defs/ignoreRule/properties"),
		"unreadable: [{" + odd + ": 1}]":      inSchema("/$defs/unreadableRule/propertyNames/enum"),
		"reveal: [{" + odd + ": 1}]":          inSchema("/$defs/revealRule/propertyNames/enum"),
		"severity: [{" + odd + ": 1}]":        inSchema("/$defs/selectors/properties", "/$defs/severityRule/properties"),
		"severity: [{severity: " + odd + "}]": inSchema("/$defs/severityRule/properties/severity/enum"),
		"ignore: [{kind: " + odd + "}]":       inSchema("/$defs/kind/anyOf/0/enum"),
		"presets: " + odd:                     inSchema("/$defs/preset/enum"),
		"notify: " + odd:                      inSchema("/properties/notify/enum"),
	} {
		_, err := Parse("f", []byte(text))
		_, listed, _ := strings.Cut(err.Error(), "use one of ")
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(strings.SplitSeq(listed, ", "))); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestTheDocsAndExampleNameEveryPresetAndCheck(t *testing.T) {
	docs, example := read(t, "../../docs/reference/configuration.md"), read(t, examplePath)
	for _, name := range rules.PresetNames() {
		if !strings.Contains(docs, "`"+name+"`") || !strings.Contains(example, "- "+name) {
			t.Errorf("the preset %s is not described", name)
		}
	}
	for _, check := range all.Checks.Names() {
		if !strings.Contains(docs, "`"+string(check)+"`") {
			t.Errorf("the check %s is not described", check)
		}
	}
}
