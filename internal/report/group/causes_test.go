package group_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/testkit/sample"
)

func TestOneCauseInManyAccountsIsOneLine(t *testing.T) {
	var targets []drift.Target
	for n := range 200 {
		p := sample.Instance(n, []string{"us-east-1", "eu-west-1"}[n%2], "baseline")
		unchecked := func(format string, args ...any) drift.Target {
			return drift.Target{Place: p, Status: drift.Unchecked, Reason: fmt.Sprintf(format, args...)}
		}
		targets = append(targets,
			unchecked("cannot assume arn:aws:iam::%s:role/reader in %s (request %08d-0000-4000-8000-000000000000)", p.Account, p.Region, n),
			unchecked("%s is busy since 2026-03-09T03:%02d:00Z", p.StackID, n%60),
			drift.Target{Place: p, Status: drift.Drifted, Unreadable: []drift.Gap{{LogicalID: "A", Reason: "throttled"}, {LogicalID: "B", Reason: "throttled"}}},
			drift.Target{Place: p, Status: drift.Clean},
			drift.Target{Place: p, Status: drift.Skipped, Reason: "suspended"},
		)
	}
	alone := sample.Stack(0, "us-east-1", "web")
	targets = append(targets, drift.Target{Place: alone, Status: drift.Unchecked, Reason: "web timed out"}, drift.Target{Status: drift.Partial})

	var got []string
	for _, c := range group.Incomplete(targets) {
		got = append(got, fmt.Sprint(len(c.Targets), " ", c.Partly, " ", c.Reason))
	}
	want := []string{
		"200 false <stack id> is busy since <time>",
		"200 false cannot assume arn:aws:iam::<account>:role/reader in <region> (request <id>)",
		"1 false web timed out",
		"200 true throttled",
		"1 true no reason was given",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
