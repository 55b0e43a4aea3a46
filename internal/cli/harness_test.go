package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/clock"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// repository is found before any test changes directory.
var repository, _ = filepath.Abs("../..")

// desk is a user's shell: an empty home and working directory, and credentials for a simulator on loopback.
type desk struct {
	*testing.T
	server *sim.Server
	clock  clock.Clock
	stdin  string
}

func newDesk(t *testing.T) *desk {
	d := &desk{T: t, clock: clock.Fast(time.Now(), 200)}
	d.server = sim.New(demo.Estate(time.Now()), sim.Options{Now: d.clock.Now, Unlimited: true})
	endpoint := httptest.NewServer(d.server)
	t.Cleanup(endpoint.Close)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "DRIFTSWEEP_") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint.URL, "AWS_REGION": demo.Region, "AWS_ACCESS_KEY_ID": "simulated", "AWS_SECRET_ACCESS_KEY": "simulated",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": filepath.Join(home, "config"),
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "credentials"), "XDG_STATE_HOME": home,
	} {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	return d
}

type result struct {
	*testing.T
	args           []string
	code           int
	stdout, stderr string
}

func (d *desk) runUntil(ctx context.Context, args ...string) result {
	var stdout, stderr bytes.Buffer
	app := App{Stdin: strings.NewReader(d.stdin), Stdout: &stdout, Stderr: &stderr, Clock: d.clock}
	code := app.Run(ctx, args)
	return result{d.T, args, code, stdout.String(), stderr.String()}
}

func (d *desk) run(args ...string) result { return d.runUntil(context.Background(), args...) }

// want checks the exit code, and that each text is somewhere in the output.
func (r result) want(code int, texts ...string) result {
	r.Helper()
	missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(r.stdout+r.stderr, text) })
	if r.code != code || len(missing) > 0 {
		r.Errorf("%v: exit %d, want %d; missing %q\nstdout: %.1500s\nstderr: %s", r.args, r.code, code, missing, r.stdout, r.stderr)
	}
	return r
}

// wantOneLine checks for a refusal: exit 2, nothing on stdout, and one line that has each text.
func (r result) wantOneLine(texts ...string) {
	r.Helper()
	if r.want(exitCannotRun, texts...); r.stdout != "" || strings.Count(r.stderr, "\n") != 1 {
		r.Errorf("%v: want one line on stderr\nstdout: %s\nstderr: %s", r.args, r.stdout, r.stderr)
	}
}

func (r result) report() *drift.Report {
	r.Helper()
	var report drift.Report
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		r.Fatalf("%v: %v\nstdout: %s\nstderr: %s", r.args, err, r.stdout, r.stderr)
	}
	return &report
}

func (d *desk) deny(actions ...string) {
	d.server.Intercept(func(call sim.Call) *sim.Fault {
		if slices.Contains(actions, call.Action) || slices.Contains(actions, call.Service) {
			return sim.Denied(call)
		}
		return nil
	})
}

func (d *desk) write(name, content string) {
	d.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) read(name string) string {
	d.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		d.Fatal(err)
	}
	return string(data)
}

// slowStackSet makes the guide's StackSet take longer than any test.
func (d *desk) slowStackSet() {
	d.server.Edit(func(e *sim.Estate) {
		for _, instance := range e.StackSets[0].Instances {
			instance.Stack.DetectionTime = 100 * time.Hour
		}
	})
}

func (d *desk) wantNothingRunning() {
	d.Helper()
	if running := d.server.RunningOperations(); len(running) > 0 {
		d.Errorf("operations are still running on %v", running)
	}
}
