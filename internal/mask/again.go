package mask

import (
	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// Again masks a stored finding under today's masking, which may hide more than that of its day.
// It keeps the hashes, and changes nothing in a finding that was sealed today.
func (m Masker) Again(f *drift.Finding) {
	f.PhysicalID = Text(f.PhysicalID)
	w := walker{resourceType: f.ResourceType, stored: true}
	for i := range f.Differences {
		d := &f.Differences[i]
		path := property.SplitPath(d.Path)
		expected, actual := w.side(path, d.Expected), w.side(path, d.Actual)
		if expected == d.Expected && actual == d.Actual {
			continue
		}
		d.Expected, d.Actual, d.Masked = expected, actual, true
		// A suggested command may quote the value.
		for j := range f.NextSteps {
			f.NextSteps[j].Commands = nil
		}
	}
}

// AgainIn is Again for every finding of a stored report.
func (m Masker) AgainIn(r *drift.Report) {
	for _, findings := range [][]drift.Finding{r.Findings, r.Suppressed, r.Resolved} {
		for i := range findings {
			m.Again(&findings[i])
		}
	}
}
