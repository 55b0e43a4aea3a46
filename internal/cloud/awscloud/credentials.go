package awscloud

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// kept holds a value that one caller at a time may fetch. Unlike a mutex and the SDK's cache
// of credentials, both the wait and the fetch end with the caller's context.
type kept[T any] chan T

func keep[T any]() kept[T] {
	k := make(kept[T], 1)
	k <- *new(T)
	return k
}

func (k kept[T]) get(ctx context.Context, usable func(T) bool, fetch func(context.Context) (T, error)) (value T, err error) {
	select {
	case value = <-k:
		defer func() { k <- value }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if usable(value) {
		return value, nil
	}
	return plain(fetch(ctx))
}

// Account implements cloud.Provider.
func (p *Provider) Account(ctx context.Context) (string, error) {
	return p.home.get(ctx, func(id string) bool { return id != "" }, func(ctx context.Context) (string, error) {
		out, err := sts.NewFromConfig(p.own().config()).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return "", err
		}
		return aws.ToString(out.Account), nil
	})
}

// Reach implements cloud.Provider.
func (p *Provider) Reach(ctx context.Context, accountID string) error {
	home, err := p.Account(ctx)
	if err == nil && accountID != home {
		_, err = p.assume(ctx, accountID)
	}
	return err
}

func (e endpoint) credentials(ctx context.Context) (aws.Credentials, error) {
	switch home, err := e.provider.Account(ctx); {
	case err != nil:
		return aws.Credentials{}, err
	case e.account == home:
		return e.provider.config.Credentials.Retrieve(ctx)
	}
	return e.provider.assume(ctx, e.account)
}

func (p *Provider) assume(ctx context.Context, accountID string) (aws.Credentials, error) {
	p.mu.Lock()
	if p.sessions[accountID] == nil {
		p.sessions[accountID] = keep[aws.Credentials]()
	}
	session := p.sessions[accountID]
	p.mu.Unlock()

	// CloudFormation reads resources with these credentials, so they must outlast a detection.
	lasting := func(c aws.Credentials) bool { return time.Until(c.Expires) > 20*time.Minute }
	credentials, err := session.get(ctx, lasting, func(ctx context.Context) (aws.Credentials, error) {
		arn := fmt.Sprintf("arn:%s:iam::%s:role/%s", drift.PartitionOf(p.config.Region).Name, accountID, p.role)
		return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(p.own().config()), arn, func(o *stscreds.AssumeRoleOptions) {
			// An hour is the most that a role may ask for.
			o.RoleSessionName, o.Duration = "driftsweep", time.Hour
		}).Retrieve(ctx)
	})
	if cloud.Is(err, cloud.Denied) {
		err = &cloud.Error{Cause: cloud.NoRole, Text: "cannot assume the role " + p.role +
			" (AccessDenied): it is missing, or does not trust the sweeper"}
	}
	return credentials, err
}
