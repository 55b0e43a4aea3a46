package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// wantPublished checks the subjects of all that has been published so far.
func (d *desk) wantPublished(subjects ...string) {
	d.Helper()
	var got []string
	for _, p := range d.server.Published() {
		got = append(got, p.Subject)
	}
	if !slices.EqualFunc(got, subjects, strings.Contains) {
		d.Errorf("published %q, want %q", got, subjects)
	}
}

func TestAScanByHandDoesNotSpeakForTheTopic(t *testing.T) {
	d := newDesk(t)
	d.run("scan").want(exitFindings, "Baseline")
	d.run("scan", "--topic", demo.Topic).want(exitFindings, "Baseline", "Published")
	d.server.Edit(func(e *sim.Estate) { e.Stack("artifacts").Resources[0].Deleted = true })
	d.run("scan").want(exitFindings, "1 new")
	d.run("scan", "--topic", demo.Topic).want(exitFindings, "1 new", "Published")
	d.run("scan", "--topic", demo.Topic).want(exitFindings, "nothing was published")
	d.wantPublished("Drift detected", "1 new")
}

func TestAScanThatBreaksTellsItsTopic(t *testing.T) {
	d := newDesk(t)
	d.deny("ListStacks", "ListStackSets")
	d.run("scan", "--topic", demo.Topic).wantOneLine("not allowed")
	d.deny()
	d.write("bad.yaml", "ignore: [{stack: web}]")
	d.run("scan", "--topic", demo.Topic, "--config", "bad.yaml").want(exitCannotRun, "reason")
	d.wantPublished("Drift sweep failed", "Drift sweep failed")
}

func TestFindingsArePublishedWhenTheStateCannotBeWritten(t *testing.T) {
	for _, sweptBefore := range []bool{false, true} {
		d := newDesk(t)
		scan := []string{"scan", "--stack", "artifacts", "--state", "state", "--topic", demo.Topic}
		if sweptBefore {
			d.run(scan[:5]...).want(exitClean)
			_ = os.Remove("state/.lock")
		}
		// Unlike a file's mode, a lock that cannot be opened stops root too.
		if err := os.MkdirAll("state/.lock", 0o700); err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(os.Remove("state/.lock"), os.Symlink("absent/lock", "state/.lock")); err != nil {
			t.Skip(err)
		}
		d.server.Edit(func(e *sim.Estate) { e.Stack("artifacts").Resources[0].Deleted = true })
		d.run(scan...).want(exitCannotRun, "was deleted", "could not be stored")
		d.wantPublished("Drift detected")
	}
}

func TestNarrowedScansAreNotPassedOffAsTheWhole(t *testing.T) {
	d := newDesk(t)
	d.write("driftsweep.yaml", "ignore: [{stack: network, reason: accepted}]")
	scan := func(args ...string) *drift.Report {
		return d.run(append([]string{"scan", "--format", "json", "--skip-check", "attribution"}, args...)...).report()
	}
	everywhere := []string{"--org", "--region", demo.Region + ",eu-west-1"}
	whole := scan(everywhere...)
	for _, args := range [][]string{
		{"--stack", "artifacts"}, {"--account", demo.Sandbox}, {"--org", "--region", "eu-west-1"}, append(everywhere, "--exclude", "net*"), {},
	} {
		if r := scan(args...); !r.Sweep.Narrowed || len(r.Trend) != 1 || strings.Contains(fmt.Sprint(r.Notes), "matches nothing") {
			t.Errorf("%v: narrowed %v, %d trend points, notes %v", args, r.Sweep.Narrowed, len(r.Trend), r.Notes)
		}
	}
	if latest := d.run("report", "--local", "--format", "json").report(); whole.Sweep.Narrowed || latest.Sweep.ID != whole.Sweep.ID {
		t.Errorf("the latest report is %+v", latest.Sweep)
	}
	d.run("scan", "--stack", "artifacts").want(exitClean, "No drift detected in 1 stack; narrowed sweep")
	if r := scan(everywhere...); r.Sweep.Narrowed || len(r.Trend) != 2 {
		t.Errorf("the same flags again: narrowed %v, %d trend points", r.Sweep.Narrowed, len(r.Trend))
	}
	d.write("driftsweep.yaml", "scope: {regions: ["+demo.Region+"]}")
	if scan().Sweep.Narrowed {
		t.Error("a smaller scope in the file is not the usual one")
	}
}

func TestOldReportsExpireFromADirectory(t *testing.T) {
	d := newDesk(t)
	scan := func(args ...string) string {
		r := d.run(append([]string{"scan", "--state", "state", "--format", "json"}, args...)...).report()
		long := time.Now().AddDate(0, 0, -reportDays-1)
		for _, name := range []string{r.Sweep.Location, strings.TrimSuffix(r.Sweep.Location, "json") + "html"} {
			if err := os.Chtimes(name, long, long); err != nil {
				t.Fatal(err)
			}
		}
		return r.Sweep.ID
	}
	whole, expired := scan(), scan("--stack", "artifacts")
	scan("--stack", "artifacts", "--keep-days", "0")
	d.run("report", "--state", "state", expired).want(exitClean)
	scan("--stack", "artifacts")
	d.run("report", "--state", "state", expired).wantOneLine("expired")
	if left, _ := filepath.Glob("state/reports/*"); len(left) != 4 || !strings.Contains(left[0], whole) {
		t.Errorf("left are %v", left)
	}
}
