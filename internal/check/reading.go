package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// readsAtOnce is enough to use GetTemplate's 10 calls a second.
const readsAtOnce = 4

func (v *visit) stamp(stack cloud.Stack) string {
	var parts []string
	for _, p := range stack.Parameters {
		parts = append(parts, p.Key+"\x00"+p.Value+"\x00"+p.Resolved)
	}
	slices.Sort(parts)
	// These two checks decide whether the stack's resources are read.
	checks := fmt.Sprint(v.Skip.On(drift.CheckUnappliedInit), v.Skip.On(drift.CheckStaleReference))
	return v.Masker.Hash(append(parts, v.hashing(), checks, stack.Status, changedAt(stack).Format(time.RFC3339Nano))...)
}

func (v *visit) needsReading(s Subject) bool {
	stack, known := v.stacks[s.Place.StackID], v.memory.record(s.Place.StackID)
	if _, failed := v.progress.Failures[stack.ID]; failed || !settled(stack) {
		return false
	}
	return known.Stamp != v.stamp(stack) || known.Exports != "" && known.Exports != v.exportNames ||
		v.needsComparing(s, known)
}

func (v *visit) needsComparing(s Subject, known record) bool {
	wanted := v.job.Baselines[s.StackSetID].Template
	return v.compares(s) && known.Problem == "" && wanted != "" && wanted != known.Template && wanted != known.ComparedWith
}

// readAll reads stacks until time is up. It always reads a few, so that every call gets somewhere.
func (v *visit) readAll(ctx context.Context, subjects []Subject) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, s := range subjects {
		if ctx.Err() != nil || i >= readsAtOnce && v.late() {
			break
		}
		group.Go(func() error { return v.read(ctx, s) })
	}
	return group.Wait()
}

func (v *visit) read(ctx context.Context, s Subject) error {
	stack := v.stacks[s.Place.StackID]
	t, fresh, err := v.digest(ctx, stack)
	if err != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		put(&v.progress.Failures, stack.ID, failureOf(err))
		return ctx.Err()
	}
	if v.needsComparing(s, fresh) {
		baseline := v.job.Baselines[s.StackSetID]
		outline, err := v.loadOutline(ctx, baseline)
		if err != nil {
			return err
		}
		fresh.ComparedWith, fresh.Differences = baseline.Template, v.templateDifferences(outline, v.outline(t))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	put(&v.memory.changes.Stacks, stack.ID, fresh.after(v.memory.record(stack.ID)))
	return nil
}

// digest reduces a stack to its record. The error is AWS's: a useless template gives a record that says so.
func (v *visit) digest(ctx context.Context, stack cloud.Stack) (template.Template, record, error) {
	body, err := v.Cloud.Lookups(v.job.Account, v.job.Region).Template(ctx, stack.ID)
	if err != nil {
		return template.Template{}, record{}, err
	}
	fresh := record{
		Stamp: v.stamp(stack), Hashing: v.hashing(), ChangedAt: changedAt(stack),
		RolledBack: strings.Contains(stack.Status, "ROLLBACK"),
	}
	t, problem := template.Parse(body)
	if problem == nil {
		problem = v.evaluate(&fresh, t, stack, strings.Contains(body, "ImportValue"))
	}
	if problem != nil {
		fresh.Problem = problem.Error()
	}
	return t, fresh, v.addResources(ctx, &fresh, stack)
}

// evaluate fills in what the template tells, or nothing if it is too complex.
func (v *visit) evaluate(fresh *record, t template.Template, stack cloud.Stack, imports bool) error {
	env := environment(t, stack)
	// Hosts are hashed without exports: an imported one cannot change, but a listing can miss it.
	hosts, err := v.findHosts(t, env)
	if err != nil {
		return err
	}
	env.Exports = v.exports
	references, unsure, err := findReferences(t, env, stack.Parameters)
	if err != nil {
		return err
	}
	fresh.Template = v.Masker.Hash(t.Canonical())
	fresh.References, fresh.Unsure = references, unsure
	if imports && len(unsure) > 0 {
		fresh.Exports = v.exportNames
	}
	if v.Skip.On(drift.CheckUnappliedInit) {
		fresh.Hosts, fresh.HostsRead = hosts, true
	}
	return nil
}

// addResources fills in what only the stack's resources tell, if a check needs it.
func (v *visit) addResources(ctx context.Context, fresh *record, stack cloud.Stack) error {
	timed := v.Skip.On(drift.CheckStaleReference) && slices.ContainsFunc(fresh.References, reference.floats)
	if !timed && len(fresh.Hosts) == 0 {
		return nil
	}
	resources, err := v.Cloud.Stacks(v.job.Account, v.job.Region).Resources(ctx, stack.ID)
	if err != nil {
		return err
	}
	// The template and the physical ids might then be from either side of an update.
	if slices.ContainsFunc(resources, func(r cloud.StackResource) bool { return strings.HasSuffix(r.Status, "_IN_PROGRESS") }) {
		return errors.New("an update began while the stack was being read")
	}
	fresh.Hosts = runningHosts(*fresh, resources)
	// A stack's own time is when its deployment began, which can be before it wrote an entry that it reads.
	fresh.ResolvedAt = fresh.ChangedAt
	for _, resource := range resources {
		fresh.ResolvedAt = latest(fresh.ResolvedAt, resource.UpdatedAt)
	}
	return nil
}

func environment(t template.Template, stack cloud.Stack) template.Environment {
	arn, _ := drift.ParseARN(stack.ID)
	env := template.Environment{
		Partition: arn.Partition, Account: arn.Account, Region: arn.Region, StackName: stack.Name, StackID: stack.ID,
		Parameters: map[string]string{},
	}
	for _, p := range stack.Parameters {
		value, known := p.Value, true
		if readsValue(t.Get("Parameters", p.Key)) {
			value, known = p.Resolved, p.Resolved != ""
		}
		if known && !hidden(p.Value) && !hidden(value) && !t.Get("Parameters", p.Key, "NoEcho").True() {
			env.Parameters[p.Key] = value
		}
	}
	return env
}

func (v *visit) loadOutline(ctx context.Context, baseline Baseline) (*template.Outline, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.outlines[baseline.Template] == nil {
		outline, _, err := store.Load[template.Outline](ctx, v.Store, v.outlineKey(baseline))
		if err != nil {
			return nil, fmt.Errorf("load a StackSet's outline: %w", err)
		}
		put(&v.outlines, baseline.Template, &outline)
	}
	return v.outlines[baseline.Template], nil
}
