package evidence_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/evidence"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/sweep"
	"driftsweep/internal/testkit/sample"
)

func march(d int) time.Time { return time.Date(2026, 3, d, 0, 0, 0, 0, time.UTC) }

// shelf holds reports that a test wrote by hand.
type shelf struct {
	*testing.T
	store.Memory
}

var web = drift.Place{Account: "012345678901", Region: "us-east-1", Stack: "web", StackID: "arn:aws:cloudformation:us-east-1:012345678901:stack/web/1"}

// put stores a clean sweep at 02:00 on a day of March, after the edits.
func (s *shelf) put(d int, edits ...func(*drift.Report)) {
	at := march(d).Add(2 * time.Hour)
	r := &drift.Report{Sweep: drift.Sweep{ID: sweep.ScheduledID(at), StartedAt: at}, Targets: []drift.Target{{Place: web, Status: drift.Clean}}}
	for _, edit := range edits {
		edit(r)
	}
	r.Tally()
	data, _ := json.Marshal(r)
	s.raw(r.Sweep.ID, string(data))
}

func (s *shelf) raw(id, text string) {
	_, _ = s.Put(s.Context(), sweep.ReportPrefix+id+".json", []byte(text), store.Any)
}

func (s *shelf) journal(days ...int) {
	var j sweep.Journal
	for _, d := range days {
		j.Sweeps = append(j.Sweeps, sweep.JournalEntry{TrendPoint: drift.TrendPoint{Sweep: sweep.ScheduledID(march(d).Add(2 * time.Hour))}})
	}
	_, _ = store.Save(s.Context(), &s.Memory, "state/sweeps.json", &j, store.Any)
}

func (s *shelf) read(from, to int) *evidence.Evidence {
	s.Helper()
	e, err := evidence.Read(s.Context(), &s.Memory, evidence.Request{From: march(from), To: march(to), Now: march(20).Add(time.Hour), FixWithinDays: targets})
	if err != nil {
		s.Fatal(err)
	}
	return e
}

func (s *shelf) wantNights(from, to int, want string) {
	s.Helper()
	if got := fmt.Sprint(s.read(from, to).Accounts[0].Nights); got != "["+want+"]" {
		s.Errorf("got %s, want %s", got, want)
	}
}

