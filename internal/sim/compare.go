package sim

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// result is what a detection found for one resource.
type result struct {
	resource    Resource
	status      string
	reason      string
	differences []difference
	at          time.Time
}

type difference struct {
	PropertyPath, ExpectedValue, ActualValue, DifferenceType string
}

// inspect reads every supported resource of a stack.
func (s *Stack) inspect(at time.Time, refusal func(*Resource) string) []result {
	var results []result
	for _, r := range s.Resources {
		if r.Unsupported {
			continue
		}
		found := result{resource: *r, status: "IN_SYNC", at: at}
		switch {
		case r.Failure != "":
			found.status, found.reason = "UNKNOWN", r.Failure
			if r.FailTimes--; r.FailTimes == 0 {
				r.Failure = ""
			}
		case refusal(r) != "":
			found.status, found.reason = "UNKNOWN", refusal(r)
		case r.Deleted:
			found.status = "DELETED"
		case r.Live != "":
			if found.differences = compare("", decode(r.expected()), decode(r.Live)); len(found.differences) > 0 {
				found.status = "MODIFIED"
			}
		}
		results = append(results, found)
	}
	return results
}

// rowsAfter is what is on record once fresh results have replaced earlier ones.
func (u Unknowns) rowsAfter(earlier, fresh []result) []result {
	var rows []result
	for _, row := range fresh {
		if row.status != "UNKNOWN" || !u.NoUnknownRows {
			rows = append(rows, row)
		}
	}
	for _, old := range earlier {
		same := func(row result) bool { return row.resource.LogicalID == old.resource.LogicalID }
		if !slices.ContainsFunc(rows, same) && (u.RemovedRowsLinger || slices.ContainsFunc(fresh, same)) {
			rows = append(rows, old)
		}
	}
	return rows
}

func withStatus(results []result, statuses ...string) []result {
	return keep(results, func(r result) bool { return slices.Contains(statuses, r.status) })
}

// verdict is the drift status of a stack with these results.
func (u Unknowns) verdict(stack *Stack, results []result) string {
	switch {
	case stack.ClaimsInSync:
		return "IN_SYNC"
	case len(withStatus(results, "MODIFIED", "DELETED")) > 0:
		return "DRIFTED"
	case len(withStatus(results, "UNKNOWN")) > 0 && !u.NoUnknownRows:
		return "UNKNOWN"
	}
	return "IN_SYNC"
}

// failureReason words the unreadable resources as DetectionStatusReason does, or is empty if there are none.
func (u Unknowns) failureReason(results []result) string {
	failed := withStatus(results, "UNKNOWN")
	if len(failed) == 0 {
		return ""
	}
	names := strings.Join(convert(failed, func(r result) string { return r.resource.LogicalID }), ",")
	if u.PlainFailureReason {
		return "Failed to detect drift on resource [" + names + "]"
	}
	type failure struct{ Resource, FailureReason string }
	return encode(struct {
		Summary  string
		Failures []failure
	}{
		"Failed to detect drift on resources [" + names + "]",
		convert(failed, func(r result) failure { return failure{r.resource.LogicalID, r.reason} }),
	})
}

// compare looks only at the properties that the template sets, and at lists by position.
func compare(path string, expected, live any) []difference {
	if live == nil && expected != nil {
		return []difference{{path, wireValue(expected), "null", "REMOVE"}}
	}
	var found []difference
	switch want := expected.(type) {
	case map[string]any:
		if have, ok := live.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				found = append(found, compare(path+"/"+key, want[key], have[key])...)
			}
			return found
		}
	case []any:
		if have, ok := live.([]any); ok {
			for i := range max(len(want), len(have)) {
				at := path + "/" + strconv.Itoa(i)
				switch {
				case i >= len(want):
					found = append(found, difference{at, "null", wireValue(have[i]), "ADD"})
				case i >= len(have):
					found = append(found, difference{at, wireValue(want[i]), "null", "REMOVE"})
				default:
					found = append(found, compare(at, want[i], have[i])...)
				}
			}
			return found
		}
	}
	if wireValue(expected) == wireValue(live) {
		return nil
	}
	return []difference{{path, wireValue(expected), wireValue(live), "NOT_EQUAL"}}
}

// wireValue writes scalars bare and everything else as compact JSON.
func wireValue(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return encode(value)
}

func encode(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// decode panics on bad JSON, which can only be a mistake in an estate's definition.
func decode(text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		panic("sim: resource properties are not JSON: " + text)
	}
	return value
}
