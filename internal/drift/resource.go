package drift

import "time"

// The statuses that CloudFormation gives a checked resource, stack or instance.
const (
	StatusInSync     = "IN_SYNC"
	StatusModified   = "MODIFIED"
	StatusDeleted    = "DELETED"
	StatusDrifted    = "DRIFTED"
	StatusUnknown    = "UNKNOWN"
	StatusNotChecked = "NOT_CHECKED"
)

// Resource is CloudFormation's drift result for one resource, as received.
// Its values are not masked, so it is never stored, logged or sent.
type Resource struct {
	StackID    string
	LogicalID  string
	PhysicalID string
	Type       string
	Status     string
	// Reason says why the status is UNKNOWN.
	Reason string
	// Expected and Actual are JSON documents. StackSet instances come without them.
	Expected    string
	Actual      string
	Differences []Difference
	CheckedAt   time.Time
}

// Checked reports whether the result says if the resource has drifted.
func (r Resource) Checked() bool {
	return r.Status == StatusInSync || r.Status == StatusModified || r.Status == StatusDeleted
}

// LeftOut reports whether detection did not try the resource. One that is neither checked nor left out is unreadable.
func (r Resource) LeftOut() bool { return r.Status == StatusNotChecked || r.Status == "UNSUPPORTED" }
