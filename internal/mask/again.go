package mask

import (
	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// Again masks a stored finding under today's masking, which may hide more than that of its day.
// It keeps the hashes, and changes nothing in a finding that was sealed today.
func (m Masker) Again(f *drift.Finding) {
	f.PhysicalID = Text(f.PhysicalID)
	w := m.walker(f)
	w.stored = true
	for i := range f.Differences {
		d := &f.Differences[i]
		expected, actual := w.again(f.Kind, d.Path, d.Expected), w.again(f.Kind, d.Path, d.Actual)
		if expected == d.Expected && actual == d.Actual {
			continue
		}
		d.Expected, d.Actual, d.Masked = expected, actual, true
		// A suggested command may quote the value.
		d.Patch.Before, d.Patch.After = "", ""
		for j := range f.NextSteps {
			f.NextSteps[j].Commands = nil
		}
	}
}

// again walks the values that are a resource's properties. Other checks put their own words in a difference.
func (w walker) again(kind drift.Kind, at, text string) string {
	switch path := property.SplitPath(at); {
	case kind == drift.Modified, kind == drift.UndeclaredAccess, kind == drift.UndeclaredChange:
		return w.side(path, text)
	case kind == drift.DivergedInstance && len(path) >= 2 && path[0] == "Resources":
		w.resourceType = "unknown"
		return w.side(path[2:], text)
	}
	return Text(text)
}

// AgainIn is Again for every finding of a stored report.
func (m Masker) AgainIn(r *drift.Report) {
	for _, findings := range [][]drift.Finding{r.Findings, r.Suppressed, r.Resolved} {
		for i := range findings {
			m.Again(&findings[i])
		}
	}
}
