package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

var cdkOut = filepath.Join(repository, "internal/cfn/assembly/testdata/cdk.out")

// swept is a deployment that has had its first night, under the given config file.
func swept(t *testing.T, config string) *desk {
	d := newDesk(t).deploy()
	d.deployConfig(config)
	settings := deployedSettings
	settings.Scope = drift.Scope{Accounts: []string{demo.Platform, demo.Production, demo.Staging}}
	d.finish(sweep.ScheduledID(d.clock.Now()), settings)
	return d
}

func (d *desk) deployConfig(text string) {
	if _, err := d.engine().Store.Put(d.Context(), sweep.ConfigKey, []byte(text), store.Any); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) gate(args ...string) result {
	return d.run(append([]string{"scan", "--deployment", "driftsweep"}, args...)...)
}

// calls records the actions called from now on.
func (d *desk) calls() func() []string {
	var mu sync.Mutex
	var actions []string
	d.server.Intercept(func(call sim.Call) *sim.Fault {
		mu.Lock()
		defer mu.Unlock()
		actions = append(actions, call.Action)
		return nil
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Compact(slices.Sorted(slices.Values(actions)))
	}
}

func (d *desk) setLive(stack, resource, live string) {
	d.server.Edit(func(e *sim.Estate) { e.Stack(stack).Resource(resource).Live = live })
}

func TestAGateFailsOnlyOnWhatTheDeploymentsRecordLacks(t *testing.T) {
	d := swept(t, "")
	runners := []string{"--stack", "build-runners", "--only-new"}
	d.gate("--stack", "build-runners").want(exitFindings, "known")
	d.gate(runners...).want(exitClean, "Passed with 1 finding open, because of --only-new")
	// A hidden value is compared under the deployment's key.
	d.gate("--stack", "payments", "--account", demo.Production, "--only-new").want(exitClean, "GATEWAY_TOKEN")

	d.setLive("build-runners", "Runners", `{"MinSize":1,"MaxSize":8,"DesiredCapacity":7}`)
	d.setLive("artifacts", "Artifacts", `{"VersioningConfiguration":{"Status":"Suspended"}}`)
	called := d.calls()
	for range 2 {
		d.gate(runners...).want(exitFindings, "1 changed")
		d.gate("--stack", "artifacts", "--only-new").want(exitFindings, "1 new")
	}
	d.gate(append(runners, "--fail-on", "high")...).want(exitClean)
	d.gate("--stack", "artifacts", "--fail-on", "none").want(exitClean, "because of --fail-on none")
	d.setLive("build-runners", "Runners", "")
	d.gate(runners...).want(exitClean, "1 resolved")
	if r := d.gate("--format", "json").report(); r.Sweep.Baseline || r.Sweep.Location+r.Sweep.Link != "" || r.Counts.Known == 0 {
		t.Errorf("a gate on everything gave %+v and %+v", r.Sweep, r.Counts)
	}
	for _, action := range []string{"PutObject", "Publish", "DetectStackSetDrift"} {
		if slices.Contains(called(), action) {
			t.Errorf("a gate called %s", action)
		}
	}
	if entries, _ := os.ReadDir(os.Getenv("XDG_STATE_HOME")); len(entries) > 0 {
		t.Errorf("a gate wrote %v", entries)
	}
}

func TestAGateComparesWithTheDeployedSnapshotsAndLeavesThem(t *testing.T) {
	d := swept(t, "")
	payments := []string{"--stack", "payments", "--account", demo.Production, "--only-new", "--format", "csv"}
	d.gate(payments...).want(exitClean)
	d.server.Edit(func(e *sim.Estate) {
		e.Stack("payments-Database-1K2J3H4G5F6D").Resource("Ledger").Undeclared = `{"PubliclyAccessible":true,"BackupRetentionPeriod":1}`
	})
	for range 2 {
		d.gate(payments...).want(exitFindings, ",undeclared-change,", "/BackupRetentionPeriod: 7 -> 1")
	}
}

func TestWhatAGateFoundCanBeAcceptedInTheDeployment(t *testing.T) {
	d := swept(t, "")
	d.setLive("payments", "Api", `{"MemorySize":512,"Environment":{"Variables":{"GATEWAY_TOKEN":"another"}}}`)
	payments := []string{"--stack", "payments", "--account", demo.Production}
	d.gate(append(payments, "--save", "json=report.json")...).want(exitFindings, "1 changed")
	d.accept("--all").want(exitClean)
	d.deployConfig(d.read(defaultConfig))
	d.gate(payments...).want(exitClean)
}

func TestAGateGoesByTheDeployedRules(t *testing.T) {
	d := swept(t, "presets: autoscaling")
	d.write(defaultConfig, "not even: valid")
	d.gate("--stack", "build-runners").want(exitClean)
	d.deployConfig("presets: autoscaling\nignore: [{stack: '*'}]")
	d.gate("--stack", "payments", "--account", demo.Production).want(exitFindings, "deployed config file is not valid")

	d.write(defaultConfig, "")
	d.deployConfig("presets: autoscaling")
	t.Setenv("DRIFTSWEEP_DEPLOYMENT", "driftsweep")
	d.run("scan", "--stack", "build-runners").want(exitFindings)

	var arn string
	d.server.Edit(func(e *sim.Estate) { arn = e.Stack("driftsweep").ID() })
	t.Setenv("AWS_REGION", "eu-west-1")
	d.gate("--stack", "build-runners").wantOneLine("no stack \"driftsweep\" in eu-west-1", "ARN")
	d.run("scan", "--deployment", arn, "--stack", "build-runners", "--region", demo.Region).want(exitClean)
}

func TestAGateNeverPassesWhatItCouldNotCheck(t *testing.T) {
	d := swept(t, "")
	lenient := []string{"--only-new", "--allow-missing", "--fail-on", "none", "--stack", "build-runners"}
	d.gate(append(lenient, "--account", demo.Sandbox)...).want(exitIncomplete, "cannot assume")
	d.deny("DetectStackDrift")
	d.gate(lenient...).want(exitIncomplete)
	d.deny("DescribeStacks", "ListStacks")
	d.run(append([]string{"scan"}, lenient...)...).want(exitCannotRun, "not allowed")
	d.deny("s3")
	d.gate(lenient...).wantOneLine("s3:GetObject")
}

func TestAllowMissing(t *testing.T) {
	d := newDesk(t).deploy()
	d.gate("--stack", "next").wantOneLine(`"next"`, "--allow-missing")
	d.gate("--stack", "next", "--allow-missing").want(exitClean, "Nothing to check", `"next" yet`, "no sweep yet")
	d.run("scan", "--stack", "next-*", "--stack-set", "later", "--stack", "build-runners", "--allow-missing").want(exitFindings, `"next-*", "later" yet`)

	// With a glob the stacks are listed, and a list can be short.
	d.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == "ListStacks" {
			return &sim.Fault{Omit: 1}
		}
		return nil
	})
	var names []string
	d.server.Edit(func(e *sim.Estate) {
		for _, s := range e.Stacks {
			if s.Account == demo.Platform && s.Region == demo.Region {
				names = append(names, "--stack", s.Name)
			}
		}
	})
	d.gate(append(names, "--stack", "next-*", "--allow-missing", "--fail-on", "none")...).want(exitIncomplete, "list left out")
}

