package format_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/testkit/sample"
)

func write(t testing.TB, as format.Format, r *drift.Report, o format.Options) string {
	t.Helper()
	var out strings.Builder
	if err := format.Write(&out, as, r, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func inspection() *drift.Report {
	f := sample.Finding(drift.Place{}, drift.Modified, "Queue", "AWS::SQS::Queue",
		sample.Change("/DelaySeconds", "20", "120", drift.Medium, "a setting changed"))
	return sample.Finish(&drift.Report{
		Sweep: drift.Sweep{ID: "inspect"}, Findings: []drift.Finding{f}, Targets: []drift.Target{{Status: drift.Drifted}},
	})
}

func TestGolden(t *testing.T) {
	sample.Golden(t, "night.txt", write(t, format.Text, sample.Night(), format.Options{}))
	sample.Golden(t, "night-verbose.txt", write(t, format.Text, sample.Night(), format.Options{Verbose: true}))
	sample.Golden(t, "night.md", write(t, format.Markdown, sample.Night(), format.Options{}))
	sample.Golden(t, "inspect.txt", write(t, format.Text, inspection(), format.Options{}))
	sample.Golden(t, "inspect.json", write(t, format.JSON, inspection(), format.Options{}))
}

func TestParseFormat(t *testing.T) {
	for _, name := range format.Formats() {
		if parsed, err := format.ParseFormat(strings.ToUpper(name)); err != nil || string(parsed) != name {
			t.Errorf("ParseFormat(%q) = %q, %v", name, parsed, err)
		}
	}
	if _, err := format.ParseFormat("yaml"); err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("an unknown format gave %v, want the choices", err)
	}
	if err := format.Write(io.Discard, "yaml", sample.Night(), format.Options{}); err == nil {
		t.Error("Write took an unknown format")
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrorsAreReturned(t *testing.T) {
	for _, name := range format.Formats() {
		if err := format.Write(fullDisk{}, format.Format(name), sample.Night(), format.Options{}); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestColourAddsNoMeaning(t *testing.T) {
	plain := write(t, format.Text, sample.Night(), format.Options{})
	coloured := write(t, format.Text, sample.Night(), format.Options{Color: true})
	if plain == coloured {
		t.Fatal("no colour")
	}
	if diff := cmp.Diff(plain, regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")); diff != "" {
		t.Error(diff)
	}
}

func TestNoFormatPassesOnControlCharacters(t *testing.T) {
	for _, name := range format.Formats() {
		for _, verbose := range []bool{false, true} {
			out := write(t, format.Format(name), sample.Hostile(), format.Options{Verbose: verbose})
			if name == "csv" {
				out = strings.ReplaceAll(strings.TrimPrefix(out, "\uFEFF"), "\r\n", "\n")
			}
			hidden := strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && wording.Hidden(r) })
			if hidden || !utf8.ValidString(out) || strings.Contains(out, "\n# Title") {
				t.Errorf("%s (verbose %t) holds a raw control character", name, verbose)
			}
		}
	}
}

func TestAnIncompleteSweepNeverOpensAsClean(t *testing.T) {
	r := sample.Empty()
	r.Targets = []drift.Target{
		{Place: sample.Stack(0, "us-east-1", "web"), Status: drift.Clean},
		{Place: drift.Place{Account: "444455556666"}, Status: drift.Unchecked, Reason: "the role cannot be assumed"},
	}
	sample.Finish(r)
	for _, name := range []format.Format{format.Text, format.Markdown, format.HTML} {
		out := write(t, name, r, format.Options{})
		for _, want := range []string{"Incomplete: 1 of 2 targets not fully checked", "the role cannot be assumed", "444455556666"} {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}

func TestJSONIsWhatTheEncoderWrites(t *testing.T) {
	for _, r := range []*drift.Report{sample.Night(), sample.Finish(sample.Empty())} {
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(r); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.String(), write(t, format.JSON, r, format.Options{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestJSONKeepsHiddenCharactersAsValues(t *testing.T) {
	r := sample.Night()
	r.Notes[0].Text = "a\u202eb\u009b\U000e0041\x7f"
	var read drift.Report
	if err := json.Unmarshal([]byte(write(t, format.JSON, r, format.Options{})), &read); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(r, &read); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdownKeepsValuesInCode(t *testing.T) {
	out := write(t, format.Markdown, sample.Hostile(), format.Options{})
	for _, code := range []string{"(?ms)^````\\w+$.*?^````$", "```` ``` ````", "`[^`\n]+`"} {
		out = regexp.MustCompile(code).ReplaceAllString(out, "")
	}
	for _, live := range []string{"<img", "</script", "@here", "*bold*", "javascript:", "http://", "`"} {
		if strings.Contains(out, live) {
			t.Errorf("%q is outside code:\n%s", live, out)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	for seed := range uint64(3) {
		r := sample.Random(seed, 600)
		out := write(t, format.Markdown, r, format.Options{})
		if len(out) > 65536 || !strings.Contains(out, "Left out for lack of room") || !strings.Contains(out, "Whole report") {
			t.Errorf("seed %d: %d bytes, ending %q", seed, len(out), out[len(out)-300:])
		}
		if r.Counts.Incomplete > 0 && !strings.Contains(out, "### Could not be checked") {
			t.Errorf("seed %d: findings crowded out what was not checked", seed)
		}
	}
}

func TestPageDoesNotGrowWithCleanTargets(t *testing.T) {
	small := len(write(t, format.HTML, sample.Organization(10, 2, 8500), format.Options{}))
	large := len(write(t, format.HTML, sample.Organization(10, 2, 25500), format.Options{}))
	if large > small+1000 {
		t.Errorf("the page grew from %d to %d bytes", small, large)
	}
}

func TestPageHoldsNoMarkupFromValues(t *testing.T) {
	out := write(t, format.HTML, sample.Hostile(), format.Options{})
	plain := write(t, format.HTML, sample.Night(), format.Options{})
	if strings.Contains(out, "<img") || strings.Count(out, "</script") != strings.Count(plain, "</script") {
		t.Error("a value became markup")
	}
}

func BenchmarkWrite(b *testing.B) {
	r := sample.Organization(10000, 200, 80000)
	for _, name := range format.Formats() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := format.Write(io.Discard, format.Format(name), r, format.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
