package access_test

import (
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sim"
)

// respelled gives a resource the form in which its service returns it.
func respelled(r *sim.Resource, properties string) *sim.Resource {
	r.Live, r.Unsupported = properties, true
	return r
}

func TestWhatAWSAddsOrRespellsIsNoFinding(t *testing.T) {
	bucket, group := resource("Bucket", "S3::Bucket", "data", ""), resource("Group", "EC2::SecurityGroup", "sg-1", "")
	zone := resource("Zone", "Route53::HostedZone", "Z1", `{"Name":"example.com"}`)
	const logs = `{"Sid":"AWSLogDeliveryWrite","Effect":"Allow","Principal":{"Service":"delivery.logs.amazonaws.com"},"Action":"s3:PutObject",` +
		`"Resource":"arn:aws:s3:::data/AWSLogs/*","Condition":{"StringEquals":{"aws:SourceAccount":"111122223333"}}}`
	for name, resources := range map[string][]*sim.Resource{
		"IAM's grammar": {bucket, respelled(
			bucketPolicy(`{"Effect":"Allow","Principal":{"AWS":"444455556666"},"Action":["S3:GetObject","s3:ListBucket"],"Resource":["*"],"Condition":{"Bool":{"aws:SecureTransport":true}}}`, tlsOnly),
			bucketPolicy(strings.Replace(tlsOnly, `"*"`, `{"AWS":"*"}`, 1), `{"Sid":"","Effect":"Allow","Principal":{"AWS":"arn:aws:iam::444455556666:root"},`+
				`"Action":["s3:ListBucket","s3:GetObject"],"Resource":"*","Condition":{"Bool":{"AWS:SecureTransport":"true"}}}`).Expected)},
		"a CloudFront identity": {bucket, respelled(
			bucketPolicy(strings.Replace(public, `"*"`, `{"CanonicalUser":"79a59df900b949e55d96a1e698fbacedfd6e09d98eacf8f8d5218e7cd47ef2be"}`, 1)),
			bucketPolicy(strings.Replace(public, `"*"`, `{"AWS":"arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity E1"}`, 1)).Expected)},
		"log delivery":                     {bucket, respelled(bucketPolicy(tlsOnly), bucketPolicy(tlsOnly, logs).Expected)},
		"characters that GetTemplate lost": {bucket, respelled(bucketPolicy(strings.Replace(tlsOnly, "/*", "/caf?", 1)), bucketPolicy(strings.Replace(tlsOnly, "/*", "/café", 1)).Expected)},
		"a policy in a string":             {bucket, resource("P", "S3::BucketPolicy", "data", `{"Bucket":"data","PolicyDocument":"{\"Statement\":{\"Effect\":\"Deny\",\"Action\":\"*\"}}"}`)},
		"two policies for one bucket":      {bucket, bucketPolicy(public), resource("Later", "S3::BucketPolicy", "data", bucketPolicy(tlsOnly).Expected)},
		"protocol numbers and host bits":   {group, rule(`{"IpProtocol":6,"FromPort":80,"ToPort":80,"CidrIp":"10.1.2.3/16","Description":"web"}`)},
		"ports that mean nothing":          {group, rule(`{"IpProtocol":"-1","FromPort":0,"ToPort":65535,"SourceSecurityGroupId":"sg-1","SourceSecurityGroupOwnerId":"111122223333"}`)},
		"a group named, not numbered":      {resource("Group", "EC2::SecurityGroup", "sg-1", `{"GroupName":"web"}`), respelled(resource("Rule", "EC2::SecurityGroupIngress", "r", with(https, `"GroupName":"web"`)), rule(https).Expected)},
		"IPv6's way out":                   {respelled(resource("Group", "EC2::SecurityGroup", "sg-1", ""), `{"SecurityGroupEgress":[{"IpProtocol":"-1","CidrIp":"0.0.0.0/0"},{"IpProtocol":"-1","CidrIpv6":"::/0"}]}`)},
		"a name in another case":           {resource("Role", "IAM::Role", "API", ""), rolePolicy("default", reads)},
		"an account's permission":          {resource("F", "Lambda::Function", "f", ""), resource("P", "Lambda::Permission", "f|p", `{"FunctionName":"arn:aws:lambda:us-east-1:111122223333:function:f","Action":"lambda:InvokeFunction","Principal":"444455556666"}`)},
		"records": {zone, resource("Records", "Route53::RecordSetGroup", "g", `{"HostedZoneName":"example.com.","RecordSets":[`+
			`{"Name":"*.Example.com","Type":"CNAME","TTL":"60","ResourceRecords":["Target.example.net"]},`+
			`{"Name":"w.example.com.","Type":"AAAA","TTL":60,"SetIdentifier":"one","Weight":0,"ResourceRecords":["2001:DB8:0::1"]},`+
			`{"Name":"example.com","Type":"A","AliasTarget":{"DNSName":"dualstack.Edge-1.elb.amazonaws.com","HostedZoneId":"Z35"}}]}`)},
	} {
		scenario(t, name, func(w *world) {
			w.stack("app", resources...)
			w.want()
			w.want()
		})
	}
	scenario(t, "what is not a stack's", func(w *world) {
		stack := w.stack("app", rolePolicy("default", reads), zone, resource("Record", "Route53::RecordSet", "www", record))
		byHand("IAM::Role", "api", `{"ManagedPolicyArns":["`+admin+`"]}`)(stack)
		byHand("Route53::RecordSet", "", strings.Replace(record, `"A"`, `"TXT"`, 1))(stack)
		w.want()
		stack.Resources[0].Live = rolePolicy("default", writes).Expected
		w.want("app/Policy NOT_EQUAL /Policies/default/Statement high")
	})
}

