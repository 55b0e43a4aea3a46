package awscloud

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"driftsweep/internal/cloud"
)

func (a access) Zones(ctx context.Context, name string) (ids []string, err error) {
	// The list starts at the name, and a second zone is enough to make it ambiguous.
	out, err := plain(route53.NewFromConfig(a.config()).ListHostedZonesByName(ctx, &route53.ListHostedZonesByNameInput{DNSName: &name}))
	if err != nil {
		return nil, err
	}
	for _, zone := range out.HostedZones {
		if strings.EqualFold(aws.ToString(zone.Name), name) {
			ids = append(ids, strings.TrimPrefix(aws.ToString(zone.Id), "/hostedzone/"))
		}
	}
	return ids, nil
}

func (a access) Records(ctx context.Context, zoneID, name string) ([]cloud.Record, error) {
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &zoneID, StartRecordName: optional(name)}
	pages := &recordPages{ListResourceRecordSetsPaginator: route53.NewListResourceRecordSetsPaginator(route53.NewFromConfig(a.config()), in)}
	isOther := func(r cloud.Record) bool {
		return name != "" && !strings.EqualFold(strings.ReplaceAll(r.Name, `\052`, "*"), name)
	}
	list, err := all(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []cloud.Record {
		records := convert(page.ResourceRecordSets, record)
		pages.past = slices.ContainsFunc(records, isOther)
		return slices.DeleteFunc(records, isOther)
	})
	// Every zone has its SOA and NS records.
	if err == nil && name == "" && len(list) == 0 {
		return nil, noAnswer("route53:ListResourceRecordSets")
	}
	return list, err
}

// recordPages stops once the list, which is in order of name, has gone past the one that is wanted.
type recordPages struct {
	*route53.ListResourceRecordSetsPaginator
	past bool
}

func (p *recordPages) HasMorePages() bool {
	return !p.past && p.ListResourceRecordSetsPaginator.HasMorePages()
}

func record(set types.ResourceRecordSet) cloud.Record {
	text := aws.ToString
	r := cloud.Record{
		Name: text(set.Name), Type: string(set.Type), SetIdentifier: text(set.SetIdentifier), TTL: set.TTL, Weight: set.Weight,
		Region: string(set.Region), Failover: string(set.Failover), HealthCheckID: text(set.HealthCheckId), MultiValueAnswer: aws.ToBool(set.MultiValueAnswer),
		ResourceRecords: convert(set.ResourceRecords, func(value types.ResourceRecord) string { return text(value.Value) }),
	}
	if to := set.AliasTarget; to != nil {
		r.AliasTarget = &cloud.Alias{DNSName: text(to.DNSName), HostedZoneID: text(to.HostedZoneId), EvaluateTargetHealth: to.EvaluateTargetHealth}
	}
	if at := set.GeoLocation; at != nil {
		r.GeoLocation = &cloud.GeoLocation{ContinentCode: text(at.ContinentCode), CountryCode: text(at.CountryCode), SubdivisionCode: text(at.SubdivisionCode)}
	}
	if at := set.GeoProximityLocation; at != nil {
		r.GeoProximityLocation = &cloud.GeoProximity{AWSRegion: text(at.AWSRegion), LocalZoneGroup: text(at.LocalZoneGroup), Bias: aws.ToInt32(at.Bias)}
		if c := at.Coordinates; c != nil {
			r.GeoProximityLocation.Coordinates = &struct{ Latitude, Longitude string }{text(c.Latitude), text(c.Longitude)}
		}
	}
	if by := set.CidrRoutingConfig; by != nil {
		r.CidrRoutingConfig = &cloud.CidrRouting{CollectionID: text(by.CollectionId), LocationName: text(by.LocationName)}
	}
	return r
}
