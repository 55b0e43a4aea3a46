package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// InDepthLabel is the label of the aside that counts what the live checks read.
const InDepthLabel = "In depth"

// inDepth counts what the live checks read, and says since when it has been watched.
func inDepth(r *drift.Report) Aside {
	var (
		firstSeen int
		since     time.Time
	)
	for i := range r.Targets {
		depth := r.Targets[i].InDepth
		if firstSeen += depth.FirstSeen; depth.FirstSeen == 0 && depth.WatchedSince.After(since) {
			since = depth.WatchedSince
		}
	}
	if r.Counts.Resources == 0 {
		return Aside{}
	}
	text := fmt.Sprintf("%s of %s read", Number(r.Counts.ReadInDepth), Count(r.Counts.Resources, "resource"))
	if firstSeen > 0 {
		text += "; " + Count(firstSeen, "resource") + " seen for the first time, and watched for change from now"
	} else if !since.IsZero() {
		text += ", and watched for change since " + since.UTC().Format(time.DateOnly)
	}
	return Aside{Fact{Label: InDepthLabel, Text: text}, nil, func(func(string) bool) {}}
}

// notInDepth lists what the live checks leave out by design. What they failed to read is a gap, and told as one.
func notInDepth(targets []drift.Target) Aside {
	isLive := func(g drift.Gap) bool { return g.Check.Live() }
	found := filter(targets, func(t *drift.Target) bool { return slices.ContainsFunc(t.NotCovered, isLive) })
	resources, reasons := 0, map[string]int{}
	for _, t := range found {
		seen := map[string]bool{}
		for _, gap := range t.NotCovered {
			if isLive(gap) && !seen[gap.LogicalID] {
				seen[gap.LogicalID] = true
				resources++
				reasons[gap.Reason]++
			}
		}
	}
	commonest := slices.SortedFunc(maps.Keys(reasons), func(a, b string) int { return cmp.Or(reasons[b]-reasons[a], cmp.Compare(a, b)) })
	text := Count(resources, "resource") + " in " + Count(len(found), "stack")
	if len(commonest) == 1 {
		text += ": " + Line(commonest[0], 120)
	} else if len(commonest) > 1 {
		text += ", most often because " + Line(commonest[0], 120)
	}
	return aboutTargets("Not in depth", found, text, func(t *drift.Target) string {
		gaps := slices.DeleteFunc(slices.Clone(t.NotCovered), func(g drift.Gap) bool { return !isLive(g) })
		return List(distinct(gaps, func(g drift.Gap) string { return g.LogicalID + " (" + Join(": ", g.ResourceType, g.Reason) + ")" }), 500)
	})
}

func outOfReach(targets []drift.Target) Aside {
	found := filter(targets, func(t *drift.Target) bool { return t.InDepth.WhyNot != "" })
	if len(found) == 0 {
		return Aside{}
	}
	text := Count(len(found), "StackSet instance") + " not read in depth, " + Line(found[0].InDepth.WhyNot, 200)
	return aboutTargets("Out of reach", found, text, func(*drift.Target) string { return "" })
}