func TestAnAppsStacksAreCheckedWhereTheyBelong(t *testing.T) {
	d := swept(t, "")
	d.server.Edit(func(e *sim.Estate) {
		// These have the names of the app's stacks, in its other accounts and Regions.
		e.AddStack(&sim.Stack{Account: demo.Production, Region: demo.Region, Name: "orders"})
		e.AddStack(&sim.Stack{Account: demo.Production, Region: "eu-west-1", Name: "payments"})
		e.Stack("payments-Database-1K2J3H4G5F6D").Resource("Ledger").Deleted = true
	})
	if err := os.CopyFS("cdk.out", os.DirFS(cdkOut)); err != nil {
		t.Fatal(err)
	}
	targets := func(r result) (names []string) {
		for _, target := range r.report().Targets {
			names = append(names, target.Account[:4]+"/"+target.Stack)
		}
		return names
	}
	d.gate("--app", "cdk.out").wantOneLine("444455556666/eu-west-1/Prod-Europe-Reports", "--allow-missing")
	want := []string{"1111/build-runners", "4444/payments", "4444/payments-Database-1K2J3H4G5F6D", "7777/orders"}
	for _, run := range []func(...string) result{d.gate, func(args ...string) result { return d.run(append([]string{"scan"}, args...)...) }} {
		out := run("--app", "cdk.out", "--allow-missing", "--only-new", "--format", "json", "--save", "sarif=drift.sarif").want(exitFindings)
		if got := targets(out); !slices.Equal(got, want) {
			t.Errorf("checked %v", got)
		}
		sarif := strings.Join(strings.Fields(d.read("drift.sarif")), "")
		for _, file := range []string{"ProdPaymentsCFE40DF8", "ProdPaymentsDatabaseC5C7FA70.nested"} {
			if !strings.Contains(sarif, `"cdk.out/assembly-Prod/`+file+`.template.json"},"region":{"startLine":3}`) {
				t.Errorf("no result is at line 3 of %s: %s", file, sarif)
			}
		}
	}
	for want, flags := range map[string][]string{
		"7777/orders":        {"--stack", "Staging/*"},
		"1111/build-runners": {"--exclude", "Prod/*", "--exclude", "orders"},
		"4444/payments 4444/payments-Database-1K2J3H4G5F6D": {"--account", demo.Production, "--region", demo.Region, "--allow-missing"},
	} {
		if got := targets(d.gate(append(flags, "--app", "cdk.out", "--format", "json")...)); strings.Join(got, " ") != want {
			t.Errorf("%v checked %v", flags, got)
		}
	}
	d.gate("--app", "cdk.out", "--stack", "Prd/*", "--allow-missing").wantOneLine(`no stack of the app matches "Prd/*"`, "Prod/Payments")
	d.gate("--app", "cdk.out", "--exclude", "*").wantOneLine("none of the stacks")
	d.gate("--app", ".").wantOneLine("cdk synth")
}

