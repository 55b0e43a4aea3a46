package message

import (
	"encoding/json"
	"slices"
	"time"

	"driftsweep/internal/report/wording"
)

// Every event carries these. The version changes only when a field goes away or changes its meaning.
const (
	SchemaVersion = 1
	Source        = "driftsweep"
)

// The types of event. Each names the field of Event that is set.
const (
	TypeReport      = "report"
	TypeFailure     = "failure"
	TypeTest        = "test"
	TypeUndelivered = "undelivered"
)

const (
	nameLength  = 128
	causeLength = 2000
)

// Event is what Lambda and SQS subscribers get.
type Event struct {
	SchemaVersion int              `json:"schemaVersion"`
	Source        string           `json:"source"`
	Type          string           `json:"type"`
	Report        *wording.Summary `json:"report,omitempty"`
	Failure       *Failure         `json:"failure,omitempty"`
	Test          *Test            `json:"test,omitempty"`
	Undelivered   *Undelivered     `json:"undelivered,omitempty"`
}

// Notice words any event but a report.
func (e Event) Notice() wording.Notice {
	switch {
	case e.Failure != nil:
		return e.Failure.Notice()
	case e.Undelivered != nil:
		return e.Undelivered.Notice()
	}
	return e.Test.Notice()
}

// Sweep is the id of the sweep that the event is about, if there is one.
func (e Event) Sweep() string {
	switch {
	case e.Report != nil:
		return e.Report.Sweep.ID
	case e.Failure != nil:
		return e.Failure.Sweep
	}
	return ""
}

// ParseEvent reads an event, and reports whether the text is one of this version.
func ParseEvent(text string) (Event, bool) {
	var e Event
	if json.Unmarshal([]byte(text), &e) != nil || e.Source != Source || e.SchemaVersion != SchemaVersion {
		return Event{}, false
	}
	return e, e.Report != nil || e.Failure != nil || e.Test != nil || e.Undelivered != nil
}

func reportEvent(s wording.Summary) Event {
	return Event{SchemaVersion: SchemaVersion, Source: Source, Type: TypeReport, Report: &s}
}

// Failure describes a sweep that could not finish.
type Failure struct {
	// Name is the deployment's stack name.
	Name    string `json:"name"`
	Sweep   string `json:"sweep"`
	Account string `json:"account"`
	Region  string `json:"region"`
	Cause   string `json:"cause"`
	// Link opens the execution in the AWS console.
	Link string    `json:"link"`
	At   time.Time `json:"at"`
}

func (f Failure) bounded() Failure {
	for _, name := range []*string{&f.Name, &f.Sweep, &f.Account, &f.Region} {
		*name = wording.Line(*name, nameLength)
	}
	f.Cause, f.Link = wording.Line(f.Cause, causeLength), wording.Link(f.Link)
	return f
}

// Notice words the failure.
func (f Failure) Notice() wording.Notice {
	return wording.Notice{
		Headline: "Drift sweep failed",
		Text:     "The sweep could not finish, so there may be drift that has not been reported.",
		Facts: known(
			wording.Fact{Label: "Cause", Text: f.Cause},
			wording.Fact{Label: "Sweep", Text: f.Sweep},
			wording.Fact{Label: "Deployment", Text: wording.Join(", ", f.Name, f.Account, f.Region)},
			when(f.At),
			wording.Fact{Label: "Next", Text: "Run driftsweep doctor to check the deployment, then driftsweep run to sweep again."},
		),
		Link: f.Link, LinkLabel: "Open the execution", Trouble: true,
	}
}

// Test describes a message that someone sent to see it arrive.
type Test struct {
	// Name is the deployment's stack name.
	Name  string    `json:"name"`
	Owner string    `json:"owner,omitempty"`
	At    time.Time `json:"at"`
}

// Notice words the test.
func (t Test) Notice() wording.Notice {
	return wording.Notice{
		Headline: "Test message",
		Text:     "Drift reports will arrive here. This is only a test: no sweep ran, and there is nothing to do.",
		Facts:    known(wording.Fact{Label: "Deployment", Text: t.Name}, wording.Fact{Label: "Owner", Text: t.Owner}, when(t.At)),
	}
}

// Undelivered describes messages that did not reach an owner, or Security Hub.
type Undelivered struct {
	// Name is the deployment's stack name.
	Name  string `json:"name"`
	Sweep string `json:"sweep"`
	// Causes holds the first few of Count.
	Count  int      `json:"count"`
	Causes []string `json:"causes"`
	// Retry says when they are tried again.
	Retry string    `json:"retry"`
	At    time.Time `json:"at"`
}

func (u Undelivered) bounded() Undelivered {
	const mostCauses, length = 10, 400
	u.Name, u.Sweep, u.Count = wording.Line(u.Name, nameLength), wording.Line(u.Sweep, nameLength), len(u.Causes)
	u.Causes = slices.Clone(u.Causes[:min(len(u.Causes), mostCauses)])
	for i, cause := range u.Causes {
		u.Causes[i] = wording.Line(cause, length)
	}
	return u
}

// Notice words the failures.
func (u Undelivered) Notice() wording.Notice {
	var facts []wording.Fact
	for _, cause := range u.Causes {
		facts = append(facts, wording.Fact{Label: "Failed to", Text: cause})
	}
	return wording.Notice{
		Headline: wording.Count(u.Count, "message") + " could not be delivered", Text: "The other destinations were told. " + u.Retry, Trouble: true,
		Facts: known(append(facts, wording.Fact{Label: "Sweep", Text: u.Sweep}, when(u.At),
			wording.Fact{Label: "Next", Text: "Mend the cause, and test every destination with driftsweep doctor --notify."})...),
	}
}

func when(t time.Time) wording.Fact {
	if t.IsZero() {
		return wording.Fact{}
	}
	return wording.Fact{Label: "When", Text: wording.Time(t)}
}

func known(facts ...wording.Fact) []wording.Fact {
	return slices.DeleteFunc(facts, func(f wording.Fact) bool { return f.Text == "" })
}
