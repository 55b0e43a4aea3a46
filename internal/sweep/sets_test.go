package sweep_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

func account(i int) string { return fmt.Sprintf("2000%08d", i) }

// spread adds a StackSet whose instances, in accounts 0 to n-1, each have a drifted queue.
func (w *world) spread(name string, n int, takes time.Duration) *sim.StackSet {
	set := w.stackSet(name)
	for i := range n {
		w.Deploy(set, account(i), region, modified("Jobs")).Stack.DetectionTime = takes
	}
	return set
}

func TestOnlyDriftedInstancesAndOneSampleAreReadInFull(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.stackSet("base")
		for i := range 6 {
			w.Deploy(set, account(i), region, queue("Jobs"), uncoveredPolicy())
		}
		set.Instances[0].Stack.Resource("Jobs").Live = delay(1)
		r := w.sweep()
		w.wantFindings(r.Findings, "base@"+account(0)+"/Jobs modified new")
		depths := map[drift.Depth]int{}
		for _, target := range r.Targets {
			depths[target.Depth]++
			if len(target.NotCovered) != 1 || target.NotCovered[0].LogicalID != "Policy" {
				t.Errorf("%s does not cover %v", target.Account, target.NotCovered)
			}
		}
		if depths[drift.DepthSummary] != 4 || w.calls("ListStackInstanceResourceDrifts") != 2 || !r.Sweep.Complete {
			t.Errorf("depths %v after %d reads", depths, w.calls("ListStackInstanceResourceDrifts"))
		}
	})
}

func TestAccountsGoFiftyAtOnceAndOneBadAccountCancelsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.SkipChecks = all.Checks.Names()
		set := w.stackSet("base")
		for i := range 100 {
			w.Deploy(set, account(i), region, queue("Jobs")).Stack.DetectionTime = 10 * time.Minute
		}
		bad := set.Instances[0]
		bad.Failure, bad.DriftStatus, bad.CheckedAt = "Account should have 'AWSCloudFormationStackSetExecutionRole' role", "IN_SYNC", time.Now().AddDate(0, -1, 0)
		r := w.sweep()
		if first := r.Targets[0]; first.Status != drift.Unchecked || first.Reason != bad.Failure || r.Counts.Clean != 99 {
			t.Errorf("the failed instance, with last month's IN_SYNC, is %+v; counts %+v", first, r.Counts)
		}
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took < 20*time.Minute || took > 22*time.Minute {
			t.Errorf("two waves of ten minutes took %v", took)
		}
	})
}

func TestInstancesWithNothingToCheckAreSkipped(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"empty succeeds": {}, "empty fails": {EmptyStackSetFails: true}}, func(w *world) {
		w.stackSet("empty")
		w.stackSet("deleted").Deleted = true
		set := w.stackSet("base")
		w.Deploy(set, home, region, queue("Jobs"))
		set.Instances = append(set.Instances,
			&sim.Instance{Account: member, Region: region, Status: "OUTDATED", DetailedStatus: "SKIPPED_SUSPENDED_ACCOUNT"},
			&sim.Instance{Account: third, Region: region, Status: "OUTDATED", DetailedStatus: "FAILED", StatusReason: "quota reached"})
		policies := w.stackSet("policies")
		w.Deploy(policies, member, region, uncoveredPolicy())
		w.Deploy(policies, third, region, uncoveredPolicy())
		r := w.sweep()
		w.wantTargets(r, "empty@"+home+" skipped: no instances", "base@"+home+" clean", "base@"+member+" skipped: suspended",
			"base@"+third+" skipped: never created: quota reached", "policies@"+member+" skipped: no resource", "policies@"+third+" skipped: no resource")
		if r.Sweep.Status != drift.VerdictClean || w.calls("DetectStackSetDrift") != 2 {
			w.Errorf("%s after %d operations", r.Sweep.Status, w.calls("DetectStackSetDrift"))
		}
	})
}