func TestADefaultDoesNotExcuseWhatATemplateReplaced(t *testing.T) {
	scenario(t, "egress", func(w *world) {
		stack := w.stack("app", resource("Group", "EC2::SecurityGroup", "sg-1", `{"SecurityGroupEgress":[`+https+`]}`))
		byHand("EC2::SecurityGroupEgress", "", `{"GroupId":"sg-1","IpProtocol":"-1","CidrIp":"0.0.0.0/0"}`)(stack)
		w.want("app/Group ADD /SecurityGroupEgress medium")
	})
	scenario(t, "a key's policy", func(w *world) {
		w.stack("app", respelled(resource("Key", "KMS::Key", "key-1", `{"KeyPolicy":`+document(reads)+`}`), "{}"))
		w.want("app/Key ADD /KeyPolicy/Statement high", "app/Key REMOVE /KeyPolicy/Statement medium")
	})
}

const functionsTemplate = `
Parameters:
  Office: {Type: String, NoEcho: true}
  Strict: {Type: String, NoEcho: true}
  Stage: {Type: String}
Conditions:
  IsStrict: !Equals [!Ref Strict, "yes"]
  IsTest: !Equals [!Ref Stage, test]
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns:
        - !If [IsTest, ` + admin + `, !Ref AWS::NoValue]
        - !If [IsStrict, !Ref AWS::NoValue, !Sub "arn:${AWS::Partition}:iam::aws:policy/ViewOnlyAccess"]
  Debug: {Type: AWS::IAM::Policy, Condition: IsTest, Properties: {Roles: [!Ref Role], PolicyName: debug, PolicyDocument: ` + `{Statement: [` + anything + `]}}}
  Table: {Type: AWS::DynamoDB::Table}
  Data: {Type: AWS::CloudFormation::Stack}
  Policy:
    Type: AWS::IAM::Policy
    Properties:
      Roles: [!Ref Role]
      PolicyName: default
      PolicyDocument:
        Statement:
          - {Effect: Allow, Action: "dynamodb:GetRecords", Resource: [!GetAtt Table.Arn, !GetAtt Table.StreamArn]}
          - {Effect: Allow, Action: "s3:GetObject", Resource: !Sub "${Data.Outputs.Arn}/*"}
          - {Effect: Allow, Action: "sts:AssumeRole", Resource: !ImportValue partner, Condition: {StringEquals: {"sts:ExternalId": correct-horse}}}
  Group: {Type: AWS::EC2::SecurityGroup}
  Rule:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {GroupId: !GetAtt Group.GroupId, IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: !Ref Office}
`

