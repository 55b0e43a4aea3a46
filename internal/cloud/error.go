package cloud

import "errors"

// Cause sorts errors by what a caller can do about them.
type Cause int

// The causes.
const (
	// Refused is any error that trying again will not cure and that has no cause of its own.
	Refused Cause = iota
	// Transient is throttling, a server error or a network failure that outlasted the retries.
	Transient
	// Busy means that another operation holds the stack or StackSet.
	Busy
	// Gone means that the stack, StackSet, instance or resource does not exist.
	Gone
	// NoSuchOperation means that the detection or operation does not exist.
	NoSuchOperation
	// Denied means that IAM or a service control policy forbids the call.
	Denied
	// NoRole means that the member role could not be assumed.
	NoRole
	// BadCredentials means that there are none, or that they are not valid in this Region.
	BadCredentials
	// Unsupported means that the registry lacks a resource type, or a way to read it.
	Unsupported
	// Malformed means that Cloud Control refused an identifier.
	Malformed
)

// Error is a failed AWS call. Its text is fit for a report.
type Error struct {
	Cause Cause
	Text  string
}

func (e *Error) Error() string { return e.Text }

// Is reports whether err is a failed AWS call with the given cause.
func Is(err error, cause Cause) bool {
	var e *Error
	return errors.As(err, &e) && e.Cause == cause
}
