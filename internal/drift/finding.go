// Package drift holds driftsweep's vocabulary: findings, targets and reports.
// It imports the standard library only.
package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind says what sort of problem a finding is.
type Kind string

// CloudFormation detects the first two kinds; driftsweep's own checks find the rest.
const (
	Modified         Kind = "modified"
	Deleted          Kind = "deleted"
	DivergedInstance Kind = "diverged-instance"
	UnappliedInit    Kind = "unapplied-init"
	MissingReference Kind = "missing-reference"
	StaleReference   Kind = "stale-reference"
	UndeclaredAccess Kind = "undeclared-access"
	UndeclaredChange Kind = "undeclared-change"
)

// Native reports whether CloudFormation's own detection finds this kind.
func (k Kind) Native() bool { return k == Modified || k == Deleted }

// State relates a finding to what the team has already been told.
type State string

// The states of an open finding.
const (
	New     State = "new"
	Changed State = "changed"
	Known   State = "known"
)

// Severity says how much a change matters.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

// Severities lists the severities, worst first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low} }

// Rank orders severities: 4 for critical down to 1 for low, and 0 for anything else.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Low, Medium, High, Critical}, s) + 1
}

// ParseSeverity reads a severity in any letter case.
func ParseSeverity(text string) (Severity, error) {
	s := Severity(strings.ToLower(strings.TrimSpace(text)))
	if s.Rank() == 0 {
		return "", fmt.Errorf("%q is not a severity: use critical, high, medium or low", text)
	}
	return s, nil
}

// Suppressor says on whose authority a difference was set aside.
type Suppressor string

// Only a proof or the user's choice sets a difference aside.
const (
	ByProof  Suppressor = "proof"
	ByPreset Suppressor = "preset"
	ByRule   Suppressor = "rule"
)

// Place locates a stack or StackSet instance.
type Place struct {
	Account     string `json:"account"`
	AccountName string `json:"accountName,omitempty"`
	Region      string `json:"region"`
	Stack       string `json:"stack"`
	StackID     string `json:"stackId,omitempty"`
	StackSet    string `json:"stackSet"`
	// RootStack names the top-level stack of a nested one.
	RootStack string `json:"rootStack,omitempty"`
	// Admin says where the StackSet lives, which is rarely where the instance does.
	Admin SetAdmin `json:"stackSetAdmin,omitzero"`
	// Owner is the team that hears about the stack.
	Owner string `json:"owner,omitempty"`
}

// Label is the shortest name by which people know a place.
func (p *Place) Label() string {
	return cmp.Or(p.StackSet, p.Stack, strings.TrimSpace(p.Account+" "+p.Region))
}

// ComparePlaces orders places by account, Region and name.
func ComparePlaces(a, b *Place) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Stack, b.Stack),
		cmp.Compare(a.StackSet, b.StackSet), cmp.Compare(a.StackID, b.StackID))
}

// SetAdmin is the account and Region from which a StackSet is administered.
type SetAdmin struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	// Delegated means that calls need CallAs=DELEGATED_ADMIN.
	Delegated bool `json:"delegated,omitempty"`
}

// The types of difference, as CloudFormation spells them.
const (
	Add      = "ADD"
	Remove   = "REMOVE"
	NotEqual = "NOT_EQUAL"
)

// Difference is one property whose actual value is not the expected one.
// An absent side is the text "null", as on CloudFormation's wire.
type Difference struct {
	Path     string `json:"path"`
	Type     string `json:"type"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`

	Severity Severity `json:"severity,omitempty"`
	// Why explains the severity or, for a suppressed difference, why it was set aside.
	Why string `json:"why,omitempty"`
	// Preset names the preset that silences this difference, if it is routine churn.
	Preset string `json:"preset,omitempty"`
	// Masked means that some or all of a value was replaced because it may be secret.
	Masked bool `json:"masked,omitempty"`
	// Cut means that the values were too long to keep whole.
	Cut bool `json:"cut,omitempty"`
	// Fingerprint is a keyed hash of the path and the unmasked values.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Likeness is a keyed hash of hidden values without their account's own names, by which they are grouped.
	Likeness string `json:"likeness,omitempty"`
	// Holder is set on a difference in access, which need not be on the finding's own resource.
	Holder Holder `json:"holder,omitzero"`
	// Patch is set on an undeclared change. Its next steps are built from it.
	Patch Patch `json:"patch,omitzero"`
}

