package access_test

import (
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sim"
)

const (
	record     = `{"HostedZoneId":"Z1","Name":"WWW.example.com","Type":"A","TTL":300,"ResourceRecords":["192.0.2.1"]}`
	permission = `{"FunctionName":"worker","Action":"lambda:InvokeFunction","Principal":"sns.amazonaws.com","SourceArn":"` + topicARN + `"}`
)

// application has a holder of every sort, with its access declared as the CDK would.
func application(w *world) *sim.Stack {
	return w.stack("app",
		role(), rolePolicy("default", reads),
		resource("Bounded", "IAM::Role", "bounded", `{"PermissionsBoundary":"`+viewer+`"}`),
		resource("User", "IAM::User", "dana", ""),
		resource("Readers", "IAM::Group", "readers", ""),
		resource("Admins", "IAM::Group", "admins", `{"ManagedPolicyArns":["`+admin+`"]}`),
		resource("Joins", "IAM::UserToGroupAddition", "joins", `{"GroupName":"readers","Users":["dana"]}`),
		resource("Shared", "IAM::ManagedPolicy", policyARN, `{"Roles":["api"],"PolicyDocument":`+document(reads)+`}`),
		resource("Bucket", "S3::Bucket", "data", ""), bucketPolicy(tlsOnly),
		resource("Bare", "S3::Bucket", "bare", ""),
		resource("Queue", "SQS::Queue", queueURL, ""),
		resource("Topic", "SNS::Topic", topicARN, ""),
		resource("Key", "KMS::Key", "key-1", ""),
		resource("Group", "EC2::SecurityGroup", "sg-1", ""), rule(https),
		resource("Function", "Lambda::Function", "worker", ""),
		resource("Live", "Lambda::Alias", "arn:aws:lambda:us-east-1:111122223333:function:worker:live", ""),
		resource("Permission", "Lambda::Permission", "app-Permission-1", permission),
		resource("Zone", "Route53::HostedZone", "Z1", `{"Name":"example.com"}`),
		resource("Record", "Route53::RecordSet", "www.example.com", record),
	)
}

type alteration func(*sim.Stack)

func live(logicalID, properties string) alteration {
	return func(s *sim.Stack) { s.Resource(logicalID).Live = properties }
}

// unseen is live for a change that CloudFormation is known to miss.
func unseen(logicalID, properties string) alteration {
	return func(s *sim.Stack) { s.Resource(logicalID).Live, s.Resource(logicalID).Unsupported = properties, true }
}

func deleted(logicalID string) alteration {
	return func(s *sim.Stack) { s.Resource(logicalID).Deleted = true }
}

func byHand(kind, physicalID, properties string) alteration {
	return func(s *sim.Stack) { s.ByHand = append(s.ByHand, resource("", kind, physicalID, properties)) }
}

