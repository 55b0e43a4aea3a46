package access

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

func (d *declaration) securityGroup() {
	for _, slot := range []string{ingress, egress} {
		d.add(itself, d.list(slot, d.get(slot), func(rule any) any { return declaredRule(slot, rule) }))
	}
}

func separateRule(slot string) func(*declaration) {
	return func(d *declaration) {
		g := Grant{Slot: slot}
		d.put(&g, declaredRule(slot, d.value(d.properties)), false)
		if id := cmp.Or(d.text(d.get("GroupId")), d.text(d.get("GroupName"))); id != "" {
			d.add(drift.Holder{Type: securityGroup, ID: id}, g)
		}
	}
}

func declaredRule(slot string, rule any) any {
	if _, isObject := rule.(map[string]any); !isObject {
		return rule
	}
	text := func(name string) string { return property.TextAt(rule, name) }
	r := cloud.Rule{
		Protocol: text("IpProtocol"), FromPort: text("FromPort"), ToPort: text("ToPort"), IPv4: text("CidrIp"), IPv6: text("CidrIpv6"),
		PrefixList: cmp.Or(text("SourcePrefixListId"), text("DestinationPrefixListId")),
		Group:      cmp.Or(text("SourceSecurityGroupId"), text("DestinationSecurityGroupId"), text("SourceSecurityGroupName")),
		GroupOwner: text("SourceSecurityGroupOwnerId"), Remark: text("Description"),
	}
	// The id that a name stands for is not in the template.
	if r.Group != "" && !strings.HasPrefix(r.Group, "sg-") && !hasBlank(r.Group) {
		r.Group = "sg-" + assigned
	}
	return ruleValue(slot, r)
}

var protocolNames = map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6", "all": "-1"}

// ruleValue writes a rule as a template does, in the one spelling that EC2 gives back.
func ruleValue(slot string, r cloud.Rule) map[string]any {
	protocol := strings.ToLower(r.Protocol)
	protocol = cmp.Or(protocolNames[protocol], protocol)
	from, to := plainNumber(r.FromPort), plainNumber(r.ToPort)
	switch {
	case hasBlank(protocol):
		from, to = unknown, unknown
	case protocol == "icmp" || protocol == "icmpv6":
		from, to = cmp.Or(from, "-1"), cmp.Or(to, "-1")
	case protocol != "tcp" && protocol != "udp":
		from, to = "", ""
	}
	peer := peerWord(slot)
	value := map[string]any{}
	for name, text := range map[string]string{
		"IpProtocol": protocol, "FromPort": from, "ToPort": to, "CidrIp": network(r.IPv4), "CidrIpv6": network(r.IPv6), "Description": r.Remark,
		peer + "PrefixListId": r.PrefixList, peer + "SecurityGroupId": r.Group, peer + "SecurityGroupOwnerId": r.GroupOwner,
	} {
		if text != "" {
			value[name] = text
		}
	}
	return value
}

func peerWord(slot string) string {
	if slot == egress {
		return "Destination"
	}
	return "Source"
}

func plainNumber(text string) string {
	if number, err := strconv.Atoi(text); err == nil {
		return strconv.Itoa(number)
	}
	return text
}

// network clears a range's host bits, as EC2 does.
func network(cidr string) string {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		return prefix.Masked().String()
	}
	return cidr
}

func groupState(account string, g cloud.SecurityGroup) *state {
	s := newState()
	for slot, rules := range map[string][]cloud.Rule{ingress: g.Ingress, egress: g.Egress} {
		for _, r := range rules {
			if r.GroupOwner == account {
				r.GroupOwner = ""
			}
			s.add(slot, "", ruleValue(slot, r))
		}
	}
	return s
}
