package awscloud

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/sim"
)

func TestErrorsAreSortedByWhatCanBeDoneAboutThem(t *testing.T) {
	for _, test := range []struct {
		code, message string
		want          cloud.Cause
	}{
		{"Throttling", "Rate exceeded", cloud.Transient},
		{"ThrottlingException", "Rate exceeded", cloud.Transient},
		{"AccessDeniedException", "", cloud.Denied},
		{"InvalidClientTokenId", "", cloud.BadCredentials},
		{"OperationInProgressException", "Another Operation on StackSet x is in progress", cloud.Busy},
		{"ValidationError", "Drift detection is already in progress for stack [x]", cloud.Busy},
		{"ValidationError", "Drift detection cannot be performed on stack [x] while it is in [UPDATE_IN_PROGRESS] state", cloud.Busy},
		{"ValidationError", "Drift detection cannot be performed on stack [x] while it is in [ROLLBACK_COMPLETE] state", cloud.Refused},
		{"ValidationError", "Stack [x] does not exist", cloud.Gone},
		{"ValidationError", "Stack drift detection result [x] does not exist", cloud.NoSuchOperation},
		{"ValidationError", "Role arn:aws:iam::111122223333:role/x does not exist", cloud.Refused},
	} {
		if got := Explain("cloudformation:X", &smithy.GenericAPIError{Code: test.code, Message: test.message}); got.Cause != test.want {
			t.Errorf("%s %q: cause %d, want %d", test.code, test.message, got.Cause, test.want)
		}
	}
}

func TestADenialNamesTheActionThatWasDeniedAndNoAccount(t *testing.T) {
	got := Explain("cloudformation:DetectStackDrift", &smithy.GenericAPIError{Code: "AccessDenied", Message: "User: arn:aws:sts::111122223333:assumed-role/x/y " +
		"is not authorized to perform: cloudformation:BatchDescribeTypeConfigurations with an explicit deny in a service control policy"})
	if want := "not allowed to call cloudformation:BatchDescribeTypeConfigurations (AccessDenied): blocked by a service control policy"; got.Text != want {
		t.Errorf("got %q", got.Text)
	}
}

func TestAMistypedRegionIsNotRetried(t *testing.T) {
	got := Explain("cloudformation:ListStacks", &url.Error{Err: &net.DNSError{Name: "cloudformation.eu-wset-1.amazonaws.com", IsNotFound: true}})
	if got.Cause != cloud.Refused || !strings.Contains(got.Text, "eu-wset-1") {
		t.Errorf("got %+v", got)
	}
}

func TestAListThatRepeatsItsTokenIsAnErrorNotAShortList(t *testing.T) {
	_, err := allPages(func(*string) ([]int, *string, error) { return []int{1}, aws.String("again"), nil })
	if !errors.Is(err, errEndlessList) {
		t.Errorf("got %v", err)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for want, fault := range map[int]*sim.Fault{
		throttledAttempts: sim.Throttled(),
		failedAttempts:    {Status: http.StatusBadGateway, Code: "Unknown"},
		1:                 {Status: http.StatusBadRequest, Code: "ValidationError", Message: "no"},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := sim.New(&sim.Estate{Home: "111122223333"}, sim.Options{})
			server.Intercept(func(call sim.Call) *sim.Fault { return map[string]*sim.Fault{"ListStacks": fault}[call.Action] })
			_, err := New(server.Config("us-east-1"), "", clock.Clock{}).Stacks("111122223333", "us-east-1").List(context.Background())
			if got := server.Usage()["cloudformation:ListStacks"].Calls; got != want || err == nil || !strings.Contains(err.Error(), fault.Code) {
				t.Errorf("%s: %d attempts, want %d; %v", fault.Code, got, want, err)
			}
		})
	}
}

func TestParametersAreMatchedToTheirSelectorsAndNeverDecrypted(t *testing.T) {
	const account, region = "111122223333", "us-east-1"
	server := sim.New(&sim.Estate{Home: account, Parameters: []*sim.Parameter{
		{Account: account, Region: region, Name: "/db/host", Values: []string{"old", "new"}},
		{Account: account, Region: region, Name: "/db/password", Values: []string{"secret"}, Secure: true},
	}}, sim.Options{})
	server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Decrypts {
			t.Error("a value was decrypted")
		}
		return nil
	})
	const arn = "arn:aws:ssm:us-east-1:111122223333:parameter/db/host"
	selectors := append(strings.Fields("/a /b /c /d /e /f /g /h /db/host:1 /db/host:3 /db/host /db/password"), arn)
	got, err := New(server.Config(region), "", clock.Clock{}).Lookups(account, region).Parameters(context.Background(), selectors)
	if err != nil || len(got) != 4 || got["/db/host:1"].Value != "old" || got["/db/host"].Value != "new" || got[arn].Version != 2 || got["/db/password"].Value != "" {
		t.Errorf("got %+v, %v", got, err)
	}
}
