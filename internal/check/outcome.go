package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Result is what the checks found in one Job, to be stored and handed to Conclude. It claims only what was checked.
type Result struct {
	Account  string                   `json:"account,omitempty"`
	Region   string                   `json:"region,omitempty"`
	Outcomes map[drift.Check]*Outcome `json:"outcomes,omitempty"`
	// Failures holds the stacks whose templates are not to be asked for again, by stack id.
	Failures map[string]Failure `json:"failures,omitempty"`
}

func (r *Result) of(check drift.Check) *Outcome {
	if r.Outcomes[check] == nil {
		Put(&r.Outcomes, check, &Outcome{Check: check})
	}
	return r.Outcomes[check]
}

// Outcome is what one check found and what it covered. Its methods are safe for concurrent use.
type Outcome struct {
	mu    sync.Mutex
	Check drift.Check `json:"check"`
	// Proven holds the differences that were shown to be no change.
	Findings []drift.Finding `json:"findings,omitempty"`
	Proven   []drift.Finding `json:"proven,omitempty"`
	// Stacks is keyed by drift.StackKey, and Tallies by note code.
	Stacks  map[string]progress `json:"stacks,omitempty"`
	Tallies tallies             `json:"tallies,omitempty"`
	// Handover is what the check's Region step leaves for its later ones: see Hand.
	Handover json.RawMessage `json:"handover,omitempty"`
	Done     bool            `json:"done,omitempty"`

	tallied map[[2]string]bool
}

// progress is how far a check has got with one stack.
type progress struct {
	// Visited means that the Region step need not be given the stack again.
	Visited    bool          `json:"v,omitempty"`
	Covered    bool          `json:"c,omitempty"`
	Unreadable []drift.Gap   `json:"unreadable,omitempty"`
	NotCovered []drift.Gap   `json:"notCovered,omitempty"`
	InDepth    drift.InDepth `json:"inDepth,omitzero"`
}

// Found adds a finding that needs attention and one that was set aside by proof. Either can be nil.
func (o *Outcome) Found(open, proven *drift.Finding) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if open != nil {
		o.Findings = append(o.Findings, *open)
	}
	if proven != nil {
		o.Proven = append(o.Proven, *proven)
	}
}

// Covered says that the check ran to the end on a stack, apart from the gaps that it names.
// Whatever it found there before and has not found now is then resolved.
func (o *Outcome) Covered(place drift.Place) { o.update(place, func(p *progress) { p.Covered = true }) }

// ReadInDepth says how many of a stack's resources the check set out to read live, and since when it has watched them.
func (o *Outcome) ReadInDepth(place drift.Place, depth drift.InDepth) {
	o.update(place, func(p *progress) { p.InDepth = depth })
}

// Unreadable names something that the check should have read and could not, which makes the sweep incomplete.
// The gap's reason comes from the failure.
func (o *Outcome) Unreadable(place drift.Place, gap drift.Gap, f Failure) {
	gap.Check, gap.Reason = o.Check, f.Reason
	o.update(place, func(p *progress) { p.Unreadable = append(p.Unreadable, gap) })
}

// NotCovered names something that the check leaves out by design. With no reason it is not listed in the report,
// and only keeps findings open.
func (o *Outcome) NotCovered(place drift.Place, gap drift.Gap) {
	gap.Check = o.Check
	o.update(place, func(p *progress) { p.NotCovered = append(p.NotCovered, gap) })
}

func (o *Outcome) update(place drift.Place, change func(*progress)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := drift.StackKey(place.StackID)
	p := o.Stacks[key]
	change(&p)
	Put(&o.Stacks, key, p)
}

// Failure is why something could not be read, in a form that can be stored and shown.
type Failure struct {
	Reason string `json:"reason"`
	Denied bool   `json:"denied,omitempty"`
}

// OutOfTime is the failure of what the sweep had no time for.
var OutOfTime = Failure{Reason: "the sweep ran out of time"}

// FailureOf words a failed AWS call.
func FailureOf(err error) Failure {
	if Interrupted(err) {
		return OutOfTime
	}
	denied := cloud.Is(err, cloud.Denied) || cloud.Is(err, cloud.NoRole) || cloud.Is(err, cloud.BadCredentials)
	return Failure{Reason: Brief(err.Error()), Denied: denied}
}

// Interrupted reports whether a call ended because its step did, which says nothing about its target.
func Interrupted(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// Brief makes a reason from AWS fit for a report.
func Brief(reason string) string {
	const longest = 400
	shown, _ := mask.Excerpt(strings.Join(strings.Fields(mask.Text(reason)), " "), "", longest)
	return shown
}

// Note is one sort of note, which a report has at most once, with a count of stacks and an example.
type Note struct {
	Code string
	// Text has %s where the count goes, as in "3 stacks".
	Text    string
	Warning bool
}

type tallies map[string]tally

type tally struct {
	Note    Note   `json:"note"`
	Stacks  int    `json:"stacks"`
	Example string `json:"example"`
}

// Note counts a stack towards a note. A denial is a warning, under a code of its own.
func (o *Outcome) Note(place drift.Place, n Note, f Failure) {
	if f.Denied {
		n.Code, n.Warning = n.Code+"-denied", true
	}
	example := strings.TrimSuffix(fmt.Sprintf("%s in %s %s: %s", place.Stack, place.Account, place.Region, f.Reason), ": ")
	o.mu.Lock()
	defer o.mu.Unlock()
	if key := [2]string{n.Code, place.StackID}; !o.tallied[key] {
		Put(&o.tallied, key, true)
		o.Tallies.merge(tallies{n.Code: {Note: n, Stacks: 1, Example: example}})
	}
}

// Failed is Unreadable with a note.
func (o *Outcome) Failed(place drift.Place, gap drift.Gap, n Note, f Failure) {
	o.Unreadable(place, gap, f)
	o.Note(place, n, f)
}

// merge keeps the least example, so that the note does not depend on the order of the work.
func (t *tallies) merge(other tallies) {
	for code, added := range other {
		if known, ok := (*t)[code]; ok {
			added.Stacks, added.Example = known.Stacks+added.Stacks, min(known.Example, added.Example)
		}
		Put(t, code, added)
	}
}

func (t tallies) notes() []drift.Note {
	var notes []drift.Note
	for _, code := range slices.Sorted(maps.Keys(t)) {
		stacks, lead := "1 stack", ""
		if t[code].Stacks != 1 {
			stacks, lead = fmt.Sprintf("%d stacks", t[code].Stacks), "such as "
		}
		text := fmt.Sprintf(t[code].Note.Text+" (%s%s).", stacks, lead, strings.TrimSuffix(t[code].Example, "."))
		notes = append(notes, drift.Note{Code: code, Text: text, Warning: t[code].Note.Warning})
	}
	return notes
}
