// Package wording words a report once for every format. Each string in it is a single line of
// bounded length with nothing hidden, and each link is https, so a format has only its own
// syntax left to escape. The JSON tags are part of the published SNS event.
package wording

import (
	"math"
	"slices"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
)

// inspection is the sweep id of saved output that was judged offline.
const inspection = "inspect"

// Summary is a report as people read it.
type Summary struct {
	Headline string       `json:"headline"`
	Remarks  []string     `json:"remarks"`
	Sweep    Sweep        `json:"sweep"`
	Counts   drift.Counts `json:"counts"`
	Totals   []Fact       `json:"totals"`
	Groups   []Entry      `json:"groups"`
	// Start is the worst of the groups, again.
	Start *Entry `json:"start,omitempty"`
	// Known stands in for the known groups when they are not listed.
	Known     string       `json:"known,omitempty"`
	Resolved  []Entry      `json:"resolved"`
	Unchecked []Gap        `json:"unchecked"`
	Notes     []drift.Note `json:"notes"`
	Asides    []Fact       `json:"asides"`
	Omitted   Omitted      `json:"omitted"`
}

// Sweep is the part of drift.Sweep that readers need.
type Sweep struct {
	ID         string           `json:"id"`
	Name       string           `json:"name,omitempty"`
	Account    string           `json:"account,omitempty"`
	StartedAt  time.Time        `json:"startedAt"`
	FinishedAt time.Time        `json:"finishedAt"`
	Status     drift.Verdict    `json:"status"`
	Complete   bool             `json:"complete"`
	Baseline   bool             `json:"baseline"`
	Narrowed   bool             `json:"narrowed,omitempty"`
	Recheck    bool             `json:"recheck,omitempty"`
	Occasions  []drift.Occasion `json:"occasions"`
	Location   string           `json:"location,omitempty"`
	Link       string           `json:"link,omitempty"`
	Owner      string           `json:"owner,omitempty"`
	Page       drift.PageLink   `json:"page,omitzero"`
}

// Options choose what a summary holds.
type Options struct {
	Depth Depth
	// Limit is the length of each list; the rest is counted in Omitted. Zero means no limit.
	Limit int
	// NewsOnly reduces the known groups to one line.
	NewsOnly bool
}

// Summarize words a tallied report.
func Summarize(r *drift.Report, o Options) Summary {
	clusters := group.InReport(r)
	s := Summary{
		Headline: headline(r), Remarks: remarks(r), Sweep: newSweep(&r.Sweep),
		Counts: r.Counts, Totals: totals(r, len(clusters)), Asides: []Fact{},
	}
	if o.NewsOnly {
		clusters, s.Known = withoutKnown(clusters)
	}
	if o.Limit == 0 {
		o.Limit = math.MaxInt
	}
	s.Start = start(clusters, &r.Sweep, o.Depth)
	s.Groups, s.Omitted.Findings = entries(clusters, &r.Sweep, o)
	s.Resolved, s.Omitted.Resolved = entries(group.Clusters(r.Resolved), &r.Sweep, o)
	s.Unchecked, s.Omitted.Unchecked = gaps(group.Incomplete(r.Targets), o.Limit)
	s.Notes = notes(r.Notes, o.Limit)
	s.Omitted.Notes = len(r.Notes) - len(s.Notes)
	for _, aside := range Asides(r) {
		s.Asides = append(s.Asides, aside.Fact)
	}
	return s
}

// Foremost names the most pressing group in one line, or returns "" when there is none.
func (s Summary) Foremost() string {
	if s.Start == nil {
		return ""
	}
	return Join(": ", s.Start.Title, s.Start.Why)
}

// Section is a titled run of groups.
type Section struct {
	Title   string
	Entries []Entry
}

// Sections parts the news from what is known. It leaves out a section with nothing in it.
func (s Summary) Sections() []Section {
	news, known := Section{Title: "New and changed"}, Section{Title: "Still open"}
	if s.Sweep.Baseline || s.Sweep.ID == inspection {
		news.Title = "Findings"
	}
	for _, e := range s.Groups {
		if e.State == drift.Known {
			known.Entries = append(known.Entries, e)
		} else {
			news.Entries = append(news.Entries, e)
		}
	}
	return slices.DeleteFunc([]Section{news, known}, func(s Section) bool { return len(s.Entries) == 0 })
}

func newSweep(s *drift.Sweep) Sweep {
	return Sweep{
		ID: name(s.ID), Name: name(s.Name), Account: name(s.Account), StartedAt: s.StartedAt, FinishedAt: s.FinishedAt,
		Status: s.Status, Complete: s.Complete, Baseline: s.Baseline, Narrowed: s.Narrowed, Recheck: s.Recheck,
		Occasions: append([]drift.Occasion{}, s.Occasions...),
		Location:  sentence(s.Location), Link: Link(s.Link), Owner: name(s.Owner),
		Page: drift.PageLink{URL: Link(s.Page.URL), Until: s.Page.Until, AtMost: s.Page.AtMost},
	}
}

func withoutKnown(clusters []group.Cluster) (news []group.Cluster, mention string) {
	severities, known := map[drift.Severity]int{}, 0
	for _, c := range clusters {
		if c.State != drift.Known {
			news = append(news, c)
			continue
		}
		for _, f := range c.Members {
			severities[f.Severity]++
			known++
		}
	}
	if known == 0 {
		return news, ""
	}
	var parts []string
	for _, severity := range drift.Severities() {
		parts = append(parts, tally(severities[severity], string(severity)))
	}
	return news, "Still open and reported before: " + Count(known, "finding") + " (" + Join(", ", parts...) + ")."
}

func entries(clusters []group.Cluster, sweep *drift.Sweep, o Options) (shown []Entry, omitted int) {
	shown = make([]Entry, 0, min(len(clusters), o.Limit))
	for _, c := range clusters {
		if len(shown) < o.Limit {
			shown = append(shown, NewEntry(c, sweep, o.Depth))
		} else {
			omitted += len(c.Members)
		}
	}
	return shown, omitted
}

func gaps(causes []group.Cause, limit int) (shown []Gap, omitted int) {
	shown = []Gap{}
	for _, c := range causes {
		if len(shown) < limit {
			shown = append(shown, NewGap(c))
		} else {
			omitted += len(c.Targets)
		}
	}
	return shown, omitted
}

// notes puts warnings first, so that a cut takes them last.
func notes(all []drift.Note, limit int) []drift.Note {
	shown := []drift.Note{}
	for _, warning := range []bool{true, false} {
		for _, n := range all {
			if n.Warning == warning && len(shown) < limit {
				shown = append(shown, drift.Note{Code: name(n.Code), Text: sentence(n.Text), Warning: warning, Owner: name(n.Owner)})
			}
		}
	}
	return shown
}

// NoteLabel is the word that opens a note.
func NoteLabel(n drift.Note) string {
	if n.Warning {
		return "Warning"
	}
	return "Note"
}

// Notice is a message that is not a report: a failure, a test or an alarm.
type Notice struct {
	Headline string
	Text     string
	Facts    []Fact
	// Link leads to more, under the label LinkLabel.
	Link, LinkLabel string
	// Trouble means that someone should look.
	Trouble bool
}
