package sample

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"driftsweep/internal/check/detection"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

// Markup is text that means something to a terminal, Markdown, HTML or Slack.
const Markup = "\x1b[2J\r\n# Title\u202e\u009b </script><img src=x onerror=alert(1)> <!channel> @here " +
	"``` *bold* [label](javascript:alert(1)) http://example.com \xff & {{.}}"

// Hostile has Markup in every field that comes from an account.
func Hostile() *drift.Report {
	p := drift.Place{Account: Markup, AccountName: Markup, Region: Markup, Stack: Markup, StackID: Markup, RootStack: Markup}
	f := Finding(p, drift.Modified, Markup, Markup, Change(Markup, "a"+Markup, "b"+Markup, drift.High, Markup))
	f.PhysicalID, f.Detail, f.Link, f.Differences[0].Preset = Markup, Markup, "javascript:alert(1)", Markup
	f.ImportedBy, f.ReadBy = []string{Markup}, []string{Markup}
	f.ChangedBy = &drift.Attribution{Principal: Markup, Action: Markup, Link: "https://example.com/|<!channel>"}
	f.NextSteps = []drift.Step{{Action: Markup, Text: Markup, Commands: []string{Markup}}}
	instance := f
	instance.ID, instance.StackSet, instance.Region = "f-2", Markup, "__proto__"
	resolved, suppressed := f, f
	resolved.Reason, resolved.ResolvedAt = Markup, Finished()
	suppressed.Reason, suppressed.SuppressedBy = Markup, drift.ByRule

	r := Empty()
	r.Sweep.Name, r.Sweep.Location, r.Sweep.Link = Markup, Markup, "http://example.com/"
	r.Findings, r.Resolved, r.Suppressed = []drift.Finding{f, instance}, []drift.Finding{resolved}, []drift.Finding{suppressed}
	r.Notes = []drift.Note{{Text: Markup, Warning: true}}
	r.Targets = []drift.Target{
		{Place: p, Status: drift.Unchecked, Reason: Markup},
		{Place: p, Status: drift.Skipped, Reason: Markup},
		{
			Place: p, Status: drift.Partial, Unreadable: []drift.Gap{{LogicalID: Markup, Reason: Markup}},
			NotCovered: []drift.Gap{{LogicalID: Markup, ResourceType: Markup}},
		},
	}
	return Finish(r)
}

// Organization spreads findings of the given number of distinct changes, and clean targets,
// over 500 accounts and 17 Regions.
func Organization(findings, changes, clean int) *drift.Report {
	regions := strings.Fields(`us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 eu-west-1 eu-west-2 eu-west-3
		eu-central-1 eu-north-1 ap-south-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-southeast-1 ap-southeast-2`)
	place := func(i int, set string) drift.Place {
		return Instance(i%500, regions[i/500%len(regions)], fmt.Sprint(set, i/500/len(regions)))
	}
	r := Empty()
	for i := range findings {
		p, change := place(i*7, "service-"), i%changes
		f := Finding(p, drift.Modified, fmt.Sprint("Queue", change), "AWS::SQS::Queue",
			Change("/RedrivePolicy/deadLetterTargetArn", "arn:aws:sqs:"+p.Region+":"+p.Account+":failed", "none", drift.Severities()[change%4], "a setting changed"))
		// The real advice for an ordinary stack is the longest part of a finding, so benchmarks carry it.
		ordinary := f
		ordinary.Place = Stack(i%500, p.Region, "service")
		f.NextSteps = advice.Steps(ordinary, detection.Check.Kinds[0])
		r.Findings, r.Targets = append(r.Findings, f), append(r.Targets, drift.Target{Place: p, Status: drift.Drifted})
	}
	for i := range clean {
		r.Targets = append(r.Targets, drift.Target{Place: place(i, "baseline-"), Status: drift.Clean, Depth: drift.DepthSummary})
	}
	return Finish(r)
}

// Random makes a report with the given number of findings, and text chosen to be
// costly to encode: multi-byte, full of escapes, and now and then 100 KB long.
func Random(seed uint64, findings int) *drift.Report {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), giants: 40}
	r := Empty()
	r.Sweep.Name, r.Sweep.Location = g.text(), []string{"", r.Sweep.Location, g.text()}[g.IntN(3)]
	r.Sweep.Occasions = [][]drift.Occasion{{drift.OnNew}, {drift.OnDigest, drift.OnCoverage}}[g.IntN(2)]
	for i := range findings {
		r.Findings = append(r.Findings, g.finding(i))
	}
	for i := range []int{0, 1, 400}[g.IntN(3)] {
		r.Targets = append(r.Targets, drift.Target{Place: g.place(i), Status: drift.Unchecked, Reason: g.text()})
	}
	for i := range []int{0, 1, 400}[g.IntN(3)] {
		f := g.finding(i)
		f.Reason, f.ResolvedAt = g.text(), Finished()
		r.Resolved, r.Notes = append(r.Resolved, f), append(r.Notes, drift.Note{Text: g.text(), Warning: i%2 == 0})
	}
	return Finish(r)
}

type generator struct {
	*rand.Rand
	// giants is how many more 100 KB texts to make, and terse makes all text short. Both keep large reports quick.
	giants int
	terse  bool
}

func (g *generator) text() string {
	units := []string{"plain ", "配置", "🧨", `"\`, "<&>", "\x00\n", "* ", "@", "`"}
	unit := units[g.IntN(len(units))]
	length := []int{4, 40, 700}[g.IntN(3)]
	switch {
	case g.terse:
		length = 4
	case g.giants > 0 && g.IntN(4) == 0:
		g.giants, length = g.giants-1, 100<<10
	}
	return strings.Repeat(unit, length/len(unit)+1) + fmt.Sprint(g.IntN(1000))
}

func (g *generator) place(i int) drift.Place {
	return drift.Place{Account: fmt.Sprint(100000000000 + i%500), AccountName: g.text(), Region: "eu-west-1", Stack: g.text(), StackID: fmt.Sprint("stack-", i)}
}

func (g *generator) finding(i int) drift.Finding {
	g.terse = i >= 400
	defer func() { g.terse = false }()
	f := Finding(g.place(i), drift.Modified, g.text(), g.text())
	differences, severities := 1, drift.Severities()[3:]
	if !g.terse {
		differences, severities = 1+g.IntN(7), drift.Severities()[:3] // the wordy ones sort first, and so are shown
	}
	for range differences {
		f.Differences = append(f.Differences, Change(g.text(), g.text(), g.text(), severities[g.IntN(len(severities))], g.text()))
	}
	f.RateByDifferences()
	f.State = []drift.State{drift.New, drift.Changed, drift.Known}[g.IntN(3)]
	f.Detail, f.ImportedBy, f.ReadBy = g.text(), []string{g.text(), g.text(), g.text()}, []string{g.text()}
	f.ChangedBy = &drift.Attribution{Principal: g.text(), Action: g.text(), Link: f.Link}
	f.NextSteps[0].Text = g.text()
	return f
}
