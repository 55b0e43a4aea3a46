package awscloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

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

func TestAListThatNeverEndsIsAnErrorNotAShortList(t *testing.T) {
	for period, want := range map[int]int{1: 2, 2: mostPages} {
		synctest.Test(t, func(t *testing.T) {
			server, pages := sim.New(&sim.Estate{Home: "111122223333"}, sim.Options{}), 0
			config := server.Config("us-east-1")
			config.HTTPClient = smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
				pages++
				body := fmt.Sprintf("<ListStacksResponse><ListStacksResult><NextToken>t%d</NextToken></ListStacksResult></ListStacksResponse>", pages%period)
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
			})
			_, err := New(config, "", clock.Clock{}).Stacks("", "us-east-1").List(t.Context())
			if !errors.Is(err, errEndlessList) || pages != want {
				t.Errorf("tokens that repeat every %d pages: %v after %d pages", period, err, pages)
			}
		})
	}
}

// hanging returns a provider to which AWS never answers one action. A call left behind would fail the test's bubble.
func hanging(action string) *Provider {
	server := sim.New(&sim.Estate{Home: "111122223333", Accounts: []*sim.Account{{ID: "444455556666"}}}, sim.Options{})
	config := server.Config("us-east-1")
	config.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "Action="+action) {
			<-r.Context().Done()
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		return server.Do(r)
	})
	return New(config, "", clock.Clock{})
}

func TestAHungCallEndsWithItsContextOrAfterItsAttempts(t *testing.T) {
	for _, action := range []string{"sts:GetCallerIdentity", "sts:AssumeRole", "cloudformation:ListStacks"} {
		synctest.Test(t, func(t *testing.T) {
			_, name, _ := strings.Cut(action, ":")
			stacks, began := hanging(name).Stacks("444455556666", "us-east-1"), time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			if _, err := stacks.List(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 10*time.Second {
				t.Errorf("%s: %v after %v", action, err, time.Since(began))
			}
			if _, err := stacks.List(t.Context()); !cloud.Is(err, cloud.Transient) || err.Error() != action+": no answer within 30s" {
				t.Errorf("%s: %v", action, err)
			}
		})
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
