// Package cloud is what the core needs from AWS, in plain types.
// Implementations page, pace and retry; their errors are *Error.
package cloud

import (
	"context"
	"time"

	"driftsweep/internal/drift"
)

// Provider reaches the caller's own account and, through a role, others.
type Provider interface {
	// Account returns the caller's own account id.
	Account(ctx context.Context) (string, error)
	// Organization lists the member accounts, all of them or those below the given units.
	Organization(ctx context.Context, units []string) (Organization, error)
	// Reach checks that there are credentials for the account.
	Reach(ctx context.Context, account string) error
	EnabledRegions(ctx context.Context, account string) ([]string, error)

	Stacks(account, region string) Stacks
	StackSets(admin drift.SetAdmin) StackSets
	Lookups(account, region string) Lookups
	Access(account, region string) Access
	Models(account, region string) Models
}

// Organization is an AWS organization's accounts.
type Organization struct {
	ManagementAccount string
	Accounts          []Account
}

// Account is a member of an organization.
type Account struct {
	ID, Name string
	// State is ACTIVE, SUSPENDED, CLOSED and so on.
	State string
}

// Active reports whether the account can be used.
func (a Account) Active() bool { return a.State == "ACTIVE" || a.State == "" }

// Lookups are the reads beside drift detection, in one account and Region.
type Lookups interface {
	// Template returns a stack's template after transforms, as JSON or YAML.
	Template(ctx context.Context, stackID string) (string, error)
	// Exports returns the exported values by name.
	Exports(ctx context.Context) (map[string]string, error)
	// OriginalTemplate returns it as it was written.
	OriginalTemplate(ctx context.Context, stackID string) (string, error)
	// Importers names the stacks that import an export.
	Importers(ctx context.Context, export string) ([]string, error)
	// Parameters reads Parameter Store entries without decrypting them. Selectors are names or
	// ARNs, with or without :version or :label. The result is keyed by selector and lacks those that do not exist.
	Parameters(ctx context.Context, selectors []string) (map[string]SSMParameter, error)
	// Events returns one page of CloudTrail's events about a resource name, newest first.
	Events(ctx context.Context, query EventQuery, token string) (events []Event, next string, err error)
}

// SSMParameter is a Parameter Store entry.
type SSMParameter struct {
	// Type is String, StringList or SecureString.
	Type    string
	Version int64
	// Value is empty for a SecureString.
	Value      string
	ModifiedAt time.Time
}

// EventQuery selects CloudTrail events.
type EventQuery struct {
	ResourceName string
	From, To     time.Time
}

// Event is a CloudTrail management event.
type Event struct {
	ID, Name, Source, Username string
	ReadOnly                   bool
	Time                       time.Time
	// Record is the whole event as JSON. It can hold secrets.
	Record string
}
