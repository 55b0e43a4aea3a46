package access

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/mask"
)

// terms is a value reduced to what decides access: for each path in it, a set of scalars.
type terms map[string]term

type term struct {
	values []string
	// open means that a blank stands where a list or an object could.
	open bool
	// written holds the values as they were spelled, which is how they are sealed.
	written []string
}

// termsOf takes a value apart as its service reads it.
func termsOf(slot string, value any) terms {
	t := terms{}
	t.add("", value, false)
	for path := range t {
		// A function's statements are all about the function, and an id says whose a security group is.
		if path == "/Sid" || path == "/Description" || strings.HasSuffix(path, "OwnerId") || slot == permissions && path == "/Resource" {
			delete(t, path)
		}
	}
	for path, each := range t {
		if slot == groups || slot == members || slot == attached || slot == boundary {
			each.values[0] = strings.ToLower(each.values[0])
		}
		slices.Sort(each.values)
		// Two blanks can be filled differently.
		each.values = slices.CompactFunc(each.values, func(a, b string) bool { return a == b && !hasBlank(a) })
		t[path] = each
	}
	return t
}

func (t terms) add(path string, value any, inList bool) {
	switch v := value.(type) {
	case nil:
	case []any:
		for _, member := range v {
			t.add(path, member, true)
		}
	case map[string]any:
		for name, member := range v {
			switch {
			case name == "CanonicalUser":
				// S3 puts an account or a CloudFront identity in its place.
				t.add(path, mapLeaves(member, "", func(string, any) any { return assigned }), inList)
			case path == "/Principal" || path == "/NotPrincipal":
				// A principal's own spelling says what sort it is.
				t.add(path, member, inList)
			case strings.HasPrefix(path, "/Condition/"):
				key, tag, _ := strings.Cut(name, "/")
				t.add(path+"/"+strings.ToLower(key)+" "+tag, member, false)
			default:
				t.add(path+"/"+name, member, false)
			}
		}
	default:
		each, text := t[path], property.TextAt(v)
		t[path] = term{append(each.values, fold(path, text)), each.open || !inList && mayBeNothing(text), append(each.written, text)}
	}
}

func fold(path, text string) string {
	switch {
	case strings.HasPrefix(text, sealedPrefix):
		return text
	case path == "/Action", path == "/NotAction", strings.HasPrefix(path, "/Condition/Bool"), strings.HasPrefix(path, "/Condition/Null"):
		return strings.ToLower(text)
	case path == "/Principal", path == "/NotPrincipal":
		return foldAccount(strings.Replace(text, "CloudFront_Origin_Access_Identity_", "CloudFront Origin Access Identity ", 1))
	case path == "/AliasTarget/DNSName":
		return strings.TrimPrefix(text, "dualstack.")
	case path == "/ResourceRecords":
		return unescape(text)
	}
	return text
}

var rootARN = regexp.MustCompile(`^arn:[^:]+:iam::([^:]+):root$`)

// foldAccount gives the account for its root's ARN, which means the same as a principal.
func foldAccount(text string) string {
	if !strings.HasSuffix(text, ":root") {
		return text
	}
	return rootARN.ReplaceAllString(text, "$1")
}

// matcher compares declared values, which can hold blanks and sealed scalars, with live ones.
type matcher struct{ masker mask.Masker }

// differing counts the paths at which a live value is not the declared one, and all the paths.
func (m matcher) differing(declared, live terms) (count, of int) {
	live = maps.Clone(live)
	for path, want := range declared {
		if want.open {
			maps.DeleteFunc(live, func(below string, _ term) bool { return strings.HasPrefix(below, path+"/") })
		}
		if !m.sameSet(path, want, live[path]) {
			count++
		}
		delete(live, path)
	}
	return count + len(live), len(declared) + len(live)
}

func (m matcher) sameSet(path string, want, live term) bool {
	have := live.values
	matches := func(pattern, text string) bool {
		if strings.HasPrefix(pattern, sealedPrefix) {
			return slices.ContainsFunc(live.written, func(written string) bool {
				return strings.EqualFold(fold(path, written), text) && pattern == seal(m.masker, written)
			}) || pattern == seal(m.masker, text)
		}
		return fills(pattern, text)
	}
	for _, pattern := range want.values {
		if !mayBeNothing(pattern) && !slices.ContainsFunc(have, func(text string) bool { return matches(pattern, text) }) {
			return false
		}
	}
	return want.open || !slices.Contains(pair(len(have), len(want.values), func(i, j int) bool { return matches(want.values[j], have[i]) }), -1)
}

// pair gives as many of n items as it can a partner of their own among m others. An item without one gets -1.
func pair(n, m int, fit func(item, other int) bool) []int {
	partners, takenBy := slices.Repeat([]int{-1}, n), slices.Repeat([]int{-1}, m)
	var seat func(item int, tried []bool) bool
	seat = func(item int, tried []bool) bool {
		for other := range m {
			if tried[other] || !fit(item, other) {
				continue
			}
			if tried[other] = true; takenBy[other] < 0 || seat(takenBy[other], tried) {
				takenBy[other], partners[item] = item, other
				return true
			}
		}
		return false
	}
	for item := range n {
		seat(item, make([]bool, m))
	}
	return partners
}
