// Package progress shows how far a sweep has got: bars on a terminal, and an occasional line elsewhere.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"driftsweep/internal/sweep"
)

const lineEvery = 15 * time.Second

// Tally adds up the latest progress of each batch. The zero value is empty.
type Tally struct {
	batches map[string]sweep.Progress
	// sums holds stacks, then StackSet instances.
	sums [2]sweep.Progress
}

var labels = [2]string{"stacks", "StackSet instances"}

// Add replaces what is known of a batch.
func (t *Tally) Add(p sweep.Progress) {
	if t.batches == nil {
		t.batches = map[string]sweep.Progress{}
	}
	sum, earlier := &t.sums[0], t.batches[p.Batch]
	if p.Instances {
		sum = &t.sums[1]
	}
	sum.Total += p.Total - earlier.Total
	sum.Done += p.Done - earlier.Done
	t.batches[p.Batch] = p
}

// String reads like "12 of 60 stacks, 0 of 7 StackSet instances".
func (t *Tally) String() string {
	var parts []string
	for i, sum := range t.sums {
		if sum.Total > 0 {
			parts = append(parts, fmt.Sprintf("%d of %d %s", sum.Done, sum.Total, labels[i]))
		}
	}
	if len(parts) == 0 {
		return "finding stacks and StackSets"
	}
	return strings.Join(parts, ", ")
}

// Display draws progress until it is closed. It is safe for several goroutines.
type Display struct {
	mu       sync.Mutex
	out      io.Writer
	tally    Tally
	lastLine time.Time
	drawing  *mpb.Progress
	bars     [2]*mpb.Bar
}

// New returns a Display that draws bars if out is a terminal.
func New(out io.Writer, terminal bool) *Display {
	d := &Display{out: out, lastLine: time.Now()}
	if terminal {
		d.drawing = mpb.New(mpb.WithOutput(out), mpb.WithWidth(40))
	}
	return d
}

// Update shows a batch's progress.
func (d *Display) Update(p sweep.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tally.Add(p)
	if d.drawing == nil {
		if time.Since(d.lastLine) >= lineEvery {
			d.lastLine = time.Now()
			fmt.Fprintln(d.out, "Checked", d.tally.String())
		}
		return
	}
	for i, sum := range d.tally.sums {
		if sum.Total == 0 {
			continue
		}
		if d.bars[i] == nil {
			d.bars[i] = d.drawing.AddBar(0,
				mpb.PrependDecorators(decor.Name(labels[i], decor.WCSyncSpaceR)),
				mpb.AppendDecorators(decor.CountersNoUnit("%d of %d", decor.WCSyncSpace), decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncSpace)))
		}
		d.bars[i].SetTotal(int64(sum.Total), false)
		d.bars[i].SetCurrent(int64(sum.Done))
	}
}

// Say prints a line above the bars.
func (d *Display) Say(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drawing != nil && d.bars != [2]*mpb.Bar{} {
		// After Ctrl-C the terminal's echo has moved the cursor off the first column.
		fmt.Fprintln(d.drawing, "\r"+line)
	} else {
		fmt.Fprintln(d.out, line)
	}
}

// Close removes the bars.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drawing == nil {
		return
	}
	for _, bar := range d.bars {
		if bar != nil {
			bar.Abort(true)
		}
	}
	d.drawing.Wait()
	d.drawing = nil
}
