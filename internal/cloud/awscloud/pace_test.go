package awscloud

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"driftsweep/internal/clock"
)

func TestThePaceFallsWhenThrottledAndRecovers(t *testing.T) {
	pace := endpoint{New(aws.Config{}, "", clock.Clock{}), "111122223333", "us-east-1"}.pacer("cloudformation:DetectStackDrift")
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
		e := endpoint{New(aws.Config{}, "", clock.Clock{}), "111122223333", "us-east-1"}
		var sent []time.Time
		for range 5 {
			_, err := retry(t.Context(), e, "cloudformation:DetectStackDrift", func(context.Context) (struct{}, error) {
				if sent = append(sent, time.Now()); len(sent) == 1 {
					return struct{}{}, &smithy.GenericAPIError{Code: "Throttling"}
				}
				return struct{}{}, nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		// Three quarters of two calls a second, with a little regained by each success.
		if gap := sent[5].Sub(sent[4]); gap < 600*time.Millisecond || gap > 667*time.Millisecond {
			t.Errorf("the last calls were %v apart", gap)
		}
	})
}
