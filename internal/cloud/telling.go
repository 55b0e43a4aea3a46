package cloud

import (
	"context"
	"time"
)

// MailingList is a topic whose email subscriptions can be managed.
type MailingList interface {
	// Subscribers lists the subscriptions.
	Subscribers(ctx context.Context) ([]Subscriber, error)
	Filter(ctx context.Context, subscription string) (string, error)
	// Subscribe has SNS ask an address to confirm.
	Subscribe(ctx context.Context, address, filter string) error
	SetFilter(ctx context.Context, subscription, filter string) error
	Unsubscribe(ctx context.Context, subscription string) error
}

// Subscriber is one of a topic's subscriptions. ARN is empty until it is confirmed, and again once it has unsubscribed.
type Subscriber struct {
	Protocol, Endpoint, ARN string
	Pending                 bool
}

// Hub is Security Hub in the sweeper's own account and Region.
type Hub interface {
	// Import creates or updates findings, and returns an error for each that was refused.
	Import(ctx context.Context, findings []HubFinding) error
}

// HubFinding is a finding in Security Hub's terms, within its limits.
type HubFinding struct {
	ID, Generator, Title, Description, Remedy, Link string
	// Severity is a label such as HIGH.
	Severity string
	// Resources are the resource and its stack.
	Resources                      []HubResource
	Fields                         map[string]string
	FirstSeen, LastSeen, UpdatedAt time.Time
	Archived                       bool
}

// HubResource is what a finding is about.
type HubResource struct{ Type, ID, Region string }
