package index

import (
	"strings"
	"testing"
	"time"

	"driftsweep/internal/check/attribution"
	"driftsweep/internal/drift"
)

func TestACallNamesAResourceInAnyOfItsSpellings(t *testing.T) {
	const account, here = "111122223333", "us-east-1:111122223333"
	entry := func(logicalID, kind, physicalID string, on ...string) Entry {
		return Entry{LogicalID: logicalID, Type: "AWS::" + kind, PhysicalID: physicalID, On: on, OnlyGrants: on != nil}
	}
	finder := NewFinder(map[string]Stack{
		"a": {drift.Place{StackID: "a"}, []Entry{
			entry("Role", "IAM::Role", "Orders"), entry("Policy", "IAM::Policy", "a-Polic-1", "Orders"), entry("Table", "DynamoDB::Table", "orders"),
			entry("Queue", "SQS::Queue", "https://sqs.us-east-1.amazonaws.com/"+account+"/orders"), entry("Topic", "SNS::Topic", "arn:aws:sns:"+here+":news"),
			entry("Function", "Lambda::Function", "worker"), entry("Logs", "Logs::LogGroup", "/aws/lambda/worker"), entry("Setting", "SSM::Parameter", "/app/size"),
			entry("Secret", "SecretsManager::Secret", "arn:aws:secretsmanager:"+here+":secret:app/db-Ab12Cd"), entry("Key", "KMS::Key", "1234abcd"),
			entry("Alarm", "CloudWatch::Alarm", "High errors"), entry("Flow", "StepFunctions::StateMachine", "arn:aws:states:"+here+":stateMachine:flow"),
			entry("Route", "EC2::Route", "rtb-1|0.0.0.0/0"), entry("Group", "EC2::SecurityGroup", "sg-1"), entry("Zone", "Route53::HostedZone", "Z1"),
			entry("Record", "Route53::RecordSet", "www", "www.example.com."), entry("Api", "ApiGateway::RestApi", "api-a"), entry("Stage", "ApiGateway::Stage", "prod"),
			entry("Rule", "Events::Rule", "bus|nightly"), entry("Service", "ECS::Service", "arn:aws:ecs:"+here+":service/main/web"),
		}},
		"b": {drift.Place{StackID: "b"}, []Entry{entry("OtherApi", "ApiGateway::RestApi", "api-b"), entry("OtherStage", "ApiGateway::Stage", "prod")}},
	})
	for _, test := range [][3]string{
		{"iam", "orders", "Policy? Role"}, {"iam", "arn:aws:iam::" + account + ":role/path/Orders", "Policy? Role"}, {"iam", "arn:aws:iam::444455556666:role/Orders", ""},
		{"dynamodb", "arn:aws:dynamodb:" + here + ":table/orders", "Table"}, {"sqs", "https://queue.amazonaws.com/" + account + "/orders", "Queue"},
		{"sqs", "arn:aws:sqs:" + here + ":orders", "Queue"}, {"sns", "arn:aws:sns:" + here + ":news", "Topic"}, {"sns", "newsletter", ""},
		{"lambda", "arn:aws:lambda:" + here + ":function:worker:live", "Function"}, {"lambda", account + ":function:worker", "Function"},
		{"logs", "arn:aws:logs:" + here + ":log-group:/aws/lambda/worker:*", "Logs"}, {"logs", "/aws/lambda/other", ""},
		{"ssm", "arn:aws:ssm:" + here + ":parameter/app/size", "Setting"}, {"secretsmanager", "app/db", "Secret"},
		{"kms", "alias/app,arn:aws:kms:" + here + ":key/1234abcd", "Key"}, {"monitoring", "High errors", "Alarm"},
		{"states", "arn:aws:states:" + here + ":stateMachine:flow", "Flow"}, {"ec2", "rtb-1,0.0.0.0/0", "Route"}, {"ec2", "sg-1,0.0.0.0/0", "Group"},
		{"route53", "/hostedzone/Z1,WWW.example.com", "Record? Zone"}, {"apigateway", "api-b,prod", "OtherApi OtherStage"},
		{"events", "nightly,bus", "Rule"}, {"events", "other,bus", ""}, {"ecs", "web,main", "Service"}, {"ecs", "main", ""},
		{"cloudcontrolapi", "bus|nightly", "Rule"}, {"tagging", "arn:aws:sns:" + here + ":news", "Topic"}, {"s3", "orders", ""},
	} {
		call := attribution.NewCall("1", test[0]+".amazonaws.com", "Update", "dana", "us-east-1", time.Time{})
		var got []string
		for _, hit := range finder.Find(account, &call, strings.Split(test[1], ",")) {
			got = append(got, hit.LogicalID+map[bool]string{false: "?"}[hit.Named])
		}
		if strings.Join(got, " ") != test[2] {
			t.Errorf("%s with %s finds %q, want %q", test[0], test[1], got, test[2])
		}
	}
}
