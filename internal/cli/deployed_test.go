package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

// deploy adds the sweeper's stack. The simulator runs no state machine, so tests play its part with engine.
func (d *desk) deploy(parameters ...sim.StackParameter) *desk {
	d.server.Edit(func(e *sim.Estate) {
		e.Topics[0].Subscriptions = []sim.Subscription{{Protocol: "email", Endpoint: "team@example.com"}}
		e.AddStack(&sim.Stack{
			Account: demo.Platform, Region: demo.Region, Name: "driftsweep",
			Parameters: append([]sim.StackParameter{{Key: "ConcurrentBatches", Value: "8"}}, parameters...),
			Outputs: []sim.Output{
				{Key: "BucketName", Value: demo.Bucket}, {Key: "TopicArn", Value: demo.Topic}, {Key: "StateMachineArn", Value: demo.StateMachine},
				{Key: "OwnerTopicArn", Value: demo.OwnerTopic},
			},
		})
	})
	return d
}

func (d *desk) engine() *sweep.Engine {
	config := d.server.Config(demo.Region)
	return &sweep.Engine{Cloud: awscloud.New(config, "", d.clock), Store: s3store.New(config, demo.Bucket, ""), Clock: d.clock}
}

var deployedSettings = sweep.Settings{Name: "driftsweep", Region: demo.Region}

func (d *desk) finish(id string, settings sweep.Settings) {
	if _, err := d.engine().Run(context.Background(), id, settings); err != nil {
		d.Error(err)
	}
	d.server.EndExecution(id, "SUCCEEDED", "")
}

// onceStarted plays the state machine for the execution that run --wait is following.
func (d *desk) onceStarted(play func(sim.Execution)) {
	d.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == "DescribeExecution" {
			d.server.Intercept(nil)
			executions := d.server.Executions()
			play(executions[len(executions)-1])
		}
		return nil
	})
}

var deploymentCommands = [][]string{
	{"run"}, {"status"}, {"report"}, {"stop"}, {"config", "pull"}, {"config", "push"}, {"ignore", "f-1", "--reason", "x", "--deployment", "driftsweep"},
}

func TestCommandsSayWhenNothingIsDeployed(t *testing.T) {
	d := newDesk(t)
	d.write(defaultConfig, "")
	for _, args := range deploymentCommands {
		d.run(args...).wantOneLine(`not deployed as "driftsweep" in us-east-1`, "sam deploy")
	}
	d.run("status", "--deployment", "artifacts").wantOneLine("not a driftsweep deployment")
	d.run("doctor").want(exitClean, "None is needed for scan", "may make all")
	d.run("doctor", "--notify").want(exitFindings, "not deployed")
}

func TestCommandsSayWhatWasDenied(t *testing.T) {
	d := newDesk(t).deploy()
	d.write(defaultConfig, "")
	for _, denied := range [][]string{{"DescribeStacks"}, {"s3", "states"}} {
		d.deny(denied...)
		for _, args := range deploymentCommands {
			d.run(args...).wantOneLine("not allowed to call", "driftsweep doctor")
		}
		d.run("doctor").want(exitFindings, "not allowed to call", "Fix:")
	}
}

func TestRunStatusAndReport(t *testing.T) {
	d := newDesk(t).deploy()
	d.run("status").want(exitClean, "No sweep has run yet")
	d.run("report").wantOneLine("no report yet")

	d.onceStarted(func(execution sim.Execution) {
		if want := `{"stacks":["build-*"]}`; execution.Input != want {
			t.Errorf("the input is %s, want %s", execution.Input, want)
		}
		d.finish(execution.Name, deployedSettings)
	})
	report := d.run("run", "--wait", "--stack", "build-*", "--format", "json").want(exitFindings).report()
	d.run("report", "--format", "html").want(exitClean, "<!doctype html>", report.Sweep.ID)
	d.run("ignore", report.Groups[0].ID, "--reason", "known").want(exitClean, "config push")

	d.onceStarted(func(execution sim.Execution) {
		_, _ = d.engine().Cancel(context.Background(), execution.Name, "the bucket is gone")
		d.server.EndExecution(execution.Name, "FAILED", "see the topic")
	})
	d.run("run", "--wait").want(exitCannotRun, "ended as FAILED: the bucket is gone")
	d.run("status").want(exitClean, report.Sweep.ID, "drifted", "3 findings (3 new", "the bucket is gone")

	var rows []sweepStatus
	if err := json.Unmarshal([]byte(d.run("status", "--format", "json").stdout), &rows); err != nil || len(rows) != 2 || rows[1].Counts.Findings != 3 {
		t.Errorf("%+v, %v", rows, err)
	}
}

