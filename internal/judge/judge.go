// Package judge decides what a drift result means.
package judge

import (
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Resource judges one drift result.
func Resource(m mask.Masker, place drift.Place, r drift.Resource) (open, proven *drift.Finding) {
	kind, ok := map[string]drift.Kind{drift.StatusModified: drift.Modified, drift.StatusDeleted: drift.Deleted}[r.Status]
	if !ok {
		return nil, nil
	}
	f := drift.NewFinding(place, kind, r.LogicalID)
	f.PhysicalID, f.ResourceType, f.Severity, f.Why = mask.Text(r.PhysicalID), r.Type, drift.Medium, "changed outside CloudFormation"
	for _, d := range r.Differences {
		d.Severity, d.Why = f.Severity, f.Why
		f.Differences = append(f.Differences, m.Seal(r.Type, d))
	}
	return &f, nil
}
