package awscloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const largestPage = 100

type stackSets struct {
	client *cloudformation.Client
	callAs types.CallAs
}

func newStackSets(e endpoint, delegated bool) stackSets {
	s := stackSets{client: e.cloudFormation(), callAs: types.CallAsSelf}
	if delegated {
		s.callAs = types.CallAsDelegatedAdmin
	}
	return s
}

func (s stackSets) List(ctx context.Context) ([]cloud.StackSet, error) {
	pages := cloudformation.NewListStackSetsPaginator(s.client, &cloudformation.ListStackSetsInput{
		CallAs: s.callAs, Status: types.StackSetStatusActive, MaxResults: aws.Int32(largestPage),
	})
	return all(ctx, pages, func(out *cloudformation.ListStackSetsOutput) []cloud.StackSet {
		return convert(out.Summaries, func(x types.StackSetSummary) cloud.StackSet {
			return cloud.StackSet{ID: aws.ToString(x.StackSetId), Name: aws.ToString(x.StackSetName)}
		})
	})
}

func (s stackSets) Describe(ctx context.Context, set string) (cloud.StackSetDetail, error) {
	out, err := plain(s.client.DescribeStackSet(ctx, &cloudformation.DescribeStackSetInput{CallAs: s.callAs, StackSetName: &set}))
	if err != nil || out.StackSet == nil {
		return cloud.StackSetDetail{}, err
	}
	return cloud.StackSetDetail{
		Template:   aws.ToString(out.StackSet.TemplateBody),
		Parameters: convert(out.StackSet.Parameters, parameter), Tags: tagMap(out.StackSet.Tags),
	}, nil
}

func (s stackSets) Instances(ctx context.Context, set, token string) ([]cloud.Instance, string, error) {
	out, err := plain(s.client.ListStackInstances(ctx, &cloudformation.ListStackInstancesInput{
		CallAs: s.callAs, StackSetName: &set, MaxResults: aws.Int32(largestPage), NextToken: optional(token),
	}))
	if err != nil {
		return nil, "", err
	}
	return convert(out.Summaries, func(x types.StackInstanceSummary) cloud.Instance {
		instance := cloud.Instance{
			Account: aws.ToString(x.Account), Region: aws.ToString(x.Region), StackID: aws.ToString(x.StackId),
			Status: string(x.Status), StatusReason: aws.ToString(x.StatusReason),
			DriftStatus: string(x.DriftStatus), CheckedAt: aws.ToTime(x.LastDriftCheckTimestamp),
		}
		if x.StackInstanceStatus != nil {
			instance.DetailedStatus = string(x.StackInstanceStatus.DetailedStatus)
		}
		return instance
	}), aws.ToString(out.NextToken), nil
}

func (s stackSets) Overrides(ctx context.Context, set, account, region string) ([]cloud.Parameter, error) {
	out, err := plain(s.client.DescribeStackInstance(ctx, &cloudformation.DescribeStackInstanceInput{
		CallAs: s.callAs, StackSetName: &set, StackInstanceAccount: &account, StackInstanceRegion: &region,
	}))
	if err != nil || out.StackInstance == nil {
		return nil, err
	}
	return convert(out.StackInstance.ParameterOverrides, parameter), nil
}

// Detect overrides AWS's defaults, under which accounts go one at a time and the first failure cancels the rest.
func (s stackSets) Detect(ctx context.Context, set, operationID string, concurrentAccounts int) error {
	_, err := plain(s.client.DetectStackSetDrift(ctx, &cloudformation.DetectStackSetDriftInput{
		CallAs: s.callAs, StackSetName: &set, OperationId: &operationID,
		OperationPreferences: &types.StackSetOperationPreferences{
			FailureTolerancePercentage: aws.Int32(100),
			MaxConcurrentCount:         aws.Int32(int32(concurrentAccounts)),
			ConcurrencyMode:            types.ConcurrencyModeSoftFailureTolerance,
			RegionConcurrencyType:      types.RegionConcurrencyTypeParallel,
		},
	}))
	return err
}

