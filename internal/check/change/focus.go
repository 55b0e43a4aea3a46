package change

import (
	"context"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// mostRenewed is what a recheck has time for. The next sweep takes a larger deployment's other snapshots.
const mostRenewed = 100

// choose gives a look its readings: every resource in a sweep, and in a recheck those that a call named or a deployment touched.
func (v *visit) choose(l *look) {
	siblings := writers{}
	if v.Focus.Renews(l.ID) {
		siblings.add(l.inventory)
	}
	for i := range l.Resources {
		r, old := &l.Resources[i], l.album.Resources[l.Resources[i].LogicalID]
		outdated := func() bool {
			return !old.isOf(r) || old.Deployed != r.stamp() || siblings.to(r, old.lastRead(v.diary.lastRead(l.Place))) != nil
		}
		if v.Focus.Has(l.ID, r.LogicalID) || v.Focus.Renews(l.ID) && l.count() < mostRenewed && outdated() {
			l.readings = append(l.readings, &reading{resource: r})
		}
	}
}

// describeAgain stands in for a list in a recheck. It has the suspects' stacks, and those that may have been deployed unseen.
func (v *visit) describeAgain(ctx context.Context, suspects []*look) (stacks []cloud.Stack, err error) {
	for _, id := range v.Focus.Moved {
		if drift.PlaceOf(id).Region != v.Name {
			continue
		}
		if stack, err := v.Focus.Describe(ctx, v.Cloud, id); err == nil {
			stacks = append(stacks, stack)
		} else if !cloud.Is(err, cloud.Gone) {
			return nil, err
		}
	}
	for _, l := range suspects {
		stack, err := v.Cloud.Stacks(v.Account, v.Name).Get(ctx, l.ID)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}
