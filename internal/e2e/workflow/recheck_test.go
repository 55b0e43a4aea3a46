//go:build verify

package workflow

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

const dana = "arn:aws:sts::123456789012:assumed-role/Ops/dana"

func byHand(account, service, action string) sim.Event {
	return sim.Event{Account: account, Region: demo.Region, Source: service + ".amazonaws.com", Name: action, Principal: dana, Time: time.Now()}
}

func fromQueue(bodies ...string) string {
	var batch handler.Batch
	for i, body := range bodies {
		batch.Records = append(batch.Records, handler.Message{ID: fmt.Sprint(i), Body: body})
	}
	text, _ := json.Marshal(batch)
	return string(text)
}

func TestAChangeInMotoIsToldOnceByTheFunctionAndSoIsItsEnd(t *testing.T) {
	t.Parallel()
	const account, policy = "123456789012", "arn:aws:iam::aws:policy/AdministratorAccess"
	a, topic := newMotoAccount(t), "arn:aws:sns:us-east-1:"+account+":driftsweep"
	a.server.Edit(func(e *sim.Estate) {
		e.AddStack(&sim.Stack{Account: account, Region: demo.Region, Name: "app", Resources: []*sim.Resource{{LogicalID: "Role", Type: "AWS::IAM::Role", PhysicalID: "api"}}})
	})
	printed := strings.Fields(a.shell(`echo "$AWS_ENDPOINT_URL"`, "aws sqs create-queue --queue-name inbox --output text",
		`aws iam create-role --role-name api --assume-role-policy-document '{}'`, "aws s3api create-bucket --bucket "+demo.Bucket, "aws sns create-topic --name driftsweep",
		"aws sns subscribe --topic-arn "+topic+" --protocol sqs --notification-endpoint arn:aws:sqs:us-east-1:"+account+":inbox", "driftsweep scan --state s3://"+demo.Bucket))
	endpoint, inbox := printed[0], printed[1]
	recheck := newFunction(t, renderSweeper(t, "Recheck=true").Resources["RecheckFunction"], endpoint, map[string]string{"TOPIC_ARN": topic, "QUEUE_URL": ""})
	for _, step := range []struct {
		verb  string
		texts []string
	}{
		{"Attach", []string{"1 new (1 critical)", dana, "AttachRolePolicy", "AdministratorAccess"}},
		{"Detach", []string{"1 resolved"}},
	} {
		a.shell("aws iam " + strings.ToLower(step.verb) + "-role-policy --role-name api --policy-arn " + policy)
		event := byHand(account, "iam", step.verb+"RolePolicy").OnEventBridge(`{"roleName":"api","policyArn":"` + policy + `"}`)
		wantAll(t, "the reply", recheck.mustInvoke(fromQueue(event, "{", event)), `{"batchItemFailures":[{"itemIdentifier":"1"}]}`)
		recheck.mustInvoke(fromQueue(event))
		var received struct{ Messages []struct{ Body string } }
		_ = json.Unmarshal([]byte(a.shell("aws sqs receive-message --max-number-of-messages 10 --visibility-timeout 600 --queue-url "+inbox)), &received)
		if len(received.Messages) != 1 {
			t.Fatalf("%s gave %+v\n%s", step.verb, received, &recheck.log)
		}
		wantAll(t, "the message", received.Messages[0].Body, step.texts...)
	}
}

