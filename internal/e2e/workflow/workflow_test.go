//go:build verify

package workflow

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

var (
	quickly   = sim.Options{DetectionTime: 2 * time.Second}
	wholeOrg  = []string{"Organization=true", "Regions=us-east-1,eu-west-1"}
	scenarios = map[string]func(*testing.T, *ledger){
		"organization": sweepsAnOrganization, "deadline": stopsAtTheDeadline, "denied": saysWhyItFailed, "abort": cleansUpAfterAnAbort,
		"broken functions": speaksUpWithoutItsFunctions, "canary": passesTheCanary, "calibration": matchesTheModel,
		"drifted canary": failsTheCanaryOverItsOwnStack, "first night": comesOutCompleteOnTheFirstNight,
		"owners": tellsEachOwnerItsOwnNews,
		"access": readsAccessWithTheDeployedRoles, "recheck": rechecksWithTheDeployedRoles,
	}
)

func TestWorkflow(t *testing.T) {
	calls := &ledger{}
	t.Run("scenarios", func(t *testing.T) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				scenario(t, calls)
			})
		}
	})
	// Only all the scenarios together use every grant.
	if !t.Failed() && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		calls.wantNoUnusedWrite(t)
	}
}

// controlTower adds a StackSet that only the management account's member role can see.
func controlTower(e *sim.Estate, takes time.Duration) *sim.Estate {
	return withStackSet(e, demo.Management, "AWSControlTowerBP-BASELINE-ROLES", takes)
}

// withStackSet adds a StackSet with three drifted instances.
func withStackSet(e *sim.Estate, administrator, name string, takes time.Duration) *sim.Estate {
	set := e.AddStackSet(&sim.StackSet{Account: administrator, Region: demo.Region, Name: name})
	for _, account := range []string{demo.Production, demo.Staging, demo.Platform} {
		e.Deploy(set, account, demo.Region, &sim.Resource{
			LogicalID: "Alerts", PhysicalID: "alerts", Type: "AWS::SNS::Topic", Expected: `{"DisplayName":"alerts"}`, Live: `{"DisplayName":"<!channel>"}`,
		}).Stack.DetectionTime = takes
	}
	return e
}

func outline(r *drift.Report) (lines []string) {
	for _, target := range r.Targets {
		lines = append(lines, fmt.Sprint(target.Place, target.Status, target.Reason, target.Depth))
	}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprint(f.ID, f.Kind, f.State, f.Severity, f.ImportedBy, f.ChangedBy != nil))
		for _, d := range f.Differences {
			lines = append(lines, fmt.Sprint(d.Path, d.Expected, d.Actual))
		}
	}
	return lines
}

