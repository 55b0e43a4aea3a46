package access

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

func (d *declaration) recordGroup() {
	sets, more := d.items(d.get("RecordSets"))
	if more != "" {
		d.resource.Doubt = "its records cannot be worked out"
	}
	for _, set := range sets {
		d.record(set)
	}
}

// record declares a record. Its holder is its zone, by id or by name.
func (d *declaration) record(set item) {
	value, isObject := d.value(set.Node).(map[string]any)
	id := cmp.Or(d.text(set.Get("HostedZoneId")), d.text(d.get("HostedZoneId")))
	if name := cmp.Or(d.text(set.Get("HostedZoneName")), d.text(d.get("HostedZoneName"))); id == "" && name != "" {
		id = domain(name)
	}
	if !isObject || id == "" {
		d.resource.Doubt = "its records cannot be worked out"
		return
	}
	g := Grant{Slot: records, Name: recordName(value), Unsure: set.maybe}
	d.put(&g, recordValue(value), false)
	d.add(drift.Holder{Type: zone, ID: strings.TrimPrefix(id, "/hostedzone/")}, g)
}

// recordName is what makes a record unique in its zone. It begins with the domain and a space.
func recordName(record any) string {
	return strings.TrimSpace(domain(property.TextAt(record, "Name")) + " " + property.TextAt(record, "Type") + " " + property.TextAt(record, "SetIdentifier"))
}

var octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)

// unescape undoes the codes that Route 53 gives back for characters such as *.
func unescape(text string) string {
	return octalEscape.ReplaceAllStringFunc(text, func(code string) string {
		character, _ := strconv.ParseUint(code[1:], 8, 8)
		return string([]byte{byte(character)})
	})
}

func domain(name string) string {
	return strings.TrimSuffix(strings.ToLower(unescape(name)), ".") + "."
}

// recordValue evens out the spellings that mean the same to a resolver. Route 53 accepts the result.
func recordValue(record map[string]any) any {
	recordType := property.TextAt(record, "Type")
	record = maps.Clone(record)
	maps.DeleteFunc(record, func(name string, value any) bool {
		return name == "HostedZoneId" || name == "HostedZoneName" || name == "Comment" || len(asList(value)) == 0 ||
			name == "MultiValueAnswer" && strings.EqualFold(property.TextAt(value), "false")
	})
	if alias, ok := record["AliasTarget"].(map[string]any); ok && alias["EvaluateTargetHealth"] == nil {
		alias["EvaluateTargetHealth"] = "false"
	}
	if place, ok := record["GeoProximityLocation"].(map[string]any); ok && property.TextAt(place, "Bias") == "0" {
		delete(place, "Bias")
	}
	return mapLeaves(record, "", func(name string, leaf any) any {
		text := property.TextAt(leaf)
		address, err := netip.ParseAddr(text)
		switch {
		case mayBeNothing(text):
		case name == "Name", name == "DNSName", name == "ResourceRecords" && endsInDomain[recordType]:
			return domain(text)
		case name == "ResourceRecords" && err == nil:
			return address.String()
		case name == "EvaluateTargetHealth", name == "MultiValueAnswer":
			return strings.ToLower(text)
		}
		return text
	})
}

var endsInDomain = property.SetOf("CNAME MX NS PTR SRV")

func (s *state) addRecords(list []cloud.Record) {
	for _, record := range list {
		text, _ := json.Marshal(record) // It holds only strings, numbers and booleans.
		value, _ := property.Decode(string(text)).(map[string]any)
		s.add(records, recordName(value), recordValue(value))
	}
}