// rechecksWithTheDeployedRoles reads every sort of holder in the sweeper's account and in a member's, and tells an owner.
func rechecksWithTheDeployedRoles(t *testing.T, calls *ledger) {
	estate := twoAccounts()
	for _, stack := range estate.Stacks {
		stack.Tags = map[string]string{"team": "web"}
	}
	options, putOff := quickly, make(chan string, 100)
	options.OnMessage = func(body string, _ time.Duration) { putOff <- body }
	d := deploy(t, calls, estate, options, "Accounts="+demo.Platform+","+demo.Production)
	_, err := s3store.New(d.config(), demo.Bucket, "").Put(t.Context(), sweep.ConfigKey, []byte("ownerTag: team"), store.Any)
	d.must(err)
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)
	swept := len(d.server.Published())
	var events []string
	d.server.Edit(func(*sim.Estate) {
		for _, stack := range estate.Stacks {
			stack.Resource("Group").Live = `{"SecurityGroupIngress":[{"IpProtocol":"tcp","FromPort":22,"ToPort":22,"CidrIp":"0.0.0.0/0"}]}`
			// One call for each service names all of its resources.
			ids := map[string][]string{}
			for _, r := range stack.Resources {
				service := strings.ToLower(strings.Split(r.Type, "::")[1])
				ids[service] = append(ids[service], r.PhysicalID)
			}
			for service, names := range ids {
				action := map[bool]string{true: "AuthorizeSecurityGroupIngress", false: "Update"}[service == "ec2"]
				// An old call needs no second look.
				call := byHand(stack.Account, service, action)
				call.Time = call.Time.Add(-time.Minute)
				events = append(events, call.OnEventBridge(`{"names":["`+strings.Join(names, `","`)+`"]}`))
			}
			// A template that may import has the Region's exports read.
			stack.Template = strings.Replace(templateOf(stack), "{", `{"Description":"Fn::ImportValue",`, 1)
			stack.Status, stack.UpdatedAt = "UPDATE_COMPLETE", time.Now()
			events = append(events, stack.StatusEvent(time.Now()))
		}
	})
	for len(events) > 0 {
		wantAll(t, "the reply", d.functions["RecheckFunction"].mustInvoke(fromQueue(events...)), `{"batchItemFailures":[]}`)
		for events = nil; len(putOff) > 0; {
			events = append(events, <-putOff)
		}
	}
	if news := d.server.Published()[swept:]; len(news) != 2 || news[0].Topic == news[1].Topic {
		t.Fatalf("want a message for everyone and one for the owner, got %+v\n%s", news, &d.functions["RecheckFunction"].log)
	}
	for _, role := range []string{"RecheckRole", memberRole} {
		calls.wantMade(t, role, accessCalls+` cloudformation:DetectStackResourceDrift cloudformation:GetResource cloudformation:ListExports
			iam:GetRole iam:GetRolePolicy iam:GetUserPolicy iam:GetGroupPolicy iam:GetPolicyVersion`)
	}
}

func templateOf(stack *sim.Stack) string {
	var entries []string
	for _, r := range stack.Resources {
		entries = append(entries, fmt.Sprintf(`%q:{"Type":%q,"Properties":%s}`, r.LogicalID, r.Type, map[bool]string{true: "{}", false: r.Expected}[r.Expected == ""]))
	}
	return `{"Resources":{` + strings.Join(entries, ",") + `}}`
}

