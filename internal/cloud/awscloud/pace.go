package awscloud

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// service is what there is to know about calling one of AWS's services.
type service struct {
	// prefix begins its IAM actions, where that is not its id in lower case.
	prefix string
	// perSecond is the limit for each action in each account and Region.
	perSecond rate.Limit
	// accountWide makes that one limit for all of an account's actions and Regions together.
	accountWide bool
}

// services is keyed by the SDK's ServiceID. The limits leave most of a quota to its owner.
var services = map[string]service{
	"Account":       {perSecond: 4},
	"CloudControl":  {perSecond: 20, prefix: "cloudformation"},
	"EC2":           {perSecond: 10},
	"KMS":           {perSecond: 20},
	"Route 53":      {perSecond: 2, accountWide: true},
	"S3":            {perSecond: 20},
	"SQS":           {perSecond: 20},
	"IAM":           {perSecond: 5, accountWide: true},
	"Lambda":        {perSecond: rate.Inf},
	"Organizations": {perSecond: 4},
	"SecurityHub":   {perSecond: 5},
	"SFN":           {perSecond: rate.Inf, prefix: "states"},
	"SNS":           {perSecond: rate.Inf},
	"SSM":           {perSecond: 10},
	"STS":           {perSecond: rate.Inf},
}

// callsPerSecond is 2 unless more is known to be allowed. CloudFormation's limits are those of
// https://docs.aws.amazon.com/general/latest/gr/cfn.html.
func callsPerSecond(serviceID, operation, region string) rate.Limit {
	switch operation {
	case "ListStacks", "DescribeStacks", "ListStackResources", "GetTemplate":
		if region != "ap-southeast-6" {
			return 10
		}
	}
	switch serviceID + ":" + operation {
	case "CloudFormation:DetectStackResourceDrift":
		return 3
	case "Lambda:GetPolicy":
		return 10
	case "Lambda:GetFunctionUrlConfig":
		// It shares 15 a second with most of Lambda's API, which deployments need.
		return 7
	case "Lambda:GetFunction", "SNS:GetTopicAttributes":
		return 20
	}
	return cmp.Or(services[serviceID].perSecond, 2)
}

// actionOf names the call that a middleware is handling, as IAM does.
func actionOf(ctx context.Context) string {
	id := middleware.GetServiceID(ctx)
	return cmp.Or(services[id].prefix, strings.ToLower(strings.ReplaceAll(id, " ", ""))) + ":" + middleware.GetOperationName(ctx)
}

type pacerKey struct{ account, region, service, operation string }

// pacer spaces calls at the limit, slows down sharply when AWS throttles (someone else is
// using the budget), and creeps back up.
type pacer struct {
	mu      sync.Mutex
	ceiling rate.Limit
	limiter *rate.Limiter
}

func (e endpoint) pacer(serviceID, operation string) *pacer {
	p, key := e.provider, pacerKey{e.account, e.region, serviceID, operation}
	if services[serviceID].accountWide {
		key.region, key.operation = "", ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pacers[key] == nil {
		// AWS does not document a burst allowance, so ask for very little.
		const burst = 2
		ceiling := callsPerSecond(serviceID, operation, e.region)
		if ceiling != rate.Inf {
			ceiling *= rate.Limit(p.share)
		}
		p.pacers[key] = &pacer{ceiling: ceiling, limiter: rate.NewLimiter(ceiling, burst)}
	}
	return p.pacers[key]
}

// reserve returns how long to wait before the next call.
func (p *pacer) reserve(now time.Time) time.Duration {
	return p.limiter.ReserveN(now, 1).DelayFrom(now)
}

func (p *pacer) succeeded(now time.Time) {
	p.adjust(now, func(current rate.Limit) rate.Limit { return min(p.ceiling, current+p.ceiling/100) })
}

func (p *pacer) throttled(now time.Time) {
	p.adjust(now, func(current rate.Limit) rate.Limit { return max(p.ceiling/8, current*0.75) })
}

func (p *pacer) adjust(now time.Time, to func(rate.Limit) rate.Limit) {
	if p.ceiling == rate.Inf {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limiter.SetLimitAt(now, to(p.limiter.Limit()))
}