func (s stackSets) Operation(ctx context.Context, set, operationID string) (cloud.Operation, error) {
	out, err := plain(s.client.DescribeStackSetOperation(ctx, &cloudformation.DescribeStackSetOperationInput{CallAs: s.callAs, StackSetName: &set, OperationId: &operationID}))
	if err != nil || out.StackSetOperation == nil {
		return cloud.Operation{}, err
	}
	x := out.StackSetOperation
	op := cloud.Operation{
		Status: string(x.Status), Reason: aws.ToString(x.StatusReason),
		CreatedAt: aws.ToTime(x.CreationTimestamp), EndedAt: aws.ToTime(x.EndTimestamp),
	}
	if d := x.StackSetDriftDetectionDetails; d != nil {
		op.Finished = int(aws.ToInt32(d.InSyncStackInstancesCount) + aws.ToInt32(d.DriftedStackInstancesCount) + aws.ToInt32(d.FailedStackInstancesCount))
	}
	return op, nil
}

func (s stackSets) Stop(ctx context.Context, set, operationID string) error {
	_, err := plain(s.client.StopStackSetOperation(ctx, &cloudformation.StopStackSetOperationInput{CallAs: s.callAs, StackSetName: &set, OperationId: &operationID}))
	return err
}

func (s stackSets) Results(ctx context.Context, set, operationID, token string) ([]cloud.OperationResult, string, error) {
	out, err := plain(s.client.ListStackSetOperationResults(ctx, &cloudformation.ListStackSetOperationResultsInput{
		CallAs: s.callAs, StackSetName: &set, OperationId: &operationID, MaxResults: aws.Int32(largestPage), NextToken: optional(token),
	}))
	if err != nil {
		return nil, "", err
	}
	return convert(out.Summaries, func(x types.StackSetOperationResultSummary) cloud.OperationResult {
		return cloud.OperationResult{
			Account: aws.ToString(x.Account), Region: aws.ToString(x.Region), Status: string(x.Status), Reason: aws.ToString(x.StatusReason),
		}
	}), aws.ToString(out.NextToken), nil
}

func (s stackSets) Drifts(ctx context.Context, set, operationID, account, region string) ([]drift.Resource, error) {
	pages := &driftPages{client: s.client, in: cloudformation.ListStackInstanceResourceDriftsInput{
		CallAs: s.callAs, StackSetName: &set, OperationId: &operationID,
		StackInstanceAccount: &account, StackInstanceRegion: &region, MaxResults: aws.Int32(largestPage),
	}}
	return all(ctx, pages, func(out *cloudformation.ListStackInstanceResourceDriftsOutput) []drift.Resource {
		return convert(out.Summaries, func(x types.StackInstanceResourceDriftsSummary) drift.Resource {
			return drift.Resource{
				StackID: aws.ToString(x.StackId), LogicalID: aws.ToString(x.LogicalResourceId),
				PhysicalID: aws.ToString(x.PhysicalResourceId), Type: aws.ToString(x.ResourceType),
				Status:      string(x.StackResourceDriftStatus),
				Differences: convert(x.PropertyDifferences, difference), CheckedAt: aws.ToTime(x.Timestamp),
			}
		})
	})
}

// driftPages is the paginator that the SDK lacks.
type driftPages struct {
	client *cloudformation.Client
	in     cloudformation.ListStackInstanceResourceDriftsInput
	ended  bool
}

func (p *driftPages) HasMorePages() bool { return !p.ended }

func (p *driftPages) NextPage(ctx context.Context, _ ...func(*cloudformation.Options)) (*cloudformation.ListStackInstanceResourceDriftsOutput, error) {
	out, err := p.client.ListStackInstanceResourceDrifts(ctx, &p.in)
	if err == nil {
		p.in.NextToken, p.ended = out.NextToken, aws.ToString(out.NextToken) == ""
	}
	return out, err
}
