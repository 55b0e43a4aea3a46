package format

import (
	"bufio"
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

// sarifResults is the most that GitHub takes in one run.
const sarifResults = 25000

type sarifLog struct {
	Schema  string      `json:"$schema"`
	Version string      `json:"version"`
	Runs    []*sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations [1]struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifNotice `json:"toolExecutionNotifications,omitempty"`
	} `json:"invocations"`
	Results []sarifResult `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifNotice struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifRule struct {
	ID         string    `json:"id"`
	Short      sarifText `json:"shortDescription"`
	Full       sarifText `json:"fullDescription"`
	Help       sarifText `json:"help"`
	Properties struct {
		Tags     []string `json:"tags,omitempty"`
		Severity string   `json:"security-severity,omitempty"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID string `json:"ruleId"`
	sarifNotice
	Baseline  string `json:"baselineState,omitempty"`
	Locations [1]struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	} `json:"locations"`
	// GitHub tells alerts apart by this fingerprint alone.
	Fingerprints struct {
		Primary string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
}

var (
	sarifLevels    = map[drift.Severity]string{drift.Critical: "error", drift.High: "error", drift.Low: "note"}
	sarifScores    = map[drift.Severity]string{drift.Critical: "9.5", drift.High: "8.0", drift.Medium: "5.5", drift.Low: "2.0"}
	sarifBaselines = map[drift.State]string{drift.New: "new", drift.Changed: "updated", drift.Known: "unchanged"}
	// In a message, brackets make a link and braces a placeholder.
	sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
)

// writeSARIF leaves out what is suppressed, since GitHub would show it as open.
func writeSARIF(w *bufio.Writer, r *drift.Report, o Options) error {
	run := &sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name, run.Tool.Driver.Rules = "driftsweep", []sarifRule{}
	// Gaps come first, so that no number of findings crowds them out.
	for _, cause := range group.Incomplete(r.Targets) {
		gap, first := wording.NewGap(cause), cause.Targets[0].Place
		result := run.add(o, &drift.Finding{ID: drift.ShortID("gap", first.Account, first.Region, first.StackID, first.StackSet), Place: first},
			gap.What+": "+gap.Reason, "Where: "+gap.Scope())
		result.RuleID = run.rule("not-checked", "", "Could not be checked for drift", "Drift here would have gone unseen.",
			`Remove the cause that the alert gives. "driftsweep doctor" checks permissions.`)
	}
	var findings []group.Cluster
	for _, cluster := range group.InReport(r) {
		for _, f := range cluster.Members {
			findings = append(findings, group.Cluster{Group: drift.Group{Title: cluster.Title, State: f.State}, Members: []*drift.Finding{f}})
		}
	}
	slices.SortStableFunc(findings, func(a, b group.Cluster) int { return b.Members[0].Severity.Rank() - a.Members[0].Severity.Rank() })
	shown := min(len(findings), max(0, sarifResults-len(run.Results)))
	for _, alone := range findings[:shown] {
		run.addFinding(o, alone.Members[0], wording.NewEntry(alone, &r.Sweep, wording.Brief()))
	}
	notes := r.Notes
	if left := len(findings) - shown; left > 0 {
		notes = append(slices.Clip(notes), drift.Note{Warning: true, Text: "GitHub's limit leaves out " + wording.Count(left, "finding") + " of the lowest severity."})
	}
	invocation := &run.Invocations[0]
	invocation.Successful = true
	for _, note := range notes {
		notice := sarifNotice{"note", sarifMessage(wording.Visible(note.Text))}
		if note.Warning {
			notice.Level = "warning"
		}
		invocation.Notifications = append(invocation.Notifications, notice)
	}
	return WriteJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []*sarifRun{run}})
}

func sarifMessage(lines ...string) sarifText {
	return sarifText{sarifEscaper.Replace(wording.Join("\n", lines...))}
}

func (run *sarifRun) addFinding(o Options, f *drift.Finding, e wording.Entry) {
	lines := []string{e.Title + ": " + e.Why + "."}
	if e.Where != "" {
		lines = append(lines, "Where: "+e.Where)
	}
	for _, change := range e.Differences {
		lines = append(lines, change.String())
	}
	if e.MoreDifferences > 0 {
		lines = append(lines, "and "+wording.Count(e.MoreDifferences, "more difference"))
	}
	for _, fact := range append(e.Facts, e.Next) {
		if fact.Text != "" {
			lines = append(lines, fact.Label+": "+fact.Text)
		}
	}
	result := run.add(o, f, append(lines, "Id: "+e.Reference())...)
	result.Baseline = sarifBaselines[e.State]
	// GitHub takes an alert's severity from its rule.
	kind, severity := wording.Line(string(f.Kind), 100), wording.Line(string(f.Severity), 20)
	result.RuleID = run.rule(kind+"/"+severity, sarifScores[f.Severity], "CloudFormation drift: "+kind,
		fmt.Sprintf("What is deployed is not what its stack declares. The finding's kind is %s, and its severity %s.", kind, severity),
		`Revert the change, put it into the template, or accept it with "driftsweep ignore ID --reason TEXT". Deploying over it may undo it.`)
}

// add places a result at its resource's line or, with no template at hand, in a path that stands for its stack.
func (run *sarifRun) add(o Options, f *drift.Finding, lines ...string) *sarifResult {
	result := sarifResult{sarifNotice: sarifNotice{cmp.Or(sarifLevels[f.Severity], "warning"), sarifMessage(lines...)}}
	result.Fingerprints.Primary = f.ID + ":1"
	var file string
	var line int
	if o.Locate != nil {
		file, line = o.Locate(f)
	}
	at := &result.Locations[0].Physical
	at.Artifact.URI = (&url.URL{Path: cmp.Or(file, path.Join("cloudformation", f.Account, f.Region, cmp.Or(f.Stack, f.StackSet)))}).String()
	at.Region.StartLine = max(line, 1)
	run.Results = append(run.Results, result)
	return &run.Results[len(run.Results)-1]
}

func (run *sarifRun) rule(id, score, short, full, help string) string {
	rules := &run.Tool.Driver.Rules
	if !slices.ContainsFunc(*rules, func(rule sarifRule) bool { return rule.ID == id }) {
		rule := sarifRule{ID: id, Short: sarifText{short}, Full: sarifText{full}, Help: sarifText{help}}
		if score != "" {
			rule.Properties.Tags, rule.Properties.Severity = []string{"security"}, score
		}
		*rules = append(*rules, rule)
	}
	return id
}