func deployWithFunctions(w *world) *sim.Stack {
	const table = "arn:aws:dynamodb:us-east-1:111122223333:table/orders"
	nested := w.stack("app-Data", resource("Logs", "Logs::LogGroup", "logs", ""))
	nested.Outputs = []sim.Output{{Key: "Arn", Value: "arn:aws:s3:::data"}, {Key: "Partner", Value: "arn:aws:iam::444455556666:role/in", Export: "partner"}}
	stack := w.stack("app",
		respelled(role(), `{"ManagedPolicyArns":["`+viewer+`"]}`), resource("Table", "DynamoDB::Table", "orders", ""), resource("Data", "CloudFormation::Stack", nested.ID(), ""),
		rolePolicy("default", `{"Effect":"Allow","Action":"dynamodb:GetRecords","Resource":["`+table+`/stream/2026","`+table+`"]}`, reads,
			`{"Effect":"Allow","Action":"sts:AssumeRole","Resource":"arn:aws:iam::444455556666:role/in","Condition":{"StringEquals":{"sts:ExternalId":"correct-horse"}}}`),
		resource("Group", "EC2::SecurityGroup", "sg-1", ""), rule(strings.Replace(ssh, "0.0.0.0/0", "198.51.100.0/24", 1)))
	stack.Template, nested.Parent = functionsTemplate, stack
	stack.Parameters = []sim.StackParameter{{Key: "Office", NoEcho: true}, {Key: "Strict", NoEcho: true}, {Key: "Stage", Value: "live"}}
	return stack
}

func replace(r *sim.Resource, old, with string) { r.Live = strings.Replace(r.Expected, old, with, 1) }

func TestWhatCannotBeWorkedOutIsComparedAsFarAsItCanBeAndWatched(t *testing.T) {
	scenario(t, "known parts count on the first night", func(w *world) {
		stack := deployWithFunctions(w)
		stack.Resource("Role").Live = `{"ManagedPolicyArns":["` + admin + `"]}`
		replace(stack.Resource("Policy"), `/stream/2026",`, `/stream/2026","arn:aws:dynamodb:us-east-1:111122223333:table/payroll",`)
		replace(stack.Resource("Rule"), `"ToPort":"22"`, `"ToPort":"99"`)
		w.want("app/Role ADD /ManagedPolicyArns critical", "app/Policy NOT_EQUAL /Policies/default/Statement high", "app/Rule NOT_EQUAL /SecurityGroupIngress high")
		w.wantNowhere("198.51.100")
		w.wantNowhere("correct-horse")
	})
	scenario(t, "an attribute is never a star", func(w *world) {
		replace(deployWithFunctions(w).Resource("Policy"), "arn:aws:dynamodb:us-east-1:111122223333:table/orders/stream/2026", "*")
		w.want("app/Policy NOT_EQUAL /Policies/default/Statement high")
	})
	scenario(t, "a blank's value moves", func(w *world) {
		stack := deployWithFunctions(w)
		w.want()
		w.want()
		replace(stack.Resource("Rule"), "198.51.100.0/24", "0.0.0.0/0")
		f := w.want("app/Rule NOT_EQUAL /SecurityGroupIngress critical").Findings[0]
		if !strings.Contains(f.Detail, "first seen") || !strings.Contains(f.NextSteps[0].Text, "no command") || !strings.Contains(f.Differences[0].Expected, "[masked]") {
			w.Errorf("got %+v", f)
		}
		// A deployment of something else settles nothing, and one of the rule gives it a new value.
		stack.Status, stack.UpdatedAt = "UPDATE_COMPLETE", time.Now()
		w.want("app/Rule NOT_EQUAL /SecurityGroupIngress critical")
		replace(stack.Resource("Rule"), "198.51.100.0/24", "203.0.113.0/24")
		stack.UpdatedAt, stack.Resource("Rule").UpdatedAt = time.Now(), time.Now()
		w.want()
		w.wantNowhere("198.51.100")
		w.wantNowhere("203.0.113")
	})
	scenario(t, "a secret changes, twice", func(w *world) {
		policy := deployWithFunctions(w).Resource("Policy")
		for _, secret := range []string{"battery-staple", "another-one"} {
			replace(policy, "correct-horse", secret)
			if f := w.want("app/Policy NOT_EQUAL /Policies/default/Statement high").Findings[0]; f.State == "known" || len(f.NextSteps[0].Commands) > 0 {
				w.Errorf("got %+v", f)
			}
			w.wantNowhere(secret)
		}
	})
	scenario(t, "a policy on a role that cannot be named", func(w *world) {
		w.stack("base", role())
		stack := w.stack("app", resource("Lookup", "CloudFormation::CustomResource", "1", ""), rolePolicy("default", reads))
		stack.Template = `{"Resources":{"Lookup":{"Type":"AWS::CloudFormation::CustomResource"},"Policy":{"Type":"AWS::IAM::Policy","Properties":` +
			strings.Replace(stack.Resources[1].Expected, `"api"`, `{"Fn::GetAtt":"Lookup.Name"}`, 1) + `}}}`
		if gaps := w.want().Targets[0].NotCovered; !strings.Contains(gaps[len(gaps)-1].Reason, "cannot be worked out") {
			w.Errorf("got %+v", gaps)
		}
		byHand("IAM::Policy", "", rolePolicy("extra", reads).Expected)(stack)
		w.want("base/Role ADD /Policies/extra high")
	})
}

