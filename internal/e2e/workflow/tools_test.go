//go:build verify

package workflow

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"driftsweep/internal/sim/demo"
)

var (
	repository, _ = filepath.Abs("../../..")
	// binaries holds the CLI and every function, built once.
	binaries string
)

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "driftsweep-workflow"); err != nil {
		panic(err)
	}
	build := exec.Command("go", "build", "-o", binaries, "./functions/...", "./cmd/driftsweep")
	build.Dir, build.Stderr = repository, os.Stderr
	code := 1
	if build.Run() == nil {
		code = m.Run()
	}
	_ = os.RemoveAll(binaries)
	os.Exit(code)
}

// tool finds a program that make verify installs. A missing one is a failure, never a skip.
func tool(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{".tools/bin", ".tools/env/bin"} {
		if path, err := exec.LookPath(filepath.Join(repository, dir, name)); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: run make tools", name)
	return ""
}

// awsEnv is a whole environment that can reach nothing but the endpoint.
func awsEnv(t testing.TB, endpoint, accessKey string) []string {
	return []string{
		"PATH=" + strings.Join([]string{binaries, filepath.Join(repository, ".tools/env/bin"), os.Getenv("PATH")}, string(os.PathListSeparator)),
		"HOME=" + t.TempDir(), "AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + demo.Region, "AWS_DEFAULT_REGION=" + demo.Region,
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=simulated", "AWS_EC2_METADATA_DISABLED=true", "AWS_PAGER=",
	}
}

// run runs a program outside the checkout, and fails the test on any exit code but the wanted one.
func run(t testing.TB, env []string, wantCode int, program string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, t.TempDir(), &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) || cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%s %v: %v\n%s\n%s", filepath.Base(program), args, err, &stdout, &stderr)
	}
	return stdout.String()
}

// output collects what a background process prints.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// serve starts a server, waits until it listens, and ends it and its children with the test.
func serve(t testing.TB, address string, env []string, log *output, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	t.Cleanup(func() {
		// The emulator ends its function on SIGTERM; SIGKILL alone would orphan it.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		impatient := time.AfterFunc(5*time.Second, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		_ = cmd.Wait()
		impatient.Stop()
	})
	for range 2400 {
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("%s never listened on %s:\n%s", filepath.Base(program), address, log)
}

var ports struct {
	sync.Mutex
	given []string
}

// freeAddress never gives an address twice, since its server may not have bound it yet.
func freeAddress() string {
	ports.Lock()
	defer ports.Unlock()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			panic(err)
		}
		address := listener.Addr().String()
		_ = listener.Close()
		if !slices.Contains(ports.given, address) {
			ports.given = append(ports.given, address)
			return address
		}
	}
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// eventually polls for something that another process is about to do.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for range 3000 {
		if done() {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatal("gave up waiting for ", what)
}

func wantAll(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	if missing := slices.DeleteFunc(parts, func(part string) bool { return strings.Contains(text, part) }); len(missing) > 0 {
		t.Errorf("%s lacks %q:\n%s", what, missing, text)
	}
}
