package change

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

const (
	// readsAtOnce keeps up Cloud Control's pace while a read takes as much as half a second.
	readsAtOnce = 12
	// mostSuspects bounds the stacks whose readings wait in memory for confirmation.
	mostSuspects = 200
)

var (
	unread     = check.Note{Code: "change-unread", Text: "The live settings of resources in %s could not be read"}
	albumLost  = check.Note{Code: "change-snapshot-unreadable", Text: "The snapshots of %s could not be used, so changes there go unseen", Warning: true}
	keyChanged = check.Note{Code: "change-hash-key", Text: "The hash key has changed, so the masked values of %s could not be compared this once"}
)

// visit is one call of the Region's step.
type visit struct {
	*check.Region
	memory  *check.Memory[inventory]
	aws     cloud.Models
	schemas *schemas
	outage  outage
	began   time.Time
	// diary is as it was stored. strangers holds the inventories that were taken to explain a move.
	diary     diary
	strangers map[string]inventory
	// recorded returns the Region's open findings, by stack id.
	recorded func() (map[string][]drift.Finding, error)

	mu       sync.Mutex
	entries  diary
	suspects []*look
	found    []suspicion
}

// look is one stack being read.
type look struct {
	*check.Stack
	inventory
	album    album
	readings []*reading
	pending  atomic.Int32
}

func judgeRegion(ctx context.Context, r *check.Region, m *check.Memory[inventory]) error {
	v := &visit{Region: r, memory: m, aws: r.Cloud.Models(r.Account, r.Name), began: r.Clock.Now()}
	v.schemas, v.recorded = &schemas{Region: r, aws: v.aws}, v.openFindings(ctx)
	if err := v.openDiary(ctx); err != nil {
		return err
	}
	var (
		reads sync.WaitGroup
		begun bool
	)
	// Reads start in the order of their stacks, so that a step which is cut short has finished whole stacks.
	turns := make(chan struct{}, readsAtOnce)
	for s, inv := range m.Ready() {
		if ctx.Err() != nil || begun && r.Late() {
			r.Postpone(s)
			break
		}
		begun = true
		l := v.begin(ctx, s, inv)
		for i := range l.count() {
			turns <- struct{}{}
			reads.Go(func() {
				res := l.readings[i].resource
				l.readings[i] = v.read(ctx, s.Place, res, l.album.Resources[res.LogicalID])
				if <-turns; l.pending.Add(-1) == 0 {
					v.weigh(ctx, l)
				}
			})
		}
		v.confirm(ctx, mostSuspects)
	}
	reads.Wait()
	v.confirm(ctx, 1)
	check.Hand(r, func(held *[]suspicion) { *held = append(*held, v.found...) })
	if err := v.closeDiary(ctx); err != nil {
		r.Unsaved(r.Account, r.Name, err)
	}
	return nil
}

func (l *look) count() int { return len(l.readings) }

// begin loads a stack's snapshots. The look has no readings if there is nothing more to do.
func (v *visit) begin(ctx context.Context, s *check.Stack, inv inventory) *look {
	l := &look{Stack: s, inventory: inv}
	var err error
	if len(inv.Resources) > 0 {
		if l.album, _, err = store.Load[album](ctx, v.Store, albumKey(s.Place)); errors.Is(err, store.ErrNotFound) {
			l.album, err = v.recover(s.Place, inv)
		}
	}
	switch {
	case check.Interrupted(err):
		v.Postpone(s)
	case store.IsUnreadable(err):
		v.Failed(s.Place, drift.Gap{}, albumLost, check.Failure{Reason: err.Error() + "; restore it, or delete it to start afresh"})
	case err != nil:
		v.Failed(s.Place, drift.Gap{}, albumLost, check.FailureOf(err))
	default:
		v.choose(l)
		if l.pending.Store(int32(l.count())); l.count() == 0 {
			v.Covered(s.Place)
		}
	}
	return l
}

func (v *visit) step(l *look, read *reading, from album) step {
	return step{Env: v.Env, reading: read, place: l.Place, old: from.Resources[read.LogicalID], stackRead: v.diary.lastRead(l.Place)}
}

