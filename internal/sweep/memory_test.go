package sweep_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
)

func TestAFindingsLife(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := queue("Jobs")
		jobs.Expected = `{"DelaySeconds":20,"VisibilityTimeout":30}`
		w.stack("web", jobs)
		w.wantOccasions(w.sweep(), drift.OnBaseline)
		w.wantOccasions(w.nextNight())

		var firstSeen time.Time
		for _, night := range []struct {
			delay, timeout int
			state          string
			occasions      []drift.Occasion
		}{
			{60, 30, "new", []drift.Occasion{drift.OnNew}},
			{60, 30, "known", nil},
			{60, 90, "changed", []drift.Occasion{drift.OnChanged}},
			{20, 90, "known", nil},
			{60, 90, "changed", []drift.Occasion{drift.OnChanged}},
		} {
			jobs.Live = fmt.Sprintf(`{"DelaySeconds":%d,"VisibilityTimeout":%d}`, night.delay, night.timeout)
			r := w.nextNight()
			w.wantFindings(r.Findings, "web/Jobs modified "+night.state)
			w.wantOccasions(r, night.occasions...)
			if firstSeen.IsZero() {
				firstSeen = r.Findings[0].FirstSeen
			}
			if !r.Findings[0].FirstSeen.Equal(firstSeen) || r.Sweep.Baseline {
				t.Errorf("first seen moved to %v", r.Findings[0].FirstSeen)
			}
		}

		jobs.Live = ""
		r := w.nextNight()
		w.wantFindings(r.Resolved, "web/Jobs modified known")
		w.wantOccasions(r, drift.OnResolved)
		if r = w.nextNight(); len(r.Resolved) > 0 || len(r.Trend) != 9 {
			t.Errorf("resolved again: %v; %d trend points", r.Resolved, len(r.Trend))
		}
		jobs.Live = `{"DelaySeconds":1,"VisibilityTimeout":30}`
		w.wantFindings(w.nextNight().Findings, "web/Jobs modified new")
	})
}

func TestNewsStaysNewsUntilItIsDelivered(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs)
		w.unheard()
		w.wantOccasions(w.nextNight(), drift.OnBaseline, drift.OnNew)
		jobs.Live = ""
		w.unheard()
		w.wantOccasions(w.nextNight(), drift.OnResolved)
	})
}

func TestWhatResolvesAFindingAndWhatDoesNot(t *testing.T) {
	const open, resolved, unmentioned = "open", "resolved", "unmentioned"
	for name, test := range map[string]struct {
		change func(*world, *sim.Stack)
		want   string
	}{
		"left the template":      {func(_ *world, s *sim.Stack) { s.Resources = s.Resources[1:] }, resolved},
		"stack deleted":          {func(_ *world, s *sim.Stack) { s.DeletedAt = time.Now() }, resolved},
		"resource unreadable":    {func(_ *world, s *sim.Stack) { s.Resources[0].Failure = "Internal Failure" }, open},
		"no longer covered":      {func(_ *world, s *sim.Stack) { s.Resources[0].Unsupported = true }, open},
		"stack busy":             {func(_ *world, s *sim.Stack) { s.Status = "UPDATE_IN_PROGRESS" }, open},
		"Region unlisted":        {func(w *world, _ *sim.Stack) { w.deny("ListStacks") }, open},
		"resources unlisted":     {func(w *world, _ *sim.Stack) { w.deny("ListStackResources") }, open},
		"a narrower filter":      {func(w *world, _ *sim.Stack) { w.settings.Scope.Stacks = []string{"other"} }, unmentioned},
		"another Region":         {func(w *world, _ *sim.Stack) { w.settings.Scope.Regions = []string{"eu-west-1"} }, unmentioned},
		"a tag it does not have": {func(w *world, _ *sim.Stack) { w.settings.Scope.Tags = []string{"team"} }, unmentioned},
	} {
		underEach(t, map[string]sim.Unknowns{name: {}, name + ", rows linger": {RemovedRowsLinger: true}}, func(w *world) {
			web := w.stack("web", modified("Jobs"), queue("Fine"))
			w.stack("other", queue("Fine")).Tags = map[string]string{"team": "a"}
			w.sweep()
			if test.want != resolved {
				web.Resources[0].Live = ""
			}
			test.change(w, web)
			r := w.nextNight()
			w.wantFindings(r.Findings, map[string][]string{open: {"web/Jobs modified known (unchecked)"}}[test.want]...)
			w.wantFindings(r.Resolved, map[string][]string{resolved: {"web/Jobs modified known"}}[test.want]...)
			if test.want == unmentioned {
				w.settings.Scope = drift.Scope{}
				w.wantFindings(w.nextNight().Resolved, "web/Jobs modified known")
			}
		})
	}
}

