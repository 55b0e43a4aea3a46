// Package awscloud implements the cloud ports with the AWS SDK. It pages, paces and retries,
// and no SDK type or error gets past it.
package awscloud

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/account"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// DefaultRole is the name that the member role's template gives it.
const DefaultRole = "driftsweep-member"

// Provider implements cloud.Provider. One client for each service serves every account and Region,
// because a client for each would open more connections than a Lambda function may hold.
type Provider struct {
	config aws.Config
	role   string
	clock  clock.Clock

	cloudFormation *cloudformation.Client
	sts            *sts.Client
	ssm            *ssm.Client
	cloudTrail     *cloudtrail.Client
	organizations  *organizations.Client
	account        *account.Client

	// home holds the caller's account, or "" until it is known. Taking the value locks it, and unlike a mutex can be interrupted.
	home chan string

	mu          sync.Mutex
	credentials map[string]aws.CredentialsProvider
	pacers      map[pacerKey]*pacer
}

// New returns a Provider that assumes the named role, or DefaultRole, in accounts other than the caller's.
func New(config aws.Config, role string, clk clock.Clock) *Provider {
	// The SDK's retries would bypass the pacing, so invoke does its own.
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	config.RetryMaxAttempts = 0
	home := make(chan string, 1)
	home <- ""
	return &Provider{
		config: config, role: cmp.Or(role, DefaultRole), clock: clk, home: home,
		cloudFormation: cloudformation.NewFromConfig(config),
		sts:            sts.NewFromConfig(config),
		ssm:            ssm.NewFromConfig(config),
		cloudTrail:     cloudtrail.NewFromConfig(config),
		organizations:  organizations.NewFromConfig(config),
		account:        account.NewFromConfig(config),
		credentials:    map[string]aws.CredentialsProvider{},
		pacers:         map[pacerKey]*pacer{},
	}
}

// Account implements cloud.Provider.
func (p *Provider) Account(ctx context.Context) (string, error) {
	var home string
	select {
	case home = <-p.home:
		defer func() { p.home <- home }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if home != "" {
		return home, nil
	}
	out, err := retry(ctx, p.own(), "sts:GetCallerIdentity", func(ctx context.Context) (*sts.GetCallerIdentityOutput, error) {
		return p.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	})
	if err != nil {
		return "", err
	}
	home = aws.ToString(out.Account)
	return home, nil
}

// Reach implements cloud.Provider.
func (p *Provider) Reach(ctx context.Context, accountID string) error {
	_, err := p.credentialsFor(ctx, accountID)
	return err
}

// credentialsFor returns credentials that are valid now and that renew themselves.
func (p *Provider) credentialsFor(ctx context.Context, accountID string) (aws.CredentialsProvider, error) {
	home, err := p.Account(ctx)
	if err != nil || accountID == home {
		return p.config.Credentials, err
	}
	p.mu.Lock()
	provider := p.credentials[accountID]
	if provider == nil {
		arn := fmt.Sprintf("arn:%s:iam::%s:role/%s", drift.PartitionOf(p.config.Region).Name, accountID, p.role)
		provider = aws.NewCredentialsCache(
			stscreds.NewAssumeRoleProvider(p.sts, arn, func(o *stscreds.AssumeRoleOptions) {
				// An hour is the most that a role may ask for.
				o.RoleSessionName, o.Duration = "driftsweep", time.Hour
			}),
			// CloudFormation reads resources with these credentials, so they must outlast a detection.
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 20 * time.Minute })
		p.credentials[accountID] = provider
	}
	p.mu.Unlock()

	_, err = retry(ctx, p.own(), "sts:AssumeRole", provider.Retrieve)
	if cloud.Is(err, cloud.Denied) {
		err = &cloud.Error{Cause: cloud.NoRole, Text: "cannot assume the role " + p.role +
			" (AccessDenied): it is missing, or does not trust the sweeper"}
	}
	return provider, err
}

// Stacks implements cloud.Provider.
func (p *Provider) Stacks(accountID, region string) cloud.Stacks {
	return stacks{endpoint{p, accountID, region}}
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
