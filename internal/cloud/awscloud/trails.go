package awscloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
)

// TrailLogs reports whether a trail is logging an account's calls in a Region, or those of global services too.
// An organization's trail counts, and so does one whose home is another Region.
func (p *Provider) TrailLogs(ctx context.Context, account, region string, global bool) (bool, error) {
	client := cloudtrail.NewFromConfig(endpoint{p, account, region}.config())
	out, err := plain(client.DescribeTrails(ctx, &cloudtrail.DescribeTrailsInput{IncludeShadowTrails: aws.Bool(true)}))
	if err != nil {
		return false, err
	}
	var unknown error
	for _, trail := range out.TrailList {
		if global && !aws.ToBool(trail.IncludeGlobalServiceEvents) {
			continue
		}
		if status, err := plain(client.GetTrailStatus(ctx, &cloudtrail.GetTrailStatusInput{Name: trail.TrailARN})); err != nil {
			unknown = err
		} else if aws.ToBool(status.IsLogging) {
			return true, nil
		}
	}
	return false, unknown
}

// Forwards reports whether an enabled rule on the default bus of an account and Region has the target.
func (p *Provider) Forwards(ctx context.Context, account, region, targetARN string) (bool, error) {
	client := eventbridge.NewFromConfig(endpoint{p, account, region}.config())
	out, err := plain(client.ListRuleNamesByTarget(ctx, &eventbridge.ListRuleNamesByTargetInput{TargetArn: &targetARN}))
	if err != nil {
		return false, err
	}
	for _, name := range out.RuleNames {
		if rule, err := plain(client.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name})); err != nil || rule.State != types.RuleStateDisabled {
			return err == nil, err
		}
	}
	return false, nil
}
