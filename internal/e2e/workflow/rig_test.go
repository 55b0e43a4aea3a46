//go:build verify

package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/sim/slacksim"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

const (
	scheduledTime = "2026-01-31T02:00:00Z"
	sweepID       = "20260131T020000Z"
	webhookPath   = "/services/T000/B000/not-a-real-secret"
)

// rig is the template, running. The simulator is the one endpoint: it passes S3 and Step Functions on
// to moto, and a call that its caller's role does not allow is refused and fails the test.
type rig struct {
	testing.TB
	template
	estate    *sim.Estate
	server    *sim.Server
	endpoint  string
	slack     *slacksim.Server
	functions map[string]*function
	sfn       *sfn.Client

	ledger *ledger
	// granted has the sweeper's roles and the plain member role; management, that account's member role.
	granted, management roles
	// released has the member role as first released, which must allow whatever today's does.
	released roles
	trusted  list

	mu sync.Mutex
	// sabotage sees each allowed call, and each invocation as the action Invoke with the function as its resource.
	sabotage func(sim.Call) *sim.Fault
}

func deploy(t testing.TB, calls *ledger, estate *sim.Estate, options sim.Options, parameters ...string) *rig {
	d := &rig{
		TB: t, template: renderSweeper(t, append(slices.Clone(everyOption), parameters...)...), estate: estate,
		slack: slacksim.New(), functions: map[string]*function{}, ledger: calls, granted: roles{}, management: roles{}, released: roles{},
	}
	member := renderMember(t, "false")
	d.granted.add(d.template)
	d.granted.add(member)
	d.management.add(renderMember(t, "true"))
	d.released.add(renderReleasedMember(t))
	d.trusted = member.Resources[memberRole].Properties.AssumeRolePolicyDocument.Statement[0].Condition["ArnLike"]["aws:PrincipalArn"]

	slack, router := httptest.NewServer(d.slack), httptest.NewUnstartedServer(http.HandlerFunc(d.route))
	t.Cleanup(slack.Close)
	t.Cleanup(func() { _ = router.Config.Close() })
	d.endpoint = "http://" + router.Listener.Addr().String()
	estate.Parameters = append(estate.Parameters, &sim.Parameter{
		Account: estate.Home, Region: demo.Region, Name: d.Parameters["SlackWebhookParameter"], Secure: true, Values: []string{slack.URL + webhookPath},
	})
	moto := d.startMoto()
	options.S3, options.StepFunctions, options.SecurityHub = moto, moto, moto
	options.OnPublish = func(p sim.Publication) { go d.deliver(p) }
	options.HandlerMay = func(call sim.Call) bool {
		role := map[bool]string{true: memberRole, false: call.AccessKey}[call.Role != ""]
		return d.granted.allow(access{role: role, action: call.Service + ":" + call.Action, resource: call.Resources[0]})
	}
	d.server = sim.New(estate, options)
	d.server.Intercept(d.authorize)
	router.Start()
	for _, name := range d.ofType("AWS::Lambda::Function") {
		d.functions[name] = newFunction(t, d.Resources[name], d.endpoint, nil)
	}
	d.create()
	return d
}

func (d *rig) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *rig) startMoto() http.Handler {
	address, log := freeAddress(), &output{}
	// The interpreter sends its Lambda, S3 and SNS calls to MOTO_PORT, which is our router.
	env := append(awsEnv(d, d.endpoint, "StateMachineRole"), "MOTO_PORT="+portOf(d.endpoint), "MOTO_ACCOUNT_ID="+demo.Platform)
	d.must(serve(d, address, env, log, tool(d, "moto_server"), "-H", "127.0.0.1", "-p", portOf(address)))
	response, err := http.Post("http://"+address+"/moto-api/config", "application/json", strings.NewReader(`{"stepfunctions":{"execute_state_machine":true}}`))
	d.must(err)
	d.must(response.Body.Close())
	d.Cleanup(func() {
		if d.Failed() && os.Getenv("WORKFLOW_LOGS") != "" {
			d.Log(log)
			for name, f := range d.functions {
				d.Log(name, &f.log)
			}
		}
	})
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
}

