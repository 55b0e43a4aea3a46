// Package demo is the small organization that the demo and the simulate command show.
package demo

import (
	"time"

	"driftsweep/internal/sim"
)

// The demo's accounts. Sweeps run from Platform, which is a delegated administrator.
const (
	Platform   = "111122223333"
	Production = "444455556666"
	Staging    = "777788889999"
	Management = "123456789012"
	Sandbox    = "210987654321"
	Retired    = "333344445555"
)

// What the estate offers a sweeper.
const (
	Region       = "us-east-1"
	Bucket       = "driftsweep-local"
	Topic        = "arn:aws:sns:us-east-1:111122223333:driftsweep"
	OwnerTopic   = "arn:aws:sns:us-east-1:111122223333:OwnerTopic"
	StateMachine = "arn:aws:states:us-east-1:111122223333:stateMachine:driftsweep"
)

// Earlier returns the organization as it was for the last few nights: some drift, none of it news.
func Earlier(now time.Time) *sim.Estate {
	e := &sim.Estate{
		Home: Platform, Management: Management, DelegatedAdmins: []string{Platform},
		Units: map[string]string{"ou-root-workload1": sim.RootUnit},
		Accounts: []*sim.Account{
			{ID: Management, Name: "management"},
			{ID: Platform, Name: "platform"},
			{ID: Production, Name: "production", Unit: "ou-root-workload1"},
			{ID: Staging, Name: "staging", Unit: "ou-root-workload1"},
			{ID: Retired, Name: "retired", State: "SUSPENDED"},
		},
		Buckets: []string{Bucket}, Topics: []*sim.Topic{{ARN: Topic}, {ARN: OwnerTopic}}, StateMachines: []string{StateMachine},
	}
	addGuideExample(e)
	addSecurityBaseline(e)
	addProduction(e, now)
	addInvoices(e)
	addStaging(e, now)
	e.AddStack(&sim.Stack{Account: Platform, Region: Region, Name: "artifacts", Resources: []*sim.Resource{
		{
			LogicalID: "Artifacts", PhysicalID: "example-artifacts", Type: "AWS::S3::Bucket",
			Expected: `{"VersioningConfiguration":{"Status":"Enabled"}}`, Live: `{"VersioningConfiguration":{"Status":"Suspended"}}`,
		},
		{LogicalID: "ArtifactsPolicy", PhysicalID: "example-artifacts", Type: "AWS::S3::BucketPolicy", Unsupported: true},
	}})
	e.AddStack(&sim.Stack{Account: Platform, Region: Region, Name: "build-runners", Resources: []*sim.Resource{{
		LogicalID: "Runners", PhysicalID: "build-runners", Type: "AWS::AutoScaling::AutoScalingGroup",
		Expected: `{"MinSize":1,"MaxSize":8,"DesiredCapacity":2}`, Live: `{"MinSize":1,"MaxSize":8,"DesiredCapacity":5}`,
	}}})
	return e
}

// Today makes the changes that tonight's sweep will be the first to see.
func Today(e *sim.Estate, now time.Time) {
	byHand := func(account, source, action, resource string, ago time.Duration) {
		e.Events = append(e.Events, sim.Event{
			Account: account, Region: Region, Source: source + ".amazonaws.com", Name: action, ResourceName: resource,
			Principal: "arn:aws:sts::" + account + ":assumed-role/Administrator/on-call", Time: now.Add(-ago),
		})
	}
	e.Stack("network").Resource("DatabaseGroup").Live = databaseGroup("0.0.0.0/0")
	byHand(Production, "ec2", "ModifySecurityGroupRules", "sg-0a1b2c3d4e5f60718", 9*time.Hour)

	// CloudFormation goes on calling this stack in sync.
	e.Stack("invoices").Resource("ExportRole").Live = `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/AdministratorAccess"]}`
	byHand(Production, "iam", "AttachRolePolicy", "invoices-export", 11*time.Hour)
	e.Stack("invoices").Resource("InvoicesPolicy").Live = invoicesPolicy(anyoneMayRead)
	byHand(Production, "s3", "PutBucketPolicy", "example-invoices", 10*time.Hour)

	// The template never mentions this setting, so detection does not compare it.
	e.Stack("payments-Database-1K2J3H4G5F6D").Resource("Ledger").Undeclared = `{"PubliclyAccessible":true,"BackupRetentionPeriod":7}`
	byHand(Production, "rds", "ModifyDBInstance", "payments-ledger", 8*time.Hour)

	e.Stack("payments").Resource("Api").Live = paymentsFunction(1024, "rotated-by-hand")
	e.Stack("orders").Resource("Orders").Deleted = true
	byHand(Staging, "dynamodb", "DeleteTable", "orders", 5*time.Hour)
	e.Stack("artifacts").Resource("Artifacts").Live = ""

	bastion := e.Stack("bastion")
	bastion.Template, bastion.Status, bastion.UpdatedAt = bastionTemplate(auditRules), "UPDATE_COMPLETE", now.Add(-7*time.Hour)
	bastion.Resources[0].Status, bastion.Resources[0].UpdatedAt = "UPDATE_COMPLETE", bastion.UpdatedAt

	// Another tool owns these: it deleted one and moved the other on.
	e.Parameters = []*sim.Parameter{{
		Account: Staging, Region: Region, Name: "/staging/search/endpoint",
		Values: []string{"search-1.example.com", "search-2.example.com"}, ModifiedAt: now.Add(-3 * time.Hour),
	}}

	for _, instance := range e.StackSets[1].Instances {
		if instance.Account == Staging {
			instance.Stack.Template, instance.Stack.UpdatedAt = baselineTemplate("false"), now.Add(-6*time.Hour)
			instance.Stack.Resource("Trail").Expected = trail("false")
		}
	}
	e.Accounts = append(e.Accounts, &sim.Account{ID: Sandbox, Name: "sandbox", NoRole: true})
}

// Estate returns the organization as it is tonight.
func Estate(now time.Time) *sim.Estate {
	e := Earlier(now)
	Today(e, now)
	return e
}
