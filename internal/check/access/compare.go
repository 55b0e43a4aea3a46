package access

import (
	"cmp"
	"maps"
	"slices"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// change is one value that is live and not declared, declared and gone, or edited.
type change struct {
	// on is the resource that declares the value or, if none does, the holder.
	on     source
	holder drift.Holder
	at     place
	// expected and actual are fit to store, and nil where there is none.
	expected, actual any
	// whole means that the values are an inline policy's statements, all of them.
	whole bool
	// document is the policy that the change is in, as it is live.
	document any
	// watched means that a pin says what was expected, not the template.
	watched bool
}

// comparison sets one holder's live access against all that is declared for it.
type comparison struct {
	matcher
	*subject
	// where is the holder's account and Region.
	where  drift.Place
	live   *state
	pinned pins

	hiding  *hiding
	changes []change
	pins    pins
}

func (c *comparison) run() {
	c.pins = pins{}
	places := map[place]bool{}
	for at := range c.live.values {
		// A zone's other records are no stack's business.
		places[at] = at.slot != records
	}
	for i := range c.claims {
		if each := &c.claims[i]; !hasBlank(each.Name) {
			places[place{each.Slot, each.Name}] = true
		} else if each.More != "" {
			c.pins[each.pinKey(place{slot: each.Slot})] = pin{}
		}
	}
	maps.DeleteFunc(places, func(_ place, wanted bool) bool { return !wanted })
	for _, at := range slices.SortedFunc(maps.Keys(places), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.name, b.name))
	}) {
		if claims := c.claimsOn(at); isDocument(at.slot) {
			c.compareDocument(at, claims)
		} else {
			c.compareSet(at, claims)
		}
	}
}

func (c *comparison) claimsOn(at place) (claims []*claim) {
	for i := range c.claims {
		if each := &c.claims[i]; each.Slot == at.slot && fills(each.Name, at.name) && !c.cameLater(each, at) {
			claims = append(claims, each)
		}
	}
	return claims
}

// cameLater reports whether a named place was not there when a list of unknown names was first seen.
func (c *comparison) cameLater(list *claim, at place) bool {
	if list.More == "" || !hasBlank(list.Name) {
		return false
	}
	_, seen := c.pinned[list.pinKey(place{slot: at.slot})]
	_, had := c.pinned[list.pinKey(at)]
	return seen && !had
}

// compareSet is for a slot to which every claim adds.
func (c *comparison) compareSet(at place, claims []*claim) {
	m := c.match(at, claims...)
	maps.Copy(c.pins, m.kept)
	owner, _ := c.owner()
	declared := slices.ContainsFunc(claims, func(each *claim) bool { return each.sure() && len(each.Values) > 0 })
	c.changes = append(c.changes, m.changesFor(owner, declared, (*claim).sure)...)
}

// compareDocument is for a policy, which each claim replaces whole. Whichever was deployed last is
// the live one, so the nearest counts.
func (c *comparison) compareDocument(at place, claims []*claim) {
	var nearest []change
	found := false
	_, exists := c.live.documents[at]
	for _, each := range claims {
		m := c.match(at, each)
		changes := m.changesFor(each.source, true, func(*claim) bool { return true })
		// A grant that may not be this holder's explains only a policy that is all its own, or that has its name.
		if !each.sure() && (!exists || len(changes) > 0 && (at.name == "" || hasBlank(each.Name)) && len(m.keptBefore()) == 0) {
			continue
		}
		maps.Copy(c.pins, m.kept)
		if !found || len(changes) < len(nearest) {
			nearest, found = changes, true
		}
	}
	if owner, owned := c.owner(); !found && owned {
		nearest = c.match(at).changesFor(owner, false, nil)
	}
	if at.slot == inline && len(nearest) > 0 && (!found || !exists) {
		nearest = []change{wholePolicy(nearest)}
	}
	c.changes = append(c.changes, nearest...)
}

// keptBefore lists the pins of an earlier sweep that this matching used.
func (m *matching) keptBefore() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.kept)), func(key string) bool { _, old := m.pinned[key]; return !old })
}

// wholePolicy joins the statements of a policy that was added or removed.
func wholePolicy(statements []change) change {
	whole := statements[0]
	var expected, actual []any
	for _, each := range statements {
		expected, actual = append(expected, asList(each.expected)...), append(actual, asList(each.actual)...)
	}
	if whole.whole = true; expected != nil {
		whole.expected = expected
		whole.document = map[string]any{"Version": policyVersion, "Statement": expected}
	} else {
		whole.actual, whole.document = actual, nil
	}
	return whole
}

const policyVersion = "2012-10-17"

// changesFor lists what the matching left over. Additions go to answerable, and are dropped if that is nobody.
func (m *matching) changesFor(answerable source, declared bool, demands func(*claim) bool) (changes []change) {
	extra := slices.DeleteFunc(m.extra(), func(i int) bool { return m.putByAWS(m.at.slot, m.values[i], declared) })
	seen := map[string]bool{}
	for _, w := range m.missing {
		if !demands(w.claim) || seen[w.text] {
			continue
		}
		seen[w.text] = true
		gone := change{on: w.claim.source, expected: inOrder(property.Decode(w.text)), watched: w.pinned}
		if n := m.editOf(w, extra); n >= 0 {
			gone.actual, extra = m.hide(m.values[extra[n]]), slices.Delete(extra, n, n+1)
		}
		changes = append(changes, gone)
	}
	for _, i := range extra {
		if answerable.Resource != nil {
			changes = append(changes, change{on: answerable, actual: m.hide(m.values[i])})
		}
	}
	var document any
	if len(changes) > 0 && isDocument(m.at.slot) {
		document = m.hide(m.live.documents[m.at])
	}
	for i := range changes {
		changes[i].holder, changes[i].at, changes[i].document = m.holder, m.at, document
	}
	return changes
}

// editOf finds the extra value that a missing one was most likely changed into, or returns -1.
func (m *matching) editOf(w *want, extra []int) int {
	sid := property.TextAt(property.Decode(w.text), "Sid")
	best, fewest := -1, 0
	for n, i := range extra {
		differing, of := m.distance(w, i)
		if holdsOne(m.at.slot) || sid != "" && sid == property.TextAt(m.values[i], "Sid") {
			return n
		}
		// A function's permissions cannot be edited, only removed and added.
		if 2*differing < of && m.at.slot != permissions && (best < 0 || differing < fewest) {
			best, fewest = n, differing
		}
	}
	return best
}

func (c *comparison) hide(value any) any {
	if value == nil {
		return nil
	}
	if c.hiding == nil {
		h := hidingFor(c.masker, c.claims)
		c.hiding = &h
	}
	return inOrder(c.hiding.hide(value))
}

// inOrder sorts a value's lists of scalars. Services return them in any order, which must not make a finding a new one.
func inOrder(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			inOrder(member)
		}
	case []any:
		for _, member := range v {
			inOrder(member)
		}
		slices.SortStableFunc(v, func(a, b any) int { return cmp.Compare(property.TextAt(a), property.TextAt(b)) })
	}
	return value
}

func (c *comparison) stored(value any) string { return encode(c.hide(value)) }
