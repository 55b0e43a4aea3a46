//go:build verify

package format_test

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
)

// browser is a headless Chromium that fails its test on any request, script error or policy violation.
type browser struct {
	testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func newBrowser(tb testing.TB) *browser {
	tb.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		tb.Fatalf("install Chromium, or set CHROMIUM to its path: %v", err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true), chromedp.Flag("disable-dev-shm-usage", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tb.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(allocator)
	tb.Cleanup(closeTab)

	b := &browser{TB: tb, ctx: ctx}
	if err := chromedp.Listen(ctx, b.watch); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		for _, complaint := range b.takeComplaints() {
			tb.Error(complaint)
		}
	})
	return b
}

func (b *browser) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if address := e.Request.URL; !strings.HasSuffix(address, "/report.html") && address != "data:," {
			b.complaints = append(b.complaints, "request for "+address)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, "exception: "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.complaints = append(b.complaints, "log: "+e.Entry.Text)
		}
	}
}

func (b *browser) takeComplaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.complaints
	b.complaints = nil
	return taken
}

// save writes a report's page and returns its address.
func (b *browser) save(r *drift.Report) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(write(b, format.HTML, r, format.Options{})), 0o600); err != nil {
		b.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// open returns once the page has been painted.
func (b *browser) open(address string) {
	b.Helper()
	b.do(chromedp.Navigate(address))
	b.settle()
}

func (b *browser) settle() {
	b.Helper()
	b.eval(`new Promise(done => requestAnimationFrame(() => setTimeout(done)))`)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *browser) eval(expression string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return result
}

func (b *browser) expect(expression, want string) {
	b.Helper()
	if got := b.eval(expression); got != want {
		b.Errorf("%s\n got %q\nwant %q", expression, got, want)
	}
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
	b.settle()
}

func (b *browser) openEveryCard() {
	b.Helper()
	b.eval(`document.querySelectorAll("details").forEach(card => card.open = true)`)
	b.settle()
}

func (b *browser) prefer(scheme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.Fatal(err)
	}
}

// screenshot keeps a picture for people to look at, when SCREENSHOTS names a directory.
func (b *browser) screenshot(name string) {
	b.Helper()
	directory := os.Getenv("SCREENSHOTS")
	if directory == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(directory, name+".png"), picture, 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
}
