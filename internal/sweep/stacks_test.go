package sweep_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

var unreadableForms = map[string]sim.Unknowns{
	"failed with UNKNOWN rows":   {},
	"complete with UNKNOWN rows": {UnknownCompletes: true},
	"failed with no row":         {NoUnknownRows: true},
	"failed with a plain reason": {NoUnknownRows: true, PlainFailureReason: true},
}

func TestAnEmptyAccountIsClean(t *testing.T) {
	inWorld(t, func(w *world) {
		if r := w.sweep(); r.Sweep.Status != drift.VerdictClean || !r.Sweep.Complete || r.Targets == nil || len(r.Targets) > 0 {
			t.Errorf("got %+v with targets %v", r.Sweep, r.Targets)
		}
	})
}

func TestModifiedAndDeletedResourcesAreFound(t *testing.T) {
	inWorld(t, func(w *world) {
		gone := queue("Gone")
		gone.Deleted = true
		w.stack("web", modified("Jobs"), gone, queue("Fine"), &sim.Resource{LogicalID: "Seed", PhysicalID: "seed", Type: "Custom::Seed", Unsupported: true})
		w.stack("tidy", queue("Fine"))
		w.stack("policies", uncoveredPolicy())
		r := w.sweep()
		w.wantTargets(r, "web drifted", "tidy clean", "policies skipped: no resource that drift detection supports")
		w.wantFindings(r.Findings, "web/Gone deleted new", "web/Jobs modified new")
		d := r.Findings[1].Differences[0]
		if d.Path != "/DelaySeconds" || d.Expected != "20" || d.Actual != "120" || !r.Sweep.Complete {
			t.Errorf("difference %+v, complete %v", d, r.Sweep.Complete)
		}
		if diff := cmp.Diff([]drift.Gap{{LogicalID: "Seed", ResourceType: "Custom::Seed"}}, r.Targets[2].NotCovered[:1]); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDriftOnTheLastPageOfEveryListIsFound(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"full pages": {}, "empty pages": {EmptyPages: true}}, func(w *world) {
		w.options.PageSize = 2
		for i := range 5 {
			set := w.stackSet(fmt.Sprint("set", i))
			for _, account := range []string{home, member, third} {
				w.Deploy(set, account, "eu-west-1", queue("A"), queue("B"), queue("Last"))
			}
			w.stack(fmt.Sprint("stack", i), queue("A"), queue("B"), queue("Last"))
		}
		w.Stack("stack4").Resource("Last").Live = delay(1)
		w.StackSets[4].Instances[2].Stack.Resource("Last").Live = delay(1)
		r := w.sweep()
		w.wantFindings(r.Findings, "stack4/Last modified new", "set4@"+third+"/Last modified new")
		if r.Counts.Clean != 18 {
			w.Errorf("counts: %+v", r.Counts)
		}
	})
}

func TestAFailedDetectionKeepsItsPartialResults(t *testing.T) {
	underEach(t, unreadableForms, func(w *world) {
		w.stack("mixed", modified("Jobs"), failing("Odd", "Internal Failure", 0))
		w.stack("quiet", queue("Fine"), failing("Odd", "Internal Failure", 0))
		r := w.sweep()
		w.wantTargets(r, "mixed drifted: Odd could not be read", "quiet partial: Odd could not be read")
		w.wantFindings(r.Findings, "mixed/Jobs modified new")
		if r.Sweep.Status != drift.VerdictDrifted || r.Sweep.Complete || r.Counts.Incomplete != 2 || w.calls("DetectStackDrift") != 2 {
			w.Errorf("%+v after %d detections", r.Sweep, w.calls("DetectStackDrift"))
		}
	})
}

func TestAnEarlierRunsRowIsNotTakenForTonights(t *testing.T) {
	underEach(t, unreadableForms, func(w *world) {
		jobs := queue("Jobs")
		w.stack("web", jobs, queue("Fine"))
		w.sweep()
		jobs.Failure = "Internal Failure"
		w.wantTargets(w.nextNight(), "web partial")
	})
}

func TestAStackThatClaimsToBeInSyncIsStillRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs")).ClaimsInSync = true
		w.wantFindings(w.sweep().Findings, "web/Jobs modified new")
	})
}

func TestThrottledReadsAreDetectedAgainABoundedNumberOfTimes(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"failed": {}, "complete": {UnknownCompletes: true}, "no row": {NoUnknownRows: true}}, func(w *world) {
		w.stack("recovers", failing("Jobs", "Rate exceeded", 2))
		w.stack("never", failing("Jobs", "Rate exceeded", 0))
		r := w.sweep()
		w.wantTargets(r, "recovers drifted", "never partial: Rate exceeded")
		if got := w.calls("DetectStackDrift"); got != 6 {
			w.Errorf("%d detections, want 3 for each stack", got)
		}
	})
}

