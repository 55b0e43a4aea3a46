package awscloud

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trailtypes "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"driftsweep/internal/cloud"
)

type lookups struct{ endpoint }

func (l lookups) Template(ctx context.Context, stackID string) (string, error) {
	return l.template(ctx, stackID, cfntypes.TemplateStageProcessed)
}

func (l lookups) OriginalTemplate(ctx context.Context, stackID string) (string, error) {
	return l.template(ctx, stackID, cfntypes.TemplateStageOriginal)
}

func (l lookups) template(ctx context.Context, stackID string, stage cfntypes.TemplateStage) (string, error) {
	out, err := plain(l.cloudFormation().GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &stackID, TemplateStage: stage}))
	if err != nil {
		return "", err
	}
	return aws.ToString(out.TemplateBody), nil
}

func (l lookups) Exports(ctx context.Context) (map[string]string, error) {
	pages := cloudformation.NewListExportsPaginator(l.cloudFormation(), &cloudformation.ListExportsInput{})
	pairs, err := all(ctx, pages, func(out *cloudformation.ListExportsOutput) (pairs [][2]string) {
		for _, export := range out.Exports {
			pairs = append(pairs, [2]string{aws.ToString(export.Name), aws.ToString(export.Value)})
		}
		return pairs
	})
	exports := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		exports[pair[0]] = pair[1]
	}
	return exports, err
}

func (l lookups) Importers(ctx context.Context, export string) ([]string, error) {
	pages := cloudformation.NewListImportsPaginator(l.cloudFormation(), &cloudformation.ListImportsInput{ExportName: &export})
	names, err := all(ctx, pages, func(out *cloudformation.ListImportsOutput) []string { return out.Imports })
	// CloudFormation reports an empty list as an error.
	if err != nil && strings.Contains(err.Error(), "is not imported by any stack") {
		return nil, nil
	}
	return names, err
}

func (l lookups) Parameters(ctx context.Context, selectors []string) (map[string]cloud.SSMParameter, error) {
	const namesPerCall = 10
	found := map[string]cloud.SSMParameter{}
	for batch := range slices.Chunk(selectors, namesPerCall) {
		out, err := plain(ssm.NewFromConfig(l.config()).GetParameters(ctx, &ssm.GetParametersInput{Names: batch, WithDecryption: aws.Bool(false)}))
		if err != nil {
			return nil, err
		}
		for _, selector := range batch {
			at := slices.IndexFunc(out.Parameters, func(p ssmtypes.Parameter) bool { return answers(p, selector) })
			if at >= 0 {
				found[selector] = ssmParameter(out.Parameters[at])
			} else if !slices.Contains(out.InvalidParameters, selector) {
				// Only SSM's own word makes a parameter missing.
				return nil, &cloud.Error{Text: "ssm:GetParameters gave no answer for " + selector}
			}
		}
	}
	return found, nil
}

func answers(p ssmtypes.Parameter, selector string) bool {
	var suffix string
	if pinned := strings.TrimPrefix(aws.ToString(p.Selector), ":"); pinned != "" {
		suffix = ":" + pinned
	}
	return selector == aws.ToString(p.ARN)+suffix ||
		strings.TrimPrefix(selector, "/") == strings.TrimPrefix(aws.ToString(p.Name), "/")+suffix
}

func ssmParameter(p ssmtypes.Parameter) cloud.SSMParameter {
	out := cloud.SSMParameter{Type: string(p.Type), Version: p.Version, ModifiedAt: aws.ToTime(p.LastModifiedDate)}
	if p.Type != ssmtypes.ParameterTypeSecureString {
		out.Value = aws.ToString(p.Value)
	}
	return out
}

func (l lookups) Events(ctx context.Context, query cloud.EventQuery, token string) ([]cloud.Event, string, error) {
	in := &cloudtrail.LookupEventsInput{
		LookupAttributes: []trailtypes.LookupAttribute{{AttributeKey: trailtypes.LookupAttributeKeyResourceName, AttributeValue: &query.ResourceName}},
		MaxResults:       aws.Int32(50), NextToken: optional(token),
	}
	if !query.From.IsZero() {
		in.StartTime = &query.From
	}
	if !query.To.IsZero() {
		in.EndTime = &query.To
	}
	out, err := plain(cloudtrail.NewFromConfig(l.config()).LookupEvents(ctx, in))
	if err != nil {
		return nil, "", err
	}
	return convert(out.Events, func(e trailtypes.Event) cloud.Event {
		return cloud.Event{
			ID: aws.ToString(e.EventId), Name: aws.ToString(e.EventName), Source: aws.ToString(e.EventSource),
			Username: aws.ToString(e.Username), ReadOnly: aws.ToString(e.ReadOnly) == "true",
			Time: aws.ToTime(e.EventTime), Record: aws.ToString(e.CloudTrailEvent),
		}
	}), aws.ToString(out.NextToken), nil
}
