package change

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/check/access"
	"driftsweep/internal/drift"
)

// album is the stored snapshots of one stack. Each stack has a document of its own, so that a look at one
// resource reads little, and a night on which nothing moved writes nothing.
type album struct {
	StackID string `json:"stackId"`
	// ChangedAt is when the stack was deployed.
	ChangedAt time.Time            `json:"changedAt"`
	Resources map[string]*snapshot `json:"resources,omitempty"`
}

func albumKey(p drift.Place) string {
	return check.MemoryPrefix + p.Account + "/" + p.Region + "/snapshots/" + drift.StackKey(p.StackID) + ".json"
}

// snapshot is what is remembered of one resource. Its finding follows from it, so a repeated step finds the same.
type snapshot struct {
	// Physical and Deployed change when the resource is replaced, and when a deployment touches it. Declared changes with its properties.
	Physical string `json:"physical"`
	Deployed string `json:"deployed"`
	Declared string `json:"declared,omitempty"`
	// Identifier found the resource, if its physical id does not.
	Identifier string `json:"identifier,omitempty"`
	Hashing    string `json:"hashing"`
	// Since is when the resource was first seen, and At when the snapshot last changed.
	Since time.Time `json:"since"`
	At    time.Time `json:"at"`
	// Missed means that the resource has not been read since At.
	Missed bool `json:"missed,omitempty"`

	// Values are the settings as they should be. Vacant marks the properties that the type had and that were not set.
	Values     settings `json:"values"`
	Vacant     marks    `json:"vacant,omitempty"`
	SystemTags bool     `json:"systemTags,omitempty"`
	WithAccess bool     `json:"withAccess,omitempty"`
	// Moved holds, by path, the settings that were last seen to differ from Values.
	Moved map[string]moved `json:"moved,omitempty"`
	Gone  bool             `json:"gone,omitempty"`
}

// moved is one setting that is not as it should be.
type moved struct {
	// Now is JSON. Declared is what the template said of the setting when it moved.
	Now      string `json:"now"`
	Declared string `json:"declared,omitempty"`
}

func encode(value any) string { return property.Encode([]any{value}) }

func (m moved) value() any { return property.At(property.Decode(m.Now), "0") }

// settings keep every digit of their numbers.
type settings map[string]any

func (s settings) MarshalJSON() ([]byte, error) { return json.Marshal(map[string]any(s)) }

func (s *settings) UnmarshalJSON(data []byte) error {
	parsed, _ := property.Parse(string(data))
	object, ok := parsed.(map[string]any)
	if *s = object; !ok {
		return errors.New("a snapshot's values are no JSON object")
	}
	return nil
}

func (r *resource) stamp() string { return shortHash(r.UpdatedAt.Format(time.RFC3339Nano)) }

func (s *snapshot) isOf(r *resource) bool {
	return s != nil && s.Physical == shortHash(r.Type, r.PhysicalID)
}

func (s *snapshot) identifier(r *resource) string { return cmp.Or(s.Identifier, r.PhysicalID) }

// lastRead is when the resource was last read, given when its stack was.
func (s *snapshot) lastRead(stack time.Time) time.Time {
	switch {
	case s == nil:
		return stack
	case s.Missed:
		return s.At
	}
	return check.Latest(s.At, stack)
}

// lacksSchemaFor reports whether a property has appeared that the schema does not know.
func (s *snapshot) lacksSchemaFor(sc *schema, path property.Path, value any) bool {
	object, _ := value.(map[string]any)
	members := sc.membersAt(path)
	for key, member := range object {
		at := path.Child(key)
		if len(members) > 0 && (members[key] == nil && valueAt(s.Values, at) == nil || s.lacksSchemaFor(sc, at, member)) {
			return true
		}
	}
	return false
}

// vacancies visits the properties that the schema has for a value and that are not set there.
func vacancies(sc *schema, path property.Path, value any, visit func(pattern string)) {
	switch v := value.(type) {
	case map[string]any:
		for key := range sc.membersAt(path) {
			if at := path.Child(key); v[key] != nil {
				vacancies(sc, at, v[key], visit)
			} else if sc.isSetting(at) {
				visit(pattern(at))
			}
		}
	case []any:
		for i, item := range v {
			vacancies(sc, path.Item(i), item, visit)
		}
	}
}

// step takes one resource's snapshot forward by one reading.
type step struct {
	check.Env
	*reading
	place drift.Place
	// old is nil at first sight. stackRead is when the stack was last read.
	old       *snapshot
	stackRead time.Time
}

// next leaves the old snapshot as it is, and returns it if nothing is to change.
func (t step) next() *snapshot {
	switch {
	case t.old != nil && t.old.At.After(t.at):
		// An overlapping sweep has looked since.
		return t.old
	case !t.succeeded() && t.old == nil:
		return nil
	case !t.succeeded():
		missed := *t.old
		missed.Missed, missed.At = true, t.old.lastRead(t.stackRead)
		return &missed
	}
	s := &snapshot{
		Physical: shortHash(t.Type, t.PhysicalID), Deployed: t.stamp(), Declared: t.declarationOf(wholeResource),
		Hashing: shortHash(t.Hashing()), Since: t.at, Values: t.values, SystemTags: t.systemTags, WithAccess: t.withAccess,
	}
	if t.identifier != t.PhysicalID {
		s.Identifier = t.identifier
	}
	switch {
	case t.gone && t.old.isOf(t.resource):
		*s = *t.old
		s.Gone, s.Missed = true, false
	case t.gone:
		return t.old
	case t.old.isOf(t.resource):
		t.compare(s)
	default:
		t.markVacancies(s)
	}
	if t.old.isOf(t.resource) {
		if s.Since, s.At = t.old.Since, t.old.At; sameJSON(s, t.old) {
			return t.old
		}
	}
	s.At = t.at
	return s
}

