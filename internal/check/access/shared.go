package access

import (
	"slices"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
)

// share is what another stack adds to a list that a resource declares. Detection takes it for drift.
type share struct {
	StackID   string `json:"stackId"`
	LogicalID string `json:"logicalId"`
	Slot      string `json:"slot"`
	// Value is an inline policy's name, or the value itself.
	Value string `json:"value"`
	// By names the other stack.
	By string `json:"by"`
}

func (v *verdict) shared() (shares []share) {
	owner, owned := v.owner()
	if !owned || !owner.stack.inScope {
		return nil
	}
	for i := range v.claims {
		c := &v.claims[i]
		listed := slices.ContainsFunc(owner.Grants, func(g Grant) bool { return g.Slot == c.Slot })
		// An inline policy is vouched for only as it was declared.
		edited := slices.ContainsFunc(v.changes, func(ch change) bool { return ch.at == place{inline, c.Name} })
		if !listed || edited || !c.sure() || c.stack == owner.stack {
			continue
		}
		values := slices.DeleteFunc(slices.Clone(c.Values), isLoose)
		if c.Slot == inline {
			values = []string{c.Name}
		}
		for _, value := range values {
			shares = append(shares, share{owner.stack.place.StackID, owner.LogicalID, c.Slot, value, c.stack.place.Stack})
		}
	}
	return shares
}

// explains reports whether a difference of detection's is the addition of this share.
func (s share) explains(m matcher, d drift.Difference) bool {
	path, added := property.SplitPath(d.Path), property.Decode(d.Actual)
	if d.Type != drift.Add || len(path) != 2 || path[0] != s.Slot {
		return false
	}
	switch s.Slot {
	case inline:
		added = property.At(added, "PolicyName")
	case ingress, egress:
		added = declaredRule(s.Slot, added)
	}
	differing, _ := m.differing(termsOf(s.Slot, property.Decode(s.Value)), termsOf(s.Slot, added))
	return differing == 0
}

func setAsideShared(s *check.Sweep, shares []share) {
	byResource := map[[2]string][]share{}
	for _, each := range shares {
		key := [2]string{each.StackID, each.LogicalID}
		byResource[key] = append(byResource[key], each)
	}
	for i := range s.Detected {
		f := &s.Detected[i]
		for _, d := range f.Differences {
			candidates := byResource[[2]string{f.StackID, f.LogicalID}]
			if at := slices.IndexFunc(candidates, func(each share) bool { return each.explains(matcher{s.Masker}, d) }); at >= 0 {
				s.Excuse(f, d, "stack "+candidates[at].By+" declares it")
			}
		}
	}
}