func TestAnInstancesStackIsNotCheckedAgainAsAnOrdinaryStack(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.stackSet("base")
		instance := w.Deploy(set, home, region, modified("Jobs"))
		w.stack("child", modified("Jobs")).Parent = instance.Stack
		// An imported stack keeps its own name.
		w.stackSet("imports").Instances = []*sim.Instance{{Account: home, Region: region, Stack: w.stack("legacy", queue("Jobs"))}}
		w.settings.SkipChecks = all.Checks.Names()
		w.wantTargets(w.sweep(), "base@"+home+" drifted", "imports@"+home+" clean", "child drifted")
		if got := w.calls("DetectStackDrift"); got != 1 {
			t.Errorf("%d stack detections, want only the nested stack's", got)
		}
	})
}

func TestAnInstanceWithAnUnreadableResourceIsNeverClean(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{
		"fails":                  {},
		"fails with no row":      {NoUnknownRows: true},
		"succeeds":               {UnreadableInstanceSucceeds: true},
		"succeeds with no row":   {UnreadableInstanceSucceeds: true, NoUnknownRows: true},
		"fails with a plain why": {NoUnknownRows: true, PlainFailureReason: true},
	}, func(w *world) {
		set := w.stackSet("base")
		w.Deploy(set, member, region, modified("Jobs"), failing("Odd", "Internal Failure", 0))
		w.Deploy(set, third, region, queue("Jobs"), failing("Odd", "Internal Failure", 0))
		w.Deploy(set, home, region, queue("Jobs"), queue("Odd"))
		r := w.sweep()
		w.wantTargets(r, "base@"+home+" clean", "base@"+member+" drifted: Odd could not be read", "base@"+third+" partial: Odd could not be read")
		w.wantFindings(r.Findings, "base@"+member+"/Jobs modified new")
	})
}

func TestThrottledInstanceReadsGetOneMoreOperation(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.stackSet("base")
		w.Deploy(set, member, region, failing("Jobs", "Rate exceeded", 1))
		w.Deploy(set, third, region, failing("Jobs", "Rate exceeded", 0))
		w.wantTargets(w.sweep(), "base@"+member+" drifted", "base@"+third+" partial: Rate exceeded")
		if got := w.calls("DetectStackSetDrift"); got != 2 {
			t.Errorf("%d operations", got)
		}
	})
}

func TestABusyStackSetIsQueuedOrTriedAgainAndThenReported(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"queues": {}, "refuses": {ManagedExecutionRefuses: true}}, func(w *world) {
		managed, briefly, forever := w.spread("managed", 1, 0), w.spread("briefly", 1, 0), w.spread("forever", 1, 0)
		managed.ManagedExecution = true
		managed.BusyUntil, briefly.BusyUntil, forever.BusyUntil = time.Now().Add(5*time.Minute), time.Now().Add(2*time.Minute), time.Now().Add(9*time.Hour)
		w.wantTargets(w.sweep(), "managed@"+account(0)+" drifted", "briefly@"+account(0)+" drifted", "forever@"+account(0)+" unchecked: busy")
		if stops := w.calls("StopStackSetOperation"); stops > 0 {
			w.Errorf("%d stops, with no operation of ours to stop", stops)
		}
	})
}

func TestAQueuedOperationIsNotLeftBehindInSilence(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"stops": {}, "cannot stop": {QueuedCannotStop: true}}, func(w *world) {
		set := w.spread("base", 1, 0)
		set.ManagedExecution, set.BusyUntil = true, time.Now().Add(9*time.Hour)
		r := w.sweep()
		w.wantTargets(r, "base@"+account(0)+" unchecked: stopped after 60 minutes")
		if left := len(w.server().RunningOperations()) > 0; left != w.options.Unknowns.QueuedCannotStop || left != hasNote(r, "operation-not-stopped") {
			w.Errorf("left running: %v; notes: %v", left, r.Notes)
		}
	})
}

