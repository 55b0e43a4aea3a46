package awscloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

type stacks struct{ client *cloudformation.Client }

func (e endpoint) cloudFormation() *cloudformation.Client {
	return cloudformation.NewFromConfig(e.config())
}

func (s stacks) List(ctx context.Context) ([]cloud.Stack, error) {
	// Unfiltered, the list has every stack deleted in the last 90 days.
	statuses := slices.DeleteFunc(types.StackStatus("").Values(), func(status types.StackStatus) bool {
		return status == types.StackStatusDeleteComplete
	})
	pages := cloudformation.NewListStacksPaginator(s.client, &cloudformation.ListStacksInput{StackStatusFilter: statuses})
	return all(ctx, pages, func(out *cloudformation.ListStacksOutput) []cloud.Stack {
		return convert(out.StackSummaries, func(x types.StackSummary) cloud.Stack {
			return cloud.Stack{
				ID: aws.ToString(x.StackId), Name: aws.ToString(x.StackName), Status: string(x.StackStatus),
				RootID: aws.ToString(x.RootId), CreatedAt: aws.ToTime(x.CreationTime), UpdatedAt: aws.ToTime(x.LastUpdatedTime),
			}
		})
	})
}

func (s stacks) Describe(ctx context.Context) ([]cloud.Stack, error) {
	pages := cloudformation.NewDescribeStacksPaginator(s.client, &cloudformation.DescribeStacksInput{})
	return all(ctx, pages, func(out *cloudformation.DescribeStacksOutput) []cloud.Stack {
		return convert(out.Stacks, describedStack)
	})
}

// Stack describes one of the caller's own stacks, in the configured Region.
func (p *Provider) Stack(ctx context.Context, name string) (cloud.Stack, error) {
	home, err := p.Account(ctx)
	if err != nil {
		return cloud.Stack{}, err
	}
	return p.Stacks(home, p.config.Region).Get(ctx, name)
}

func (s stacks) Get(ctx context.Context, stack string) (cloud.Stack, error) {
	out, err := plain(s.client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &stack}))
	switch {
	case err != nil:
		return cloud.Stack{}, err
	case len(out.Stacks) == 0:
		// AWS says that a stack does not exist with an error, so this says nothing.
		return cloud.Stack{}, &cloud.Error{Cause: cloud.Transient, Text: "cloudformation:DescribeStacks gave an empty answer"}
	case out.Stacks[0].StackStatus == types.StackStatusDeleteComplete:
		return cloud.Stack{}, &cloud.Error{Cause: cloud.Gone, Text: "stack " + stack + " does not exist"}
	}
	return describedStack(out.Stacks[0]), nil
}

func describedStack(x types.Stack) cloud.Stack {
	return cloud.Stack{
		ID: aws.ToString(x.StackId), Name: aws.ToString(x.StackName), Status: string(x.StackStatus),
		RootID: aws.ToString(x.RootId), CreatedAt: aws.ToTime(x.CreationTime), UpdatedAt: aws.ToTime(x.LastUpdatedTime),
		Tags: tagMap(x.Tags), Parameters: convert(x.Parameters, parameter),
		Outputs: convert(x.Outputs, func(o types.Output) cloud.Output {
			return cloud.Output{Key: aws.ToString(o.OutputKey), Value: aws.ToString(o.OutputValue), Export: aws.ToString(o.ExportName)}
		}),
	}
}

