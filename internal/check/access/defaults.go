package access

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
)

// putByAWS reports whether a live value that no stack declares is one that AWS itself puts there.
// declared says whether any stack is known to declare something in its slot.
func (c *comparison) putByAWS(slot string, value any, declared bool) bool {
	t := termsOf(slot, value)
	is := func(want any) bool {
		count, _ := c.differing(termsOf(slot, want), t)
		return count == 0
	}
	switch {
	case c.holder.Type == bucket:
		return judge.DeliversLogs(c.where, value)
	case c.holder.Type == key:
		return !declared && is(defaultStatement(c.where, c.holder))
	case c.holder.Type == topic:
		return !declared && isTopicDefault(c.where.Account, c.holder.ID, t)
	case slot == egress:
		// The rule for IPv6 appears when the VPC gains addresses of that kind.
		return !declared && is(allTraffic("CidrIp", "0.0.0.0/0")) || c.allowsAllOutbound() && is(allTraffic("CidrIpv6", "::/0"))
	case slot == permissions:
		// CloudFront adds this to a version that it runs at the edge.
		return is(map[string]any{"Effect": "Allow", "Principal": "replicator.lambda.amazonaws.com", "Action": "lambda:GetFunction"})
	}
	return false
}

func allTraffic(name, cidr string) any { return map[string]any{"IpProtocol": "-1", name: cidr} }

func (c *comparison) allowsAllOutbound() bool {
	all := encode(allTraffic("CidrIp", "0.0.0.0/0"))
	return slices.ContainsFunc(c.live.values[place{slot: egress}], func(rule any) bool {
		return property.TextAt(rule, "IpProtocol") == "-1" && encode(allTraffic("CidrIp", property.TextAt(rule, "CidrIp"))) == all
	})
}

// leftoverEgress is what may remain of a group's first rules. AWS documents their removal only
// for IPv4 and for rules in the group's own properties, so the rest is watched, not assumed.
func leftoverEgress(own *Resource) Grant {
	g := Grant{Slot: egress, lasting: true, Maybe: []string{encode(allTraffic("CidrIpv6", "::/0"))}}
	if !slices.ContainsFunc(own.Grants, func(g Grant) bool { return g.Slot == egress && len(g.Values) > 0 }) {
		g.Maybe = append(g.Maybe, encode(allTraffic("CidrIp", "0.0.0.0/0")))
	}
	return g
}

var topicActions = strings.Fields(`SNS:GetTopicAttributes SNS:SetTopicAttributes SNS:AddPermission SNS:RemovePermission
	SNS:DeleteTopic SNS:Subscribe SNS:ListSubscriptionsByTopic SNS:Publish`)

// isTopicDefault allows for the forms that the default has had over the years.
func isTopicDefault(account, arn string, t terms) bool {
	is := func(path, value string) bool { return slices.Equal(t[path].values, []string{value}) }
	isOther := func(action string) bool {
		return action != "sns:receive" && !slices.ContainsFunc(topicActions, func(a string) bool { return strings.EqualFold(a, action) })
	}
	return len(t) == 5 && is("/Effect", "Allow") && is("/Principal", "*") && is("/Resource", arn) &&
		len(t["/Action"].values) > 0 && !slices.ContainsFunc(t["/Action"].values, isOther) &&
		(is("/Condition/StringEquals/aws:sourceowner ", account) || is("/Condition/StringEquals/aws:sourceaccount ", account))
}

// defaultStatement is the policy of a new key or topic, neither of which can be without one.
func defaultStatement(where drift.Place, h drift.Holder) any {
	if h.Type == key {
		root := "arn:" + drift.PartitionOf(where.Region).Name + ":iam::" + where.Account + ":root"
		return map[string]any{
			"Sid": "Enable IAM User Permissions", "Effect": "Allow", "Principal": map[string]any{"AWS": root}, "Action": "kms:*", "Resource": "*",
		}
	}
	return map[string]any{
		"Sid": "__default_statement_ID", "Effect": "Allow", "Principal": map[string]any{"AWS": "*"}, "Action": topicActions, "Resource": h.ID,
		"Condition": map[string]any{"StringEquals": map[string]any{"AWS:SourceOwner": where.Account}},
	}
}
