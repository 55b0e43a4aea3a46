package sim

import (
	"cmp"
	"time"
)

type budgetKey struct {
	place
	action string
}

type budget struct {
	tokens float64
	at     time.Time
}

// callsPerSecond is an action's documented limit in one account and Region, or zero for none.
func callsPerSecond(r *request) float64 {
	switch {
	case r.Service == "cloudtrail":
		return 2
	case r.Service == "ec2":
		return 20
	case r.Action == "GetFunction":
		return 100
	case r.Action == "GetResource":
		// AWS publishes no quota for Cloud Control. Others have measured this one.
		return 30
	case r.Service == "lambda":
		return 15
	case r.Service == "route53":
		return 10
	case r.Action == "GetTopicAttributes":
		return 30
	case r.Service != "cloudformation":
		return 0
	case r.Region == "ap-southeast-6":
		return 2
	}
	switch r.Action {
	case "ListStacks", "DescribeStacks", "ListStackResources", "GetTemplate":
		return 10
	case "DetectStackResourceDrift":
		return 3
	}
	return 2
}

func (s *Server) withinLimit(r *request) bool {
	rate := callsPerSecond(r)
	if rate == 0 || s.options.Unlimited {
		return true
	}
	burst := max(1, rate*cmp.Or(s.options.Unknowns.BurstSeconds, 2))
	key := budgetKey{place{r.Account, r.Region}, r.Action}
	if r.Service == "route53" {
		key = budgetKey{place{account: r.Account}, r.Service}
	}
	b := s.budgets[key]
	if b == nil {
		b = &budget{tokens: burst, at: r.now}
		s.budgets[key] = b
	}
	b.tokens, b.at = min(burst, b.tokens+rate*r.now.Sub(b.at).Seconds()), r.now
	const roundingError = 1e-6
	if b.tokens < 1-roundingError {
		return false
	}
	b.tokens--
	return true
}
