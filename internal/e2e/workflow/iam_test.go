//go:build verify

package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/sim/demo"
)

type policy struct{ Statement []statement }

type statement struct {
	Effect                        string
	Principal                     json.RawMessage
	Action, Resource, NotResource list
	Condition                     map[string]map[string]list
	// byAWS marks a statement of one of AWS's managed policies.
	byAWS bool
}

// list is a policy element, which may be one string or several.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func (l list) match(text string) bool {
	return slices.ContainsFunc(l, func(pattern string) bool {
		start, _, _ := strings.Cut(pattern, "*")
		return strings.HasPrefix(text, start) && regexp.MustCompile("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$").MatchString(text)
	})
}

// access is one request, as IAM sees it. A call that names no resource needs "*".
type access struct {
	role, action, resource string
	context                map[string]string
}

func (s statement) applies(a access) bool {
	for _, keys := range s.Condition {
		for key, values := range keys {
			if !values.match(a.context[key]) {
				return false
			}
		}
	}
	return s.Action.match(a.action) && (s.Resource.match(a.resource) || s.NotResource != nil && !s.NotResource.match(a.resource))
}

// roles holds each role's statements.
type roles map[string][]statement

// readOnlyAccess is the text of AWS's policy, from the copy that moto ships.
var readOnlyAccess = sync.OnceValue(func() []statement {
	const script = `import json; from moto.iam.aws_managed_policies import aws_managed_policies_data as all
print(json.dumps(json.loads(all)["ReadOnlyAccess"]["Document"]))`
	var document policy
	text, err := exec.Command(filepath.Join(repository, ".tools/env/bin/python"), "-c", script).Output()
	if err = errors.Join(err, json.Unmarshal(text, &document)); err != nil {
		panic(err)
	}
	for i := range document.Statement {
		document.Statement[i].byAWS = true
	}
	return document.Statement
})

func (r roles) add(tpl template) {
	for _, name := range tpl.ofType("AWS::IAM::Role") {
		p := tpl.Resources[name].Properties
		r[name] = nil
		for _, inline := range p.Policies {
			r[name] = append(r[name], inline.PolicyDocument.Statement...)
		}
		for _, managed := range p.ManagedPolicyArns {
			r[name] = append(r[name], tpl.Resources[lastPart(managed)].Properties.PolicyDocument.Statement...)
			if managed == "arn:aws:iam::aws:policy/ReadOnlyAccess" {
				r[name] = append(r[name], readOnlyAccess()...)
			}
		}
	}
	for _, name := range tpl.ofType("AWS::IAM::ManagedPolicy") {
		p := tpl.Resources[name].Properties
		for _, role := range p.Roles {
			r[role] = append(r[role], p.PolicyDocument.Statement...)
		}
	}
}

func (r roles) says(effect string, a access) bool {
	return slices.ContainsFunc(r[a.role], func(s statement) bool { return s.Effect == effect && s.applies(a) })
}

func (r roles) allow(a access) bool { return r.says("Allow", a) && !r.says("Deny", a) }

const memberRole = "MemberRole"

// memberTemplate is rendered for a made-up account, whose id stands for whichever account a call is in.
const anyMember = "999999999999"

func renderMember(t testing.TB, sweepsStackSets string) template {
	t.Helper()
	return render(t, "deploy/member-role.yaml", anyMember, "SweeperAccountId="+demo.Platform, "SweepStackSets="+sweepsStackSets)
}

func renderReleasedMember(t testing.TB) template {
	t.Helper()
	return render(t, "internal/e2e/workflow/testdata/member-role-v1.yaml", anyMember, "SweeperAccountId="+demo.Platform, "SweepStackSets=true")
}

// ledger records every call that a role made, across scenarios.
type ledger struct {
	mu    sync.Mutex
	calls []access
}

func (l *ledger) record(a access) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, a)
}

// wantMade fails unless a role made each of the calls, so that the scenarios are known to have put them to the test.
func (l *ledger) wantMade(t *testing.T, role, actions string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for action := range strings.FieldsSeq(actions) {
		if !slices.ContainsFunc(l.calls, func(a access) bool { return a.role == role && a.action == action }) {
			t.Errorf("%s never called %s", role, action)
		}
	}
}

