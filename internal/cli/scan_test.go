package cli

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/slack"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/sim/slacksim"
)

func TestTheDemoShowsEverythingAndCallsNoAWS(t *testing.T) {
	d := newDesk(t)
	out := d.run("demo", "--format", "json").want(exitClean)
	report := out.report()
	for _, kind := range all.Checks.Kinds() {
		if !slices.ContainsFunc(report.Findings, func(f drift.Finding) bool { return f.Kind == kind }) {
			t.Errorf("no %s finding", kind)
		}
	}
	guide := map[drift.TargetStatus]int{}
	for _, target := range report.Targets {
		if target.StackSet == "stack-set-drift-example" {
			guide[target.Status]++
		}
	}
	if c := report.Counts; guide[drift.Drifted] != 2 || guide[drift.Clean] != 5 || min(c.New, c.Changed, c.Known, c.Resolved, c.Suppressed, c.Unchecked, c.Partial) == 0 {
		t.Errorf("the guide's example is %v; counts %+v", guide, c)
	}
	if len(d.server.Usage()) > 0 || strings.Contains(out.stdout, "example-token") || strings.Contains(out.stdout, ": null") {
		t.Errorf("the demo called %v, printed a secret, or has a null", d.server.Usage())
	}
	validateReport(t, out.stdout)

	for format, texts := range map[string][]string{
		"text":     {"/DelaySeconds: 20 -> 120", "/RedrivePolicy/maxReceiveCount: 10 -> 12", "Imported by: payments", "Likely changed by", "Could not be checked"},
		"markdown": {"DelaySeconds", "payments-Database"},
		"html":     {"<!doctype html>", "ModifySecurityGroupRules", "sessions.rules", "/staging/search/role-arn", "EnableLogFileValidation"},
	} {
		d.run("demo", "--format", format).want(exitClean, texts...)
	}
}

func TestTheDemosSlackMessageShowsEveryKindADependencyAndAnAttribution(t *testing.T) {
	report := newDesk(t).run("demo", "--format", "json").report()
	var published struct{ Lambda string }
	m := message.ForReport(report)
	if err := json.Unmarshal([]byte(m.Body), &published); err != nil {
		t.Fatal(err)
	}
	posted := slackBody(t, m.Subject, published.Lambda)
	for _, want := range []string{"differs from its StackSet", "unapplied setup change", "is missing", "has changed", "payments-Database", "Administrator/on-call"} {
		if !strings.Contains(posted, want) {
			t.Errorf("Slack's message lacks %q:\n%s", want, posted)
		}
	}
}

func slackBody(t *testing.T, subject, text string) string {
	t.Helper()
	received := slacksim.New()
	webhook := httptest.NewServer(received)
	defer webhook.Close()
	notifier := slack.Notifier{Log: slog.New(slog.DiscardHandler), Webhook: func(context.Context) (string, error) { return webhook.URL + "/services/T/B/x", nil }}
	event := events.SNSEvent{Records: []events.SNSEventRecord{{SNS: events.SNSEntity{Subject: subject, Message: text}}}}
	if err := notifier.Handle(context.Background(), event); err != nil {
		t.Fatal(err)
	}
	return string(received.Messages()[0])
}

