package wording

import (
	"sort"
	"strings"

	"driftsweep/internal/report/advice"
)

// Omitted counts what a summary leaves out for lack of room.
type Omitted struct {
	Findings  int `json:"findings"`
	Resolved  int `json:"resolved"`
	Unchecked int `json:"unchecked"`
	Notes     int `json:"notes"`
}

// Cut says how much is missing, or returns "" when nothing is.
func (s Summary) Cut() string {
	var parts []string
	for _, part := range []struct {
		n    int
		noun string
	}{
		{s.Omitted.Findings, "more finding"}, {s.Omitted.Unchecked, "more unchecked target"},
		{s.Omitted.Resolved, "more resolved finding"}, {s.Omitted.Notes, "more note"},
	} {
		if part.n > 0 {
			parts = append(parts, Count(part.n, part.noun))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Left out for lack of room: " + List(parts, len(parts)) + "."
}

// Whole says where the whole report is or, when it is not stored, how to get it.
func (s Sweep) Whole() Fact {
	whole := Fact{Label: "Whole report", Text: s.Location, Link: s.Link}
	switch {
	case s.Page.URL != "" && s.Page.AtMost:
		whole.Text, whole.Link = "anyone with this link can open it, until "+Time(s.Page.Until)+" at the latest", s.Page.URL
	case s.Page.URL != "":
		whole.Text, whole.Link = "anyone with this link can open it, until "+Time(s.Page.Until), s.Page.URL
	case s.Recheck:
		whole.Text = "a recheck stores none, so see the next sweep's"
	case s.Owner != "":
		whole.Text = string(atDeployment(advice.Command("driftsweep report").Words(advice.Quote(s.ID)).Option("--owner", s.Owner), s.Name))
	case s.Location != "":
	case s.Link != "":
		whole.Text = "in the AWS console"
	default:
		whole.Text = "run the same driftsweep command with --format html or --format json"
	}
	return whole
}

// Heading is an entry's severity and status: "CRITICAL, new".
func (e Entry) Heading() string { return Join(", ", strings.ToUpper(string(e.Severity)), e.Status) }

// Lengths says how many items of each list a summary keeps.
type Lengths struct{ Groups, Resolved, Unchecked, Notes int }

// Keep shortens the lists and counts what goes in Omitted.
func (s Summary) Keep(n Lengths) Summary {
	for _, e := range s.Groups[min(n.Groups, len(s.Groups)):] {
		s.Omitted.Findings += e.Count
	}
	for _, e := range s.Resolved[min(n.Resolved, len(s.Resolved)):] {
		s.Omitted.Resolved += e.Count
	}
	for _, g := range s.Unchecked[min(n.Unchecked, len(s.Unchecked)):] {
		s.Omitted.Unchecked += g.Count
	}
	s.Omitted.Notes += max(0, len(s.Notes)-n.Notes)
	s.Groups, s.Resolved = first(s.Groups, n.Groups), first(s.Resolved, n.Resolved)
	s.Unchecked, s.Notes = first(s.Unchecked, n.Unchecked), first(s.Notes, n.Notes)
	return s
}

// Fit keeps as much as stays within limit when measured by size. What could not be checked
// takes its room first and the findings come after, so no number of findings crowds it out.
func (s Summary) Fit(limit int, size func(Summary) int) Summary {
	if size(s) <= limit {
		return s
	}
	var n Lengths
	bare := size(s.Keep(n))
	for _, turn := range []struct {
		kept    *int
		most    int
		percent int // of the room, counting what earlier turns took
	}{
		{&n.Unchecked, min(1, len(s.Unchecked)), 100},
		{&n.Groups, min(1, len(s.Groups)), 100},
		{&n.Notes, min(1, len(s.Notes)), 100},
		{&n.Unchecked, len(s.Unchecked), 40},
		{&n.Notes, len(s.Notes), 50},
		{&n.Resolved, min(3, len(s.Resolved)), 55},
		{&n.Groups, len(s.Groups), 100},
		{&n.Unchecked, len(s.Unchecked), 100},
		{&n.Notes, len(s.Notes), 100},
		{&n.Resolved, len(s.Resolved), 100},
	} {
		room, had := bare+(limit-bare)*turn.percent/100, *turn.kept
		more := sort.Search(max(0, turn.most-had), func(i int) bool {
			*turn.kept = had + i + 1
			return size(s.Keep(n)) > room
		})
		*turn.kept = had + more
	}
	return s.Keep(n)
}