func TestEachChangeIsOneFindingWithItsCommandAndTemplateText(t *testing.T) {
	partner := `{"Action":"sqs:SendMessage","Effect":"Allow","Principal":{"AWS":"arn:aws:iam::444455556666:root"},"Resource":"*"}`
	for name, test := range map[string]struct {
		change                  alteration
		want, command, template string
	}{
		"administrator": {
			live("Role", `{"ManagedPolicyArns":["`+admin+`"]}`), "Role ADD /ManagedPolicyArns critical",
			"aws iam detach-role-policy --role-name api --policy-arn " + admin, "add to Role's ManagedPolicyArns: " + admin,
		},
		"a policy of the account's own that allows everything": {
			byHand("IAM::ManagedPolicy", policyARN+"2", `{"Users":["dana"],"PolicyDocument":`+document(anything)+`}`), "User ADD /ManagedPolicyArns critical",
			"aws iam detach-user-policy --user-name dana --policy-arn " + policyARN + "2", "add to User's ManagedPolicyArns",
		},
		"an inline policy": {
			byHand("IAM::Policy", "", rolePolicy("read-secrets", writes).Expected), "Role ADD /Policies/read-secrets high",
			"aws iam delete-role-policy --role-name api --policy-name read-secrets", `add to Role's Policies: {"PolicyDocument":` + document(writes) + `,"PolicyName":"read-secrets"}`,
		},
		"a statement in a separate policy": {
			live("Policy", rolePolicy("default", anything, reads).Expected), "Policy ADD /Policies/default/Statement critical",
			"aws iam put-role-policy --role-name api --policy-name default --policy-document '" + document(reads) + "'", "add to the statements of Policy: " + anything,
		},
		"a separate policy deleted": {
			deleted("Policy"), "Policy REMOVE /Policies/default medium",
			"aws iam put-role-policy --role-name api --policy-name default --policy-document '" + document(reads) + "'", "take role api out of Policy",
		},
		"a managed policy edited": {
			unseen("Shared", `{"Roles":["api"],"PolicyDocument":`+document(writes)+`}`), "Shared NOT_EQUAL /PolicyDocument/Statement high",
			"aws iam create-policy-version --policy-arn " + policyARN + " --policy-document '" + document(reads) + "' --set-as-default", "replace " + reads + " with " + writes,
		},
		"a managed policy detached": {
			unseen("Shared", `{"PolicyDocument":`+document(reads)+`}`), "Shared REMOVE /ManagedPolicyArns medium",
			"aws iam attach-role-policy --role-name api --policy-arn " + policyARN, "take role api out of Shared",
		},
		"a boundary removed": {
			unseen("Bounded", `{}`), "Bounded REMOVE /PermissionsBoundary high",
			"aws iam put-role-permissions-boundary --role-name bounded --permissions-boundary " + viewer, "remove from Bounded's PermissionsBoundary",
		},
		"a stack's user joins the administrators": {
			live("User", `{"Groups":["admins"]}`), "User ADD /Groups critical",
			"aws iam remove-user-from-group --user-name dana --group-name admins", "add to User's Groups: admins",
		},
		"a stranger joins a group": {
			byHand("IAM::User", "sam", `{"Groups":["readers"]}`), "Readers ADD /Users high",
			"aws iam remove-user-from-group --group-name readers --user-name sam", `{"GroupName":{"Ref":"Readers"},"Users":["sam"]}`,
		},
		"a member leaves": {
			deleted("Joins"), "Joins REMOVE /Groups medium", "aws iam add-user-to-group --user-name dana --group-name readers", "take user dana out of Joins",
		},
		"a bucket made public": {
			live("BucketPolicy", bucketPolicy(tlsOnly, public).Expected), "BucketPolicy ADD /PolicyDocument/Statement critical",
			"aws s3api put-bucket-policy --bucket data --policy '" + document(tlsOnly) + "' --region us-east-1", "add to the statements of BucketPolicy: " + public,
		},
		"public over TLS, on a bucket that had no policy": {
			byHand("S3::BucketPolicy", "", `{"Bucket":"bare","PolicyDocument":`+document(with(public, `"Condition":{"Bool":{"aws:SecureTransport":true}}`))+`}`),
			"Bare ADD /PolicyDocument/Statement critical", "aws s3api delete-bucket-policy --bucket bare --region us-east-1", `"Type":"AWS::S3::BucketPolicy"`,
		},
		"a bucket's Deny deleted": {
			deleted("BucketPolicy"), "BucketPolicy REMOVE /PolicyDocument/Statement high",
			"aws s3api put-bucket-policy --bucket data --policy '" + document(tlsOnly) + "' --region us-east-1", "remove from the statements of BucketPolicy",
		},
		"a queue shared with another account": {
			byHand("SQS::QueuePolicy", "", `{"Queues":["`+queueURL+`"],"PolicyDocument":`+document(partner)+`}`), "Queue ADD /PolicyDocument/Statement high",
			"aws sqs set-queue-attributes --queue-url " + queueURL + ` --attributes '{"Policy":""}' --region us-east-1`, `"Queues":[{"Ref":"Queue"}]`,
		},
		"a topic opened": {
			byHand("SNS::TopicPolicy", "", `{"Topics":["`+topicARN+`"],"PolicyDocument":`+document(public)+`}`), "Topic ADD /PolicyDocument/Statement critical",
			`"Sid":"__default_statement_ID"`, `"Type":"AWS::SNS::TopicPolicy"`,
		},
		"a key shared": {
			live("Key", `{"KeyPolicy":`+document(partner)+`}`), "Key ADD /KeyPolicy/Statement high",
			`"Principal":{"AWS":"arn:aws:iam::111122223333:root"}`, "set Key's KeyPolicy to " + document(partner),
		},
		"port 22 opened": {
			byHand("EC2::SecurityGroupIngress", "", rule(ssh).Expected), "Group ADD /SecurityGroupIngress critical",
			`aws ec2 revoke-security-group-ingress --group-id sg-1 --ip-permissions '[{"FromPort":22,"IpProtocol":"tcp","IpRanges":[{"CidrIp":"0.0.0.0/0"}],"ToPort":22}]' --region us-east-1`,
			"add to Group's SecurityGroupIngress: " + ssh,
		},
		"a separate rule widened": {
			live("Rule", strings.Replace(rule(https).Expected, "10.0.0.0/16", "0.0.0.0/0", 1)), "Rule NOT_EQUAL /SecurityGroupIngress critical",
			`authorize-security-group-ingress --group-id sg-1 --ip-permissions '[{"FromPort":443,"IpProtocol":"tcp","IpRanges":[{"CidrIp":"10.0.0.0/16"}]`, "give Rule these properties",
		},
		"a way out to another account's group": {
			byHand("EC2::SecurityGroupEgress", "", `{"GroupId":"sg-1","IpProtocol":"-1","DestinationSecurityGroupId":"sg-9","SourceSecurityGroupOwnerId":"444455556666"}`),
			"Group ADD /SecurityGroupEgress high", `"UserIdGroupPairs":[{"GroupId":"sg-9","UserId":"444455556666"}]`, "add to Group's SecurityGroupEgress",
		},
		"an alias anyone may call": {
			byHand("Lambda::Permission", "open", `{"FunctionName":"worker:live","Action":"lambda:InvokeFunction","Principal":"*"}`), "Live ADD /Permissions critical",
			"aws lambda remove-permission --function-name worker --qualifier live --statement-id open --region us-east-1",
			`{"Properties":{"Action":"lambda:InvokeFunction","FunctionName":{"Ref":"Live"},"Principal":"*"},"Type":"AWS::Lambda::Permission"}`,
		},
		"a permission removed": {
			func(s *sim.Stack) {
				s.Resource("Permission").Deleted, s.Resource("Permission").Unsupported = true, true
			}, "Permission REMOVE /Permissions medium",
			"aws lambda add-permission --function-name worker --statement-id app-Permission-1 --action lambda:InvokeFunction --principal sns.amazonaws.com --source-arn " + topicARN,
			"remove the resource Permission",
		},
		"a public URL": {
			byHand("Lambda::Url", "", `{"TargetFunctionArn":"worker","AuthType":"NONE"}`), "Function ADD /Url critical",
			"aws lambda delete-function-url-config --function-name worker --region us-east-1", `"Type":"AWS::Lambda::Url"`,
		},
		"a record repointed": {
			live("Record", strings.Replace(record, "192.0.2.1", "203.0.113.9", 1)), "Record NOT_EQUAL /Records high",
			`{"Name":"www.example.com.","ResourceRecords":[{"Value":"192.0.2.1"}],"TTL":300,"Type":"A"}`, `"ResourceRecords":["203.0.113.9"]`,
		},
		"a record's TTL":   {live("Record", strings.Replace(record, "300", "60", 1)), "Record NOT_EQUAL /Records low", "UPSERT", `"TTL":"60"`},
		"a record deleted": {deleted("Record"), "Record REMOVE /Records high", "--hosted-zone-id Z1", "remove the resource Record"},
	} {
		scenario(t, name, func(w *world) {
			stack := application(w)
			test.change(stack)
			steps := w.want("app/" + test.want).Findings[0].NextSteps
			if commands := strings.Join(steps[0].Commands, "\n"); !strings.Contains(commands, test.command) || !strings.Contains(steps[1].Text, test.template) {
				w.Errorf("to undo:\n%s\nto keep:\n%s", commands, steps[1].Text)
			}
			w.Stacks = nil
			application(w).CreatedAt = stack.CreatedAt
			w.same("resolved", []string{"app/" + test.want}, lines(w.want().Resolved))
		})
	}
}

