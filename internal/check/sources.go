package check

import (
	"context"
	"maps"
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// Sources says what the resources of one account and Region are called where they were written.
type Sources func(stackID, logicalID string) drift.Source

// Name gives findings, and the unreadable resources of targets, their names in the source. Rules can select by those.
func (r Runner) Name(ctx context.Context, targets []drift.Target, findings ...[]drift.Finding) error {
	type unnamed struct {
		stackID, logicalID string
		source             *drift.Source
	}
	byRegion := map[[2]string][]unnamed{}
	add := func(p *drift.Place, logicalID string, source *drift.Source) {
		if at := [2]string{p.Account, p.Region}; logicalID != "" {
			byRegion[at] = append(byRegion[at], unnamed{p.StackID, logicalID, source})
		}
	}
	for _, list := range findings {
		for i := range list {
			add(&list[i].Place, list[i].LogicalID, &list[i].Source)
		}
	}
	for i := range targets {
		for j := range targets[i].Unreadable {
			add(&targets[i].Place, targets[i].Unreadable[j].LogicalID, &targets[i].Unreadable[j].Source)
		}
	}
	const regionsAtOnce = 32
	return parallel.Try(slices.Collect(maps.Keys(byRegion)), regionsAtOnce, func(at [2]string) error {
		for _, c := range r.Checks.On(r.Skip) {
			if c.Sources == nil {
				continue
			}
			sources, err := c.Sources(ctx, r.Env, at[0], at[1])
			if err != nil {
				return err
			}
			for _, u := range byRegion[at] {
				*u.source = sources(u.stackID, u.logicalID)
			}
		}
		return nil
	})
}
