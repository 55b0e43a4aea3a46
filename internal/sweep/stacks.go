package sweep

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const (
	firstLookAfter = 5 * time.Second
	// longestExpected keeps one very slow stack from delaying the looks at all the others.
	longestExpected = 2 * time.Minute
	// manyStacks is a batch in which a few early looks hardly add to one for each stack.
	manyStacks = 40
	// mostStackRuns bounds how often a stack is detected when its reads keep being throttled.
	mostStackRuns = 3
)

// stackTask is one stack's way through a sweep.
type stackTask struct {
	effort
	Place       drift.Place     `json:"place"`
	DetectionID string          `json:"detectionId,omitempty"`
	Detection   cloud.Detection `json:"detection,omitzero"`
	// Outcome is the best result so far; another run may improve on it.
	Outcome *outcome `json:"outcome,omitempty"`
}

func (p *pipeline) api() cloud.Stacks {
	return p.sweep.Cloud.Stacks(p.batch.StacksIn.Account, p.batch.StacksIn.Region)
}

func (p *pipeline) startStack(ctx context.Context, task *stackTask) (apply func()) {
	id, err := p.api().Detect(ctx, task.Place.StackID)
	return func() {
		if err != nil {
			p.stumble(task, err)
			return
		}
		task.enter(running)
		task.DetectionID, task.StartedAt = id, p.sweep.Clock.Now()
	}
}

func (p *pipeline) lookAtStack(ctx context.Context, task *stackTask) (apply func()) {
	detection, err := p.api().Detection(ctx, task.DetectionID)
	return func() {
		task.LookedAt = p.sweep.Clock.Now()
		switch age := task.LookedAt.Sub(task.StartedAt); {
		case cloud.Is(err, cloud.NoSuchOperation):
			p.conclude(task, p.sweep.blankOutcome(task.Place, drift.Unchecked, "CloudFormation no longer has its detection", true))
		case err != nil:
			p.stumble(task, err)
		case !detection.Running:
			task.enter(finished)
			detection.Reason = mask.Text(detection.Reason)
			task.Detection, p.batch.Answered, p.probing = detection, true, false
		case age >= p.sweep.Settings.OperationTimeout:
			p.conclude(task, p.sweep.blankOutcome(task.Place, drift.Unchecked, "its detection was still running after "+minutes(p.sweep.Settings.OperationTimeout), false))
		case p.sweep.hurries(p.batch):
			task.enter(running)
			task.NotBefore = task.LookedAt.Add(time.Second * time.Duration(1+len(p.batch.Stacks)/2))
		default:
			task.enter(running)
			task.NotBefore = task.LookedAt.Add(min(max(age/4, time.Second), time.Minute))
			p.lookedTooEarly(age)
		}
	}
}

// hurries reports whether a batch is small enough to be looked at as often as the rate limit allows, for somebody who is waiting.
func (s *session) hurries(b *batch) bool { return s.Settings.Attended && len(b.Stacks) <= fewNames }

// lookedTooEarly makes every later look wait longer, which keeps status calls near one for each stack.
func (p *pipeline) lookedTooEarly(age time.Duration) {
	if age >= longestExpected {
		return
	}
	expect := age*3/2 + 2*time.Second
	if p.lead == Start && !p.batch.Answered && len(p.batch.Stacks) >= manyStacks {
		// Looks go no faster than starts, so they never make up for the first answer coming late.
		// Until then their budget is idle, so feel for the true duration in small steps.
		expect = age + age/16 + 400*time.Millisecond
	}
	p.batch.Expect, p.probing = max(p.batch.Expect, min(expect, longestExpected)), true
}

// collectStack reads the resources even of a stack that claims to be in sync, since that claim can be wrong.
func (p *pipeline) collectStack(ctx context.Context, task *stackTask) (apply func()) {
	rows, err := p.api().Drifts(ctx, task.Place.StackID)
	if err != nil {
		return func() { p.stumble(task, err) }
	}
	d := task.Detection
	e := evidence{rows: rows, status: d.DriftStatus, drifted: d.Drifted, failed: d.Failed, reason: d.Reason, from: d.StartedAt, to: d.AnsweredAt}
	resources, err := p.api().Resources(ctx, task.Place.StackID)
	switch {
	case err == nil:
		e.inventory = stackInventory(resources)
	case cloud.Is(err, cloud.Denied):
		e.doubt = "its resources could not be listed, so some may have no result: " + reasonOf(err)
	default:
		return func() { p.stumble(task, err) }
	}
	result := p.sweep.assess(task.Place, e)
	return func() { p.conclude(task, result) }
}

func stackInventory(resources []cloud.StackResource) inventory {
	inv := inventory{exact: true}
	for _, r := range resources {
		if r.Status != "DELETE_COMPLETE" {
			inv.resources = append(inv.resources, drift.Gap{LogicalID: r.LogicalID, ResourceType: r.Type})
		}
	}
	return inv
}

// conclude takes a run's result, and detects again if that could improve on it.
func (p *pipeline) conclude(task *stackTask, result *outcome) {
	task.Runs++
	task.Outcome, task.DetectionID, task.Detection = result.improving(task.Outcome), "", cloud.Detection{}
	task.enter(collected)
	if task.Outcome.Retry && result.Retry && task.Runs < mostStackRuns {
		task.enter(pending)
		task.NotBefore = p.sweep.Clock.Now().Add(time.Duration(task.Runs) * 10 * time.Second)
	}
}

var refusedState = regexp.MustCompile(`while it is in \[?([A-Z_]+)\]? state`)

// stumble deals with a failed call about one stack.
func (p *pipeline) stumble(task *stackTask, err error) {
	if check.Interrupted(err) {
		return
	}
	if cloud.Is(err, cloud.Gone) {
		task.Outcome = p.sweep.blankOutcome(task.Place, drift.Skipped, "the stack was deleted during the sweep", false)
		task.Outcome.Gone = true
		task.enter(collected)
		return
	}
	if p.sweep.postpone(&task.effort, err) {
		return
	}
	status, reason := drift.Unchecked, task.Obstacle
	if state := refusedState.FindStringSubmatch(err.Error()); state != nil {
		reason = "CloudFormation cannot check a stack that is " + state[1]
		if neverCreated(state[1]) {
			status, reason = drift.Skipped, neverCreatedReason(state[1])
		}
	}
	p.conclude(task, p.sweep.blankOutcome(task.Place, status, reason, false))
}

func minutes(d time.Duration) string {
	if d == time.Minute || d%time.Minute != 0 {
		return d.String()
	}
	return fmt.Sprintf("%d minutes", d/time.Minute)
}
