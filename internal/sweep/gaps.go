package sweep

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
)

const noResult = "CloudFormation returned no result for it"

// throttled matches the many ways in which services say so.
var throttled = regexp.MustCompile(`(?i)throttl|rate ?exceeded|too ?many ?requests|request ?limit ?exceeded|slow ?down|reduce your request rate|throughput ?exceeded|status code: 429`)

var (
	// ownDenial matches the refusals of the reads that driftsweep's roles deny and that read handlers are known to make.
	ownDenial = regexp.MustCompile(`(?i)not authorized to perform:? (secretsmanager:(?:Batch)?GetSecretValue|s3:GetObject(?:Version)?)\b`)
	denial    = regexp.MustCompile(`(?i)access ?denied|not authorized|unauthorized`)
	// needSecretValues are the types whose read handlers list secretsmanager:GetSecretValue. Their refusals need not name it.
	needSecretValues = []string{"AWS::SecretsManager::Secret", "AWS::SecretsManager::SecretTargetAttachment", "AWS::MSK::BatchScramSecret"}
)

// setAsideOwnDenials lists as not covered what only reading data would cover. driftsweep never does,
// and an account with one database could otherwise never come out complete.
func setAsideOwnDenials(t *drift.Target) {
	t.Unreadable = slices.DeleteFunc(t.Unreadable, func(gap drift.Gap) bool {
		action := "secretsmanager:GetSecretValue"
		if named := ownDenial.FindStringSubmatch(gap.Reason); named != nil && gap.LogicalID != "" {
			action = named[1]
		} else if !slices.Contains(needSecretValues, gap.ResourceType) || !denial.MatchString(gap.Reason) {
			return false
		}
		gap.Reason = "reading it takes " + action + ", which driftsweep is denied by design"
		t.NotCovered = append(t.NotCovered, gap)
		return true
	})
}

// surelySupported are common types that detection has supported from its start. They let an empty reply be told
// from a stack with nothing to check, even where the sweep has seen no other answer.
var surelySupported = []string{
	"AWS::S3::Bucket", "AWS::IAM::Role", "AWS::Lambda::Function", "AWS::SQS::Queue", "AWS::SNS::Topic", "AWS::DynamoDB::Table",
	"AWS::EC2::SecurityGroup", "AWS::EC2::Instance", "AWS::EC2::VPC", "AWS::Logs::LogGroup", "AWS::RDS::DBInstance",
}

// doubtOmissions takes a resource without a result for unreadable if detection supports its type.
func doubtOmissions(t *drift.Target, supported func(resourceType string) bool) {
	t.NotCovered = slices.DeleteFunc(t.NotCovered, func(gap drift.Gap) bool {
		missed := gap.Reason == "" && t.Depth == drift.DepthResources && (supported(gap.ResourceType) || slices.Contains(surelySupported, gap.ResourceType))
		if missed {
			gap.Reason = noResult
			t.Unreadable = append(t.Unreadable, gap)
		}
		return missed
	})
}

var failedResources = regexp.MustCompile(`Failed to detect drift on resources? \[([^\]]*)\]`)

// parseFailures reads a detection's reason, which may be JSON or text, into a reason for each resource that it names.
func parseFailures(reason string) (byResource map[string]string, summary string) {
	var structured struct {
		Summary  string
		Failures []struct{ Resource, FailureReason string }
	}
	summary, byResource = reason, map[string]string{}
	if json.Unmarshal([]byte(reason), &structured) == nil && structured.Summary != "" {
		summary = structured.Summary
	}
	if list := failedResources.FindStringSubmatch(summary); list != nil {
		for id := range strings.FieldsFuncSeq(list[1], func(r rune) bool { return r == ',' || r == ' ' }) {
			byResource[id] = ""
		}
	}
	for _, f := range structured.Failures {
		byResource[f.Resource] = f.FailureReason
	}
	return byResource, summary
}