// onOurBehalf lists what AWS does with a role's rights, which never shows up as a call of ours.
func onOurBehalf(tpl template) []access {
	const here = demo.Region + ":" + demo.Platform
	var needs []access
	need := func(role, resource string, actions ...string) {
		for _, action := range actions {
			needs = append(needs, access{role: role, action: action, resource: resource})
		}
	}
	for _, name := range tpl.ofType("AWS::Lambda::Function") {
		need(lastPart(tpl.Resources[name].Properties.Role), "arn:aws:logs:"+here+":log-group:Logs:log-stream:x", "logs:CreateLogStream", "logs:PutLogEvents")
	}
	for _, name := range tpl.ofType("AWS::Scheduler::Schedule") {
		target := tpl.Resources[name].Properties.Target
		need(lastPart(target.RoleArn), target.Arn, "lambda:InvokeFunction")
		need(lastPart(target.RoleArn), "arn:aws:sqs:"+here+":DeadLetters", "sqs:SendMessage")
	}
	for _, role := range []string{"TriggerRole", "WatchdogRole", "NotifySlackRole", "NotifyOwnersRole"} {
		need(role, "arn:aws:sqs:"+here+":DeadLetters", "sqs:SendMessage")
	}
	for role, account := range map[string]string{"StartDetectionRole": demo.Platform, memberRole: anyMember} {
		need(role, "arn:aws:cloudformation:eu-west-1:"+account+":stack/web/1", "cloudformation:DetectStackResourceDrift")
		need(role, "*", "cloudformation:BatchDescribeTypeConfigurations", "cloudformation:ListStacks")
	}
	for _, role := range []string{"PlanSweepRole", "StartDetectionRole", "DescribeDetectionRole", "CollectDriftsRole", "WatchdogRole", "RecheckRole"} {
		need(role, "*", "organizations:ListDelegatedAdministrators")
		need(role, "arn:aws:s3:::"+demo.Bucket, "s3:ListBucket")
	}
	for _, role := range []string{"CollectDriftsRole", "NotifyOwnersRole", "StateMachineRole", "RecheckRole"} {
		need(role, tpl.Resources["Topic"].Properties.KmsMasterKeyID, "kms:GenerateDataKey", "kms:Decrypt")
	}
	need("RecheckRole", "arn:aws:sqs:"+here+":RecheckQueue", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
	need("StateMachineRole", demo.StateMachine, "states:StartExecution")
	for _, execution := range []string{":sweep", "/batch:child"} {
		need("StateMachineRole", "arn:aws:states:"+here+":execution:driftsweep"+execution, "states:DescribeExecution", "states:StopExecution", "states:RedriveExecution")
	}
	return append(needs, decryption("NotifySlackRole", "arn:aws:ssm:"+here+":parameter"+tpl.Parameters["SlackWebhookParameter"]))
}

func decryption(role, parameterARN string) access {
	return access{role, "kms:Decrypt", "arn:aws:kms:us-east-1:111122223333:key/ssm", map[string]string{
		"kms:ViaService": "ssm.us-east-1.amazonaws.com", "kms:EncryptionContext:PARAMETER_ARN": parameterARN,
	}}
}

var readOnlyAction = regexp.MustCompile(`:(Get|List|Describe|BatchDescribe|Lookup)`)

// wantNoUnusedWrite fails for each write action that is granted on a resource and that nothing used there.
func (l *ledger) wantNoUnusedWrite(t *testing.T) {
	tpl, granted := renderSweeper(t, everyOption...), roles{}
	granted.add(tpl)
	granted.add(renderMember(t, "true"))
	used := slices.Concat(l.calls, onOurBehalf(tpl))
	for role, statements := range granted {
		for _, s := range statements {
			for _, action := range s.Action {
				for _, resource := range s.Resource {
					if s.Effect == "Allow" && !s.byAWS && !readOnlyAction.MatchString(action) && !slices.ContainsFunc(used, func(a access) bool {
						return a.role == role && list{action}.match(a.action) && list{resource}.match(a.resource)
					}) {
						t.Errorf("%s may %s on %s, and never does", role, action, resource)
					}
				}
			}
		}
	}
}

func TestWhatAWSDoesOnOurBehalfIsAllowed(t *testing.T) {
	t.Parallel()
	tpl, member, granted := renderSweeper(t, everyOption...), renderMember(t, "false"), roles{}
	granted.add(tpl)
	granted.add(member)
	for _, a := range onOurBehalf(tpl) {
		if !granted.allow(a) {
			t.Errorf("%s may not %s on %s", a.role, a.action, a.resource)
		}
	}
	for name, document := range map[string]policy{"TopicKey": tpl.Resources["TopicKey"].Properties.KeyPolicy, "TopicPolicy": tpl.Resources["TopicPolicy"].Properties.PolicyDocument} {
		action := map[string]string{"TopicKey": "kms:GenerateDataKey", "TopicPolicy": "sns:Publish"}[name]
		if !slices.ContainsFunc(document.Statement, func(s statement) bool {
			return strings.Contains(string(s.Principal), "cloudwatch.amazonaws.com") && s.Action.match(action)
		}) {
			t.Errorf("%s does not let alarms %s", name, action)
		}
	}
}

func TestTheRolesThatReadBroadlyAreDeniedData(t *testing.T) {
	t.Parallel()
	tpl, member, granted := renderSweeper(t, everyOption...), renderMember(t, "false"), roles{}
	granted.add(tpl)
	granted.add(member)
	var broad []string
	for _, tpl := range []template{tpl, member} {
		for name, r := range tpl.Resources {
			if slices.ContainsFunc(r.Properties.ManagedPolicyArns, func(arn string) bool { return strings.HasPrefix(arn, "arn:aws:iam::aws:") }) {
				broad = append(broad, name)
			}
		}
	}
	if slices.Sort(broad); !slices.Equal(broad, []string{memberRole, "RecheckRole", "StartDetectionRole"}) {
		t.Errorf("the roles with one of AWS's policies are %v", broad)
	}
	for _, role := range broad {
		forbidden := []access{decryption(role, "arn:aws:ssm:us-east-1:111122223333:parameter/db/password")}
		for _, action := range []string{
			"s3:GetObject", "s3:GetObjectVersion", "dynamodb:GetItem", "dynamodb:Scan", "dynamodb:Query", "sqs:ReceiveMessage",
			"logs:GetLogEvents", "logs:FilterLogEvents", "logs:StartQuery", "secretsmanager:GetSecretValue", "kinesis:GetRecords",
		} {
			forbidden = append(forbidden, access{role: role, action: action, resource: "arn:aws:s3:::somebody-elses/data"})
		}
		for _, a := range forbidden {
			if !granted.says("Deny", a) {
				t.Errorf("%s is not denied %s", role, a.action)
			}
		}
	}
	if a := (access{role: memberRole, action: "cloudformation:DetectStackSetDrift", resource: "arn:aws:cloudformation:us-east-1:1:stackset/a:1"}); !granted.says("Deny", a) {
		t.Error("a member role that cannot stop operations can start them")
	}
}

// Each template must stand alone, so the denials are written twice.
func TestTheTwoDenyListsAgree(t *testing.T) {
	t.Parallel()
	granted := roles{}
	granted.add(renderSweeper(t, everyOption...))
	granted.add(renderMember(t, "true"))
	denials := func(role string) (lines []string) {
		for _, s := range granted[role] {
			// The one difference: the sweeper reads its own bucket and queue.
			if slices.Contains([]string{"arn:aws:s3:::" + demo.Bucket + "/*", "arn:aws:sqs:us-east-1:" + demo.Platform + ":RecheckQueue"}, strings.Join(s.NotResource, " ")) {
				s.NotResource, s.Resource = nil, list{"*"}
			}
			for _, action := range s.Action {
				if s.Effect == "Deny" {
					lines = append(lines, fmt.Sprint(action, s.Resource, s.NotResource, s.Condition))
				}
			}
		}
		return slices.Sorted(slices.Values(lines))
	}
	for _, role := range []string{"StartDetectionRole", "RecheckRole"} {
		if diff := cmp.Diff(denials(role), denials(memberRole)); diff != "" || len(denials(role)) == 0 {
			t.Errorf("the denials differ (-%s +member-role.yaml):\n%s", role, diff)
		}
	}
}
