//go:build verify

package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

func run(t *testing.T, dir string, env []string, wantCode int, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) || cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func wantWorkingOutsideTheCheckout(t *testing.T, program string) {
	t.Helper()
	endpoint := httptest.NewServer(sim.New(demo.Estate(time.Now()), sim.Options{DetectionTime: time.Second}))
	defer endpoint.Close()
	env := []string{
		"HOME=" + t.TempDir(), "AWS_ENDPOINT_URL=" + endpoint.URL, "AWS_REGION=" + demo.Region,
		"AWS_ACCESS_KEY_ID=simulated", "AWS_SECRET_ACCESS_KEY=simulated", "AWS_EC2_METADATA_DISABLED=true",
	}
	for code, args := range [][]string{{"demo", "--format", "html"}, {"scan"}} {
		if out := run(t, t.TempDir(), env, code, program, args...); !strings.Contains(out, "maxReceiveCount") {
			t.Errorf("%v printed:\n%.2000s", args, out)
		}
	}
}

func TestAnUnpackedArchiveWorks(t *testing.T) {
	out, name := t.TempDir(), fmt.Sprintf("driftsweep_v9.9.9_%s_%s", runtime.GOOS, runtime.GOARCH)
	sums := run(t, "../../..", nil, 0, "scripts/dist.sh", "v9.9.9", out, runtime.GOOS+"/"+runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(out, name+".tar.gz"))
	if err != nil || !strings.Contains(sums, fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(archive), name)) {
		t.Fatalf("%v\n%s", err, sums)
	}
	run(t, out, nil, 0, "tar", "-xzf", name+".tar.gz")
	program := filepath.Join(out, name, "driftsweep")
	if version := run(t, out, nil, 0, program, "version"); !strings.HasPrefix(version, "driftsweep v9.9.9 ") {
		t.Errorf("the version is %s", version)
	}
	wantWorkingOutsideTheCheckout(t, program)
}

func TestACloneInstalls(t *testing.T) {
	repository, _ := filepath.Abs("../../..")
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, nil, 0, "git", "clone", "--quiet", "file://"+repository, ".")
	run(t, clone, append(os.Environ(), "GOBIN="+bin), 0, "go", "install", "./cmd/driftsweep")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	wantWorkingOutsideTheCheckout(t, filepath.Join(bin, "driftsweep"))
}
