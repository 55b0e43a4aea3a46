package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/google/go-cmp/cmp"
)

// These tests hold the simulator to the behaviour that driftsweep is built to avoid, and so never shows in its own tests.

const (
	account = "111122223333"
	region  = "us-east-1"
)

func bareConfig(server *Server) aws.Config {
	config := server.Config(region)
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return config
}

func TestEachActionHasItsOwnLimitWithABurstOfFour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := cloudformation.NewFromConfig(bareConfig(New(&Estate{Home: account}, Options{})))
		admitted := func() (n int) {
			for range 10 {
				if _, err := client.ListStackSets(context.Background(), nil); err == nil {
					n++
				} else if !strings.Contains(err.Error(), "Throttling: Rate exceeded") {
					t.Fatal(err)
				}
			}
			return n
		}
		burst := admitted()
		_, err := client.ListStacks(context.Background(), nil)
		time.Sleep(time.Second)
		if refilled := admitted(); burst != 4 || refilled != 2 || err != nil {
			t.Errorf("%d calls at once, then %d a second; another action got %v", burst, refilled, err)
		}
	})
}

func TestByDefaultAccountsGoOneAtATimeAndTheFirstFailureCancelsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate, ctx := &Estate{Home: account}, context.Background()
		set := estate.AddStackSet(&StackSet{Account: account, Region: region, Name: "base"})
		for i := range 3 {
			estate.Deploy(set, fmt.Sprint(i), region)
		}
		estate.Deploy(set, "0", "eu-west-1")
		set.Instances[1].Failure = "no execution role"
		client := cloudformation.NewFromConfig(bareConfig(New(estate, Options{})))
		started, err := client.DetectStackSetDrift(ctx, &cloudformation.DetectStackSetDriftInput{StackSetName: &set.Name})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.DetectStackSetDrift(ctx, &cloudformation.DetectStackSetDriftInput{StackSetName: &set.Name}); !strings.Contains(fmt.Sprint(err), "OperationInProgressException") {
			t.Errorf("a second operation got %v", err)
		}
		var seen []string
		for range 2 {
			time.Sleep(11 * time.Second)
			results, err := client.ListStackSetOperationResults(ctx, &cloudformation.ListStackSetOperationResultsInput{StackSetName: &set.Name, OperationId: started.OperationId})
			if err != nil {
				t.Fatal(err)
			}
			for _, result := range results.Summaries {
				seen = append(seen, string(result.Status))
			}
		}
		if want := strings.Fields("SUCCEEDED RUNNING PENDING PENDING SUCCEEDED FAILED CANCELLED CANCELLED"); !slices.Equal(seen, want) {
			t.Errorf("got %v", seen)
		}
	})
}

func TestATokenIsRefusedWithOtherParameters(t *testing.T) {
	estate := &Estate{Home: account}
	for _, name := range []string{"a", "b"} {
		estate.AddStackSet(&StackSet{Account: account, Region: region, Name: name})
	}
	client := cloudformation.NewFromConfig(bareConfig(New(estate, Options{})))
	first, err := client.ListStackSets(context.Background(), &cloudformation.ListStackSetsInput{MaxResults: aws.Int32(1)})
	if err == nil {
		_, err = client.ListStackSets(context.Background(), &cloudformation.ListStackSetsInput{NextToken: first.NextToken})
	}
	if !strings.Contains(fmt.Sprint(err), "is not a valid NextToken") {
		t.Errorf("got %v", err)
	}
}

func TestDifferencesLookAsTheyDoOnTheWire(t *testing.T) {
	got := compare("", decode(`{"List":["a"],"Gone":{"Size":1},"Count":90,"Same":"1"}`), decode(`{"List":["a",{"b":true}],"Count":91,"Same":1,"Undeclared":1}`))
	want := []difference{{"/Count", "90", "91", "NOT_EQUAL"}, {"/Gone", `{"Size":1}`, "null", "REMOVE"}, {"/List/1", "null", `{"b":true}`, "ADD"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSNSEnforcesItsLimits(t *testing.T) {
	const topic = "arn:aws:sns:us-east-1:111122223333:alerts"
	client := sns.NewFromConfig(bareConfig(New(&Estate{Home: account, Topics: []*Topic{{ARN: topic}}}, Options{})))
	for want, in := range map[string]sns.PublishInput{
		"Subject":          {Message: aws.String("x"), Subject: aws.String(strings.Repeat("s", 100))},
		"Message too long": {Message: aws.String(strings.Repeat("é", 131073))},
		"No default entry": {Message: aws.String(`{"default":{"not":"a string"}}`), MessageStructure: aws.String("json")},
	} {
		in.TopicArn = aws.String(topic)
		if _, err := client.Publish(context.Background(), &in); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