func validateReport(t *testing.T, text string) {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(repository, "schemas", "report.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	report, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(report)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestScanExitCodes(t *testing.T) {
	d := newDesk(t)
	d.run("scan", "--stack", "artifacts").want(exitClean, "o drift detected")
	d.run("scan").want(exitFindings, "stack-set-drift-example")
	d.run("scan", "--fail-on", "HIGH").want(exitClean)
	d.run("scan", "--account", demo.Production, "--region", "eu-west-1").want(exitIncomplete, "Internal Failure")
	d.run("scan", "--account", demo.Sandbox).want(exitIncomplete, "cannot assume the role")
	d.run("scan", "--stack", "artifacts", "--stack", "typo").wantOneLine(`matches "typo"`)
}

func TestBadUsageIsRefusedBeforeAnyCall(t *testing.T) {
	d := newDesk(t)
	d.write("file", "")
	for want, args := range map[string][]string{
		"--format":           {"scan", "--format", "xml"},
		"--fail-on":          {"scan", "--fail-on", "dire"},
		"--notify":           {"scan", "--notify", "never"},
		"--skip-check":       {"scan", "--skip-check", "everything"},
		"12":                 {"scan", "--account", "1234"},
		"Mars":               {"scan", "--region", "Mars"},
		"[":                  {"scan", "--stack", "["},
		"longer than":        {"scan", "--timeout", "0s"},
		"SNS topic's ARN":    {"scan", "--topic", "alerts"},
		"is a file":          {"scan", "--state", "file"},
		"s3://BUCKET":        {"scan", "--state", "gs://bucket"},
		"absent.yaml":        {"scan", "--config", "absent.yaml"},
		"--account is empty": {"scan", "--account", ""},
		"--topic is empty":   {"scan", "--topic", ""},
		"zhs":                {"completion", "zhs"},
		"say why":            {"ignore", "f-1", "--reason", "…"},
		"unknown flag":       {"scan", "--stacks", "web"},
		"name one file":      {"inspect"},
		"config check":       {"config"},
		"--reason":           {"ignore", "f-1"},
		"in the past":        {"ignore", "f-1", "--reason", "x", "--until", "2020-01-01"},
	} {
		d.run(args...).wantOneLine(want)
	}
	if usage := d.server.Usage(); len(usage) > 0 {
		t.Errorf("calls were made: %v", usage)
	}
}

func TestAScanThatCannotBeginSaysWhatToDoInOneLine(t *testing.T) {
	d := newDesk(t)
	d.deny("cloudformation")
	d.run("scan").wantOneLine("cloudformation:ListStacks", "driftsweep doctor")
	d.server.Intercept(func(sim.Call) *sim.Fault { return &sim.Fault{Status: 403, Code: "ExpiredToken"} })
	d.run("scan").wantOneLine("expired", "sign in again")
	d.run("scan", "--profile", "absent").wantOneLine("absent")
	t.Setenv("AWS_REGION", "")
	d.run("scan").wantOneLine("--region", "AWS_REGION")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	d.run("scan", "--region", demo.Region).wantOneLine("no AWS credentials", "aws configure")
}

func TestASecondScanPublishesNothing(t *testing.T) {
	for _, state := range []string{"", "kept here", "s3://" + demo.Bucket + "/cli"} {
		d := newDesk(t)
		args := []string{"scan", "--org", "--topic", demo.Topic, "--format", "json", "--state", state}
		d.deny("sns")
		d.run(args...).want(exitCannotRun, "stay new", `"findings"`)
		d.deny()
		first := d.run(args...).want(exitFindings, "Published").report()
		second := d.run(args...).want(exitFindings, "nothing was published").report()
		if !first.Sweep.Baseline || first.Counts.New != first.Counts.Findings || second.Counts.Known != first.Counts.New || len(d.server.Published()) != 1 {
			t.Errorf("--state %q: %+v, then %+v, with %d messages", state, first.Counts, second.Counts, len(d.server.Published()))
		}
		where := []string{"--state", state, "--local"}
		d.run(append([]string{"report", "--format", "markdown"}, where...)...).want(exitClean, second.Sweep.ID)
		d.run(append([]string{"report", first.Sweep.ID}, where...)...).want(exitClean, first.Sweep.ID)
		d.run(append([]string{"report", "../absent"}, where...)...).wantOneLine("no report for sweep")
	}
}

func TestAScanThatCannotSaveStillPrintsItsFindings(t *testing.T) {
	d := newDesk(t)
	args := []string{"scan", "--stack", "build-runners", "--state", "s3://" + demo.Bucket}
	d.run(args...).want(exitFindings)
	d.deny("PutObject")
	d.run(args...).want(exitCannotRun, "/DesiredCapacity: 2 -> 5", "s3:PutObject")
}

func TestCtrlCStopsTheOperationsAndPrintsWhatThereIs(t *testing.T) {
	d := newDesk(t)
	d.slowStackSet()
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	d.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == "DescribeStackSetOperation" && d.server.Usage()["cloudformation:DescribeStackResourceDrifts"].Calls >= 3 {
			interrupt()
		}
		return nil
	})
	d.runUntil(ctx, "scan").want(exitFindings, "Runners", "the sweep was stopped")
	d.wantNothingRunning()
}

func TestTheTimeoutStopsTheOperations(t *testing.T) {
	d := newDesk(t)
	d.slowStackSet()
	d.run("scan", "--stack-set", "*", "--timeout", "5m").want(exitIncomplete, "deadline")
	d.wantNothingRunning()
}

func TestIgnoreAddsARuleThatTheNextScanApplies(t *testing.T) {
	d := newDesk(t)
	d.write(defaultConfig, "# Ask the platform team first.\npresets: [autoscaling] # noisy\n")
	report := d.run("scan", "--format", "json").want(exitFindings, "Using ./driftsweep.yaml").report()
	if len(report.Groups) != 1 || len(report.Findings) != 2 {
		t.Fatalf("groups: %+v", report.Groups)
	}
	d.run("ignore", report.Findings[0].ID, "--reason", "load test: don't revert").want(exitClean, "1 finding")
	if left := d.run("scan", "--format", "json").report().Findings; len(left) != 1 || left[0].ID != report.Findings[1].ID {
		t.Errorf("left: %+v", left)
	}
	d.run("ignore", report.Groups[0].ID, "--reason", "load test", "--until", "2999-01-01").want(exitClean)
	d.run("scan", "--verbose").want(exitClean, "load test: don't revert")
	d.run("config", "check").want(exitClean, "4 ignore rules")
	if text := d.read(defaultConfig); !strings.HasPrefix(text, "# Ask the platform team first.\npresets: [autoscaling] # noisy\n") {
		t.Errorf("the comments are gone:\n%s", text)
	}
	d.run("ignore", "f-0000", "--reason", "x").wantOneLine("no recent report", "not deployed")

	d.write(defaultConfig, "ignore:\n  - stak: web\n")
	d.run("config", "check").wantOneLine("driftsweep.yaml:2", "stak")
	d.run("ignore", report.Findings[0].ID, "--reason", "x").wantOneLine("driftsweep.yaml:2")
}

