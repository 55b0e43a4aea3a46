// Package sample builds the reports that the tests of every format share.
package sample

import (
	"fmt"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
)

const day = 24 * time.Hour

// Finished is when every sample sweep ended.
func Finished() time.Time { return time.Date(2026, time.March, 9, 3, 12, 40, 0, time.UTC) }

// Empty is a finished sweep that has yet to be given targets and findings.
func Empty() *drift.Report {
	return &drift.Report{Sweep: drift.Sweep{
		ID: "20260309T030000Z", Name: "driftsweep", Account: "111122223333",
		StartedAt: Finished().Truncate(time.Hour), FinishedAt: Finished(),
		Location: "s3://example-reports/reports/20260309T030000Z/report.json",
		Link:     "https://console.aws.amazon.com/s3/object/example-reports?region=us-east-1&prefix=reports/20260309T030000Z/report.html",
	}}
}

// Finish groups and tallies a report.
func Finish(r *drift.Report) *drift.Report {
	r.Groups = group.Findings(r.Findings)
	r.Tally()
	return r
}

// Stack places a stack in the nth account.
func Stack(account int, region, stack string) drift.Place {
	id := fmt.Sprintf("%012d", 111122223333+account*1010101)
	names := []string{"prod", "staging", "data", "sandbox", "security"}
	name := names[account%len(names)]
	if account >= len(names) {
		name = fmt.Sprintf("%s-%d", name, account)
	}
	return drift.Place{
		Account: id, AccountName: name, Region: region, Stack: stack,
		StackID: fmt.Sprintf("arn:aws:cloudformation:%s:%s:stack/%s/%s", region, id, stack, uuid(account, region, stack)),
	}
}

// Instance places a StackSet's instance in the nth account.
func Instance(account int, region, stackSet string) drift.Place {
	p := Stack(account, region, "StackSet-"+stackSet+"-"+uuid(account, region, stackSet))
	p.StackSet = stackSet
	return p
}

func uuid(parts ...any) string {
	hex := drift.ShortID("", fmt.Sprint(parts...))[1:]
	return fmt.Sprintf("%s-%s-%s-8000-%s", hex[:8], hex[8:12], hex[12:], hex[:12])
}

// Finding makes a new finding, with next steps.
func Finding(p drift.Place, kind drift.Kind, logicalID, resourceType string, differences ...drift.Difference) drift.Finding {
	f := drift.NewFinding(p, kind, logicalID)
	f.ResourceType, f.Differences, f.Link = resourceType, differences, drift.StackLink(p, kind)
	f.FirstSeen, f.LastSeen = Finished(), Finished()
	f.RateByDifferences()
	f.NextSteps = []drift.Step{
		{Action: "revert", Text: "Put it back as the template has it.", Commands: []string{
			"aws cloudformation create-change-set --region " + p.Region + " --stack-name " + p.Stack +
				" --change-set-name revert-drift --use-previous-template --deployment-mode REVERT_DRIFT",
		}},
		{Action: "accept", Text: "Edit the template to match the actual values, and deploy it."},
		{Action: "ignore", Text: "Stop reporting it.", Commands: []string{"driftsweep ignore " + f.ID + " --reason '...'"}},
	}
	return f
}

// Change makes a difference in a value.
func Change(path, expected, actual string, severity drift.Severity, why string) drift.Difference {
	return drift.Difference{Path: path, Type: drift.NotEqual, Expected: expected, Actual: actual, Severity: severity, Why: why}
}

// Night is a small sweep with one of everything that a report can say.
func Night() *drift.Report {
	r := Empty()
	r.Sweep.Occasions = []drift.Occasion{drift.OnNew, drift.OnChanged, drift.OnResolved}
	r.Findings = append(append(nativeFindings(), ownFindings()...), knownFindings()...)
	r.Targets = nightTargets(r.Findings)

	fixed := Finding(Stack(1, "us-east-1", "api"), drift.Modified, "Handler", "AWS::Lambda::Function",
		Change("/Timeout", "30", "900", drift.Medium, "a setting changed"))
	fixed.Reason, fixed.ResolvedAt = "checked again and in sync", Finished()
	harmless := Finding(Stack(0, "us-east-1", "api"), drift.Modified, "Role", "AWS::IAM::Role",
		Change("/Policies/0/PolicyDocument/Statement/0/Action", `["s3:GetObject"]`, "s3:GetObject", drift.Low, ""))
	harmless.Reason, harmless.SuppressedBy = "the same policy in another form", drift.ByProof
	r.Resolved, r.Suppressed = []drift.Finding{fixed}, []drift.Finding{harmless}

	r.Notes = []drift.Note{
		{Code: "rule-unused", Text: "The ignore rule on line 21 matches nothing."},
		{Code: "rule-expired", Text: "The ignore rule on line 12 expired on 2026-03-01.", Warning: true},
	}
	Finish(r)
	for age := 13; age > 0; age-- {
		c := drift.Counts{High: 1 + age%2, Medium: 2 + age%4, Low: 1 + age/5, Incomplete: max(0, 2-age%6)}
		c.Findings = c.High + c.Medium + c.Low
		r.Trend = append(r.Trend, drift.TrendPoint{FinishedAt: Finished().Add(-time.Duration(age) * day), Status: drift.VerdictDrifted, Counts: c})
	}
	r.Trend = append(r.Trend, drift.TrendPoint{Sweep: r.Sweep.ID, FinishedAt: Finished(), Status: r.Sweep.Status, Counts: r.Counts})
	return r
}

