package sweep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/check/index"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep/event"
)

// DefaultRecheckFloor is the least severity that a recheck tells at once, unless the user chooses another.
const DefaultRecheckFloor = drift.High

// RecheckShare is the part of each API's pace that rechecks may take, all of them together.
const RecheckShare = 0.5

// ErrNoIndex means that no sweep has left an index to find resources in.
var ErrNoIndex = errors.New("no sweep has made an index yet")

// Hints are what a recheck starts from.
type Hints struct {
	Events []event.Event
	// Unreadable counts the events that could not be read, which the report must own up to.
	Unreadable int
	// Later is what earlier rechecks handed back.
	Later []Touch
	// Floor is the least severity to tell at once. The next sweep tells the rest.
	Floor drift.Severity
	// Until is when to stop taking up more resources.
	Until time.Time
	// Pause is for a caller with no queue: second looks are then taken after it, and nothing is handed back.
	Pause time.Duration
}

// Touch is one piece of a recheck's work: what some calls named, or a stack that was deployed. It holds nothing of any request.
type Touch struct {
	Account  string             `json:"account"`
	Hits     []index.Hit        `json:"hits,omitempty"`
	Calls    []attribution.Call `json:"calls,omitempty"`
	Deployed drift.Place        `json:"deployed,omitzero"`
	// Since is when it was first met. A look that began at After or later has dealt with it.
	Since time.Time `json:"since"`
	After time.Time `json:"after"`
	Looks int       `json:"looks,omitempty"`
	// Wait is how long to keep it before handing it in again.
	Wait time.Duration `json:"-"`

	// obstacle says why it has no answer, if it has none.
	obstacle string
	lookedAt time.Time
}

// Rechecked is what came of some hints.
type Rechecked struct {
	// Report is about the resources that were touched. It is not stored.
	Report *drift.Report
	Later  []Touch
	// Failed holds, by account, what kept its hints from being dealt with. They should be handed in again.
	Failed map[string]error
	// Complained holds failed deliveries that people have been told of. The next sweep tells that news again.
	Complained error
	Counts     RecheckCounts
}

// RecheckCounts says what became of the hints.
type RecheckCounts struct {
	// Dropped counts the events that named nothing in scope, and Repeats those that another check answers for.
	Dropped, Repeats int
	// The next three count touches. Unchecked ones could not be read in full, and shed ones had no turn. Both are left to the next sweep.
	Checked, Unchecked, Shed int
	// Told counts the findings, and their ends, that the first destination was sent.
	Told int
}

func (c *RecheckCounts) add(other RecheckCounts) {
	c.Dropped, c.Repeats, c.Checked = c.Dropped+other.Dropped, c.Repeats+other.Repeats, c.Checked+other.Checked
	c.Unchecked, c.Shed = c.Unchecked+other.Unchecked, c.Shed+other.Shed
}

// recheck is one call of Recheck.
type recheck struct {
	*session
	Hints
	selection *selection
	ruleSet   *rules.Set
	roster    func() (roster, error)
	accounts  []*accountRecheck
}

// accountRecheck is a recheck's work in one account. One goroutine has it at a time.
type accountRecheck struct {
	*recheck
	id     string
	events []event.Event
	index  index.Account

	// waiting has yet to be looked at, and looked has been. claimed is all that the desk was asked to hold.
	waiting, looked, deployed, later, unanswered, claimed []*Touch
	seen                                                  map[check.Resource]*sighting
	rounds                                                int
	counts                                                RecheckCounts
	err                                                   error
}

// Recheck checks only what some events touched, records what it finds, and tells the destinations what is grave.
// It is no sweep: it stores no report and makes no entry in the journal. Running it twice is harmless.
func (e *Engine) Recheck(ctx context.Context, settings Settings, hints Hints) (result Rechecked, err error) {
	r, err := e.beginRecheck(ctx, settings, hints)
	if err != nil {
		return result, err
	}
	r.inEachAccount(func(a *accountRecheck) error {
		if err := a.match(ctx); err != nil {
			return err
		}
		return a.lookAtAll(ctx)
	})
	if hints.Pause > 0 {
		r.takeSecondLooks(ctx)
	}
	result.Report, result.Counts.Told, err = r.tell(ctx)
	if complained, ok := errors.AsType[ComplainedError](err); ok {
		result.Complained, err = complained, nil
	}
	r.inEachAccount(func(a *accountRecheck) error { return a.renew(ctx) })
	parallel.Each(r.accounts, sideBySide, func(_ int, a *accountRecheck) { a.leaveDesk(ctx, err == nil) })
	result.Counts.Dropped = len(hints.Events)
	for _, a := range r.accounts {
		result.Counts.add(a.counts)
		result.Counts.Dropped -= len(a.events)
		if a.err != nil {
			check.Put(&result.Failed, a.id, a.err)
			continue
		}
		for _, t := range a.later {
			result.Later = append(result.Later, *t)
		}
	}
	return result, cmp.Or(ctx.Err(), err)
}

