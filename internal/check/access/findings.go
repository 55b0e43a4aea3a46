package access

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/drift/identity"
	"driftsweep/internal/judge"
	"driftsweep/internal/mask"
)

// findingsOf gives each resource in scope one finding for its changes. brings says what comes with a policy or group.
func findingsOf(m mask.Masker, changes []change, brings func(change) []any) []drift.Finding {
	var order []source
	bySource := map[source][]change{}
	for _, c := range changes {
		if bySource[c.on] == nil && c.on.stack.inScope {
			order = append(order, c.on)
		}
		bySource[c.on] = append(bySource[c.on], c)
	}
	findings := make([]drift.Finding, len(order))
	for i, on := range order {
		f := drift.NewFinding(on.stack.place, drift.UndeclaredAccess, on.LogicalID)
		f.PhysicalID, f.ResourceType, f.Detail = mask.Text(on.PhysicalID), on.Type, detail(on, bySource[on])
		for _, c := range bySource[on] {
			d := c.difference(m, &f, brings(c))
			if f.Differences = append(f.Differences, d); c.document != nil {
				if f.Policies == nil {
					f.Policies = map[string]string{}
				}
				f.Policies[policyKey(d)] = shown(property.Encode(c.document))
			}
		}
		slices.SortStableFunc(f.Differences, func(a, b drift.Difference) int { return b.Severity.Rank() - a.Severity.Rank() })
		f.RateByDifferences()
		findings[i] = f
	}
	return findings
}

// changedMark follows a hidden value that differs between the two sides.
const changedMark = " (changed)"

func policyKey(d drift.Difference) string { return d.Holder.ID + " " + d.Path }

// path names the slot, and never a position: these lists have no order, and a rule must fit every account.
func (c *change) path() property.Path {
	path := property.Path{c.at.slot}
	if c.at.slot == inline {
		path = append(path, c.at.name)
	}
	if isDocument(c.at.slot) && !c.whole {
		path = append(path, "Statement")
	}
	return path
}

func (c *change) difference(m mask.Masker, f *drift.Finding, brings []any) drift.Difference {
	d := drift.Difference{Path: c.path().String(), Type: drift.NotEqual, Expected: encode(c.expected), Actual: encode(c.actual)}
	if c.expected == nil {
		d.Type = drift.Add
	} else if c.actual == nil {
		d.Type = drift.Remove
	}
	d.Severity, d.Why, d.Preset = judge.Access(f.Place, c.holder.Type, c.forJudge(brings))

	// The hashes are of the sealed values, and so change with a secret.
	sealer, general := m.For(f, nil, nil), d
	fingerprint := sealer.Fingerprint(d)
	if general.Expected, general.Actual = identity.Of(f.Place, c.holder.ID).GeneralizeJSON(d.Expected, d.Actual); general != d {
		d.Likeness = sealer.Fingerprint(general)
	}
	d.Expected, d.Actual = shown(d.Expected), shown(d.Actual)
	d.Masked = strings.Contains(d.Expected+d.Actual, mask.Placeholder)
	d = sealer.Seal(d)
	if d.Expected == d.Actual {
		d.Actual = strings.ReplaceAll(d.Actual, mask.Placeholder, mask.Placeholder+changedMark)
	}
	d.Fingerprint, d.Holder = fingerprint, drift.Holder{Type: c.holder.Type, ID: mask.Text(c.holder.ID)}
	return d
}

func (c *change) forJudge(brings []any) judge.Grant {
	g := judge.Grant{Property: c.at.slot, Expected: c.expected, Actual: c.actual, Brings: brings}
	if isDocument(c.at.slot) || c.at.slot == permissions {
		g.Property = "Statement"
	}
	return g
}

func detail(on source, changes []change) string {
	var sentences, holders []string
	own, _ := on.holder()
	for _, c := range changes {
		if name := noun(c.holder.Type) + " " + mask.Text(c.holder.ID); c.holder.Type != own.Type && !slices.Contains(holders, name) {
			holders = append(holders, name)
		}
	}
	if holders != nil {
		sentences = append(sentences, "The change is on "+strings.Join(holders, " and on ")+".")
	}
	if slices.ContainsFunc(changes, func(c change) bool { return c.watched }) {
		sentences = append(sentences, "The template leaves a value open, so what is expected is what was first seen after the last deployment.")
	}
	return strings.Join(sentences, " ")
}
