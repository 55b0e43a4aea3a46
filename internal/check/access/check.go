package access

import (
	"context"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

const name = drift.Check(drift.UndeclaredAccess)

// Check is undeclared-access.
var Check = check.Check{
	Name:     name,
	Kinds:    []check.Kind{{Name: drift.UndeclaredAccess, Title: title, Steps: nextSteps, InCDK: inCDK, Culprit: culprit}},
	Probes:   probes,
	Focuses:  true,
	Region:   steps(judgeRegion),
	Conclude: conclude,
}

func title(f *drift.Finding, resource string) string {
	types := map[string]bool{}
	for _, d := range f.Differences {
		types[d.Type] = true
	}
	switch {
	case strings.HasPrefix(f.ResourceType, "AWS::Route53::"):
		return resource + " does not resolve as declared"
	case len(types) == 1 && types[drift.Add]:
		return resource + " has access that no stack declares"
	case len(types) == 1 && types[drift.Remove]:
		return resource + " has lost something that it declares"
	}
	return resource + " does not have the access that it declares"
}

func inCDK(f drift.Finding) string {
	how := "a grant method, addToPrincipalPolicy, addManagedPolicy or addToResourcePolicy"
	switch {
	case strings.HasPrefix(f.ResourceType, "AWS::EC2::"):
		how = "connections.allowFrom, addIngressRule or addEgressRule"
	case strings.HasPrefix(f.ResourceType, "AWS::Lambda::"):
		how = "grantInvoke, addPermission or addFunctionUrl"
	case strings.HasPrefix(f.ResourceType, "AWS::Route53::"):
		return "give the record " + f.Construct() + " its live values."
	}
	return "make the construct " + f.Construct() + " match what is live: declare what was added with " + how + ", and delete the calls behind what is gone."
}

// calls has, for each slot, those that add to it and those that take away. A % stands for Role, User or Group.
var calls = map[string][2]string{
	attached:    {"Attach%Policy", "Detach%Policy"},
	inline:      {"Put%Policy", "Put%Policy Delete%Policy"},
	boundary:    {"Put%PermissionsBoundary", "Delete%PermissionsBoundary"},
	groups:      {"AddUserToGroup", "RemoveUserFromGroup"},
	members:     {"AddUserToGroup", "RemoveUserFromGroup"},
	policy:      {policyWrites, policyWrites + " DeleteBucketPolicy RemovePermission"},
	keyPolicy:   {"PutKeyPolicy", "PutKeyPolicy"},
	ingress:     {"AuthorizeSecurityGroupIngress ModifySecurityGroupRules", "RevokeSecurityGroupIngress ModifySecurityGroupRules"},
	egress:      {"AuthorizeSecurityGroupEgress ModifySecurityGroupRules", "RevokeSecurityGroupEgress ModifySecurityGroupRules"},
	permissions: {"AddPermission PutResourcePolicy", "RemovePermission PutResourcePolicy DeleteResourcePolicy"},
	url:         {"CreateFunctionUrlConfig UpdateFunctionUrlConfig", "DeleteFunctionUrlConfig"},
	records:     {"ChangeResourceRecordSets", "ChangeResourceRecordSets"},
}

const policyWrites = "PutBucketPolicy SetQueueAttributes SetTopicAttributes AddPermission CreatePolicyVersion SetDefaultPolicyVersion"

// culprit looks for the call behind the worst difference, which was made on its holder.
func culprit(f *drift.Finding) *check.Culprit {
	if len(f.Differences) == 0 {
		return nil
	}
	e := editOf(f.Differences[0])
	names := calls[e.at.slot][boolToInt(e.Type == drift.Remove)]
	return &check.Culprit{On: e.Holder, Calls: strings.Fields(strings.ReplaceAll(names, "%", strings.TrimPrefix(e.Holder.Type, "AWS::IAM::")))}
}

func probes(ctx context.Context, provider cloud.Provider, account, region, absent string) []error {
	aws, partition := provider.Access(account, region), drift.PartitionOf(region).Name
	tries := []func() error{
		func() error { return aws.ProbeIdentities(ctx) },
		func() error { return second(aws.Identity(ctx, cloud.Role, absent)) },
		func() error { return second(aws.SecurityGroups(ctx, "sg-00000000000000000")) },
		func() error { return second(aws.BucketPolicy(ctx, absent)) },
		func() error {
			return second(aws.QueuePolicy(ctx, "https://sqs."+region+".amazonaws.com/"+account+"/"+absent))
		},
		func() error {
			return second(aws.TopicPolicy(ctx, "arn:"+partition+":sns:"+region+":"+account+":"+absent))
		},
		func() error { return second(aws.KeyPolicy(ctx, "00000000-0000-4000-8000-000000000000")) },
		func() error { return second(aws.FunctionPolicy(ctx, absent, "")) },
		func() error { return second(aws.FunctionURL(ctx, absent, "")) },
		func() error { return second(aws.Zones(ctx, absent+".invalid.")) },
		func() error { return second(aws.Records(ctx, "Z00000000000000000000", "")) },
		func() error { return second(provider.EnabledRegions(ctx, account)) },
	}
	errs := make([]error, len(tries))
	parallel.Each(tries, len(tries), func(i int, try func() error) { errs[i] = try() })
	return errs
}

func second[T any](_ T, err error) error { return err }
