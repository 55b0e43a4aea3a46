package sweep_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

func TestEachDestinationHearsForItself(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs).Tags = map[string]string{"team": "web"}
		w.settings.Ownership.Tag = "team"
		w.stack("api", modified("Work"))
		var main, team []*drift.Report
		topic, owner := listener("topic", &main), listener("web team", &team)
		owner.Owner = "web"
		broken := owner
		broken.Deliver = func(context.Context, *drift.Report) error { return errors.New("refused") }

		w.sweep()
		w.to = []sweep.Destination{topic, broken}
		report := w.unheard()
		for range 2 {
			if w.engine().Announce(t.Context(), report) == nil {
				t.Error("a failed delivery was not an error")
			}
		}
		w.to = []sweep.Destination{topic, owner}
		w.nextNight()
		w.nextNight()
		jobs.Live = ""
		w.to = w.to[:1]
		w.nextNight()
		w.to = []sweep.Destination{topic, owner}
		w.nextNight()
		w.nextNight()
		if len(main) != 2 || len(team) != 2 {
			t.Fatalf("%d messages to the topic, %d to the team", len(main), len(team))
		}
		w.wantOccasions(main[0], drift.OnBaseline, drift.OnNew)
		w.wantFindings(main[0].Findings, "web/Jobs modified new", "api/Work modified new")
		w.wantFindings(team[0].Findings, "web/Jobs modified new")
		w.wantTargets(team[0], "web drifted")
		w.wantFindings(main[1].Resolved, "web/Jobs modified known")
		w.wantFindings(team[1].Resolved, "web/Jobs modified known")
	})
}

func TestAnIgnoredFindingThatIsFixedIsResolvedWithoutAMessage(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		w.stack("web", jobs)
		w.settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{Stack: []string{"web"}}, Reason: "load test"}}
		w.sweep()
		jobs.Live = ""
		r := w.nextNight()
		w.wantFindings(r.Resolved, "web/Jobs modified known")
		w.wantOccasions(r)
		w.wantFindings(w.nextNight().Resolved)
	})
}

func TestAnInstanceKeepsItsStackSetWhenItIsSweptAsAStack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Deploy(w.stackSet("base"), home, region, modified("Jobs"))
		w.settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{StackSet: []string{"base"}}, Reason: "load test"}}
		w.sweep()
		w.settings.Scope.Stacks, w.settings.Narrowed = []string{"StackSet-*"}, true
		r := w.nextNight()
		w.wantFindings(r.Findings)
		w.wantFindings(r.Suppressed, "base@"+home+"/Jobs modified known")
	})
}

func TestALostHashKeyIsExplainedAndChangesOnlyWhatIsMasked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs"), &sim.Resource{
			LogicalID: "Api", Type: "AWS::Lambda::Function", Expected: `{"Environment":{"Variables":{"TOKEN":"a"}}}`, Live: `{"Environment":{"Variables":{"TOKEN":"b"}}}`,
		})
		w.sweep()
		_, _ = w.state.Put(t.Context(), "state/hash-key.json", []byte(`{"formatVersion":1,"data":{}}`), store.Any)
		r := w.nextNight()
		if w.wantFindings(r.Findings, "web/Jobs modified known", "web/Api modified changed"); !hasNote(r, "hash-key-lost") {
			t.Errorf("notes are %v", r.Notes)
		}
		w.wantOccasions(w.nextNight())
	})
}

func TestADamagedPartOfTheRecordCostsOnlyItsOwnRegion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", modified("Jobs"))
		w.stack("far", modified("Jobs")).Region = "eu-west-1"
		w.settings.Scope.Regions = []string{region, "eu-west-1"}
		w.sweep()
		const key = "state/findings/" + home + "/eu-west-1.json"
		_, _ = w.state.Put(t.Context(), key, []byte("{"), store.Any)
		r := w.nextNight()
		w.wantFindings(r.Findings, "web/Jobs modified known", "far/Jobs modified new")
		if stored, _, _ := w.state.Get(t.Context(), key); string(stored) != "{" || !hasNote(r, "record-unreadable") {
			t.Errorf("the part is now %q; notes %v", stored, r.Notes)
		}
	})
}

func TestTheFirstResultsOfACheckAreLabelledOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		reader := func(name string) {
			w.stack(name, &sim.Resource{LogicalID: "Jobs", Type: "AWS::SQS::Queue", Expected: `{"QueueName":"{{resolve:ssm:/gone}}"}`})
		}
		reader("web")
		w.settings.SkipChecks = drift.SkippedChecks{"missing-reference"}
		w.sweep()
		w.settings.SkipChecks = nil
		if first := w.nextNight().Sweep.FirstResults; !slices.Equal(first, []drift.Kind{drift.MissingReference}) {
			t.Errorf("first results are %v", first)
		}
		reader("api")
		if r := w.nextNight(); r.Sweep.FirstResults != nil || r.Counts.New != 1 {
			t.Errorf("first results are %v, with %d new", r.Sweep.FirstResults, r.Counts.New)
		}
	})
}
