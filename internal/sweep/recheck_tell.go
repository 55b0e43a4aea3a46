package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/all"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/config/owners"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/state"
)

const sweepIsTelling = "a sweep or another recheck was telling its findings"

// news is what all of a recheck's accounts saw.
type news struct {
	*recheck
	seen   map[check.Resource]*sighting
	record *state.Record
	names  map[string]string
}

// tell records what was seen, and sends each destination its grave news. It returns how much the first one was sent.
func (r *recheck) tell(ctx context.Context) (report *drift.Report, told int, err error) {
	n := &news{recheck: r, seen: map[check.Resource]*sighting{}}
	for _, a := range r.accounts {
		if a.err == nil {
			maps.Copy(n.seen, a.seen)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(n.seen)), (*sighting).matters) {
		const patience = 10 * time.Second
		switch taken, err := r.takeTurnToTell(ctx, later(r.Until, r.Clock.Now().Add(patience))); {
		case err != nil:
			return nil, 0, err
		case taken:
			defer r.haveTold(ctx)
			if n.record, err = r.openRecord(ctx); err != nil {
				return nil, 0, err
			}
		default:
			n.putOffWhatMatters()
		}
	}
	ctx, cancel := r.Clock.Until(ctx, r.Clock.Now().Add(recheckTellsWithin))
	defer cancel()
	if report, err = n.report(ctx); err != nil {
		return nil, 0, err
	}
	return n.deliver(ctx, report)
}

func (n *news) putOffWhatMatters() {
	for _, a := range n.accounts {
		a.looked = slices.DeleteFunc(a.looked, func(t *Touch) bool {
			for _, hit := range t.Hits {
				if s := a.seen[resourceOf(hit)]; s != nil && s.matters() {
					a.later = slices.DeleteFunc(a.later, func(other *Touch) bool { return other == t })
					a.counts.Checked--
					a.putOff(t, retryAfter, sweepIsTelling)
					return true
				}
			}
			return false
		})
	}
	maps.DeleteFunc(n.seen, func(_ check.Resource, s *sighting) bool { return s.matters() })
}

func (n *news) sightingOf(f *drift.Finding) *sighting {
	return n.seen[check.Resource{StackID: f.StackID, LogicalID: f.LogicalID}]
}

// report has every severity. Its states are the first destination's.
func (n *news) report(ctx context.Context) (*drift.Report, error) {
	r := &drift.Report{Sweep: drift.Sweep{
		ID: n.ID, Name: n.Settings.Name, Account: n.Account, Scope: n.Settings.Scope, StartedAt: n.StartedAt,
		Narrowed: true, Recheck: true, Owned: n.Settings.Ownership.On(),
	}}
	var err error
	if r.Targets, err = n.targets(ctx); err != nil {
		return nil, err
	}
	if n.Unreadable > 0 {
		r.Targets = append(r.Targets, n.bareTarget(drift.Place{}, drift.Unchecked, wording.Count(n.Unreadable, "event")+" could not be read"))
	}
	for _, a := range n.accounts {
		if a.err != nil {
			r.Targets = append(r.Targets, n.bareTarget(drift.Place{Account: a.id}, drift.Unchecked, reasonOf(a.err)))
		}
	}
	var open []drift.Finding
	if n.record != nil {
		if open, err = n.observe(ctx, r.Targets); err != nil {
			return nil, err
		}
	}
	for _, s := range n.seen {
		r.Suppressed = append(r.Suppressed, s.proven...)
	}
	compose.Apply(r, n.ruleSet, open, false)
	// What there is to say about the rules themselves, a sweep says.
	r.Notes = n.notes()
	for i := range r.Suppressed {
		r.Suppressed[i].State = drift.Known
	}
	r.Sweep.FinishedAt = n.Clock.Now()
	return r, nil
}

