//go:build verify

package workflow

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"driftsweep/internal/sim/demo"
	"driftsweep/internal/sweep"
)

// template is a template as deployed, reduced to the properties that the tests read.
type template struct {
	Parameters, Outputs map[string]string
	Resources           map[string]resource
	// Documents has each resource's properties whole. Processed is the template after its transform, as GetTemplate gives it.
	Documents map[string]json.RawMessage
	Processed json.RawMessage
}

type resource struct {
	Type, DeletionPolicy, PhysicalID string
	Properties                       struct {
		Code                         struct{ S3Key string }
		DefinitionS3Location         struct{ Key string }
		DefinitionSubstitutions      map[string]string
		Environment                  struct{ Variables map[string]string }
		MemorySize, Timeout          json.Number
		Role, RoleArn                string
		Target                       struct{ Arn, Input, RoleArn string }
		EventPattern                 struct{ Detail struct{ Status []string } }
		TopicArn, Protocol, Endpoint string
		KmsMasterKeyID               string

		Path, RoleName, PermissionsBoundary                 string
		ManagedPolicyArns, Roles                            []string
		Policies                                            []struct{ PolicyDocument policy }
		PolicyDocument, KeyPolicy, AssumeRolePolicyDocument policy

		Name, FunctionName, BucketName, TopicName, QueueName, StateMachineName, AlarmName, LogGroupName string
		ReservedConcurrentExecutions                                                                    *int
	}
}

func render(t testing.TB, name, account string, parameters ...string) template {
	t.Helper()
	args := append([]string{filepath.Join(repository, "scripts/render_template.py"), filepath.Join(repository, name), account, demo.Region}, parameters...)
	var rendered template
	if err := json.Unmarshal([]byte(run(t, awsEnv(t, "http://127.0.0.1:1", "none"), 0, tool(t, "python"), args...)), &rendered); err != nil {
		t.Fatal(err)
	}
	return rendered
}

func renderSweeper(t testing.TB, parameters ...string) template {
	t.Helper()
	return render(t, "template.yaml", demo.Platform, append([]string{"Email=team@example.com"}, parameters...)...)
}

func (tpl template) ofType(resourceType string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tpl.Resources)), func(name string) bool { return tpl.Resources[name].Type != resourceType })
}

// lastPart is the logical id at the end of a made-up ARN.
func lastPart(arn string) string { return arn[strings.LastIndexAny(arn, ":/")+1:] }

const boundary = "arn:aws:iam::111122223333:policy/boundary"

var everyOption = []string{
	"SlackWebhookParameter=/driftsweep/slack", "SlackWorkspaceId=T012345", "SlackChannelId=C012345", "PermissionsBoundary=" + boundary,
	"Recheck=true", "OrganizationId=o-a1b2c3d4e5",
}

// Rendering fails on a dependency cycle, or on a reference to a resource that is switched off.
func TestEachOptionOnAndOff(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		parameters      []string
		present, absent []string
	}{
		{nil, []string{"EmailSubscription", "TopicKey"}, []string{"NotifySlackFunction", "AmazonQChannel", "OpenReportFunctionUrl"}},
		{[]string{"LinkDays=7", "SecurityHub=true", "PermissionsBoundary=" + boundary}, []string{"OpenReportFunctionUrl", "NotifyOwnersFunctionTopic"}, nil},
		{[]string{"Email=", "EncryptTopic=false"}, nil, []string{"EmailSubscription", "TopicKey"}},
		{everyOption[:1], []string{"NotifySlackFunction", "NotifySlackFunctionTopic"}, []string{"AmazonQChannel"}},
		{everyOption[1:3], []string{"AmazonQChannel"}, []string{"NotifySlackFunction"}},
		{append([]string{"EncryptTopic=false"}, everyOption...), []string{"AmazonQChannel", "NotifySlackFunction"}, []string{"TopicKey"}},
	} {
		tpl := renderSweeper(t, test.parameters...)
		for _, name := range slices.Concat(test.present, test.absent) {
			if _, created := tpl.Resources[name]; created != slices.Contains(test.present, name) {
				t.Errorf("%v: %s is created: %v", test.parameters, name, created)
			}
		}
		for _, name := range tpl.ofType("AWS::IAM::Role") {
			if got := tpl.Resources[name].Properties.PermissionsBoundary; got != tpl.Parameters["PermissionsBoundary"] {
				t.Errorf("%v: %s has the boundary %q", test.parameters, name, got)
			}
		}
	}
}