func sweepsAnOrganization(t *testing.T, calls *ledger) {
	now := time.Now()
	d := deploy(t, calls, controlTower(demo.Estate(now), 0), quickly, wholeOrg...)
	_, err := s3store.New(d.config(), demo.Bucket, "").Put(context.Background(), sweep.ConfigKey, []byte("ignore:\n  - stack: '*'\n"), store.Any)
	d.must(err)
	var throttleOnce sync.Once
	d.sabotageWith(func(call sim.Call) (fault *sim.Fault) {
		if call.Action == "InvokeFunction" && lastPart(call.Resources[0]) == "StartDetectionFunction" {
			throttleOnce.Do(func() {
				fault = &sim.Fault{Status: http.StatusTooManyRequests, Code: "TooManyRequestsException", Message: "Rate Exceeded."}
			})
		}
		return fault
	})
	wantAll(t, "a new deployment's heartbeat", d.fire("WatchdogFunctionHeartbeat"), `"hoursSinceLastSweep":0`)
	wantAll(t, "the trigger's reply", d.fire("TriggerFunctionSchedule"), sweepID)
	d.finish(sfntypes.ExecutionStatusSucceeded)
	d.fire("TriggerFunctionSchedule")
	d.fire("WatchdogFunctionHeartbeat")

	message, slack := d.onlyMessage()
	both := []string{"0.0.0.0/0", "Administrator/on-call", "payments", "/staging/search/role-arn", "driftsweep-member", "config file is not valid"}
	wantAll(t, "the email", message.Subject+message.For("email"), append(both, "/DelaySeconds: 20 -> 120", "aseline", "s3://"+demo.Bucket+"/reports/")...)
	wantAll(t, "Slack's message", slack, both...)
	wantAll(t, "Amazon Q's message", message.For("https"), `"source":"custom"`)
	logs := ""
	for _, f := range d.functions {
		logs += f.log.String()
	}
	wantAll(t, "the logs", logs, `"sweep":"`+sweepID+`"`, `"CloudWatchMetrics"`, fmt.Sprint(`"CriticalFindings":`, d.report().Counts.Critical), `"HoursSinceLastSweep"`)
	for _, secret := range []string{"example-token", webhookPath} {
		if strings.Contains(logs+slack+fmt.Sprint(message), secret) || strings.Contains(slack, "<!channel>") {
			t.Errorf("%s, or a mention, got out", secret)
		}
	}

	report := d.report()
	// A change needs a night before it.
	kinds := map[drift.Kind]bool{drift.UndeclaredChange: true}
	for _, f := range report.Findings {
		kinds[f.Kind] = true
	}
	if len(kinds) != len(all.Checks.Kinds()) {
		t.Errorf("the report has only %v", kinds)
	}
	twin := httptest.NewServer(sim.New(controlTower(demo.Estate(now), 0), quickly))
	defer twin.Close()
	var scanned drift.Report
	d.must(json.Unmarshal([]byte(run(t, awsEnv(t, twin.URL, "operator"), 1, filepath.Join(binaries, "driftsweep"),
		"scan", "--org", "--region", "us-east-1,eu-west-1", "--format", "json")), &scanned))
	if diff := cmp.Diff(outline(&scanned), outline(report)); diff != "" {
		t.Errorf("the reports differ (-CLI +deployed):\n%s", diff)
	}
}

func stopsAtTheDeadline(t *testing.T, calls *ledger) {
	// The template asks for at least a minute. Instances go one at a time, so the third never begins.
	d := deploy(t, calls, withStackSet(demo.Estate(time.Now()), demo.Platform, "slow", 35*time.Second), quickly,
		"StackSets=slow", "DeadlineMinutes=1", "ConcurrentAccounts=1")
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)
	message, _ := d.onlyMessage()
	wantAll(t, "the email", message.For("email"), "reached its deadline before this instance was checked")
	if c := d.report().Counts; c.Drifted == 0 || c.Unchecked == 0 || c.Drifted+c.Unchecked != 3 {
		t.Errorf("counts: %+v", c)
	}
	d.wantNothingRunning()
}

func saysWhyItFailed(t *testing.T, calls *ledger) {
	d := deploy(t, calls, demo.Estate(time.Now()), quickly)
	d.sabotageWith(func(call sim.Call) *sim.Fault {
		if call.Service == "cloudformation" {
			return sim.Denied(call)
		}
		return nil
	})
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusFailed)
	message, slack := d.onlyMessage()
	wantAll(t, "the email", message.For("email"), "not allowed to call cloudformation:ListStacks", sweepID)
	wantAll(t, "Slack's message", slack, "cloudformation:ListStacks")
}

