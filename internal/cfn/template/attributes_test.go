package template

import "testing"

func TestRefAndGetAttFollowFromPhysicalIDs(t *testing.T) {
	parsed, err := Parse(`Resources:
  Bucket: {Type: "AWS::S3::Bucket"}
  Queue: {Type: "AWS::SQS::Queue"}
  Topic: {Type: "AWS::SNS::Topic"}
  Role: {Type: "AWS::IAM::Role", Properties: {Path: !Sub "/${Env}/"}}
  Hidden: {Type: "AWS::IAM::Role", Properties: {Path: !Ref Secret}}
  Logs: {Type: "AWS::Logs::LogGroup"}
  OnBus: {Type: "AWS::Events::Rule", Properties: {EventBusName: orders}}
  Named: {Type: "AWS::EC2::SecurityGroup"}
  Custom: {Type: "Custom::Thing"}
  Child: {Type: "AWS::CloudFormation::Stack"}
  Route: {Type: "AWS::EC2::Route"}
`)
	if err != nil {
		t.Fatal(err)
	}
	env := deployment
	env.Resources = map[string]string{
		"Bucket": "data", "Queue": "https://sqs.cn-north-1.amazonaws.com.cn/111111111111/jobs", "Topic": "arn:aws-cn:sns:cn-north-1:111111111111:news",
		"Role": "api", "Hidden": "other", "Logs": "/app", "OnBus": "rule", "Named": "web", "Custom": "arn:made:up", "Child": "arn:child", "Route": "rtb-1|0.0.0.0/0",
	}
	env.Outputs = map[string]map[string]string{"arn:child": {"Name": "inner"}}
	for expression, want := range map[string]string{
		"!Ref Bucket":                "data",
		"!Sub '${Bucket.Arn}/*'":     "arn:aws-cn:s3:::data/*",
		"!GetAtt [Queue, Arn]":       "arn:aws-cn:sqs:cn-north-1:111111111111:jobs",
		"!GetAtt Queue.QueueName":    "jobs",
		"!GetAtt Topic.TopicArn":     "arn:aws-cn:sns:cn-north-1:111111111111:news",
		"!GetAtt Role.Arn":           "arn:aws-cn:iam::111111111111:role/prod/api",
		"!GetAtt Logs.Arn":           "arn:aws-cn:logs:cn-north-1:111111111111:log-group:/app:*",
		"!GetAtt Child.Outputs.Name": "inner",
		// These are never guessed.
		"!GetAtt Hidden.Arn": "", "!GetAtt OnBus.Arn": "", "!GetAtt Named.GroupId": "", "!GetAtt Custom.Arn": "",
		"!GetAtt Child.Outputs.Other": "", "!GetAtt Bucket.DomainName": "", "!Ref Route": "", "!Ref Absent": "",
	} {
		node, err := Read("Value: " + expression)
		if err != nil {
			t.Fatal(err)
		}
		got := NewEvaluator(parsed, env).Resolve(node.Get("Value"))
		if function, _ := got.Call(); got.Value() != want || want == "" && function == "" {
			t.Errorf("%s = %s, want %q", expression, got.Canonical(), want)
		}
	}
}
