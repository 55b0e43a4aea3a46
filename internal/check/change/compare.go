package change

import (
	"maps"
	"slices"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
	"driftsweep/internal/mask"
)

// labels are the members by which a list's item is known.
var labels = []string{"Key", "Name", "Id"}

func labelOf(item any) string {
	object, _ := item.(map[string]any)
	for _, label := range labels {
		if text, ok := object[label].(string); ok {
			return text
		}
	}
	return ""
}

func related(a, b string) bool {
	return a == wholeResource || b == wholeResource || drift.Related(a, b)
}

// move is a value at two times. An absent one is nil.
type move struct {
	path          property.Path
	before, after any
	// label is that of the list item in which the value lies.
	label string
}

// comparer compares one resource's kept values.
type comparer struct {
	masker                  mask.Masker
	logicalID, resourceType string
	schema                  *schema
	// vacant is the snapshot's. blind means that hashes were made with different keys, and say nothing.
	vacant marks
	blind  bool
}

// settingsMoved lists the settings that differ. A setting is a scalar, a whole list, or an object that came or went.
func (c comparer) settingsMoved(path property.Path, before, after map[string]any) (moves []move) {
	for _, key := range sortedKeys(before, after) {
		m := move{path: path.Child(key), before: before[key], after: after[key]}
		was, wasObject := m.before.(map[string]any)
		is, isObject := m.after.(map[string]any)
		if wasObject && isObject {
			moves = append(moves, c.settingsMoved(m.path, was, is)...)
		} else if !c.same(m) {
			moves = append(moves, m)
		}
	}
	return moves
}

func (c comparer) same(m move) bool { return len(c.parts(m)) == 0 }

// alike is same in both directions, so that a property which is new to the type counts as a difference.
func (c comparer) alike(path property.Path, a, b any) bool {
	return c.same(move{path: path, before: a, after: b}) && c.same(move{path: path, before: b, after: a})
}

// isNewToType reports whether an added value is a property that the type did not have when it was last found absent.
func (c comparer) isNewToType(m move) bool {
	return m.before == nil && !property.IsIndex(m.path.Last()) && m.path.String() != codePath &&
		len(c.schema.membersAt(m.path.Parent())) > 0 && !c.vacant.has(pattern(m.path))
}

// parts breaks a move into its smallest differences.
func (c comparer) parts(m move) (parts []move) {
	switch after := m.after.(type) {
	case map[string]any:
		if before, ok := m.before.(map[string]any); ok {
			for _, key := range sortedKeys(before, after) {
				parts = append(parts, c.parts(move{m.path.Child(key), before[key], after[key], m.label})...)
			}
			return parts
		}
	case []any:
		if before, ok := m.before.([]any); ok || m.before == nil && !c.isNewToType(m) {
			for i, item := range c.align(m.path, before, after) {
				was := itemAt(before, i)
				parts = append(parts, c.parts(move{m.path.Item(i), was, item, labelOf(was)})...)
			}
			return parts
		}
	}
	if c.sameScalars(m.before, m.after) || c.isNewToType(m) {
		return nil
	}
	return []move{m}
}

func (c comparer) sameScalars(before, after any) bool {
	was, wasScalar := property.Scalar(before)
	is, isScalar := property.Scalar(after)
	wasShown, wasHash := mask.Kept(was)
	isShown, isHash := mask.Kept(is)
	switch {
	case before == nil || after == nil:
		return before == nil && after == nil
	case wasHash == "" && isHash == "":
		return wasScalar && isScalar && was == is
	case c.blind:
		return wasShown == isShown || wasHash == "" || isHash == ""
	}
	// What is masked can differ between releases, and the hash does not.
	return hashOfKept(c.masker, before) == hashOfKept(c.masker, after)
}

func hashOfKept(m mask.Masker, value any) string {
	text, _ := value.(string)
	if _, hash := mask.Kept(text); hash != "" {
		return hash
	}
	return m.HashOf(value)
}

// unordered takes a list for a set unless its schema or the judge knows better. Over a third of
// the schemas' lists do not say, and services return those in any order.
func (c comparer) unordered(path property.Path) bool {
	n := c.schema.at(path)
	if n != nil && n.Ordered != nil {
		return !*n.Ordered || judge.AnyOrder(c.resourceType, path)
	}
	return judge.AnyOrder(c.resourceType, path) || n != nil && !judge.OrderMatters(c.resourceType, path)
}

// align puts each item at the index of the earlier one that it stands for, with nil for one that has gone and new ones last.
func (c comparer) align(path property.Path, before, after []any) []any {
	aligned := make([]any, len(before))
	if !c.unordered(path) {
		return append(slices.Clone(after), aligned[min(len(after), len(before)):]...)
	}
	// Identical items pair off by look-up, which keeps long lists out of the search below.
	waiting := map[string][]int{}
	for i, item := range before {
		key := property.Encode([]any{item})
		waiting[key] = append(waiting[key], i)
	}
	left := slices.DeleteFunc(slices.Clone(after), func(item any) bool {
		key := property.Encode([]any{item})
		found := waiting[key]
		if len(found) > 0 {
			aligned[found[0]], waiting[key] = item, found[1:]
		}
		return len(found) > 0
	})
	unpaired := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(waiting))...)))
	pair := func(fits func(i int, item any) bool) {
		unpaired = slices.DeleteFunc(unpaired, func(i int) bool {
			at := slices.IndexFunc(left, func(item any) bool { return fits(i, item) })
			if at >= 0 {
				aligned[i] = left[at]
				left = slices.Delete(left, at, at+1)
			}
			return at >= 0
		})
	}
	pair(func(i int, item any) bool { return c.same(move{path: path.Item(i), before: before[i], after: item}) })
	pair(func(i int, item any) bool { return labelOf(item) != "" && labelOf(item) == labelOf(before[i]) })
	if len(unpaired) == 1 && len(left) == 1 {
		pair(func(i int, item any) bool {
			_, isObject := item.(map[string]any)
			return isObject && labelOf(item)+labelOf(before[i]) == ""
		})
	}
	return append(aligned, left...)
}

// aligned is a move's later value with all of its lists aligned, so that a part's path leads to it.
func (c comparer) aligned(m move) any {
	switch after := m.after.(type) {
	case map[string]any:
		object := make(map[string]any, len(after))
		before, _ := m.before.(map[string]any)
		for key, member := range after {
			object[key] = c.aligned(move{path: m.path.Child(key), before: before[key], after: member})
		}
		return object
	case []any:
		before, _ := m.before.([]any)
		list := c.align(m.path, before, after)
		for i, item := range list {
			list[i] = c.aligned(move{path: m.path.Item(i), before: itemAt(before, i), after: item})
		}
		return list
	}
	return m.after
}

func itemAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// valueAt does not go into JSON that is held in a string, as property.At does.
func valueAt(object map[string]any, path property.Path) any {
	for _, key := range path.Parent() {
		object, _ = object[key].(map[string]any)
	}
	return object[path.Last()]
}

// with returns a copy of an object with one value replaced or, given nil, removed.
func with(object map[string]any, path property.Path, value any) map[string]any {
	copied := make(map[string]any, len(object)+1)
	maps.Copy(copied, object)
	if len(path) > 1 {
		member, isObject := object[path[0]].(map[string]any)
		if !isObject && value == nil {
			return copied
		}
		value = with(member, path[1:], value)
	}
	if copied[path[0]] = value; value == nil {
		delete(copied, path[0])
	}
	return copied
}
