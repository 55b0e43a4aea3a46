package rehearsal

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

var seeds = flag.Int("seeds", 20, "how many seeds the fault test tries")

var smallOrg = Shape{Accounts: 2, Regions: 2, Stacks: 3, StackSets: 2, Drifted: 0.3, Fastest: 5 * time.Second, Slowest: 120 * time.Second}

// dying passes calls on until its budget is spent. The last call takes effect, but the step never hears of it.
type dying struct {
	aws.HTTPClient
	left atomic.Int64
	kill context.CancelFunc
}

var errKilled = errors.New("the function was killed")

func (d *dying) Do(r *http.Request) (*http.Response, error) {
	left := d.left.Add(-1)
	if left > 0 {
		return d.HTTPClient.Do(r)
	}
	if left == 0 {
		if response, err := d.HTTPClient.Do(r); err == nil {
			_ = response.Body.Close()
		}
	}
	d.kill()
	return nil, errKilled
}

// killAfter runs an invocation that dies on its nth call, if it makes that many.
func killAfter(n int, server *sim.Server, invoke Invocation) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := &dying{HTTPClient: server, kill: cancel}
	client.left.Store(int64(n))
	if err := invoke(ctx, client); client.left.Load() > 0 {
		return err
	}
	return errKilled
}

// dice is a seeded source that several goroutines can share.
type dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(sides)
}

func (d *dice) unknowns() sim.Unknowns {
	flip := func() bool { return d.roll(2) == 0 }
	return sim.Unknowns{
		BurstSeconds: float64(1+d.roll(4)) / 2, LongErrorCodes: flip(), EmptyPages: d.roll(4) == 0, UnknownCompletes: flip(),
		ReusedOperationID: []string{"", "OperationIdAlreadyExistsException", "OperationInProgressException", "InvalidOperationException"}[d.roll(4)],
		NoUnknownRows:     flip(), PlainFailureReason: flip(), ResultsLag: time.Duration(d.roll(20)) * time.Second,
	}
}

func (d *dice) fault(call sim.Call) *sim.Fault {
	switch roll := d.roll(100); {
	case roll < 4 && call.Service != "s3":
		return sim.Throttled()
	case roll < 6:
		return &sim.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}
	case roll < 8:
		return &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalError", AfterEffect: true}
	case roll < 11 && call.Action == "PutObject":
		return &sim.Fault{Status: http.StatusConflict, Code: "ConditionalRequestConflict"}
	}
	return nil
}

func (d *dice) mistreat(server *sim.Server) func(string, int, Invocation) error {
	return func(_ string, attempt int, invoke Invocation) error {
		once := func() error { return invoke(context.Background(), server) }
		switch roll := d.roll(100); {
		case roll < 20 && attempt < 2:
			return killAfter(1+d.roll(25), server, invoke)
		case roll < 28:
			_ = once()
		case roll < 34:
			twin := make(chan error)
			go func() { twin <- once() }()
			err := once()
			<-twin
			return err
		}
		return once()
	}
}

func TestFaultsLoseNothing(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				shape, d := smallOrg, &dice{source: rand.New(rand.NewPCG(seed, 2))}
				shape.Seed = seed
				estate, planted := shape.Build()
				unreadable := estate.Stacks[d.roll(len(estate.Stacks))]
				unreadable.Resources[1].Failure = "Internal Failure"
				server := sim.New(estate, sim.Options{Unknowns: d.unknowns(), PageSize: 2 + d.roll(5)})
				deployment := &StandIn{Server: server, Env: OrgEnv(shape, 3, 2), Around: d.mistreat(server)}
				server.Intercept(d.fault)
				if _, err := deployment.Sweep("faulty"); err != nil {
					t.Fatal(err)
				}
				server.Intercept(nil)

				report := reportOf(t, deployment, "faulty")
				requirePlanted(t, report, planted)
				if len(report.Targets) != len(estate.Stacks) {
					t.Errorf("%d targets for %d stacks", len(report.Targets), len(estate.Stacks))
				}
				for _, target := range report.Targets {
					// Detection is tried until it answers. A check's read that the dice fail at every attempt is rightly a gap.
					target.Unreadable = slices.DeleteFunc(target.Unreadable, func(gap drift.Gap) bool {
						return gap.Check != "" && strings.HasSuffix(gap.Reason, ": UnknownError")
					})
					if (target.Status == drift.Unchecked || len(target.Unreadable) > 0) != (target.StackID == unreadable.ID()) {
						t.Errorf("%s is %s (%s)", target.Stack, target.Status, target.Reason)
					}
				}
				if running := server.RunningOperations(); len(running) > 0 || len(server.Published()) == 0 {
					t.Errorf("%d messages, and operations left running on %v", len(server.Published()), running)
				}
			})
		})
	}
}

