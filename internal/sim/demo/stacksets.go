package demo

import (
	"fmt"

	"driftsweep/internal/sim"
)

const guideTemplate = `Parameters:
  Delay: {Type: Number, Default: 20}
Resources:
  DeadLetters:
    Type: AWS::SQS::Queue
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      DelaySeconds: !Ref Delay
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 10
`

// addGuideExample adds the StackSet of AWS's guide to StackSet drift detection: seven instances, two drifted.
func addGuideExample(e *sim.Estate) {
	set := e.AddStackSet(&sim.StackSet{
		Account: Platform, Region: Region, Name: "stack-set-drift-example",
		Template: guideTemplate, Parameters: []sim.StackParameter{{Key: "Delay", Value: "20"}},
	})
	for _, region := range []string{"us-east-1", "us-east-2", "us-west-1", "us-west-2", "eu-west-1", "eu-central-1", "ap-northeast-1"} {
		properties := func(delay, receives int) string {
			return fmt.Sprintf(`{"DelaySeconds":%d,"RedrivePolicy":{"deadLetterTargetArn":"arn:aws:sqs:%s:%s:example-dead-letters","maxReceiveCount":%d}}`,
				delay, region, Platform, receives)
		}
		url := "https://sqs." + region + ".amazonaws.com/" + Platform + "/example-"
		queue := &sim.Resource{LogicalID: "Queue", PhysicalID: url + "queue", Type: "AWS::SQS::Queue", Expected: properties(20, 10)}
		instance := e.Deploy(set, Platform, region, &sim.Resource{LogicalID: "DeadLetters", PhysicalID: url + "dead-letters", Type: "AWS::SQS::Queue"}, queue)
		switch region {
		case "us-east-1", "us-west-1":
			queue.Live = properties(120, 12)
		case "eu-west-1":
			// A declared override is not drift.
			instance.Overrides = []sim.StackParameter{{Key: "Delay", Value: "45"}}
			instance.Stack.Parameters, queue.Expected = instance.Overrides, properties(45, 10)
		}
	}
}

func baselineTemplate(validation string) string {
	return `Resources:
  AuditRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [arn:aws:iam::aws:policy/SecurityAudit]
  Trail:
    Type: AWS::CloudTrail::Trail
    Properties:
      IsLogging: true
      EnableLogFileValidation: ` + validation + "\n"
}

func trail(validation string) string {
	return `{"IsLogging":true,"EnableLogFileValidation":` + validation + `}`
}

func addSecurityBaseline(e *sim.Estate) {
	set := e.AddStackSet(&sim.StackSet{
		Account: Management, Region: Region, Name: "security-baseline", ServiceManaged: true, Template: baselineTemplate("true"),
	})
	for _, account := range []string{Platform, Production, Staging} {
		role := &sim.Resource{
			LogicalID: "AuditRole", PhysicalID: "security-audit", Type: "AWS::IAM::Role",
			Expected: `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/SecurityAudit"]}`,
		}
		if account != Platform {
			role.Live = `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/SecurityAudit","arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}`
		}
		e.Deploy(set, account, Region, role, &sim.Resource{LogicalID: "Trail", PhysicalID: "audit", Type: "AWS::CloudTrail::Trail", Expected: trail("true")})
	}
	set.Instances = append(set.Instances, &sim.Instance{
		Account: Retired, Region: Region, Status: "OUTDATED", DetailedStatus: "SKIPPED_SUSPENDED_ACCOUNT", StatusReason: "This account is suspended.",
	})
}
