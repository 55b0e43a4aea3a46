//go:build verify

package workflow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	cfn "driftsweep/internal/cfn/template"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// inMoto matches the signatures of calls to the services that hold access.
var inMoto = regexp.MustCompile(`/(iam|ec2|s3|sqs|sns|kms|lambda|route53)/aws4_request`)

// motoAccount is an account whose resources are in moto, and whose stack is in the simulator, which calls it in sync.
type motoAccount struct {
	*testing.T
	env    []string
	server *sim.Server
	state  string
}

func newMotoAccount(t *testing.T) *motoAccount {
	address, log := freeAddress(), &output{}
	env := append(awsEnv(t, "http://"+address, "simulated"), "MOTO_IAM_LOAD_MANAGED_POLICIES=true")
	if err := serve(t, address, env, log, tool(t, "moto_server"), "-H", "127.0.0.1", "-p", portOf(address)); err != nil {
		t.Fatal(err)
	}
	moto := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := sim.New(&sim.Estate{Home: "123456789012"}, sim.Options{DetectionTime: 1})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if inMoto.MatchString(r.Header.Get("Authorization")) {
			moto.ServeHTTP(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return &motoAccount{t, awsEnv(t, front.URL, "simulated"), server, t.TempDir()}
}

func (a *motoAccount) shell(commands ...string) string {
	a.Helper()
	prelude := []string{"set -e", `aws() { command aws --endpoint-url "$AWS_ENDPOINT_URL" "$@"; }`}
	return run(a, a.env, 0, "sh", "-c", strings.Join(append(prelude, commands...), "\n"))
}

// deploy gives the simulator the stack, with the ids that moto gave its resources.
func (a *motoAccount) deploy(ids string) {
	body, err := os.ReadFile("testdata/access.yaml")
	if err != nil {
		a.Fatal(err)
	}
	parsed, err := cfn.Parse(string(body))
	if err != nil {
		a.Fatal(err)
	}
	stack := &sim.Stack{Account: "123456789012", Region: demo.Region, Name: "app", Template: string(body)}
	for pair := range strings.FieldsSeq(ids) {
		logicalID, physicalID, _ := strings.Cut(pair, "=")
		stack.Resources = append(stack.Resources, &sim.Resource{LogicalID: logicalID, PhysicalID: physicalID, Type: parsed.Get("Resources", logicalID, "Type").Value()})
	}
	a.server.Edit(func(e *sim.Estate) { e.AddStack(stack) })
}

func (a *motoAccount) scan(wantCode int) (report drift.Report) {
	a.Helper()
	out := run(a, a.env, wantCode, filepath.Join(binaries, "driftsweep"), "scan", "--state", a.state, "--format", "json", "--skip-check", "attribution")
	if err := json.Unmarshal([]byte(out), &report); err != nil || !report.Sweep.Complete {
		a.Fatalf("%v\n%s", err, out)
	}
	return report
}

func TestAccessChangedInMotoIsReportedAndUndoneByItsOwnCommands(t *testing.T) {
	t.Parallel()
	a := newMotoAccount(t)
	script := ". '" + filepath.Join(repository, "internal/e2e/workflow/testdata/access.sh") + "'"
	ids := a.shell(script, "create")
	a.deploy(ids)
	a.scan(0)

	a.shell(script, ids, "change")
	var got, commands []string
	report := a.scan(1)
	for _, f := range report.Findings {
		for _, d := range f.Differences {
			got = append(got, fmt.Sprint(f.LogicalID, " ", d.Type, " ", d.Path, " ", d.Severity))
		}
		commands = append(commands, f.NextSteps[0].Commands...)
	}
	if diff := cmp.Diff([]string{
		"Role ADD /ManagedPolicyArns critical", "Role ADD /Policies/read-secrets high", "RoleDefaultPolicy ADD /Policies/default/Statement critical",
		"Bounded REMOVE /PermissionsBoundary high", "Bounded REMOVE /ManagedPolicyArns medium", "Bounded REMOVE /Policies/own medium",
		"Shared NOT_EQUAL /PolicyDocument/Statement high", "User REMOVE /Groups medium", "User ADD /Policies/extra high", "Readers ADD /Users high",
		"BucketPolicy ADD /PolicyDocument/Statement critical", "BareBucket ADD /PolicyDocument/Statement high",
		"QueuePolicy NOT_EQUAL /PolicyDocument/Statement critical", "BareQueue ADD /PolicyDocument/Statement high",
		"Topic ADD /PolicyDocument/Statement high", "Key ADD /KeyPolicy/Statement critical",
		"Group ADD /SecurityGroupIngress critical", "Rule REMOVE /SecurityGroupIngress medium", "Closed ADD /SecurityGroupEgress medium",
		"Function ADD /Permissions critical", "Function ADD /Url critical", "Permission REMOVE /Permissions medium", "PrivateUrl NOT_EQUAL /Url critical",
		"Record NOT_EQUAL /Records high", "Records REMOVE /Records high",
	}, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("differences (-want +got):\n%s", diff)
	}

	a.shell(commands...)
	if resolved := a.scan(0).Resolved; len(resolved) != len(report.Findings) {
		t.Errorf("%d of %d findings were resolved", len(resolved), len(report.Findings))
	}
}

// holders is a stack with a resource of every sort that has access, none of it changed.
func holders(account string) *sim.Stack {
	stack := &sim.Stack{Account: account, Region: demo.Region, Name: "holders"}
	for _, r := range [][4]string{
		{"Role", "IAM::Role", "api", `{"Policies":[{"PolicyName":"own","PolicyDocument":` + readsData + `}]}`},
		{"User", "IAM::User", "dana", `{"Policies":[{"PolicyName":"own","PolicyDocument":` + readsData + `}]}`},
		{"Readers", "IAM::Group", "readers", `{"Policies":[{"PolicyName":"own","PolicyDocument":` + readsData + `}]}`},
		{"Shared", "IAM::ManagedPolicy", "arn:aws:iam::" + account + ":policy/shared", `{"PolicyDocument":` + readsData + `}`},
		{"Bucket", "S3::Bucket", "data"}, {"Queue", "SQS::Queue", "https://sqs.us-east-1.amazonaws.com/" + account + "/jobs"},
		{"Topic", "SNS::Topic", "arn:aws:sns:us-east-1:" + account + ":news"}, {"Key", "KMS::Key", "key-1"},
		{"Group", "EC2::SecurityGroup", "sg-1"}, {"Function", "Lambda::Function", "worker"},
		{"Zone", "Route53::HostedZone", "Z1", `{"Name":"example.com"}`},
		{"Record", "Route53::RecordSet", "www.example.com", `{"HostedZoneName":"example.com.","Name":"www.example.com","Type":"A","TTL":60,"ResourceRecords":["192.0.2.1"]}`},
	} {
		stack.Resources = append(stack.Resources, &sim.Resource{LogicalID: r[0], Type: "AWS::" + r[1], PhysicalID: r[2], Expected: r[3]})
	}
	return stack
}

const (
	readsData = `{"Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::data/*"}]}`
	// accessCalls are those that read one holder of each sort but IAM's.
	accessCalls = `s3:GetBucketPolicy sqs:GetQueueAttributes sns:GetTopicAttributes kms:GetKeyPolicy ec2:DescribeSecurityGroups
		lambda:GetPolicy lambda:GetFunctionUrlConfig route53:ListHostedZonesByName route53:ListResourceRecordSets`
)

// twoAccounts has the holders in the sweeper's account and in a member's.
func twoAccounts() *sim.Estate {
	e := ordinaryAccount()
	e.Accounts = []*sim.Account{{ID: demo.Platform}, {ID: demo.Production}}
	e.Stacks = []*sim.Stack{holders(demo.Platform), holders(demo.Production)}
	return e
}

func readsAccessWithTheDeployedRoles(t *testing.T, calls *ledger) {
	estate := twoAccounts()
	for _, stack := range estate.Stacks {
		stack.ByHand = []*sim.Resource{{Type: "AWS::IAM::Policy", Expected: `{"Groups":["readers"],"PolicyName":"extra","PolicyDocument":` + readsData + `}`}}
	}
	d := deploy(t, calls, estate, quickly, "Accounts="+demo.Platform+","+demo.Production)
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)
	if report := d.report(); !report.Sweep.Complete || report.Counts.Findings != 2 {
		t.Errorf("want a finding in each account, got %+v\n%+v", report.Counts, report.Targets)
	}
	for _, role := range []string{"StartDetectionRole", memberRole} {
		calls.wantMade(t, role, accessCalls+" iam:GetAccountAuthorizationDetails account:ListRegions cloudformation:GetResource lambda:GetFunction")
	}
	if d.server.Usage()["cloudformation:DescribeType"].Calls == 0 || !d.released.allow(access{role: memberRole, action: "cloudformation:DescribeType", resource: "*"}) {
		t.Error("no schema was read, or the released member role could not read one")
	}
}
