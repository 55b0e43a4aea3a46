package access_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const (
	home   = "111122223333"
	region = "us-east-1"
	admin  = "arn:aws:iam::aws:policy/AdministratorAccess"
	viewer = "arn:aws:iam::aws:policy/ViewOnlyAccess"

	queueURL  = "https://sqs.us-east-1.amazonaws.com/111122223333/jobs"
	topicARN  = "arn:aws:sns:us-east-1:111122223333:news"
	policyARN = "arn:aws:iam::111122223333:policy/shared"

	reads    = `{"Action":"s3:GetObject","Effect":"Allow","Resource":"arn:aws:s3:::data/*"}`
	writes   = `{"Action":"s3:PutObject","Effect":"Allow","Resource":"arn:aws:s3:::data/*"}`
	anything = `{"Action":"*","Effect":"Allow","Resource":"*"}`
	public   = `{"Action":"s3:GetObject","Effect":"Allow","Principal":"*","Resource":"arn:aws:s3:::data/*"}`
	tlsOnly  = `{"Action":"s3:*","Condition":{"Bool":{"aws:SecureTransport":"false"}},"Effect":"Deny","Principal":"*","Resource":"arn:aws:s3:::data/*"}`
	ssh      = `{"CidrIp":"0.0.0.0/0","FromPort":"22","IpProtocol":"tcp","ToPort":"22"}`
	https    = `{"CidrIp":"10.0.0.0/16","FromPort":"443","IpProtocol":"tcp","ToPort":"443"}`
)

func document(statements ...string) string {
	return `{"Statement":[` + strings.Join(statements, ",") + `],"Version":"2012-10-17"}`
}

// with adds members to a JSON object.
func with(object, members string) string { return "{" + members + "," + object[1:] }

// undetected lists the types that CloudFormation's detection leaves out.
var undetected = strings.Fields(`IAM::Policy IAM::UserToGroupAddition S3::BucketPolicy SQS::QueuePolicy SNS::TopicPolicy
	EC2::SecurityGroupIngress EC2::SecurityGroupEgress Route53::RecordSet Route53::RecordSetGroup`)

func resource(logicalID, kind, physicalID, properties string) *sim.Resource {
	return &sim.Resource{LogicalID: logicalID, Type: "AWS::" + kind, PhysicalID: physicalID, Expected: properties, Unsupported: slices.Contains(undetected, kind)}
}

func role() *sim.Resource { return resource("Role", "IAM::Role", "api", "") }

func rolePolicy(name string, statements ...string) *sim.Resource {
	return resource("Policy", "IAM::Policy", "app-Polic-1", `{"Roles":["api"],"PolicyName":"`+name+`","PolicyDocument":`+document(statements...)+`}`)
}

func bucketPolicy(statements ...string) *sim.Resource {
	return resource("BucketPolicy", "S3::BucketPolicy", "data", `{"Bucket":"data","PolicyDocument":`+document(statements...)+`}`)
}

func rule(properties string) *sim.Resource {
	return resource("Rule", "EC2::SecurityGroupIngress", "sgr-1", with(properties, `"GroupId":"sg-1"`))
}

// world is an estate and the state that sweeps of it share, in virtual time.
type world struct {
	*testing.T
	*sim.Estate
	server   *sim.Server
	settings sweep.Settings
	state    store.Memory
	sweeps   int
}

func scenario(t *testing.T, name string, test func(w *world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{T: t, Estate: &sim.Estate{Home: home}}
			w.settings = sweep.Settings{Region: region, SkipChecks: drift.SkippedChecks{drift.Check(drift.UndeclaredChange)}}
			w.server = sim.New(w.Estate, sim.Options{})
			test(w)
		})
	})
}

func (w *world) stack(name string, resources ...*sim.Resource) *sim.Stack {
	return w.AddStack(&sim.Stack{Account: home, Region: region, Name: name, Resources: resources})
}

func (w *world) engine() *sweep.Engine {
	// The test has changed the estate behind the server's index.
	w.server.Edit(func(*sim.Estate) {})
	return &sweep.Engine{Cloud: awscloud.New(w.server.Config(region), w.settings.Scope.Role, clock.Clock{}), Store: &w.state, Destinations: []sweep.Destination{{Deliver: func(context.Context, *drift.Report) error { return nil }}}}
}

// night runs the next night's sweep, and tells its findings.
func (w *world) night() *drift.Report {
	w.Helper()
	time.Sleep(24 * time.Hour)
	w.sweeps++
	report, err := w.engine().Run(w.Context(), fmt.Sprint("sweep-", w.sweeps), w.settings)
	if err == nil {
		err = w.engine().Announce(w.Context(), report)
	}
	if err != nil {
		w.Fatal(err)
	}
	return report
}

func (w *world) fail(fault func(sim.Call) *sim.Fault, applies func(sim.Call) bool) {
	w.server.Intercept(func(call sim.Call) *sim.Fault {
		if applies(call) {
			return fault(call)
		}
		return nil
	})
}

func lines(findings []drift.Finding) (got []string) {
	for _, f := range findings {
		if f.Kind != drift.UndeclaredAccess {
			got = append(got, fmt.Sprintf("%s/%s %s", f.Stack, f.LogicalID, f.Kind))
			continue
		}
		for _, d := range f.Differences {
			got = append(got, fmt.Sprintf("%s/%s %s %s %s", f.Stack, f.LogicalID, d.Type, d.Path, d.Severity))
		}
	}
	return got
}

func (w *world) same(what string, want, got []string) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// want sweeps, and expects a complete report with these differences, each as "stack/LogicalId TYPE path severity".
func (w *world) want(differences ...string) *drift.Report {
	w.Helper()
	report := w.night()
	w.same("findings", differences, lines(report.Findings))
	w.same("gaps", nil, gaps(report))
	w.wantRechecksToAgree(report)
	return report
}

func gaps(r *drift.Report) (got []string) {
	for _, t := range r.Targets {
		for _, gap := range t.Unreadable {
			// Some tests blind detection to a resource.
			if gap.Check != "" {
				got = append(got, t.Stack+"/"+gap.LogicalID+": "+gap.Reason)
			}
		}
	}
	return got
}

// wantGap sweeps, and expects a gap that holds each of the texts, and nothing resolved.
func (w *world) wantGap(texts ...string) *drift.Report {
	w.Helper()
	report := w.night()
	if !slices.ContainsFunc(gaps(report), func(gap string) bool { return containsAll(gap, texts...) }) || report.Sweep.Complete || len(report.Resolved) > 0 {
		w.Fatalf("want a gap with %q, got %q; complete %t, resolved %q", texts, gaps(report), report.Sweep.Complete, lines(report.Resolved))
	}
	return report
}

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// wantNowhere fails if anything stored holds the text.
func (w *world) wantNowhere(text string) {
	w.Helper()
	keys, _ := w.state.List(w.Context(), "")
	for _, key := range keys {
		if data, _, _ := w.state.Get(w.Context(), key); strings.Contains(string(data), text) {
			w.Errorf("%s holds %s", key, text)
		}
	}
}
