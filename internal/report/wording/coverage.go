package wording

import (
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
)

// Gap is one reason why some targets were not fully checked.
type Gap struct {
	Count int `json:"count"`
	// What is the count in words, such as "3 stacks not checked".
	What   string `json:"what"`
	Reason string `json:"reason"`
	Where  string `json:"where"`
	// Resources names those that could not be read.
	Resources string `json:"resources,omitempty"`
}

// NewGap words a cause.
func NewGap(c group.Cause) Gap {
	noun, outcome := "stack", " not checked"
	var unreadable []drift.Gap
	for _, t := range c.Targets {
		if targetNoun(t) != "stack" {
			noun = targetNoun(t)
		}
		unreadable = append(unreadable, t.Unreadable...)
	}
	if c.Partly {
		outcome = " partly checked"
	}
	return Gap{
		Count: len(c.Targets), What: Count(len(c.Targets), noun) + outcome,
		Reason: sentence(c.Reason), Where: where(placesOfTargets(c.Targets)),
		Resources: List(distinct(unreadable, drift.Gap.Resource), 3),
	}
}

// Scope is where the gap is and, if known, in which resources.
func (g Gap) Scope() string {
	if g.Resources == "" {
		return g.Where
	}
	return Join(" of ", g.Resources, g.Where)
}

// Target names one target, and those of its resources that could not be read.
func Target(t *drift.Target) string {
	unreadable := List(distinct(t.Unreadable, drift.Gap.Resource), 50)
	return Join(": ", Place(&t.Place), unreadable)
}

// Aside is something that needs no action but limits what a sweep proves.
type Aside struct {
	Fact
	// Targets are those that Lines is about, in its order. Suppressed findings have none.
	Targets []*drift.Target
	// Lines lists the particulars. It is a function because there may be one for every target.
	Lines func(yield func(string) bool)
}

// Asides tells what was suppressed, skipped, read at summary depth or not covered by detection, and what was read in depth.
func Asides(r *drift.Report) []Aside {
	all := []Aside{suppressed(r.Suppressed), skipped(r.Targets), summaryDepth(r.Targets), notCovered(r.Targets), inDepth(r), notInDepth(r.Targets), outOfReach(r.Targets)}
	return slices.DeleteFunc(all, func(a Aside) bool { return a.Text == "" })
}

// SuppressedLabel is the label of the aside about suppressed findings.
const SuppressedLabel = "Suppressed"

func suppressed(findings []drift.Finding) Aside {
	if len(findings) == 0 {
		return Aside{}
	}
	by := map[drift.Suppressor]int{}
	for i := range findings {
		by[findings[i].SuppressedBy]++
	}
	text := Count(len(findings), "finding") + " (" + Join(", ",
		tally(by[drift.ByProof], "proved equivalent"), tally(by[drift.ByPreset], "by preset"), tally(by[drift.ByRule], "by your rules")) + ")"
	return Aside{Fact{Label: SuppressedLabel, Text: text}, nil, func(yield func(string) bool) {
		for _, c := range group.Clusters(findings) {
			e := NewEntry(c, &drift.Sweep{}, Brief())
			line := Join("; ", e.Title, e.Where)
			for _, change := range e.Differences {
				line += "; " + change.String()
			}
			if !yield(Join("; ", line, e.Why)) {
				return
			}
		}
	}}
}

func skipped(targets []drift.Target) Aside {
	found := filter(targets, func(t *drift.Target) bool { return t.Status == drift.Skipped })
	return aboutTargets("Skipped", found, Count(len(found), "stack")+" with nothing to check",
		func(t *drift.Target) string { return sentence(t.Reason) })
}

func summaryDepth(targets []drift.Target) Aside {
	found := filter(targets, func(t *drift.Target) bool { return t.Depth == drift.DepthSummary && t.Status == drift.Clean })
	return aboutTargets("Summary only", found,
		Count(len(found), "StackSet instance")+" in sync by overall status, not read resource by resource",
		func(*drift.Target) string { return "" })
}

func notCovered(targets []drift.Target) Aside {
	of := func(t *drift.Target) []drift.Gap {
		return slices.DeleteFunc(slices.Clone(t.NotCovered), func(g drift.Gap) bool { return g.Check.Live() })
	}
	found := filter(targets, func(t *drift.Target) bool { return len(of(t)) > 0 })
	resources := 0
	for _, t := range found {
		resources += len(of(t))
	}
	text := Count(resources, "resource") + " in " + Count(len(found), "stack") + ", of types that drift detection leaves out"
	return aboutTargets("Not covered", found, text, func(t *drift.Target) string {
		return List(distinct(of(t), func(n drift.Gap) string { return n.LogicalID + " (" + n.ResourceType + ")" }), 500)
	})
}

func aboutTargets(label string, targets []*drift.Target, text string, particulars func(*drift.Target) string) Aside {
	if len(targets) == 0 {
		return Aside{}
	}
	return Aside{Fact{Label: label, Text: text}, targets, func(yield func(string) bool) {
		for _, t := range targets {
			if !yield(Join(": ", Place(&t.Place), particulars(t))) {
				return
			}
		}
	}}
}

func filter(targets []drift.Target, keep func(*drift.Target) bool) []*drift.Target {
	var kept []*drift.Target
	for i := range targets {
		if keep(&targets[i]) {
			kept = append(kept, &targets[i])
		}
	}
	return kept
}
