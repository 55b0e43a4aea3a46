package rules

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
)

var today = time.Date(2030, 6, 15, 23, 59, 0, 0, time.UTC)

func finding(paths ...string) drift.Finding {
	f := drift.NewFinding(drift.Place{Account: "012345678901", Region: "eu-west-1", Stack: "shop"}, drift.Modified, "Web")
	f.ResourceType, f.Severity, f.Why = "AWS::ECS::Service", drift.Medium, "changed"
	for _, path := range paths {
		f.Differences = append(f.Differences, drift.Difference{Path: path, Severity: drift.Medium, Why: "changed", Fingerprint: "print" + path})
	}
	return f
}

func compiled(t *testing.T, r drift.Rules) *Set {
	t.Helper()
	set, err := Compile(r, today)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func hides(t *testing.T, m drift.Match, f drift.Finding) bool {
	t.Helper()
	kept, _ := compiled(t, drift.Rules{Ignore: []drift.IgnoreRule{{Match: m, Reason: "fine"}}}).Apply(f)
	return kept == nil
}

func TestEverySelectorMustMatch(t *testing.T) {
	f := finding("/Tags")
	f.StackSet = "base"
	all := drift.Match{
		Account: []string{"9*", "0123*"}, Region: []string{"eu-*"}, StackSet: []string{"base"}, Stack: []string{"shop"},
		Type: []string{"AWS::ECS::*"}, LogicalID: []string{"Web"}, Kind: []string{"modified"}, Path: []string{"/Tags"},
		Fingerprint: []string{"print/Tags"},
	}
	if !hides(t, all, f) {
		t.Error("a matching rule hid nothing")
	}
	for i, selector := range Selectors(&all) {
		changed := all
		*Selectors(&changed)[i].Patterns = []string{"other"}
		if hides(t, changed, f) {
			t.Errorf("%s was not checked", selector.Key)
		}
	}
	if hides(t, drift.Match{StackSet: []string{"*"}}, finding("/Tags")) {
		t.Error("stackSet * hid an ordinary stack")
	}
}

func TestPaths(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"/Tags", "/Tags/0/Value", true},
		{"Tags/", "/Tags", true},
		{"/Tags", "/TagSpecifications", false},
		{"/Tags/*", "/Tags", false},
		{"/Rules/*/Name", "/Rules/3/Name", true},
		{"/Rules/*/Name", "/Rules/3/Action/Name", false},
		{"/Rules/*/Name", "/Rules/3", false},
		{"**/Name", "/Rules/3/Action/Name", true},
		{"**/Name", "/Name", true},
		{"**/Name", "/HostName", false},
	} {
		if got := hides(t, drift.Match{Path: []string{c.pattern}}, finding(c.path)); got != c.want {
			t.Errorf("%s hiding %s: got %t", c.pattern, c.path, got)
		}
	}
	deleted := finding()
	deleted.Kind = drift.Deleted
	if hides(t, drift.Match{Path: []string{"**"}}, deleted) || !hides(t, drift.Match{Stack: []string{"shop"}}, deleted) {
		t.Error("a deletion must be hidden by a rule without a path, and only by that")
	}
}

func TestApplySplitsAndRatesAgain(t *testing.T) {
	build := func() drift.Finding {
		f := finding("/Role", "/DesiredCount", "/Cpu", "/TaskDefinition")
		f.Severity, f.Differences[0].Severity = drift.Critical, drift.Critical
		f.Differences[1].Preset = "autoscaling"
		f.Differences[3].Preset, f.Differences[3].Severity = "blue-green", drift.Low
		return f
	}
	set := compiled(t, drift.Rules{
		Presets: []string{"autoscaling"},
		Ignore:  []drift.IgnoreRule{{Match: drift.Match{Path: []string{"/Role"}}, Reason: "moving", Until: "2030-06-15"}},
		Severity: []drift.SeverityRule{
			{Match: drift.Match{Path: []string{"/Cpu"}}, Severity: drift.High, Reason: "costly"},
			{Match: drift.Match{Path: []string{"/C*"}}, Severity: drift.Low},
		},
	})
	f := build()
	kept, suppressed := set.Apply(f)
	var got []string
	for _, part := range append(suppressed, *kept) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%s|%d", part.SuppressedBy, part.Reason, part.Severity, part.Why, len(part.Differences)))
	}
	want := []string{
		"rule|moving (until 2030-06-15)|critical|changed|1",
		"preset|the autoscaling preset is on|medium|changed|1",
		"||high|rated high by a rule: costly|2",
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(build(), f); diff != "" {
		t.Error(diff)
	}
	if notes := set.Notes(true); len(notes) > 0 {
		t.Errorf("a rule behind another counts as unused: %v", notes)
	}
}

func TestLoweringOneDifferenceKeepsTheRatingOfAnUnratedOne(t *testing.T) {
	f := finding("/A", "/B")
	f.Severity, f.Differences[0].Severity, f.Differences[1].Severity = drift.High, "", ""
	set := compiled(t, drift.Rules{Severity: []drift.SeverityRule{{Match: drift.Match{Path: []string{"/A"}}, Severity: drift.Low}}})
	if kept, _ := set.Apply(f); kept.Severity != drift.High {
		t.Errorf("got %s", kept.Severity)
	}
}

