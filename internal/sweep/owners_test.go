package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

const everyone = "(main)"

// post is the two topics. It keeps each night's emails by owner.
type post struct {
	*world
	mu      sync.Mutex
	heard   map[string]string
	refuses string
}

func (w *world) withOwners(file string) *post {
	p := &post{world: w}
	p.configure(file)
	return p
}

func (p *post) configure(text string) {
	p.Helper()
	file, err := config.Parse("driftsweep.yaml", []byte(text))
	if err != nil {
		p.Fatal(err)
	}
	p.settings.Ownership, p.settings.MinSeverity, p.settings.Rules = file.Ownership, file.MinSeverity, file.Rules
	hear := func(owner, text string) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if owner == p.refuses {
			return errors.New("refused")
		}
		p.heard[owner] += text
		return nil
	}
	p.to = notify.Destinations(notify.Setup{
		Topic: "main", OwnerTopic: "owners", Settings: p.settings,
		Publish: func(_ context.Context, _, body string) error { return hear(everyone, body) },
		PublishToOwner: func(_ context.Context, subject, body string, attributes map[string]string) error {
			return hear(attributes[message.AttributeOwner], fmt.Sprint(subject, "\n", body, attributes))
		},
	})
}

// night sweeps, and checks who got a message.
func (p *post) night(want ...string) *drift.Report {
	p.Helper()
	time.Sleep(24 * time.Hour)
	p.heard = map[string]string{}
	report := p.unheard()
	if err := p.engine().Announce(p.Context(), report); (p.refuses != "") != errors.As(err, &sweep.ComplainedError{}) || p.refuses == "" && err != nil {
		p.Fatalf("Announce: %v", err)
	}
	var got []string
	for owner := range p.heard {
		got = append(got, owner)
	}
	p.wantSame("messages", want, got)
	return report
}

// wantText takes "!text" for text that must be absent.
func (p *post) wantText(owner string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(p.heard[owner], text) == absent {
			p.Errorf("%s: want %q in\n%.3000s", owner, part, p.heard[owner])
		}
	}
}

func team(s *sim.Stack, name string) *sim.Stack {
	s.Tags = map[string]string{"team": name}
	return s
}

func deleted(id string) *sim.Resource {
	r := queue(id)
	r.Deleted = true
	return r
}

func TestWhoOwnsAStack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		w.settings.Scope.Org = true
		w.Units, w.Accounts[len(w.Accounts)-1].Unit = map[string]string{"ou-root-sandboxes": sim.RootUnit}, "ou-root-sandboxes"
		sandbox := w.Accounts[len(w.Accounts)-1].ID
		root := team(w.stack("shop", modified("A")), " search ")
		w.stack("shop-db", modified("A")).Parent = root
		team(w.stack("shop-ads", modified("A")), "ads").Parent = root
		team(w.stack("till", modified("A")), "payouts")
		team(w.stack("ledger", modified("A")), "search")
		team(w.stack("toy", modified("A")), "search").Account = sandbox
		w.stack("stray", modified("A"))
		set := w.stackSet("base")
		set.Tags = map[string]string{"team": "platform"}
		w.stack("inner", modified("A")).Parent = w.Deploy(set, home, region, modified("A")).Stack
		w.Deploy(w.stackSet("audit"), home, "ap-south-1", modified("A"))

		p := w.withOwners(`
ownerTag: team
owners:
  - {name: idle, match: {accounts: [], stacks: []}}
  - {name: payments, match: [{tags: {team: "pay*"}}, {stacks: ledger, accounts: "` + home + `"}]}
  - {name: lab, match: {ous: ou-root-sandboxes}}
  - {name: security, match: {stackSets: "aud*"}}`)
		r := p.night(everyone, "search", "ads", "payments", "lab", "platform", "security")
		var got []string
		for _, f := range r.Findings {
			got = append(got, f.Label()+" "+f.Owner)
			if at := slices.IndexFunc(r.Targets, func(t drift.Target) bool { return t.StackID == f.StackID }); r.Targets[at].Owner != f.Owner {
				t.Errorf("the target of %s belongs to %q", f.Label(), r.Targets[at].Owner)
			}
		}
		w.wantSame("owners", []string{
			"shop search", "shop-db search", "shop-ads ads", "till payments", "ledger payments", "toy lab", "stray ", "base platform", "inner platform", "audit security",
		}, got)
		p.wantText(everyone, "1 with no owner", "since these have no owner: stray")
		p.wantText("payments", "till", "ledger", "!shop", "!stray", "!search", "--owner payments")

		w.deny("ListAccountsForParent")
		if r = p.night(everyone); !hasNote(r, "owner-unit-unlisted") || slices.ContainsFunc(r.Findings, func(f drift.Finding) bool { return f.Stack == "toy" && f.Owner != "" }) {
			t.Errorf("an owner was guessed: %v", r.Notes)
		}
		if own := (compose.Share{Owner: "lab"}).Report(r); !hasNote(own, "owner-unit-unlisted") {
			t.Errorf("lab's report does not say that it lacks a stack: %v", own.Notes)
		}
		w.deny()
		p.night()

		w.deny("ListAccountsForParent")
		w.Stack("toy").Resource("A").Live = ""
		p.night(everyone, "lab")
		p.wantText("lab", "1 resolved", "some of yours may be missing", "!ou-root")
	})
}