func reportOf(t testing.TB, d *StandIn, id string) *drift.Report {
	t.Helper()
	report, err := sweep.LoadReport(context.Background(), d.Store(), id)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func requirePlanted(t testing.TB, report *drift.Report, planted map[Planted]bool) {
	t.Helper()
	found := map[Planted]bool{}
	for _, f := range report.Findings {
		found[Planted{f.StackID, f.LogicalID}] = true
	}
	if diff := cmp.Diff(planted, found); diff != "" {
		t.Errorf("findings (-planted +found):\n%s", diff)
	}
}

func outline(report *drift.Report) string {
	var out strings.Builder
	fmt.Fprintln(&out, report.Sweep.Status, report.Sweep.Baseline, report.Sweep.Occasions, report.Notes)
	for _, target := range report.Targets {
		fmt.Fprintln(&out, target.StackID, target.Status, target.Depth, target.NotCovered)
	}
	for _, f := range report.Findings {
		fmt.Fprintln(&out, f.ID, f.State, f.Severity, f.Differences[0].Actual)
	}
	return out.String()
}

func callsTo(server *sim.Server) (calls int) {
	for _, usage := range server.Usage() {
		calls += usage.Calls
	}
	return calls
}

func TestAnyStepCanBeKilledAfterAnyCall(t *testing.T) {
	shape := Shape{Accounts: 1, Regions: 1, Stacks: 2, StackSets: 1, Drifted: 0.7, Fastest: 5 * time.Second, Slowest: 20 * time.Second, Seed: 3}
	calls := 0
	// sweepKilling kills the sweep's nth call, wherever that falls, and reports false if there were not that many.
	sweepKilling := func(n int) (result string, killed bool) {
		synctest.Test(t, func(t *testing.T) {
			estate, _ := shape.Build()
			server := sim.New(estate, sim.Options{})
			deployment := &StandIn{Server: server, Env: OrgEnv(shape, 1, 25)}
			deployment.Around = func(_ string, _ int, invoke Invocation) error {
				if killed || n == 0 {
					return invoke(context.Background(), server)
				}
				err := killAfter(max(1, n-callsTo(server)), server, invoke)
				killed = errors.Is(err, errKilled)
				return err
			}
			if _, err := deployment.Sweep("sweep"); err != nil {
				t.Fatalf("killed at call %d: %v", n, err)
			}
			if n == 0 {
				calls = callsTo(server)
			}
			result = outline(reportOf(t, deployment, "sweep"))
			// The next sweep shows what the record kept. It is spared.
			deployment.Around = nil
			if _, err := deployment.Sweep("next"); err != nil || reportOf(t, deployment, "next").Counts.New > 0 {
				t.Errorf("killed at call %d: the next sweep has new findings, or failed: %v", n, err)
			}
		})
		return result, killed
	}
	want, _ := sweepKilling(0)
	for n, killed := 1, true; killed; n++ {
		var got string
		if got, killed = sweepKilling(n); got != want {
			t.Fatalf("killed at call %d (-unharmed +killed):\n%s", n, cmp.Diff(want, got))
		}
		if !killed && n <= calls {
			t.Fatalf("call %d of %d was never killed", n, calls)
		}
	}
}

func TestStepsResumeAcrossShortInvocations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shape := Shape{Accounts: 30, Regions: 1, Stacks: 1, StackSets: 3, Drifted: 0.6, Fastest: 5 * time.Second, Slowest: 30 * time.Second}
		estate, planted := shape.Build()
		for i := range 40 {
			estate.AddStack(&sim.Stack{Account: Home, Region: Region, Name: fmt.Sprint("more-", i), Resources: resources(fmt.Sprint("more-", i), 3)})
		}
		deployment := &StandIn{Server: sim.New(estate, sim.Options{PageSize: 2}), Env: OrgEnv(shape, 8, 25), Timeout: 12 * time.Second}
		bill, err := deployment.Sweep("slow")
		if err != nil {
			t.Fatal(err)
		}
		report := reportOf(t, deployment, "slow")
		requirePlanted(t, report, planted)
		if !report.Sweep.Complete || bill.States["PlanSweep"] < 2 || bill.States["WaitToStart"] < 2 {
			t.Errorf("complete: %v, states: %v", report.Sweep.Complete, bill.States)
		}
	})
}