// Patch is the whole of the setting in which a difference lies, since a list can only be set as one.
type Patch struct {
	// Identifier is what Cloud Control calls the resource. It is empty if Cloud Control cannot update it.
	Identifier string `json:"identifier,omitempty"`
	Path       string `json:"path"`
	// Before and After are JSON, "null" for an absent value, or empty for one that is masked or too long.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Holder is a resource that has or gives access, such as the role that an AWS::IAM::Policy is on.
type Holder struct {
	Type string `json:"type"`
	// ID is what the resource's own service calls it.
	ID string `json:"id"`
}

// Finding is one resource that needs attention, for one kind of reason.
type Finding struct {
	ID       string   `json:"id"`
	Kind     Kind     `json:"kind"`
	State    State    `json:"state"`
	Severity Severity `json:"severity"`
	// Why explains the severity in a few words.
	Why       string    `json:"why"`
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
	// Rechecked is false for a finding that is still open but that this sweep could not check.
	Rechecked bool `json:"rechecked"`
	Place
	LogicalID    string       `json:"logicalId"`
	PhysicalID   string       `json:"physicalId"`
	ResourceType string       `json:"resourceType"`
	Differences  []Difference `json:"differences"`
	// Policies holds the live policies, masked, in which statements differ. The commands that undo those are built from them.
	Policies map[string]string `json:"policies,omitempty"`
	Source
	// Detail is a sentence or two for findings that the differences alone do not explain.
	Detail string `json:"detail,omitempty"`
	// Fingerprint identifies one particular change, so that a rule can accept it and no later one.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Link opens the stack in the AWS console.
	Link string `json:"link,omitempty"`

	// ImportedBy names the stacks that import this stack's exports.
	ImportedBy []string `json:"importedBy,omitempty"`
	// ReadBy names the stacks that read this SSM parameter.
	ReadBy    []string     `json:"readBy,omitempty"`
	ChangedBy *Attribution `json:"changedBy,omitempty"`
	// ChangedByNote says why ChangedBy is absent, when it was looked for.
	ChangedByNote string `json:"changedByNote,omitempty"`
	NextSteps     []Step `json:"nextSteps,omitempty"`

	// Reason says why a finding is suppressed or resolved.
	Reason       string     `json:"reason,omitempty"`
	SuppressedBy Suppressor `json:"suppressedBy,omitempty"`
	ResolvedAt   time.Time  `json:"resolvedAt,omitzero"`
}

// Source is what a resource is called where it was written.
type Source struct {
	// ConstructPath is the resource's place in a CDK app.
	ConstructPath string `json:"constructPath,omitempty"`
	// SAMResource is the logical id of the serverless resource from which SAM generated it.
	SAMResource string `json:"samResource,omitempty"`
}

// Construct is the path of the construct that people wrote, without the child in which CDK keeps its resource.
func (s Source) Construct() string {
	return strings.TrimSuffix(strings.TrimSuffix(s.ConstructPath, "/Resource"), "/Default")
}

// Attribution is the CloudTrail event that likely caused a finding.
type Attribution struct {
	Principal string    `json:"principal"`
	Action    string    `json:"action"`
	Time      time.Time `json:"time"`
	Link      string    `json:"link"`
}

// Step is one way to deal with a finding. Commands are for a POSIX shell and are never run.
type Step struct {
	// Action is revert, accept or ignore.
	Action   string   `json:"action"`
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
}

// NewFinding starts a finding whose id is the same every night.
func NewFinding(place Place, kind Kind, logicalID string) Finding {
	return Finding{
		ID:          ShortID("f", place.StackID, logicalID, string(kind)),
		Kind:        kind,
		State:       New,
		Rechecked:   true,
		Place:       place,
		LogicalID:   logicalID,
		Differences: []Difference{},
	}
}

// RateByDifferences takes the finding's severity and reason from its worst difference.
// A finding with no rated difference keeps what it has.
func (f *Finding) RateByDifferences() {
	var worst Difference
	for _, d := range f.Differences {
		if d.Severity.Rank() > worst.Severity.Rank() {
			worst = d
		}
	}
	if worst.Severity != "" {
		f.Severity, f.Why = worst.Severity, worst.Why
	}
}

// ShortID derives a stable identifier from values that are not secret.
func ShortID(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return prefix + "-" + hex.EncodeToString(sum[:8])
}
