package rehearsal

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// misleading adds to the other faults those that look like answers, or like nothing at all.
func (d *dice) misleading(call sim.Call) *sim.Fault {
	switch roll := d.roll(100); {
	case call.Service != "cloudformation":
	case roll < 6:
		return &sim.Fault{Omit: 1}
	case roll < 12:
		return &sim.Fault{Omit: 1000}
	case roll < 13:
		return &sim.Fault{Hang: true, AfterEffect: d.roll(2) == 0}
	}
	return d.fault(call)
}

// scanByHand runs a narrowed scan on the deployment's state, and tells only the terminal.
func scanByHand(d *StandIn, id string, scope drift.Scope) *drift.Report {
	engine := sweep.Engine{
		Cloud: awscloud.New(d.Server.Config(Region), "", clock.Clock{}), Store: store.WithScratch(d.Store(), sweep.WorkPrefix),
		Destinations: []sweep.Destination{{Reader: state.Reader{Name: state.Terminal}, Deliver: func(context.Context, *drift.Report) error { return nil }}},
	}
	report, err := engine.Run(context.Background(), id, sweep.Settings{Region: Region, Scope: scope, Narrowed: true})
	if err != nil {
		return &drift.Report{}
	}
	_ = engine.Announce(context.Background(), report)
	return report
}

func TestFaultsLoseNothingOverSeveralNights(t *testing.T) {
	for seed := range uint64(*seeds+1) / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { misleadingNights(t, seed) })
		})
	}
}

// misleadingNights plants one more change each night and mends none, so nothing may ever be resolved.
func misleadingNights(t *testing.T, seed uint64) {
	shape, d := smallOrg, &dice{source: rand.New(rand.NewPCG(seed, 3))}
	shape.Seed, shape.Regions = seed, 1
	estate, planted := shape.Build()
	server := sim.New(estate, sim.Options{Unknowns: d.unknowns()})
	deployment := &StandIn{Server: server, Env: OrgEnv(shape, 3, 2)}
	told := map[Planted]int{}
	const last = 3
	for night := range last + 1 {
		id := fmt.Sprint("night-", night)
		byHand := make(chan *drift.Report, 1)
		if server.Intercept(nil); night == 0 || night == last {
			byHand <- &drift.Report{}
		} else {
			server.Edit(func(*sim.Estate) {
				stack := estate.Stacks[d.roll(len(estate.Stacks))]
				if at := (Planted{stack.ID(), stack.Resources[0].LogicalID}); !planted[at] {
					stack.Resources[0].Deleted, planted[at] = true, true
				}
			})
			server.Intercept(d.misleading)
			go func() {
				time.Sleep(time.Duration(d.roll(200)) * time.Second)
				scope := []drift.Scope{{Org: true, Stacks: []string{"*"}}, {StackSets: []string{"*"}}, {Accounts: []string{Home}}}[d.roll(3)]
				byHand <- scanByHand(deployment, id+"-by-hand", scope)
			}()
		}
		_, err := deployment.Sweep(id)
		resolved := (<-byHand).Resolved
		if server.Intercept(nil); err != nil {
			t.Fatal(err)
		}
		report := reportOf(t, deployment, id)
		if resolved = append(resolved, report.Resolved...); len(resolved) > 0 {
			t.Fatalf("night %d resolved %+v", night, resolved)
		}
		for _, f := range report.Findings {
			if f.State != drift.Known {
				told[Planted{f.StackID, f.LogicalID}]++
			}
		}
		if report.Sweep.Complete || night == last {
			requirePlanted(t, report, planted)
		}
		time.Sleep(24 * time.Hour)
	}
	for at := range planted {
		if told[at] != 1 {
			t.Errorf("%v was news to the topic %d times", at, told[at])
		}
	}
}
