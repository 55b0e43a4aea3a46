package awscloud

import (
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// callsPerSecond is the limit for one action in one account and Region. CloudFormation's are those of
// https://docs.aws.amazon.com/general/latest/gr/cfn.html; the others leave most of the quota to its owner.
func callsPerSecond(action, region string) rate.Limit {
	service, name, _ := strings.Cut(action, ":")
	switch service {
	case "sts", "sns", "states", "lambda":
		return rate.Inf
	case "ssm":
		return 10
	case "organizations", "account":
		return 4
	}
	switch name {
	case "ListStacks", "DescribeStacks", "ListStackResources", "GetTemplate":
		if region != "ap-southeast-6" {
			return 10
		}
	}
	return 2
}

type pacerKey struct{ account, region, action string }

// pacer spaces calls at the limit, slows down sharply when AWS throttles (someone else is
// using the budget), and creeps back up.
type pacer struct {
	mu      sync.Mutex
	ceiling rate.Limit
	limiter *rate.Limiter
}

func (e endpoint) pacer(action string) *pacer {
	p, key := e.provider, pacerKey{e.account, e.region, action}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pacers[key] == nil {
		// AWS does not document a burst allowance, so ask for very little.
		const burst = 2
		ceiling := callsPerSecond(action, e.region)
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
