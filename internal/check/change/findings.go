package change

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
	"driftsweep/internal/mask"
)

// suspicion is a finding that has yet to be set against detection's.
type suspicion struct {
	drift.Finding
	// Declared holds the fingerprints of the differences that are detection's, if it covers the resource.
	Declared []string `json:"declared,omitempty"`
}

func (v *visit) report(l *look, a album) {
	depth := drift.InDepth{Resources: l.count()}
	for _, read := range l.readings {
		gap, s := drift.Gap{LogicalID: read.LogicalID, ResourceType: read.Type, Reason: read.leftOut}, a.Resources[read.LogicalID]
		switch {
		case read.err != nil:
			v.Failed(l.Place, gap, unread, check.FailureOf(read.err))
		case read.leftOut != "" && read.isGrant():
			// It is read in depth all the same.
		case read.leftOut != "":
			v.NotCovered(l.Place, gap)
		case s != nil:
			t := v.step(l, read, l.album)
			if depth.WatchedSince = check.Latest(depth.WatchedSince, s.Since); !t.old.isOf(read.resource) {
				depth.FirstSeen++
			} else if t.rekeyed() && mask.HoldsKept(encode(map[string]any(t.old.Values))) {
				v.Note(l.Place, keyChanged, check.Failure{})
			}
			if found := t.suspicion(s); found != nil {
				v.mu.Lock()
				v.found = append(v.found, *found)
				v.mu.Unlock()
			}
		}
	}
	v.ReadInDepth(l.Place, depth)
	v.Covered(l.Place)
}

func (t step) suspicion(s *snapshot) *suspicion {
	if s.Gone {
		return t.deletion(s)
	}
	if len(s.Moved) == 0 {
		return nil
	}
	c, live := t.comparer(s), map[string]any(s.Values)
	var moves []move
	for _, path := range sortedKeys(s.Moved) {
		at := property.SplitPath(path)
		moves = append(moves, move{path: at, before: valueAt(s.Values, at), after: s.Moved[path].value()})
		live = with(live, at, s.Moved[path].value())
	}
	open, parts := c.judge(t.place, t.PhysicalID, s.Values, live, moves)
	if open == nil {
		return nil
	}
	found := &suspicion{Finding: *open}
	for i := range found.Differences {
		d := &found.Differences[i]
		at := slices.IndexFunc(parts, func(p move) bool { return mask.Text(p.path.String()) == d.Path })
		if at < 0 {
			continue
		}
		part := parts[at]
		whole := moves[slices.IndexFunc(moves, func(m move) bool { return part.path.HasPrefix(m.path) })]
		if d.Patch = t.patch(s, whole); t.declares(t.Masker, part.path, part.label) && d.Path != codePath {
			found.Declared = append(found.Declared, d.Fingerprint)
		}
		if t.showKept(d); d.Path == codePath {
			d.Severity, d.Why = drift.High, "the function's code was replaced"
		}
	}
	slices.SortStableFunc(found.Differences, func(a, b drift.Difference) int { return b.Severity.Rank() - a.Severity.Rank() })
	found.Detail = watchedSince(s)
	return found
}

func watchedSince(s *snapshot) string {
	return "Watched since " + s.Since.UTC().Format(time.DateOnly) + "; what is expected is what was seen after the last deployment."
}

// showKept takes out the hashes that stand in for hidden values.
func (t step) showKept(d *drift.Difference) {
	if !mask.HoldsKept(d.Expected + d.Actual) {
		return
	}
	d.Expected, d.Actual = mask.WithoutHashes(d.Expected), mask.WithoutHashes(d.Actual)
	hidden := strings.Contains(d.Expected+d.Actual, mask.Placeholder)
	d.Masked, d.Cut = d.Masked || hidden, d.Cut || !hidden
}

// deletion is nil for what undeclared-access finds gone.
func (t step) deletion(s *snapshot) *suspicion {
	if t.isGrant() {
		return nil
	}
	rated, _ := judge.Resource(t.Masker, t.place, drift.Resource{Type: t.Type, Status: drift.StatusDeleted})
	f := drift.NewFinding(t.place, drift.UndeclaredChange, t.LogicalID)
	f.PhysicalID, f.ResourceType = mask.Text(t.PhysicalID), t.Type
	f.Detail = "Cloud Control no longer finds it by the identifier that it has been read by since " + s.Since.UTC().Format(time.DateOnly) + "."
	f.Differences = []drift.Difference{{
		Path: wholeResource, Type: drift.Remove, Expected: "present", Actual: property.Absent, Severity: rated.Severity, Why: rated.Why,
		Fingerprint: t.Masker.Hash("deleted"), Patch: drift.Patch{Identifier: mask.Text(s.identifier(t.resource)), Path: wholeResource},
	}}
	return &suspicion{Finding: f}
}

// differs reports whether a move is more than another way to write the same.
func (c comparer) differs(place drift.Place, m move) bool {
	open, _ := c.judge(place, "", with(nil, m.path, m.before), with(nil, m.path, m.after), []move{m})
	return open != nil
}

// judge rates the parts of some moves, and leaves out those that are provably no change.
func (c comparer) judge(place drift.Place, physicalID string, before, after map[string]any, moves []move) (open *drift.Finding, parts []move) {
	r := drift.Resource{
		StackID: place.StackID, LogicalID: c.logicalID, PhysicalID: physicalID, Type: c.resourceType,
		Expected: property.Encode(before), Actual: property.Encode(c.aligned(move{before: before, after: after})),
	}
	for _, m := range moves {
		parts = append(parts, c.parts(m)...)
	}
	for _, p := range parts {
		r.Differences = append(r.Differences, drift.Difference{
			Path: p.path.String(), Type: check.DifferenceType(p.before != nil, p.after != nil),
			Expected: property.Encode(p.before), Actual: property.Encode(p.after),
		})
	}
	if len(parts) > 0 {
		open, _ = judge.Documents(c.masker, place, drift.UndeclaredChange, r)
	}
	return open, parts
}

func (t step) patch(s *snapshot, m move) drift.Patch {
	p := drift.Patch{Path: m.path.String(), Before: literal(m.before), After: literal(m.after)}
	switch {
	case p.Path == codePath:
		p = drift.Patch{Path: "/Code"}
		if source, err := json.Marshal(t.Code); err == nil && len(t.Code) > 0 {
			p.Before = string(source)
		}
	case t.schema.canUpdate(m.path):
		p.Identifier = mask.Text(s.identifier(t.resource))
	}
	return p
}

// literal is a value's JSON, unless some of it is hidden or it is too long for a command.
func literal(value any) string {
	const longest = 4096
	if text := encode(value); len(text) <= longest && !mask.HoldsKept(text) && !strings.Contains(text, mask.Placeholder) {
		return text[1 : len(text)-1]
	}
	return ""
}
