package group_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/testkit/sample"
)

// copyOf is the nth copy of a resource. Its values are templates for what each copy has of its own.
func copyOf(n int, expected, actual string) drift.Finding {
	p := sample.Instance(n, []string{"us-east-1", "eu-west-1", "ap-south-1"}[n%3], "baseline")
	random := fmt.Sprintf("K7Q%09d", n)
	own := strings.NewReplacer("{account}", p.Account, "{region}", p.Region, "{stack}", p.Stack, "{stackId}", p.StackID,
		"{name}", "jobs-"+random, "{sibling}", p.Stack[:25]+"-Role-"+random,
		"{bucket}", strings.ToLower(p.Stack[:20]+"-Logs-"+random), "{sg}", fmt.Sprintf("sg-%017x", n))
	f := sample.Finding(p, drift.Modified, "Queue", "AWS::SQS::Queue",
		sample.Change("/Policy", own.Replace(expected), own.Replace(actual), drift.Medium, ""))
	f.PhysicalID = own.Replace("https://sqs.{region}.amazonaws.com/{account}/{name}")
	return f
}

func TestTheSameChangeInEveryAccountIsOneGroup(t *testing.T) {
	for _, values := range [][2]string{
		{"20", "120"},
		{"arn:aws:iam::{account}:root", "*"},
		{"{region}a", "{region}b"},
		{"/logs/{stack}/app", "null"},
		{`{"Owner":"{stackId}"}`, "{}"},
		{"arn:aws:sqs:{region}:{account}:{name}", "*"},
		{"https://sqs.{region}.amazonaws.com/{account}/{name}", ""},
		{"arn:aws:iam::{account}:role/{sibling}", "null"},
		{"arn:aws:s3:::{bucket}/*", "*"},
		{`{"Source":"{sg}","Port":443}`, `{"Source":"{sg}","Port":22}`},
	} {
		var findings []drift.Finding
		for n := range 400 {
			findings = append(findings, copyOf(n, values[0], values[1]))
		}
		groups := group.Findings(findings)
		if g := groups[0]; len(groups) != 1 || len(g.Findings) != 400 || len(g.Accounts) != 400 || len(g.Regions) != 3 {
			t.Errorf("%q: %d groups, the first in %d accounts and %d Regions", values, len(groups), len(g.Accounts), len(g.Regions))
		}
	}
}

func TestWhatTellsChangesApart(t *testing.T) {
	type edit func(f *drift.Finding, n int)
	difference := func(change func(d *drift.Difference, n int)) edit {
		return func(f *drift.Finding, n int) { change(&f.Differences[0], n) }
	}
	actual := func(values ...string) edit {
		return difference(func(d *drift.Difference, n int) { d.Actual = values[n] })
	}
	inStacks := func(names []string, values ...string) edit {
		return func(f *drift.Finding, n int) { f.Stack, f.Differences[0].Actual = names[n], values[n] }
	}
	deleted := func(sets ...string) edit {
		return func(f *drift.Finding, n int) { f.Kind, f.Differences, f.StackSet = drift.Deleted, nil, sets[n] }
	}
	first := copyOf(0, "", "").Account
	for name, c := range map[string]struct {
		edit   edit
		groups int
	}{
		"another value":                   {actual("120", "121"), 2},
		"own account and someone else's":  {actual(first, first), 2},
		"a number that holds the account": {actual("9"+first, "9"+copyOf(1, "", "").Account), 2},
		"a typed placeholder":             {actual(first, "<account>"), 2},
		"two attached security groups":    {actual("sg-0a1b2c3d", "sg-0a1b2c3e"), 2},
		"a stack's name inside a word":    {inStacks([]string{"read", "write"}, "readonly", "writeonly"), 2},
		"long words after a stack's name": {inStacks([]string{"app", "app"}, "app-queue-notifications", "app-queue-transactions"), 2},
		"another resource":                {func(f *drift.Finding, n int) { f.LogicalID += fmt.Sprint(n) }, 2},
		"another type":                    {func(f *drift.Finding, n int) { f.ResourceType += fmt.Sprint(n) }, 2},
		"another kind":                    {func(f *drift.Finding, n int) { f.Kind = all.Checks.Kinds()[n] }, 2},
		"another rule of a list":          {difference(func(d *drift.Difference, n int) { d.Path = fmt.Sprint("/Rules/", n) }), 2},
		"an item added at another index":  {difference(func(d *drift.Difference, n int) { d.Path, d.Type = fmt.Sprint("/Tags/", n), drift.Add }), 1},
		"two secrets":                     {difference(func(d *drift.Difference, n int) { d.Masked, d.Fingerprint = true, fmt.Sprint(n) }), 2},
		"one secret":                      {difference(func(d *drift.Difference, _ int) { d.Masked, d.Fingerprint = true, "same" }), 1},
		"values that part after the cut":  {difference(func(d *drift.Difference, n int) { d.Cut, d.Fingerprint = true, fmt.Sprint(n) }), 2},
		"fingerprints of visible values":  {difference(func(d *drift.Difference, n int) { d.Fingerprint = fmt.Sprint(n) }), 1},
		"deleted from one template":       {deleted("baseline", "baseline"), 1},
		"deleted from two templates":      {deleted("baseline", "logging"), 2},
		"differences in another order": {func(f *drift.Finding, n int) {
			f.Differences = slices.Insert(f.Differences, n, sample.Change("/Other", "a", "b", drift.Low, ""))
		}, 1},
	} {
		findings := []drift.Finding{copyOf(0, "20", "120"), copyOf(1, "20", "120")}
		c.edit(&findings[0], 0)
		c.edit(&findings[1], 1)
		if got := len(group.Findings(findings)); got != c.groups {
			t.Errorf("%s: %d groups, want %d", name, got, c.groups)
		}
	}
}