func TestAnswersFromSeveralRunsAddUp(t *testing.T) {
	inWorld(t, func(w *world) {
		first := modified("First")
		w.stack("web", first, failing("Second", "Rate exceeded", 1))
		time.AfterFunc(5*time.Second, func() { w.server().Edit(func(*sim.Estate) { first.Failure = "Rate exceeded" }) })
		r := w.sweep()
		w.wantFindings(r.Findings, "web/First modified new", "web/Second modified new")
		if !r.Sweep.Complete {
			t.Errorf("incomplete: %+v", r.Targets)
		}
	})
}

func TestABusyStackIsTriedAgainAndThenReported(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("briefly", modified("Jobs")).BusyUntil = time.Now().Add(3 * time.Minute)
		w.stack("forever", queue("Jobs")).BusyUntil = time.Now().Add(9 * time.Hour)
		w.stack("deploying", queue("Jobs")).Status = "UPDATE_IN_PROGRESS"
		r := w.sweep()
		w.wantTargets(r, "briefly drifted", "forever unchecked: busy", "deploying unchecked: UPDATE_IN_PROGRESS")
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took < sweep.DefaultBusyPatience || took > 12*time.Minute {
			t.Errorf("gave up after %v", took)
		}
	})
}

func TestStackStatuses(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"imports work": {}, "imports are refused": {ImportsRefused: true}}, func(w *world) {
		for _, status := range []string{
			"UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED", "ROLLBACK_COMPLETE", "REVIEW_IN_PROGRESS", "DELETE_FAILED", "IMPORT_COMPLETE",
		} {
			w.stack(status, modified("Jobs")).Status = status
		}
		w.stack("deleted", modified("Jobs")).DeletedAt = time.Now().Add(-time.Hour)
		imported := "IMPORT_COMPLETE drifted"
		if w.options.Unknowns.ImportsRefused {
			imported = "IMPORT_COMPLETE unchecked: cannot check a stack that is IMPORT_COMPLETE"
		}
		w.wantTargets(w.sweep(), "UPDATE_ROLLBACK_COMPLETE drifted", "UPDATE_ROLLBACK_FAILED drifted", imported,
			"ROLLBACK_COMPLETE skipped: never created", "REVIEW_IN_PROGRESS skipped: never created", "DELETE_FAILED unchecked: DELETE_FAILED")
	})
}

func TestAStackDeletedMidSweepIsSkipped(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{
		"with id": {}, "brackets": {MissingStackText: "Stack [%s] does not exist"}, "quotes": {MissingStackText: "Stack '%s' does not exist"},
	}, func(w *world) {
		w.stack("during", modified("Jobs")).DeletedAt = time.Now().Add(5 * time.Second)
		before := w.stack("before", modified("Jobs"))
		before.Status, before.DeletedAt = "DELETE_IN_PROGRESS", time.Now().Add(time.Minute)
		r := w.sweep()
		w.wantTargets(r, "during skipped: deleted during the sweep", "before skipped: deleted during the sweep")
		if r.Sweep.Status != drift.VerdictClean {
			w.Errorf("status %s", r.Sweep.Status)
		}
	})
}

func TestThrottlingLosesNothing(t *testing.T) {
	underEach(t, map[string]sim.Unknowns{"short code": {BurstSeconds: 0.5}, "long code": {LongErrorCodes: true}}, func(w *world) {
		for i := range 40 {
			w.stack(fmt.Sprint("app", i), modified("Jobs"))
		}
		// Somebody else spends half of the budget.
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		rival := w.engine()
		go func() {
			for ; rival.Clock.Sleep(ctx, time.Second) == nil; _, _ = rival.Cloud.Stacks(home, region).Detect(ctx, "absent") {
				continue
			}
		}()
		r, usage := w.sweep(), w.server().Usage()["cloudformation:DetectStackDrift"]
		// The share includes the rival's calls, and varies with who wins each tie.
		if r.Counts.Drifted != 40 || usage.Throttled == 0 || usage.Throttled > usage.Calls/3 {
			w.Errorf("%d drifted, with %+v", r.Counts.Drifted, usage)
		}
	})
}

func TestPacingStaysNearTheFloor(t *testing.T) {
	inWorld(t, func(w *world) {
		for i := range 60 {
			w.stack(fmt.Sprint("app", i), modified(fmt.Sprint("Jobs", i)))
		}
		w.settings.AttributionTime = 3 * time.Second
		r := w.sweep()
		// Virtual time: 60 starts at two a second, then one detection of 10 s. Every stack has a change to look up.
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took > 45*time.Second || w.calls("DescribeStackDriftDetectionStatus") > 68 {
			t.Errorf("took %v with %d status calls", took, w.calls("DescribeStackDriftDetectionStatus"))
		}
		for action, usage := range w.server().Usage() {
			if usage.Throttled > 0 {
				t.Errorf("%s: %+v", action, usage)
			}
		}
	})
}