func TestInspect(t *testing.T) {
	d := newDesk(t)
	sample := filepath.Join(repository, "examples", "drifts.json")
	out := d.run("inspect", sample, "--format", "json").want(exitFindings)
	validateReport(t, out.stdout)
	d.write("report.json", out.stdout)
	d.run("ignore", out.report().Findings[0].ID, "--reason", "known", "--report", "report.json").want(exitClean)
	d.stdin = d.read(sample)
	if got, before := d.run("inspect", "-", "--format", "json").report(), out.report(); len(got.Findings) != len(before.Findings)-1 {
		t.Errorf("%d findings, after %d and one ignored", len(got.Findings), len(before.Findings))
	}
	if err := os.Remove(defaultConfig); err != nil {
		t.Fatal(err)
	}

	const row = `{"StackId":"arn:aws:cloudformation:us-east-1:111122223333:stack/web/1","LogicalResourceId":"Jobs","ResourceType":"AWS::SQS::Queue","StackResourceDriftStatus":`
	for input, code := range map[string]int{
		`{"StackResourceDrifts":[` + row + `"IN_SYNC"}]}`:                    exitClean,
		`{"StackResourceDrifts":[` + row + `"UNKNOWN"}]}`:                    exitIncomplete,
		`{"StackResourceDrifts":[` + row + `"IN_SYNC"}],"NextToken":"more"}`: exitIncomplete,
		`{"StackResourceDrift":` + row + `"DELETED"}}`:                       exitFindings,
		`{"StackResourceDrifts":[` + row + `"IN_SYNC"}],"NextToken":"more"}` +
			`{"StackResourceDrifts":[` + strings.Replace(row, "web", "api", 1) + `"IN_SYNC"}]}`: exitIncomplete,
		`{"Stacks":[]}`: exitCannotRun,
	} {
		d.stdin = input
		d.run("inspect", "-").want(code)
	}
	if entries, _ := os.ReadDir(os.Getenv("XDG_STATE_HOME")); len(entries) > 0 || len(d.server.Usage()) > 0 {
		t.Errorf("inspect left %v and called %v", entries, d.server.Usage())
	}
}

func TestAnIgnoreRuleDoesNotHideAWorseChangeOnTheSamePath(t *testing.T) {
	d := newDesk(t)
	attached := func(policy string) string {
		return `[{"StackId":"arn:aws:cloudformation:us-east-1:111122223333:stack/web/1","LogicalResourceId":"Role","ResourceType":"AWS::IAM::Role",
			"StackResourceDriftStatus":"MODIFIED","PropertyDifferences":[{"PropertyPath":"/ManagedPolicyArns/1","DifferenceType":"ADD",
			"ExpectedValue":"null","ActualValue":"arn:aws:iam::aws:policy/` + policy + `"}]}]`
	}
	for _, config := range []string{"", "# No rules yet.\n"} {
		d.write("driftsweep.yml", config)
		d.stdin = attached("AmazonS3ReadOnlyAccess")
		out := d.run("inspect", "-", "--format", "json").want(exitFindings)
		d.write("report.json", out.stdout)
		d.run("ignore", out.report().Findings[0].ID, "--reason", "reading is fine", "--report", "report.json").want(exitClean, "driftsweep.yml")
		d.run("inspect", "-").want(exitClean)
		d.stdin = attached("AdministratorAccess")
		d.run("inspect", "-").want(exitFindings, "CRITICAL")
	}
	for rule, want := range map[string]string{"type: 'SQS::Queue'": "AWS::SQS::Queue", "path: Properties.Tags": "as /Tags", "upTo: dire, stack: a": "critical"} {
		d.write("driftsweep.yml", "ignore:\n  - {"+rule+", reason: x}\n")
		d.run("config", "check").wantOneLine("driftsweep.yml:2", want)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	d := newDesk(t)
	d.run("version").want(exitClean, "driftsweep development")
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		d.run("completion", shell).want(exitClean, "driftsweep")
	}
	d.run("__complete", "scan", "--format", "").want(exitClean, "markdown")
}
