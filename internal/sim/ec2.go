package sim

import (
	"cmp"
	"encoding/xml"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

type securityGroup struct {
	ID      string          `xml:"groupId"`
	Name    string          `xml:"groupName"`
	Ingress []permissionXML `xml:"ipPermissions>item"`
	Egress  []permissionXML `xml:"ipPermissionsEgress>item"`
}

type permissionXML struct {
	Protocol string    `xml:"ipProtocol"`
	FromPort string    `xml:"fromPort,omitempty"`
	ToPort   string    `xml:"toPort,omitempty"`
	IPv4     []peerXML `xml:"ipRanges>item"`
	IPv6     []peerXML `xml:"ipv6Ranges>item"`
	Lists    []peerXML `xml:"prefixListIds>item"`
	Groups   []peerXML `xml:"groups>item"`
}

type peerXML struct {
	IPv4        string `xml:"cidrIp,omitempty"`
	IPv6        string `xml:"cidrIpv6,omitempty"`
	List        string `xml:"prefixListId,omitempty"`
	Group       string `xml:"groupId,omitempty"`
	Owner       string `xml:"userId,omitempty"`
	Description string `xml:"description,omitempty"`
}

var defaultEgress = map[string]any{"IpProtocol": "-1", "CidrIp": "0.0.0.0/0"}

func (g *grants) createGroup(m made) {
	if m.Type != "AWS::EC2::SecurityGroup" {
		return
	}
	group := &securityGroup{ID: m.PhysicalID, Name: cmp.Or(m.text("GroupName"), m.LogicalID)}
	for _, rule := range listOf(m.properties["SecurityGroupIngress"]) {
		authorize(&group.Ingress, m.account, rule)
	}
	outbound := listOf(m.properties["SecurityGroupEgress"])
	if len(outbound) == 0 {
		outbound = []any{defaultEgress}
	}
	for _, rule := range outbound {
		authorize(&group.Egress, m.account, rule)
	}
	g.groups = append(g.groups, group)
}

func (g *grants) addRule(m made) {
	if m.Type != "AWS::EC2::SecurityGroupIngress" && m.Type != "AWS::EC2::SecurityGroupEgress" {
		return
	}
	for _, group := range g.groups {
		switch {
		case group.ID != m.text("GroupId"):
		case strings.HasSuffix(m.Type, "Ingress"):
			authorize(&group.Ingress, m.account, m.properties)
		default:
			authorize(&group.Egress, m.account, m.properties)
		}
	}
}

// authorize adds a rule as EC2 stores it: protocols by name, ranges without host bits, and peers gathered by their ports.
func authorize(permissions *[]permissionXML, account string, rule any) {
	text := func(name string) string { return textOf(fieldOf(rule, name)) }
	protocol := cmp.Or(map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}[text("IpProtocol")], strings.ToLower(text("IpProtocol")))
	added := permissionXML{Protocol: protocol}
	if slices.Contains([]string{"tcp", "udp", "icmp", "icmpv6"}, protocol) {
		added.FromPort, added.ToPort = cmp.Or(text("FromPort"), "-1"), cmp.Or(text("ToPort"), "-1")
	}
	at := slices.IndexFunc(*permissions, func(p permissionXML) bool {
		return p.Protocol == protocol && p.FromPort == added.FromPort && p.ToPort == added.ToPort
	})
	if at < 0 {
		at, *permissions = len(*permissions), append(*permissions, added)
	}
	p, peer := &(*permissions)[at], peerXML{Description: text("Description")}
	cidr, err := netip.ParsePrefix(cmp.Or(text("CidrIp"), text("CidrIpv6")))
	switch peer.List = cmp.Or(text("SourcePrefixListId"), text("DestinationPrefixListId")); {
	case peer.List != "":
		p.Lists = append(p.Lists, peer)
	case err != nil:
		peer.Group, peer.Owner = cmp.Or(text("SourceSecurityGroupId"), text("DestinationSecurityGroupId")), cmp.Or(text("SourceSecurityGroupOwnerId"), account)
		p.Groups = append(p.Groups, peer)
	case cidr.Addr().Is4():
		peer.IPv4 = cidr.Masked().String()
		p.IPv4 = append(p.IPv4, peer)
	default:
		peer.IPv6 = cidr.Masked().String()
		p.IPv6 = append(p.IPv6, peer)
	}
}

func (s *Server) describeSecurityGroups(r *request) (any, *Fault) {
	id := r.form.Get("GroupId.1")
	wanted := keep(s.grantsOf(r).groups, func(g *securityGroup) bool { return id == "" || g.ID == id })
	if id != "" && len(wanted) == 0 {
		return nil, refuse(http.StatusBadRequest, "InvalidGroup.NotFound", "The security group '%s' does not exist", id)
	}
	groups, next, fault := page(s, r, wanted, 1000)
	return wholeXML(struct {
		XMLName   xml.Name         `xml:"DescribeSecurityGroupsResponse"`
		Groups    []*securityGroup `xml:"securityGroupInfo>item"`
		NextToken string           `xml:"nextToken,omitempty"`
	}{Groups: groups, NextToken: next}), fault
}
