package access

import (
	"context"
	"slices"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	recorded "driftsweep/internal/state"
)

// Detection and this check read at different times, so one can see a change that the other does not. The change then stays
// with the finding that is open for it, since handing it over would tell it twice and call the first one resolved.

// openFindings reads the record of the accounts and Regions that some findings are in. It is keyed by finding id.
func openFindings(ctx context.Context, env check.Env, findings []drift.Finding) (open map[string]drift.Finding, err error) {
	var parts []recorded.At
	for _, f := range findings {
		if at := recorded.AtPlace(f.Place); !slices.Contains(parts, at) {
			parts = append(parts, at)
		}
	}
	if parts == nil {
		return nil, nil
	}
	record, err := recorded.Open(ctx, env.Store, func(*drift.Finding) {})
	if err == nil {
		err = record.Load(ctx, parts)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range record.OpenFindings() {
		f.Policies = nil
		check.Put(&open, f.ID, f)
	}
	return open, nil
}

// keepsEarlier sets detection's differences aside, if all that it reports of a finding is already open as that finding.
func (d detection) keepsEarlier(s *check.Sweep, f *drift.Finding, open map[string]drift.Finding) bool {
	natives := d.about(&f.Place, f.LogicalID)
	if len(natives) != 1 || natives[0].Kind != drift.Modified {
		return false
	}
	var slots []string
	for _, difference := range f.Differences {
		if e := editOf(difference); d.reports(f, e) {
			if !slices.Contains(check.Fingerprints(open[f.ID].Differences), difference.Fingerprint) {
				return false
			}
			slots = append(slots, e.at.slot)
		}
	}
	for _, difference := range natives[0].Differences {
		if slots != nil && (!Holds(f.ResourceType) || slices.Contains(slots, append(property.SplitPath(difference.Path), "")[0])) {
			s.Excuse(natives[0], difference, "it is open as "+f.ID)
		}
	}
	return slots != nil
}

// withoutOpenDetected takes out of a finding what detection has open and did not report this time. A deployment
// since then can have taken the property out of detection's sight, and then the change is this check's after all.
func withoutOpenDetected(s *check.Sweep, f *drift.Finding, open map[string]drift.Finding, deployed time.Time) *drift.Finding {
	earlier, isOpen := open[drift.NewFinding(f.Place, drift.Modified, f.LogicalID).ID]
	if !isOpen || open[f.ID].ID != "" || deployed.After(earlier.LastSeen) {
		return f
	}
	rest := detectionOf([]drift.Finding{earlier}).withoutReported(*f)
	if rest == nil || len(rest.Differences) < len(f.Differences) {
		s.Uphold(&earlier)
	}
	return rest
}
