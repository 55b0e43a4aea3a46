package awscloud

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/sim"
)

const (
	accessAccount = "111122223333"
	aPolicy       = `{"Statement":[{"Action":"s3:Get*","Resource":"arn:aws:s3:::a+b c%"}]}`
)

func accessWorld() (*sim.Server, cloud.Access) {
	stack := &sim.Stack{Account: accessAccount, Region: "eu-west-1", Name: "app"}
	for _, r := range [][3]string{
		{"IAM::Role", "api", `{"PermissionsBoundary":"arn:limit","Policies":[{"PolicyName":"own","PolicyDocument":` + aPolicy + `}]}`},
		{"IAM::User", "dana", `{"Groups":["ops"],"Policies":[{"PolicyName":"own","PolicyDocument":` + aPolicy + `}]}`},
		{"IAM::Group", "ops", `{"ManagedPolicyArns":["arn:read"],"Policies":[{"PolicyName":"own","PolicyDocument":` + aPolicy + `}]}`},
		{"IAM::ManagedPolicy", "arn:aws:iam::111122223333:policy/shared", `{"Roles":["api"],"Users":["dana"],"PolicyDocument":` + aPolicy + `}`},
		{"EC2::SecurityGroup", "sg-1", `{"SecurityGroupIngress":[{"IpProtocol":6,"FromPort":22,"ToPort":22,"CidrIp":"10.0.0.0/8"},` +
			`{"IpProtocol":"tcp","FromPort":22,"ToPort":22,"SourceSecurityGroupId":"sg-2","Description":"peers"}]}`},
		{"EC2::SecurityGroup", "sg-2", ""},
		{"S3::Bucket", "plain", ""}, {"S3::Bucket", "shared", ""}, {"S3::BucketPolicy", "p", `{"Bucket":"shared","PolicyDocument":` + aPolicy + `}`},
		{"Route53::HostedZone", "Z1", `{"Name":"example.com"}`},
		{"Route53::RecordSetGroup", "g", `{"HostedZoneId":"Z1","RecordSets":[{"Name":"a.example.com","Type":"A"},{"Name":"a.example.com","Type":"TXT"},` +
			`{"Name":"b.example.com","Type":"A"},{"Name":"c.example.com","Type":"A"}]}`},
	} {
		stack.Resources = append(stack.Resources, &sim.Resource{LogicalID: r[1], Type: "AWS::" + r[0], PhysicalID: r[1], Expected: r[2]})
	}
	server := sim.New(&sim.Estate{Home: accessAccount, Stacks: []*sim.Stack{stack}}, sim.Options{PageSize: 1})
	return server, New(server.Config("us-east-1"), "", clock.Clock{}).Access(accessAccount, "eu-west-1")
}

func TestAnIdentityReadsTheSameAloneAsInBulk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, access := accessWorld()
		identities, err := access.Identities(t.Context())
		if err != nil || len(identities) != 4 {
			t.Fatalf("got %+v, %v", identities, err)
		}
		for _, want := range identities {
			got, err := access.Identity(t.Context(), want.Type, want.ID)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil || got.Document+got.Inline["own"] != aPolicy {
				t.Errorf("%+v, %v\n%s", got, err, diff)
			}
		}
	})
}

func TestSecurityGroupsArePagedRetriedAndExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, access := accessWorld()
		faults := []*sim.Fault{sim.Throttled(), {Status: http.StatusServiceUnavailable, Code: "Unavailable"}, nil, nil, sim.Denied(sim.Call{})}
		server.Intercept(func(call sim.Call) (fault *sim.Fault) {
			if call.Service == "ec2" {
				fault, faults = faults[0], faults[1:]
			}
			return fault
		})
		groups, err := access.SecurityGroups(t.Context(), "")
		if err != nil || len(groups) != 2 {
			t.Fatalf("got %+v, %v", groups, err)
		}
		if diff := cmp.Diff([]cloud.Rule{
			{Protocol: "tcp", FromPort: "22", ToPort: "22", IPv4: "10.0.0.0/8"},
			{Protocol: "tcp", FromPort: "22", ToPort: "22", Group: "sg-2", GroupOwner: accessAccount, Remark: "peers"},
		}, groups[0].Ingress); diff != "" {
			t.Error(diff)
		}
		if _, err := access.SecurityGroups(t.Context(), "sg-1"); !cloud.Is(err, cloud.Denied) || !strings.Contains(err.Error(), "ec2:DescribeSecurityGroups") {
			t.Errorf("got %v", err)
		}
	})
}

func TestEC2IsReachedInEveryPartition(t *testing.T) {
	for region, want := range map[string]string{
		"eu-west-1": "https://ec2.eu-west-1.amazonaws.com", "cn-north-1": "https://ec2.cn-north-1.amazonaws.com.cn",
		"us-gov-west-1": "https://ec2.us-gov-west-1.amazonaws.com",
	} {
		if got, err := ec2Address(t.Context(), aws.Config{Region: region}); got != want || err != nil {
			t.Errorf("%s: got %s, %v", region, got, err)
		}
	}
}

func TestRecordsOfOneNameStopThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, access := accessWorld()
		records, err := access.Records(t.Context(), "Z1", "a.example.com.")
		if calls := server.Usage()["route53:ListResourceRecordSets"].Calls; err != nil || len(records) != 2 || calls != 3 {
			t.Errorf("got %+v, %v in %d calls", records, err, calls)
		}
		if records, err = access.Records(t.Context(), "Z1", ""); err != nil || len(records) != 6 {
			t.Errorf("got %+v, %v", records, err)
		}
	})
}

// readEach reads a resource of each sort that is in no estate.
func readEach(t *testing.T, access cloud.Access) map[string]error {
	errorOf := func(_ any, err error) error { return err }
	return map[string]error{
		"role":   errorOf(access.Identity(t.Context(), cloud.Role, "absent")),
		"group":  errorOf(access.SecurityGroups(t.Context(), "sg-9")),
		"bucket": errorOf(access.BucketPolicy(t.Context(), "absent")),
		"queue":  errorOf(access.QueuePolicy(t.Context(), "absent")),
		"topic":  errorOf(access.TopicPolicy(t.Context(), "absent")),
		"key":    errorOf(access.KeyPolicy(t.Context(), "absent")),
		"zone":   errorOf(access.Records(t.Context(), "Z9", "")),
	}
}

func TestAMissingResourceIsNotOneWithoutAPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, access := accessWorld()
		for name, err := range readEach(t, access) {
			if !cloud.Is(err, cloud.Gone) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		for name, want := range map[string]string{"plain": "", "shared": aPolicy} {
			if got, err := access.BucketPolicy(t.Context(), name); got != want || err != nil {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	})
}

type emptyReplies struct{}

func (emptyReplies) Do(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if r.Header.Get("X-Amz-Target") != "" {
		fmt.Fprint(reply, "{}")
	}
	return reply.Result(), nil
}

func TestAnEmptyReplyIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := sim.New(&sim.Estate{}, sim.Options{}).Config("us-east-1")
		config.HTTPClient = emptyReplies{}
		for name, err := range readEach(t, New(config, "", clock.Clock{}).Access("", "us-east-1")) {
			if err == nil || cloud.Is(err, cloud.Gone) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}
