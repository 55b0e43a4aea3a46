// Package awscloud implements the cloud ports with the AWS SDK. It pages, paces and retries,
// and no SDK type or error gets past it.
package awscloud

import (
	"cmp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// DefaultRole is the name that the member role's template gives it.
const DefaultRole = "driftsweep-member"

// Provider implements cloud.Provider.
type Provider struct {
	config aws.Config
	role   string
	clock  clock.Clock
	home   kept[string]
	// share is the part of each API's pace that this Provider may take.
	share float64

	mu       sync.Mutex
	sessions map[string]kept[aws.Credentials]
	pacers   map[pacerKey]*pacer
}

// New returns a Provider that assumes the named role, or DefaultRole, in accounts other than the caller's.
func New(config aws.Config, role string, clk clock.Clock) *Provider {
	retryer := newRetryer(clk)
	config.Retryer, config.RetryMaxAttempts = func() aws.Retryer { return retryer }, 0
	if config.HTTPClient == nil {
		config.HTTPClient = awshttp.NewBuildableClient()
	}
	// Each client copies an HTTP client whose type it knows, and the copies would open more connections than a Lambda function may hold.
	config.HTTPClient = struct{ aws.HTTPClient }{config.HTTPClient}
	return &Provider{
		config: config, role: cmp.Or(role, DefaultRole), clock: clk, home: keep[string](), share: 1,
		sessions: map[string]kept[aws.Credentials]{}, pacers: map[pacerKey]*pacer{},
	}
}

// Limit keeps the Provider to a part of the usual pace. It must come before the first call.
func (p *Provider) Limit(share float64) { p.share = share }

// Stacks implements cloud.Provider.
func (p *Provider) Stacks(accountID, region string) cloud.Stacks {
	return stacks{endpoint{p, accountID, region}.cloudFormation()}
}

// StackSets implements cloud.Provider.
func (p *Provider) StackSets(admin drift.SetAdmin) cloud.StackSets {
	return newStackSets(endpoint{p, admin.Account, admin.Region}, admin.Delegated)
}

// Lookups implements cloud.Provider.
func (p *Provider) Lookups(accountID, region string) cloud.Lookups {
	return lookups{endpoint{p, accountID, region}}
}

// own is the endpoint for calls that are always made with the caller's own credentials.
func (p *Provider) own() endpoint { return endpoint{provider: p, region: p.config.Region} }
