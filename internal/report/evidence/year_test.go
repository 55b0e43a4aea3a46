//go:build bench

package evidence_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/evidence"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/testkit/sample"
)

const (
	openFindings = 4500
	// fixedNightly are also new each night, so that a finding lasts 45 days.
	fixedNightly = 100
)

var newYear = time.Date(2026, 1, 1, 2, 0, 0, 0, time.UTC)

// year serves each night's report from one file of targets and the findings of that night, since a year's files would take 20 GB.
type year struct {
	store.Memory
	dir string
}

func (*year) List(context.Context, string) (keys []string, _ error) {
	for night := range 365 {
		keys = append(keys, sweep.ReportPrefix+sweep.ScheduledID(newYear.AddDate(0, 0, night))+".json")
	}
	return keys, nil
}

func (y *year) Stream(_ context.Context, key string) (io.ReadCloser, error) {
	at, _ := time.Parse(sweep.ReportPrefix+"20060102T150405Z.json", key)
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(y.write(writer, at)) }()
	return reader, nil
}

func (y *year) write(w io.Writer, at time.Time) error {
	targets, err := os.Open(filepath.Join(y.dir, "targets"))
	if err != nil {
		return err
	}
	defer func() { _ = targets.Close() }()
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `{"schemaVersion":1,"sweep":{"startedAt":%q},"targets":`, at.Format(time.RFC3339))
	_, _ = io.Copy(out, targets)
	first, encoder := fixedNightly*int(at.Sub(newYear)/day), json.NewEncoder(out)
	for i := range fixedNightly + openFindings {
		n := first + i
		// Findings move through the stacks, so that few share one.
		f := sample.Finding(sample.Stack(n%500, "us-east-1", fmt.Sprint("app-", n%4999)), drift.Modified, fmt.Sprint("Queue", n%997), "AWS::SQS::Queue",
			sample.Change("/DelaySeconds", "20", "120", drift.Severities()[n%4], "a setting changed"))
		f.Owner, f.FirstSeen, f.LastSeen = fmt.Sprint("team-", n%200), newYear.AddDate(0, 0, (n-openFindings)/fixedNightly-1), at
		if i < fixedNightly {
			f.ResolvedAt = at
		}
		fmt.Fprint(out, cmp.Or(map[int]string{0: `,"resolved":[`, fixedNightly: `],"findings":[`}[i], ","))
		_ = encoder.Encode(f)
	}
	fmt.Fprint(out, "]}")
	return out.Flush()
}

// TestBenchAYear measures in a process of its own, since a peak cannot be reset.
func TestBenchAYear(t *testing.T) {
	if dir := os.Getenv("EVIDENCE_YEAR"); dir != "" {
		readNights(t, dir)
		return
	}
	y := &year{dir: t.TempDir()}
	targets, _ := json.Marshal(sample.Organization(openFindings, 200, 90000-openFindings).Targets)
	if err := os.WriteFile(filepath.Join(y.dir, "targets"), targets, 0o600); err != nil {
		t.Fatal(err)
	}
	var one bytes.Buffer
	_ = y.write(&one, newYear)
	fmt.Printf("  one report is %d MB\n", one.Len()>>20)
	for _, nights := range []string{"1", "365"} {
		child := exec.Command(os.Args[0], "-test.run=^TestBenchAYear$")
		child.Env = append(os.Environ(), "EVIDENCE_YEAR="+y.dir, "EVIDENCE_NIGHTS="+nights)
		out, err := child.CombinedOutput()
		found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(out)
		if err != nil || found == nil {
			t.Fatalf("%v: %s", err, out)
		}
		peak, _ := strconv.Atoi(string(found[1]))
		fmt.Printf("  %s nights: %s, a peak of %d MB, %.0f s CPU\n", nights, strings.Split(string(out), "\n")[0], peak>>10, child.ProcessState.UserTime().Seconds())
		if peak<<10 > 2*one.Len() {
			t.Error("that is more than twice one report")
		}
	}
}

func readNights(t *testing.T, dir string) {
	nights, _ := strconv.Atoi(os.Getenv("EVIDENCE_NIGHTS"))
	from := newYear.Truncate(day)
	e, err := evidence.Read(t.Context(), &year{dir: dir}, evidence.Request{From: from, To: from.AddDate(0, 0, nights-1), Now: from.AddDate(2, 0, 0)})
	if err != nil || e.Totals.Nights[evidence.Swept] != nights || e.Totals.Findings[evidence.Resolved] != nights*fixedNightly {
		t.Fatal(err, e.Totals)
	}
	for _, as := range evidence.Formats() {
		if err := e.Write(io.Discard, as); err != nil {
			t.Fatal(err)
		}
	}
	status, _ := os.ReadFile("/proc/self/status")
	fmt.Printf("%d findings\n%s", len(e.Findings), status)
}
