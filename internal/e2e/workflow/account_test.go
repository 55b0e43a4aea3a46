//go:build verify

package workflow

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// ownStack is the deployed template as detection would find it, with what AWS is known or reported to make of it.
func (tpl template) ownStack(t testing.TB) *sim.Stack {
	stack := &sim.Stack{Account: demo.Platform, Region: demo.Region, Name: "driftsweep", Template: string(tpl.Processed)}
	for _, key := range slices.Sorted(maps.Keys(tpl.Parameters)) {
		stack.Parameters = append(stack.Parameters, sim.StackParameter{Key: key, Value: tpl.Parameters[key]})
	}
	for key, value := range tpl.Outputs {
		stack.Outputs = append(stack.Outputs, sim.Output{Key: key, Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(tpl.Resources)) {
		r := tpl.Resources[name]
		stack.Resources = append(stack.Resources, &sim.Resource{
			LogicalID: name, PhysicalID: r.PhysicalID, Type: r.Type, Expected: string(tpl.Documents[name]),
			Unsupported: slices.Contains([]string{"AWS::S3::BucketPolicy", "AWS::SNS::TopicPolicy", "AWS::SQS::QueuePolicy"}, r.Type),
			Deleted:     r.Type == "AWS::Scheduler::Schedule" && r.Properties.Name == "",
		})
	}
	attach := func(to, list string, item any) {
		resource, live := stack.Resource(to), map[string]any{}
		if resource.Live == "" {
			resource.Live = resource.Expected
		}
		if err := json.Unmarshal([]byte(resource.Live), &live); err != nil {
			t.Fatal(err)
		}
		items, _ := live[list].([]any)
		live[list] = append(items, item)
		data, _ := json.Marshal(live)
		resource.Live = string(data)
	}
	for _, name := range tpl.ofType("AWS::IAM::RolePolicy") {
		attach(tpl.Resources[name].Properties.RoleName, "Policies", tpl.Documents[name])
	}
	for _, name := range tpl.ofType("AWS::IAM::ManagedPolicy") {
		for _, role := range tpl.Resources[name].Properties.Roles {
			attach(role, "ManagedPolicyArns", tpl.Resources[name].PhysicalID)
		}
	}
	attach("Topic", "Subscription", map[string]string{"Protocol": "https", "Endpoint": "https://global.sns-api.chatbot.amazonaws.com"})
	return stack
}

// withDatabase adds the commonest stack that our own denials keep detection out of. Its queue was changed by hand.
func withDatabase(e *sim.Estate) *sim.Estate {
	const secret = "arn:aws:secretsmanager:us-east-1:111122223333:secret:orders/db-Ab12Cd"
	e.AddStack(&sim.Stack{Account: demo.Platform, Region: demo.Region, Name: "orders", Resources: []*sim.Resource{
		{LogicalID: "Database", PhysicalID: "orders", Type: "AWS::RDS::DBInstance", Expected: `{"Engine":"postgres","DBInstanceClass":"db.t4g.micro"}`},
		{LogicalID: "Secret", PhysicalID: secret, Type: "AWS::SecretsManager::Secret", Expected: `{"Name":"orders/db"}`},
		{
			LogicalID: "Attachment", PhysicalID: secret, Type: "AWS::SecretsManager::SecretTargetAttachment",
			Expected: `{"SecretId":"` + secret + `","TargetId":"orders","TargetType":"AWS::RDS::DBInstance"}`,
		},
		{
			LogicalID: "Jobs", PhysicalID: "https://sqs.us-east-1.amazonaws.com/111122223333/jobs", Type: "AWS::SQS::Queue",
			Expected: `{"DelaySeconds":20}`, Live: `{"DelaySeconds":45}`,
		},
	}})
	return e
}

// ordinaryAccount has what a deployment needs, and none of the demo's stacks.
func ordinaryAccount() *sim.Estate {
	full := demo.Estate(time.Now())
	return withDatabase(&sim.Estate{Home: full.Home, Topics: full.Topics, Buckets: full.Buckets, StateMachines: full.StateMachines})
}

func comesOutCompleteOnTheFirstNight(t *testing.T, calls *ledger) {
	d := deploy(t, calls, ordinaryAccount(), quickly)
	d.server.Edit(func(e *sim.Estate) { e.AddStack(d.ownStack(t)) })
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)

	report := d.report()
	message, _ := d.onlyMessage()
	warned := slices.ContainsFunc(report.Notes, func(n drift.Note) bool { return n.Warning })
	if c := report.Counts; !report.Sweep.Complete || warned || c.Clean != 1 || c.Drifted != 1 || c.Findings != 1 {
		t.Errorf("want one finding in a complete sweep without warnings, got %+v:\n%s", c, message.For("email"))
	}
	wantAll(t, "the email", message.For("email"), "/DelaySeconds: 20 -> 45")
	var notCovered []string
	for _, target := range report.Targets {
		for _, r := range target.NotCovered {
			notCovered = append(notCovered, r.ResourceType)
		}
	}
	wantAll(t, "what is not covered", strings.Join(notCovered, " ")+" ", "SecretsManager::Secret ", "SecretTargetAttachment")
}
