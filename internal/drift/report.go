package drift

import (
	"slices"
	"time"
)

// SchemaVersion is the version of the JSON report.
const SchemaVersion = 1

// Report is the whole result of one sweep. Findings and groups are ordered worst first.
type Report struct {
	SchemaVersion int       `json:"schemaVersion"`
	Sweep         Sweep     `json:"sweep"`
	Counts        Counts    `json:"counts"`
	Targets       []Target  `json:"targets"`
	Findings      []Finding `json:"findings"`
	// Suppressed holds only the differences that were set aside, so an id can be in Findings too.
	Suppressed []Finding `json:"suppressed"`
	Resolved   []Finding `json:"resolved"`
	// ResolvedByRechecks holds those whose end a recheck has told since the last whole sweep. They are history, and no news.
	ResolvedByRechecks []Finding `json:"resolvedByRechecks,omitempty"`
	// Groups puts every finding in exactly one group.
	Groups []Group `json:"groups"`
	Notes  []Note  `json:"notes"`
	Rules  Rules   `json:"rules"`
	// Trend lists recent sweeps, oldest first, ending with this one.
	Trend []TrendPoint `json:"trend"`
}

// Verdict is a sweep's result in one word.
type Verdict string

// A sweep with findings is drifted even when it is incomplete too.
const (
	VerdictClean      Verdict = "clean"
	VerdictDrifted    Verdict = "drifted"
	VerdictIncomplete Verdict = "incomplete"
)

// Sweep describes the run that produced a report.
type Sweep struct {
	ID         string    `json:"id"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	Status     Verdict   `json:"status"`
	Complete   bool      `json:"complete"`
	// Baseline marks the first sweep, in which everything is new.
	Baseline bool `json:"baseline"`
	// Narrowed marks a sweep of less than the usual scope, or one that was stopped. It says nothing of the rest.
	Narrowed bool `json:"narrowed,omitempty"`
	// Recheck marks a check of only the resources that some events named. It is narrowed too, and is never stored.
	Recheck bool `json:"recheck,omitempty"`
	// FirstResults lists the kinds of finding that this sweep is the first to look for, whose findings need not be recent.
	FirstResults []Kind `json:"firstResults,omitempty"`
	// Name is the deployment's stack name; a sweep from the CLI has none.
	Name string `json:"name,omitempty"`
	// Account is the account from which the sweep ran.
	Account string `json:"account,omitempty"`
	Scope   Scope  `json:"scope,omitzero"`
	// Occasions say why the report is worth a message. With none it is not published.
	Occasions []Occasion `json:"occasions"`
	// Location is where the JSON report is stored: an s3:// URL or a path.
	Location string `json:"location,omitempty"`
	// Link opens the stored report page in the AWS console.
	Link string `json:"link,omitempty"`
	// Owned means that the config gives stacks owners. Owner is set on a report of one owner's share.
	Owned bool   `json:"owned,omitempty"`
	Owner string `json:"owner,omitempty"`
	// Below and Page are set only in what a message is made from, and never stored.
	Below Below    `json:"-"`
	Page  PageLink `json:"-"`
}

// Occasion is a reason to publish a report.
type Occasion string

// The reasons to publish.
const (
	OnBaseline Occasion = "baseline"
	OnNew      Occasion = "new"
	OnChanged  Occasion = "changed"
	OnResolved Occasion = "resolved"
	OnCoverage Occasion = "coverage"
	OnDigest   Occasion = "digest"
	OnDrift    Occasion = "drift"
	OnAlways   Occasion = "always"
)

// TargetStatus is what a sweep learned about one stack or StackSet instance.
type TargetStatus string

// Partial and unchecked targets make a sweep incomplete; skipped ones have nothing to check.
const (
	Clean     TargetStatus = "clean"
	Drifted   TargetStatus = "drifted"
	Partial   TargetStatus = "partial"
	Unchecked TargetStatus = "unchecked"
	Skipped   TargetStatus = "skipped"
)

// Depth says whether a target's resources were read or only its overall status.
type Depth string

// The depths.
const (
	DepthResources Depth = "resources"
	DepthSummary   Depth = "summary"
)

// Target is a stack or StackSet instance. With an empty Stack it stands for an account,
// Region or StackSet that could not be listed, or for an instance that has no stack.
type Target struct {
	Place
	Status TargetStatus `json:"status"`
	Reason string       `json:"reason"`
	// CheckedAt is when the answer was had, or when the sweep gave up on having one.
	CheckedAt time.Time `json:"checkedAt"`
	Depth     Depth     `json:"depth"`
	// Unreadable is what should have been read and was not. NotCovered is what is left out by design.
	Unreadable []Gap   `json:"unreadable"`
	NotCovered []Gap   `json:"notCovered"`
	InDepth    InDepth `json:"inDepth,omitzero"`
	// OtherOwners had stacks in an account, Region or StackSet that could not be listed.
	OtherOwners []string `json:"otherOwners,omitempty"`
}

// Incomplete reports whether some or all of the target went unchecked.
func (t *Target) Incomplete() bool {
	return t.Status == Unchecked || t.Status == Partial || len(t.Unreadable) > 0
}

// Concerns reports whether a team owns the target, or some of what it hides.
func (t *Target) Concerns(owner string) bool {
	return t.Owner == owner || slices.Contains(t.OtherOwners, owner)
}

// Group is the same change in one or many places.
type Group struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Findings []string `json:"findings"`
	// Severity and State are those of the most pressing member.
	Severity Severity `json:"severity"`
	State    State    `json:"state"`
	Accounts []string `json:"accounts"`
	Regions  []string `json:"regions"`
}

// Note is something that the reader should know about the sweep itself.
type Note struct {
	// Code names the sort of note, such as rule-expired. It is stable; Text is not.
	Code string `json:"code"`
	Text string `json:"text"`
	// Warning marks a note that someone should act on. A new warning is worth a message.
	Warning bool `json:"warning,omitempty"`
	// Owner is set on a note that a team gets too.
	Owner string `json:"owner,omitempty"`
	// About tells one warning from another where the text changes from night to night.
	About string `json:"about,omitempty"`
}

// NoteExpiring is the code of the note about an exception that ends soon, which a headline mentions.
const NoteExpiring = "rule-expiring"

// TrendPoint is one past sweep, reduced to its counts.
type TrendPoint struct {
	Sweep      string    `json:"sweep"`
	FinishedAt time.Time `json:"finishedAt"`
	Status     Verdict   `json:"status"`
	Counts     Counts    `json:"counts"`
}

// Counts are a report's totals.
type Counts struct {
	Targets   int `json:"targets"`
	Clean     int `json:"clean"`
	Drifted   int `json:"drifted"`
	Partial   int `json:"partial"`
	Unchecked int `json:"unchecked"`
	Skipped   int `json:"skipped"`
	// Incomplete counts unchecked and partial targets, and drifted ones with unreadable resources.
	Incomplete int `json:"incomplete"`
	// Resources counts those that the live checks set out to read, and ReadInDepth those that they did.
	Resources   int `json:"resources,omitempty"`
	ReadInDepth int `json:"readInDepth,omitempty"`

	Findings   int `json:"findings"`
	Critical   int `json:"critical"`
	High       int `json:"high"`
	Medium     int `json:"medium"`
	Low        int `json:"low"`
	New        int `json:"new"`
	Changed    int `json:"changed"`
	Known      int `json:"known"`
	Resolved   int `json:"resolved"`
	Suppressed int `json:"suppressed"`
}