func TestAnInstancesFindingResolvesOnlyOnItsResourcesWord(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.stackSet("base")
		w.Deploy(set, home, "eu-west-1", queue("Jobs"))
		instance, removed := w.Deploy(set, member, region, modified("Jobs")), w.Deploy(set, third, region, modified("Jobs"))
		w.sweep()
		instance.Stack.ClaimsInSync, removed.Failure = true, "no execution role"
		w.wantFindings(w.nextNight().Findings, "base@"+member+"/Jobs modified known", "base@"+third+"/Jobs modified known (unchecked)")

		w.deny("ListStackSets")
		w.wantFindings(w.nextNight().Findings, "base@"+member+"/Jobs modified known (unchecked)", "base@"+third+"/Jobs modified known (unchecked)")

		w.deny()
		instance.Stack.Resources[0].Live, set.Instances = "", set.Instances[:2]
		w.wantFindings(w.nextNight().Resolved, "base@"+member+"/Jobs modified known", "base@"+third+"/Jobs modified known")
	})
}

func TestADeletionReplacesAModificationWithoutResolvingIt(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs)
		earlier := w.sweep().Findings[0]
		jobs.Deleted = true
		r := w.nextNight()
		w.wantFindings(r.Findings, "web/Jobs deleted new")
		if len(r.Resolved) > 0 || !strings.Contains(r.Findings[0].Detail, earlier.ID) {
			t.Errorf("resolved %v, detail %q", r.Resolved, r.Findings[0].Detail)
		}
	})
}

func TestCoverageIsNewsOnlyWhenItGetsWorse(t *testing.T) {
	inWorld(t, func(w *world) {
		web := w.stack("web", queue("A"), queue("B"))
		w.sweep()
		web.Resources[0].Failure = "Internal Failure"
		w.wantOccasions(w.nextNight(), drift.OnCoverage)
		w.wantOccasions(w.nextNight())
		web.Status = "DELETE_FAILED"
		w.wantOccasions(w.nextNight(), drift.OnCoverage)
		web.Status = ""
		w.wantOccasions(w.nextNight())
		web.Resources[0].Failure = ""
		w.wantOccasions(w.nextNight())
		web.Resources[0].Failure = "Internal Failure"
		w.wantOccasions(w.nextNight(), drift.OnCoverage)
	})
}

func TestWhatIsStillOpenGetsAWeeklyDigest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs"))
		w.sweep()
		var published []int
		for night := 1; night <= 15; night++ {
			if r := w.nextNight(); len(r.Sweep.Occasions) > 0 {
				published = append(published, night)
				w.wantOccasions(r, drift.OnDigest)
			}
		}
		if !slices.Equal(published, []int{7, 14}) {
			t.Errorf("published on nights %v", published)
		}
	})
}

func TestTheOtherNotifyModes(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs)
		w.sweep()
		w.settings.Notify = drift.NotifyDrift
		w.wantOccasions(w.nextNight(), drift.OnDrift)
		jobs.Live = ""
		w.nextNight()
		w.wantOccasions(w.nextNight())
		w.settings.Notify = drift.NotifyAlways
		w.wantOccasions(w.nextNight(), drift.OnAlways)
	})
}

