//go:build verify

package workflow

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

func sixtyStacks() *sim.Estate {
	estate, _ := rehearsal.Shape{Accounts: 1, Regions: 1, Stacks: 60, Drifted: 0.05, Fastest: 10 * time.Second, Slowest: 10 * time.Second}.Build()
	estate.Buckets = append(estate.Buckets, demo.Bucket)
	return estate
}

// matchesTheModel calibrates the benchmarks' stand-in for the state machine against the shipped definition.
func matchesTheModel(t *testing.T, calls *ledger) {
	shape := rehearsal.Shape{Accounts: 1, Regions: 1, Stacks: 2, Drifted: 0.5, Fastest: 12 * time.Second, Slowest: 12 * time.Second}
	var modelled *rehearsal.Bill
	synctest.Test(t, func(t *testing.T) {
		estate, _ := shape.Build()
		var err error
		if modelled, err = (&rehearsal.StandIn{Server: sim.New(estate, sim.Options{})}).Sweep("model"); err != nil {
			t.Fatal(err)
		}
	})
	estate, _ := shape.Build()
	d := deploy(t, calls, estate, sim.Options{})
	// moto keeps no history for a Map's children, so their tasks are counted as they are invoked.
	var invocations atomic.Int64
	d.sabotageWith(func(call sim.Call) *sim.Fault {
		if call.Action == "InvokeFunction" {
			invocations.Add(1)
		}
		return nil
	})
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)
	history, err := d.sfn.GetExecutionHistory(context.Background(), &sfn.GetExecutionHistoryInput{ExecutionArn: executionARN, MaxResults: 1000})
	d.must(err)

	entered, predicted := map[string]int{}, rehearsal.EventsPerExecution
	for _, event := range history.Events {
		if event.StateEnteredEventDetails == nil {
			continue
		}
		entered[aws.ToString(event.StateEnteredEventDetails.Name)]++
		switch event.Type {
		case sfntypes.HistoryEventTypeTaskStateEntered:
			predicted += rehearsal.EventsPerTask
		case sfntypes.HistoryEventTypeMapStateEntered:
			predicted += rehearsal.EventsPerMap
		default:
			predicted += rehearsal.EventsPerState
		}
	}
	if len(history.Events) != predicted {
		t.Errorf("the history has %d events, and the model gives %d for its states", len(history.Events), predicted)
	}
	for name, count := range entered {
		if count != modelled.States[name] {
			t.Errorf("%s was entered %d times, and %d in the model", name, count, modelled.States[name])
		}
	}
	// Real time can add or save one look.
	if extra := int(invocations.Load()) - modelled.Invocations; extra < -1 || extra > 1 {
		t.Errorf("%d invocations, and %d in the model", invocations.Load(), modelled.Invocations)
	}
}

const sixtyStackFloor = 38 * time.Second

func reportPace(b *testing.B, server *sim.Server, took time.Duration) {
	var total sim.Usage
	for action, usage := range server.Usage() {
		if strings.HasPrefix(action, "cloudformation:") {
			total.Calls, total.Throttled = total.Calls+usage.Calls, total.Throttled+usage.Throttled
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "seconds")
	b.ReportMetric(took.Seconds()/sixtyStackFloor.Seconds(), "x-floor")
	b.ReportMetric(100*float64(total.Throttled)/float64(total.Calls), "%throttled")
}

func BenchmarkSixtyStacksFromTheCLI(b *testing.B) {
	for range b.N {
		server := sim.New(sixtyStacks(), sim.Options{})
		endpoint, began := httptest.NewServer(server), time.Now()
		run(b, awsEnv(b, endpoint.URL, "operator"), 1, filepath.Join(binaries, "driftsweep"), "scan")
		reportPace(b, server, time.Since(began))
		endpoint.Close()
	}
}

func BenchmarkSixtyStacksThroughTheStateMachine(b *testing.B) {
	for range b.N {
		d := deploy(b, &ledger{}, sixtyStacks(), sim.Options{})
		began := time.Now()
		d.fire("TriggerFunctionSchedule")
		d.finish(sfntypes.ExecutionStatusSucceeded)
		reportPace(b, d.server, time.Since(began))
		if c := d.report().Counts; c.Clean+c.Drifted != 60 {
			b.Fatalf("counts: %+v", c)
		}
	}
}
