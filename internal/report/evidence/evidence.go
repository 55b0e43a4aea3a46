// Package evidence joins a period's stored reports into what an auditor asks for: what was checked, what was found,
// how soon it was fixed and what was accepted. It holds no property values.
package evidence

import (
	"time"

	"driftsweep/internal/drift"
)

// Evidence is one period. Dates are UTC days, and a sweep belongs to the day on which it started.
type Evidence struct {
	SchemaVersion int    `json:"schemaVersion"`
	Source        string `json:"source"`
	From          string `json:"from"`
	To            string `json:"to"`
	// AsOf is the end of the period, or the time of writing if that is sooner. Ages count up to it.
	AsOf        time.Time `json:"asOf"`
	GeneratedAt time.Time `json:"generatedAt"`
	// FixWithinDays holds the config file's targets.
	FixWithinDays map[drift.Severity]int `json:"fixWithinDays,omitempty"`

	Totals   Totals     `json:"totals"`
	Nights   []Night    `json:"nights"`
	Accounts []*Account `json:"accounts"`
	Gaps     []*Gap     `json:"gaps"`
	// Findings are ordered worst first. One that was resolved and came back is listed twice.
	Findings   []*Finding   `json:"findings"`
	BySeverity []FixTime    `json:"timeToFixBySeverity"`
	ByOwner    []FixTime    `json:"timeToFixByOwner"`
	Exceptions []*Exception `json:"exceptions"`
}

// Totals count the period's nights by status, and its findings by outcome.
type Totals struct {
	Reports  int             `json:"reports"`
	Nights   map[Status]int  `json:"nights"`
	Findings map[Outcome]int `json:"findings"`
	Overdue  int             `json:"overdue"`
}

// Status is what is known of a night, or of one account on one.
type Status string

// A night is swept, or has one of the others. Those then hold for every account.
const (
	Swept      Status = "swept"
	Missed     Status = "missed"
	Narrowed   Status = "narrowed"
	Expired    Status = "expired"
	Unreadable Status = "unreadable"
	NotBegun   Status = "not-begun"
)

// What a whole sweep can say of an account. With the first three it was covered.
const (
	Clean     Status = "clean"
	Accepted  Status = "accepted"
	Drifted   Status = "drifted"
	Partial   Status = "partial"
	Unchecked Status = "unchecked"
	Skipped   Status = "skipped"
	Absent    Status = "absent"
)

// Night is one day of the period.
type Night struct {
	Date   string `json:"date"`
	Status Status `json:"status"`
	// Sweeps are the ids of its whole sweeps.
	Sweeps []string `json:"sweeps,omitempty"`
}

// Account is one account's coverage.
type Account struct {
	ID      string         `json:"id"`
	Name    string         `json:"name,omitempty"`
	Covered int            `json:"covered"`
	Counts  map[Status]int `json:"counts"`
	// Nights has an entry for each of the period's.
	Nights []Status `json:"nights"`

	seen []sighting
}

// Gap is a run of nights on which something went unchecked for one reason.
type Gap struct {
	// Account is empty for a gap in every account.
	Account     string `json:"account,omitempty"`
	AccountName string `json:"accountName,omitempty"`
	From        string `json:"from"`
	To          string `json:"to"`
	Nights      int    `json:"nights"`
	Status      Status `json:"status"`
	Reason      string `json:"reason"`
	// Targets is the most that it concerned in one sweep, and Where names the first few.
	Targets int      `json:"targets,omitempty"`
	Where   []string `json:"where,omitempty"`

	last int
}

// Outcome is how a finding stood at the end of the period.
type Outcome string

// Only a finding that a sweep saw end is resolved.
const (
	Open     Outcome = "open"
	Excepted Outcome = "accepted"
	Resolved Outcome = "resolved"
	// Replaced is a modified resource that was then deleted, or the reverse.
	Replaced Outcome = "replaced"
	// Unreported left the reports without being resolved.
	Unreported Outcome = "unreported"
)

// Finding is one spell of drift.
type Finding struct {
	ID   string     `json:"id"`
	Kind drift.Kind `json:"kind"`
	// Severity is the worst that it had in the period.
	Severity drift.Severity `json:"severity"`
	Why      string         `json:"why"`
	Owner    string         `json:"owner,omitempty"`
	// Author is the principal that CloudTrail suggests.
	Author string `json:"author,omitempty"`
	Where
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
	Outcome   Outcome   `json:"outcome"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Ending    string    `json:"ending,omitempty"`
	// Days runs from FirstSeen to EndedAt, or else to the evidence's AsOf.
	Days float64 `json:"days"`
	// Late means that it was open, or fixed, later than its target.
	Late bool `json:"late,omitempty"`
	// EndedAccepted marks one that was resolved under an exception, and so has no time to fix.
	EndedAccepted bool `json:"endedAccepted,omitempty"`
	// Exceptions are the numbers of those that covered some or all of it.
	Exceptions []int `json:"exceptions,omitempty"`

	// sweeper is the account whose sweeps report it, and report the last that did.
	sweeper string
	report  int
}

// Where locates a finding.
type Where struct {
	Account       string `json:"account"`
	AccountName   string `json:"accountName,omitempty"`
	Region        string `json:"region"`
	Stack         string `json:"stack"`
	StackSet      string `json:"stackSet,omitempty"`
	LogicalID     string `json:"logicalId"`
	ConstructPath string `json:"constructPath,omitempty"`
	ResourceType  string `json:"resourceType"`
}

// FixTime sums up the findings of one severity or owner. The days are absent if none was fixed.
type FixTime struct {
	Name        string   `json:"name"`
	Fixed       int      `json:"fixed"`
	MedianDays  *float64 `json:"medianDays,omitempty"`
	LongestDays *float64 `json:"longestDays,omitempty"`
	FixedLate   int      `json:"fixedLate"`
	Open        int      `json:"open"`
	Overdue     int      `json:"overdue"`
	Accepted    int      `json:"accepted"`
}

// Exception is the rules that share one reason, author, ticket and last day, or a preset.
type Exception struct {
	Number int `json:"number"`
	// Section is the config file's: ignore, unreadable or presets.
	Section string `json:"section"`
	Reason  string `json:"reason"`
	By      string `json:"by,omitempty"`
	Ticket  string `json:"ticket,omitempty"`
	Until   string `json:"until,omitempty"`
	// From and To are the first and last days on which a report had it in force.
	From string `json:"from"`
	To   string `json:"to"`
	// Rules is how many it last had, and Selects words the first few.
	Rules    int      `json:"rules"`
	Selects  []string `json:"selects,omitempty"`
	Findings int      `json:"findings"`
}