func cleansUpAfterAnAbort(t *testing.T, calls *ledger) {
	estate := controlTower(demo.Estate(time.Now()), time.Hour)
	estate.StackSets[0].Instances[0].Stack.DetectionTime = time.Hour
	d := deploy(t, calls, estate, quickly, "Organization=true", "StackSets=AWSControlTower*,stack-set-drift-example")
	// One operation is running at the abort. The request for the other is held back until the watchdog has been.
	held, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(held) })
	d.sabotageWith(func(call sim.Call) *sim.Fault {
		if call.Action == "DetectStackSetDrift" && call.Account == demo.Platform {
			hold()
			<-release
		}
		return nil
	})
	d.fire("TriggerFunctionSchedule")
	<-held
	eventually(t, "the first operation", func() bool { return len(d.server.RunningOperations()) == 1 })
	_, err := d.sfn.StopExecution(context.Background(), &sfn.StopExecutionInput{ExecutionArn: executionARN})
	d.must(err)
	// Unlike AWS, moto calls the execution running until its tasks return.
	d.announceStatus(sfntypes.ExecutionStatusAborted)
	d.wantNothingRunning()

	stops := d.server.Usage()["cloudformation:StopStackSetOperation"].Calls
	close(release)
	eventually(t, "the step in flight to stop what it started", func() bool {
		return d.server.Usage()["cloudformation:StopStackSetOperation"].Calls > stops && len(d.server.RunningOperations()) == 0
	})
}

func speaksUpWithoutItsFunctions(t *testing.T, calls *ledger) {
	d := deploy(t, calls, withStackSet(demo.Estate(time.Now()), demo.Platform, "slow", time.Hour), quickly, "StackSets=slow")
	// describe-detection never works, and collect-drifts only until it has abandoned the batch.
	d.sabotageWith(func(call sim.Call) *sim.Fault {
		if call.Action != "InvokeFunction" {
			return nil
		}
		stopped := d.server.Usage()["cloudformation:StopStackSetOperation"].Calls > 0
		if name := lastPart(call.Resources[0]); name == "DescribeDetectionFunction" || name == "CollectDriftsFunction" && stopped {
			return &sim.Fault{Status: http.StatusNotFound, Code: "ResourceNotFoundException", Message: "Function not found"}
		}
		return nil
	})
	d.fire("TriggerFunctionSchedule")
	eventually(t, "the batch to be abandoned", func() bool { return d.server.Usage()["cloudformation:StopStackSetOperation"].Calls > 0 })
	d.finish(sfntypes.ExecutionStatusFailed)
	message, slack := d.onlyMessage()
	wantAll(t, "the email and Slack's message", message.For("email")+slack, "so did the function", `"blocks"`)
	if q := message.For("https"); q != message.For("default") || message.For("sms") != message.For("email") || !json.Valid([]byte(q)) || !strings.Contains(q, `"source":"custom"`) {
		t.Errorf("Amazon Q would drop %s", q)
	}
	d.wantNothingRunning()
}

func (d *rig) canary(own *sim.Stack, wantCode int) string {
	d.server.Edit(func(e *sim.Estate) { e.AddStack(own) })
	return run(d, append(awsEnv(d, d.endpoint, "operator"), "CANARY_SETTLE_SECONDS=0"), wantCode, filepath.Join(repository, "deploy/canary.sh"))
}

func passesTheCanary(t *testing.T, calls *ledger) {
	d := deploy(t, calls, demo.Estate(time.Now()), quickly)
	wantAll(t, "the canary's output", d.canary(d.ownStack(t), 0), "own stack is clean", "PASSED", "Deleting driftsweep-canary-")
	message, _ := d.onlyMessage()
	wantAll(t, "the email", message.For("email"), "/DelaySeconds: 20 -> 120")
	wantAll(t, "the status", run(t, awsEnv(t, d.endpoint, "operator"), 0, filepath.Join(binaries, "driftsweep"), "status"), "drifted", "1 finding")
}

func failsTheCanaryOverItsOwnStack(t *testing.T, calls *ledger) {
	d := deploy(t, calls, demo.Estate(time.Now()), quickly)
	own := d.ownStack(t)
	own.Resource("TriggerFunctionSchedule").Deleted = true
	wantAll(t, "the canary's output", d.canary(own, 1), "TriggerFunctionSchedule", "/DelaySeconds: 20 -> 120", "Deleting driftsweep-canary-")
}
