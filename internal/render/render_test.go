package render_test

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
	"driftsweep/internal/render"
	"driftsweep/internal/sample"
	"driftsweep/internal/view"
)

func write(t testing.TB, format render.Format, r *drift.Report, o render.Options) string {
	t.Helper()
	var out strings.Builder
	if err := render.Write(&out, format, r, o); err != nil {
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
	sample.Golden(t, "night.txt", write(t, render.Text, sample.Night(), render.Options{}))
	sample.Golden(t, "night-verbose.txt", write(t, render.Text, sample.Night(), render.Options{Verbose: true}))
	sample.Golden(t, "night.md", write(t, render.Markdown, sample.Night(), render.Options{}))
	sample.Golden(t, "inspect.txt", write(t, render.Text, inspection(), render.Options{}))
	sample.Golden(t, "inspect.json", write(t, render.JSON, inspection(), render.Options{}))
}

func TestParseFormat(t *testing.T) {
	for _, name := range render.Formats() {
		if format, err := render.ParseFormat(strings.ToUpper(name)); err != nil || string(format) != name {
			t.Errorf("ParseFormat(%q) = %q, %v", name, format, err)
		}
	}
	if _, err := render.ParseFormat("yaml"); err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("an unknown format gave %v, want the choices", err)
	}
	if err := render.Write(io.Discard, "yaml", sample.Night(), render.Options{}); err == nil {
		t.Error("Write took an unknown format")
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrorsAreReturned(t *testing.T) {
	for _, format := range render.Formats() {
		if err := render.Write(fullDisk{}, render.Format(format), sample.Night(), render.Options{}); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestColourAddsNoMeaning(t *testing.T) {
	plain := write(t, render.Text, sample.Night(), render.Options{})
	coloured := write(t, render.Text, sample.Night(), render.Options{Color: true})
	if plain == coloured {
		t.Fatal("no colour")
	}
	if diff := cmp.Diff(plain, regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")); diff != "" {
		t.Error(diff)
	}
}

func TestNoFormatPassesOnControlCharacters(t *testing.T) {
	for _, format := range render.Formats() {
		for _, verbose := range []bool{false, true} {
			out := write(t, render.Format(format), sample.Hostile(), render.Options{Verbose: verbose})
			hidden := strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && view.Hidden(r) })
			if hidden || !utf8.ValidString(out) || strings.Contains(out, "\n# Title") {
				t.Errorf("%s (verbose %t) holds a raw control character", format, verbose)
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
	for _, format := range []render.Format{render.Text, render.Markdown, render.HTML} {
		out := write(t, format, r, render.Options{})
		for _, want := range []string{"Incomplete: 1 of 2 targets not fully checked", "the role cannot be assumed", "444455556666"} {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q", format, want)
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
		if diff := cmp.Diff(want.String(), write(t, render.JSON, r, render.Options{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestJSONKeepsHiddenCharactersAsValues(t *testing.T) {
	r := sample.Night()
	r.Notes[0].Text = "a\u202eb\u009b\U000e0041\x7f"
	var read drift.Report
	if err := json.Unmarshal([]byte(write(t, render.JSON, r, render.Options{})), &read); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(r, &read); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdownKeepsValuesInCode(t *testing.T) {
	out := write(t, render.Markdown, sample.Hostile(), render.Options{})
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
		out := write(t, render.Markdown, r, render.Options{})
		if len(out) > 65536 || !strings.Contains(out, "Left out for lack of room") || !strings.Contains(out, "Whole report") {
			t.Errorf("seed %d: %d bytes, ending %q", seed, len(out), out[len(out)-300:])
		}
		if r.Counts.Incomplete > 0 && !strings.Contains(out, "### Could not be checked") {
			t.Errorf("seed %d: findings crowded out what was not checked", seed)
		}
	}
}

func TestPageDoesNotGrowWithCleanTargets(t *testing.T) {
	small := len(write(t, render.HTML, sample.Organization(10, 2, 8500), render.Options{}))
	large := len(write(t, render.HTML, sample.Organization(10, 2, 25500), render.Options{}))
	if large > small+1000 {
		t.Errorf("the page grew from %d to %d bytes", small, large)
	}
}

func TestPageHoldsNoMarkupFromValues(t *testing.T) {
	out := write(t, render.HTML, sample.Hostile(), render.Options{})
	plain := write(t, render.HTML, sample.Night(), render.Options{})
	if strings.Contains(out, "<img") || strings.Count(out, "</script") != strings.Count(plain, "</script") {
		t.Error("a value became markup")
	}
}

func BenchmarkWrite(b *testing.B) {
	r := sample.Organization(10000, 200, 80000)
	for _, format := range render.Formats() {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := render.Write(io.Discard, render.Format(format), r, render.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