func (d *rig) config() aws.Config {
	config := d.server.Config(demo.Region)
	config.HTTPClient, config.BaseEndpoint = http.DefaultClient, &d.endpoint
	return config
}

func (d *rig) create() {
	ctx, machine := context.Background(), d.Resources["StateMachine"].Properties
	_, err := s3.NewFromConfig(d.config()).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(d.Outputs["BucketName"])})
	d.must(err)
	source, err := os.ReadFile(filepath.Join(repository, machine.DefinitionS3Location.Key))
	d.must(err)
	definition := string(source)
	for name, value := range machine.DefinitionSubstitutions {
		definition = strings.ReplaceAll(definition, "${"+name+"}", value)
	}
	if strings.Contains(definition, "${") {
		d.Fatal("the definition has a variable that the template does not substitute")
	}
	d.sfn = sfn.NewFromConfig(d.config())
	_, err = d.sfn.CreateStateMachine(ctx, &sfn.CreateStateMachineInput{Name: aws.String("driftsweep"), Definition: &definition, RoleArn: &machine.RoleArn})
	d.must(err)
}

func (d *rig) route(w http.ResponseWriter, r *http.Request) {
	arn, isInvocation := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/2015-03-31/functions/"), "/invocations")
	if !isInvocation {
		d.server.ServeHTTP(w, r)
		return
	}
	event, _ := io.ReadAll(r.Body)
	w.Header().Set("X-Amzn-RequestId", "invocation")
	if fault := d.authorize(sim.Call{Service: "lambda", Action: "InvokeFunction", AccessKey: "StateMachineRole", Resources: []string{arn}}); fault != nil {
		w.Header().Set("X-Amzn-ErrorType", fault.Code)
		http.Error(w, `{"message":"`+fault.Message+`"}`, fault.Status)
		return
	}
	reply, failed := d.functions[lastPart(arn)].invoke(event)
	if len(event)+len(reply) > 32<<10 {
		d.Errorf("%s has a payload of %d bytes", lastPart(arn), len(event)+len(reply))
	}
	if failed {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
	}
	_, _ = w.Write(reply)
}

func (d *rig) authorize(call sim.Call) *sim.Fault {
	role, granted := call.AccessKey, d.granted
	switch _, known := granted[role]; {
	case role == "simulated" || role == "operator":
		return nil
	case call.Role != "":
		role = memberRole
		if call.Account == d.estate.Management {
			granted = d.management
		}
	case !known:
		// moto's interpreter has credentials of its own.
		role = "StateMachineRole"
	}
	for _, a := range accessesOf(role, call) {
		d.ledger.record(a)
		roleARN := "arn:aws:iam::" + demo.Platform + ":role" + cmp.Or(d.Resources[role].Properties.Path, "/") + role
		if !granted.allow(a) || role == memberRole && !d.released.allow(a) || a.action == "sts:AssumeRole" && !d.trusted.match(roleARN) {
			d.Errorf("%s may not %s on %s", role, a.action, a.resource)
			return sim.Denied(call)
		}
	}
	d.mu.Lock()
	sabotage := d.sabotage
	d.mu.Unlock()
	if sabotage == nil {
		return nil
	}
	return sabotage(call)
}

func accessesOf(role string, call sim.Call) (accesses []access) {
	if call.Action == "GetCallerIdentity" {
		return nil
	}
	if len(call.Resources) == 0 {
		call.Resources = []string{"*"}
	}
	for _, resource := range call.Resources {
		if role == memberRole {
			resource = strings.Replace(resource, call.Account, anyMember, 1)
		}
		accesses = append(accesses, access{role: role, action: call.Service + ":" + call.Action, resource: resource})
		if call.Decrypts {
			accesses = append(accesses, decryption(role, resource))
		}
	}
	return accesses
}

