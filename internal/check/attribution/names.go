package attribution

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

func serviceOf(resourceType string) string {
	service, _, _ := strings.Cut(strings.TrimPrefix(resourceType, "AWS::"), "::")
	return strings.ToLower(service)
}

// globalServices says where each logs its events in the commercial partition.
var globalServices = map[string]string{
	"iam": "us-east-1", "cloudfront": "us-east-1", "route53": "us-east-1", "organizations": "us-east-1", "waf": "us-east-1",
	"shield": "us-east-1", "budgets": "us-east-1", "ce": "us-east-1", "globalaccelerator": "us-west-2", "networkmanager": "us-west-2",
}

// Global reports whether resources of a type belong to no Region, so that their events do not say where their stacks are.
func Global(resourceType string) bool { return globalServices[serviceOf(resourceType)] != "" }

// trailOf finds where the resource's events are logged.
func trailOf(f *drift.Finding, shared bool) trail {
	t := trail{f.Account, f.Region}
	partition := drift.PartitionOf(f.Region)
	if logsIn, global := globalServices[serviceOf(f.ResourceType)]; global {
		if t.region = partition.GlobalRegion; partition.Name == "aws" {
			t.region = logsIn
		}
	}
	// A shared entry is changed in the account that owns it.
	if arn, ok := drift.ParseARN(f.PhysicalID); ok && shared {
		t = trail{arn.Account, arn.Region}
	}
	return t
}

// arnPrefixes has, for types whose physical id is a name, what precedes the name in the ARN.
var arnPrefixes = map[string]string{
	"AWS::CloudTrail::Trail": "cloudtrail:REGION:ACCOUNT:trail/",
	"AWS::CloudWatch::Alarm": "cloudwatch:REGION:ACCOUNT:alarm:",
	"AWS::DynamoDB::Table":   "dynamodb:REGION:ACCOUNT:table/",
	"AWS::ECR::Repository":   "ecr:REGION:ACCOUNT:repository/",
	"AWS::ECS::Cluster":      "ecs:REGION:ACCOUNT:cluster/",
	"AWS::Events::Rule":      "events:REGION:ACCOUNT:rule/",
	"AWS::IAM::Role":         "iam::ACCOUNT:role/",
	"AWS::IAM::User":         "iam::ACCOUNT:user/",
	"AWS::KMS::Key":          "kms:REGION:ACCOUNT:key/",
	"AWS::Kinesis::Stream":   "kinesis:REGION:ACCOUNT:stream/",
	"AWS::Lambda::Function":  "lambda:REGION:ACCOUNT:function:",
	"AWS::Logs::LogGroup":    "logs:REGION:ACCOUNT:log-group:",
	"AWS::RDS::DBCluster":    "rds:REGION:ACCOUNT:cluster:",
	"AWS::RDS::DBInstance":   "rds:REGION:ACCOUNT:db:",
	"AWS::S3::Bucket":        "s3:::",
	"AWS::SSM::Parameter":    "ssm:REGION:ACCOUNT:parameter/",
	"AWS::SQS::Queue":        "sqs:REGION:ACCOUNT:",
}

var secretSuffix = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// resourceNames lists what CloudTrail may call the resource: it matches exactly, and services differ.
func resourceNames(f *drift.Finding) []string {
	id := f.PhysicalID
	if id == "" || strings.Contains(id, mask.Placeholder) {
		return nil
	}
	if arn, ok := drift.ParseARN(id); ok {
		if arn.Service == "secretsmanager" {
			// A secret's name can hold slashes, and its ARN adds six random characters.
			return []string{id, secretSuffix.ReplaceAllString(strings.TrimPrefix(arn.Resource, "secret:"), "")}
		}
		return []string{id, nameIn(arn)}
	}
	name := id
	if address, err := url.Parse(id); err == nil && f.ResourceType == "AWS::SQS::Queue" {
		name = address.Path[strings.LastIndex(address.Path, "/")+1:]
	}
	names := []string{id}
	if prefix, ok := arnPrefixes[f.ResourceType]; ok {
		prefix = strings.NewReplacer("REGION", f.Region, "ACCOUNT", f.Account).Replace(prefix)
		if strings.HasPrefix(name, "/") {
			prefix = strings.TrimSuffix(prefix, "/")
		}
		names = append(names, "arn:"+drift.PartitionOf(f.Region).Name+":"+prefix+name)
	}
	if !slices.Contains(names, name) {
		names = append(names, name)
	}
	return names
}

func nameIn(arn drift.ARN) string {
	switch arn.Service {
	case "cloudformation":
		name, _, _ := strings.Cut(strings.TrimPrefix(arn.Resource, "stack/"), "/")
		return name
	case "ssm":
		if strings.Count(arn.Resource, "/") > 1 {
			return strings.TrimPrefix(arn.Resource, "parameter")
		}
	}
	return arn.Resource[strings.LastIndexAny(arn.Resource, "/:")+1:]
}

// eventSources has the services whose name in a resource type neither holds nor is part of their name in an event.
var eventSources = map[string]string{
	"certificatemanager": "acm",
	"cloudwatch":         "monitoring",
	"elasticsearch":      "es",
	"docdb":              "rds",
	"efs":                "elasticfilesystem",
	"emr":                "elasticmapreduce",
	"msk":                "kafka",
	"neptune":            "rds",
	"opensearchservice":  "es",
	"stepfunctions":      "states",
}

// servesType reports whether an event's source can be the service behind a resource type.
func servesType(source, resourceType string) bool {
	source, _, _ = strings.Cut(strings.ReplaceAll(source, "-", ""), ".")
	service := serviceOf(resourceType)
	return source == "tagging" || source == eventSources[service] || strings.Contains(source, service) || strings.Contains(service, source)
}