func TestTwoDeploymentsFitInOneAccountAndLeaveTheirBuckets(t *testing.T) {
	t.Parallel()
	tpl := renderSweeper(t, everyOption...)
	for name, r := range tpl.Resources {
		p := r.Properties
		fixed := p.Name + p.BucketName + p.TopicName + p.QueueName + p.StateMachineName + p.AlarmName + p.LogGroupName
		switch r.Type {
		case "AWS::IAM::Role":
			fixed += p.RoleName
		case "AWS::Lambda::Function":
			fixed += p.FunctionName
		}
		// The renderer's stack is called driftsweep, and its id is all zeros.
		ownName := strings.HasPrefix(fixed, "/driftsweep/driftsweep/") || strings.HasSuffix(fixed, "-000000000000") && len(fixed) <= 64
		if fixed != "" && !ownName || p.ReservedConcurrentExecutions != nil {
			t.Errorf("%s has the fixed name %q, or reserves concurrency", name, fixed)
		}
		if retained := r.DeletionPolicy != ""; retained != strings.HasPrefix(r.Type, "AWS::S3::") {
			t.Errorf("%s has the deletion policy %q", name, r.DeletionPolicy)
		}
	}
}

func TestTheLongestParametersFitLambdasEnvironment(t *testing.T) {
	t.Parallel()
	var source struct {
		Parameters map[string]struct {
			MaxLength int `yaml:"MaxLength"`
		} `yaml:"Parameters"`
	}
	data, err := os.ReadFile(filepath.Join(repository, "template.yaml"))
	if err != nil || yaml.Unmarshal(data, &source) != nil {
		t.Fatal("cannot read the template: ", err)
	}
	longest := []string{"MemberRoleName=" + strings.Repeat("r", 64)}
	for name, parameter := range source.Parameters {
		if parameter.MaxLength > 0 {
			longest = append(longest, name+"="+strings.Repeat("x", parameter.MaxLength))
		}
	}
	variables, _ := json.Marshal(renderSweeper(t, longest...).Resources["PlanSweepFunction"].Properties.Environment.Variables)
	const longestStackAndBucketNames = 128 + 63
	if size := len(variables) + longestStackAndBucketNames; size > 4096 || len(longest) < 8 {
		t.Errorf("the environment can be %d bytes, from %d long parameters", size, len(longest))
	}
}

func TestEveryParameterIsGroupedAndLabelledAndOnlyTheEmailIsNeeded(t *testing.T) {
	t.Parallel()
	var source struct {
		Parameters map[string]struct{ Default any }
		Metadata   map[string]struct {
			ParameterGroups []struct{ Parameters []string }
			ParameterLabels map[string]struct{ Default string }
		}
	}
	if err := json.Unmarshal(renderSweeper(t).Processed, &source); err != nil {
		t.Fatal(err)
	}
	form := source.Metadata["AWS::CloudFormation::Interface"]
	var grouped []string
	for _, group := range form.ParameterGroups {
		grouped = append(grouped, group.Parameters...)
	}
	for name, parameter := range source.Parameters {
		if !slices.Contains(grouped, name) || form.ParameterLabels[name].Default == "" || (parameter.Default == nil) != (name == "Email") {
			t.Errorf("%s lacks a group or a label, or has the default %v", name, parameter.Default)
		}
	}
}

func TestTheBenchmarksDefaultsAreTheTemplates(t *testing.T) {
	t.Parallel()
	if p := renderSweeper(t).Parameters; p["ConcurrentBatches"] != "0" || p["ConcurrentAccounts"] != strconv.Itoa(sweep.DefaultConcurrentAccounts) {
		t.Errorf("the defaults are %v", p)
	}
}

type state struct {
	Type          string
	Retry, Catch  []struct{ ErrorEquals []string }
	ItemProcessor struct{ States map[string]state }
}

func TestEveryTaskRetriesAndCatches(t *testing.T) {
	t.Parallel()
	var definition struct{ States map[string]state }
	data, err := os.ReadFile(filepath.Join(repository, "statemachine/sweep.asl.json"))
	if err != nil || json.Unmarshal(data, &definition) != nil {
		t.Fatal("cannot read the definition: ", err)
	}
	maps.Copy(definition.States, definition.States["CheckBatches"].ItemProcessor.States)
	for name, s := range definition.States {
		if (s.Type == "Task" || s.Type == "Map") && (len(s.Retry) == 0 || len(s.Catch) == 0 || s.Catch[len(s.Catch)-1].ErrorEquals[0] != "States.ALL") {
			t.Errorf("%s lacks a Retry, or a last Catch for States.ALL", name)
		}
	}
}
