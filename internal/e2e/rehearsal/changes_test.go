package rehearsal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/sim"
)

// moveSettings changes an undeclared setting of the bucket in one stack out of every few.
func moveSettings(server *sim.Server, every, offset int, planted map[Planted]bool) {
	server.Edit(func(e *sim.Estate) {
		for i := offset; i < len(e.Stacks); i += every {
			bucket := e.Stacks[i].Resource("Bucket")
			bucket.Undeclared = strings.Replace(bucket.Undeclared, `"BlockPublicAcls":true`, `"BlockPublicAcls":false`, 1)
			planted[Planted{e.Stacks[i].ID(), bucket.LogicalID}] = true
		}
	})
}

func TestFaultsLoseNothingThatMoves(t *testing.T) {
	for seed := range uint64(*seeds+3) / 4 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				shape, d := smallOrg, &dice{source: rand.New(rand.NewPCG(seed, 4))}
				shape.Seed, shape.Regions, shape.Resources = seed, 1, 6
				estate, planted := shape.Build()
				server := sim.New(estate, sim.Options{})
				deployment := &StandIn{Server: server, Env: OrgEnv(shape, 3, 2), Around: d.mistreat(server)}
				for night := range 3 {
					id := fmt.Sprint("night-", night)
					server.Intercept(d.fault)
					if _, err := deployment.Sweep(id); err != nil {
						t.Fatal(err)
					}
					server.Intercept(nil)
					requirePlanted(t, reportOf(t, deployment, id), planted)
					moveSettings(server, 3, night, planted)
					time.Sleep(24 * time.Hour)
				}
			})
		})
	}
}

func TestReadsResumeAcrossShortInvocations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shape := Shape{Accounts: 1, Regions: 1, Stacks: 40, Resources: 20, Fastest: time.Second, Slowest: time.Second}
		estate, planted := shape.Build()
		server := sim.New(estate, sim.Options{})
		deployment := &StandIn{Server: server, Env: OrgEnv(shape, 8, 25), Timeout: 12 * time.Second}
		for _, id := range []string{"first", "second"} {
			bill, err := deployment.Sweep(id)
			if err != nil {
				t.Fatal(err)
			}
			report := reportOf(t, deployment, id)
			if requirePlanted(t, report, planted); report.Counts.ReadInDepth != 800 || bill.States["StartDetection"] < 3 {
				t.Errorf("counts %+v after %v", report.Counts, bill.States)
			}
			moveSettings(server, 2, 0, planted)
		}
	})
}