// TestThePatternPassesWritesAndNothingElse has moto's EventBridge do the matching.
func TestThePatternPassesWritesAndNothingElse(t *testing.T) {
	t.Parallel()
	patternOf := func(rule json.RawMessage) string {
		var properties struct{ EventPattern json.RawMessage }
		_ = json.Unmarshal(rule, &properties)
		return string(properties.EventPattern)
	}
	sweeper := renderSweeper(t, "Recheck=true")
	forwarder := render(t, "deploy/forward-events.yaml", anyMember, "BusArn="+sweeper.Outputs["RecheckBusArn"])
	pattern := patternOf(sweeper.Documents["RecheckRule"])
	if diff := cmp.Diff(pattern, patternOf(forwarder.Documents["Rule"])); diff != "" || len(pattern) > 2048 {
		t.Errorf("the pattern has %d characters, or the forwarder's differs:\n%s", len(pattern), diff)
	}
	if _, twice := render(t, "deploy/forward-events.yaml", demo.Platform, "BusArn="+sweeper.Outputs["RecheckBusArn"]).Resources["Rule"]; twice {
		t.Error("the sweeper's own account and Region would forward to itself")
	}

	sample, err := os.ReadFile(filepath.Join(repository, "events/recheck.json"))
	var queued handler.Batch
	if data, _ := os.ReadFile(filepath.Join(repository, "events/recheck-queue.json")); err != nil || json.Unmarshal(data, &queued) != nil {
		t.Fatal("cannot read the samples: ", err)
	}
	with := func(old, text string) string { return strings.Replace(string(sample), old, text, 1) }
	const identity = `"type": "AssumedRole"`
	passed := []string{
		string(sample), queued.Records[0].Body, with(`"readOnly": false,`, ""), with(identity, identity+`,"invokedBy":"ssm.amazonaws.com"`),
		with(`"readOnly"`, `"userAgent":"cloudformation.amazonaws.com","readOnly"`), byHand(demo.Platform, "cloudcontrolapi", "UpdateResource").OnEventBridge("{}"),
	}
	held := []string{
		with(identity, identity+`,"invokedBy":"cloudformation.amazonaws.com"`), with(`"readOnly"`, `"errorCode":"AccessDenied","readOnly"`),
		with(`"readOnly": false`, `"readOnly": true`), with(`"Management"`, `"Data"`), with("PutBucketVersioning", "CreateLogStream"),
		with(`"aws.s3"`, `"my.app"`), with("AWS API Call", "AWS Console Sign In"), byHand(demo.Platform, "cloudformation", "DetectStackResourceDrift").OnEventBridge("{}"),
	}
	const script = `import json, sys; from moto.events.models import EventPattern
print(*(str(EventPattern.load(sys.argv[1]).matches_event(json.loads(event))) for event in sys.argv[2:]))`
	matches := func(pattern string, events []string) []string {
		return strings.Fields(run(t, awsEnv(t, "http://127.0.0.1:1", "none"), 0, tool(t, "python"), slices.Concat([]string{"-c", script, pattern}, events)...))
	}
	want := slices.Concat(slices.Repeat([]string{"True"}, len(passed)), slices.Repeat([]string{"False"}, len(held)))
	if diff := cmp.Diff(want, matches(pattern, slices.Concat(passed, held))); diff != "" {
		t.Errorf("matches (-want +got):\n%s", diff)
	}
	if got := matches(patternOf(sweeper.Documents["ForwardedRule"]), passed); slices.Contains(got, "False") {
		t.Errorf("the bus's own rule matches %v", got)
	}
}

func TestTheQueueIsAsTheBenchmarksAssumeAndTheBusIsTheOrganizations(t *testing.T) {
	t.Parallel()
	tpl := renderSweeper(t, everyOption...)
	seconds := func(d time.Duration) int { return int(d.Seconds()) }
	for name, parts := range map[string][]string{
		"RecheckQueue": {
			fmt.Sprint(`"DelaySeconds": `, seconds(rehearsal.QueueDelay)), fmt.Sprint(`"VisibilityTimeout": `, seconds(rehearsal.Visibility)),
			fmt.Sprint(`"maxReceiveCount": `, rehearsal.Deliveries),
		},
		"RecheckFunction": {fmt.Sprint(`"Timeout": `, seconds(rehearsal.RecheckTimeout))},
		"RecheckFunctionQueue": {
			fmt.Sprint(`"BatchSize": `, rehearsal.BatchSize), fmt.Sprint(`"MaximumBatchingWindowInSeconds": `, seconds(rehearsal.BatchWindow)),
			fmt.Sprint(`"MaximumConcurrency": `, handler.RechecksAtOnce), "ReportBatchItemFailures",
		},
		"RecheckBusPolicy":        {`"aws:PrincipalOrgID": "o-a1b2c3d4e5"`, `"Action": "events:PutEvents"`},
		"RecheckBacklogAlarm":     {"ApproximateAgeOfOldestMessage", `"RecheckQueue"`},
		"RecheckDeadLettersAlarm": {"ApproximateNumberOfMessagesVisible", `"RecheckDeadLetters"`},
	} {
		wantAll(t, name, string(tpl.Documents[name]), parts...)
	}
	if _, open := renderSweeper(t, "Recheck=true").Resources["RecheckBusPolicy"]; open {
		t.Error("the bus has a policy though no organization is named")
	}
	for name := range renderSweeper(t).Resources {
		if strings.HasPrefix(name, "Recheck") {
			t.Errorf("%s exists though rechecks are off", name)
		}
	}
}