// cdkTemplate is a bucket that empties itself and notifies a function, as the CDK writes it.
const cdkTemplate = `
Conditions:
  CDKMetadataAvailable: !Or [!Equals [!Ref AWS::Region, us-east-1], !Equals [!Ref AWS::Region, eu-west-1]]
Resources:
  Bucket: {Type: AWS::S3::Bucket}
  Role: {Type: AWS::IAM::Role, Properties: {ManagedPolicyArns: [!Join ["", ["arn:", !Ref AWS::Partition, ":iam::aws:policy/ViewOnlyAccess"]]]}}
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Statement: [{Effect: Allow, Principal: {AWS: !GetAtt Role.Arn}, Action: "s3:DeleteObject*", Resource: !Join ["", [!GetAtt Bucket.Arn, "/*"]]}]
  Function: {Type: AWS::Lambda::Function}
  Permission:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !GetAtt Function.Arn, Action: lambda:InvokeFunction, Principal: s3.amazonaws.com, SourceAccount: !Ref AWS::AccountId, SourceArn: !GetAtt Bucket.Arn}
  AutoDelete: {Type: Custom::S3AutoDeleteObjects, Properties: {BucketName: !Ref Bucket}}
  Notifications: {Type: Custom::S3BucketNotifications, Properties: {BucketName: !Ref Bucket}}
  CDKMetadata: {Type: AWS::CDK::Metadata, Condition: CDKMetadataAvailable}
`

func TestACDKStackIsQuietBeforeAndAfterADeployment(t *testing.T) {
	scenario(t, "", func(w *world) {
		const empties = `{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::111122223333:role/api"},"Action":"s3:DeleteObject*","Resource":"arn:aws:s3:::data/*"}`
		stack := w.stack("app", resource("Bucket", "S3::Bucket", "data", ""), resource("Role", "IAM::Role", "api", `{"ManagedPolicyArns":["`+viewer+`"]}`),
			bucketPolicy(empties), resource("Function", "Lambda::Function", "worker", ""), resource("Permission", "Lambda::Permission", "app-Permission-1",
				`{"FunctionName":"worker","Action":"lambda:InvokeFunction","Principal":"s3.amazonaws.com","SourceAccount":"111122223333","SourceArn":"arn:aws:s3:::data"}`))
		for id, kind := range map[string]string{"AutoDelete": "Custom::S3AutoDeleteObjects", "Notifications": "Custom::S3BucketNotifications", "CDKMetadata": "AWS::CDK::Metadata"} {
			stack.Resources = append(stack.Resources, &sim.Resource{LogicalID: id, PhysicalID: "app-" + id, Type: kind, Unsupported: true})
		}
		stack.Template = cdkTemplate
		w.want()
		stack.Template, stack.Status, stack.UpdatedAt = strings.Replace(cdkTemplate, "DeleteObject*", "List*", 1), "UPDATE_COMPLETE", time.Now()
		stack.Resources[2] = bucketPolicy(strings.Replace(empties, "DeleteObject*", "List*", 1))
		w.want()
	})
}

// Detection takes what another stack adds to a declared list for drift.
func TestWhatAnotherStackAddsToARoleOrAGroupIsNoFinding(t *testing.T) {
	scenario(t, "", func(w *world) {
		own, added := `{"PolicyName":"own","PolicyDocument":`+document(reads)+`}`, `{"PolicyName":"default","PolicyDocument":`+document(writes)+`}`
		base := w.stack("base", resource("Role", "IAM::Role", "api", `{"Policies":[`+own+`]}`),
			resource("Group", "EC2::SecurityGroup", "sg-1", `{"SecurityGroupIngress":[`+https+`]}`), resource("Readers", "IAM::Group", "readers", ""))
		other := strings.Replace(https, "443", "8443", 2)
		base.Resource("Role").Live, base.Resource("Group").Live = `{"Policies":[`+own+`,`+added+`]}`, `{"SecurityGroupIngress":[`+https+`,`+other+`]}`
		w.stack("app", rolePolicy("default", writes), rule(other), resource("User", "IAM::User", "dana", `{"Groups":["readers"]}`))
		if aside := w.want().Suppressed; len(aside) != 2 || aside[0].Reason != "stack app declares it" {
			w.Errorf("got %+v", aside)
		}
	})
}
