package wording

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/group"
)

// Entry is one group as people read it. Its values, link and steps are those of its most pressing finding.
type Entry struct {
	ID string `json:"id"`
	// FindingID is set for a group of one.
	FindingID string         `json:"findingId,omitempty"`
	Title     string         `json:"title"`
	Kind      drift.Kind     `json:"kind"`
	Severity  drift.Severity `json:"severity"`
	State     drift.State    `json:"state,omitempty"`
	// Status is the state in words, such as "known for 3 days, not rechecked".
	Status       string `json:"status,omitempty"`
	Why          string `json:"why"`
	Count        int    `json:"count"`
	ResourceType string `json:"resourceType"`
	LogicalID    string `json:"logicalId"`
	Where        string `json:"where"`
	// Accounts and Regions hold the first few; Where says how many there are.
	Accounts []string `json:"accounts"`
	Regions  []string `json:"regions"`
	// FindingIDs, Stacks and Owners hold the first few too.
	FindingIDs      []string `json:"findingIds"`
	Stacks          []string `json:"stacks"`
	Owners          []string `json:"owners,omitempty"`
	ConstructPath   string   `json:"constructPath,omitempty"`
	Differences     []Change `json:"differences"`
	MoreDifferences int      `json:"moreDifferences,omitempty"`
	Facts           []Fact   `json:"facts"`
	// Next is the first of the next steps, without its commands.
	Next  Fact         `json:"next,omitzero"`
	Steps []drift.Step `json:"nextSteps,omitempty"`
	// Undo is set on the group to start with. Ignore is the command that accepts the group.
	Undo   []string `json:"undo,omitempty"`
	Ignore string   `json:"ignore,omitempty"`
	// Link opens the stack in the console, and Page the report at this finding.
	Link string `json:"link,omitempty"`
	Page string `json:"page,omitempty"`
}

