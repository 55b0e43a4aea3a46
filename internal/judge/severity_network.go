package judge

import (
	"net/netip"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

const whyWorld = "opened to the whole internet"

// rateFirewall rates changes to security group rules and to other lists of allowed addresses.
func (s *subject) rateFirewall(c, holder change) rating {
	inRule := firewallRules.covers(s.resourceType, c.path.Parent()) && !property.IsIndex(c.path.Last())
	wholeRule := firewallRules.covers(s.resourceType, c.path) && !isList(c.expected) && !isList(c.actual)
	outbound := strings.HasSuffix(s.resourceType, "Egress") || slices.Contains(c.path, "SecurityGroupEgress")
	switch {
	case !inRule && !wholeRule:
		return s.rateAddress(c, holder)
	case c.path.Last() == "Description":
		return low("a description changed")
	case wholeRule && c.expected != nil && c.actual != nil:
		return rating{} // Its members are rated one by one.
	case outbound:
		return medium("an outbound rule changed")
	case wholeRule && c.removed():
		return medium("an inbound rule was removed")
	case wholeRule && admitsWorld(c.actual):
		return critical(whyWorld)
	case wholeRule:
		return high("an inbound rule was added")
	}
	return rateInboundMember(c, holder)
}

func rateInboundMember(c, rule change) rating {
	expected, actual := c.texts()
	name := c.path.Last()
	switch {
	case isWorld(actual):
		return critical(whyWorld)
	case name == "FromPort" && less(expected, actual) && !portMoved(rule),
		name == "ToPort" && less(actual, expected) && actual != "-1" && !portMoved(rule),
		contains(expected, actual), c.removed() && !strings.HasSuffix(name, "Port"):
		return medium("an inbound rule was narrowed")
	case admitsWorld(rule.actual):
		return critical("other ports are open to the whole internet")
	}
	return high("an inbound rule admits other traffic")
}

// portMoved reports whether a rule's ports may now reach outside their declared range.
func portMoved(rule change) bool {
	fromBefore, fromAfter := rule.member("FromPort").texts()
	toBefore, toAfter := rule.member("ToPort").texts()
	return rule.actual == nil || less(fromAfter, fromBefore) || less(toBefore, toAfter)
}

func admitsWorld(rule any) bool {
	return isWorld(property.TextAt(rule, "CidrIp")) || isWorld(property.TextAt(rule, "CidrIpv6"))
}

// isWorld also catches the internet written as a few huge ranges, such as 0.0.0.0/1 and 128.0.0.0/1.
func isWorld(text string) bool {
	prefix, err := netip.ParsePrefix(text)
	return err == nil && prefix.Bits() <= 4
}

func contains(outer, inner string) bool {
	a, errA := netip.ParsePrefix(outer)
	b, errB := netip.ParsePrefix(inner)
	return errA == nil && errB == nil && a.Bits() <= b.Bits() && a.Contains(b.Addr())
}

func (s *subject) rateAddress(c, holder change) rating {
	expected, actual := c.texts()
	switch {
	case !isWorld(actual) || isWorld(expected) || isTag(c.path) || isVariable(c.path):
		return rating{}
	case strings.HasPrefix(c.path.Name(), "Destination"), strings.HasPrefix(s.resourceType, "WAF"),
		lowerASCII(property.TextAt(holder.actual, "RuleAction")) == "deny":
		return high("now covers every address")
	}
	return critical(whyWorld)
}
