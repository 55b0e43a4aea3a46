package change

import (
	"cmp"
	"context"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state"
)

func (v *visit) openFindings(ctx context.Context) func() (map[string][]drift.Finding, error) {
	return parallel.Once(func() (map[string][]drift.Finding, error) {
		record, err := state.Open(ctx, v.Store, func(*drift.Finding) {})
		if err == nil {
			err = record.Load(ctx, []state.At{state.AtPlace(drift.Place{Account: v.Account, Region: v.Name})})
		}
		if err != nil {
			return nil, err
		}
		byStack := map[string][]drift.Finding{}
		for _, f := range record.OpenFindings() {
			if f.Kind == drift.UndeclaredChange {
				byStack[f.StackID] = append(byStack[f.StackID], f)
			}
		}
		return byStack, nil
	})
}

// recover gives a stack that has no snapshots the settings that its open findings are about. A first sight
// would otherwise take their wrong values for the right ones, and resolve them.
func (v *visit) recover(place drift.Place, inv inventory) (a album, err error) {
	recorded, err := v.recorded()
	for _, f := range recorded[place.StackID] {
		for i := range inv.Resources {
			if r := &inv.Resources[i]; r.LogicalID == f.LogicalID && mask.Text(r.PhysicalID) == f.PhysicalID {
				check.Put(&a.Resources, r.LogicalID, v.snapshotBehind(&f, r))
			}
		}
	}
	return a, err
}

func (v *visit) snapshotBehind(f *drift.Finding, r *resource) *snapshot {
	// With no stamp it reads as deployed since, which renews all that is not open.
	s := &snapshot{Physical: shortHash(r.Type, r.PhysicalID), Hashing: shortHash(v.Hashing()), Since: f.FirstSeen, Values: settings{}, Gone: isDeletion(f)}
	for _, d := range f.Differences {
		s.Identifier = cmp.Or(d.Patch.Identifier, s.Identifier)
		path := property.SplitPath(d.Patch.Path)
		if len(path) == 0 {
			continue
		}
		before := moved{Now: "[" + d.Patch.Before + "]"}.value()
		switch {
		case d.Path == codePath:
			before, path = d.Expected, property.SplitPath(codePath)
		case d.Patch.Before == "":
			before = mask.Placeholder
		}
		s.Values, s.Vacant = with(s.Values, path, before), s.Vacant.with(pattern(path))
		check.Put(&s.Moved, path.String(), moved{Now: "[" + d.Patch.After + "]", Declared: r.declarationOf(path.String())})
	}
	return s
}