func TestAnIgnoredFindingStaysOnRecordAndComesBackWhenItsRuleExpires(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs)
		firstSeen := w.sweep().Findings[0].FirstSeen
		until := time.Now().UTC().AddDate(0, 0, 2).Format(time.DateOnly)
		w.settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{Path: []string{"/DelaySeconds"}}, Reason: "load test", Until: until}}
		for range 2 {
			jobs.Live = delay(200 + w.sweeps)
			r := w.nextNight()
			w.wantTargets(r, "web clean")
			w.wantOccasions(r)
			if len(r.Suppressed) != 1 || r.Suppressed[0].State != drift.Known || len(r.Resolved) > 0 || len(r.Rules.Ignore) != 1 {
				t.Errorf("suppressed %+v, resolved %v, rules %v", r.Suppressed, r.Resolved, r.Rules)
			}
		}
		r := w.nextNight()
		w.wantFindings(r.Findings, "web/Jobs modified new")
		if !hasNote(r, "rule-expired") || !r.Findings[0].FirstSeen.Equal(firstSeen) {
			t.Errorf("notes %v, first seen %v", r.Notes, r.Findings[0].FirstSeen)
		}
	})
}

func TestAnUnreadableRecordIsNeverOverwritten(t *testing.T) {
	for content, advice := range map[string]string{
		`{"formatVersion":1,"data":{"findings":{"f-`:     "Restore",
		`{"formatVersion":3,"data":{"findings":[true]}}`: "Upgrade",
		`{}`: "Restore",
		``:   "Restore",
	} {
		inWorld(t, func(w *world) {
			w.stack("web", modified("Jobs"))
			ctx := context.Background()
			_, _ = w.state.Put(ctx, "state/findings.json", []byte(content), store.Any)
			for range 2 {
				r := w.nextNight()
				w.wantFindings(r.Findings, "web/Jobs modified new")
				stored, _, _ := w.state.Get(ctx, "state/findings.json")
				if string(stored) != content || !strings.Contains(fmt.Sprint(r.Notes), advice) || r.Sweep.Baseline {
					t.Errorf("record is now %q; notes %v", stored, r.Notes)
				}
			}
		})
	}
}

func TestSecretsAreNeverStoredYetTheirChangesAreSeen(t *testing.T) {
	inWorld(t, func(w *world) {
		environment := func(token string) string {
			return `{"Environment":{"Variables":{"API_TOKEN":"` + token + `","UNTOUCHED":"hunter2-same"}}}`
		}
		function := func() *sim.Resource {
			return &sim.Resource{LogicalID: "Api", Type: "AWS::Lambda::Function", Expected: environment("hunter2-old"), Live: environment("hunter2-new")}
		}
		inStack, inSet := function(), function()
		w.stack("web", inStack).Parameters = []sim.StackParameter{{Key: "Password", Value: "hunter2-parameter"}}
		w.Deploy(w.stackSet("base"), home, region, inSet)
		w.sweep()
		inStack.Live, inSet.Live = environment("hunter2-newer"), environment("hunter2-newer")
		w.wantFindings(w.nextNight().Findings, "web/Api modified changed", "base@"+home+"/Api modified changed")

		keys, _ := w.state.List(context.Background(), "")
		for _, key := range keys {
			if data, _, _ := w.state.Get(context.Background(), key); bytes.Contains(data, []byte("hunter2")) {
				t.Errorf("%s holds a secret", key)
			}
		}
	})
}

