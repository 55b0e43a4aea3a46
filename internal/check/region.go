package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// visit is one call's work in one account and Region.
type visit struct {
	*Examiner
	job    Job
	until  time.Time
	result Result

	stacks  map[string]cloud.Stack
	exports map[string]string
	// exportNames is a hash of the exports' names.
	exportNames string

	// mu guards the rest while templates are read.
	mu       sync.Mutex
	memory   *memory
	progress progress
	outlines map[string]*template.Outline
}

// progress is what a resumed visit needs beside the ledger: the reads not to try again, by stack id.
type progress struct {
	Failures map[string]failure `json:"failures,omitempty"`
}

// Region examines the stacks of one account and Region. Once until has passed it saves its place and
// returns false, with a Result that claims only what was checked; call it again to go on.
// AWS failures become notes. The error is the store's or the context's.
func (e *Examiner) Region(ctx context.Context, job Job, until time.Time) (r Result, done bool, err error) {
	job.Subjects = slices.DeleteFunc(slices.Clone(job.Subjects), func(s Subject) bool {
		return s.Place.StackID == "" || !e.readsEveryTemplate() && !e.compares(s)
	})
	if len(job.Subjects) == 0 {
		return Result{}, true, nil
	}
	v := &visit{Examiner: e, job: job, until: until, result: Result{Account: job.Account, Region: job.Region}}
	if done, err = v.run(ctx); err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return Result{}, false, err
	}
	return v.result, done, nil
}

func (v *visit) run(ctx context.Context) (done bool, err error) {
	if v.late() {
		for _, s := range v.job.Subjects {
			v.result.Gaps.add(noteOutOfTime, s.Place, "")
		}
		return false, nil
	}
	// The ledger is loaded first, so that whatever it holds is older than the list of stacks.
	if err := v.resume(ctx); err != nil {
		return false, err
	}
	if !v.describeStacks(ctx) {
		return true, nil
	}
	unread := slices.DeleteFunc(slices.Clone(v.job.Subjects), func(s Subject) bool { return !v.needsReading(s) })
	if err := v.readAll(ctx, unread); err != nil {
		return false, err
	}
	// A call that had no template to read goes on however late it is, or it might never finish.
	done = len(unread) == 0 || !v.late()
	ready := v.judgeStacks()
	v.judgeReferences(ctx, ready, done)
	if err := v.memory.save(ctx); err != nil || done {
		return done, err
	}
	_, err = store.Save(ctx, v.Store, v.progressKey(), &v.progress, store.Any)
	return false, err
}

func (v *visit) late() bool { return !v.Clock.Now().Before(v.until) }

func (v *visit) progressKey() string {
	return v.WorkPrefix + "examine/progress/" + v.job.Account + "/" + v.job.Region + ".json"
}

func (v *visit) resume(ctx context.Context) (err error) {
	if v.memory, err = v.recall(ctx, v.job.Account, v.job.Region); err != nil {
		return err
	}
	v.progress, _, err = store.Load[progress](ctx, v.Store, v.progressKey())
	if err != nil && !errors.Is(err, store.ErrNotFound) && !store.IsUnreadable(err) {
		return fmt.Errorf("load %s: %w", v.progressKey(), err)
	}
	return nil
}

// describeStacks lists the Region's stacks and exports, or notes why it could not.
func (v *visit) describeStacks(ctx context.Context) bool {
	stacks, err := v.Cloud.Stacks(v.job.Account, v.job.Region).Describe(ctx)
	if err != nil {
		failed := failureOf(err)
		for _, s := range v.job.Subjects {
			v.result.Gaps.addFailure(noteStacksUnread, s.Place, failed)
			v.conclude(&v.result, comparison{Subject: s}, nil)
		}
		return false
	}
	v.stacks, v.exports = map[string]cloud.Stack{}, map[string]string{}
	for _, stack := range stacks {
		v.stacks[stack.ID] = stack
		for _, output := range stack.Outputs {
			if output.Export != "" {
				v.exports[output.Export] = output.Value
			}
		}
	}
	v.exportNames = v.Masker.Hash(slices.Sorted(maps.Keys(v.exports))...)
	v.memory.forgetUnless(func(id string) bool { return v.stacks[id].ID != "" })
	return true
}

// judgeStacks runs the checks that need no further call, and returns the subjects that were ready for them.
func (v *visit) judgeStacks() (ready []Subject) {
	for _, s := range v.job.Subjects {
		stack := v.stacks[s.Place.StackID]
		v.listExports(stack)
		if !settled(stack) {
			if unfinished(stack) {
				v.result.Gaps.add(noteUnsettled, s.Place, stack.Status)
			}
			continue
		}
		if v.noteUnread(s) {
			v.conclude(&v.result, comparison{Subject: s}, nil)
			continue
		}
		if v.memory.damage != "" && v.anyOn(drift.CheckUnappliedInit, drift.CheckStaleReference) {
			v.result.Gaps.add(noteMemoryUnreadable, s.Place, v.memory.damage)
		}
		v.judgeInstance(s)
		v.judgeHosts(s)
		ready = append(ready, s)
	}
	return ready
}

// noteUnread reports whether the stack lacks a usable record, and notes why.
func (v *visit) noteUnread(s Subject) bool {
	failed, hasFailed := v.progress.Failures[s.Place.StackID]
	switch problem := v.memory.record(s.Place.StackID).Problem; {
	case hasFailed:
		v.result.Gaps.addFailure(noteTemplateUnread, s.Place, failed)
	case v.needsReading(s):
		v.result.Gaps.add(noteOutOfTime, s.Place, "")
	case problem != "":
		v.result.Gaps.add(noteTemplateUnread, s.Place, problem)
	default:
		return false
	}
	return true
}

// settled reports whether the stack's template and parameters describe what is deployed.
func settled(stack cloud.Stack) bool {
	switch stack.Status {
	case "CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE", "IMPORT_ROLLBACK_COMPLETE":
		return true
	}
	return false
}

// unfinished tells a stack that is not settled but has something to check from one that is gone or never was.
func unfinished(stack cloud.Stack) bool {
	return stack.Status == "CREATE_IN_PROGRESS" || strings.HasPrefix(stack.Status, "UPDATE_") || strings.HasPrefix(stack.Status, "IMPORT_")
}

func changedAt(stack cloud.Stack) time.Time { return latest(stack.CreatedAt, stack.UpdatedAt) }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b.UTC()
	}
	return a.UTC()
}
