package check

import (
	"context"
	"slices"
	"strings"
	"sync"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// Focus narrows the checks to a few resources of one account, for a recheck. Only their stacks are described,
// so nothing is forgotten. A sweep's Focus is nil, and has everything.
type Focus struct {
	// Resources holds true for those that a call named, and false for those that declare access on what it named.
	Resources map[Resource]bool
	// Deployed holds the ids of stacks whose deployment has just ended.
	Deployed []string
	// Moved holds the ids of the account's stacks that may have changed since the checks last read them.
	Moved []string
	// Swept reports whether sweeps cover a stack.
	Swept func(stackID string) bool

	described sync.Map
}

// Resource is a resource in its stack.
type Resource struct{ StackID, LogicalID string }

// Has reports whether every check should read a resource.
func (f *Focus) Has(stackID, logicalID string) bool {
	return f == nil || f.Resources[Resource{stackID, logicalID}]
}

// Touches reports whether the access that a resource has or declares should be read.
func (f *Focus) Touches(stackID, logicalID string) bool {
	if f == nil {
		return true
	}
	_, touched := f.Resources[Resource{stackID, logicalID}]
	return touched
}

// Renews reports whether the checks should bring what they remember of a stack up to date with its deployment.
func (f *Focus) Renews(stackID string) bool { return f != nil && slices.Contains(f.Deployed, stackID) }

// Describe asks AWS about a stack only the first time.
func (f *Focus) Describe(ctx context.Context, aws cloud.Provider, stackID string) (cloud.Stack, error) {
	place := drift.PlaceOf(stackID)
	get, _ := f.described.LoadOrStore(stackID, parallel.Once(func() (cloud.Stack, error) {
		return aws.Stacks(place.Account, place.Region).Get(ctx, stackID)
	}))
	return get.(func() (cloud.Stack, error))()
}

// Settled lists the moved stacks that were described, and have stopped moving or gone.
func (f *Focus) Settled() (ids []string) {
	for _, id := range f.Moved {
		if get, asked := f.described.Load(id); asked {
			if stack, err := get.(func() (cloud.Stack, error))(); cloud.Is(err, cloud.Gone) || (&Stack{Stack: stack}).Settled() {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// list describes the Region's stacks or, with a focus, only the subjects.
func (v *visit) list(ctx context.Context) (stacks []cloud.Stack, err error) {
	if v.Focus == nil {
		return v.Cloud.Stacks(v.job.Account, v.job.Region).Describe(ctx)
	}
	for _, s := range v.job.Subjects {
		stack, err := v.Focus.Describe(ctx, v.Cloud, s.Place.StackID)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

// surround reads the exports and nested stacks that a template can refer to, which a sweep has from its list.
func (v *visit) surround(ctx context.Context, source *Source) (err error) {
	if source.Imports {
		if source.exports, err = v.Cloud.Lookups(v.job.Account, v.job.Region).Exports(ctx); err != nil {
			return err
		}
	}
	resources, err := source.Resources()
	for _, r := range resources {
		if r.Type != "AWS::CloudFormation::Stack" || r.PhysicalID == "" {
			continue
		}
		nested, err := v.Focus.Describe(ctx, v.Cloud, r.PhysicalID)
		if err != nil {
			return err
		}
		source.nested = append(source.nested, &Stack{Stack: nested})
	}
	return err
}

// around returns the Region as a digest of the source needs it.
func (r *Region) around(source *Source) *Region {
	if r.Focus == nil {
		return r
	}
	wider := *r
	wider.Stacks = slices.Concat(r.Stacks, source.nested)
	wider.Exports, wider.ExportNames = source.exports, r.hashOfNames(source.exports)
	return &wider
}

// Remembering names the Regions of an account of which a check has a memory.
func Remembering(ctx context.Context, env Env, check drift.Check, account string) (regions []string, err error) {
	prefix := MemoryPrefix + account + "/"
	keys, err := env.Store.List(ctx, prefix)
	for _, key := range keys {
		if region, name, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/"); name == string(check)+".json" {
			regions = append(regions, region)
		}
	}
	return regions, err
}