// Change is one difference, cut around the place where its sides part.
type Change struct {
	Path     string `json:"path"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	Note     string `json:"note,omitempty"`
}

// Fact is a labelled line.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Link  string `json:"link,omitempty"`
}

// The labels of the facts that name dependent stacks.
const (
	ImportedBy = "Imported by"
	ReadBy     = "Read by"
)

func (f Fact) String() string { return f.Label + ": " + f.Text }

func (c Change) String() string {
	line := c.Path + ": " + c.Expected + " -> " + c.Actual
	if c.Note != "" {
		line += " (" + c.Note + ")"
	}
	return line
}

// Depth says how much of each group an entry holds.
type Depth struct {
	Differences int
	ValueLength int
	// Names is how many dependent stacks are named.
	Names int
	// Steps adds the next steps in full, with their commands.
	Steps bool
}

// Brief suits a message or a first look.
func Brief() Depth { return Depth{Differences: 5, ValueLength: 160, Names: 3} }

// Full suits a reader who asked for more.
func Full() Depth { return Depth{Differences: 100, ValueLength: 2000, Names: 100, Steps: true} }

const (
	listedAccounts = 20
	listedRegions  = 40
	listedMembers  = 20
)

// Reference is the id to print. For a group of one it is the finding's own, since the group's id would
// also stand for the same change in stacks that this report left out.
func (e Entry) Reference() string { return cmp.Or(e.FindingID, e.ID) }

// Dependents names the stacks that depend on the group's, since they make a small change matter.
func (e Entry) Dependents() string {
	var parts []string
	for _, f := range e.Facts {
		if f.Label == ImportedBy || f.Label == ReadBy {
			parts = append(parts, strings.ToLower(f.Label)+" "+f.Text)
		}
	}
	return Join("; ", parts...)
}

// NewEntry words a group of open, resolved or suppressed findings.
func NewEntry(c group.Cluster, sweep *drift.Sweep, depth Depth) Entry {
	lead := c.Members[0]
	e := Entry{
		ID: name(c.ID), Title: Line(c.Title, 200), Kind: drift.Kind(name(string(lead.Kind))),
		Severity: drift.Severity(name(string(c.Severity))), Why: Line(lead.Why, 200), Count: len(c.Members),
		ResourceType: name(lead.ResourceType), LogicalID: name(lead.LogicalID),
		Where:    where(placesOfFindings(c.Members)),
		Accounts: names(first(c.Accounts, listedAccounts)), Regions: names(first(c.Regions, listedRegions)),
		Differences:     changes(lead.Differences, depth),
		MoreDifferences: max(0, len(lead.Differences)-depth.Differences),
		Facts:           facts(c.Members, depth),
		Link:            Link(lead.Link),
		ConstructPath:   Line(lead.ConstructPath, 200),
	}
	ofMembers := func(pick func(*drift.Finding) string) []string {
		return names(first(distinct(c.Members, pick), listedMembers))
	}
	e.FindingIDs = ofMembers(func(f *drift.Finding) string { return f.ID })
	e.Stacks = ofMembers(func(f *drift.Finding) string { return f.Stack })
	e.Owners = ofMembers(func(f *drift.Finding) string { return f.Owner })
	if sweep.Owned && sweep.Owner == "" {
		owners := distinct(c.Members, func(f *drift.Finding) string { return cmp.Or(f.Owner, "nobody") })
		e.Facts = slices.Insert(e.Facts, 0, Fact{Label: "Owner", Text: List(owners, depth.Names)})
	}
	if len(c.Members) == 1 {
		e.FindingID = name(lead.ID)
	}
	if lead.SuppressedBy != "" || !lead.ResolvedAt.IsZero() {
		e.Why = sentence(strings.Join(distinct(c.Members, func(f *drift.Finding) string { return f.Reason }), "; "))
		return e
	}
	if remembers(sweep) {
		e.State, e.Status = drift.State(name(string(c.State))), status(c.Members, sweep.FinishedAt)
	}
	e.Next, e.Ignore, e.Page = nextInBrief(lead.NextSteps), ignoreCommand(c, sweep), pageOf(sweep.Page, lead.ID)
	if depth.Steps {
		e.Steps = steps(c, sweep)
	}
	return e
}

// remembers is false for saved output judged offline, where nothing is new or known.
func remembers(sweep *drift.Sweep) bool { return sweep.ID != inspection }

// status says in words how new the findings are, and whether this sweep saw them.
func status(findings []*drift.Finding, now time.Time) string {
	states, notRechecked, since := map[drift.State]int{}, 0, now
	for _, f := range findings {
		states[f.State]++
		if !f.Rechecked {
			notRechecked++
		}
		if f.State == drift.Known && !f.FirstSeen.IsZero() && f.FirstSeen.Before(since) {
			since = f.FirstSeen
		}
	}
	share := func(n int, label string) string {
		if n == len(findings) {
			return label
		}
		return tally(n, label)
	}
	return Join(", ", share(states[drift.New], "new"), share(states[drift.Changed], "changed"),
		share(states[drift.Known], "known for "+age(now.Sub(since))), share(notRechecked, "not rechecked"))
}

// changes puts the worst differences first, so that a cut never takes the one that set the severity.
func changes(differences []drift.Difference, depth Depth) []Change {
	worstFirst := slices.Clone(differences)
	slices.SortStableFunc(worstFirst, func(a, b drift.Difference) int { return b.Severity.Rank() - a.Severity.Rank() })
	shown := []Change{}
	for _, d := range first(worstFirst, depth.Differences) {
		c := Change{Path: Line(d.Path, 200)}
		c.Expected, c.Actual = sides(d, depth.ValueLength)
		if d.Masked && c.Expected == c.Actual {
			c.Note = "the hidden values differ"
		}
		shown = append(shown, c)
	}
	return shown
}

func sides(d drift.Difference, limit int) (expected, actual string) {
	rawExpected, rawActual := mask.Excerpt(d.Expected, d.Actual, limit)
	expected, actual = value(rawExpected), value(rawActual)
	if expected == actual && rawExpected != rawActual {
		// A line break and a typed \n would otherwise look alike.
		expected, actual = strconv.QuoteToASCII(rawExpected), strconv.QuoteToASCII(rawActual)
	}
	if d.Type == drift.Add && d.Expected == "null" {
		expected = "(absent)"
	}
	if d.Type == drift.Remove && d.Actual == "null" {
		actual = "(absent)"
	}
	// Escapes lengthen the text, so it may need cutting again.
	return mask.Excerpt(expected, actual, limit)
}

// value quotes text whose edges could not be seen otherwise.
func value(text string) string {
	text = Visible(text)
	if text == "" || strings.TrimSpace(text) != text {
		return `"` + text + `"`
	}
	return text
}

func facts(members []*drift.Finding, depth Depth) []Fact {
	lead := members[0]
	var importers, readers []string
	for _, f := range members {
		importers, readers = append(importers, f.ImportedBy...), append(readers, f.ReadBy...)
	}
	all := []Fact{
		{Label: "Construct", Text: construct(lead)},
		{Label: "Detail", Text: sentence(lead.Detail)},
		{Label: "Shown", Text: example(members)},
		{Label: "Routine", Text: presetHint(lead)},
		{Label: ImportedBy, Text: List(distinct(importers, strings.TrimSpace), depth.Names)},
		{Label: ReadBy, Text: List(distinct(readers, strings.TrimSpace), depth.Names)},
		Attribution(members),
	}
	return slices.DeleteFunc(all, func(f Fact) bool { return f.Text == "" })
}

// construct gives both names in full, since rules take the path and CloudFormation's console shows the logical id.
func construct(f *drift.Finding) string {
	if f.ConstructPath == "" {
		return ""
	}
	return Line(f.ConstructPath, 300) + ", with the logical id " + name(f.LogicalID)
}

// example says whose values are shown, when each member has its own.
func example(members []*drift.Finding) string {
	lead := members[0]
	same := func(a, b drift.Difference) bool { return a.Expected == b.Expected && a.Actual == b.Actual }
	for _, f := range members[1:] {
		if !slices.EqualFunc(lead.Differences, f.Differences, same) {
			return "the values of " + Join(", ", Account(&lead.Place), name(lead.Region), name(ownStack(&lead.Place))) +
				"; the others hold their own ids"
		}
	}
	return ""
}

func presetHint(f *drift.Finding) string {
	presets := distinct(f.Differences, func(d drift.Difference) string { return d.Preset })
	if len(presets) == 0 || f.SuppressedBy != "" {
		return ""
	}
	if len(presets) > 1 {
		return "the presets " + List(presets, 3) + " would silence this"
	}
	if slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Preset == "" }) {
		return "the preset " + name(presets[0]) + " would silence part of this"
	}
	return "the preset " + name(presets[0]) + " would silence this"
}

// Attribution says who likely made a change, or why that is not known. Its text is empty when nobody looked.
func Attribution(members []*drift.Finding) Fact {
	attributed := slices.DeleteFunc(slices.Clone(members), func(f *drift.Finding) bool { return f.ChangedBy == nil })
	if len(attributed) == 0 {
		return Fact{Label: "Changed by", Text: Line(members[0].ChangedByNote, 200)}
	}
	f := attributed[0]
	text := Line(f.ChangedBy.Principal, 200) + " (" + Join(", ", name(f.ChangedBy.Action), Time(f.ChangedBy.Time)) + ")"
	if len(members) > 1 {
		text = Join(" in ", text, name(cmp.Or(f.AccountName, f.Account)))
	}
	if others := len(distinct(attributed, func(f *drift.Finding) string { return f.ChangedBy.Principal })) - 1; others > 0 {
		text += ", and " + Count(others, "other principal")
	}
	return Fact{Label: "Likely changed by", Text: text, Link: Link(f.ChangedBy.Link)}
}

// nextInBrief keeps whole sentences, as many as fit: the later ones hold the caveats.
func nextInBrief(all []drift.Step) Fact {
	if len(all) == 0 {
		return Fact{}
	}
	text := Line(all[0].Text, 280)
	if end := strings.LastIndex(text, ". "); end > 0 && strings.HasSuffix(text, "…") {
		text = text[:end+1]
	}
	return Fact{Label: "Next (" + Line(all[0].Action, 20) + ")", Text: text}
}

// steps never shortens a command, since half of one could do harm.
func steps(c group.Cluster, sweep *drift.Sweep) []drift.Step {
	var shown []drift.Step
	lead := c.Members[0]
	for _, s := range lead.NextSteps {
		step := drift.Step{Action: name(s.Action), Text: Line(s.Text, 4000)}
		for _, command := range s.Commands {
			step.Commands = append(step.Commands, Visible(command))
		}
		if s.Action == "ignore" && len(c.Members) > 1 && len(s.Commands) == 1 && ignoreCommand(c, sweep) != "" {
			step.Text += " The second command covers the whole group."
			step.Commands = append(step.Commands, ignoreCommand(c, sweep))
		}
		shown = append(shown, step)
	}
	return shown
}

func names(raw []string) []string {
	shown := make([]string, len(raw))
	for i := range raw {
		shown[i] = name(raw[i])
	}
	return shown
}