// observe merges the sightings into the record. A record that is damaged would make old findings news, so that is an error.
func (n *news) observe(ctx context.Context, targets []drift.Target) ([]drift.Finding, error) {
	o := state.Observation{At: n.Clock.Now(), Recheck: true, Owned: n.Settings.Ownership.On(), Judge: func(f drift.Finding) (a state.Absence) {
		if s := n.sightingOf(&f); s != nil && s.looksFor(f.Kind) && (f.Kind.Native() || n.Settings.SkipChecks.On(drift.Check(f.Kind))) {
			a.InScope = true
			a.Resolution, a.At = s.ended(&f)
			if kept, suppressed := n.ruleSet.Apply(f); kept == nil && a.Resolution != "" {
				a.SuppressedBy = suppressed[0].SuppressedBy
			}
		}
		return a
	}}
	matters := map[string]bool{}
	for at, s := range n.seen {
		o.Findings, matters[at.StackID] = append(o.Findings, s.findings...), matters[at.StackID] || s.matters()
	}
	for _, t := range targets {
		// Partial keeps the stack from counting as checked.
		if t.Status = drift.Partial; matters[t.StackID] {
			o.Targets = append(o.Targets, t)
		}
	}
	if err := n.checks().Name(ctx, nil, o.Findings); err != nil {
		return nil, err
	}
	open, err := n.record.Observe(ctx, o)
	if err == nil && !n.record.Whole() {
		err = n.record.Unreadable[0]
	}
	return open, err
}

// targets has a stack for all that was looked at or should have been, with the gaps of those resources only.
func (n *news) targets(ctx context.Context) ([]drift.Target, error) {
	byID, tags := map[string]*drift.Target{}, map[string]map[string]string{}
	of := func(place drift.Place) *drift.Target {
		byID[place.StackID] = cmp.Or(byID[place.StackID], &drift.Target{Place: place, Status: drift.Clean, CheckedAt: n.StartedAt, Depth: drift.DepthResources})
		return byID[place.StackID]
	}
	for at, s := range n.seen {
		t := of(s.Place)
		t.Unreadable, tags[at.StackID] = append(t.Unreadable, s.coverage.Unreadable...), s.tags
		for _, gap := range s.coverage.NotCovered {
			if gap.Reason != "" {
				t.NotCovered = append(t.NotCovered, gap)
			}
		}
	}
	for _, a := range n.accounts {
		for _, touch := range a.unanswered {
			for _, hit := range touch.Hits {
				of(hit.Place).Unreadable = append(of(hit.Place).Unreadable, drift.Gap{LogicalID: hit.LogicalID, ResourceType: hit.Type, Reason: touch.obstacle})
			}
		}
	}
	if len(byID) == 0 {
		return nil, nil
	}
	known, err := n.roster()
	if err != nil {
		return nil, err
	}
	var targets []drift.Target
	for _, t := range byID {
		slices.SortFunc(t.Unreadable, func(a, b drift.Gap) int { return cmp.Compare(a.LogicalID+a.Reason, b.LogicalID+b.Reason) })
		t.Unreadable, t.AccountName = slices.Compact(t.Unreadable), known.Names[t.Account]
		targets = append(targets, *t)
	}
	slices.SortFunc(targets, func(a, b drift.Target) int { return drift.ComparePlaces(&a.Place, &b.Place) })
	n.names = known.Names
	return targets, n.assignOwners(ctx, targets, tags, known)
}

// assignOwners goes by a stack's own tags. One that inherits from a root stack or a StackSet keeps the owner that a sweep gave it.
func (n *news) assignOwners(ctx context.Context, targets []drift.Target, tags map[string]map[string]string, known roster) error {
	set, err := owners.Compile(n.Settings.Ownership, known.Units)
	if err != nil || !n.Settings.Ownership.On() {
		return err
	}
	for i := range targets {
		t := &targets[i]
		if t.Owner = set.Of(t.Place, tags[t.StackID]); n.record != nil && t.RootStack+t.StackSet != "" {
			if err := n.record.Load(ctx, []state.At{state.AtPlace(t.Place)}); err != nil {
				return err
			}
			t.Owner = cmp.Or(n.record.OwnerOf(t.Place), t.Owner)
		}
	}
	return nil
}

