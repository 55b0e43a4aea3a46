package cloud

import (
	"context"
	"time"

	"driftsweep/internal/drift"
)

// StackSets is CloudFormation's StackSet API as one administrator sees it.
// Lists that can outlast a step are returned a page at a time; an empty next token ends them.
type StackSets interface {
	List(ctx context.Context) ([]StackSet, error)
	Describe(ctx context.Context, set string) (StackSetDetail, error)
	Instances(ctx context.Context, set, token string) (instances []Instance, next string, err error)
	// Overrides returns the parameter values that are declared for one instance.
	Overrides(ctx context.Context, set, account, region string) ([]Parameter, error)

	Detect(ctx context.Context, set, operationID string, concurrentAccounts int) error
	Operation(ctx context.Context, set, operationID string) (Operation, error)
	Stop(ctx context.Context, set, operationID string) error
	Results(ctx context.Context, set, operationID, token string) (results []OperationResult, next string, err error)
	// Drifts returns an instance's latest resource results, whichever operation produced them.
	Drifts(ctx context.Context, set, operationID, account, region string) ([]drift.Resource, error)
}

// StackSet is an active StackSet. Names can collide between administrators; ids cannot.
type StackSet struct {
	ID, Name string
}

// StackSetDetail is what a StackSet deploys. The template and parameters can hold secrets.
type StackSetDetail struct {
	Template   string
	Parameters []Parameter
	Tags       map[string]string
}

// Instance is a StackSet's stack in one account and Region.
type Instance struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	// StackID is empty when the stack was never created.
	StackID string `json:"stackId,omitempty"`
	// Status is CURRENT, OUTDATED or INOPERABLE. It is about deployment, not drift.
	Status         string `json:"status,omitempty"`
	DetailedStatus string `json:"detailedStatus,omitempty"`
	StatusReason   string `json:"statusReason,omitempty"`
	// DriftStatus may be the answer of an earlier operation: see CheckedAt.
	DriftStatus string    `json:"driftStatus,omitempty"`
	CheckedAt   time.Time `json:"checkedAt,omitzero"`
}

// Suspended reports whether the instance's account is suspended.
func (i Instance) Suspended() bool { return i.DetailedStatus == "SKIPPED_SUSPENDED_ACCOUNT" }

// Operation is the state of a StackSet operation. Its times are AWS's.
type Operation struct {
	// Status is QUEUED, RUNNING, STOPPING, SUCCEEDED, FAILED or STOPPED.
	Status    string    `json:"status"`
	Reason    string    `json:"reason,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Finished counts the instances that have an answer so far.
	Finished int `json:"finished,omitempty"`
}

// Ended reports whether the operation has reached a final status.
func (o Operation) Ended() bool {
	return o.Status == "SUCCEEDED" || o.Status == "FAILED" || o.Status == "STOPPED"
}

// OperationResult is how an operation went for one instance.
type OperationResult struct {
	Account, Region string
	// Status is PENDING, RUNNING, SUCCEEDED, FAILED or CANCELLED.
	Status, Reason string
}