func tagMap(tags []types.Tag) map[string]string {
	m := make(map[string]string, len(tags))
	for _, tag := range tags {
		m[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return m
}

func parameter(p types.Parameter) cloud.Parameter {
	return cloud.Parameter{Key: aws.ToString(p.ParameterKey), Value: aws.ToString(p.ParameterValue), Resolved: aws.ToString(p.ResolvedValue)}
}

func (s stacks) Resources(ctx context.Context, stackID string) ([]cloud.StackResource, error) {
	pages := cloudformation.NewListStackResourcesPaginator(s.client, &cloudformation.ListStackResourcesInput{StackName: &stackID})
	return all(ctx, pages, func(out *cloudformation.ListStackResourcesOutput) []cloud.StackResource {
		return convert(out.StackResourceSummaries, func(x types.StackResourceSummary) cloud.StackResource {
			return cloud.StackResource{
				LogicalID: aws.ToString(x.LogicalResourceId), PhysicalID: aws.ToString(x.PhysicalResourceId),
				Type: aws.ToString(x.ResourceType), Status: string(x.ResourceStatus), UpdatedAt: aws.ToTime(x.LastUpdatedTimestamp),
			}
		})
	})
}

func (s stacks) Detect(ctx context.Context, stackID string) (string, error) {
	out, err := plain(s.client.DetectStackDrift(ctx, &cloudformation.DetectStackDriftInput{StackName: &stackID}))
	if err != nil {
		return "", err
	}
	return aws.ToString(out.StackDriftDetectionId), nil
}

func (s stacks) Detection(ctx context.Context, detectionID string) (cloud.Detection, error) {
	out, err := plain(s.client.DescribeStackDriftDetectionStatus(ctx, &cloudformation.DescribeStackDriftDetectionStatusInput{StackDriftDetectionId: &detectionID}))
	if err != nil {
		return cloud.Detection{}, err
	}
	answeredAt, _ := awsmiddleware.GetServerTime(out.ResultMetadata)
	running := out.DetectionStatus == types.StackDriftDetectionStatusDetectionInProgress
	return cloud.Detection{
		Running: running,
		Failed:  !running && out.DetectionStatus != types.StackDriftDetectionStatusDetectionComplete,
		Reason:  aws.ToString(out.DetectionStatusReason), DriftStatus: string(out.StackDriftStatus), Drifted: int(aws.ToInt32(out.DriftedStackResourceCount)),

		StartedAt: aws.ToTime(out.Timestamp), AnsweredAt: answeredAt.UTC(),
	}, nil
}

// Drifts asks for every status: a filter would hide UNKNOWN rows and the rows that prove coverage.
func (s stacks) Drifts(ctx context.Context, stackID string) ([]drift.Resource, error) {
	pages := cloudformation.NewDescribeStackResourceDriftsPaginator(s.client, &cloudformation.DescribeStackResourceDriftsInput{StackName: &stackID, MaxResults: aws.Int32(largestPage)})
	return all(ctx, pages, func(out *cloudformation.DescribeStackResourceDriftsOutput) []drift.Resource {
		return convert(out.StackResourceDrifts, resourceDrift)
	})
}

func (s stacks) DetectResource(ctx context.Context, stackID, logicalID string) (drift.Resource, error) {
	out, err := plain(s.client.DetectStackResourceDrift(ctx, &cloudformation.DetectStackResourceDriftInput{StackName: &stackID, LogicalResourceId: &logicalID}))
	if err != nil {
		return drift.Resource{}, err
	} else if out.StackResourceDrift == nil {
		return drift.Resource{}, noAnswer("cloudformation:DetectStackResourceDrift")
	}
	return resourceDrift(*out.StackResourceDrift), nil
}

func resourceDrift(x types.StackResourceDrift) drift.Resource {
	return drift.Resource{
		StackID: aws.ToString(x.StackId), LogicalID: aws.ToString(x.LogicalResourceId),
		PhysicalID: aws.ToString(x.PhysicalResourceId), Type: aws.ToString(x.ResourceType),
		Status: string(x.StackResourceDriftStatus), Reason: aws.ToString(x.DriftStatusReason),
		Expected: aws.ToString(x.ExpectedProperties), Actual: aws.ToString(x.ActualProperties),
		Differences: convert(x.PropertyDifferences, difference), CheckedAt: aws.ToTime(x.Timestamp),
	}
}

func difference(d types.PropertyDifference) drift.Difference {
	return drift.Difference{
		Path: aws.ToString(d.PropertyPath), Type: string(d.DifferenceType),
		Expected: aws.ToString(d.ExpectedValue), Actual: aws.ToString(d.ActualValue),
	}
}
