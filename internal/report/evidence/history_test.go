package evidence_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/check/all"
	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/evidence"
	"driftsweep/internal/sim"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const day = 24 * time.Hour

var (
	accounts = []string{"011111111111", "222222222222", "333333333333"}
	targets  = map[drift.Severity]int{drift.Critical: 2, drift.High: 5, drift.Low: 9}
)

// actor is a stack in the play, and the test's own account of it. It is kept from the script alone, and never from a report.
type actor struct {
	stack          *sim.Stack
	owner          string
	severity       drift.Severity
	drifted        bool
	acceptedUntil  int
	seenSince      int
	seenAsAccepted bool
}

// play changes stacks, accepts drift, breaks accounts and skips nights at random, while the real engine sweeps.
// Beside that it works out what the evidence must say.
type play struct {
	*testing.T
	random *rand.Rand
	server *sim.Server
	store  store.Memory
	actors []*actor
	rules  drift.Rules
	first  time.Time

	nights   map[string][]evidence.Status
	findings []string
	fixes    map[string][]float64
}

func newPlay(t *testing.T, seed uint64) *play {
	p := &play{T: t, random: rand.New(rand.NewPCG(seed, 0)), first: time.Now().UTC(), nights: map[string][]evidence.Status{}, fixes: map[string][]float64{}}
	e := &sim.Estate{Home: accounts[0], Management: accounts[0]}
	for i, id := range accounts {
		e.Accounts = append(e.Accounts, &sim.Account{ID: id, Name: []string{"platform", "production", "staging"}[i]})
		for j, severity := range []drift.Severity{drift.Critical, drift.High, drift.Low} {
			a := &actor{owner: []string{"data", "payments"}[(i+j)%2], severity: severity, seenSince: -1, acceptedUntil: -1}
			a.stack = e.AddStack(&sim.Stack{
				Account: id, Region: "us-east-1", Name: fmt.Sprintf("app-%d%d", i, j), Tags: map[string]string{"team": a.owner},
				Resources: []*sim.Resource{{LogicalID: "Queue", PhysicalID: "jobs", Type: "AWS::SQS::Queue", Expected: `{"DelaySeconds":20}`}},
			})
			p.actors = append(p.actors, a)
			p.rules.Severity = append(p.rules.Severity, drift.SeverityRule{Match: drift.Match{Stack: []string{a.stack.Name}}, Severity: severity})
		}
	}
	p.server = sim.New(e, sim.Options{Unlimited: true})
	return p
}

func (p *play) date(night int) string { return p.first.AddDate(0, 0, night).Format(time.DateOnly) }

func (p *play) night(n int) {
	for _, a := range p.actors {
		switch luck := p.random.IntN(100); {
		case luck < 4, a.drifted && luck < 16:
			a.drifted = !a.drifted
			p.server.Edit(func(*sim.Estate) { a.stack.Resources[0].Live = map[bool]string{true: `{"DelaySeconds":99}`}[a.drifted] })
		case a.drifted && luck < 21 && a.acceptedUntil < n:
			a.acceptedUntil = n + 6
			p.rules.Ignore = append(p.rules.Ignore, drift.IgnoreRule{
				Match: drift.Match{Stack: []string{a.stack.Name}}, Reason: "Load test of " + a.stack.Name, Until: p.date(a.acceptedUntil), By: a.owner, Ticket: fmt.Sprint("OPS-", n),
			})
		}
	}
	settings := sweep.Settings{Region: "us-east-1", Scope: drift.Scope{Org: true}, Rules: p.rules, SkipChecks: all.Checks.Names(), Ownership: drift.Ownership{Tag: "team"}}
	everyAccount, denied, checked := evidence.Status(""), "", p.actors
	switch luck := p.random.IntN(100); {
	case n == 0:
	case luck < 8:
		everyAccount, checked = evidence.Missed, nil
	case luck < 18:
		everyAccount, checked = evidence.Narrowed, p.actors[luck%len(p.actors):][:1]
		settings.Narrowed, settings.Scope.Stacks = true, []string{checked[0].stack.Name}
	case luck < 30:
		denied = accounts[1+luck%2]
	}
	p.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Account == denied && call.Action == "DetectStackDrift" {
			return sim.Denied(call)
		}
		return nil
	})
	if checked != nil {
		p.sweep(settings)
	}
	p.keepAccount(n, checked, denied, everyAccount)
}

