package awscloud

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"driftsweep/internal/cloud"
)

const (
	attemptTimeout = 30 * time.Second
	// Throttling passes, so it is worth waiting out. Other failures should reach the user within seconds.
	throttledAttempts = 9
	failedAttempts    = 4
	longestBackoff    = 8 * time.Second
	// mostPages ends a list whose tokens never do.
	mostPages = 5000
)

// endpoint is one account and Region, which is also the unit of AWS's rate limits.
type endpoint struct {
	provider        *Provider
	account, region string
}

// retry makes a paced call. Its error is a *cloud.Error, or the context's.
func retry[Out any](ctx context.Context, e endpoint, action string, call func(context.Context) (Out, error)) (Out, error) {
	var none Out
	pace, clk := e.pacer(action), e.provider.clock
	for attempt := 1; ; attempt++ {
		if err := clk.Sleep(ctx, pace.reserve(clk.Now())); err != nil {
			return none, err
		}
		attemptCtx, cancel := context.WithTimeout(ctx, attemptTimeout)
		out, err := call(attemptCtx)
		cancel()
		if err == nil {
			pace.succeeded(clk.Now())
			return out, nil
		}
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		failure, attempts := Explain(action, err), failedAttempts
		if isThrottle(err) {
			pace.throttled(clk.Now())
			attempts = throttledAttempts
		}
		if failure.Cause != cloud.Transient || attempt >= attempts {
			return none, failure
		}
		backoff := min(200*time.Millisecond<<attempt, longestBackoff)
		if err := clk.Sleep(ctx, backoff/2+rand.N(backoff/2)); err != nil {
			return none, err
		}
	}
}

type operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)

// invoke calls an SDK operation in the endpoint's account; aim points the client there.
func invoke[In, Out, Options any](
	ctx context.Context, e endpoint, action string, op operation[In, Out, Options], in *In, aim func(*Options, aws.CredentialsProvider),
) (*Out, error) {
	credentials, err := e.provider.credentialsFor(ctx, e.account)
	if err != nil {
		return nil, err
	}
	return retry(ctx, e, action, func(ctx context.Context) (*Out, error) {
		return op(ctx, in, func(o *Options) { aim(o, credentials) })
	})
}

func cfn[In, Out any](ctx context.Context, e endpoint, action string, op operation[In, Out, cloudformation.Options], in *In) (*Out, error) {
	return invoke(ctx, e, "cloudformation:"+action, op, in, func(o *cloudformation.Options, credentials aws.CredentialsProvider) {
		o.Region, o.Credentials = e.region, credentials
	})
}

// allPages follows a list to its end. Pages can be empty and still have a successor.
func allPages[T any](fetch func(token *string) ([]T, *string, error)) ([]T, error) {
	var (
		all   []T
		token *string
	)
	for range mostPages {
		items, next, err := fetch(token)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if _, err := nextToken(aws.ToString(token), next); err != nil || aws.ToString(next) == "" {
			return all, err
		}
		token = next
	}
	return nil, errEndlessList
}

var errEndlessList = &cloud.Error{Cause: cloud.Refused, Text: "AWS returned a list whose pages never end"}

// nextToken treats a repeated token as an error, since stopping there could pass off part of a list as all of it.
func nextToken(sent string, received *string) (string, error) {
	next := aws.ToString(received)
	if next != "" && next == sent {
		return "", errEndlessList
	}
	return next, nil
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
