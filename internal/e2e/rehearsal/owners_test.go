//go:build bench

package rehearsal

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/notify"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// TestBenchTwoHundredOwners times the summary of a first night, on which nearly every owner has news.
// Its time is the simulated wait for AWS plus the real CPU time.
func TestBenchTwoHundredOwners(t *testing.T) {
	const owners, ownerTopic = 200, Topic + "-owners"
	took := map[bool]time.Duration{}
	for _, owned := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			shape := shapeOf(200, 2, 25, 5)
			estate, _ := shape.Build()
			estate.Topics = append(estate.Topics, &sim.Topic{ARN: ownerTopic})
			for i, stack := range estate.Stacks {
				stack.Tags = map[string]string{"team": fmt.Sprint("team-", i%owners)}
			}
			d := &StandIn{Server: sim.New(estate, sim.Options{Latency: callLatency}), Env: OrgEnv(shape, 200, 50)}
			// The live checks leave the summary the same work, and would take most of this benchmark's time.
			d.Env["SKIP_CHECKS"] = "undeclared-access,undeclared-change"
			if owned {
				_, _ = d.Store().Put(t.Context(), sweep.ConfigKey, []byte("ownerTag: team"), store.Any)
			}
			var last measurement
			d.Wire = func(h *handler.Handler) {
				topic, _ := awscloud.New(d.Server.Config(Region), "", clock.Clock{}).Topic(ownerTopic)
				h.OwnerTopic, h.PublishToOwner, h.Pages = ownerTopic, topic.PublishWithAttributes, notify.Pages{Store: h.Engine.Store, Now: time.Now}
			}
			d.Around = func(function string, _ int, invoke Invocation) (err error) {
				var client aws.HTTPClient = d.Server
				if function != "collect-drifts" {
					return invoke(context.Background(), client)
				}
				m := measure(d.Server, func() { err = invoke(context.Background(), client) })
				if m.usage["sns:Publish"].Calls > 0 {
					last = m
				}
				return err
			}
			if _, err := d.Sweep("first"); err != nil {
				t.Fatal(err)
			}
			took[owned] = last.took + last.cpu
			t.Logf("owners %v: %d messages, %.1f s waiting, %.1f s CPU", owned, len(d.Server.Published()), last.took.Seconds(), last.cpu.Seconds())
		})
	}
	added := float64(took[true])/float64(took[false]) - 1
	if t.Logf("owners add %.1f%%", 100*added); added > 0.1 {
		t.Error("that is over a tenth")
	}
}