func TestNoSequenceOfSweepsLosesAnOpenFinding(t *testing.T) {
	for seed := range uint64(25) {
		inWorld(t, func(w *world) {
			random := rand.New(rand.NewPCG(seed, 7))
			w.settings.SkipChecks = all.Checks.Names()
			set := w.stackSet("base")
			stacks := []*sim.Stack{
				w.stack("a", queue("Jobs"), queue("Fine")), w.stack("b", queue("Jobs"), queue("Fine")),
				w.Deploy(set, home, region, queue("Jobs"), queue("Fine")).Stack, w.Deploy(set, member, region, queue("Jobs"), queue("Fine")).Stack,
			}
			// told holds the stacks whose finding has been in a report and has not been resolved in one since.
			told := map[string]time.Time{}
			for night := range 12 {
				time.Sleep(24 * time.Hour)
				last := night == 11
				for _, stack := range stacks {
					jobs := stack.Resources[0]
					if random.IntN(3) == 0 {
						jobs.Live = []string{"", delay(60), delay(90)}[random.IntN(3)]
					}
					if jobs.Failure = ""; random.IntN(5) == 0 && !last {
						jobs.Failure = "Internal Failure"
					}
				}
				w.settings.Scope = drift.Scope{}
				w.deny()
				if !last {
					w.settings.Scope = []drift.Scope{{}, {}, {Stacks: []string{"a"}}, {StackSets: []string{"base"}}, {Regions: []string{"eu-west-1"}}}[random.IntN(5)]
					w.deny([]string{"", "", "ListStacks", "ListStackSets", "ListStackInstances", "DetectStackDrift", "ListStackInstanceResourceDrifts"}[random.IntN(7)])
				}
				r, err := w.try(context.Background())
				if err != nil || !last && random.IntN(4) == 0 {
					continue
				}
				w.announce(r)
				for _, f := range r.Resolved {
					delete(told, f.StackID)
				}
				for _, f := range r.Findings {
					if first, known := told[f.StackID]; known && f.State != drift.New && !first.Equal(f.FirstSeen) {
						t.Fatalf("seed %d: %s lost its age", seed, f.Stack)
					}
					told[f.StackID] = f.FirstSeen
				}
				for _, stack := range stacks {
					_, open := told[stack.ID()]
					drifted := stack.Resources[0].Live != ""
					resolvedTonight := slices.ContainsFunc(r.Resolved, func(f drift.Finding) bool {
						return f.StackID == stack.ID() && !f.ResolvedAt.Before(r.Sweep.StartedAt)
					})
					if drifted && resolvedTonight || last && open != drifted {
						t.Fatalf("seed %d, night %d: %s is drifted %v, open %v, resolved %v", seed, night, stack.Name, drifted, open, resolvedTonight)
					}
				}
			}
		})
	}
}

func TestAnInstanceThatCannotBeSeenKeepsItsFinding(t *testing.T) {
	for name, change := range map[string]func(*world, *sim.Instance){
		"its account is suspended": func(w *world, i *sim.Instance) {
			i.Stack, i.DetailedStatus, w.settings.Scope.Org = nil, "SKIPPED_SUSPENDED_ACCOUNT", false
		},
		"it was kept, in an account that cannot be listed": func(w *world, _ *sim.Instance) {
			w.StackSets[0].Deleted, w.Accounts[2].NoRole = true, true
		},
		"its resource is conditional and unreadable": func(_ *world, i *sim.Instance) {
			i.Stack.Resource("Jobs").Failure, i.Stack.Resource("Other").Live = "Internal Failure", delay(1)
		},
	} {
		underEach(t, map[string]sim.Unknowns{name: {NoUnknownRows: true, UnreadableInstanceSucceeds: true}}, func(w *world) {
			w.organization()
			w.settings.Scope.Org = true
			set := w.stackSet("base")
			set.Template = "Resources:\n  Jobs: {Type: AWS::SQS::Queue, Condition: Wanted}\n  Other: {Type: AWS::SQS::Queue}\n"
			instance := w.Deploy(set, member, region, modified("Jobs"), queue("Other"))
			w.sweep()
			change(w, instance)
			r := w.nextNight()
			if len(r.Resolved) > 0 || !slices.ContainsFunc(r.Findings, func(f drift.Finding) bool { return f.LogicalID == "Jobs" && !f.Rechecked }) {
				w.Errorf("findings %+v, resolved %+v", r.Findings, r.Resolved)
			}
		})
	}
}

func TestNarrowSweepsHaveTheirOwnDigestAndLeaveTheBaselineToTheFirstWholeOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs"))
		w.settings.Scope.Stacks, w.settings.Narrowed = []string{"web"}, true
		w.wantOccasions(w.sweep(), drift.OnBaseline, drift.OnNew)
		w.wantOccasions(w.nextNight())
		time.Sleep(5 * 24 * time.Hour)
		w.wantOccasions(w.nextNight(), drift.OnDigest)
		w.settings.Scope.Stacks, w.settings.Narrowed = nil, false
		w.wantOccasions(w.nextNight(), drift.OnBaseline)
	})
}
