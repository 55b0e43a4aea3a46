package attribution

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/detection"
	"driftsweep/internal/check/diverged"
	"driftsweep/internal/check/references"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const (
	account = "111111111111"
	alice   = "arn:aws:sts::111111111111:assumed-role/Admin/alice"
	byAlice = `{"userIdentity": {"arn": "` + alice + `"}, "requestParameters": {"value": "hunter2"}}`
)

// fakeCloud serves two events a page, and takes a second for each.
type fakeCloud struct {
	cloud.Provider
	// events is keyed by Region and resource name.
	events      map[string][]cloud.Event
	unreachable string
	err         error

	mu      sync.Mutex
	lookups int
}

type fakeTrail struct {
	cloud.Lookups
	cloud  *fakeCloud
	region string
}

func (c *fakeCloud) Lookups(_, region string) cloud.Lookups {
	return fakeTrail{cloud: c, region: region}
}

func (c *fakeCloud) Reach(_ context.Context, account string) error {
	if account == c.unreachable {
		return &cloud.Error{Cause: cloud.NoRole, Text: "no role"}
	}
	return nil
}

func (f fakeTrail) Events(_ context.Context, q cloud.EventQuery, token string) ([]cloud.Event, string, error) {
	time.Sleep(time.Second)
	f.cloud.mu.Lock()
	defer f.cloud.mu.Unlock()
	f.cloud.lookups++
	events := slices.DeleteFunc(slices.Clone(f.cloud.events[f.region+" "+q.ResourceName]), func(e cloud.Event) bool {
		return e.Time.Before(q.From) || e.Time.After(q.To)
	})
	start, _ := strconv.Atoi(token)
	if start+2 < len(events) {
		return events[start : start+2], strconv.Itoa(start + 2), nil
	}
	return events[start:], "", f.cloud.err
}

// trailWith holds events given as "Action" or "Action RECORD", newest first and an hour apart.
func trailWith(where, service string, actions ...string) *fakeCloud {
	var events []cloud.Event
	for i, action := range actions {
		name, record, ok := strings.Cut(action, " ")
		if !ok {
			record = byAlice
		}
		events = append(events, cloud.Event{
			ID: "id-" + name, Name: name, Source: service + ".amazonaws.com", Record: record,
			Time: time.Now().Add(-time.Duration(i+1) * time.Hour),
		})
	}
	return &fakeCloud{events: map[string][]cloud.Event{where: events}}
}

func finding(kind drift.Kind, resourceType, id string, paths ...string) *drift.Finding {
	f := drift.NewFinding(drift.Place{Account: account, Region: "eu-west-1"}, kind, id)
	f.ResourceType, f.PhysicalID, f.Severity = "AWS::"+resourceType, id, drift.Medium
	for _, path := range paths {
		f.Differences = append(f.Differences, drift.Difference{Path: path})
	}
	return &f
}