func TestOverlappingSweepsTakeTurnsAndShareTheRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate, planted := smallOrg.Build()
		server := sim.New(estate, sim.Options{})
		deployment := &StandIn{Server: server, Env: OrgEnv(smallOrg, 8, 25)}
		var both sync.WaitGroup
		for i, id := range []string{"first", "second"} {
			both.Go(func() {
				time.Sleep(time.Duration(i) * 3 * time.Second)
				if _, err := deployment.Sweep(id); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		if stops := server.Usage()["cloudformation:StopStackSetOperation"].Calls; stops > 0 {
			t.Errorf("the sweeps stopped %d operations", stops)
		}
		for _, id := range []string{"first", "second"} {
			requirePlanted(t, reportOf(t, deployment, id), planted)
		}
		published := len(server.Published())
		if _, err := deployment.Sweep("third"); err != nil {
			t.Fatal(err)
		}
		if c := reportOf(t, deployment, "third").Counts; c.Known != len(planted) || c.Findings != c.Known || len(server.Published()) != published {
			t.Errorf("the next sweep has %+v and published %d messages", c, len(server.Published())-published)
		}
	})
}

func TestFindingsWaitForSNSToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate, planted := smallOrg.Build()
		server := sim.New(estate, sim.Options{})
		deployment := &StandIn{Server: server, Env: OrgEnv(smallOrg, 8, 25)}
		server.Intercept(func(call sim.Call) *sim.Fault {
			if call.Service == "sns" {
				return &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
			}
			return nil
		})
		if _, err := deployment.Sweep("unheard"); err == nil {
			t.Fatal("a sweep that could not publish succeeded")
		}
		server.Intercept(nil)
		time.Sleep(24 * time.Hour)
		if _, err := deployment.Sweep("heard"); err != nil {
			t.Fatal(err)
		}
		report := reportOf(t, deployment, "heard")
		if report.Counts.New != len(planted) || len(server.Published()) != 1 || time.Since(report.Findings[0].FirstSeen) < 24*time.Hour {
			t.Errorf("%+v, %d messages, first seen %v", report.Counts, len(server.Published()), report.Findings[0].FirstSeen)
		}
	})
}

func TestABatchThatKeepsFailingIsUncheckedAndLeavesNothingRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shape := smallOrg
		shape.Fastest, shape.Slowest = time.Hour, time.Hour
		estate, _ := shape.Build()
		server := sim.New(estate, sim.Options{})
		deployment := &StandIn{Server: server, Env: OrgEnv(shape, 8, 1)}
		deployment.Around = func(function string, _ int, invoke Invocation) error {
			if function == "describe-detection" {
				return errKilled
			}
			return invoke(context.Background(), server)
		}
		if _, err := deployment.Sweep("broken"); err != nil {
			t.Fatal(err)
		}
		report := reportOf(t, deployment, "broken")
		if report.Counts.Unchecked != len(estate.Stacks) || len(server.RunningOperations()) > 0 {
			t.Errorf("%+v, still running: %v", report.Counts, server.RunningOperations())
		}
	})
}

func TestALongCollectKeepsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate := &sim.Estate{Home: Home, Buckets: []string{Bucket}, Topics: []*sim.Topic{{ARN: Topic}}}
		set := estate.AddStackSet(&sim.StackSet{Account: Home, Region: Region, Name: "wide"})
		for i := range 90 {
			estate.Deploy(set, fmt.Sprintf("2000%08d", i), Region, resources(fmt.Sprint("gone-", i), 3)...).Stack.Resources[0].Deleted = true
		}
		server := sim.New(estate, sim.Options{})
		server.Intercept(func(call sim.Call) *sim.Fault {
			if call.Action == "ListStackInstanceResourceDrifts" {
				time.Sleep(10 * time.Second)
			}
			return nil
		})
		deployment := &StandIn{Server: server, Env: map[string]string{"SKIP_CHECKS": "attribution"}}
		var both sync.WaitGroup
		for i, id := range []string{"first", "second"} {
			both.Go(func() {
				time.Sleep(time.Duration(i) * time.Minute)
				if _, err := deployment.Sweep(id); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		if operations := server.Usage()["cloudformation:DetectStackSetDrift"].Calls; operations != 2 || !reportOf(t, deployment, "first").Sweep.Complete {
			t.Errorf("%d operations; the first sweep has %+v", operations, reportOf(t, deployment, "first").Counts)
		}
	})
}
