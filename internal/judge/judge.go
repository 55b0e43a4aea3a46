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
	"driftsweep/internal/drift/identity"
	"driftsweep/internal/mask"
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
		return newSubject(place, r).judgeModified(m, place, r)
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
	// unrated is the severity of a change that no rule knows.
	unrated drift.Severity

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
		unrated:      drift.Medium,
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

func (s *subject) judgeModified(m mask.Masker, place drift.Place, r drift.Resource) (open, proven *drift.Finding) {
	open, proven = newFindings(place, drift.Modified, r)
	if len(r.Differences) == 0 {
		if r.Differences = s.differencesFromDocuments(); len(r.Differences) == 0 {
			return s.judgeWithoutDifferences(open, proven)
		}
		open.Detail = "CloudFormation listed no differences, so these come from comparing its property documents."
	}
	return s.judge(m, r, open, proven)
}

func newFindings(place drift.Place, kind drift.Kind, r drift.Resource) (open, proven *drift.Finding) {
	open, proven = newFinding(place, kind, r), newFinding(place, kind, r)
	proven.SuppressedBy, proven.Severity, proven.Why = drift.ByProof, drift.Low, "no real change"
	return open, proven
}

// judge shares the resource's differences out between the two findings.
func (s *subject) judge(m mask.Masker, r drift.Resource, open, proven *drift.Finding) (*drift.Finding, *drift.Finding) {
	for _, d := range r.Differences {
		s.changes = append(s.changes, s.changeOf(d))
	}
	sealer, own := m.For(open, property.Decode(r.Expected), property.Decode(r.Actual)), identity.Of(open.Place, r.PhysicalID)
	var reasons proof
	for i, d := range r.Differences {
		if why, ok := s.prove(s.changes[i]); ok {
			d.Severity, d.Why = drift.Low, why.String()
			proven.Differences, reasons = append(proven.Differences, sealer.Seal(d)), reasons.and(why...)
			continue
		}
		rated := s.assess(s.changes[i].opened())
		d.Severity, d.Why, d.Preset, d.Likeness = rated.severity, rated.why, rated.preset, likeness(sealer, own, d)
		open.Differences = append(open.Differences, sealer.Seal(d))
	}
	open.RateByDifferences()
	proven.Reason = reasons.String()
	return unlessEmpty(open), unlessEmpty(proven)
}

// likeness hashes values without their account's own names, and is empty if they hold none. Grouping
// has only a hash to go by where values are hidden, and would otherwise see another change in every account.
// Shown values get one too, so that it does not come and go with the masking.
func likeness(sealer mask.Sealer, own identity.Identity, d drift.Difference) string {
	general := d
	if general.Expected, general.Actual = own.GeneralizeJSON(d.Expected, d.Actual); general == d {
		return ""
	}
	return sealer.Fingerprint(general)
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