func sameJSON(a, b any) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return slices.Equal(first, second)
}

func (t step) comparer(s *snapshot) comparer {
	return comparer{masker: t.Masker, logicalID: t.LogicalID, resourceType: t.Type, schema: t.schema, vacant: s.Vacant}
}

func (t step) rekeyed() bool { return t.old.Hashing != shortHash(t.Hashing()) }

// renews reports whether a deployment can account for a move. Only the function's own, or a custom resource's, changes code.
func (t step) renews(path string) bool {
	deployed := t.old.Deployed != t.stamp() || !t.rekeyed() && t.old.Declared != t.declarationOf(wholeResource)
	return deployed || t.writer != nil && (path != codePath || isCustom(t.writer.resourceType))
}

// compare starts from the live values, and puts back the old value of each setting that has moved without cause.
func (t step) compare(s *snapshot) {
	c := t.comparer(t.old)
	for _, m := range c.settingsMoved(nil, t.old.Values, t.values) {
		path := m.path.String()
		declared := t.declarationOf(path)
		wasOpen, nowDeclared := t.wasOpen(path)
		blind := c
		switch blind.blind = t.rekeyed(); {
		case t.old.WithAccess != t.withAccess && access.Compares(t.Type, m.path[0]):
			continue
		case nowDeclared, t.declaresAs(t.Masker, path, m.after), !wasOpen && (t.renews(path) || blind.same(m)):
			continue
		case t.renews(path):
			m.before = t.carriedOver(c, m)
		}
		if c.differs(t.place, m) {
			if last, open := t.old.Moved[path]; open && c.alike(m.path, last.value(), m.after) {
				// Another order would give the finding another fingerprint.
				m.after = last.value()
			}
			s.Values = with(s.Values, m.path, m.before)
			check.Put(&s.Moved, path, moved{Now: encode(m.after), Declared: declared})
		}
	}
	s.Values = t.settled(c, nil, s.Values, t.old.Values)
	t.markVacancies(s)
}

// settled keeps the earlier form of what has only been reordered, so that the snapshot need not be written again.
// It leaves out a new property until the schema says whether it is a setting.
func (t step) settled(c comparer, path property.Path, values, old map[string]any) map[string]any {
	kept := maps.Clone(values)
	members := t.schema.membersAt(path)
	for key, value := range values {
		at := path.Child(key)
		object, isObject := value.(map[string]any)
		was, wasObject := old[key].(map[string]any)
		switch _, isList := value.([]any); {
		case isObject && wasObject:
			kept[key] = t.settled(c, at, object, was)
		case old[key] == nil && len(members) > 0 && members[key] == nil && at.String() != codePath:
			delete(kept, key)
		case isList && old[key] != nil && c.alike(at, value, old[key]):
			kept[key] = old[key]
		}
	}
	return kept
}

// wasOpen reports whether a setting had already moved, and whether a deployment has declared it anew since.
func (t step) wasOpen(path string) (open, nowDeclared bool) {
	for at, m := range t.old.Moved {
		if related(at, path) {
			declared := t.declarationOf(at)
			open = true
			nowDeclared = nowDeclared || declared != "" && declared != m.Declared && (m.Declared == "" || !t.rekeyed())
		}
	}
	return open, nowDeclared
}

// carriedOver applies to an open list's old value what a deployment has done to its other items.
func (t step) carriedOver(c comparer, m move) any {
	last, isOpen := t.old.Moved[m.path.String()]
	after, isList := m.after.([]any)
	if !isOpen || !isList || t.rekeyed() || !c.unordered(m.path) {
		return m.before
	}
	seen, _ := last.value().([]any)
	before, _ := m.before.([]any)
	has := func(list []any, item any) bool {
		return slices.ContainsFunc(list, func(each any) bool { return c.same(move{path: m.path.Item(0), before: each, after: item}) })
	}
	carried := slices.DeleteFunc(slices.Clone(before), func(item any) bool { return has(seen, item) && !has(after, item) })
	for _, item := range after {
		if !has(seen, item) && !has(before, item) {
			carried = append(carried, item)
		}
	}
	if len(carried) == 0 && m.before == nil {
		return nil
	}
	return append([]any{}, carried...)
}

// markVacancies leaves out a property that is new to the type and already set in an open list.
func (t step) markVacancies(s *snapshot) {
	stillVacant := map[string]bool{}
	vacancies(t.schema, nil, t.values, func(at string) { stillVacant[at] = true })
	vacancies(t.schema, nil, map[string]any(s.Values), func(at string) {
		if stillVacant[at] || len(s.Moved) == 0 || t.old.Vacant.has(at) {
			s.Vacant = s.Vacant.with(at)
		}
	})
}

// hasNewsSince reports whether something has moved that had not, or has moved on.
func (s *snapshot) hasNewsSince(old *snapshot) bool {
	if s == nil || old == nil {
		return false
	}
	for path := range s.Moved {
		if was, open := old.Moved[path]; !open || was.Now != s.Moved[path].Now {
			return true
		}
	}
	return s.Gone && !old.Gone
}
