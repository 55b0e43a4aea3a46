package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestFaultyOwnersNameTheirCause(t *testing.T) {
	crowded := "owners:\n"
	for i := range ownersOfAnAddress + 1 {
		crowded += fmt.Sprintf("  - {name: t%d, email: all@example.com}\n", i)
	}
	for text, want := range map[string]string{
		"owners:\n  payments: {email: a@example.com}":                `must be a list: start each team with "- name: "`,
		"owners: [{email: a@example.com}]":                           "needs a name",
		"owners:\n- name: a\n- name: a":                              `f:3: the owner "a" is already at line 2`,
		"owners: [{name: a, email: 'a@example.com, b@example.com'}]": "give several separately",
		"owners: [{name: a, slack: 'https://example.com/s3cr3t'}]":   "never the URL itself",
		"owners: [{name: a, match: {stack: web}}]":                   `did you mean "stacks"`,
		"owners: [{name: a, match: {accounts: [123]}}]":              "an account id has 12",
		"owners: [{name: a, minSeverity: urgent}]":                   "is not a severity",
		"owners: [{name: a, stacks: web}]":                           `it belongs under "match:"`,
		"owners: [{name: a, match: {regions: eu-west-1}}]":           "use one of stacks,",
		crowded: "f:12: all@example.com is in over 10 owners",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func TestAFaultyFileTellsNoOwnerAndHasNoFloor(t *testing.T) {
	if file := Salvage([]byte("ownerTag: team\nminSeverity: high\nowners: [{name: a}]\nignore: [{stack: a}]")); file.Ownership.On() || file.MinSeverity != "" {
		t.Errorf("salvaged %+v", file)
	}
}