func TestNewsComesFirstThenTheWorst(t *testing.T) {
	var findings []drift.Finding
	for n, spec := range []string{"a known critical", "b new low", "c changed high", "d known low", "e new high", "b known critical"} {
		words := strings.Fields(spec)
		f := copyOf(n, "20", "120")
		f.LogicalID, f.State, f.Severity = words[0], drift.State(words[1]), drift.Severity(words[2])
		findings = append(findings, f)
	}
	var got []string
	for _, g := range group.Findings(findings) {
		got = append(got, fmt.Sprintf("%.1s %s %s", g.Title, g.State, g.Severity))
	}
	if diff := cmp.Diff([]string{"e new high", "c changed high", "b new low", "a known critical", "d known low"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestGroupsDependOnNeitherOrderNorCompany(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]string{"1", "2", "{account}", "{sg}", "{region}"})
		var findings []drift.Finding
		for n := range rapid.IntRange(0, 30).Draw(t, "findings") {
			f := copyOf(n, value.Draw(t, "expected"), value.Draw(t, "actual"))
			f.Severity = rapid.SampledFrom(drift.Severities()).Draw(t, "severity")
			f.State = rapid.SampledFrom([]drift.State{drift.New, drift.Changed, drift.Known}).Draw(t, "state")
			findings = append(findings, f)
		}
		groups := group.Findings(findings)
		if diff := cmp.Diff(groups, group.Findings(rapid.Permutation(findings).Draw(t, "shuffled"))); diff != "" {
			t.Fatal(diff)
		}
		for _, f := range findings {
			holders := slices.DeleteFunc(slices.Clone(groups), func(g drift.Group) bool { return !slices.Contains(g.Findings, f.ID) })
			if alone := group.Findings([]drift.Finding{f})[0].ID; len(holders) != 1 || holders[0].ID != alone {
				t.Fatalf("%s is in %v, but alone in %s", f.ID, holders, alone)
			}
		}
	})
}

func TestInReportLosesNoFinding(t *testing.T) {
	r := sample.Night()
	r.Groups[0].ID = "g-stored"
	if got := group.InReport(r)[0].ID; got != "g-stored" {
		t.Errorf("the report's own group became %s", got)
	}
	r.Groups = r.Groups[1:]
	if got := len(group.InReport(r)); got != len(r.Groups)+1 {
		t.Errorf("%d groups, want the missing one back", got)
	}
}

func BenchmarkFindings(b *testing.B) {
	findings := sample.Organization(100000, 5000, 0).Findings
	for b.Loop() {
		group.Findings(findings)
	}
}
