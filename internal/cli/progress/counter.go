package progress

import (
	"fmt"
	"io"
	"time"
)

// Counter shows how many of something have been read: in place on a terminal, and in an occasional line elsewhere.
type Counter struct {
	out      io.Writer
	terminal bool
	noun     string
	lastLine time.Time
}

// NewCounter takes a noun in the plural.
func NewCounter(out io.Writer, terminal bool, noun string) *Counter {
	return &Counter{out: out, terminal: terminal, noun: noun, lastLine: time.Now()}
}

// Update shows the count.
func (c *Counter) Update(done, total int) {
	text := fmt.Sprintf("Read %d of %d %s", done, total, c.noun)
	if c.terminal {
		fmt.Fprint(c.out, "\r", text)
	} else if done == total || time.Since(c.lastLine) >= lineEvery {
		c.lastLine = time.Now()
		fmt.Fprintln(c.out, text)
	}
}

// Close ends the terminal's line.
func (c *Counter) Close() {
	if c.terminal {
		fmt.Fprintln(c.out)
	}
}
