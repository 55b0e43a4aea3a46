package cloud

import (
	"context"
	"time"

	"driftsweep/internal/drift"
)

// Stacks is CloudFormation's stack API in one account and Region.
type Stacks interface {
	// List returns every stack that is not deleted, without tags, parameters or outputs.
	List(ctx context.Context) ([]Stack, error)
	// Describe is List with tags, parameters and outputs. It is slower.
	Describe(ctx context.Context) ([]Stack, error)
	// Get describes one stack by its name or id. The error's cause is Gone if the stack was deleted or never existed.
	Get(ctx context.Context, stack string) (Stack, error)
	Resources(ctx context.Context, stackID string) ([]StackResource, error)

	// Detect starts a detection and returns its id.
	Detect(ctx context.Context, stackID string) (string, error)
	Detection(ctx context.Context, detectionID string) (Detection, error)
	// DetectResource checks one resource, and waits for the answer. The error's cause is Unsupported if detection leaves its type out.
	DetectResource(ctx context.Context, stackID, logicalID string) (drift.Resource, error)
	// Drifts returns the latest result for each resource, whichever detection produced it.
	Drifts(ctx context.Context, stackID string) ([]drift.Resource, error)
}

// Stack is a CloudFormation stack. Parameters and outputs can hold secrets.
type Stack struct {
	ID, Name, Status string
	// RootID is set for a nested stack.
	RootID    string
	CreatedAt time.Time
	// UpdatedAt is zero for a stack that was never updated.
	UpdatedAt  time.Time
	Tags       map[string]string
	Parameters []Parameter
	Outputs    []Output
}

// Parameter is a template parameter's value. A NoEcho value is asterisks.
type Parameter struct {
	Key, Value string
	// Resolved is what an SSM-typed parameter stood for at the last deployment.
	Resolved string
}

// Output is a stack output. Export is empty unless it is exported.
type Output struct {
	Key, Value, Export string
}

// StackResource is a resource as its stack lists it.
type StackResource struct {
	LogicalID, PhysicalID, Type string
	// Status is CREATE_COMPLETE, UPDATE_COMPLETE and so on.
	Status    string
	UpdatedAt time.Time
}

// Detection is the state of one stack's drift detection. Its times are AWS's.
type Detection struct {
	Running bool `json:"running,omitempty"`
	// Failed means that at least one resource could not be checked. The others have results.
	Failed      bool   `json:"failed,omitempty"`
	Reason      string `json:"reason,omitempty"`
	DriftStatus string `json:"driftStatus,omitempty"`
	// Drifted counts the resources that were found modified or deleted.
	Drifted   int       `json:"drifted,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	// AnsweredAt is when AWS gave this answer, or zero if it did not say.
	AnsweredAt time.Time `json:"answeredAt,omitzero"`
}
