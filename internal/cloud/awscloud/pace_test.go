package awscloud

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/clock"
	"driftsweep/internal/sim"
)

func TestThePaceFallsWhenThrottledAndRecovers(t *testing.T) {
	pace := endpoint{New(aws.Config{}, "", clock.Clock{}), "111122223333", "us-east-1"}.pacer("CloudFormation", "DetectStackDrift")
	now := time.Now()
	gap := func() (wait time.Duration) {
		for range 3 {
			wait = pace.reserve(now)
			now = now.Add(wait)
		}
		return wait.Round(time.Millisecond)
	}
	full := gap()
	for range 3 {
		pace.throttled(now)
	}
	slowed := gap()
	for range 200 {
		pace.succeeded(now)
	}
	if recovered := gap(); full != 500*time.Millisecond || slowed < 2*full || recovered != full {
		t.Errorf("gaps of %v, then %v, then %v", full, slowed, recovered)
	}
}

func TestAThrottledCallSlowsTheCallsAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := sim.New(&sim.Estate{Home: "111122223333"}, sim.Options{})
		var sent []time.Time
		server.Intercept(func(sim.Call) *sim.Fault {
			if sent = append(sent, time.Now()); len(sent) == 1 {
				return sim.Throttled()
			}
			return nil
		})
		sets := newStackSets(New(server.Config("us-east-1"), "", clock.Clock{}).own(), false)
		for range 5 {
			if _, err := sets.List(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		// Three quarters of two calls a second, with a little regained by each success.
		if gap := sent[5].Sub(sent[4]); gap < 600*time.Millisecond || gap > 667*time.Millisecond {
			t.Errorf("the last calls were %v apart", gap)
		}
	})
}

func TestABudgetIsForOneAccountRegionAndActionUnlessItIsAccountWide(t *testing.T) {
	p := New(aws.Config{}, "", clock.Clock{})
	here, otherRegion, otherAccount := endpoint{p, "1", "us-east-1"}, endpoint{p, "1", "eu-west-1"}, endpoint{p, "2", "us-east-1"}
	for id, shared := range map[string]bool{"SSM": false, "IAM": true} {
		pace := here.pacer(id, "Get")
		if (pace == here.pacer(id, "List")) != shared || (pace == otherRegion.pacer(id, "Get")) != shared || pace == otherAccount.pacer(id, "Get") {
			t.Errorf("%s shares the wrong budgets", id)
		}
	}
}
