package access

import (
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
)

// pin is what filled a grant's blanks when they were first seen. It stands in for them until the
// grant's resource is deployed again, so that what cannot be worked out is still watched for change.
type pin struct {
	Values []string `json:"values,omitempty"`
	Maybe  []string `json:"maybe,omitempty"`
}

// pins are one holder's, by pinKey.
type pins map[string]pin

func (c *claim) pinKey(at place) string {
	parts := append(c.texts(), c.stack.place.StackID, c.LogicalID, at.slot, at.name)
	if !c.lasting {
		parts = append(parts, c.UpdatedAt.Format(time.RFC3339Nano))
	}
	return drift.ShortID("p", parts...)
}

// want is one declared value.
type want struct {
	text  string
	claim *claim
	// optional means that it may be absent, and loose that it could match more than one value, of which it explains one.
	optional, loose bool
	// pinned means that it comes from a pin.
	pinned bool
	terms  terms
}

func isLoose(text string) bool { return hasBlank(text) || strings.Contains(text, `"CanonicalUser"`) }

func (g *Grant) hasLooseParts() bool {
	return len(g.Maybe) > 0 || g.More != "" || slices.ContainsFunc(g.Values, isLoose)
}

// matching sets the live values of one place against some claims.
type matching struct {
	*comparison
	at     place
	values []any
	terms  []terms
	taken  []bool

	missing []*want
	// fresh holds the claims that have blanks and no pin yet.
	fresh map[*claim]*pin
	kept  pins
}

func (c *comparison) match(at place, claims ...*claim) *matching {
	values := c.live.values[at]
	m := &matching{
		comparison: c, at: at, values: values, terms: make([]terms, len(values)), taken: make([]bool, len(values)),
		fresh: map[*claim]*pin{}, kept: pins{},
	}
	var exact, loose []*want
	for _, each := range claims {
		for _, w := range m.wants(each) {
			if w.loose {
				loose = append(loose, w)
			} else {
				exact = append(exact, w)
			}
		}
	}
	m.matchExact(exact)
	m.matchLoose(loose)
	m.matchRest(claims)
	for each, p := range m.fresh {
		m.kept[each.pinKey(at)] = *p
	}
	return m
}

func (m *matching) wants(c *claim) (all []*want) {
	add := func(texts []string, w want) {
		for _, w.text = range texts {
			each := w
			each.claim, each.loose = c, !w.pinned && (w.optional || isLoose(w.text))
			all = append(all, &each)
		}
	}
	if !c.hasLooseParts() {
		add(c.Values, want{})
		return all
	}
	p, isPinned := m.pinned[c.pinKey(m.at)]
	if !isPinned {
		m.fresh[c] = &pin{}
		add(c.Values, want{})
		add(c.Maybe, want{optional: true})
		return all
	}
	if c.lasting {
		// What has gone once is no leftover when it comes back.
		p.Maybe = slices.DeleteFunc(slices.Clone(p.Maybe), func(text string) bool { return m.find(&want{text: text}) < 0 })
	}
	m.kept[c.pinKey(m.at)] = p
	add(slices.DeleteFunc(slices.Clone(c.Values), isLoose), want{})
	add(p.Values, want{pinned: true})
	add(p.Maybe, want{pinned: true, optional: true})
	return all
}

func (m *matching) distance(w *want, i int) (differing, of int) {
	if w.terms == nil {
		w.terms = termsOf(m.at.slot, property.Decode(w.text))
	}
	if m.terms[i] == nil {
		m.terms[i] = termsOf(m.at.slot, m.values[i])
	}
	differing, of = m.differing(w.terms, m.terms[i])
	// SQS fills in the queue for a statement that names no resource.
	if m.holder.Type == queue && w.terms["/Resource"].values == nil && w.terms["/NotResource"].values == nil && len(m.terms[i]["/Resource"].values) == 1 {
		differing--
	}
	return differing, of
}

func (m *matching) fits(w *want, i int) bool {
	differing, _ := m.distance(w, i)
	return differing == 0
}

func (m *matching) find(w *want) int {
	for i := range m.values {
		if m.fits(w, i) {
			return i
		}
	}
	return -1
}

// matchExact lets a value explain any number of its like, since a copy grants nothing more.
func (m *matching) matchExact(wants []*want) {
	// Nearly every value comes back as it was written, which spares taking it apart.
	byText := make(map[string]int, len(m.values))
	for i, value := range m.values {
		byText[encode(value)] = i
	}
	for _, w := range wants {
		i, found := byText[w.text]
		if !found {
			i = m.find(w)
		}
		if i >= 0 {
			m.taken[i] = true
		} else if !w.optional {
			m.missing = append(m.missing, w)
		}
	}
	for _, i := range m.extra() {
		m.taken[i] = slices.ContainsFunc(wants, func(w *want) bool { return m.fits(w, i) })
	}
}

func (m *matching) matchLoose(wants []*want) {
	// A value that must be there gets the first pick.
	slices.SortStableFunc(wants, func(a, b *want) int { return boolToInt(a.optional) - boolToInt(b.optional) })
	free := m.extra()
	if len(wants) > 0 && len(free) > 1 {
		m.sortMildestFirst(free)
	}
	partners := pair(len(wants), len(free), func(w, i int) bool { return m.fits(wants[w], free[i]) })
	for n, w := range wants {
		i := -1
		if partners[n] >= 0 {
			i = free[partners[n]]
		} else if !w.optional {
			i = m.find(w)
		}
		switch p := m.fresh[w.claim]; {
		case i < 0 && !w.optional:
			m.missing = append(m.missing, w)
			delete(m.fresh, w.claim)
		case i < 0:
		case p == nil:
			m.taken[i] = true
		case w.optional:
			m.taken[i], p.Maybe = true, append(p.Maybe, m.stored(m.values[i]))
		default:
			m.taken[i], p.Values = true, append(p.Values, m.stored(m.values[i]))
		}
	}
}

// sortMildestFirst keeps a blank that several values fit from hiding the worst of them.
func (m *matching) sortMildestFirst(values []int) {
	ranks := make([]int, len(m.values))
	for _, i := range values {
		added := change{at: m.at, actual: m.values[i]}
		severity, _, _ := judge.Access(m.where, m.holder.Type, added.forJudge(nil))
		ranks[i] = severity.Rank()
	}
	slices.SortStableFunc(values, func(a, b int) int { return ranks[a] - ranks[b] })
}

// matchRest gives what is left to a claim whose list is unknown. A deployment rewrites a policy whole, but leaves
// what was added to any other slot, so there it is remembered what was not the list's.
func (m *matching) matchRest(claims []*claim) {
	strangers := drift.ShortID("x", m.at.slot)
	for _, c := range claims {
		if _, isPinned := m.kept[c.pinKey(m.at)]; c.More == "" || isPinned {
			continue
		}
		for _, i := range m.extra() {
			text := m.stored(m.values[i])
			if m.taken[i] = !slices.Contains(m.pinned[strangers].Values, text); m.taken[i] && m.fresh[c] != nil {
				m.fresh[c].Maybe = append(m.fresh[c].Maybe, text)
			}
		}
	}
	if !isDocument(m.at.slot) && slices.ContainsFunc(claims, func(c *claim) bool { return c.More != "" }) {
		for _, i := range m.extra() {
			m.kept[strangers] = pin{Values: append(m.kept[strangers].Values, m.stored(m.values[i]))}
		}
	}
}

// extra lists the live values that nothing explains so far.
func (m *matching) extra() (left []int) {
	for i, taken := range m.taken {
		if !taken {
			left = append(left, i)
		}
	}
	return left
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
