//go:build verify

package workflow

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/sim/slacksim"
)

// TestEverySampleEvent does what the docs do with sam local invoke, which runs the same emulator.
func TestEverySampleEvent(t *testing.T) {
	t.Parallel()
	var overrides struct{ Parameters map[string]string }
	data, err := os.ReadFile(filepath.Join(repository, "examples/sam-local-env.json"))
	if err != nil || json.Unmarshal(data, &overrides) != nil {
		t.Fatal("cannot read the overrides: ", err)
	}
	tpl, estate, slack := renderSweeper(t, append([]string{"LinkDays=7"}, everyOption...)...), demo.Estate(time.Now()), slacksim.New()
	webhook := httptest.NewServer(slack)
	defer webhook.Close()
	estate.Parameters = append(estate.Parameters, &sim.Parameter{
		Account: demo.Platform, Region: demo.Region, Name: tpl.Parameters["SlackWebhookParameter"], Secure: true, Values: []string{webhook.URL + webhookPath},
	})
	server := sim.New(estate, quickly)
	endpoint := httptest.NewServer(server)
	defer endpoint.Close()
	functions := map[string]*function{}
	for _, name := range tpl.ofType("AWS::Lambda::Function") {
		f := newFunction(t, tpl.Resources[name], endpoint.URL, overrides.Parameters)
		functions[filepath.Base(f.binary)] = f
	}

	unsent, _ := filepath.Glob(filepath.Join(repository, "events", "*"))
	for _, sample := range []struct{ function, variant, reply string }{
		{"trigger", "", `"20260131T020000Z"`}, {"trigger", "", `"20260131T020000Z"`},
		{"trigger", "-classic", `"20260201T020000Z"`}, {"trigger", "-manual", `Z-`},
		{"plan-sweep", "", `"done":true,"batches":2`}, {"start-detection", "", `"next":"describe"`},
		{"describe-detection", "", `"next":"collect"`}, {"collect-drifts", "", `"next":"done"`},
		{"collect-drifts", "-summarize", `"status":"drifted"`}, {"collect-drifts", "-fail", `"next":"done"`},
		{"recheck", "", `{"batchItemFailures":[]}`}, {"recheck", "-queue", `[{"itemIdentifier":"malformed"}]`},
		{"watchdog", "", "hoursSinceLastSweep"}, {"watchdog", "-aborted", "{}"},
		{"notify-slack", "", "null"}, {"notify-slack", "-alarm", "null"},
		{"notify-owners", "", "null"}, {"notify-owners", "-retry", "null"}, {"open-report", "", `"statusCode":404`},
	} {
		name := filepath.Join(repository, "events", sample.function+sample.variant+".json")
		event, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		reply := functions[sample.function].mustInvoke(string(event))
		// Like the state machine, wait for as long as a step asks, and look again if it asks for that.
		for {
			var next struct{ WaitSeconds int }
			_ = json.Unmarshal([]byte(reply), &next)
			time.Sleep(time.Duration(next.WaitSeconds) * time.Second)
			if sample.function != "describe-detection" || !strings.Contains(reply, `"next":"describe"`) {
				break
			}
			reply = functions[sample.function].mustInvoke(string(event))
		}
		wantAll(t, "the reply to "+filepath.Base(name), reply, sample.reply)
		unsent = slices.DeleteFunc(unsent, func(other string) bool { return other == name })
	}
	if len(unsent) > 0 || len(server.Executions()) != 3 || len(server.Published()) != 2 || len(slack.Messages()) != 3 {
		t.Errorf("unsent: %v; %d executions, %d messages, %d posts", unsent, len(server.Executions()), len(server.Published()), len(slack.Messages()))
	}
}

func TestTheAWSCLISeesTheGuidesExample(t *testing.T) {
	t.Parallel()
	address := freeAddress()
	env := append(awsEnv(t, "http://"+address, "simulated"), "CANARY_SETTLE_SECONDS=0")
	if err := serve(t, address, env, &output{}, filepath.Join(binaries, "driftsweep"), "simulate", "--port", portOf(address), "--detection-time", "1s"); err != nil {
		t.Fatal(err)
	}
	cloudFormation := func(command string) string {
		t.Helper()
		return run(t, env, 0, tool(t, "aws"), append([]string{"cloudformation"}, strings.Fields(command)...)...)
	}
	const (
		set      = " --stack-set-name stack-set-drift-example"
		instance = " --stack-instance-account 111122223333 --stack-instance-region us-east-1"
	)
	wantAll(t, "the start", cloudFormation("detect-stack-set-drift --operation-id first"+set), `"OperationId": "first"`)
	eventually(t, "the operation", func() bool {
		return strings.Contains(cloudFormation("describe-stack-set-operation --operation-id first"+set), `"Status": "SUCCEEDED"`)
	})
	wantAll(t, "the StackSet", cloudFormation("describe-stack-set"+set),
		`"DriftDetectionStatus": "COMPLETED"`, `"TotalStackInstancesCount": 7`, `"DriftedStackInstancesCount": 2`, `"InSyncStackInstancesCount": 5`)
	if drifted := strings.Count(cloudFormation("list-stack-instances"+set), `"DriftStatus": "DRIFTED"`); drifted != 2 {
		t.Errorf("%d instances are drifted", drifted)
	}
	wantAll(t, "the instance", cloudFormation("describe-stack-instance"+set+instance), `"DriftStatus": "DRIFTED"`, `"LastOperationId": "first"`)

	saved := filepath.Join(t.TempDir(), "drifts.json")
	if err := os.WriteFile(saved, []byte(cloudFormation("list-stack-instance-resource-drifts --operation-id first"+set+instance)), 0o600); err != nil {
		t.Fatal(err)
	}
	wantAll(t, "the inspected drifts", run(t, env, 1, filepath.Join(binaries, "driftsweep"), "inspect", saved),
		"/DelaySeconds: 20 -> 120", "/RedrivePolicy/maxReceiveCount: 10 -> 12")
	if err := os.WriteFile(saved, []byte(cloudFormation("detect-stack-resource-drift --stack-name build-runners --logical-resource-id Runners")), 0o600); err != nil {
		t.Fatal(err)
	}
	wantAll(t, "the inspected resource", run(t, env, 1, filepath.Join(binaries, "driftsweep"), "inspect", saved), "/DesiredCapacity: 2 -> 5")
	wantAll(t, "the canary's output", run(t, env, 0, filepath.Join(repository, "deploy/canary.sh"), "--scan"), "PASSED")
}

func TestTheAWSCLIStopsAnOperation(t *testing.T) {
	t.Parallel()
	endpoint := httptest.NewServer(sim.New(demo.Estate(time.Now()), sim.Options{DetectionTime: time.Hour}))
	defer endpoint.Close()
	var last string
	for _, command := range []string{"detect-stack-set-drift", "stop-stack-set-operation", "describe-stack-set-operation"} {
		last = run(t, awsEnv(t, endpoint.URL, "simulated"), 0, tool(t, "aws"),
			"cloudformation", command, "--stack-set-name", "stack-set-drift-example", "--operation-id", "first")
	}
	wantAll(t, "the operation", last, `"Status": "STOPPING"`)
}