func TestWhatDetectionReportsIsNotReportedAgain(t *testing.T) {
	rules := func(list ...string) string { return `{"SecurityGroupIngress":[` + strings.Join(list, ",") + `]}` }
	inline := func(statements ...string) string {
		return `{"Policies":[{"PolicyName":"own","PolicyDocument":` + document(statements...) + `}]}`
	}
	for name, test := range map[string]struct {
		id, declared, now string
		also              alteration
		want              []string
	}{
		"a policy in a declared list": {"Role", `{"ManagedPolicyArns":["` + viewer + `"]}`, `{"ManagedPolicyArns":["` + admin + `","` + viewer + `"]}`, nil, nil},
		"a statement":                 {"Role", inline(reads), inline(writes), nil, nil},
		"a boundary":                  {"Bounded", `{"PermissionsBoundary":"` + viewer + `"}`, `{"PermissionsBoundary":"` + admin + `"}`, nil, nil},
		"a rule before the others":    {"Group", rules(https), rules(ssh, https), nil, nil},
		"a permission's principal":    {"Permission", permission, strings.Replace(permission, "sns.amazonaws.com", "*", 1), nil, nil},
		"the other end of an attachment": {
			"Shared", `{"Roles":["api"],"PolicyDocument":` + document(reads) + `}`, `{"Roles":["api","bounded"],"PolicyDocument":` + document(reads) + `}`, nil, nil,
		},
		"a second change that detection misses": {
			"Role", inline(reads), inline(writes), byHand("IAM::Policy", "", rolePolicy("extra", anything).Expected), []string{"app/Role ADD /Policies/extra critical"},
		},
	} {
		scenario(t, name, func(w *world) {
			stack := application(w)
			stack.Resource(test.id).Expected, stack.Resource(test.id).Live = test.declared, test.now
			if test.also != nil {
				test.also(stack)
			}
			w.want(append(test.want, "app/"+test.id+" modified")...)
		})
	}
	for _, id := range []string{"Role", "Shared", "Bucket", "Group", "Permission", "Zone", "Readers"} {
		scenario(t, "deleted "+id, func(w *world) {
			deleted(id)(application(w))
			w.want("app/" + id + " deleted")
		})
	}
}