func TestALostReplyStartsNoSecondOperation(t *testing.T) {
	behaviours := map[string]sim.Unknowns{"success": {}}
	for _, code := range []string{"OperationIdAlreadyExistsException", "OperationInProgressException", "InvalidOperationException"} {
		behaviours[code] = sim.Unknowns{ReusedOperationID: code}
	}
	underEach(t, behaviours, func(w *world) {
		w.spread("base", 1, time.Minute)
		w.server().Intercept(func(call sim.Call) *sim.Fault {
			if call.Action == "DetectStackSetDrift" && w.calls(call.Action) == 1 {
				return &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalFailure", AfterEffect: true}
			}
			return nil
		})
		r := w.sweep()
		w.wantTargets(r, "base@"+account(0)+" drifted")
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took >= 2*time.Minute {
			w.Errorf("took %v, as two operations would", took)
		}
	})
}

func TestResultRowsThatLagAreWaitedFor(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"lag": {ResultsLag: 25 * time.Second}}, func(w *world) {
		w.spread("base", 1, 0)
		w.wantTargets(w.sweep(), "base@"+account(0)+" drifted")
	})
}

func TestAnOperationIsStoppedWhenOutOfTimeAndItsResultsAreKept(t *testing.T) {
	for reason, limit := range map[string]func(*sweep.Settings){
		"stopped after 60 minutes": func(*sweep.Settings) {},
		"reached its deadline":     func(s *sweep.Settings) { s.Timeout, s.OperationTimeout = time.Hour, 9*time.Hour },
	} {
		inWorld(t, func(w *world) {
			w.settings.ConcurrentAccounts = 1
			limit(&w.settings)
			w.spread("base", 4, 31*time.Minute)
			r := w.sweep()
			w.wantTargets(r, "base@"+account(0)+" drifted", "base@"+account(1)+" drifted",
				"base@"+account(2)+" unchecked: "+reason, "base@"+account(3)+" unchecked: "+reason)
			w.wantNothingRunning()
		})
	}
}

func TestAnOperationThatCannotBeWatchedIsStopped(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spread("base", 1, time.Hour)
		w.deny("DescribeStackSetOperation")
		w.wantTargets(w.sweep(), "base@"+account(0)+" unchecked: DescribeStackSetOperation")
		w.wantNothingRunning()
	})
}

func TestAnInterruptedSweepStopsItsOperationsAndReportsWhatItHas(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.ConcurrentAccounts = 1
		w.spread("base", 3, 50*time.Second)
		w.stack("quick", modified("Jobs"))
		w.stack("slow", modified("Jobs")).DetectionTime = time.Hour
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(time.Minute, cancel)
		r, err := w.try(ctx)
		if err != nil {
			t.Fatal(err)
		}
		w.wantTargets(r, "quick drifted", "slow unchecked: stopped", "base@"+account(0)+" drifted",
			"base@"+account(1)+" unchecked: stopped", "base@"+account(2)+" unchecked: stopped")
		w.wantNothingRunning()
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took > 70*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestAStepInFlightSeesTheCancelMarker(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spread("first", 1, time.Hour)
		w.spread("second", 1, time.Hour)
		engine, ctx := w.engine(), context.Background()
		batches, _, err := engine.Plan(ctx, "raced", w.settings, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		// The cancellation runs to its end just before the first operation comes to exist.
		w.server().Intercept(func(call sim.Call) *sim.Fault {
			if call.Action == "DetectStackSetDrift" {
				if _, err := w.engine().Cancel(ctx, "raced", ""); err != nil {
					t.Error(err)
				}
			}
			return nil
		})
		for range 2 {
			if _, err := engine.Start(ctx, "raced", batches[0], time.Time{}); err != nil {
				t.Fatal(err)
			}
		}
		w.wantNothingRunning()
		if got := w.calls("DetectStackSetDrift"); got != 1 {
			t.Errorf("%d operations were started", got)
		}
	})
}