func (n *news) notes() (notes []drift.Note) {
	dropped, shed := len(n.Events), 0
	for _, a := range n.accounts {
		dropped, shed = dropped-len(a.events)+a.counts.Dropped, shed+a.counts.Shed
	}
	if dropped > 0 {
		notes = append(notes, drift.Note{Code: "recheck-dropped", Text: "No check was needed for " + wording.Count(dropped, "event") +
			": CloudFormation's own, failed, or naming no resource of a stack that has been swept and is in scope."})
	}
	if shed > 0 {
		notes = append(notes, drift.Note{Code: "recheck-shed", Text: "There was no time for " + wording.Count(shed, "check") + ", which the next sweep makes."})
	}
	return notes
}

// shareOf cuts a report down to one reader's findings of a severity or worse, with that reader's states.
func (n *news) shareOf(whole *drift.Report, reader state.Reader, floor drift.Severity) *drift.Report {
	share := compose.Share{Owner: reader.Owner, Floor: floor}
	r := share.Of(whole)
	if n.record != nil {
		memory := n.record.Of(reader)
		for _, f := range memory.Resolved() {
			if kept, _ := n.ruleSet.Apply(f); kept != nil && f.SuppressedBy == "" && n.sightingOf(&f) != nil && share.Has(kept) {
				r.Resolved = append(r.Resolved, f)
			}
		}
		for i := range r.Findings {
			f := &r.Findings[i]
			memory.Classify(f)
			if kind, _ := all.Checks.Kind(f.Kind); f.State != drift.Known && kind.Culprit != nil {
				attribution.Blame(f, kind.Culprit(f), n.sightingOf(f).calls)
			}
		}
	}
	compose.Finish(r, n.names)
	return r
}

// messageFor leaves out all that can wait for the night, so that it is still news then.
func (n *news) messageFor(whole *drift.Report, reader state.Reader) *drift.Report {
	floor := cmp.Or(n.Floor, DefaultRecheckFloor)
	if reader.Floor.Rank() > floor.Rank() {
		floor = reader.Floor
	}
	r := n.shareOf(whole, reader, floor)
	concerned := map[string]bool{}
	for _, f := range slices.Concat(r.Findings, r.Resolved) {
		concerned[f.StackID] = true
	}
	r.Targets, r.Suppressed, r.Notes = slices.DeleteFunc(r.Targets, func(t drift.Target) bool { return !concerned[t.StackID] }), nil, nil
	r.Tally()
	for occasion, count := range map[drift.Occasion]int{drift.OnNew: r.Counts.New, drift.OnChanged: r.Counts.Changed, drift.OnResolved: r.Counts.Resolved} {
		if count > 0 {
			r.Sweep.Occasions = append(r.Sweep.Occasions, occasion)
		}
	}
	slices.Sort(r.Sweep.Occasions)
	return r
}

func (n *news) deliver(ctx context.Context, whole *drift.Report) (shown *drift.Report, told int, err error) {
	first, ownerNames := n.messageFor(whole, n.first()), compose.Owners(whole)
	shown = n.shareOf(whole, state.Reader{Name: n.first().Name, Inherits: n.first().Inherits}, "")
	shown.Sweep.Occasions = first.Sweep.Occasions
	destinations := n.destinations(ownerNames)
	deliveries, errs := make([]state.Delivery, len(destinations)), make([]error, len(destinations))
	parallel.Each(destinations, sideBySide, func(i int, d Destination) {
		message := n.messageFor(whole, d.Reader)
		hasNews := len(message.Sweep.Occasions) > 0
		if d.AsIs {
			errs[i] = d.Deliver(ctx, shown)
		} else if hasNews {
			errs[i] = d.Deliver(ctx, message)
		}
		if hasNews && errs[i] == nil {
			deliveries[i] = state.Delivery{Reader: d.Reader, Report: message}
		}
	})
	if deliveries = slices.DeleteFunc(deliveries, func(d state.Delivery) bool { return d.Report == nil }); len(deliveries) > 0 {
		err = n.record.AcknowledgeFindings(ctx, deliveries)
	}
	return shown, first.Counts.New + first.Counts.Changed + first.Counts.Resolved, cmp.Or(err, complain(ctx, shown.Sweep, destinations, errs))
}
