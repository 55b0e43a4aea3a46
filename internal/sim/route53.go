package sim

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"slices"
	"strings"
)

type hostedZone struct {
	ID      string `xml:"Id"`
	Name    string
	records []recordXML
}

type recordXML struct {
	Name, Type                      string
	SetIdentifier, Region, Failover string      `xml:",omitempty"`
	TTL, Weight                     json.Number `xml:",omitempty"`
	ResourceRecords                 []string    `xml:"-"`
	Values                          []valueXML  `xml:"ResourceRecords>ResourceRecord"`
	AliasTarget                     *struct {
		HostedZoneID         string `xml:"HostedZoneId"`
		DNSName              string
		EvaluateTargetHealth bool
	}
}

type valueXML struct{ Value string }

// dnsName is a name as Route 53 returns it.
func dnsName(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), "."), "*", `\052`) + "."
}

// dnsOrder sorts names with their labels reversed, as Route 53 lists them.
func dnsOrder(name string) string {
	labels := strings.Split(strings.TrimSuffix(name, "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}

func (g *grants) createZone(m made) {
	if name := dnsName(m.text("Name")); m.Type == "AWS::Route53::HostedZone" {
		g.zones = append(g.zones, &hostedZone{ID: "/hostedzone/" + m.PhysicalID, Name: name, records: []recordXML{{Name: name, Type: "NS"}, {Name: name, Type: "SOA"}}})
	}
}

func (g *grants) addRecords(m made) {
	sets := listOf(m.properties["RecordSets"])
	if m.Type == "AWS::Route53::RecordSet" {
		sets = []any{m.properties}
	}
	for _, set := range sets {
		var record recordXML
		_ = json.Unmarshal([]byte(encode(set)), &record)
		record.Name, record.Values = dnsName(record.Name), convert(record.ResourceRecords, func(value string) valueXML { return valueXML{value} })
		if record.AliasTarget != nil {
			record.AliasTarget.DNSName = dnsName(record.AliasTarget.DNSName)
		}
		for _, zone := range g.zones {
			if zone.ID == "/hostedzone/"+m.text("HostedZoneId") || zone.Name == m.text("HostedZoneName") {
				zone.records = append(zone.records, record)
			}
		}
	}
}

func (s *Server) listZonesByName(r *request) (any, *Fault) {
	from := dnsOrder(dnsName(r.http.URL.Query().Get("dnsname")))
	zones := keep(s.grantsOf(r).zones, func(zone *hostedZone) bool { return dnsOrder(zone.Name) >= from })
	slices.SortStableFunc(zones, func(a, b *hostedZone) int { return cmp.Compare(dnsOrder(a.Name), dnsOrder(b.Name)) })
	return wholeXML(struct {
		XMLName xml.Name      `xml:"ListHostedZonesByNameResponse"`
		Zones   []*hostedZone `xml:"HostedZones>HostedZone"`
	}{Zones: zones}), nil
}

func (s *Server) listRecords(r *request) (any, *Fault) {
	id, query, zones := strings.Split(r.http.URL.Path, "/")[3], r.http.URL.Query(), s.grantsOf(r).zones
	at := slices.IndexFunc(zones, func(zone *hostedZone) bool { return zone.ID == "/hostedzone/"+id })
	if at < 0 {
		return nil, refuse(http.StatusNotFound, "NoSuchHostedZone", "No hosted zone found with ID: %s", id)
	}
	order := func(a, b recordXML) int {
		return cmp.Or(cmp.Compare(dnsOrder(a.Name), dnsOrder(b.Name)), cmp.Compare(a.Type, b.Type), cmp.Compare(a.SetIdentifier, b.SetIdentifier))
	}
	from := recordXML{Name: dnsName(query.Get("name")), Type: query.Get("type"), SetIdentifier: query.Get("identifier")}
	records := keep(zones[at].records, func(record recordXML) bool { return order(record, from) >= 0 })
	slices.SortFunc(records, order)
	var next recordXML
	if size := min(300, cmp.Or(s.options.PageSize, 300)); len(records) > size {
		records, next = records[:size], records[size]
	}
	return wholeXML(struct {
		XMLName                                              xml.Name    `xml:"ListResourceRecordSetsResponse"`
		Records                                              []recordXML `xml:"ResourceRecordSets>ResourceRecordSet"`
		IsTruncated                                          bool
		NextRecordName, NextRecordType, NextRecordIdentifier string `xml:",omitempty"`
	}{xml.Name{}, records, next.Name != "", next.Name, next.Type, next.SetIdentifier}), nil
}