func TestAnOverriddenParameterIsNotDivergenceButAnUndeclaredOneIs(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.Scope.Regions = []string{region, "eu-west-1"}
		set := w.stackSet("base")
		set.Template = "Parameters:\n  Size: {Type: String}\nResources:\n  Jobs: {Type: AWS::SQS::Queue}\n"
		set.Parameters = []sim.StackParameter{{Key: "Size", Value: "small"}}
		large := []sim.StackParameter{{Key: "Size", Value: "large"}}
		declared, undeclared := w.Deploy(set, home, region, queue("Jobs")), w.Deploy(set, home, "eu-west-1", queue("Jobs"))
		declared.Overrides, declared.Stack.Parameters, undeclared.Stack.Parameters = large, large, large
		if r := w.sweep(); len(r.Findings) != 1 || r.Findings[0].Kind != drift.DivergedInstance || r.Findings[0].Region != "eu-west-1" {
			t.Fatalf("findings: %+v", r.Findings)
		}
		// Once its stack is kept but leaves the StackSet, there is nothing to differ from.
		set.Instances = set.Instances[:1]
		if r := w.nextNight(); len(r.Findings) != 0 || len(r.Resolved) != 1 {
			t.Errorf("findings %+v, resolved %+v", r.Findings, r.Resolved)
		}
	})
}

func TestTheSameChangeInManyAccountsIsOneGroupEvenWhenMasked(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.stackSet("base")
		for i := range 40 {
			properties := func(name string) string {
				arn := "arn:aws:iam::" + account(i) + ":role/" + name
				return `{"Role":"` + arn + `","Environment":{"Variables":{"PEER":"` + arn + `"}}}`
			}
			live := map[bool]string{true: "odd-one-out", false: "admin"}[i == 0]
			w.Deploy(set, account(i), region, &sim.Resource{LogicalID: "Api", Type: "AWS::Lambda::Function", Expected: properties("app"), Live: properties(live)})
		}
		groups := w.sweep().Groups
		if len(groups) != 2 || len(groups[0].Accounts)+len(groups[1].Accounts) != 40 || min(len(groups[0].Accounts), len(groups[1].Accounts)) != 1 {
			t.Errorf("%d groups", len(groups))
		}
	})
}

// ownerStops stops the sweep's operation from outside, as the StackSet's owner might.
func (w *world) ownerStops(set string, after time.Duration) {
	time.AfterFunc(after, func() {
		id := w.server().OperationID(set)
		if err := w.engine().Cloud.StackSets(drift.SetAdmin{Account: home, Region: region}).Stop(context.Background(), set, id); err != nil {
			w.Error(err)
		}
	})
}

func TestAnOperationThatSomebodyStoppedIsNeitherPolledHotNorStartedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.ConcurrentAccounts, w.settings.OperationTimeout = 1, 10*time.Minute
		set := w.spread("base", 3, time.Hour)
		first := set.Instances[0].Stack
		first.DetectionTime, first.Resources[0].Failure = time.Minute, "Rate exceeded"
		w.ownerStops("base", 8*time.Minute)
		w.wantTargets(w.sweep(), "base@"+account(0)+" partial", "base@"+account(1)+" unchecked: somebody stopped", "base@"+account(2)+" unchecked: somebody stopped")
		if starts, looks := w.calls("DetectStackSetDrift"), w.calls("DescribeStackSetOperation"); starts != 1 || looks > 50 {
			t.Errorf("%d operations and %d looks", starts, looks)
		}
	})
}

func TestAStopThatFailsIsTriedUntilItWorks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.ConcurrentAccounts, w.settings.OperationTimeout = 1, 10*time.Minute
		w.spread("base", 60, time.Minute)
		w.stack("slow", queue("Jobs")).BusyUntil, w.settings.BusyPatience = time.Now().Add(time.Hour), 2*time.Hour
		outageEnds := time.Now().Add(17 * time.Minute)
		w.server().Intercept(func(call sim.Call) *sim.Fault {
			if call.Action == "StopStackSetOperation" && time.Now().Before(outageEnds) {
				return &sim.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}
			}
			return nil
		})
		time.AfterFunc(19*time.Minute, w.wantNothingRunning)
		if c := w.sweep().Counts; c.Drifted < 17 || c.Drifted > 20 {
			t.Errorf("counts: %+v", c)
		}
	})
}