func TestStopEndsTheExecutionAndItsOperations(t *testing.T) {
	d := newDesk(t).deploy()
	d.slowStackSet()
	d.run("stop").want(exitClean, "No sweep is running")
	d.run("stop", "typo").wantOneLine("there is no sweep")

	id, ctx := strings.TrimSpace(d.run("run").want(exitClean).stdout), context.Background()
	batches, _, err := d.engine().Plan(ctx, id, deployedSettings, time.Time{})
	if err == nil {
		_, err = d.engine().Start(ctx, id, batches[0], time.Time{})
	}
	if err != nil || len(d.server.RunningOperations()) != 1 {
		t.Fatal("no operation was started: ", err)
	}
	d.run("status").want(exitClean, "running", "0 of 4 stacks, 0 of 7 StackSet instances")

	d.deny("StopStackSetOperation")
	d.run("stop").want(exitCannotRun, "Stopped sweep "+id, "may still be running")
	d.deny()
	d.run("stop", id).want(exitClean, "had ended already", "stack-set-drift-example")
	d.wantNothingRunning()
	d.run("status").want(exitClean, "aborted", "driftsweep stop")
}

func TestConfigPushRefusesAnInvalidOrStaleCopy(t *testing.T) {
	d := newDesk(t).deploy()
	d.run("config", "pull").want(exitClean, "no config file yet")
	d.write("mine.yaml", "presets: [nonsense]\n")
	d.run("config", "push", "mine.yaml").wantOneLine("nothing was pushed", "mine.yaml:1")
	d.write("mine.yaml", "presets: [autoscaling]\r\n")
	d.run("config", "push", "mine.yaml").want(exitClean, "Pushed")

	if d.run("config", "pull", "--config", "theirs.yaml").want(exitClean); d.read("theirs.yaml") != d.read("mine.yaml") {
		t.Errorf("pulled %q", d.read("theirs.yaml"))
	}
	d.write("theirs.yaml", "notify: always\n")
	d.run("config", "push", "theirs.yaml").want(exitClean)

	d.write("mine.yaml", "notify: drift\n")
	d.run("config", "push", "mine.yaml").wantOneLine("not based on the deployed file")
	d.run("config", "pull", "mine.yaml").wantOneLine("has changes that are not deployed")
	d.run("config", "push", "mine.yaml", "--force").want(exitClean)
	if d.run("config", "pull", "theirs.yaml").want(exitClean); d.read("theirs.yaml") != "notify: drift\n" {
		t.Errorf("pulled %q", d.read("theirs.yaml"))
	}
	if err := os.Remove("mine.yaml"); err != nil {
		t.Fatal(err)
	}
	d.run("config", "push", "mine.yaml").wantOneLine("mine.yaml")
}

func TestDoctorOnAHealthyDeploymentHasNoSideEffectButTheTestMessage(t *testing.T) {
	d := newDesk(t).deploy()
	d.run("doctor").want(exitClean, "none has finished yet")
	if len(d.server.Published()) > 0 || len(d.server.RunningOperations()) > 0 || d.server.Usage()["s3:PutObject"].Calls > 0 {
		t.Errorf("doctor changed something: %v", d.server.Usage())
	}
	d.finish("nightly", deployedSettings)
	d.run("doctor", "--notify").want(exitClean, "finished 0 hours ago", "1 confirmed", "test message: published")
	if published := d.server.Published(); len(published) != 1 || !strings.Contains(published[0].For("https"), `"source":"custom"`) {
		t.Errorf("published %+v", published)
	}
}

func TestDoctorGivesAFixForEachFailure(t *testing.T) {
	d := newDesk(t).deploy(sim.StackParameter{Key: "Organization", Value: "true"}, sim.StackParameter{Key: "OverdueHours", Value: "0.000001"})
	settings := deployedSettings
	settings.Scope.Org = true
	d.finish("nightly", settings)
	d.server.Edit(func(e *sim.Estate) { e.LambdaConcurrency, e.Topics[0].Subscriptions[0].Pending = 5, true })
	if _, err := d.engine().Store.Put(context.Background(), sweep.ConfigKey, []byte("scop: {}\n"), ""); err != nil {
		t.Fatal(err)
	}
	d.deny("DetectStackDrift")
	out := d.run("doctor").want(exitFindings, "not confirmed: team@example.com", "5 unreserved", "driftsweep.yaml:1",
		"cannot be assumed in "+demo.Sandbox, "cloudformation:DetectStackDrift", "failed   last sweep")
	if problems := strings.Count(out.stdout, "failed ") + strings.Count(out.stdout, "warning "); problems != 6 || strings.Count(out.stdout, "Fix: ") != 6 {
		t.Errorf("%d problems:\n%s", problems, out.stdout)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	d.run("doctor", "--format", "json").want(exitFindings, `"check": "credentials"`, "no AWS credentials")
}
