package format_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/testkit/sample"
)

type sarifResult struct {
	RuleID              string
	Message             struct{ Text string }
	PartialFingerprints struct{ PrimaryLocationLineHash string }
}

func sarifResults(t testing.TB, text string) []sarifResult {
	t.Helper()
	var log struct {
		Runs []struct{ Results []sarifResult }
	}
	if err := json.Unmarshal([]byte(text), &log); err != nil {
		t.Fatal(err)
	}
	return log.Runs[0].Results
}

func TestSARIFAndCSVGolden(t *testing.T) {
	locate := func(*drift.Finding) (string, int) { return "my app/template.yaml", 12 }
	sample.Golden(t, "inspect.sarif", write(t, "sarif", inspection(), format.Options{Locate: locate}))
	sample.Golden(t, "night.csv", strings.ReplaceAll(write(t, "csv", sample.Night(), format.Options{}), "\r\n", "\n"))
}

func TestAnAlertKeepsItsIdentityWhenItsValuesAndLineChange(t *testing.T) {
	identities := func(r *drift.Report, line int) (all []string) {
		for _, result := range sarifResults(t, write(t, "sarif", r, format.Options{Locate: func(*drift.Finding) (string, int) { return "t.yaml", line }})) {
			all = append(all, result.RuleID+" "+result.PartialFingerprints.PrimaryLocationLineHash)
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	later := sample.Night()
	for i := range later.Findings {
		later.Findings[i].State, later.Findings[i].Differences = drift.Known, nil
	}
	first := identities(sample.Night(), 1)
	if again := identities(later, 50); !slices.Equal(first, again) || len(first) <= len(later.Findings) || !slices.ContainsFunc(first, func(id string) bool {
		return strings.HasPrefix(id, "not-checked ")
	}) {
		t.Errorf("first %q\nlater %q", first, again)
	}
}

func TestSARIFMessagesHoldNoLinkFromAnAccount(t *testing.T) {
	text := ""
	for _, result := range sarifResults(t, write(t, "sarif", sample.Hostile(), format.Options{})) {
		text += result.Message.Text
	}
	if !strings.Contains(text, `\[label\]`) || strings.Contains(text, "[label]") || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
}

func TestSARIFStaysWithinGitHubsLimits(t *testing.T) {
	text := write(t, "sarif", sample.Organization(25100, 20, 0), format.Options{})
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = zip.Write([]byte(text))
	if n := strings.Count(text, `"ruleId"`); zip.Close() != nil || n != 25000 || packed.Len() > 10e6 || !strings.Contains(text, "leaves out 100 findings") {
		t.Errorf("%d results in %d bytes", n, packed.Len())
	}
}

func TestCSVKeepsEveryValueText(t *testing.T) {
	r := sample.Hostile()
	f := &r.Findings[0]
	f.Account, f.Stack, f.PhysicalID, f.Owner, f.Differences[0].Path = "001234567890", "-web", `=HYPERLINK("x")`, "@team", "+path"
	rows, err := csv.NewReader(strings.NewReader(write(t, "csv", r, format.Options{}))).ReadAll()
	if err != nil || len(rows) != 1+len(r.Findings)+r.Counts.Incomplete || rows[0][0] != "\uFEFFid" {
		t.Fatalf("%q, %v", rows, err)
	}
	cells := slices.Concat(rows...)
	for _, cell := range cells {
		if strings.IndexAny(cell, "=+-@") == 0 || strings.ContainsAny(cell, "\x1b\r\n") {
			t.Errorf("the cell %q is not plain text", cell)
		}
	}
	if !slices.Contains(cells, "'001234567890") {
		t.Error("the account lost its zeros")
	}
}
