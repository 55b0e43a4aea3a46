package sweep_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
)

func (w *world) inject(fault sim.Fault, actions ...string) {
	w.server().Intercept(func(call sim.Call) *sim.Fault {
		if slices.Contains(actions, call.Action) {
			return &fault
		}
		return nil
	})
}

func TestAnEmptyOrShortListResolvesNothingAndIsAGap(t *testing.T) {
	for _, actions := range [][]string{
		{"ListStacks"}, {"ListStacks", "DescribeStacks"}, {"ListStackSets"}, {"ListStackInstances"}, {"ListStackResources"},
		{"DescribeStackResourceDrifts"}, {"ListStackResources", "DescribeStackResourceDrifts"}, {"ListStackInstanceResourceDrifts"},
	} {
		for _, omit := range []int{1, 100} {
			t.Run(fmt.Sprint(actions, omit), func(t *testing.T) {
				inWorld(t, func(w *world) {
					gone := queue("Gone")
					gone.Deleted = true
					w.stack("a", gone, modified("Jobs"), queue("Zed"))
					w.stack("b", queue("Fine"))
					set := w.stackSet("base")
					w.Deploy(set, member, region, modified("Jobs"), queue("Zed"))
					w.Deploy(set, third, region, queue("Jobs"), queue("Zed"))
					w.sweep()
					w.inject(sim.Fault{Omit: omit}, actions...)
					r := w.nextNight()
					// The second opinion on an empty Region leaves nothing out.
					mended := omit > 1 && slices.Equal(actions, []string{"ListStacks"})
					if len(r.Resolved) > 0 || len(r.Findings) != 3 || r.Sweep.Complete != mended {
						t.Errorf("resolved %v, %d findings, complete %v", r.Resolved, len(r.Findings), r.Sweep.Complete)
					}
					w.deny()
					if r = w.nextNight(); r.Counts.Known != 3 || !r.Sweep.Complete {
						t.Errorf("the night after has %+v", r.Counts)
					}
				})
			})
		}
	}
}

func TestACleanStackThatAListLeavesOutIsStillSwept(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := queue("Jobs")
		w.stack("a", jobs)
		deleted := w.stack("b", queue("Fine"))
		w.stack("c", queue("Fine"))
		w.sweep()
		jobs.Live, deleted.DeletedAt = delay(1), time.Now()
		w.inject(sim.Fault{Omit: 1}, "ListStacks")
		r := w.nextNight()
		w.wantFindings(r.Findings, "a/Jobs modified new")
		w.wantTargets(r, "a drifted", "c clean", home+" "+region+" unchecked: left out the stack a")
	})
}

func TestAResourceWithoutARowIsUnreadableIfItsTypeIsSupported(t *testing.T) {
	inWorld(t, func(w *world) {
		stream := func(id string, silent bool) *sim.Resource {
			return &sim.Resource{LogicalID: id, Type: "AWS::Kinesis::Stream", Unsupported: silent}
		}
		w.stack("sibling", stream("A", false), stream("B", true))
		w.stack("neighbour", stream("B", true))
		w.stack("policy", queue("Jobs"), &sim.Resource{LogicalID: "Wait", Type: "AWS::CloudFormation::WaitCondition", Unsupported: true})
		w.wantTargets(w.sweep(), "sibling partial: B could not be read", "neighbour partial: returned no result", "policy clean")
	})
}

func TestThrottlingInAnyServicesWordsRepeatsADetection(t *testing.T) {
	for _, reason := range []string{
		"Rate exceeded", "Too Many Requests (Service: ApiGateway, Status Code: 429)", "Request limit exceeded.", "ThrottlingException", "SlowDown",
	} {
		inWorld(t, func(w *world) {
			w.stack("web", failing("Jobs", reason, 1))
			w.wantTargets(w.sweep(), "web drifted")
		})
	}
}

func TestWhatIsUnreadableByDesignOrByARuleLeavesASweepComplete(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("db", queue("Jobs"), &sim.Resource{LogicalID: "Password", PhysicalID: "password", Type: "AWS::SecretsManager::Secret"})
		odd := failing("Odd", "Internal Failure", 0)
		w.stack("web", odd, queue("Fine"))
		r := w.sweep()
		w.wantTargets(r, "db clean", "web partial: Odd")
		if gaps := r.Targets[0].NotCovered; len(gaps) == 0 || !strings.Contains(gaps[0].Reason, "denied by design") {
			t.Errorf("not covered: %+v", gaps)
		}
		w.settings.Rules.Unreadable = []drift.IgnoreRule{{Match: drift.Match{LogicalID: []string{"Odd"}}, Reason: "AWS case 7"}}
		r = w.nextNight()
		if w.wantTargets(r, "db clean", "web clean"); !r.Sweep.Complete || !strings.Contains(fmt.Sprint(r.Targets[1].NotCovered), "AWS case 7") {
			t.Errorf("targets are %+v", r.Targets)
		}
	})
}

func TestAHungCallDoesNotOutlastTheTimeout(t *testing.T) {
	for _, action := range []string{
		"GetCallerIdentity", "AssumeRole", "ListStacks", "DetectStackSetDrift", "DescribeStackSetOperation", "StopStackSetOperation", "GetTemplate", "LookupEvents",
	} {
		inWorld(t, func(w *world) {
			w.organization()
			w.settings.Scope.Org, w.settings.Timeout, w.settings.Grace = true, 10*time.Second, 9*time.Second
			w.stack("web", modified("Jobs"))
			for _, name := range []string{"a", "b", "c"} {
				w.Deploy(w.stackSet(name), home, region, queue("Jobs")).Stack.DetectionTime = time.Hour
			}
			w.inject(sim.Fault{Hang: true}, action)
			began := time.Now()
			r, err := w.try(w.Context())
			if took := time.Since(began); took > 35*time.Second || err == nil && r.Sweep.Complete {
				t.Errorf("with %s hung the sweep took %v (%v)", action, took, err)
			}
			if err == nil && len(w.server().RunningOperations()) > 0 && !hasNote(r, "operation-not-stopped") {
				t.Errorf("with %s hung an operation was left running in silence", action)
			}
		})
	}
}

func TestAnInterruptionWhileAnOperationIsRequestedStopsItOrWarns(t *testing.T) {
	for delay, warns := range map[time.Duration]bool{2 * time.Second: false, time.Hour: true} {
		inWorld(t, func(w *world) {
			w.Deploy(w.stackSet("base"), home, region, queue("Jobs")).Stack.DetectionTime = 2 * time.Hour
			ctx, interrupt := context.WithCancel(w.Context())
			defer interrupt()
			w.server().Intercept(func(call sim.Call) *sim.Fault {
				if call.Action != "DetectStackSetDrift" {
					return nil
				}
				if interrupt(); warns {
					return &sim.Fault{Hang: true}
				}
				time.Sleep(delay)
				return nil
			})
			r, err := w.try(ctx)
			if err != nil || hasNote(r, "operation-not-stopped") != warns || w.calls("StopStackSetOperation") == 0 {
				t.Errorf("after %v: %v, notes %v", delay, err, r.Notes)
			}
			w.wantNothingRunning()
		})
	}
}