func attribute(t *testing.T, c *fakeCloud, limit time.Duration, findings ...*drift.Finding) []drift.Note {
	var suspects []Suspect
	for _, f := range findings {
		suspects = append(suspects, Suspect{Finding: f, Culprit: culpritOf(f), Since: time.Now().Add(-12 * time.Hour)})
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return Attribute(ctx, c, time.Now(), suspects)
}

func TestWhichEventIsBlamed(t *testing.T) {
	const queue = "https://sqs.eu-west-1.amazonaws.com/111111111111/jobs"
	const stack = "arn:aws:cloudformation:eu-west-1:111111111111:stack/app/1"
	bucket := func(kind drift.Kind, paths ...string) *drift.Finding {
		return finding(kind, "S3::Bucket", "b", paths...)
	}
	versioning := func() *drift.Finding { return bucket(drift.Modified, "/VersioningConfiguration/Status") }
	for name, c := range map[string]struct {
		finding              *drift.Finding
		where, service, want string
		actions              []string
	}{
		"the one that fits":     {versioning(), "eu-west-1 b", "s3", "PutBucketVersioning", []string{"PutBucketTagging", "PutBucketCors", "PutBucketVersioning"}},
		"else the newest":       {versioning(), "eu-west-1 b", "s3", "PutBucketCors", []string{"PutBucketCors", "PutBucketAcl"}},
		"tags":                  {bucket(drift.Modified, "/Tags/0/Value"), "eu-west-1 b", "s3", "PutBucketTagging", []string{"PutBucketCors", "PutBucketTagging"}},
		"a deletion":            {bucket(drift.Deleted), "eu-west-1 b", "s3", "DeleteBucket", []string{"DeleteBucketPolicy", "DeleteBucket"}},
		"no deletion":           {bucket(drift.Deleted), "eu-west-1 b", "s3", "", []string{"DeleteBucketPolicy", "PutBucketAcl"}},
		"a namesake elsewhere":  {versioning(), "eu-west-1 b", "lambda", "", []string{"UpdateFunctionCode20150331v2"}},
		"mere use":              {finding(drift.Modified, "EC2::SecurityGroup", "sg-1", "/SecurityGroupIngress/0"), "eu-west-1 sg-1", "ec2", "", []string{"RunInstances", "CreateNetworkInterface"}},
		"a global service":      {finding(drift.Modified, "IAM::Role", "r", "/Policies/0"), "us-east-1 r", "iam", "PutRolePolicy", []string{"PutRolePolicy"}},
		"a queue by ARN":        {finding(drift.Deleted, "SQS::Queue", queue), "eu-west-1 arn:aws:sqs:eu-west-1:111111111111:jobs", "sqs", "DeleteQueue", []string{"DeleteQueue"}},
		"a queue by name":       {finding(drift.Deleted, "SQS::Queue", queue), "eu-west-1 jobs", "sqs", "DeleteQueue", []string{"DeleteQueue"}},
		"an entry by ARN":       {finding(drift.MissingReference, "SSM::Parameter", "/a/b"), "eu-west-1 arn:aws:ssm:eu-west-1:111111111111:parameter/a/b", "ssm", "DeleteParameters", []string{"DeleteParameters"}},
		"a secret with slashes": {finding(drift.Deleted, "SecretsManager::Secret", "arn:aws:secretsmanager:eu-west-1:111111111111:secret:prod/db/main-a1B2c3"), "eu-west-1 prod/db/main", "secretsmanager", "DeleteSecret", []string{"DeleteSecret"}},
		"a caller who poses as CloudFormation": {finding(drift.Deleted, "SQS::Queue", "q"), "eu-west-1 q", "sqs", "DeleteQueue",
			[]string{`DeleteQueue {"userAgent": "cloudformation.amazonaws.com", "sourceIPAddress": "cloudformation.amazonaws.com", "userIdentity": {"arn": "` + alice + `"}}`}},
		"a direct update": {finding(drift.DivergedInstance, "CloudFormation::Stack", stack), "eu-west-1 app", "cloudformation", "UpdateStack", []string{"DetectStackDrift", "UpdateStack"}},
		"not a culprit": {versioning(), "eu-west-1 b", "s3", "", []string{
			`PutBucketVersioning {"errorCode": "AccessDenied"}`, `PutBucketVersioning {"readOnly": true}`, `PutBucketVersioning {`,
			`PutBucketVersioning {"userIdentity": {"invokedBy": "cloudformation.amazonaws.com"}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				notes := attribute(t, trailWith(c.where, c.service, c.actions...), time.Hour, c.finding)
				got := c.finding.ChangedBy
				if c.want == "" && (got != nil || !strings.HasPrefix(c.finding.ChangedByNote, "no likely event in CloudTrail since")) ||
					c.want != "" && (got == nil || got.Action != c.want) || notes != nil {
					t.Errorf("blamed %+v (%s), want %q; notes %v", got, c.finding.ChangedByNote, c.want, notes)
				}
			})
		})
	}
}

func TestWhatIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, clean := finding(drift.Deleted, "IAM::Role", "r"), finding(drift.Deleted, "IAM::Role", "r")
		want := drift.Attribution{
			Principal: alice, Action: "DeleteRole", Time: time.Now().Add(-time.Hour).UTC(),
			Link: "https://console.aws.amazon.com/cloudtrailv2/home?region=us-east-1#/events/id-DeleteRole",
		}
		suspects := []Suspect{{Finding: f, Culprit: culpritOf(f)}, {Finding: clean, Culprit: culpritOf(clean), Since: time.Now().Add(-time.Minute)}}
		Attribute(t.Context(), trailWith("us-east-1 r", "iam", "DeleteRole"), time.Now(), suspects)
		kept, err := json.Marshal(f)
		if err != nil || f.ChangedBy == nil || *f.ChangedBy != want || strings.Contains(string(kept), "hunter2") {
			t.Errorf("finding = %s (%v)", kept, err)
		}
		if clean.ChangedBy != nil {
			t.Error("blamed an event from before the resource was last clean")
		}
	})
}

func many(count, accounts int) (findings []*drift.Finding) {
	for i := range count {
		f := finding(drift.Deleted, "EC2::VPC", fmt.Sprint("vpc-", i))
		f.Account = fmt.Sprint(i % accounts)
		findings = append(findings, f)
	}
	return findings
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		cloud    *fakeCloud
		findings []*drift.Finding
		limit    time.Duration
		lookups  int
		code     string
	}{
		"one Region's budget": {&fakeCloud{}, many(30, 1), time.Hour, resourcesPerRegion, noteBudget},
		"the sweep's budget":  {&fakeCloud{}, many(300, 30), 30 * time.Second, resourcesPerSweep, noteBudget},
		"the deadline":        {&fakeCloud{}, many(10, 1), 2500 * time.Millisecond, 3, noteOutOfTime},
		"no role":             {&fakeCloud{unreachable: "0"}, many(10, 2), time.Hour, 5, noteUnreachable},
		"a denial":            {&fakeCloud{err: &cloud.Error{Cause: cloud.Denied}}, many(10, 1), time.Hour, 1, noteDenied},
		"another failure":     {&fakeCloud{err: &cloud.Error{Text: "boom"}}, many(3, 1), time.Hour, 3, noteFailed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				worst := c.findings[len(c.findings)-1]
				worst.Severity = drift.Critical
				notes := attribute(t, c.cloud, c.limit, c.findings...)
				if len(notes) != 1 || notes[0].Code != c.code || notes[0].Warning != (c.code == noteDenied) || c.cloud.lookups != c.lookups {
					t.Errorf("%d lookups, notes %v", c.cloud.lookups, notes)
				}
				if c.cloud.err == nil && !strings.HasPrefix(worst.ChangedByNote, "no likely event") {
					t.Errorf("the worst finding: %s", worst.ChangedByNote)
				}
				if slices.ContainsFunc(c.findings, func(f *drift.Finding) bool { return f.ChangedByNote == "" }) {
					t.Error("a finding does not say why it has no attribution")
				}
			})
		})
	}
}

func TestLookupsThatAreSpared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := trailWith("eu-west-1 /db", "ssm", "PutParameter")
		first, second := finding(drift.StaleReference, "SSM::Parameter", "/db"), finding(drift.StaleReference, "SSM::Parameter", "/db")
		attribute(t, c, time.Hour, first, second, finding(drift.Deleted, "S3::Bucket", ""),
			finding(drift.UnappliedInit, "EC2::Instance", "i-1"), finding(drift.DivergedInstance, "CloudFormation::Stack", "s", "/Status"))
		if c.lookups != 1 || first.ChangedBy == nil || second.ChangedBy == nil {
			t.Errorf("%d lookups gave %v and %v", c.lookups, first.ChangedBy, second.ChangedBy)
		}

		c = trailWith("eu-west-1 sg-1", "ec2", slices.Repeat([]string{"RunInstances"}, 11)...)
		busy := finding(drift.Deleted, "EC2::SecurityGroup", "sg-1")
		attribute(t, c, time.Hour, busy)
		if c.lookups != callsPerResource || !strings.Contains(busy.ChangedByNote, "older ones were not read") {
			t.Errorf("%d lookups gave %q", c.lookups, busy.ChangedByNote)
		}
	})
}

func culpritOf(f *drift.Finding) *check.Culprit {
	if kind, _ := (check.List{detection.Check, diverged.Check, references.Check}).Kind(f.Kind); kind.Culprit != nil {
		return kind.Culprit(f)
	}
	return nil
}
