//go:build bench

package rehearsal

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/cli"
	"driftsweep/internal/clock"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/sweep"
)

const scanVariable = "REHEARSAL_SCAN"

// runScan is the CLI, with its pacing on a fast clock.
func runScan(args string) int {
	app := cli.App{Stdout: io.Discard, Stderr: io.Discard, Clock: clock.Fast(time.Now(), 50)}
	code := app.Run(context.Background(), strings.Fields(args))
	peak, err := peakMB()
	if fmt.Println(code, peak); err != nil {
		return 1
	}
	return 0
}

// TestBenchScanMemory gives each scan a process, as TestBenchPeakMemory does. Linux only.
func TestBenchScanMemory(t *testing.T) {
	const stacks, each = 1000, 20
	estate := &sim.Estate{Home: Home}
	for i := range stacks {
		stack := estate.AddStack(&sim.Stack{Account: Home, Region: Region, Name: fmt.Sprint("app-", i), DetectionTime: time.Millisecond})
		for n := range each {
			stack.Resources = append(stack.Resources, &sim.Resource{
				LogicalID: fmt.Sprint("Logs", n), PhysicalID: fmt.Sprintf("app-%d-logs-%d", i, n), Type: "AWS::Logs::LogGroup",
				Expected: `{"RetentionInDays":30}`, Live: fmt.Sprintf(`{"RetentionInDays":%d}`, 31+i), Undeclared: `{"LogGroupClass":"STANDARD"}`,
			})
		}
	}
	endpoint := httptest.NewServer(sim.New(estate, sim.Options{Unlimited: true}))
	defer endpoint.Close()
	state := t.TempDir()
	for night, format := range []string{"json", "text"} {
		cmd := exec.Command(os.Args[0])
		cmd.Dir = t.TempDir()
		cmd.Env = append(awsEnv(endpoint.URL), scanVariable+"=scan --timeout 10h --state "+state+" --format "+format)
		var code, peak int
		out, err := cmd.CombinedOutput()
		if _, _ = fmt.Sscan(string(out), &code, &peak); err != nil || code != 1 {
			t.Fatalf("%v\n%s", err, out)
		}
		files := dirstore.New(state)
		id, _ := sweep.LatestReport(t.Context(), files)
		report, err := sweep.LoadReport(t.Context(), files, id)
		if err != nil || report.Counts.Findings != stacks*each || !report.Sweep.Complete {
			t.Fatalf("%v: %+v", err, report)
		}
		if fmt.Printf("  night %d, as %s: %d findings, peak resident memory %d MB\n", night+1, format, report.Counts.Findings, peak); peak >= 200 {
			t.Error("want under 200 MB")
		}
	}
}
