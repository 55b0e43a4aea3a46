//go:build verify

package workflow

import (
	"bytes"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

const gateRole = "GateRole"

func renderGate(t testing.TB, checksOwnAccount string) template {
	return render(t, "deploy/gate-role.yaml", demo.Platform, "BucketName="+demo.Bucket, "GitHubSubject=repo:example/shop:*", "CheckOwnAccount="+checksOwnAccount)
}

// sweptOnce serves the demo with a deployment whose bucket holds one sweep.
func sweptOnce(t *testing.T) (server *sim.Server, endpoint string) {
	e := demo.Estate(time.Now())
	e.AddStack(&sim.Stack{Account: demo.Platform, Region: demo.Region, Name: "driftsweep", Outputs: []sim.Output{
		{Key: "BucketName", Value: demo.Bucket}, {Key: "TopicArn", Value: demo.Topic}, {Key: "StateMachineArn", Value: demo.StateMachine},
	}})
	server = sim.New(e, sim.Options{DetectionTime: 200 * time.Millisecond, Unlimited: true})
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	run(t, awsEnv(t, listener.URL, "operator"), 1, filepath.Join(binaries, "driftsweep"), "scan", "--state", "s3://"+demo.Bucket,
		"--account", demo.Platform+","+demo.Production, "--stack", "build-runners", "--stack", "payments")
	return server, listener.URL
}

func TestTheGateRoleIsEnoughAndNoMore(t *testing.T) {
	t.Parallel()
	server, endpoint := sweptOnce(t)
	member := renderMember(t, "false")
	trusted := member.Resources[memberRole].Properties.AssumeRolePolicyDocument.Statement[0].Condition["ArnLike"]["aws:PrincipalArn"]
	for checksOwnAccount, scope := range map[string][]string{
		"false": {"--account", demo.Production, "--stack", "payments", "--stack", "invoices", "--stack", "network", "--stack", "next"},
		"true":  {"--app", filepath.Join(repository, "internal/cfn/assembly/testdata/cdk.out")},
	} {
		gate, granted, used := renderGate(t, checksOwnAccount), roles{}, &ledger{}
		granted.add(gate)
		granted.add(member)
		if !trusted.match(gate.Outputs["RoleArn"]) {
			t.Errorf("the member role does not trust %s", gate.Outputs["RoleArn"])
		}
		server.Intercept(func(call sim.Call) *sim.Fault {
			for _, a := range accessesOf(map[bool]string{true: memberRole, false: gateRole}[call.Role != ""], call) {
				if used.record(a); !granted.allow(a) {
					t.Errorf("%s may not %s on %s", a.role, a.action, a.resource)
					return sim.Denied(call)
				}
			}
			return nil
		})
		run(t, awsEnv(t, endpoint, gateRole), 0, filepath.Join(binaries, "driftsweep"),
			append([]string{"scan", "--deployment", "driftsweep", "--allow-missing", "--fail-on", "none"}, scope...)...)

		for _, s := range gate.Resources[gateRole].Properties.Policies[0].PolicyDocument.Statement {
			for _, resource := range s.Resource {
				// S3 checks ListBucket itself, when an object is missing.
				if !s.Action.match("s3:ListBucket") && !slices.ContainsFunc(used.calls, func(a access) bool {
					return a.role == gateRole && s.Action.match(a.action) && list{resource}.match(a.resource)
				}) {
					t.Errorf("the gate may %v on %s, and never does", s.Action, resource)
				}
			}
		}
		bucket := "arn:aws:s3:::" + demo.Bucket
		for _, call := range [][2]string{
			{"s3:PutObject", bucket + "/state/findings.json"}, {"s3:GetObject", bucket + "/reports/1.json"}, {"s3:GetObject", "arn:aws:s3:::other/state/1"},
			{"sns:Publish", demo.Topic}, {"states:StartExecution", demo.StateMachine}, {"cloudformation:DetectStackSetDrift", "*"},
		} {
			if granted.allow(access{role: gateRole, action: call[0], resource: call[1]}) {
				t.Errorf("the gate may %s on %s", call[0], call[1])
			}
		}
	}
}

func TestTheGateIsDeniedTheSameDataAsAMember(t *testing.T) {
	t.Parallel()
	denials := func(tpl template, role string) []statement {
		granted := roles{}
		granted.add(tpl)
		return slices.DeleteFunc(granted[role], func(s statement) bool {
			return s.Effect != "Deny" || s.Action.match("s3:GetObject") || s.Action.match("cloudformation:DetectStackSetDrift")
		})
	}
	member := denials(renderMember(t, "true"), memberRole)
	if diff := cmp.Diff(member, denials(renderGate(t, "true"), gateRole), cmp.AllowUnexported(statement{})); diff != "" || len(member) == 0 {
		t.Errorf("the denials differ (-member-role.yaml +gate-role.yaml):\n%s", diff)
	}
}

// job is what a runner has once the action's last step has ended.
type job struct {
	dir, summary string
	outputs      map[string]string
	// commands are the lines of the log that the runner would obey.
	commands []string
}

// runAction plays the runner for action.yml's last step, with the CLI that the tests have built.
func runAction(t *testing.T, endpoint string, wantCode int, inputs map[string]string) job {
	t.Helper()
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	data, err := os.ReadFile(filepath.Join(repository, "action.yml"))
	if err != nil || yaml.Unmarshal(data, &action) != nil {
		t.Fatal("action.yml cannot be read", err)
	}
	j := job{dir: t.TempDir(), outputs: map[string]string{}}
	var cmd *exec.Cmd
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is pasted into the script %q", step.Run)
		}
		cmd = exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		for name, expression := range step.Env {
			input := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
			value, given := inputs[input]
			if !given {
				value = action.Inputs[input].Default
			}
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Dir, cmd.Env = j.dir, slices.Concat(cmd.Env, awsEnv(t, endpoint, "operator"), []string{
		"GITHUB_ACTION_PATH=" + repository, "RUNNER_TEMP=" + j.dir, "GITHUB_OUTPUT=" + j.dir + "/outputs", "GITHUB_STEP_SUMMARY=" + j.dir + "/summary",
	})
	_ = os.WriteFile(filepath.Join(j.dir, "my app,1.yaml"), []byte("Resources:\n  Other: {}\n  Runners: {}\n"), 0o600)
	log, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("exit %d, want %d\n%s", cmd.ProcessState.ExitCode(), wantCode, log)
	}
	resume := ""
	for line := range strings.SplitSeq(string(log), "\n") {
		token, stops := strings.CutPrefix(line, "::stop-commands::")
		switch {
		case resume != "":
			resume = map[bool]string{false: resume}[line == resume]
		case stops:
			resume = "::" + token + "::"
		case line != "":
			j.commands = append(j.commands, line)
		}
	}
	summary, _ := os.ReadFile(j.dir + "/summary")
	written, _ := os.ReadFile(j.dir + "/outputs")
	for name, output := range action.Outputs {
		from := strings.TrimSuffix(strings.TrimPrefix(output.Value, "${{ steps.gate.outputs."), " }}")
		if found := regexp.MustCompile("(?m)^" + regexp.QuoteMeta(from) + "=(.*)$").FindSubmatch(written); found != nil {
			j.outputs[name] = string(bytes.TrimSpace(found[1]))
		}
	}
	j.summary = string(summary)
	return j
}

