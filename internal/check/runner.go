package check

import (
	"context"
	"encoding/json"
	"fmt"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

// Env is what every step of a check has to work with.
type Env struct {
	Cloud  cloud.Provider
	Store  store.Store
	Masker mask.Masker
	Clock  clock.Clock
	Skip   drift.SkippedChecks
	// WorkPrefix, such as "work/<sweep>/", is where files for this sweep only are kept.
	WorkPrefix string
	// Whole means that a stack which is not in scope is in no sweep's. Focus is nil unless this is a recheck.
	Whole bool
	Focus *Focus
}

// Hashing identifies how remembered hashes were made. Change its version with anything that changes
// the hash of an unchanged template, so that an upgrade is not taken for drift.
func (e Env) Hashing() string { return e.Masker.Hash("key check") + ".1" }

// Runner takes a list of checks through one sweep. It is safe for concurrent use.
type Runner struct {
	Env
	Checks List
}

// Subject is a stack to check. StackSetID and Instance are set for a StackSet's instance only.
type Subject struct {
	Place      drift.Place     `json:"place"`
	StackSetID string          `json:"stackSetId,omitempty"`
	Instance   *cloud.Instance `json:"instance,omitempty"`
}

// Job is the stacks in scope in one account and Region.
type Job struct {
	Account  string    `json:"account"`
	Region   string    `json:"region"`
	Subjects []Subject `json:"subjects"`
	// Regions names all of the account's Regions that have a Job.
	Regions []string `json:"-"`
	// StackSets is keyed by StackSet id.
	StackSets map[string]Prepared `json:"stackSets,omitempty"`
}

// Prepared holds what each check made of a StackSet.
type Prepared map[drift.Check]json.RawMessage

// StackSet shows the checks a StackSet that is being planned.
func (r Runner) StackSet(ctx context.Context, name string, detail cloud.StackSetDetail) (prepared Prepared, err error) {
	for _, c := range r.Checks.On(r.Skip) {
		if c.StackSet == nil {
			continue
		}
		value, err := c.StackSet(ctx, r.Env, name, detail)
		if err != nil {
			return nil, fmt.Errorf("prepare %s for StackSet %s: %w", c.Name, name, err)
		}
		Put(&prepared, c.Name, encode(value))
	}
	return prepared, nil
}

// OfStackSet returns what the check's StackSet step made of an instance's StackSet, or T's zero value.
func OfStackSet[T any](r *Region, s Subject) T {
	return decode[T](r.visit.job.StackSets[s.StackSetID][r.check])
}

// Detected shows the checks detection's rows for one stack.
func (r Runner) Detected(place drift.Place, rows []drift.Resource) (result Result) {
	for _, c := range r.Checks.On(r.Skip) {
		if c.Detected != nil {
			c.Detected(r.Env, place, rows, result.of(c.Name))
		}
	}
	return result
}

// encode and decode carry a check's own types through documents of this sweep, which only this release reads.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

func decode[T any](data json.RawMessage) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

// Put sets an entry in a map that may still be nil.
func Put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
