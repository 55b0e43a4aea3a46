package check

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// readsAtOnce is enough to use GetTemplate's 10 calls a second.
const readsAtOnce = 4

// Source is one version of a stack, as the checks digest it. It can hold secrets.
type Source struct {
	*Stack
	// Template is as deployed, after transforms. Imports means that it may import a value.
	Template template.Template
	Imports  bool
	// Resources lists the stack's resources. However many checks ask, AWS is asked once.
	Resources func() ([]cloud.StackResource, error)

	// With a focus, these stand in for what the Region's list would give.
	exports map[string]string
	nested  []*Stack
}

// RolledBack reports whether the stack's latest deployment was undone.
func (s *Source) RolledBack() bool { return strings.Contains(s.Status, "ROLLBACK") }

// Environment is what the stack's template is evaluated in, apart from exports.
func (s *Source) Environment() template.Environment {
	arn, _ := drift.ParseARN(s.ID)
	env := template.Environment{
		Partition: arn.Partition, Account: arn.Account, Region: arn.Region, StackName: s.Name, StackID: s.ID,
		Parameters: map[string]string{},
	}
	for _, p := range s.Parameters {
		declaration := s.Template.Get("Parameters", p.Key)
		value, known := p.Value, true
		if ReadsEntry(declaration) {
			value, known = p.Resolved, p.Resolved != ""
		}
		if known && !Hidden(p.Value) && !Hidden(value) && !declaration.Get("NoEcho").True() {
			env.Parameters[p.Key] = value
		}
	}
	return env
}

// readAll reads stacks until time is up. It always reads a few, so that every call gets somewhere.
func (v *visit) readAll(ctx context.Context, guests []guest) {
	readers := func(s *Stack) []guest {
		return slices.DeleteFunc(slices.Clone(guests), func(g guest) bool {
			return !s.Settled() || s.failure != Failure{} || !g.wants(s) || g.visited(s) || !g.needsReading(s)
		})
	}
	var unread []*Stack
	for _, s := range v.stacks {
		if len(readers(s)) > 0 {
			unread = append(unread, s)
		} else {
			close(s.read)
		}
	}
	parallel.Each(unread, readsAtOnce, func(i int, s *Stack) {
		defer close(s.read)
		if ctx.Err() != nil || i >= readsAtOnce && v.late() {
			return
		}
		if err := v.read(ctx, s, readers(s)); err != nil && !Interrupted(err) {
			v.mu.Lock()
			defer v.mu.Unlock()
			s.failure = FailureOf(err)
			Put(&v.result.Failures, s.ID, s.failure)
		}
	})
}

func (v *visit) read(ctx context.Context, s *Stack, readers []guest) error {
	body, err := v.Cloud.Lookups(v.job.Account, v.job.Region).Template(ctx, s.ID)
	if err != nil {
		return err
	}
	source := &Source{Stack: s, Imports: strings.Contains(body, "ImportValue")}
	if source.Template, err = template.Parse(body); err != nil {
		return err
	}
	source.Resources = sync.OnceValues(func() ([]cloud.StackResource, error) { return v.resources(ctx, source) })
	if v.Focus != nil {
		if err := v.surround(ctx, source); err != nil {
			return err
		}
	}
	for _, g := range readers {
		if err := g.digest(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) resources(ctx context.Context, source *Source) ([]cloud.StackResource, error) {
	resources, err := v.Cloud.Stacks(v.job.Account, v.job.Region).Resources(ctx, source.ID)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, r := range resources {
		// The template and the physical ids might then be from either side of an update.
		if listed[r.LogicalID] = true; strings.HasSuffix(r.Status, "_IN_PROGRESS") {
			return nil, errors.New("an update began while the stack was being read")
		}
	}
	// A digest outlives the night, so a list that is short must not get into one.
	for id, declared := range source.Template.Get("Resources").All() {
		if declared.Get("Type") != nil && declared.Get("Condition") == nil && !listed[id] && !source.Template.Transformed() {
			return nil, errors.New("CloudFormation did not list the resource " + id)
		}
	}
	return slices.DeleteFunc(resources, func(r cloud.StackResource) bool { return strings.HasPrefix(r.Status, "DELETE_") }), nil
}