func TestWhatDetectionSeesOnlyLaterStaysOneFinding(t *testing.T) {
	scenario(t, "", func(w *world) {
		r := application(w).Resource("Role")
		r.Expected, r.Live = `{"ManagedPolicyArns":["`+viewer+`"]}`, `{"ManagedPolicyArns":["`+admin+`","`+viewer+`"]}`
		r.Unsupported = true
		w.night()
		r.Unsupported = false
		if report := w.want("app/Role ADD /ManagedPolicyArns critical"); report.Counts.Known != 1 || len(report.Resolved) > 0 {
			w.Errorf("got %+v", report.Counts)
		}
		r.Live = `{"ManagedPolicyArns":["` + admin + `","` + viewer + `"],"MaxSessionDuration":7200}`
		r.Expected = with(r.Expected, `"MaxSessionDuration":3600`)
		if f := w.want("app/Role ADD /ManagedPolicyArns critical", "app/Role modified").Findings[1]; len(f.Differences) != 1 {
			w.Errorf("got %+v", f.Differences)
		}
	})
}

func TestWhatDetectionStopsSeeingStaysOpenUntilADeploymentExplainsThat(t *testing.T) {
	scenario(t, "", func(w *world) {
		stack := application(w)
		r := stack.Resource("Role")
		r.Expected, r.Live = `{"ManagedPolicyArns":["`+viewer+`"]}`, `{"ManagedPolicyArns":["`+admin+`","`+viewer+`"]}`
		w.want("app/Role modified")
		// The template is remembered, so only detection takes this for what is declared.
		r.Expected = r.Live
		w.same("findings", []string{"app/Role modified"}, lines(w.night().Findings))
		r.Expected, r.Live, r.UpdatedAt, stack.UpdatedAt = "", `{"ManagedPolicyArns":["`+admin+`"]}`, time.Now(), time.Now()
		w.want("app/Role ADD /ManagedPolicyArns critical")
	})
}
