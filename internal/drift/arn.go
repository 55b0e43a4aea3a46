package drift

import (
	"net/url"
	"regexp"
	"strings"
)

// ARN is an Amazon Resource Name taken apart.
type ARN struct {
	Partition, Service, Region, Account, Resource string
}

// ParseARN splits an ARN, and reports whether the text is one.
func ParseARN(text string) (ARN, bool) {
	parts := strings.SplitN(text, ":", 6)
	if len(parts) != 6 || parts[0] != "arn" {
		return ARN{}, false
	}
	return ARN{Partition: parts[1], Service: parts[2], Region: parts[3], Account: parts[4], Resource: parts[5]}, true
}

// PlaceOf reads the account, Region and name out of a stack id.
func PlaceOf(stackID string) Place {
	place := Place{StackID: stackID}
	if arn, ok := ParseARN(stackID); ok {
		place.Account, place.Region = arn.Account, arn.Region
		place.Stack, _, _ = strings.Cut(strings.TrimPrefix(arn.Resource, "stack/"), "/")
	}
	return place
}

var instanceStackName = regexp.MustCompile(`^StackSet-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// StackSetOf reads a StackSet's name out of the name of an instance's stack. It returns "" for any other stack.
func StackSetOf(stack string) string {
	if parts := instanceStackName.FindStringSubmatch(stack); parts != nil {
		return parts[1]
	}
	return ""
}

// Partition describes one of AWS's separate clouds.
type Partition struct {
	Name string
	// GlobalRegion is where global services such as IAM log their events.
	GlobalRegion string
	// consoleHost is empty where the console has no public address.
	consoleHost string
}

// PartitionOf finds the partition that holds a Region.
func PartitionOf(region string) Partition {
	for _, p := range []struct {
		prefix string
		Partition
	}{
		{"cn-", Partition{"aws-cn", "cn-north-1", "console.amazonaws.cn"}},
		{"us-gov-", Partition{"aws-us-gov", "us-gov-west-1", "console.amazonaws-us-gov.com"}},
		{"eusc-", Partition{"aws-eusc", "eusc-de-east-1", "console.amazonaws-eusc.eu"}},
		{"us-iso-", Partition{"aws-iso", "us-iso-east-1", ""}},
		{"us-isob-", Partition{"aws-iso-b", "us-isob-east-1", ""}},
		{"us-isof-", Partition{"aws-iso-f", "us-isof-south-1", ""}},
		{"eu-isoe-", Partition{"aws-iso-e", "eu-isoe-west-1", ""}},
	} {
		if strings.HasPrefix(region, p.prefix) {
			return p.Partition
		}
	}
	return Partition{"aws", "us-east-1", "console.aws.amazon.com"}
}

// ConsoleLink builds a link to a console page, or returns "" where the console's address is unknown.
// The caller escapes path and fragment.
func ConsoleLink(region, path, fragment string) string {
	host := PartitionOf(region).consoleHost
	if host == "" || region == "" {
		return ""
	}
	link := "https://" + host + "/" + path + "?region=" + url.QueryEscape(region)
	if fragment != "" {
		link += "#" + fragment
	}
	return link
}

// StackLink opens a stack in the console: its drift results for native kinds, otherwise its overview.
func StackLink(place Place, kind Kind) string {
	if place.StackID == "" {
		return ""
	}
	page := "stackinfo"
	if kind.Native() {
		page = "drifts"
	}
	return ConsoleLink(place.Region, "cloudformation/home", "/stacks/"+page+"?stackId="+url.QueryEscape(place.StackID))
}
