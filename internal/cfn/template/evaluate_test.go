package template

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const evaluated = `
Parameters:
  Env: {Type: String}
  Zones: {Type: CommaDelimitedList}
  Secret: {Type: String, Default: never-used}
Mappings:
  Sizes: {prod: {Host: large}}
Conditions:
  Prod: !Equals [!Ref Env, prod]
  Test: !Not [!Condition Prod]
  Open: !Equals [!Ref Secret, x]
  Either: !Or [!Condition Open, !Condition Prod]
  Both: !And [!Condition Prod, !Condition Open]
  Neither: !And [!Condition Test, !Condition Open]
  Loop: !Not [!Condition Loop]
  Lost: !Equals ['caf?', café]
Resources:
  Entry: {Type: "AWS::SSM::Parameter", Properties: {Name: !Sub "/${Env}/own"}}
`

var deployment = Environment{
	Partition: "aws-cn", Account: "111111111111", Region: "cn-north-1", StackName: "app",
	Parameters: map[string]string{"Env": "prod", "Zones": "a, b"},
	Exports:    map[string]string{"prod-name": "/shared/db"},
}

func evaluator(t *testing.T, body string) *Evaluator {
	t.Helper()
	parsed, err := Parse(body)
	if err != nil {
		t.Fatal(err)
	}
	return NewEvaluator(parsed, deployment)
}

func TestResolve(t *testing.T) {
	for expression, want := range map[string]string{
		"!Sub '${AWS::Partition} ${AWS::AccountId} ${AWS::Region} ${AWS::StackName} ${AWS::URLSuffix}'": `"aws-cn 111111111111 cn-north-1 app amazonaws.com.cn"`,

		"!Sub '${!Env} ${Env} ${'":                                        `"${Env} prod ${"`,
		"!Sub ['${Env}/x', {Env: {Fn::ImportValue: !Sub '${Env}-name'}}]": `"/shared/db/x"`,
		"!Join ['-', !Ref Zones]":                                         `"a-b"`,
		"!Select [1, !Split ['/', x/y]]":                                  `"y"`,
		"!Select [0, [known, !Ref Secret]]":                               `"known"`,
		"!FindInMap [Sizes, !Ref Env, Host]":                              `"large"`,
		"[!If [Prod, a, b], !If [Test, c, !Ref 'AWS::NoValue']]":          `["a"]`,
		"!Ref Entry": `"/prod/own"`,

		"!Ref Secret":                        `{"Ref":"Secret"}`,
		"!ImportValue other":                 `{"Fn::ImportValue":"other"}`,
		"!Select [2, [a, b]]":                `{"Fn::Select":["2",["a","b"]]}`,
		"!FindInMap [Sizes, test, Host]":     `{"Fn::FindInMap":["Sizes","test","Host"]}`,
		"!If [Open, !Ref Env, b]":            `{"Fn::If":["Open","prod","b"]}`,
		"!Join [',', [a, !If [Open, b, c]]]": `{"Fn::Join":[",",["a",{"Fn::If":["Open","b","c"]}]]}`,

		"!Sub 'a-${Env}-${Db.Port}'":                                 `{"Fn::Join":["",["a-prod-",{"Fn::GetAtt":"Db.Port"}]]}`,
		"!Join ['-', [a, !Join ['-', [!Ref Env, !GetAtt Db.Port]]]]": `{"Fn::Join":["",["a-prod-",{"Fn::GetAtt":"Db.Port"}]]}`,
	} {
		if got := evaluator(t, evaluated).Resolve(read(t, expression)).Canonical(); got != want {
			t.Errorf("%s\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestConditions(t *testing.T) {
	e := evaluator(t, evaluated)
	for name, want := range map[string]Truth{
		"Prod": Yes, "Test": No, "Open": Unknown, "Either": Yes, "Both": Unknown, "Neither": No,
		"Loop": Unknown, "Lost": Unknown, "Undeclared": Unknown,
	} {
		if got := e.Condition(name); got != want {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
	}
}

func TestUsedSkipsBranchesThatAreOff(t *testing.T) {
	e := evaluator(t, evaluated)
	e.Resolve(read(t, "!If [Test, !Ref Secret, !Ref Zones]"))
	if e.Used("Secret") || !e.Used("Zones") {
		t.Errorf("Secret used: %v, Zones used: %v", e.Used("Secret"), e.Used("Zones"))
	}
}

func TestPhrases(t *testing.T) {
	resolved := evaluator(t, evaluated).Resolve(read(t, "{a: [!Base64 {Fn::Sub: 'x${Secret}y'}], b: !If [Open, p, !Ref Secret]}"))
	want := []Phrase{
		{[]string{"a", "0"}, "x" + Hole + "y", true},
		{[]string{"b", "0"}, "Open", false},
		{[]string{"b", "1"}, "p", false},
	}
	if diff := cmp.Diff(want, Phrases(resolved)); diff != "" {
		t.Error(diff)
	}
}

func TestEvaluationIsBounded(t *testing.T) {
	doubling := "x"
	for range 50 {
		doubling = fmt.Sprintf("!Sub ['${a}${a}', {a: %s}]", doubling)
	}
	for name, properties := range map[string]string{"doubling": doubling, "own name": "!Ref A"} {
		e := evaluator(t, "Resources: {A: {Type: 'AWS::SSM::Parameter', Properties: {Name: "+properties+"}}}")
		e.Resolve(read(t, "!Ref A"))
		if err := e.Err(); err == nil || !strings.Contains(err.Error(), "too complex") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}
