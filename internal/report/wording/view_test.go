package wording_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/testkit/sample"
)

func summarize(r *drift.Report) wording.Summary {
	return wording.Summarize(sample.Finish(r), wording.Options{Depth: wording.Brief()})
}

func finding(account int, state drift.State, severity drift.Severity) drift.Finding {
	f := sample.Finding(sample.Instance(account, "us-east-1", "baseline"), drift.Modified, "Queue", "AWS::SQS::Queue",
		sample.Change("/DelaySeconds", "20", "120", severity, ""))
	f.State = state
	return f
}

func entryFor(findings ...drift.Finding) wording.Entry {
	r := sample.Empty()
	r.Findings = findings
	return summarize(r).Groups[0]
}

func TestHeadline(t *testing.T) {
	targets := func(statuses ...drift.TargetStatus) (all []drift.Target) {
		for _, status := range statuses {
			all = append(all, drift.Target{Place: drift.Place{Stack: "web"}, Status: status})
		}
		return all
	}
	oldAndNew := []drift.Finding{finding(0, drift.Known, drift.Critical), finding(1, drift.New, drift.Low)}
	for want, r := range map[string]drift.Report{
		"Nothing to check":                                   {Targets: targets(drift.Skipped)},
		"No drift detected in 1 stack":                       {Targets: targets(drift.Clean, drift.Skipped)},
		"No drift detected in 1 stack; 2 resolved":           {Targets: targets(drift.Clean), Resolved: oldAndNew},
		"Incomplete: 1 of 2 stacks not fully checked":        {Targets: targets(drift.Clean, drift.Partial)},
		"Drift detected: 1 new (1 low)":                      {Findings: oldAndNew},
		"Drift detected: 2 findings (1 critical)":            {Findings: oldAndNew, Sweep: drift.Sweep{Baseline: true}},
		"Drift still open: 1 known finding (1 critical)":     {Findings: oldAndNew[:1]},
		"Drift detected: 1 new (1 low); 1 not fully checked": {Findings: oldAndNew, Targets: targets(drift.Unchecked)},
	} {
		if got := summarize(&r).Headline; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRemarksSayWhyAMessageCame(t *testing.T) {
	coverage := drift.Sweep{Occasions: []drift.Occasion{drift.OnCoverage}}
	gap, warning := []drift.Target{{Status: drift.Unchecked}}, []drift.Note{{Warning: true}}
	for want, r := range map[string]drift.Report{
		"Baseline":               {Sweep: drift.Sweep{Baseline: true, Occasions: coverage.Occasions}, Targets: gap},
		"Weekly digest":          {Sweep: drift.Sweep{Occasions: []drift.Occasion{drift.OnDigest}}},
		"Coverage got worse:":    {Sweep: coverage, Targets: gap},
		"Coverage got worse, or": {Sweep: coverage, Targets: gap, Notes: warning},
		"There is a new warning": {Sweep: coverage, Notes: warning},
	} {
		if got := summarize(&r).Remarks; len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStatusOfAMixedGroup(t *testing.T) {
	old, older := finding(0, drift.Known, drift.High), finding(1, drift.Known, drift.High)
	older.FirstSeen, older.Rechecked = sample.Finished().Add(-72*time.Hour+time.Minute), false
	e := entryFor(old, older, finding(2, drift.New, drift.High))
	if want := "1 new, 2 known for 3 days, 1 not rechecked"; e.Status != want {
		t.Errorf("got %q, want %q", e.Status, want)
	}
	if !strings.Contains(e.Where, "3 accounts: data (") {
		t.Errorf("%q does not name the account with the new finding first", e.Where)
	}
}

func TestValuesThatDifferNeverReadAlike(t *testing.T) {
	check := func(fail func(string, ...any), expected, actual string) {
		f := finding(0, drift.New, drift.Low)
		f.Differences[0].Expected, f.Differences[0].Actual = expected, actual
		c := entryFor(f).Differences[0]
		if (c.Expected == c.Actual) != (expected == actual) || utf8.RuneCountInString(c.Actual) > wording.Brief().ValueLength {
			fail("%q and %q read as %q and %q", expected, actual, c.Expected, c.Actual)
		}
	}
	check(t.Errorf, "a\nb", `a\nb`)
	check(t.Errorf, "", `""`)
	check(t.Errorf, "\xff", "\xfe")
	rapid.Check(t, func(t *rapid.T) {
		shared := strings.Repeat(rapid.String().Draw(t, "shared"), 200)
		check(t.Fatalf, shared+rapid.String().Draw(t, "expected")+shared, shared+rapid.String().Draw(t, "actual")+shared)
	})
}

func TestTheWorstDifferenceSurvivesTheCut(t *testing.T) {
	f := finding(0, drift.New, drift.Low)
	for n := range 8 {
		f.Differences = append(f.Differences, sample.Change(fmt.Sprint("/Tags/", n), "a", "b", drift.Low, ""))
	}
	f.Differences = append(f.Differences, sample.Change("/Public", "false", "true", drift.Critical, ""))
	if e := entryFor(f); e.Differences[0].Path != "/Public" || len(e.Differences)+e.MoreDifferences != 10 {
		t.Errorf("got %v and %d more", e.Differences, e.MoreDifferences)
	}
}

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"plain 配置":     "plain 配置",
		"a\r\n\x1b[0m": `a\r\n\x1b[0m`,
		"\u202e\u009b": `\u202e\u009b`,
		"配置配置配置配置配置配置配置": "配置配置配置配置配置配…",
	} {
		if got := wording.Line(text, 12); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOnlyPlainHTTPSIsALink(t *testing.T) {
	if good := sample.Empty().Sweep.Link; wording.Link(good) != good {
		t.Errorf("%s was refused", good)
	}
	for _, bad := range []string{"http://example.com", "javascript:alert(1)", "https://", "https://a@example.com", "https://example.com/a|b", "https://example.com/ x"} {
		if wording.Link(bad) != "" {
			t.Errorf("%q passed", bad)
		}
	}
}

func TestFitAccountsForEverything(t *testing.T) {
	r := sample.Random(4, 50)
	r.Targets = sample.Night().Targets
	whole := summarize(r)
	size := func(s wording.Summary) int {
		return 10 + 7*len(s.Groups) + 3*len(s.Unchecked) + len(s.Resolved) + len(s.Notes)
	}
	for limit := 13; limit < size(whole)+5; limit += 3 {
		s := whole.Fit(limit, size)
		findings, unchecked := s.Omitted.Findings, s.Omitted.Unchecked
		for _, e := range s.Groups {
			findings += e.Count
		}
		for _, g := range s.Unchecked {
			unchecked += g.Count
		}
		if size(s) > limit || findings != r.Counts.Findings || unchecked != r.Counts.Incomplete || len(s.Unchecked) == 0 {
			t.Fatalf("limit %d: size %d, %d findings, %d unchecked in %d lines", limit, size(s), findings, unchecked, len(s.Unchecked))
		}
		if (s.Cut() == "") != (size(whole) <= limit) {
			t.Fatalf("limit %d: Cut() = %q", limit, s.Cut())
		}
	}
}