func (j job) want(t *testing.T, outputs string, commands ...string) {
	t.Helper()
	got := strings.Join([]string{j.outputs["result"], j.outputs["exit-code"], j.outputs["findings"], j.outputs["new"], j.outputs["unchecked"]}, " ")
	if strings.TrimSpace(got) != outputs || !slices.EqualFunc(j.commands, commands, strings.HasPrefix) {
		t.Errorf("outputs %q, want %q; commands\n%s", got, outputs, strings.Join(j.commands, "\n"))
	}
}

func TestTheAction(t *testing.T) {
	t.Parallel()
	server, endpoint := sweptOnce(t)
	inputs := map[string]string{"deployment": "driftsweep", "stacks": "build-runners\r\n\n  next \n", "only-new": "true", "allow-missing": "true", "templates": "my app,1.yaml"}
	j := runAction(t, endpoint, 0, inputs)
	j.want(t, "passed 0 1 0 0", "::notice file=my app%2C1.yaml,line=3,title=Drift%3A modified/low::Runners")
	wantAll(t, "the summary", j.summary, "## ", "DesiredCapacity")
	for _, name := range []string{"report", "sarif"} {
		if _, err := os.Stat(j.outputs[name]); err != nil {
			t.Errorf("the output %s: %v", name, err)
		}
	}

	server.Edit(func(e *sim.Estate) {
		e.Stack("build-runners").Resource("Runners").Live = `{"MinSize":1,"MaxSize":"##[warning]{1}%0A","DesiredCapacity":2}`
	})
	j = runAction(t, endpoint, 1, inputs)
	j.want(t, "drift 1 1 1 0", "::error file=my app%2C1.yaml,line=3,")
	if strings.Contains(j.commands[0], "{1}%0A") {
		t.Errorf("a value is not escaped: %s", j.commands[0])
	}
	runAction(t, endpoint, 3, map[string]string{"stacks": "build-runners", "accounts": demo.Platform + "\n" + demo.Sandbox, "fail-on": "none"}).
		want(t, "incomplete 3 1 1 1", "::error title=Drift%3A not-checked::", "::notice title=")

	j = runAction(t, endpoint, 2, map[string]string{"stacks": "$(touch a) `touch b`\"; touch c #\n--help\n::warning::x"})
	j.want(t, "error 2", "::error title=driftsweep could not run::")
	wantAll(t, "the summary", j.summary, "could not run", "$(touch a)")
	if made, _ := filepath.Glob(j.dir + "/[abc]"); len(made) > 0 {
		t.Errorf("an input was run: %v", made)
	}
}
