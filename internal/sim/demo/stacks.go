package demo

import (
	"fmt"
	"time"

	"driftsweep/internal/sim"
)

func databaseGroup(cidr string) string {
	return `{"SecurityGroupIngress":[{"IpProtocol":"tcp","FromPort":5432,"ToPort":5432,"CidrIp":"` + cidr + `"}]}`
}

func paymentsFunction(memory int, token string) string {
	return fmt.Sprintf(`{"MemorySize":%d,"Environment":{"Variables":{"GATEWAY_TOKEN":"example-token-%s"}}}`, memory, token)
}

func addProduction(e *sim.Estate, now time.Time) {
	e.AddStack(&sim.Stack{
		Account: Production, Region: Region, Name: "network",
		Outputs: []sim.Output{{Key: "DatabaseGroup", Value: "sg-0a1b2c3d4e5f60718", Export: "network-database-group"}},
		Resources: []*sim.Resource{
			{LogicalID: "Vpc", PhysicalID: "vpc-0f1e2d3c4b5a69788", Type: "AWS::EC2::VPC", Expected: `{"CidrBlock":"10.0.0.0/16"}`},
			{LogicalID: "DatabaseGroup", PhysicalID: "sg-0a1b2c3d4e5f60718", Type: "AWS::EC2::SecurityGroup", Expected: databaseGroup("10.0.0.0/16")},
		},
	})
	payments := e.AddStack(&sim.Stack{
		Account: Production, Region: Region, Name: "payments", Imports: []string{"network-database-group"},
		Status: "UPDATE_COMPLETE", UpdatedAt: now.AddDate(0, 0, -20),
		Resources: []*sim.Resource{
			{
				LogicalID: "Api", PhysicalID: "payments-api", Type: "AWS::Lambda::Function",
				Expected: paymentsFunction(512, "deployed"), Live: paymentsFunction(1024, "deployed"),
			},
			{LogicalID: "Database", PhysicalID: "payments-Database-1K2J3H4G5F6D", Type: "AWS::CloudFormation::Stack", Unsupported: true},
		},
	})
	const key = "1234abcd-12ab-34cd-56ef-1234567890ab"
	e.AddStack(&sim.Stack{
		Account: Production, Region: Region, Name: "payments-Database-1K2J3H4G5F6D", Parent: payments, Imports: []string{"network-database-group"},
		Resources: []*sim.Resource{{
			LogicalID: "Ledger", PhysicalID: "payments-ledger", Type: "AWS::RDS::DBInstance",
			Undeclared: `{"PubliclyAccessible":false,"BackupRetentionPeriod":7}`,
			Expected:   `{"Engine":"postgres","EngineVersion":"16","KmsKeyId":"` + key + `"}`,
			Live:       `{"Engine":"postgres","EngineVersion":"16.4","KmsKeyId":"arn:aws:kms:us-east-1:` + Production + `:key/` + key + `"}`,
		}},
	})
	e.AddStack(&sim.Stack{Account: Production, Region: "eu-west-1", Name: "storefront", Resources: []*sim.Resource{
		{LogicalID: "Assets", PhysicalID: "example-storefront-assets", Type: "AWS::S3::Bucket"},
		{LogicalID: "Resizer", PhysicalID: "storefront-resizer", Type: "AWS::Lambda::Function", Failure: "Internal Failure"},
	}})
	e.AddStack(&sim.Stack{Account: Production, Region: Region, Name: "bastion", Template: bastionTemplate(""), Resources: []*sim.Resource{
		{LogicalID: "Host", PhysicalID: "i-0123456789abcdef0", Type: "AWS::EC2::Instance", Expected: `{"InstanceType":"t4g.small"}`},
	}})
}

const auditRules = `            /etc/audit/rules.d/sessions.rules:
              content: -w /var/log/wtmp -p wa
`

func bastionTemplate(moreFiles string) string {
	return `Resources:
  Host:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init:
        config:
          files:
            /etc/motd:
              content: Sessions on this host are recorded.
` + moreFiles + `    Properties:
      InstanceType: t4g.small
      UserData:
        Fn::Base64: !Sub |
          #!/bin/sh
          /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource Host --region ${AWS::Region}
`
}

const searchTemplate = `Parameters:
  Stage: {Type: String}
Resources:
  Indexer:
    Type: AWS::Lambda::Function
    Properties:
      Role: !Sub "{{resolve:ssm:/${Stage}/search/role-arn}}"
  Probe:
    Type: AWS::Route53::HealthCheck
    Properties:
      HealthCheckConfig:
        FullyQualifiedDomainName: !Sub "{{resolve:ssm:/${Stage}/search/endpoint}}"
`

func addStaging(e *sim.Estate, now time.Time) {
	e.AddStack(&sim.Stack{Account: Staging, Region: Region, Name: "orders", Resources: []*sim.Resource{
		{LogicalID: "Orders", PhysicalID: "orders", Type: "AWS::DynamoDB::Table", Expected: `{"BillingMode":"PAY_PER_REQUEST"}`},
	}})
	e.AddStack(&sim.Stack{
		Account: Staging, Region: Region, Name: "search", Template: searchTemplate, Parameters: []sim.StackParameter{{Key: "Stage", Value: "staging"}},
		Resources: []*sim.Resource{
			{LogicalID: "Indexer", PhysicalID: "search-indexer", Type: "AWS::Lambda::Function"},
			{LogicalID: "Probe", PhysicalID: "7c1d9e52-0b3a-4f68-a2d4-5e6f70819a2b", Type: "AWS::Route53::HealthCheck"},
		},
	})
	e.AddStack(&sim.Stack{Account: Staging, Region: Region, Name: "recommendations", Status: "ROLLBACK_COMPLETE"})
	for name, value := range map[string]string{"role-arn": "arn:aws:iam::" + Staging + ":role/search", "endpoint": "search-1.example.com"} {
		e.Parameters = append(e.Parameters, &sim.Parameter{
			Account: Staging, Region: Region, Name: "/staging/search/" + name, Values: []string{value}, ModifiedAt: now.AddDate(-1, 0, 0),
		})
	}
}