func TestTheDeadlineKeepsWhatFinished(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.Timeout = time.Minute
		w.stack("quick", modified("Jobs"))
		w.stack("slow", modified("Jobs")).DetectionTime = time.Hour
		w.stack("busy", modified("Jobs")).BusyUntil = time.Now().Add(time.Hour)
		r := w.sweep()
		w.wantTargets(r, "quick drifted", "slow unchecked: deadline while its detection was running", "busy unchecked: busy")
		if took := r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt); took > 65*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestADeniedCallIsNamedAndNothingIsCalledClean(t *testing.T) {
	for action, want := range map[string]string{
		"DetectStackDrift":                  "web unchecked",
		"DescribeStackDriftDetectionStatus": "web unchecked",
		"DescribeStackResourceDrifts":       "web unchecked",
		"ListStackResources":                "web partial",
	} {
		underEach(t, map[string]sim.Unknowns{action: {}, action + " long code": {LongErrorCodes: true}}, func(w *world) {
			w.stack("web", queue("Jobs"))
			w.deny(action)
			w.wantTargets(w.sweep(), want+": not allowed to call cloudformation:"+action)
		})
	}
}

func TestOwnChecksThatCannotRunCostNoNativeResult(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs"))
		w.stack("api", queue("Jobs"))
		w.deny("GetTemplate", "LookupEvents")
		r := w.sweep()
		w.wantTargets(r, "web drifted", "api partial: cloudformation:GetTemplate")
		if notes := fmt.Sprint(r.Notes); r.Sweep.Complete || strings.Count(notes, "cloudformation:GetTemplate") != 1 {
			t.Errorf("complete %v, notes %s", r.Sweep.Complete, notes)
		}
	})
}

func TestTemplatesAreFetchedAgainOnlyWhenTheStackChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		web := w.stack("web", queue("Jobs"))
		w.stack("api", queue("Jobs"))
		w.sweep()
		w.nextNight()
		web.UpdatedAt = time.Now()
		w.nextNight()
		if got := w.calls("GetTemplate"); got != 3 {
			t.Errorf("%d templates were fetched, want 3", got)
		}
	})
}

// advance runs a batch's steps until the next would be the given one.
func (w *world) advance(engine *sweep.Engine, id, batch string, next sweep.Next, stopAt sweep.Step) {
	w.Helper()
	steps := map[sweep.Step]func(context.Context, string, string, time.Time) (sweep.Next, error){
		sweep.Start: engine.Start, sweep.Describe: engine.Describe, sweep.Collect: engine.Collect,
	}
	for next.Step != stopAt {
		time.Sleep(next.Wait)
		var err error
		if next, err = steps[next.Step](context.Background(), id, batch, time.Time{}); err != nil {
			w.Fatal(err)
		}
	}
}

func TestALateCollectDoesNotTakeAnotherRunsResults(t *testing.T) {
	behaviours := map[string]sim.Unknowns{"latest results": {}, "older id refused": {OlderOperationNotFound: true}}
	for name, add := range map[string]func(*world, *sim.Resource){
		"stack":    func(w *world, r *sim.Resource) { w.stack("web", r) },
		"instance": func(w *world, r *sim.Resource) { w.Deploy(w.stackSet("base"), member, region, r) },
	} {
		t.Run(name, func(t *testing.T) {
			underEach(t, behaviours, func(w *world) {
				jobs, ctx := modified("Jobs"), context.Background()
				add(w, jobs)
				w.settings.Timeout, w.settings.Grace = 2*time.Minute, time.Hour
				engine := w.engine()
				batches, _, err := engine.Plan(ctx, "late", w.settings, time.Time{})
				if err != nil {
					w.Fatal(err)
				}
				w.advance(engine, "late", batches[0], sweep.Next{Step: sweep.Start}, sweep.Collect)

				time.Sleep(20 * time.Minute)
				jobs.Live = ""
				w.sweep()
				w.advance(engine, "late", batches[0], sweep.Next{Step: sweep.Collect}, sweep.Done)
				r, err := engine.Summarize(ctx, "late", time.Time{})
				if err != nil || r.Targets[0].Status != drift.Unchecked || !strings.Contains(r.Targets[0].Reason, "a later detection") {
					w.Errorf("got %+v, %v", r.Targets, err)
				}
			})
		})
	}
}

func TestAMissingBatchIsUnchecked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", queue("Jobs"))
		w.Deploy(w.stackSet("base"), member, region, queue("Jobs"))
		engine, ctx := w.engine(), context.Background()
		batches, _, err := engine.Plan(ctx, "lost", w.settings, time.Time{})
		for _, batch := range batches {
			_, _ = w.state.Put(ctx, "work/lost/batches/"+batch+".json", []byte("{"), "*")
		}
		r, summaryErr := engine.Summarize(ctx, "lost", time.Time{})
		if err != nil || summaryErr != nil {
			t.Fatal(err, summaryErr)
		}
		w.wantTargets(r, "web unchecked: missing or damaged", "base@"+member+" unchecked: missing or damaged")
	})
}

func TestASecondRunsFindingCountsEvenIfThatRunIsInDoubt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("First"), failing("Second", "Rate exceeded", 1))
		w.server().Intercept(func(call sim.Call) *sim.Fault {
			if call.Action == "ListStackResources" && w.calls("DetectStackDrift") > 1 {
				return sim.Denied(call)
			}
			return nil
		})
		w.wantFindings(w.sweep().Findings, "web/First modified new", "web/Second modified new")
	})
}
