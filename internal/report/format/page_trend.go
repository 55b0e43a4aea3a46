package format

import (
	"fmt"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

// The chart's measures, in the units of its viewBox in page.html.
const (
	chartWidth  = 600
	chartHeight = 100
	trendSweeps = 30
	fewestSlots = 10
)

// trend is a stacked bar for each recent sweep. With fewer than two sweeps it has none.
type trend struct {
	Bars        []bar
	Peak        int
	First, Last string
	Description string
}

type bar struct {
	X, Width   int
	Label      string
	Incomplete bool
	Segments   []segment
}

type segment struct {
	Y, Height string
	Tone      string
}

func newTrend(points []drift.TrendPoint) trend {
	if len(points) < 2 {
		return trend{}
	}
	points = points[max(0, len(points)-trendSweeps):]
	oldest, newest := points[0], points[len(points)-1]
	t := trend{
		First: oldest.FinishedAt.UTC().Format("Jan 2"), Last: newest.FinishedAt.UTC().Format("Jan 2"),
		Description: fmt.Sprintf("Open findings over the last %d sweeps: from %s to %s",
			len(points), wording.Number(oldest.Counts.Findings), wording.Number(newest.Counts.Findings)),
	}
	for _, p := range points {
		t.Peak = max(t.Peak, p.Counts.Findings)
	}
	slot := chartWidth / len(points)
	width := min(slot, chartWidth/fewestSlots) * 3 / 4
	for i, p := range points {
		t.Bars = append(t.Bars, bar{
			X: i*slot + (slot-width)/2, Width: width, Label: barLabel(p),
			Incomplete: p.Counts.Incomplete > 0, Segments: segments(p.Counts, t.Peak),
		})
	}
	return t
}

func barLabel(p drift.TrendPoint) string {
	c := p.Counts
	return fmt.Sprintf("%s: %s (%d critical, %d high, %d medium, %d low), %s not fully checked", wording.Time(p.FinishedAt),
		wording.Count(c.Findings, "finding"), c.Critical, c.High, c.Medium, c.Low, wording.Number(c.Incomplete))
}

// segments stacks the worst at the bottom, where bars are easiest to compare.
func segments(c drift.Counts, peak int) []segment {
	var stack []segment
	top := float64(chartHeight)
	for i, count := range []int{c.Critical, c.High, c.Medium, c.Low} {
		if count > 0 {
			height := float64(chartHeight*count) / float64(max(peak, 1))
			top -= height
			stack = append(stack, segment{fmt.Sprintf("%.1f", top), fmt.Sprintf("%.1f", height), string(drift.Severities()[i])})
		}
	}
	return stack
}
