package sim

import (
	"net/http"
	"time"
)

// Options shape a Server. The zero value follows AWS's documented limits in real time.
type Options struct {
	// Now is the clock; nil means time.Now.
	Now func() time.Time
	// DetectionTime is how long a stack's detection takes unless it says otherwise; zero means 10 s.
	DetectionTime time.Duration
	// Latency is added to every call.
	Latency time.Duration
	// Unlimited turns the rate limits off.
	Unlimited bool
	// PageSize caps every list below its documented page size, to push results onto later pages.
	PageSize int
	Unknowns Unknowns

	// HandlerMay says whether a detection may read a secret's value with its caller's rights. It must not use the Server.
	// Nil refuses, as ReadOnlyAccess and the sweeper's roles do.
	HandlerMay func(Call) bool
	// OnPublish is told of each message that a topic accepts. It must not use the Server.
	OnPublish func(Publication)
	// OnMessage is told of each message that is sent to a queue. It must not use the Server.
	OnMessage func(body string, delay time.Duration)
	// S3 and StepFunctions replace the built-in services, for instance with a proxy to another emulator.
	S3, StepFunctions http.Handler
	// SecurityHub answers for a service that is not built in.
	SecurityHub http.Handler
}

// Unknowns choose between outcomes that AWS does not document. Code under test must cope with each.
type Unknowns struct {
	// BurstSeconds is how many seconds' worth of calls may come at once; zero means 2.
	BurstSeconds float64
	// LongErrorCodes gives ThrottlingException and AccessDeniedException for Throttling and AccessDenied.
	LongErrorCodes bool
	// ReusedOperationID is the error code for an operation id that was used before; empty means success.
	ReusedOperationID string
	// ManagedExecutionRefuses turns a drift request away, rather than queueing it, while the StackSet is busy.
	ManagedExecutionRefuses bool
	// QueuedCannotStop refuses to stop an operation until it runs.
	QueuedCannotStop bool
	// EmptyStackSetFails makes detection on a StackSet with no instances an error.
	EmptyStackSetFails bool
	// OlderOperationNotFound refuses to list resource drifts under any but the latest operation's id.
	OlderOperationNotFound bool
	// UnknownCompletes pairs an UNKNOWN resource with DETECTION_COMPLETE rather than DETECTION_FAILED.
	UnknownCompletes bool
	// NoUnknownRows leaves an unreadable resource's earlier row in place and fails the detection, as before August 2025.
	NoUnknownRows bool
	// PlainFailureReason words DetectionStatusReason as text rather than JSON.
	PlainFailureReason bool
	// UnreadableInstanceSucceeds gives an instance with an unreadable resource a SUCCEEDED result row.
	UnreadableInstanceSucceeds bool
	// RemovedRowsLinger keeps the rows of resources that have left their stack.
	RemovedRowsLinger bool
	// ImportsRefused refuses detection on IMPORT_COMPLETE and IMPORT_ROLLBACK_COMPLETE stacks.
	ImportsRefused bool
	// MissingStackText is a format for the stack's name; empty means "Stack with id %s does not exist".
	MissingStackText string
	// EmptyPages puts an empty page, with a token, before each page of a list.
	EmptyPages bool
	// ResultsLag is how far ListStackSetOperationResults trails the truth.
	ResultsLag time.Duration
}

// Call is one request, as IAM would see it.
type Call struct {
	// Service is the IAM prefix, such as cloudformation or states.
	Service, Action string
	Account, Region string
	// AccessKey identifies the caller. Role is set when that key came from AssumeRole.
	AccessKey, Role string
	// Resources are the ARNs that the call acts on; there are none for a call that needs "*".
	Resources []string
	// Decrypts is set when the call makes SSM use KMS for the caller.
	Decrypts bool
}

// Fault replaces a call's reply.
type Fault struct {
	Status        int
	Code, Message string
	// AfterEffect lets the call take effect first, as when a reply is lost.
	AfterEffect bool
	// With Omit the call succeeds, but the list in its answer lacks that many items. With Hang it is never answered.
	Omit int
	Hang bool
}

// Denied is the fault for a call that IAM forbids.
func Denied(call Call) *Fault {
	return &Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "User: arn:aws:sts::" + call.Account +
		":assumed-role/caller/session is not authorized to perform: " + call.Service + ":" + call.Action +
		" because no identity-based policy allows the " + call.Service + ":" + call.Action + " action"}
}

// Throttled is the fault for a call over its rate limit.
func Throttled() *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: "Throttling", Message: "Rate exceeded"}
}

// Usage counts the calls to one action.
type Usage struct{ Calls, Throttled int }
