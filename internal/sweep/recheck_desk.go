package sweep

import (
	"context"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/index"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// desk is where an account's rechecks keep out of each other's way. A queue spreads a burst of events over several.
type desk struct {
	// Answered says, by a touch's key, when the latest look at it began.
	Answered map[string]time.Time `json:"answered,omitempty"`
	// Held has the resources that are being looked at.
	Held map[string]lease `json:"held,omitempty"`
}

type lease struct {
	By    string    `json:"by"`
	Until time.Time `json:"until"`
}

func (l lease) bars(id string, now time.Time) bool { return l.By != id && now.Before(l.Until) }

const (
	// holdFor is the function's timeout.
	holdFor = 3 * time.Minute
	// answerLasts bounds the desk. An event that is later still costs a check, and gives no second message.
	answerLasts = time.Hour
)

func (a *accountRecheck) deskKey() string { return WorkPrefix + "rechecks/" + a.id + ".json" }

func holdKey(hit index.Hit) string { return drift.ShortID("r", hit.Place.StackID, hit.LogicalID) }

// claim takes up to so many of the waiting touches. It drops those that have been answered, and puts off those that another recheck holds.
func (a *accountRecheck) claim(ctx context.Context, most int) (mine []*Touch, err error) {
	var answered, held, rest []*Touch
	now := a.Clock.Now()
	err = store.Update(ctx, a.Store, a.deskKey(), func(d *desk) {
		mine, answered, held, rest = nil, nil, nil, nil
		for _, t := range a.waiting {
			switch at, asked := d.Answered[t.key()]; {
			case asked && !at.Before(t.After):
				answered = append(answered, t)
			case slices.ContainsFunc(t.Hits, func(hit index.Hit) bool { return d.Held[holdKey(hit)].bars(a.ID, now) }):
				held = append(held, t)
			case len(mine) == most:
				rest = append(rest, t)
			default:
				mine = append(mine, t)
				for _, hit := range t.Hits {
					check.Put(&d.Held, holdKey(hit), lease{a.ID, now.Add(holdFor)})
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	a.waiting, a.claimed = rest, append(a.claimed, mine...)
	a.counts.Repeats += len(answered)
	for _, t := range held {
		a.putOff(t, showsAfter, noTurn)
	}
	return mine, nil
}

// leaveDesk gives back what was claimed. Only what has also been told counts as answered, so a recheck that dies loses nothing.
func (a *accountRecheck) leaveDesk(ctx context.Context, told bool) {
	if len(a.claimed) == 0 {
		return
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	now := a.Clock.Now()
	err := store.Update(ctx, a.Store, a.deskKey(), func(d *desk) {
		maps.DeleteFunc(d.Held, func(_ string, l lease) bool { return !l.bars(a.ID, now) })
		maps.DeleteFunc(d.Answered, func(_ string, at time.Time) bool { return now.Sub(at) > answerLasts })
		for _, t := range a.looked {
			if told && a.err == nil {
				check.Put(&d.Answered, t.key(), t.lookedAt)
			}
		}
	})
	if err != nil {
		a.log().Warn("could not note a recheck", "account", a.id, "error", err.Error())
	}
}