func (e *Engine) beginRecheck(ctx context.Context, settings Settings, hints Hints) (r *recheck, err error) {
	own, now := *e, e.Clock.Now()
	s := &session{Engine: &own, header: header{ID: NewID(now), StartedAt: now, Settings: settings.withDefaults()}}
	s.Settings.Narrowed = true
	own.Store = store.WithScratch(e.Store, workKey(s.ID, ""))
	r = &recheck{session: s, Hints: hints, roster: parallel.Once(func() (roster, error) { return loadRoster(ctx, e.Store) })}
	if r.selection, err = newSelection(settings); err != nil {
		return nil, err
	}
	if r.ruleSet, err = rules.Compile(settings.Rules, now); err != nil {
		return nil, err
	}
	byID := map[string]*accountRecheck{}
	of := func(id string) *accountRecheck {
		byID[id] = cmp.Or(byID[id], &accountRecheck{recheck: r, id: id})
		return byID[id]
	}
	for _, happened := range hints.Events {
		if happened.Account != "" {
			of(happened.Account).events = append(of(happened.Account).events, happened)
		}
	}
	for _, t := range hints.Later {
		of(t.Account).later = append(of(t.Account).later, &t)
	}
	if len(byID) == 0 {
		return r, nil
	}
	r.accounts = slices.SortedFunc(maps.Values(byID), func(a, b *accountRecheck) int { return strings.Compare(a.id, b.id) })
	key, _, err := store.Load[hashKey](ctx, e.Store, maskKeyKey)
	if s.MaskKey = key.Key; errors.Is(err, store.ErrNotFound) || !index.Kept(settings.SkipChecks) {
		return nil, ErrNoIndex
	} else if err != nil {
		return nil, err
	}
	s.Account, err = e.Cloud.Account(ctx)
	return r, err
}

// inEachAccount lets an account fail alone.
func (r *recheck) inEachAccount(work func(*accountRecheck) error) {
	parallel.Each(r.accounts, sideBySide, func(_ int, a *accountRecheck) {
		if a.err == nil {
			a.err = work(a)
		}
	})
}

// takeSecondLooks does in one call what a queue would spread over two.
func (r *recheck) takeSecondLooks(ctx context.Context) {
	for _, a := range r.accounts {
		a.waiting, a.later = a.later, nil
		a.unanswered = slices.DeleteFunc(a.unanswered, func(t *Touch) bool { return slices.Contains(a.waiting, t) })
	}
	if slices.ContainsFunc(r.accounts, func(a *accountRecheck) bool { return len(a.waiting) > 0 }) && r.Clock.Sleep(ctx, r.Pause) == nil {
		r.inEachAccount(func(a *accountRecheck) error { return a.lookAtAll(ctx) })
	}
	for _, a := range r.accounts {
		for _, t := range a.later {
			a.giveUp(t)
		}
		a.later = nil
	}
}

// The longest that a touch is kept. One that is grave, or held up by a deployment, is worth more.
const (
	ordinaryPatience = 10 * time.Minute
	longPatience     = time.Hour
)

const (
	noTurn    = "more was changed at once than rechecks may read, so it is left to the next sweep"
	deploying = "a stack was being deployed"
)

// putOff hands a touch back. With an obstacle it has had no answer yet.
func (a *accountRecheck) putOff(t *Touch, wait time.Duration, obstacle string) {
	patience := ordinaryPatience
	if t.grave() || strings.HasPrefix(obstacle, deploying) {
		patience = longPatience
	}
	if t.Wait, t.obstacle = wait, obstacle; obstacle != "" {
		a.unanswered = append(a.unanswered, t)
	}
	if a.reached(t.Since.Add(patience)) {
		a.giveUp(t)
	} else {
		a.later = append(a.later, t)
	}
}

func (a *accountRecheck) giveUp(t *Touch) {
	switch {
	case t.obstacle == noTurn:
		a.counts.Shed++
	case t.obstacle != "":
		a.counts.Unchecked++
		a.log().Warn("left to the next sweep", "account", a.id, "reason", t.obstacle)
	}
}

func (t *Touch) grave() bool {
	return slices.ContainsFunc(t.Calls, func(c attribution.Call) bool { return c.Grave() })
}

func resourceOf(hit index.Hit) check.Resource {
	return check.Resource{StackID: hit.Place.StackID, LogicalID: hit.LogicalID}
}

// key is the same for all calls that name the same resources.
func (t *Touch) key() string {
	parts := []string{t.Deployed.StackID}
	for _, hit := range t.Hits {
		if parts = append(parts, hit.Place.StackID, hit.LogicalID); hit.Named {
			parts = append(parts, "")
		}
	}
	return drift.ShortID("t", parts...)
}

// absorb joins another touch with the same key. It keeps the latest call of each of a few actions, the grave ones first.
func (t *Touch) absorb(other *Touch) {
	const mostCalls = 8
	t.Since, t.After, t.Looks = earliest(t.Since, other.Since), later(t.After, other.After), min(t.Looks, other.Looks)
	t.Calls = append(t.Calls, other.Calls...)
	slices.SortFunc(t.Calls, func(a, b attribution.Call) int {
		return cmp.Or(trueFirst(a.Grave(), b.Grave()), cmp.Compare(a.Action, b.Action), b.Time.Compare(a.Time))
	})
	t.Calls = slices.CompactFunc(t.Calls, func(a, b attribution.Call) bool { return a.Action == b.Action })
	t.Calls = t.Calls[:min(len(t.Calls), mostCalls)]
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
