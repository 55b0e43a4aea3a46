package access_test

import (
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sim"
)

// templated deploys a stack whose last resource is declared with other properties than those that it was given.
func (w *world) templated(properties string, resources ...*sim.Resource) *sim.Stack {
	stack, last := w.stack("app", resources...), resources[len(resources)-1]
	stack.Parameters = []sim.StackParameter{{Key: "Hush", NoEcho: true}}
	stack.Resources = append([]*sim.Resource{resource("Vpc", "EC2::VPC", "vpc-1", ""), resource("Thing", "Acme::Thing", "one", "")}, resources...)
	stack.Template = "Parameters: {Hush: {Type: String, NoEcho: true}}\nResources:\n"
	for _, r := range stack.Resources[:len(stack.Resources)-1] {
		stack.Template += "  " + r.LogicalID + ": {Type: " + r.Type + "}\n"
	}
	stack.Template += "  " + last.LogicalID + ": {Type: " + last.Type + ", Properties: " + properties + "}\n"
	return stack
}

func TestAnAttributeThatAWSAssignsNeverAdmitsEveryone(t *testing.T) {
	scenario(t, "a VPC's range", func(w *world) {
		w.templated(strings.Replace(rule(ssh).Expected, `"0.0.0.0/0"`, "!GetAtt Vpc.CidrBlock", 1), resource("Group", "EC2::SecurityGroup", "sg-1", ""), rule(ssh))
		w.want("app/Rule NOT_EQUAL /SecurityGroupIngress critical")
	})
	for arn, want := range map[string][]string{
		"arn:aws:acme:us-east-1:111122223333:thing/one":        nil,
		"arn:aws:logs:us-east-1:111122223333:log-group:/app:*": nil,
		"arn:aws:acme:*:*:thing/*":                             {"app/Policy NOT_EQUAL /Policies/default/Statement high"},
	} {
		scenario(t, arn, func(w *world) {
			policy := rolePolicy("default", strings.Replace(reads, "arn:aws:s3:::data/*", arn, 1))
			w.templated(strings.Replace(policy.Expected, `"`+arn+`"`, "!GetAtt Thing.Arn", 1), role(), policy)
			w.want(want...)
		})
	}
	scenario(t, "a whole account for a role", func(w *world) {
		const root = `"arn:aws:iam::444455556666:root"`
		policy := bucketPolicy(strings.Replace(public, `"*"`, `{"AWS":`+root+`}`, 1))
		w.templated(strings.Replace(policy.Expected, root, "!GetAtt Thing.RoleArn", 1), resource("Bucket", "S3::Bucket", "data", ""), policy)
		w.want("app/BucketPolicy NOT_EQUAL /PolicyDocument/Statement high")
	})
}

func TestABlankIsFilledByTheMildestValue(t *testing.T) {
	for _, list := range []string{admin + `","` + viewer, viewer + `","` + admin} {
		scenario(t, "", func(w *world) {
			w.templated(`{ManagedPolicyArns: [!GetAtt Thing.Value]}`, respelled(role(), `{"ManagedPolicyArns":["`+list+`"]}`))
			w.want("app/Role ADD /ManagedPolicyArns critical")
		})
	}
}

func TestADeploymentDoesNotHandAnOpenAdditionToAnUnknownList(t *testing.T) {
	scenario(t, "", func(w *world) {
		r := respelled(role(), `{"ManagedPolicyArns":["`+viewer+`"]}`)
		stack := w.templated(`{ManagedPolicyArns: !GetAtt Thing.Policies}`, r)
		w.want()
		r.Live = `{"ManagedPolicyArns":["` + viewer + `","` + admin + `"]}`
		w.want("app/Role ADD /ManagedPolicyArns critical")
		r.Live, r.UpdatedAt, stack.UpdatedAt = `{"ManagedPolicyArns":["`+policyARN+`","`+admin+`"]}`, time.Now(), time.Now()
		w.want("app/Role ADD /ManagedPolicyArns critical")
		w.want("app/Role ADD /ManagedPolicyArns critical")
		r.Live = `{"ManagedPolicyArns":["` + policyARN + `"]}`
		w.want()
	})
}

func TestAHiddenValueIsTheSameOnTheNextNight(t *testing.T) {
	for name, deploy := range map[string]func(*world){
		"a policy's ARN": func(w *world) {
			w.templated(`{ManagedPolicyArns: [!Ref Hush]}`, respelled(role(), `{"ManagedPolicyArns":["`+viewer+`"]}`))
		},
		"a whole policy": func(w *world) {
			w.templated(`{Roles: [api], PolicyName: default, PolicyDocument: !Ref Hush}`, role(), rolePolicy("default", reads))
		},
	} {
		scenario(t, name, func(w *world) {
			deploy(w)
			w.want()
			w.want()
		})
	}
}

func TestADefaultWayOutThatWasClosedIsNotOpenedUnseen(t *testing.T) {
	scenario(t, "", func(w *world) {
		stack := w.stack("app", resource("Group", "EC2::SecurityGroup", "sg-1", ""))
		w.want()
		stack.Resources, stack.UpdatedAt = append(stack.Resources, resource("Out", "EC2::SecurityGroupEgress", "sgr-2", rule(https).Expected)), time.Now()
		stack.Resources[0].Live, stack.Resources[0].Unsupported = `{"SecurityGroupEgress":[`+https+`]}`, true
		w.want()
		byHand("EC2::SecurityGroupEgress", "", `{"GroupId":"sg-1","IpProtocol":"-1","CidrIp":"0.0.0.0/0"}`)(stack)
		w.want("app/Group ADD /SecurityGroupEgress medium")
	})
}

func TestAnUnknownListOfPoliciesIsWatchedForNewOnes(t *testing.T) {
	scenario(t, "", func(w *world) {
		stack := w.templated(`{Policies: !GetAtt Thing.Policies}`, respelled(role(), `{"Policies":[{"PolicyName":"own","PolicyDocument":`+document(reads)+`}]}`))
		w.want()
		byHand("IAM::Policy", "", rolePolicy("extra", anything).Expected)(stack)
		w.want("app/Role ADD /Policies/extra critical")
		w.want("app/Role ADD /Policies/extra critical")
	})
}
