package access

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// audit compares the holders of one Region, or the identities of one account, with what is declared for them.
// It starts from the stacks at hand, and looks at the account's other stacks only once it has something to accuse.
type audit struct {
	check.Env
	// where is the account, and the Region from which it is read.
	where   drift.Place
	global  bool
	live    *live
	watched *watched
	stacks  []*stack
	index   index
	began   time.Time
	// services is nil in a sweep.
	services []string

	mu      sync.Mutex
	reached []*verdict
	// caveat is added to the findings, if there are Regions that could not be looked into.
	caveat string
}

// verdict is what is known of one holder.
type verdict struct {
	*subject
	// live is kept only while there are changes.
	live    *state
	changes []change
	pins    pins
	err     error
}

func newAudit(ctx context.Context, env check.Env, where drift.Place, global bool, stacks []*stack) *audit {
	a := &audit{
		Env: env, where: where, global: global, stacks: stacks, began: env.Clock.Now(),
		live: newLive(ctx, env.Cloud.Access(where.Account, where.Region), where.Account), watched: newWatched(ctx, env, where, global),
	}
	a.services = a.servicesInFocus()
	a.index = indexOf(stacks, a.concerns, a.live.rename)
	return a
}

func (a *audit) concerns(resourceType string) bool {
	return isGlobal(resourceType) == a.global && (a.Focus == nil || slices.Contains(a.services, serviceOf(resourceType)))
}

// stacksAtOnce keeps the slowest of the APIs busy, each of which is paced by itself.
const stacksAtOnce = 16

// read compares the holders of the stacks in scope, a stack at a time until late says to stop.
// The stacks that it did not finish leave the scope, and are returned.
func (a *audit) read(late func() bool) (left []*stack) {
	byStack := map[*stack][]func() (*verdict, error){}
	for _, s := range a.inFocus() {
		look := parallel.Once(func() (*verdict, error) { return a.look(s) })
		for _, from := range s.sources() {
			byStack[from.stack] = append(byStack[from.stack], look)
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(a.stacks), func(s *stack) bool { return !s.inScope || byStack[s] == nil })
	finished := make([]bool, len(wanted))
	parallel.Each(wanted, stacksAtOnce, func(i int, each *stack) {
		finished[i] = (i < stacksAtOnce || !late()) &&
			!slices.ContainsFunc(byStack[each], func(look func() (*verdict, error)) bool { return check.Interrupted(second(look())) })
	})
	for i, s := range wanted {
		if !finished[i] {
			s.inScope, left = false, append(left, s)
		}
	}
	a.reached = slices.DeleteFunc(a.reached, func(v *verdict) bool { return !v.inScope() })
	slices.SortFunc(a.reached, func(a, b *verdict) int { return byHolder(a.subject, b.subject) })
	return left
}

func (a *audit) look(s *subject) (*verdict, error) {
	v := &verdict{subject: s}
	if v.live, v.err = a.live.read(s); v.err == nil {
		a.compare(v, a.index)
	}
	if len(v.changes) == 0 {
		v.live = nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reached = append(a.reached, v)
	return v, v.err
}

func (a *audit) compare(v *verdict, x index) {
	c := comparison{matcher: matcher{a.Masker}, subject: v.subject, where: a.where, live: v.live}
	if slices.ContainsFunc(v.claims, func(c claim) bool { return c.hasLooseParts() }) {
		if c.pinned, v.err = a.watched.pinsOf(v.holder); v.err != nil {
			return
		}
	}
	c.run()
	v.pins = c.pins
	v.changes = slices.DeleteFunc(c.changes, func(c change) bool { return c.at.slot == members && x.answersForUser(encode(c.actual), a.Focus) })
}

func (a *audit) suspects() []*verdict {
	return slices.DeleteFunc(slices.Clone(a.reached), func(v *verdict) bool { return len(v.changes) == 0 })
}

var errMoving = errors.New("a stack that declares its access was being deployed")

// confirm compares the suspects again, with all that the account's stacks now declare.
func (a *audit) confirm(s *survey) {
	x := indexOf(s.stacks, a.concerns, a.live.rename)
	moving := func(from source) bool { return s.moving[from.stack.place.StackID] }
	for _, v := range a.suspects() {
		before := v.subject
		if v.subject, v.changes = x.subjects[keyOf(before.holder)], nil; v.subject != nil && !slices.ContainsFunc(before.sources(), moving) {
			a.compare(v, x)
		} else {
			v.err = errMoving
		}
		switch adds := slices.ContainsFunc(v.changes, func(c change) bool { return c.expected == nil }); {
		case v.err != nil || len(v.changes) == 0:
		case slices.ContainsFunc(v.claims, func(c claim) bool { return moving(c.source) }):
			v.err = errMoving
		case adds:
			v.err = s.blindTo(v.holder.Type)
		}
		if v.err != nil {
			v.subject, v.changes = before, nil
		}
	}
	a.caveat = s.caveat()
}

// postponeSuspects takes the stacks that have a suspect out of the scope, and returns them.
func (a *audit) postponeSuspects() (left []*stack) {
	for _, v := range a.suspects() {
		for _, from := range v.sources() {
			if from.stack.inScope {
				from.stack.inScope, left = false, append(left, from.stack)
			}
		}
		v.err = context.Canceled
	}
	return left
}

var unread = check.Note{Code: "access-unread", Text: "Some of the access that %s grant could not be compared with what is declared"}

// report puts the gaps into the outcome, and returns what has to wait for detection's results.
func (a *audit) report(out *check.Outcome) (h held) {
	var changes []change
	for _, v := range a.reached {
		if v.err == nil {
			changes, h.Shared = append(changes, v.changes...), append(h.Shared, v.shared()...)
			a.watched.keep(v.holder, v.pins)
			continue
		}
		for _, from := range v.sources() {
			name, gap := noun(v.holder.Type)+" "+check.Brief(v.holder.ID), drift.Gap{LogicalID: from.LogicalID, ResourceType: from.Type}
			switch failure := check.FailureOf(v.err); {
			case !from.stack.inScope:
			case cloud.Is(v.err, cloud.Gone):
				owner, owned := v.owner()
				h.Absent = append(h.Absent, absence{from.stack.place, gap, v.holder, owned && owner.stack.inScope})
			case errors.Is(v.err, errAmbiguous):
				gap.Reason = name + " is named, and " + v.err.Error()
				out.NotCovered(from.stack.place, gap)
			default:
				out.Failed(from.stack.place, gap, unread, failure)
			}
		}
	}
	for _, c := range changes {
		check.Put(&h.Deployed, drift.NewFinding(c.on.stack.place, drift.UndeclaredAccess, c.on.LogicalID).ID, c.on.UpdatedAt)
	}
	h.Findings = findingsOf(a.Masker, changes, a.live.brings)
	for i := range h.Findings {
		h.Findings[i].Detail = sentences(h.Findings[i].Detail, a.caveat)
	}
	return h
}
