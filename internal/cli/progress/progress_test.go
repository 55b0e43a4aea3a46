package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/sweep"
)

func TestAPipeGetsAnOccasionalPlainLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		display := New(&out, false)
		display.Update(sweep.Progress{Batch: "a", Total: 10})
		display.Update(sweep.Progress{Batch: "b", Total: 5, Done: 5})
		display.Update(sweep.Progress{Batch: "sets", Instances: true, Total: 7})
		time.Sleep(lineEvery)
		display.Update(sweep.Progress{Batch: "a", Total: 10, Done: 3})
		display.Update(sweep.Progress{Batch: "a", Total: 10, Done: 4})
		display.Close()
		if want := "Checked 8 of 15 stacks, 0 of 7 StackSet instances\n"; out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	})
}