func (p *play) sweep(settings sweep.Settings) {
	engine := sweep.Engine{
		Cloud: awscloud.New(p.server.Config("us-east-1"), "", clock.Clock{}), Store: store.WithScratch(&p.store, sweep.WorkPrefix),
		Destinations: []sweep.Destination{{Reader: state.Reader{Name: state.Terminal}, Deliver: func(context.Context, *drift.Report) error { return nil }}},
	}
	report, err := engine.Run(p.Context(), sweep.ScheduledID(time.Now()), settings)
	if err == nil {
		err = engine.Announce(p.Context(), report)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func (p *play) keepAccount(n int, checked []*actor, denied string, everyAccount evidence.Status) {
	status := map[string]evidence.Status{accounts[0]: evidence.Clean, accounts[1]: evidence.Clean, accounts[2]: evidence.Clean, denied: evidence.Unchecked}
	for _, a := range checked {
		accepted, account := a.acceptedUntil >= n, a.stack.Account
		switch a.seenAsAccepted = accepted; {
		case account == denied:
		case a.drifted:
			if a.seenSince < 0 {
				a.seenSince = n
			}
			if !accepted {
				status[account] = evidence.Drifted
			} else if status[account] == evidence.Clean {
				status[account] = evidence.Accepted
			}
		case a.seenSince >= 0:
			if !accepted {
				for _, by := range []string{a.owner, string(a.severity)} {
					p.fixes[by] = append(p.fixes[by], float64(n-a.seenSince))
				}
			}
			p.expect(a, evidence.Resolved, n, !accepted)
		}
	}
	for _, account := range accounts {
		if everyAccount != "" {
			status[account] = everyAccount
		}
		p.nights[account] = append(p.nights[account], status[account])
	}
}

func (p *play) expect(a *actor, outcome evidence.Outcome, night int, timed bool) {
	days := night - a.seenSince
	p.findings = append(p.findings, fmt.Sprint(a.stack.Name, " ", a.owner, " ", a.severity, " ", p.date(a.seenSince), " ", outcome, " ", days, timed && days > targets[a.severity]))
	a.seenSince = -1
}

func TestTheFiguresMatchAHistoryKeptBesideTheSweeps(t *testing.T) {
	const nights = 45
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			p := newPlay(t, seed)
			for n := range nights {
				p.night(n)
				time.Sleep(time.Until(p.first.AddDate(0, 0, n+1)))
			}
			for _, a := range p.actors {
				if a.seenSince >= 0 {
					p.expect(a, map[bool]evidence.Outcome{true: evidence.Excepted, false: evidence.Open}[a.seenAsAccepted], nights, !a.seenAsAccepted)
				}
			}
			e, err := evidence.Read(t.Context(), &p.store, evidence.Request{From: p.first, To: p.first.AddDate(0, 0, nights-1), Now: time.Now().Add(9 * day), FixWithinDays: targets})
			if err != nil {
				t.Fatal(err)
			}
			p.compare(e)
			if name := os.Getenv("EVIDENCE_PAGE"); name != "" && seed == 0 {
				_ = os.WriteFile(name, []byte(written(t, e, "html")), 0o600)
			}
		})
	}
}

func (p *play) compare(e *evidence.Evidence) {
	nights, gapNights := map[string][]evidence.Status{}, map[string]int{}
	for _, gap := range e.Gaps {
		gapNights[gap.Account] += gap.Nights
	}
	for _, a := range e.Accounts {
		if nights[a.ID] = a.Nights; a.Covered+gapNights[a.ID]+gapNights[""] != len(e.Nights) {
			p.Errorf("%s is covered on %d nights, and the gaps are %v", a.ID, a.Covered, gapNights)
		}
	}
	var findings []string
	for _, f := range e.Findings {
		findings = append(findings, fmt.Sprint(f.Stack, " ", f.Owner, " ", f.Severity, " ", f.FirstSeen.Format(time.DateOnly), " ", f.Outcome, " ", f.Days, f.Late))
		if (f.Outcome == evidence.Excepted) && (len(f.Exceptions) == 0 || e.Exceptions[f.Exceptions[0]-1].Reason != "Load test of "+f.Stack) {
			p.Errorf("%s is accepted by the exceptions %v", f.Stack, f.Exceptions)
		}
	}
	slices.Sort(findings)
	slices.Sort(p.findings)
	if diff := cmp.Diff(p.nights, nights) + cmp.Diff(p.findings, findings); diff != "" || len(findings) < 8 {
		p.Errorf("%d findings (-worked out +evidence):\n%s", len(findings), diff)
	}
	for _, got := range slices.Concat(e.BySeverity, e.ByOwner) {
		days := slices.Sorted(slices.Values(p.fixes[got.Name]))
		middle := days
		for len(middle) > 2 {
			middle = middle[1 : len(middle)-1]
		}
		if got.Fixed != len(days) || len(days) > 0 && (*got.MedianDays != (middle[0]+middle[len(middle)-1])/2 || *got.LongestDays != slices.Max(days)) {
			p.Errorf("%s: %+v, for fixes that took %v", got.Name, got, days)
		}
	}
}