func TestAGatesBadFlagsAreRefusedBeforeAnyCall(t *testing.T) {
	d := newDesk(t).deploy()
	called := d.calls()
	for want, args := range map[string][]string{
		"leave out --topic": {"--topic", demo.Topic}, "leave out --state": {"--state", "x"}, "leave out --config": {"--config", "x"},
		"leave out --org": {"--app", cdkOut, "--org"}, "--app is empty": {"--app", ""}, "--deployment is empty": {"--deployment", ""},
		"or none": {"--fail-on", "never"}, "as in sarif=": {"--save", "sarif"}, "not a format": {"--save", "pdf=x"},
		"--save: ": {"--save", "csv=no/such/x"}, "--template: ": {"--template", "web=none.yaml"},
	} {
		d.gate(args...).wantOneLine(want)
	}
	if len(called()) > 0 {
		t.Errorf("called %v", called())
	}
}

func TestOnlyNewWithoutADeploymentGoesByEarlierScans(t *testing.T) {
	d := newDesk(t)
	d.write("t.yaml", "Description: x\nResources:\n  Runners: {Type: AWS::AutoScaling::AutoScalingGroup}\n")
	d.run("scan", "--stack", "build-runners", "--only-new").want(exitFindings)
	d.run("scan", "--stack", "build-runners", "--only-new", "--format", "csv").want(exitClean, ",known,low,modified,,'"+demo.Platform)
	d.run("report", "--local", "--format", "sarif", "--template", "t.yaml").want(exitClean, `"uri": "t.yaml"`, `"startLine": 3`, `"unchanged"`)
}
