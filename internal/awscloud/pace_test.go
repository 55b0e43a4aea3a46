package awscloud

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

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