// advance gives the album that follows from a look, and reports whether it differs.
func (v *visit) advance(l *look, from album) (next album, changed bool) {
	next = album{StackID: l.Place.StackID, ChangedAt: l.ChangedAt()}
	for i := range l.Resources {
		if s := from.Resources[l.Resources[i].LogicalID]; s != nil {
			check.Put(&next.Resources, l.Resources[i].LogicalID, s)
		}
	}
	for _, read := range l.readings {
		if s := v.step(l, read, from).next(); s != nil {
			check.Put(&next.Resources, read.LogicalID, s)
		}
	}
	return next, !maps.Equal(next.Resources, from.Resources) || len(next.Resources) > 0 && !next.ChangedAt.Equal(from.ChangedAt)
}

// weigh finishes a look unless it has news, which a deployment may yet explain.
func (v *visit) weigh(ctx context.Context, l *look) {
	if slices.ContainsFunc(l.readings, func(read *reading) bool { return check.Interrupted(read.err) }) {
		v.Postpone(l.Stack)
		return
	}
	next, changed := v.advance(l, l.album)
	for id, s := range next.Resources {
		if s.hasNewsSince(l.album.Resources[id]) {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.suspects = append(v.suspects, l)
			return
		}
	}
	v.finish(ctx, l, next, changed)
}

// confirm looks for the deployments behind the suspects' news, once there are enough suspects.
// It lists the stacks again, since one may have been deployed while the resources were being read.
func (v *visit) confirm(ctx context.Context, enough int) {
	v.mu.Lock()
	suspects := v.suspects
	if len(suspects) < enough {
		v.mu.Unlock()
		return
	}
	v.suspects = nil
	v.mu.Unlock()

	since := v.began
	for _, l := range suspects {
		for _, s := range l.album.Resources {
			if at := s.lastRead(v.diary.lastRead(l.Place)); at.Before(since) {
				since = at
			}
		}
	}
	latest, err := v.listAgain(ctx, suspects)
	var w writers
	if err == nil {
		w, err = v.writersSince(ctx, since, latest)
	}
	parallel.Each(suspects, readsAtOnce, func(_ int, l *look) {
		switch {
		case check.Interrupted(err):
			v.Postpone(l.Stack)
		case err != nil:
			v.Failed(l.Place, drift.Gap{}, unread, check.FailureOf(err))
		case !isUnchanged(l.Stack, latest[l.ID]):
			v.redeployed(l)
		default:
			for _, read := range l.readings {
				if old := l.album.Resources[read.LogicalID]; old != nil {
					read.writer = w.to(read.resource, old.lastRead(v.diary.lastRead(l.Place)))
				}
			}
			next, changed := v.advance(l, l.album)
			v.finish(ctx, l, next, changed)
		}
	})
}

func (v *visit) listAgain(ctx context.Context, suspects []*look) (map[string]cloud.Stack, error) {
	list := v.Cloud.Stacks(v.Account, v.Name).List
	if v.Focus != nil {
		list = func(ctx context.Context) ([]cloud.Stack, error) { return v.describeAgain(ctx, suspects) }
	}
	stacks, err := list(ctx)
	latest := make(map[string]cloud.Stack, len(stacks))
	for _, s := range stacks {
		latest[s.ID] = s
	}
	return latest, err
}

func (v *visit) redeployed(l *look) {
	v.Failed(l.Place, drift.Gap{}, check.Unsettled, check.Failure{Reason: "the stack was deployed while it was being read"})
}

// finish stores a look's snapshots, merging them with those of any sweep that got there first, and reports on it.
func (v *visit) finish(ctx context.Context, l *look, next album, changed bool) {
	outdated := l.album.ChangedAt.After(l.ChangedAt())
	if changed && !outdated {
		ctx, cancel := store.Lasting(ctx)
		defer cancel()
		err := store.Update(ctx, v.Store, albumKey(l.Place), func(stored *album) {
			if stored.StackID == "" || sameJSON(stored, l.album) {
				*stored = next
			} else if outdated = stored.ChangedAt.After(l.ChangedAt()); !outdated {
				*stored, _ = v.advance(l, *stored)
				next = *stored
			}
		})
		if err != nil {
			// What was found must still be told, though it cannot be remembered.
			v.Unsaved(v.Account, v.Name, err)
			v.report(l, next)
			return
		}
	}
	if outdated {
		v.redeployed(l)
		return
	}
	v.report(l, next)
	if l.count() == len(l.Resources) {
		v.mu.Lock()
		defer v.mu.Unlock()
		check.Put(&v.entries.Read, drift.StackKey(l.Place.StackID), v.began)
	}
}