func TestExpiredAndUnusedRulesAreMentioned(t *testing.T) {
	set := compiled(t, drift.Rules{Ignore: []drift.IgnoreRule{
		{Match: drift.Match{Stack: []string{"shop"}}, Reason: "sale", Until: "2030-06-14", Line: 3},
		{Match: drift.Match{Stack: []string{"gone"}}, Reason: "old", Line: 7},
	}})
	if kept, _ := set.Apply(finding()); kept == nil {
		t.Error("an expired rule applied")
	}
	want := []drift.Note{
		{Code: NoteExpired, Warning: true, Text: `The ignore rule at line 3 ("sale") expired after 2030-06-14 and no longer applies. Remove it or extend it.`},
		{Code: NoteUnused, Text: `The ignore rule at line 7 ("old") matches nothing.`},
	}
	if diff := cmp.Diff(want, set.Notes(true)) + cmp.Diff(want[:1], set.Notes(false)); diff != "" {
		t.Error(diff)
	}
	if inForce := set.InForce().Ignore; len(inForce) != 1 || inForce[0].Line != 7 {
		t.Errorf("in force: %v", inForce)
	}
}

func TestCompileRefuses(t *testing.T) {
	shop := drift.Match{Stack: []string{"shop"}}
	for want, r := range map[string]drift.Rules{
		"not a preset":   {Presets: []string{"everything"}},
		"every finding":  {Ignore: []drift.IgnoreRule{{Reason: "x"}}},
		"needs a reason": {Ignore: []drift.IgnoreRule{{Match: shop}}},
		"not a date":     {Ignore: []drift.IgnoreRule{{Match: shop, Reason: "x", Until: "soon"}}},
		"valid glob":     {Ignore: []drift.IgnoreRule{{Match: drift.Match{Path: []string{"["}}, Reason: "x"}}},
		"not a severity": {Severity: []drift.SeverityRule{{Match: shop, Severity: "dire"}}},
	} {
		if _, err := Compile(r, today); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// estate has one finding for each combination of account, Region, stack, resource and path.
func estate() []drift.Finding {
	var all []drift.Finding
	for i := range 3 * 2 * 3 * 2 * 2 {
		f := finding([]string{"/Env/*", "/Env/A"}[i%2])
		f.LogicalID, f.Region = []string{"Web", "Job"}[i/2%2], []string{"eu-west-1", "us-east-1"}[i/4%2]
		f.Account, f.Stack = fmt.Sprintf("%012d", i/8%3), []string{"shop", "shop-2", "instance"}[i/24]
		if f.Stack == "instance" {
			f.StackSet, f.Stack = "base", "StackSet-base-"+f.Account+f.Region
		}
		all = append(all, f)
	}
	return all
}

func TestNarrowestHidesTheGivenFindingsAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	all := estate()
	for range 100 {
		order, count := random.Perm(len(all)), 1+random.IntN(len(all))
		var chosen []drift.Finding
		for _, i := range order[:count] {
			chosen = append(chosen, all[i])
		}
		set := compiled(t, drift.Rules{Ignore: Narrowest(chosen, drift.IgnoreRule{Reason: "fine"})})
		for n, i := range order {
			if kept, _ := set.Apply(all[i]); (kept == nil) != (n < count) {
				t.Fatalf("hidden is %t for %+v", kept == nil, all[i])
			}
		}
	}
}

func TestNarrowestWritesOneRuleForAStackSet(t *testing.T) {
	var group []drift.Finding
	for _, f := range estate() {
		if f.StackSet != "" && f.LogicalID == "Web" && f.Differences[0].Path == "/Env/*" {
			f.Fingerprint = "c-1"
			group = append(group, f)
		}
	}
	want := []drift.IgnoreRule{{Reason: "fine", Until: "2031-01-01", UpTo: drift.Medium, Match: drift.Match{
		Account: []string{"000000000000", "000000000001", "000000000002"}, Region: []string{"eu-west-1", "us-east-1"},
		StackSet: []string{"base"}, Type: []string{"AWS::ECS::Service"}, LogicalID: []string{"Web"},
		Kind: []string{"modified"}, Path: []string{`/Env/\*`}, Fingerprint: []string{"c-1"},
	}}}
	if diff := cmp.Diff(want, Narrowest(group, drift.IgnoreRule{Reason: "fine", Until: "2031-01-01"})); diff != "" {
		t.Error(diff)
	}
}

func TestUpToGoesByTheSeverityThatTheReportShows(t *testing.T) {
	f := drift.NewFinding(drift.Place{Stack: "web"}, drift.Modified, "Role")
	f.Differences = []drift.Difference{{Path: "/Policies", Severity: drift.High}}
	ignore := []drift.IgnoreRule{{Match: drift.Match{Stack: []string{"web"}}, UpTo: drift.Low, Reason: "noise"}}
	lowered := []drift.SeverityRule{{Match: drift.Match{Stack: []string{"web"}}, Severity: drift.Low}}
	for hidden, all := range map[bool]drift.Rules{false: {Ignore: ignore}, true: {Ignore: ignore, Severity: lowered}} {
		set, err := Compile(all, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if kept, _ := set.Apply(f); (kept == nil) != hidden {
			t.Errorf("with %d severity rules, kept %+v", len(all.Severity), kept)
		}
	}
}
