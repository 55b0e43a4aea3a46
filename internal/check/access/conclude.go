package access

import (
	"context"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// held is what an audit found that has to be set against detection's findings.
type held struct {
	Findings []drift.Finding `json:"findings,omitempty"`
	Absent   []absence       `json:"absent,omitempty"`
	Shared   []share         `json:"shared,omitempty"`
	// Deployed says, by finding id, when its resource was last deployed.
	Deployed map[string]time.Time `json:"deployed,omitempty"`
}

func (h *held) add(other held) {
	h.Findings, h.Absent, h.Shared = append(h.Findings, other.Findings...), append(h.Absent, other.Absent...), append(h.Shared, other.Shared...)
	for id, at := range other.Deployed {
		check.Put(&h.Deployed, id, at)
	}
}

// absence is a resource whose holder was not found. Only detection can say that it was deleted: its id may be wrong.
type absence struct {
	Place  drift.Place  `json:"place"`
	Gap    drift.Gap    `json:"gap"`
	Holder drift.Holder `json:"holder"`
	// Owned means that the holder is in a stack of the sweep.
	Owned bool `json:"owned,omitempty"`
}

func conclude(ctx context.Context, s *check.Sweep) error {
	var all held
	read, waiting := map[string]bool{}, map[string]bool{}
	for at, h := range check.Handovers[handover](s) {
		all.add(h.held)
		for _, region := range h.ReadFor {
			read[at.Account+region] = true
		}
		for _, key := range h.Waiting {
			waiting[key] = true
		}
	}
	for i := range s.Targets {
		if place := &s.Targets[i].Place; !read[place.Account+place.Region] && len(waiting) > 0 && waiting[drift.StackKey(place.StackID)] {
			s.Failed(*place, drift.Gap{}, unread, check.Failure{Reason: "IAM was not read, since not all of the account's Regions finished"})
		}
	}
	d := detectionOf(s.Detected)
	for _, a := range all.Absent {
		reason := noun(a.Holder.Type) + " " + check.Brief(a.Holder.ID) + " was not found"
		switch {
		case d.deletes(&a.Place, a.Gap.LogicalID, a.Holder):
		case a.Owned:
			s.Failed(a.Place, a.Gap, unread, check.Failure{Reason: reason + ", though detection does not report it deleted"})
		default:
			a.Gap.Reason = reason
			s.NotCovered(a.Place, a.Gap)
		}
	}
	open, err := openFindings(ctx, s.Env, all.Findings)
	if err != nil {
		return err
	}
	for _, f := range all.Findings {
		switch rest := d.withoutReported(f); {
		case d.keepsEarlier(s, &f, open):
			s.Found(&f, nil)
		case rest != nil && len(d.about(&f.Place, f.LogicalID)) == 0:
			s.Found(withoutOpenDetected(s, rest, open, all.Deployed[f.ID]), nil)
		default:
			s.Found(rest, nil)
		}
	}
	setAsideShared(s, all.Shared)
	return nil
}

// detection indexes CloudFormation's findings by the holder that each is on, and by resource.
type detection map[[3]string][]*drift.Finding

func holderKey(p *drift.Place, h drift.Holder) [3]string {
	if isGlobal(h.Type) {
		return [3]string{p.Account, h.Type, keyOf(h).ID}
	}
	return [3]string{p.Account + p.Region, h.Type, keyOf(h).ID}
}

func detectionOf(findings []drift.Finding) detection {
	d := detection{}
	for i := range findings {
		f := &findings[i]
		if !f.Kind.Native() || declarations[f.ResourceType] == nil && f.ResourceType != zone {
			continue
		}
		keys := [][3]string{{f.StackID, f.LogicalID}}
		if h, ok := (Resource{Type: f.ResourceType, PhysicalID: f.PhysicalID}).holder(); ok {
			keys = append(keys, holderKey(&f.Place, h))
		} else if f.ResourceType == zone {
			keys = append(keys, holderKey(&f.Place, drift.Holder{Type: zone, ID: f.PhysicalID}))
		}
		for _, key := range keys {
			d[key] = append(d[key], f)
		}
	}
	return d
}

// about lists detection's findings on a resource and on some holders.
func (d detection) about(place *drift.Place, logicalID string, holders ...drift.Holder) []*drift.Finding {
	found := slices.Clone(d[[3]string{place.StackID, logicalID}])
	for _, h := range holders {
		found = append(found, d[holderKey(place, h)]...)
		if name, _, qualified := strings.Cut(h.ID, ":"); h.Type == function && qualified {
			found = append(found, d[holderKey(place, drift.Holder{Type: function, ID: name})]...)
		}
	}
	return found
}

func (d detection) deletes(place *drift.Place, logicalID string, holders ...drift.Holder) bool {
	return slices.ContainsFunc(d.about(place, logicalID, holders...), func(f *drift.Finding) bool { return f.Kind == drift.Deleted })
}

// withoutReported leaves detection the changes that it reports too. It returns nil if that is all of them.
func (d detection) withoutReported(f drift.Finding) *drift.Finding {
	f.Differences = slices.DeleteFunc(slices.Clone(f.Differences), func(difference drift.Difference) bool { return d.reports(&f, editOf(difference)) })
	if len(f.Differences) == 0 {
		return nil
	}
	f.RateByDifferences()
	return &f
}

func (d detection) reports(f *drift.Finding, e edit) bool {
	// An attachment or a membership has two ends, and detection may see it from the other.
	other := drift.Holder{Type: map[string]string{attached: cloud.ManagedPolicy, groups: cloud.Group, members: cloud.User}[e.at.slot], ID: e.Actual}
	if e.Type == drift.Remove {
		other.ID = e.Expected
	}
	if d.deletes(&f.Place, f.LogicalID, e.Holder) || e.Type == drift.Remove && d.deletes(&f.Place, "", other) {
		return true
	}
	for _, native := range d.about(&f.Place, f.LogicalID, e.Holder) {
		if shows(native, e) {
			return true
		}
	}
	return slices.ContainsFunc(d.about(&f.Place, "", other), func(native *drift.Finding) bool {
		return leavesUnder(native, "Roles", "Users", "Groups")[strings.ToLower(e.Holder.ID)]
	})
}

// shows reports whether detection's differences hold all that an edit is about.
func shows(native *drift.Finding, e edit) bool {
	var under []string
	// A resource such as a permission is one grant, whichever of its properties changed.
	if _, isHolder := (Resource{Type: native.ResourceType}).holder(); isHolder {
		under = []string{e.at.slot}
	}
	reported := leavesUnder(native, under...)
	if e.whole && reported[strings.ToLower(e.at.name)] {
		return true
	}
	before, after := termsOf(e.at.slot, e.expected), termsOf(e.at.slot, e.actual)
	for _, sides := range [][2]terms{{before, after}, {after, before}} {
		for path, t := range sides[0] {
			for _, text := range t.values {
				if !slices.Contains(sides[1][path].values, text) && !reported[strings.ToLower(text)] && !isFilledIn(path, text) {
					return false
				}
			}
		}
	}
	return len(reported) > 0
}

// isFilledIn picks the scalars that this check writes in its own way, so that detection's need not match.
func isFilledIn(path, text string) bool {
	return path == "/IpProtocol" || text == "-1" || strings.Contains(text, unknownText) || strings.Contains(text, mask.Placeholder)
}

// leavesUnder collects the scalars of a finding's differences in these properties or, given none, in all.
func leavesUnder(f *drift.Finding, properties ...string) property.Set {
	leaves := property.Set{}
	for _, d := range f.Differences {
		if len(properties) == 0 || slices.Contains(properties, append(property.SplitPath(d.Path), "")[0]) {
			property.Leaves([]any{property.Decode(d.Expected), property.Decode(d.Actual)}, func(text string) {
				leaves[strings.ToLower(foldAccount(network(text)))] = true
			})
		}
	}
	return leaves
}
