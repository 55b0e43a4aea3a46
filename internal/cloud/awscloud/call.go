package awscloud

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
)

const (
	attemptTimeout = 30 * time.Second
	// Throttling passes, so it is worth waiting out. Other failures should reach the user within seconds.
	throttledAttempts = 9
	failedAttempts    = 5
	longestBackoff    = 8 * time.Second
)

// endpoint is one account and Region. An empty account is the caller's own.
type endpoint struct {
	provider        *Provider
	account, region string
}

// config makes any service's client call this account and Region, paced and retried. Clients are cheap, since they share connections:
//
//	out, err := plain(ssm.NewFromConfig(e.config()).GetParameter(ctx, in))
func (e endpoint) config() aws.Config {
	config := e.provider.config.Copy()
	config.Region = e.region
	if e.account != "" {
		config.Credentials = aws.CredentialsProviderFunc(e.credentials)
	}
	config.APIOptions = append([]func(*middleware.Stack) error{func(stack *middleware.Stack) error {
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("driftsweep.call", e.call), middleware.Before),
			stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("driftsweep.attempt", e.attempt), "Retry", middleware.After))
	}}, config.APIOptions...)
	return config
}

// call surrounds all the attempts of a call. Its error is a *cloud.Error, or the context's.
func (e endpoint) call(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	out middleware.InitializeOutput, metadata middleware.Metadata, err error,
) {
	// Assuming the role is a call of its own, which must not use up this one's attempts or its turn.
	if e.account != "" {
		if err := e.provider.Reach(ctx, e.account); err != nil {
			return out, metadata, err
		}
	}
	out, metadata, err = next.HandleInitialize(ctx, in)
	switch {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case err != nil:
		err = Explain(actionOf(ctx), err)
	case repeatsToken(in.Parameters, out.Result):
		err = errEndlessList
	}
	return out, metadata, err
}

// attempt waits for its turn, and gives AWS a limited time to answer.
func (e endpoint) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
) {
	pace, clk := e.pacer(middleware.GetServiceID(ctx), middleware.GetOperationName(ctx)), e.provider.clock
	if err := clk.Sleep(ctx, pace.reserve(clk.Now())); err != nil {
		return out, metadata, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	out, metadata, err = next.HandleFinalize(ctx, in)
	switch {
	case err == nil:
		pace.succeeded(clk.Now())
	case isThrottle(err):
		pace.throttled(clk.Now())
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %v", attemptTimeout)
	}
	return out, metadata, err
}

func newRetryer(clk clock.Clock) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		// The SDK's quota of retries would let one throttled account fail the calls to all the others.
		o.MaxAttempts, o.RateLimiter = throttledAttempts, ratelimit.None
		o.Retryables = []retry.IsErrorRetryable{retry.RetryableError{}, retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			return aws.BoolTernary(Explain("", err).Cause == cloud.Transient)
		})}
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if attempt >= failedAttempts && !isThrottle(err) {
				return 0, err
			}
			half := min(200*time.Millisecond<<attempt, longestBackoff) / 2
			return clk.Real(half + rand.N(half)), nil
		})
	})
}

// plain takes the SDK's wrapping off a call's error.
func plain[Out any](out Out, err error) (Out, error) {
	if wrapped, ok := errors.AsType[*smithy.OperationError](err); ok {
		err = wrapped.Err
	}
	return out, err
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func convert[From, To any](list []From, each func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = each(item)
	}
	return out
}
