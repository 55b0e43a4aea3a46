package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
)

// pageGroup is a card: one change, and each finding of it.
type pageGroup struct {
	ID           string     `json:"id"`
	Title        string     `json:"title"`
	Why          string     `json:"why"`
	Kind         drift.Kind `json:"kind"`
	ResourceType string     `json:"resourceType"`
	Where        string     `json:"where"`
	Status       string     `json:"status,omitempty"`
	// IgnoreAll is the command that accepts every finding of the group.
	IgnoreAll string   `json:"ignoreAll,omitempty"`
	Members   []member `json:"members"`
}

type member struct {
	ID            string         `json:"id"`
	Severity      drift.Severity `json:"severity"`
	State         drift.State    `json:"state,omitempty"`
	Status        string         `json:"status,omitempty"`
	Owner         string         `json:"owner,omitempty"`
	Account       string         `json:"account"`
	Region        string         `json:"region"`
	StackSet      string         `json:"stackSet"`
	Stack         string         `json:"stack"`
	Resource      string         `json:"resource"`
	ConstructPath string         `json:"constructPath,omitempty"`
	Link          string         `json:"link,omitempty"`
	ChangedBy     wording.Fact   `json:"changedBy,omitzero"`
	Facts         []wording.Fact `json:"facts,omitempty"`
	// Differences is left out when they are those of the group's first member.
	Differences     []wording.Change `json:"differences,omitzero"`
	MoreDifferences int              `json:"moreDifferences,omitempty"`
	// Cut means that a "…" in a value may stand for text that was left out.
	Cut    bool       `json:"cut,omitempty"`
	Advice []pageStep `json:"advice,omitempty"`
}

// pageStep is a next step whose text and commands are lists of numbers in the phrase book.
type pageStep struct {
	Action   string  `json:"action"`
	Text     []int   `json:"text"`
	Commands [][]int `json:"commands,omitempty"`
}

// phraseBook holds each piece of advice and each name once. Advice differs from finding to finding
// in an option or two, and written out it would be most of a large page.
type phraseBook struct {
	phrases []string
	numbers map[string]int
}

func (b *phraseBook) number(phrase string) int {
	number, known := b.numbers[phrase]
	if !known {
		number = len(b.phrases)
		b.numbers[phrase], b.phrases = number, append(b.phrases, phrase)
	}
	return number
}

func (b *phraseBook) lookUp(text string) (numbers []int) {
	for phrase := range strings.SplitAfterSeq(text, " --") {
		numbers = append(numbers, b.number(phrase))
	}
	return numbers
}

func (b *phraseBook) steps(steps []drift.Step) (advice []pageStep) {
	for _, s := range steps {
		step := pageStep{Action: s.Action, Text: b.lookUp(s.Text)}
		for _, command := range s.Commands {
			step.Commands = append(step.Commands, b.lookUp(command))
		}
		advice = append(advice, step)
	}
	return advice
}

// writePageData writes what the script draws, one item at a time. The encoder escapes "<",
// so no value can end the element that holds it.
func writePageData(w io.Writer, r *drift.Report) error {
	book := &phraseBook{numbers: map[string]int{}}
	card := func(c group.Cluster) pageGroup { return newPageGroup(c, &r.Sweep, book) }
	return cmp.Or(
		writeDataList(w, "accounts", accountRows(r), itself),
		writeDataList(w, "findings", group.InReport(r), card),
		writeDataList(w, "resolved", byReason(r.Resolved), card),
		writeDataList(w, "suppressed", byReason(r.Suppressed), card),
		writeDataList(w, "unchecked", group.Incomplete(r.Targets), book.gapListing),
		writeDataList(w, "limits", limits(r), book.limitListing),
		writeDataList(w, "phrases", book.phrases, itself))
}

func itself[T any](item T) T { return item }

func writeDataList[T, Shown any](w io.Writer, name string, items []T, shape func(T) Shown) error {
	fmt.Fprintf(w, `<script type="application/json" id="%s-data">[`, name)
	encoder := json.NewEncoder(w)
	for i, item := range items {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		if err := encoder.Encode(shape(item)); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "]</script>\n")
	return nil
}

// byReason groups findings that are no longer open, and keeps apart those that were closed for different reasons.
func byReason(findings []drift.Finding) (clusters []group.Cluster) {
	for _, c := range group.Clusters(findings) {
		at := map[string]int{}
		for _, f := range c.Members {
			if _, seen := at[f.Reason]; !seen {
				at[f.Reason], clusters = len(clusters), append(clusters, group.Cluster{Group: c.Group})
			}
			same := &clusters[at[f.Reason]]
			same.Members = append(same.Members, f)
		}
	}
	return clusters
}

func newPageGroup(c group.Cluster, sweep *drift.Sweep, book *phraseBook) pageGroup {
	e := wording.NewEntry(c, sweep, wording.Full())
	g := pageGroup{ID: e.ID, Title: e.Title, Why: e.Why, Kind: e.Kind, ResourceType: e.ResourceType, Where: e.Where, Status: e.Status}
	for _, step := range e.Steps {
		if at := slices.IndexFunc(step.Commands, func(command string) bool { return strings.Contains(command, e.ID) }); at >= 0 {
			g.IgnoreAll = step.Commands[at]
		}
	}
	for i, f := range c.Members {
		m := newMember(f, sweep, book)
		if i > 0 && slices.Equal(m.Differences, g.Members[0].Differences) {
			m.Differences = nil
		}
		g.Members = append(g.Members, m)
	}
	return g
}

func newMember(f *drift.Finding, sweep *drift.Sweep, book *phraseBook) member {
	alone, depth := group.Cluster{Group: drift.Group{Severity: f.Severity, State: f.State}, Members: []*drift.Finding{f}}, wording.Full()
	e, changedBy := wording.NewEntry(alone, sweep, depth), wording.Attribution(alone.Members)
	m := member{
		ID: wording.Visible(f.ID), Severity: e.Severity, State: e.State, Status: e.Status, Link: e.Link,
		Owner: wording.Visible(f.Owner), Account: wording.Visible(f.Account), Region: wording.Visible(f.Region),
		StackSet: wording.Visible(f.StackSet), Stack: wording.Visible(f.Stack),
		Resource: wording.Visible(f.PhysicalID), ConstructPath: wording.Visible(f.ConstructPath),
		Facts:       slices.DeleteFunc(e.Facts, func(fact wording.Fact) bool { return fact == changedBy }),
		Differences: e.Differences, MoreDifferences: e.MoreDifferences, Advice: book.steps(e.Steps),
		Cut: slices.ContainsFunc(f.Differences, func(d drift.Difference) bool {
			return d.Cut || max(utf8.RuneCountInString(d.Expected), utf8.RuneCountInString(d.Actual)) > depth.ValueLength
		}),
	}
	if changedBy.Text != "" {
		m.ChangedBy = changedBy
	}
	return m
}
