package handler_test

import (
	"fmt"
	"strings"
	"testing"

	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
)

func TestConcurrentBatchesIsAutomaticUnlessItIsSet(t *testing.T) {
	for _, test := range []struct {
		parameter string
		denied    bool
		want      int
	}{{"0", false, 250}, {"0", true, 8}, {"8", false, 8}, {"1000", true, 1000}} {
		deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
			d.Env["CONCURRENT_BATCHES"] = test.parameter
			d.Server.Intercept(func(call sim.Call) *sim.Fault {
				if test.denied && call.Action == "GetAccountSettings" {
					return sim.Denied(call)
				}
				return nil
			})
			planned, err := d.Handler(d.Server).Plan(t.Context(), handler.PlanEvent{Sweep: "nightly"})
			if err != nil || planned.Concurrency != test.want {
				t.Errorf("%+v: %+v, %v", test, planned, err)
			}
		})
	}
}

func TestTheMessageSaysWhenThePlanCannotFitTheDeadline(t *testing.T) {
	for batches, warned := range map[string]bool{"1": true, "0": false} {
		deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
			d.Server.Edit(func(e *sim.Estate) {
				for i, region := range rehearsal.Regions {
					e.AddStack(&sim.Stack{Account: rehearsal.Home, Region: region, Name: fmt.Sprint("more-", i), Resources: e.Stacks[0].Resources})
				}
			})
			d.Env["REGIONS"], d.Env["DEADLINE_MINUTES"], d.Env["CONCURRENT_BATCHES"] = strings.Join(rehearsal.Regions, ","), "3", batches
			if _, err := d.Sweep("nightly"); err != nil {
				t.Fatal(err)
			}
			if mail := d.Server.Published()[0].For("email"); strings.Contains(mail, "ConcurrentBatches") != warned {
				t.Errorf("ConcurrentBatches=%s:\n%s", batches, mail)
			}
		})
	}
}
