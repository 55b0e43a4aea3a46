package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// economize keeps a large sweep's memory near what it uses, until stop is called. Left alone, the collector lets the heap
// double. A fixed limit would have it run without pause once the sweep outgrew that, so the limit follows the live heap.
func economize() (stop func()) {
	const least = 128 << 20
	if os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	usual, done := debug.SetMemoryLimit(least), make(chan struct{})
	go func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for {
			select {
			case <-done:
				debug.SetMemoryLimit(usual)
				return
			case <-time.After(100 * time.Millisecond):
				metrics.Read(live)
				debug.SetMemoryLimit(max(least, int64(live[0].Value.Uint64())*23/20))
			}
		}
	}()
	return func() { done <- struct{}{} }
}