func nativeFindings() []drift.Finding {
	open := Finding(Stack(0, "us-east-1", "network"), drift.Modified, "BastionAccess", "AWS::EC2::SecurityGroup",
		Change("/SecurityGroupIngress/0/CidrIp", "10.0.0.0/8", "0.0.0.0/0", drift.Critical, "opened to the world"))
	open.PhysicalID, open.ImportedBy = "sg-0a1b2c3d4e5f60718", []string{"api", "web"}
	open.ChangedBy = &drift.Attribution{
		Principal: "Admin/dana@example.com", Action: "ec2:AuthorizeSecurityGroupIngress", Time: Finished().Add(-9 * time.Hour),
		Link: drift.ConsoleLink("us-east-1", "cloudtrailv2/home", "/events/"+uuid("event")),
	}
	gone := Finding(Stack(2, "eu-west-1", "warehouse"), drift.Deleted, "TableName", "AWS::SSM::Parameter")
	gone.Severity, gone.Why, gone.ReadBy = drift.High, "other stacks read it", []string{"reports"}
	gone.ChangedByNote = "no matching CloudTrail event was found"

	found := []drift.Finding{open, gone}
	for account := range 4 {
		p := Instance(account, []string{"us-east-1", "eu-west-1"}[account%2], "baseline")
		statement := `{"Effect":"Allow","Action":%s,"Resource":"arn:aws:s3:::audit-` + p.Account + `/*"}`
		f := Finding(p, drift.Modified, "AuditRole", "AWS::IAM::Role", Change("/Policies/0/PolicyDocument/Statement/0",
			fmt.Sprintf(statement, `"s3:GetObject"`), fmt.Sprintf(statement, `"s3:*"`), drift.High, "IAM permissions widened"))
		f.State = drift.Changed
		found = append(found, f)
	}
	return found
}

func ownFindings() []drift.Finding {
	diverged := Finding(Instance(3, "us-west-2", "baseline"), drift.DivergedInstance, "", "AWS::CloudFormation::Stack",
		Change("/Parameters/RetentionDays", "365", "7", drift.Medium, "a parameter is not the StackSet's"))
	diverged.Detail = "This stack is not what its StackSet deploys, most likely because it was updated directly."
	file := drift.Difference{
		Path: "/Metadata/AWS::CloudFormation::Init/config/files/~1etc~1agent.conf", Type: drift.Remove, Expected: "[masked]", Actual: "null",
		Masked: true, Severity: drift.Medium, Why: "added to the template but not to the running instance",
	}
	missing := drift.Difference{
		Path: "/Parameters/VpcId", Type: drift.Remove, Expected: "/network/vpc-id", Actual: "null",
		Severity: drift.High, Why: "the next deployment will fail",
	}
	stale := Change("/Parameters/Image", "[masked]", "[masked]", drift.Low, "written since the stack last resolved it")
	stale.Masked = true
	return []drift.Finding{
		diverged,
		Finding(Stack(0, "us-east-1", "bastion"), drift.UnappliedInit, "Host", "AWS::EC2::Instance", file),
		Finding(Stack(1, "us-east-1", "web"), drift.MissingReference, "/network/vpc-id", "AWS::SSM::Parameter", missing),
		Finding(Stack(1, "us-east-1", "web"), drift.StaleReference, "/images/web", "AWS::SSM::Parameter", stale),
	}
}

func knownFindings() []drift.Finding {
	queue := Finding(Stack(4, "us-west-2", "alerts"), drift.Modified, "Queue", "AWS::SQS::Queue",
		Change("/DelaySeconds", "20", "120", drift.Medium, "a setting changed"),
		Change("/RedrivePolicy/maxReceiveCount", "10", "12", drift.Medium, "a setting changed"))
	queue.State, queue.FirstSeen, queue.Rechecked = drift.Known, Finished().Add(-12*day), false
	scaled := Change("/DesiredCount", "2", "6", drift.Low, "capacity that autoscaling manages")
	scaled.Preset = "autoscaling"
	service := Finding(Stack(0, "us-east-1", "web"), drift.Modified, "Service", "AWS::ECS::Service", scaled)
	service.State, service.FirstSeen = drift.Known, Finished().Add(-day+time.Minute)
	return []drift.Finding{queue, service}
}

func nightTargets(findings []drift.Finding) []drift.Target {
	var targets []drift.Target
	seen := map[string]bool{}
	for _, f := range findings {
		if f.Rechecked && !seen[f.StackID] {
			seen[f.StackID] = true
			targets = append(targets, drift.Target{Place: f.Place, Status: drift.Drifted, Depth: drift.DepthResources})
		}
	}
	for account := range 5 {
		targets = append(targets, drift.Target{Place: Instance(account, "eu-west-1", "logging"), Status: drift.Clean, Depth: drift.DepthSummary})
	}
	for _, p := range []drift.Place{Stack(4, "us-west-2", "alerts"), Stack(2, "us-west-2", "ingest")} {
		targets = append(targets, drift.Target{Place: p, Status: drift.Unchecked, Reason: "stack " + p.StackID + " is being updated"})
	}
	return append(targets,
		drift.Target{Place: Stack(2, "us-east-1", "keys"), Status: drift.Partial, Unreadable: []drift.Gap{{LogicalID: "SigningKey", Reason: "access denied to kms:DescribeKey"}}},
		drift.Target{Place: Stack(3, "us-east-1", "trial"), Status: drift.Skipped, Reason: "it was never created"},
		drift.Target{Place: Stack(0, "us-east-1", "api"), Status: drift.Clean, NotCovered: []drift.Gap{{LogicalID: "Seed", ResourceType: "Custom::Seed"}}},
	)
}