func written(t testing.TB, e *evidence.Evidence, as string) string {
	var out strings.Builder
	if err := e.Write(&out, as); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func finding(kind drift.Kind, logicalID string, since int) drift.Finding {
	f := drift.NewFinding(web, kind, logicalID)
	f.Severity, f.FirstSeen = drift.High, march(since).Add(2*time.Hour)
	return f
}

func open(findings ...drift.Finding) func(*drift.Report) {
	return func(r *drift.Report) { r.Findings = findings }
}

func TestNightsWithoutAReportSayWhy(t *testing.T) {
	s := &shelf{T: t}
	s.put(4)
	s.put(7)
	s.wantNights(2, 8, "expired expired clean missed missed clean missed")
	if caveats := s.read(2, 8).Caveats(); len(caveats) != 2 || !strings.Contains(caveats[0], "expired from storage: 2026-03-02 to 2026-03-03") {
		t.Errorf("the caveats are %q", caveats)
	}
	s.journal(2, 4, 6, 7)
	s.wantNights(1, 7, "not-begun expired missed clean missed expired clean")
	s.journal(append(slices.Repeat([]int{3}, sweep.JournalLength), 4, 7)...)
	s.wantNights(1, 5, "expired expired expired clean missed")
	s.journal(4, 7)
	s.put(4, func(r *drift.Report) { r.Sweep.Baseline = true })
	s.wantNights(3, 4, "not-begun clean")

	s.raw("20260305T020000Z", `{"schemaVersion":1,"targets":[{"account":"9","status":"clean"}],"findings":[`)
	s.raw("20260306T020000Z", `{"schemaVersion":2,"targets":{}}`)
	s.wantNights(4, 7, "clean unreadable unreadable clean")
	if page := written(t, s.read(4, 7), "html"); !strings.Contains(page, "is damaged") || !strings.Contains(page, "newer version") {
		t.Error("the page does not say what is wrong with the reports")
	}
	if e := s.read(-40, -39); len(e.Accounts) > 0 || !strings.Contains(written(t, e, "html"), "nothing can be said") {
		t.Errorf("a period with no report has %+v", e.Accounts)
	}
}

func TestThePeriodEndsWithTheLastNightThatIsDue(t *testing.T) {
	s := &shelf{T: t}
	s.put(18)
	s.wantNights(18, 31, "clean missed")
	s.put(20, func(r *drift.Report) { r.Sweep.ID = "started-by-hand" })
	s.wantNights(18, 31, "clean missed clean")
}

func TestOnlyAWholeSweepThatSawNothingMakesANightClean(t *testing.T) {
	s := &shelf{T: t}
	suppressed := func(by drift.Suppressor) func(*drift.Report) {
		return func(r *drift.Report) {
			r.Suppressed = []drift.Finding{finding(drift.Modified, "Queue", 1)}
			r.Suppressed[0].SuppressedBy = by
		}
	}
	target := func(t drift.Target) func(*drift.Report) {
		return func(r *drift.Report) { r.Targets = append(r.Targets, t) }
	}
	s.put(1, suppressed(drift.ByProof))
	s.put(2, suppressed(drift.ByPreset))
	s.put(3, target(drift.Target{Place: web, Status: drift.Clean, NotCovered: []drift.Gap{{Reason: "accepted as unreadable: locked"}}}))
	s.put(4, target(drift.Target{Place: web, Status: drift.Drifted, Unreadable: []drift.Gap{{LogicalID: "Key", Reason: "denied"}}}))
	s.put(5, func(r *drift.Report) { r.Targets = nil })
	s.put(6)
	s.put(6, open(finding(drift.Modified, "Queue", 6)), func(r *drift.Report) { r.Sweep.ID, r.Sweep.Narrowed = "20260306T120000Z-abc", true })
	// The first release's reports do not say that they are narrowed.
	s.put(7, func(r *drift.Report) { r.Sweep.Scope.Stacks = []string{"web"} })
	s.put(8, func(r *drift.Report) { r.Sweep.Scope.Stacks, r.Trend = []string{"web"}, make([]drift.TrendPoint, 2) })
	s.wantNights(1, 8, "clean accepted accepted partial absent drifted narrowed clean")
}

func TestAFindingIsResolvedOnlyWhenAReportSaysSo(t *testing.T) {
	s := &shelf{T: t}
	gone, table, old := finding(drift.Modified, "Gone", 1), finding(drift.Modified, "Table", 1), finding(drift.Modified, "Old", -9)
	earlier, ended := finding(drift.Modified, "Earlier", -9), old
	earlier.ResolvedAt, ended.ResolvedAt, ended.Reason = march(0), march(3).Add(14*time.Hour), "its stack was deleted"
	blamed := table
	blamed.ChangedBy = &drift.Attribution{Principal: "on-call"}
	s.put(1, open(gone, blamed, old), func(r *drift.Report) { r.Resolved = []drift.Finding{earlier} })
	s.put(2, func(r *drift.Report) { r.Sweep.Narrowed = true })
	for _, d := range []int{3, 4} {
		s.put(d, open(finding(drift.Deleted, "Table", 3)), func(r *drift.Report) { r.Resolved = []drift.Finding{ended} })
	}
	var got []string
	for _, f := range s.read(1, 10).Findings {
		got = append(got, fmt.Sprintf("%s %s %s %v %v %s", f.LogicalID, f.Kind, f.Outcome, f.Days, f.Late, f.Author))
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{
		"Gone modified unreported 2 false ", "Old modified resolved 12.5 true ", "Table deleted open 7.9 true ", "Table modified replaced 2 false on-call",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAReportOfTheFirstReleaseIsRead(t *testing.T) {
	s, when := dirstore.New("../../../testdata/formats/v1/state-directory"), time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)
	e, err := evidence.Read(t.Context(), s, evidence.Request{From: when.AddDate(0, 0, -4), To: when, Now: when.Add(9 * day)})
	r, loadErr := sweep.LoadReport(t.Context(), s, "20261225T110917Z-vk545l")
	if err != nil || loadErr != nil {
		t.Fatal(err, loadErr)
	}
	if got := e.Totals.Findings; got[evidence.Open] != r.Counts.Findings || got[evidence.Resolved] != r.Counts.Resolved || r.Counts.Resolved == 0 {
		t.Errorf("%v, for a report with %+v", got, r.Counts)
	}
	if got := fmt.Sprint(e.Accounts[0].Nights); got != "[not-begun expired expired expired drifted]" {
		t.Error(got)
	}
}

// flaky cuts its first few streams short.
type flaky struct {
	store.Store
	breaks int
}

func (f *flaky) Stream(ctx context.Context, key string) (io.ReadCloser, error) {
	if f.breaks--; f.breaks >= 0 {
		return io.NopCloser(io.MultiReader(strings.NewReader(`{"sche`), iotest.ErrReader(io.ErrClosedPipe))), nil
	}
	return store.Stream(ctx, f.Store, key)
}

func TestABrokenConnectionIsNotADamagedReport(t *testing.T) {
	s, request := &shelf{T: t}, evidence.Request{From: march(1), To: march(1), Now: march(9)}
	s.put(1)
	if e, err := evidence.Read(t.Context(), &flaky{&s.Memory, 2}, request); err != nil || e.Nights[0].Status != evidence.Swept {
		t.Errorf("%+v, %v", e, err)
	}
	if _, err := evidence.Read(t.Context(), &flaky{&s.Memory, 9}, request); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func TestTextStaysTextAndNoValueIsShown(t *testing.T) {
	s, nasty := &shelf{T: t}, "="+sample.Markup
	s.put(1, func(r *drift.Report) {
		f := finding(drift.Modified, nasty, -20)
		f.Owner, f.Why, f.Stack, f.ChangedBy, f.Differences = nasty, nasty, nasty, &drift.Attribution{Principal: nasty}, []drift.Difference{{Actual: "hunter2"}}
		r.Findings = []drift.Finding{f}
		r.Targets[0].AccountName, r.Targets[0].Status, r.Targets[0].Reason = nasty, drift.Unchecked, nasty
		r.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{Stack: []string{nasty}, Actual: new("hunter2")}, Reason: nasty, By: nasty, Ticket: nasty, Until: nasty}}
	})
	e := s.read(1, 1)
	for _, as := range evidence.Formats() {
		out := written(t, e, as)
		if strings.Contains(out, "hunter2") || strings.ContainsAny(out, "\x1b\u202e") || as == "html" && strings.Contains(out, "<img") {
			t.Errorf("%s holds a value or markup", as)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(written(t, e, "csv"))).ReadAll()
	cells := slices.Concat(rows...)
	if err != nil || slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "=") }) {
		t.Errorf("%q, %v", rows, err)
	}
	for _, want := range []string{"'012345678901", "coverage", "gap", "finding", "time-to-fix", "exception"} {
		if !slices.Contains(cells, want) {
			t.Errorf("no cell is %q", want)
		}
	}
}
