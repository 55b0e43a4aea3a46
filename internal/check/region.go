package check

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const onlyDetection = ", so only CloudFormation's own detection applies there"

// The notes about what keeps every check from a stack.
var (
	stacksUnread   = Note{Code: "examine-stacks-unread", Text: "%s could not be described" + onlyDetection}
	templateUnread = Note{Code: "examine-template-unread", Text: "The template or resources of %s could not be read" + onlyDetection}
	unfinished     = Note{Code: "examine-out-of-time", Text: "The checks beyond CloudFormation's detection did not finish for %s"}
	memoryUnread   = Note{Code: "examine-memory-unreadable", Text: "What the checks remember of %s could not be used", Warning: true}
	memoryUnsaved  = Note{Code: "examine-memory-unsaved", Text: "What the checks learned could not be saved, so a later change may go unseen. It concerns %s or more", Warning: true}
	// Unsettled is for a stack that is being deployed.
	Unsettled = Note{Code: "examine-unsettled", Text: "The checks beyond CloudFormation's detection left out %s with an unfinished deployment"}
)

// Stack is a stack of the Region under visit. Its parameters and outputs can hold secrets.
type Stack struct {
	cloud.Stack
	Subject
	// InScope is false for a stack that the sweep is not about, though a check may have to know what it declares.
	InScope bool

	// read is closed once the stack has been read, or is not going to be in this call.
	read    chan struct{}
	failure Failure
}

// ChangedAt is when the stack's latest deployment began.
func (s *Stack) ChangedAt() time.Time { return Latest(s.CreatedAt, s.UpdatedAt) }

// Failed reports whether the stack could not be read. It waits for the attempt, if this call makes one.
func (s *Stack) Failed() bool {
	<-s.read
	return s.failure != Failure{}
}

// Settled reports whether the stack's template and parameters describe what is deployed.
func (s *Stack) Settled() bool {
	return slices.Contains([]string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"}, s.Status)
}

// Deploying tells a stack that is not settled but has something to check from one that is gone or never was.
func (s *Stack) Deploying() bool {
	return !s.Settled() && (s.Status == "CREATE_IN_PROGRESS" || strings.HasPrefix(s.Status, "UPDATE_") || strings.HasPrefix(s.Status, "IMPORT_"))
}

// Latest returns the later of two times, in UTC.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b.UTC()
	}
	return a.UTC()
}

// Region is one check's view of a visit to an account and Region.
type Region struct {
	Env
	*Outcome
	Account, Name string
	// Stacks holds the sweep's subjects, and then the Region's other stacks.
	Stacks []*Stack
	// Exports holds the exported values by name, and ExportNames is a hash of those names.
	Exports     map[string]string
	ExportNames string
	// Undescribed says why the Region's stacks could not be listed.
	Undescribed Failure
	// Again, once set, asks for another call although no stack is left to judge.
	Again bool

	check drift.Check
	visit *visit
}

// Late reports whether the step should hand back. A check that sees so postpones the stacks that it has not begun.
func (r *Region) Late() bool { return r.visit.late() }

// Until is when the step should hand back.
func (r *Region) Until() time.Time { return r.visit.until }

// Visited names all of the account's Regions that the sweep visits. It is empty if they are not known.
func (r *Region) Visited() []string { return r.visit.job.Regions }

// Postpone has a stack given to the check again in the visit's next call. The check must have said nothing about it.
func (r *Region) Postpone(s *Stack) { r.update(s.Place, func(p *progress) { p.Visited = false }) }

// Hand changes what the check leaves for the summary. It is for one goroutine.
func Hand[T any](r *Region, change func(*T)) {
	value := decode[T](r.Handover)
	change(&value)
	r.Handover = encode(value)
}

// visit is one call's work in one account and Region.
type visit struct {
	Runner
	job   Job
	until time.Time

	stacks      []*Stack
	exports     map[string]string
	exportNames string
	// undescribed says why the stacks could not be listed.
	undescribed Failure

	mu     sync.Mutex
	result Result
}

func (v *visit) late() bool { return !v.Clock.Now().Before(v.until) }

// Region checks the stacks of one account and Region, going on from an earlier call's result. Once until has passed
// or ctx has ended it returns false. The error is the store's.
func (r Runner) Region(ctx context.Context, job Job, earlier Result, until time.Time) (result Result, done bool, err error) {
	// The copy keeps the caller's result whole if this call fails, and safe to store meanwhile.
	v := &visit{Runner: r, job: job, until: until, result: decode[Result](encode(earlier))}
	v.result.Account, v.result.Region = job.Account, job.Region
	job.Subjects = slices.DeleteFunc(slices.Clone(job.Subjects), func(s Subject) bool { return s.Place.StackID == "" })
	v.job = job
	// Memories are loaded first, so that whatever they hold is older than the list of stacks.
	var guests []guest
	for _, c := range r.Checks.On(r.Skip) {
		if c.Region == nil || v.result.of(c.Name).Done {
			continue
		}
		g, err := c.Region.begin(ctx, &Region{Env: r.Env, Outcome: v.result.of(c.Name), Account: job.Account, Name: job.Region, check: c.Name, visit: v})
		if err != nil {
			return earlier, false, err
		}
		guests = append(guests, g)
	}
	if len(guests) == 0 {
		return v.result, true, nil
	}
	if err := v.describe(ctx); Interrupted(err) {
		return earlier, false, nil
	}
	if err := v.host(ctx, guests); err != nil {
		return earlier, false, err
	}
	return v.result, v.account(guests), nil
}