func TestAGateTakesUnitsFromTheLastSweep(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		w.stack("toy", modified("A"))
		w.withOwners("owners: [{name: lab, match: {ous: "+sim.RootUnit+"}}]").night(everyone, "lab")
		w.deny("ListAccountsForParent")
		w.settings.Gate, w.settings.Narrowed = true, true
		if r := w.unheard(); hasNote(r, "owner-unit-unlisted") || r.Findings[0].Owner != "lab" {
			t.Errorf("the owner is %q, with notes %v", r.Findings[0].Owner, r.Notes)
		}
	})
}

func TestAFloorLetsThroughTheEndOfWhatItLetThrough(t *testing.T) {
	inWorld(t, func(w *world) {
		raised, lowered, eased := modified("Raised"), deleted("Lowered"), modified("Eased")
		team(w.stack("web", raised, lowered, eased), "front")
		const file = `{ownerTag: team, minSeverity: high, owners: [{name: front, minSeverity: high}],
			severity: [{logicalId: Lowered, severity: low}, {logicalId: [%s], severity: critical}]}`
		p := w.withOwners(fmt.Sprintf(file, "Raised, Eased"))
		p.night(everyone, "front")
		p.configure(fmt.Sprintf(file, "Raised"))
		lowered.Deleted = false
		p.night()
		p.night()
		raised.Live, eased.Live = "", ""
		p.night(everyone, "front")
		p.wantText("front", "2 resolved", "severity:critical")
	})
}

func TestAnExceptionsEndIsToldOnceWhileItsFindingsAreFixed(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		team(w.stack("web", jobs), "front")
		team(w.stack("api", modified("Work")), "front")
		file := "{ownerTag: team, ignore: [{stack: '*', reason: backlog, until: %s}]}"
		p := w.withOwners(fmt.Sprintf(file, time.Now().AddDate(0, 0, 5).Format(time.DateOnly)))
		p.night(everyone, "front")
		jobs.Live = ""
		p.night()
		p.configure(fmt.Sprintf(file, time.Now().AddDate(0, 0, 6).Format(time.DateOnly)))
		p.night(everyone, "front")
	})
}

func TestEachOwnerHearsItsOwnNewsOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("Jobs")
		web, api := team(w.stack("web", jobs), "front"), team(w.stack("api", modified("Work")), "back")
		team(w.stack("calm", queue("Fine")), "calm")
		p := w.withOwners("ownerTag: team")
		w.settings.Notify = drift.NotifyAlways
		p.refuses = "back"
		p.night(everyone, "front")
		p.wantText(everyone, "1 message could not be delivered", "tell the owner back: refused")
		p.refuses, w.settings.Notify = "", drift.NotifyChanges
		p.night("back")
		p.wantText("back", "Work", "!Jobs")
		p.night()

		// A scan with no config file takes nobody's stack away.
		p.configure("")
		p.night()
		p.configure("ownerTag: team")
		p.night()

		team(web, "back")
		p.night("back")
		p.wantText("back", "1 new", "Jobs")
		team(web, "front")
		p.night("front")
		p.wantText("front", "1 new", "Jobs")
		jobs.Live = ""
		p.night(everyone, "front")
		p.wantText("front", "1 resolved")

		w.Stacks = slices.DeleteFunc(w.Stacks, func(s *sim.Stack) bool { return s == api })
		p.refuses = "back"
		p.night(everyone)
		p.refuses = ""
		p.night("back")
		p.wantText("back", "its stack was deleted")
		p.night()
	})
}

func TestAFloorHoldsBackMessagesAndNeverGivesAnAllClear(t *testing.T) {
	inWorld(t, func(w *world) {
		gone := deleted("Gone")
		team(w.stack("web", modified("Jobs"), gone), "front")
		team(w.stack("api", modified("Work")), "back")
		p := w.withOwners("{ownerTag: team, minSeverity: high, owners: [{name: front, minSeverity: high}]}")
		p.night(everyone, "front", "back")
		p.wantText(everyone, "Gone", "2 findings below high", "!Jobs")
		p.wantText("front", "Gone", "1 finding below high", "!Jobs")
		if r := p.night(); r.Counts.Known != 3 {
			t.Errorf("the stored report counts %+v", r.Counts)
		}
		gone.Deleted = false
		p.night(everyone, "front")
		p.wantText("front", "Only lesser drift is open", `"status":"drifted"`, "!No drift detected")
		p.configure("{ownerTag: team, minSeverity: high}")
		p.night("front")
		p.wantText("front", "1 new", "Jobs")
	})
}

func TestAnOwnerHearsOfStacksThatCouldNotEvenBeListed(t *testing.T) {
	inWorld(t, func(w *world) {
		team(w.stack("web", queue("Jobs")), "front")
		team(w.stack("far", queue("Jobs")), "back").Region = "eu-west-1"
		set := w.stackSet("base")
		set.Tags = map[string]string{"team": "platform"}
		w.Deploy(set, home, "ap-south-1", queue("Jobs"))
		w.settings.Scope.Regions = []string{region, "eu-west-1"}
		p := w.withOwners("ownerTag: team")
		p.night(everyone)
		w.server().Intercept(func(call sim.Call) *sim.Fault {
			if call.Region == "eu-west-1" || call.Action == "DescribeStackSet" {
				return sim.Denied(call)
			}
			return nil
		})
		p.night(everyone, "back", "platform")
		p.wantText("back", "Incomplete", "eu-west-1", "!StackSet base")
		p.wantText("platform", "StackSet base", "!eu-west-1")
		p.night()
	})
}

func TestANewRecipientIsToldWhatIsOpen(t *testing.T) {
	inWorld(t, func(w *world) {
		team(w.stack("web", modified("Jobs")), "front")
		p := w.withOwners("ownerTag: team")
		p.night(everyone, "front")
		p.configure("{ownerTag: team, owners: [{name: front, slack: /driftsweep/front}]}")
		p.night("front")
		p.wantText("front", "Jobs", "slack:/driftsweep/front")
		p.night()
	})
}

func TestAnOwnerIsToldAWeekBeforeItsExceptionEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		team(w.stack("web", modified("Jobs")), "front")
		team(w.stack("api", queue("Work")), "back")
		until := time.Now().AddDate(0, 0, 9).Format(time.DateOnly)
		p := w.withOwners("{ownerTag: team, ignore: [{stack: web, reason: load test, ticket: OPS-7, until: " + until + "}]}")
		p.night(everyone)
		p.night(everyone, "front")
		p.wantText("front", "an exception ends soon", "ends after "+until, "OPS-7", "load test")
		for range 7 {
			p.night()
		}
		p.night(everyone, "front")
		p.wantText("front", "1 new")
	})
}