func (d *rig) sabotageWith(sabotage func(sim.Call) *sim.Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sabotage = sabotage
}

// deliver invokes the functions that the template subscribes to a message's topic.
func (d *rig) deliver(p sim.Publication) {
	message := events.SNSEntity{TopicArn: p.Topic, Subject: p.Subject, Message: p.For("lambda"), Timestamp: time.Now(), MessageAttributes: map[string]any{}}
	for name, value := range p.Attributes {
		message.MessageAttributes[name] = map[string]string{"Type": "String", "Value": value}
	}
	event, _ := json.Marshal(events.SNSEvent{Records: []events.SNSEventRecord{{EventSource: "aws:sns", SNS: message}}})
	for _, name := range d.ofType("AWS::SNS::Subscription") {
		if s := d.Resources[name].Properties; s.TopicArn == p.Topic && s.Protocol == "lambda" {
			d.functions[lastPart(s.Endpoint)].invoke(event)
		}
	}
}

// fire delivers a schedule's own input to its own target, as EventBridge Scheduler would.
func (d *rig) fire(schedule string) string {
	d.Helper()
	target := d.Resources[schedule].Properties.Target
	return d.functions[lastPart(target.Arn)].mustInvoke(strings.ReplaceAll(target.Input, "<aws.scheduler.scheduled-time>", scheduledTime))
}

var executionARN = aws.String(strings.Replace(demo.StateMachine, "stateMachine", "execution", 1) + ":" + sweepID)

// finish waits for the execution to end.
func (d *rig) finish(want sfntypes.ExecutionStatus) {
	d.Helper()
	var execution *sfn.DescribeExecutionOutput
	eventually(d, "the execution to end", func() bool {
		var err error
		execution, err = d.sfn.DescribeExecution(context.Background(), &sfn.DescribeExecutionInput{ExecutionArn: executionARN})
		d.must(err)
		return execution.Status != sfntypes.ExecutionStatusRunning
	})
	if execution.Status != want {
		d.Fatalf("the execution ended as %s (%s: %s); set WORKFLOW_LOGS=1 for the logs\n%+v",
			execution.Status, aws.ToString(execution.Error), aws.ToString(execution.Cause), d.server.Published())
	}
	d.announceStatus(want)
}

// announceStatus sends an execution's status to the watchdog, if the template's rule matches it.
func (d *rig) announceStatus(status sfntypes.ExecutionStatus) {
	d.Helper()
	if slices.Contains(d.Resources["WatchdogFunctionEndedEarly"].Properties.EventPattern.Detail.Status, string(status)) {
		d.functions["WatchdogFunction"].mustInvoke(`{"detail":{"name":"` + sweepID + `","status":"` + string(status) + `"}}`)
	}
}

func (d *rig) report() *drift.Report {
	d.Helper()
	report, err := sweep.LoadReport(context.Background(), s3store.New(d.config(), demo.Bucket, ""), sweepID)
	d.must(err)
	return report
}

// onlyMessage returns the one message that was published, and what Slack was sent for it.
func (d *rig) onlyMessage() (sim.Publication, string) {
	d.Helper()
	published := d.server.Published()
	if len(published) != 1 {
		d.Fatalf("%d messages were published: %+v", len(published), published)
	}
	eventually(d, "Slack to be posted to", func() bool { return len(d.slack.Messages())+len(d.slack.Problems()) > 0 })
	if problems := d.slack.Problems(); len(problems) > 0 {
		d.Fatalf("Slack refused the message: %v", problems)
	}
	return published[0], string(d.slack.Messages()[0])
}

func (d *rig) wantNothingRunning() {
	d.Helper()
	if running := d.server.RunningOperations(); len(running) > 0 {
		d.Errorf("operations are still running on %v", running)
	}
}
