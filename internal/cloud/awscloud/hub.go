package awscloud

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/securityhub"
	"github.com/aws/aws-sdk-go-v2/service/securityhub/types"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const (
	findingsInABatch = 100
	findingType      = "Software and Configuration Checks/Configuration Drift"
)

type hub struct{ endpoint }

// Hub returns Security Hub in the caller's own account and Region.
func (p *Provider) Hub() cloud.Hub { return hub{p.own()} }

// Import sends what a batch refuses once more, by itself, and goes on after a batch that fails whole for its content.
func (h hub) Import(ctx context.Context, findings []cloud.HubFinding) error {
	account, err := h.provider.Account(ctx)
	if err != nil {
		return err
	}
	client, waiting := securityhub.NewFromConfig(h.config()), convert(findings, func(f cloud.HubFinding) types.AwsSecurityFinding { return h.asff(account, f) })
	var reason string
	for range 2 {
		var refused []types.AwsSecurityFinding
		for batch := range slices.Chunk(waiting, findingsInABatch) {
			out, err := plain(client.BatchImportFindings(ctx, &securityhub.BatchImportFindingsInput{Findings: batch}))
			if cloud.Is(err, cloud.Refused) {
				refused, reason = append(refused, batch...), err.Error()
				continue
			} else if err != nil {
				return err
			}
			for _, failure := range out.FailedFindings {
				if at := slices.IndexFunc(batch, func(f types.AwsSecurityFinding) bool { return *f.Id == aws.ToString(failure.Id) }); at >= 0 {
					refused = append(refused, batch[at])
				}
				reason = aws.ToString(failure.ErrorCode) + ": " + aws.ToString(failure.ErrorMessage)
			}
		}
		waiting = refused
	}
	if len(waiting) > 0 {
		return fmt.Errorf("%d of %d findings were refused, the last with %s", len(waiting), len(findings), reason)
	}
	return nil
}

// asff files a finding under the caller's account, the only one that Security Hub lets it import for.
func (h hub) asff(account string, f cloud.HubFinding) types.AwsSecurityFinding {
	partition, label := drift.PartitionOf(h.region).Name, types.SeverityLabel(f.Severity)
	stamp := func(t time.Time) *string { return aws.String(t.UTC().Format("2006-01-02T15:04:05.000Z")) }
	finding := types.AwsSecurityFinding{
		SchemaVersion: aws.String("2018-10-08"), Id: &f.ID, GeneratorId: &f.Generator, AwsAccountId: &account,
		ProductArn:  aws.String("arn:" + partition + ":securityhub:" + h.region + ":" + account + ":product/" + account + "/default"),
		ProductName: aws.String("driftsweep"), CompanyName: aws.String("driftsweep"), ProductFields: f.Fields,
		Title: &f.Title, Description: &f.Description, SourceUrl: optional(f.Link), RecordState: types.RecordStateActive,
		CreatedAt: stamp(f.FirstSeen), FirstObservedAt: stamp(f.FirstSeen), LastObservedAt: stamp(f.LastSeen), UpdatedAt: stamp(f.UpdatedAt),
		// On an update, Security Hub reads these two only under FindingProviderFields.
		Severity: &types.Severity{Label: label}, Types: []string{findingType},
		FindingProviderFields: &types.FindingProviderFields{Severity: &types.FindingProviderSeverity{Label: label}, Types: []string{findingType}},
		Resources: convert(f.Resources, func(r cloud.HubResource) types.Resource {
			return types.Resource{Type: &r.Type, Id: &r.ID, Region: optional(r.Region)}
		}),
	}
	if f.Remedy != "" {
		finding.Remediation = &types.Remediation{Recommendation: &types.Recommendation{Text: &f.Remedy}}
	}
	if f.Archived {
		finding.RecordState = types.RecordStateArchived
	}
	return finding
}