// describe lists the Region's stacks and exports.
func (v *visit) describe(ctx context.Context) error {
	described, err := v.list(ctx)
	if err != nil {
		v.undescribed, described = FailureOf(err), nil
	}
	byID := map[string]cloud.Stack{}
	v.exports = map[string]string{}
	for _, stack := range described {
		byID[stack.ID] = stack
		for _, output := range stack.Outputs {
			if output.Export != "" {
				v.exports[output.Export] = output.Value
			}
		}
	}
	v.exportNames = v.hashOfNames(v.exports)
	for _, s := range v.job.Subjects {
		stack, listed := byID[s.Place.StackID]
		failure := cmp.Or(v.undescribed, v.result.Failures[s.Place.StackID])
		if delete(byID, s.Place.StackID); !listed {
			// Detection says so if the stack has really gone, and this gap is then dropped.
			failure = cmp.Or(failure, Failure{Reason: "CloudFormation did not list the stack"})
		}
		v.stacks = append(v.stacks, &Stack{Stack: stack, Subject: s, InScope: true, failure: failure, read: make(chan struct{})})
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		v.stacks = append(v.stacks, &Stack{Stack: byID[id], Subject: Subject{Place: drift.PlaceOf(id)}, failure: v.result.Failures[id], read: make(chan struct{})})
	}
	return err
}

func (e Env) hashOfNames(exports map[string]string) string {
	return e.Masker.Hash(slices.Sorted(maps.Keys(exports))...)
}

// host reads the stacks while the checks judge those that have been read, since each API has a budget of its own.
func (v *visit) host(ctx context.Context, guests []guest) error {
	for _, g := range guests {
		r := g.region()
		r.Stacks, r.Exports, r.ExportNames, r.Undescribed = v.stacks, v.exports, v.exportNames, v.undescribed
	}
	var group errgroup.Group
	read := make(chan struct{})
	for _, g := range guests {
		group.Go(func() error {
			err := g.judge(ctx)
			<-read
			// What was found must still be told, though it cannot be remembered.
			if err := g.save(ctx); err != nil {
				g.region().Unsaved(v.job.Account, v.job.Region, err)
			}
			return err
		})
	}
	v.readAll(ctx, guests)
	close(read)
	return group.Wait()
}

// account names each stack in scope that the checks did not get to, and reports whether they are done.
func (v *visit) account(guests []guest) (done bool) {
	delete(v.result.Outcomes, drift.OwnChecks)
	common := v.result.of(drift.OwnChecks)
	pending := map[guest]bool{}
	for _, s := range v.stacks {
		wanted, left := false, false
		for _, g := range guests {
			if g.wants(s) {
				wanted = true
				if s.Settled() && s.failure == (Failure{}) && !g.visited(s) {
					pending[g], left = true, true
				}
			}
		}
		switch {
		case !wanted || !s.InScope:
		case v.undescribed != Failure{}:
			common.Failed(s.Place, drift.Gap{}, stacksUnread, s.failure)
		case s.failure != Failure{}:
			common.Failed(s.Place, drift.Gap{}, templateUnread, s.failure)
		case s.Deploying():
			common.Failed(s.Place, drift.Gap{}, Unsettled, Failure{Reason: "the stack is " + s.Status})
		case left:
			common.Failed(s.Place, drift.Gap{}, unfinished, OutOfTime)
		}
	}
	for _, g := range guests {
		if g.region().Again {
			pending[g] = true
		}
		if damage := g.damage(); damage != "" {
			for _, s := range v.stacks[:len(v.job.Subjects)] {
				common.Note(s.Place, memoryUnread, Failure{Reason: damage})
			}
		}
	}
	// A check is done only when all are, since this account of the gaps is made afresh by every call.
	for _, g := range guests {
		if g.region().Done = len(pending) == 0; g.region().Done {
			// The summary holds every result, and has no use for a bare mark.
			maps.DeleteFunc(g.region().Outcome.Stacks, func(_ string, p progress) bool { return reflect.DeepEqual(p, progress{Visited: true}) })
		}
	}
	return len(pending) == 0
}

// Unfinished is the result of a job that was never begun, or that broke.
func (r Runner) Unfinished(job Job, reason string) (result Result) {
	if slices.ContainsFunc(r.Checks.On(r.Skip), func(c Check) bool { return c.Region != nil }) {
		for _, s := range job.Subjects {
			result.of(drift.OwnChecks).Failed(s.Place, drift.Gap{}, unfinished, Failure{Reason: reason})
		}
	}
	return result
}

// Unsaved warns that the check's memory of an account and Region could not be written.
func (o *Outcome) Unsaved(account, region string, err error) {
	o.Note(drift.Place{Account: account, Region: region, Stack: "those"}, memoryUnsaved, FailureOf(err))
}
