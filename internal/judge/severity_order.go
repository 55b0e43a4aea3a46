package judge

import (
	"slices"

	"driftsweep/internal/cfn/property"
)

// firstMatchWins are the lists whose order decides where a request goes or whether it is let in.
var firstMatchWins = in(table{
	"CloudFront::Distribution":            "CacheBehaviors OriginGroups/Items/Members/Items",
	"S3::Bucket":                          "RoutingRules CorsRules",
	"Amplify::App":                        "/CustomRules",
	"AppSync::Resolver":                   "/PipelineConfig/Functions",
	"Cognito::IdentityPoolRoleAttachment": "RulesConfiguration/Rules",
	"ElasticLoadBalancingV2::*":           "/DefaultActions /Actions",
	"NetworkFirewall::RuleGroup":          "StatefulRules",
	"SES::*":                              "/Rule/Actions /Rules /PolicyStatements",
	"StepFunctions::StateMachine":         "Choices Catch",
})

// ranks are the numbers that put such items in order.
var ranks = in(table{
	"ElasticLoadBalancingV2::*": "/Priority /DefaultActions/Order /Actions/Order",
	"WAFv2::*":                  "/Rules/Priority",
	"EC2::NetworkAclEntry":      "/RuleNumber",
	"NetworkFirewall::* Route53Resolver::Firewall* VpcLattice::Rule": "Priority",
})

// rateOrder rates a reordering, which shows as a whole list or as values that moved between its items.
func (s *subject) rateOrder(c change) rating {
	reordered := high("reordered, which decides routing or access")
	if ranks.covers(s.resourceType, c.path) && !c.added() && !c.removed() {
		return reordered
	}
	for depth := len(c.path); depth > 0; depth-- {
		list := c.path[:depth]
		if property.IsIndex(list.Last()) || !firstMatchWins.covers(s.resourceType, list) {
			continue
		}
		if depth == len(c.path) && inAnotherOrder(asList(c.expected), asList(c.actual)) || depth < len(c.path) && s.moved(c, depth) {
			return reordered
		}
	}
	return rating{}
}

// inAnotherOrder compares the order of the items that both lists have.
func inAnotherOrder(a, b []any) bool {
	shared := func(items, others []any) (kept []string) {
		known := property.Set{}
		for _, other := range others {
			known[property.Encode(other)] = true
		}
		for _, item := range items {
			if text := property.Encode(item); known[text] {
				kept = append(kept, text)
			}
		}
		return kept
	}
	return !slices.Equal(shared(a, b), shared(b, a))
}

// moved reports whether the change's old value is the new one of another item. The item's index is at depth.
func (s *subject) moved(c change, depth int) bool {
	if c.expected == nil || isBoolean(property.TextAt(c.expected)) {
		return false
	}
	return slices.ContainsFunc(s.changes, func(other change) bool {
		return len(other.path) == len(c.path) && other.path[depth] != c.path[depth] && other.path.HasPrefix(c.path[:depth]) &&
			slices.Equal(other.path[depth+1:], c.path[depth+1:]) && identical(c.expected, property.Open(other.actual))
	})
}
