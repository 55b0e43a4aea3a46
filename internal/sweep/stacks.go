package sweep

import (
	"context"
	"fmt"
	"regexp"
	"time"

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

// stackCheck is one stack's way through a sweep.
type stackCheck struct {
	effort
	Place       drift.Place     `json:"place"`
	DetectionID string          `json:"detectionId,omitempty"`
	Detection   cloud.Detection `json:"detection,omitzero"`
	// Outcome is the best result so far; another run may improve on it.
	Outcome *outcome `json:"outcome,omitempty"`
}

func (p *pipeline) api() cloud.Stacks { return p.Cloud.Stacks(p.StacksIn.Account, p.StacksIn.Region) }

func (p *pipeline) startStack(ctx context.Context, check *stackCheck) (apply func()) {
	id, err := p.api().Detect(ctx, check.Place.StackID)
	return func() {
		if err != nil {
			p.stumble(check, err)
			return
		}
		check.enter(running)
		check.DetectionID, check.StartedAt = id, p.Clock.Now()
	}
}

func (p *pipeline) lookAtStack(ctx context.Context, check *stackCheck) (apply func()) {
	detection, err := p.api().Detection(ctx, check.DetectionID)
	return func() {
		check.LookedAt = p.Clock.Now()
		switch age := check.LookedAt.Sub(check.StartedAt); {
		case cloud.Is(err, cloud.NoSuchOperation):
			p.conclude(check, p.blankOutcome(check.Place, drift.Unchecked, "CloudFormation no longer has its detection", true))
		case err != nil:
			p.stumble(check, err)
		case !detection.Running:
			check.enter(finished)
			detection.Reason = mask.Text(detection.Reason)
			check.Detection, p.Answered, p.probing = detection, true, false
		case age >= p.Settings.OperationTimeout:
			p.conclude(check, p.blankOutcome(check.Place, drift.Unchecked, "its detection was still running after "+minutes(p.Settings.OperationTimeout), false))
		default:
			check.enter(running)
			check.NotBefore = check.LookedAt.Add(min(max(age/4, time.Second), time.Minute))
			p.lookedTooEarly(age)
		}
	}
}

// lookedTooEarly makes every later look wait longer, which keeps status calls near one for each stack.
func (p *pipeline) lookedTooEarly(age time.Duration) {
	if age >= longestExpected {
		return
	}
	expect := age*3/2 + 2*time.Second
	if p.lead == Start && !p.Answered && len(p.Stacks) >= manyStacks {
		// Looks go no faster than starts, so they never make up for the first answer coming late.
		// Until then their budget is idle, so feel for the true duration in small steps.
		expect = age + age/16 + 400*time.Millisecond
	}
	p.Expect, p.probing = max(p.Expect, min(expect, longestExpected)), true
}

// collectStack reads the resources even of a stack that claims to be in sync, since that claim can be wrong.
func (p *pipeline) collectStack(ctx context.Context, check *stackCheck) (apply func()) {
	rows, err := p.api().Drifts(ctx, check.Place.StackID)
	if err != nil {
		return func() { p.stumble(check, err) }
	}
	d := check.Detection
	e := evidence{rows: rows, status: d.DriftStatus, failed: d.Failed, reason: d.Reason, from: d.StartedAt, to: d.AnsweredAt}
	resources, err := p.api().Resources(ctx, check.Place.StackID)
	switch {
	case err == nil:
		e.inventory = stackInventory(resources)
	case cloud.Is(err, cloud.Denied):
		e.doubt = "its resources could not be listed, so some may have no result: " + reasonOf(err)
	default:
		return func() { p.stumble(check, err) }
	}
	result := p.assess(check.Place, e)
	return func() { p.conclude(check, result) }
}

func stackInventory(resources []cloud.StackResource) inventory {
	inv := inventory{exact: true}
	for _, r := range resources {
		if r.Status != "DELETE_COMPLETE" {
			inv.resources = append(inv.resources, drift.NotCovered{LogicalID: r.LogicalID, ResourceType: r.Type})
		}
	}
	return inv
}

// conclude takes a run's result, and detects again if that could improve on it.
func (p *pipeline) conclude(check *stackCheck, result *outcome) {
	check.Runs++
	check.Outcome, check.DetectionID, check.Detection = result.improving(check.Outcome), "", cloud.Detection{}
	check.enter(collected)
	if check.Outcome.Retry && result.Retry && check.Runs < mostStackRuns {
		check.enter(pending)
		check.NotBefore = p.Clock.Now().Add(time.Duration(check.Runs) * 10 * time.Second)
	}
}

var refusedState = regexp.MustCompile(`while it is in \[?([A-Z_]+)\]? state`)

// stumble deals with a failed call about one stack.
func (p *pipeline) stumble(check *stackCheck, err error) {
	if interrupted(err) {
		return
	}
	if cloud.Is(err, cloud.Gone) {
		check.Outcome = p.blankOutcome(check.Place, drift.Skipped, "the stack was deleted during the sweep", false)
		check.Outcome.Gone = true
		check.enter(collected)
		return
	}
	if p.postpone(&check.effort, err) {
		return
	}
	status, reason := drift.Unchecked, check.Obstacle
	if state := refusedState.FindStringSubmatch(err.Error()); state != nil {
		reason = "CloudFormation cannot check a stack that is " + state[1]
		if neverCreated(state[1]) {
			status, reason = drift.Skipped, neverCreatedReason(state[1])
		}
	}
	p.conclude(check, p.blankOutcome(check.Place, status, reason, false))
}

func minutes(d time.Duration) string {
	if d == time.Minute || d%time.Minute != 0 {
		return d.String()
	}
	return fmt.Sprintf("%d minutes", d/time.Minute)
}
