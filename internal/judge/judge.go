// Package judge decides what a drift result means: which differences are provably no change,
// which are routine churn, and how much the rest matter.
//
// Hiding one real change is worse than showing ten false ones, so every proof errs towards reporting.
package judge

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/group"
)

// Resource judges one drift result. open holds what needs attention and proven what was set aside;
// either can be nil, and both are for a resource that is neither modified nor deleted.
// Values come back masked. Times, links and next steps are left to the caller.
func Resource(m mask.Masker, place drift.Place, r drift.Resource) (open, proven *drift.Finding) {
	switch r.Status {
	case drift.StatusDeleted:
		open = newFinding(place, drift.Deleted, r)
		rated := rateDeletion(r.Type)
		open.Severity, open.Why = rated.severity, rated.why
		return open, nil
	case drift.StatusModified:
		return newSubject(place, r).judge(m, place, r)
	}
	return nil, nil
}

func newFinding(place drift.Place, kind drift.Kind, r drift.Resource) *drift.Finding {
	f := drift.NewFinding(place, kind, r.LogicalID)
	f.PhysicalID, f.ResourceType = mask.Text(r.PhysicalID), r.Type
	return &f
}

// subject is a modified resource under judgement.
type subject struct {
	// resourceType lacks its "AWS::", as in the tables.
	resourceType    string
	account, region string
	// expected and actual are the property documents: both, or neither.
	expected, actual any
	changes          []change

	// wholes remembers the comparisons of the documents' parts, by path.
	wholes map[string]comparison
	// pairings counts the list items tried against each other.
	pairings int
}

// change is the two values at a path. An absent one is nil.
type change struct {
	path             property.Path
	expected, actual any
}

func newSubject(place drift.Place, r drift.Resource) *subject {
	fromID := drift.PlaceOf(r.StackID)
	s := &subject{
		resourceType: strings.TrimPrefix(r.Type, "AWS::"),
		account:      cmp.Or(place.Account, fromID.Account),
		region:       cmp.Or(place.Region, fromID.Region),
		wholes:       map[string]comparison{},
	}
	expected, _ := property.Decode(r.Expected).(map[string]any)
	actual, _ := property.Decode(r.Actual).(map[string]any)
	if len(expected) > 0 && actual != nil {
		s.expected, s.actual = expected, actual
	}
	return s
}

func (s *subject) hasDocuments() bool { return s.expected != nil }

func (s *subject) judge(m mask.Masker, place drift.Place, r drift.Resource) (open, proven *drift.Finding) {
	open, proven = newFinding(place, drift.Modified, r), newFinding(place, drift.Modified, r)
	proven.SuppressedBy, proven.Severity, proven.Why = drift.ByProof, drift.Low, "no real change"
	differences := r.Differences
	if len(differences) == 0 {
		if differences = s.differencesFromDocuments(); len(differences) == 0 {
			return s.judgeWithoutDifferences(open, proven)
		}
		open.Detail = "CloudFormation listed no differences, so these come from comparing its property documents."
	}
	for _, d := range differences {
		s.changes = append(s.changes, s.changeOf(d))
	}
	sealer := m.For(r.Type, property.Decode(r.Expected), property.Decode(r.Actual))
	var reasons proof
	for i, d := range differences {
		if why, ok := s.prove(s.changes[i]); ok {
			d.Severity, d.Why = drift.Low, why.String()
			proven.Differences, reasons = append(proven.Differences, sealer.Seal(d)), reasons.and(why...)
			continue
		}
		rated := s.assess(s.changes[i].opened())
		d.Severity, d.Why, d.Preset = rated.severity, rated.why, rated.preset
		open.Differences = append(open.Differences, sealForGrouping(sealer, group.IdentityOf(place, r.PhysicalID), d))
	}
	open.RateByDifferences()
	proven.Reason = reasons.String()
	return unlessEmpty(open), unlessEmpty(proven)
}

// sealForGrouping fingerprints hidden values without their account's own names. Grouping has only the
// fingerprint to go by, and would otherwise see a different change in every account.
func sealForGrouping(sealer mask.Sealer, identity group.Identity, d drift.Difference) drift.Difference {
	sealed := sealer.Seal(d)
	if sealed.Masked || sealed.Cut {
		d.Expected, d.Actual = identity.GeneralizeJSON(d.Expected, d.Actual)
		sealed.Fingerprint = sealer.Seal(d).Fingerprint
	}
	return sealed
}

func unlessEmpty(f *drift.Finding) *drift.Finding {
	if len(f.Differences) == 0 {
		return nil
	}
	return f
}

// judgeWithoutDifferences is for a resource in which neither CloudFormation nor its documents show a change.
func (s *subject) judgeWithoutDifferences(open, proven *drift.Finding) (*drift.Finding, *drift.Finding) {
	if s.hasDocuments() && !redacted(s.expected) {
		proven.Reason = "no differences are listed, and the expected and actual properties match"
		return nil, proven
	}
	open.Severity, open.Why = drift.Medium, "modified, but CloudFormation does not say how"
	// With no path to go by, only this keeps a rule for the finding from hiding later, real differences.
	open.Fingerprint = drift.ShortID("c", "no differences")
	return open, nil
}

// changeOf reads a difference, and gets back from the documents the types that the wire loses.
// JSON stays text for now, since on some paths it matters how it is written.
func (s *subject) changeOf(d drift.Difference) change {
	path := property.Locate(d.Path, s.expected, s.actual)
	typed := func(text string, document any) any {
		inDocument := property.At(document, path...)
		if scalar, ok := property.Scalar(inDocument); ok && scalar == text {
			return inDocument
		}
		if text == property.Absent {
			return nil
		}
		if isComposite(inDocument) && text == property.Encode(inDocument) {
			return inDocument
		}
		return text
	}
	return change{path, typed(d.Expected, s.expected), typed(d.Actual, s.actual)}
}

// opened decodes the sides that are JSON text.
func (c change) opened() change {
	return change{c.path, property.Open(c.expected), property.Open(c.actual)}
}

// alsoChanged finds the resource's change at a path, given as keys.
func (s *subject) alsoChanged(path ...string) (change, bool) {
	i := slices.IndexFunc(s.changes, func(c change) bool { return slices.Equal(c.path, path) })
	if i < 0 {
		return change{}, false
	}
	return s.changes[i], true
}

// member steps into both sides of a change.
func (c change) member(key string) change {
	return change{c.path.Child(key), property.At(c.expected, key), property.At(c.actual, key)}
}

// texts gives both sides as text. It is empty for a side that is absent or not a scalar.
func (c change) texts() (expected, actual string) {
	return property.TextAt(c.expected), property.TextAt(c.actual)
}

func (c change) added() bool   { return c.expected == nil && c.actual != nil }
func (c change) removed() bool { return c.expected != nil && c.actual == nil }
