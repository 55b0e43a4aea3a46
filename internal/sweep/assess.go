package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
	"driftsweep/internal/mask"
)

// outcome is what a sweep learned about one target, judged and masked.
type outcome struct {
	Target   drift.Target    `json:"target"`
	Findings []drift.Finding `json:"findings,omitempty"`
	Proven   []drift.Finding `json:"proven,omitempty"`
	// Checks is what driftsweep's own checks made of the rows. Types are those of the resources that have an answer.
	Checks check.Result `json:"checks,omitzero"`
	Types  []string     `json:"types,omitempty"`
	// Retry means that another detection might do better. Gone means that the stack no longer exists.
	Retry bool `json:"retry,omitempty"`
	Gone  bool `json:"gone,omitempty"`
}

// evidence is everything CloudFormation said about one detection of one stack.
type evidence struct {
	rows      []drift.Resource
	inventory inventory
	status    string
	// drifted is how many drifted resources CloudFormation counted.
	drifted int
	failed  bool
	reason  string
	// doubt is a reason of our own to think that rows are missing.
	doubt string
	// Only rows from between these times, both AWS's, belong to this detection. A zero to is no bound.
	from, to time.Time
}

// inventory is what a stack holds, against which its rows are counted.
type inventory struct {
	resources []drift.Gap
	// exact means that the list is the stack's own, not one read from a template.
	exact bool
	// conditional holds more resources that the stack may or may not have.
	conditional []string
	// covered holds the resources that detection is known to support.
	covered []string
}

const (
	// lateSlack allows for rows being stamped as they are written, after their detection's end, by another of AWS's clocks.
	lateSlack  = 2 * time.Minute
	superseded = "a later detection replaced this sweep's results before they were read"
)

func (s *session) bareTarget(place drift.Place, status drift.TargetStatus, reason string) drift.Target {
	return drift.Target{Place: place, Status: status, Reason: reason, CheckedAt: s.Clock.Now(), Depth: drift.DepthSummary}
}

func (s *session) blankOutcome(place drift.Place, status drift.TargetStatus, reason string, retry bool) *outcome {
	return &outcome{Target: s.bareTarget(place, status, reason), Retry: retry}
}

func (e evidence) tooEarly(t time.Time) bool { return t.Before(e.from.Truncate(time.Second)) }
func (e evidence) tooLate(t time.Time) bool {
	return !e.to.IsZero() && t.After(later(e.from, e.to).Add(lateSlack))
}

// assess trusts the resources' rows over the stack's status, and accounts for every resource that has none.
func (s *session) assess(place drift.Place, e evidence) *outcome {
	o := &outcome{Target: drift.Target{Place: place, Status: drift.Clean, CheckedAt: cmp.Or(e.from, s.Clock.Now()), Depth: drift.DepthResources}}
	failures, summary := parseFailures(e.reason)
	inStack, answered := map[string]bool{}, map[string]bool{}
	for _, r := range e.inventory.resources {
		inStack[r.LogicalID] = true
	}
	for _, id := range e.inventory.conditional {
		inStack[id] = true
	}
	var fresh []drift.Resource
	drifted := 0
	for _, row := range e.rows {
		switch unlisted := !inStack[row.LogicalID]; {
		case e.tooLate(row.CheckedAt):
			return s.blankOutcome(place, drift.Unchecked, superseded, true)
		case e.tooEarly(row.CheckedAt) && unlisted && (e.inventory.exact || len(inStack) > 0):
			// Rows can linger for resources that have left the stack.
			continue
		case e.tooEarly(row.CheckedAt):
			o.unreadable(row.LogicalID, row.Type, cmp.Or(failures[row.LogicalID], "only an earlier detection has a result for it"))
		case row.Checked():
			if fresh, o.Types = append(fresh, row), append(o.Types, row.Type); row.Status != drift.StatusInSync {
				drifted++
			}
			if unlisted && e.inventory.exact {
				e.doubt, o.Retry = cmp.Or(e.doubt, "the stack's list of resources lacks "+row.LogicalID+", which its detection read, so the list may lack others"), e.doubt == "" || o.Retry
			}
			o.judge(s.masker(), row)
		case row.LeftOut():
			continue
		default:
			o.unreadable(row.LogicalID, row.Type, cmp.Or(mask.Text(row.Reason), failures[row.LogicalID], "CloudFormation could not read it"))
		}
		answered[row.LogicalID] = true
	}
	o.Types, o.Checks = distinct(o.Types), s.checks().Detected(place, fresh)
	// A batch holds every stack's findings until it ends, so spare room adds up.
	o.Findings = slices.Clone(o.Findings)
	o.accountForTheRest(e.inventory, answered, failures)
	named := len(o.Target.Unreadable) > 0
	switch {
	case e.doubt != "":
		o.unreadable("", "", e.doubt)
	case drifted < e.drifted:
		o.unreadable("", "", fmt.Sprintf("CloudFormation counted %d drifted resources but returned %d", e.drifted, drifted))
		o.Retry = true
	case !named && (e.failed || e.status == drift.StatusUnknown):
		o.unreadable("", "", cmp.Or(summary, "CloudFormation could not read every resource, and did not say which"))
	case !named && e.status == drift.StatusDrifted && drifted == 0:
		o.unreadable("", "", "CloudFormation calls the stack DRIFTED but returned no drifted resource")
	}
	o.Retry = o.Retry || slices.ContainsFunc(o.Target.Unreadable, func(u drift.Gap) bool { return throttled.MatchString(u.Reason) })
	setAsideOwnDenials(&o.Target)
	switch {
	case len(fresh) > 0 || named:
	case len(o.Target.Unreadable) > 0:
		return s.blankOutcome(place, drift.Unchecked, o.Target.Unreadable[0].Reason, o.Retry)
	default:
		o.Target.Status, o.Target.Reason = drift.Skipped, nothingCovered
	}
	return o
}

const nothingCovered = "it holds no resource that drift detection supports"

func (o *outcome) accountForTheRest(inv inventory, answered map[string]bool, failures map[string]string) {
	for id, reason := range failures {
		if !answered[id] {
			answered[id] = true
			resourceType := ""
			if at := slices.IndexFunc(inv.resources, func(r drift.Gap) bool { return r.LogicalID == id }); at >= 0 {
				resourceType = inv.resources[at].ResourceType
			}
			o.unreadable(id, resourceType, cmp.Or(reason, "CloudFormation could not read it"))
		}
	}
	for _, r := range inv.resources {
		switch {
		case answered[r.LogicalID]:
		case slices.Contains(inv.covered, r.LogicalID):
			o.unreadable(r.LogicalID, r.ResourceType, noResult)
		default:
			o.Target.NotCovered = append(o.Target.NotCovered, r)
		}
	}
	slices.SortFunc(o.Target.Unreadable, func(a, b drift.Gap) int { return cmp.Compare(a.LogicalID, b.LogicalID) })
}

func (o *outcome) unreadable(logicalID, resourceType, reason string) {
	o.Target.Unreadable = append(o.Target.Unreadable, drift.Gap{LogicalID: logicalID, ResourceType: resourceType, Reason: reason})
}

func (o *outcome) judge(masker mask.Masker, row drift.Resource) {
	open, proven := judge.Resource(masker, o.Target.Place, row)
	if open != nil {
		open.LastSeen = o.Target.CheckedAt
		o.Findings = append(o.Findings, *open)
	}
	if proven != nil {
		proven.FirstSeen, proven.LastSeen = o.Target.CheckedAt, o.Target.CheckedAt
		o.Proven = append(o.Proven, *proven)
	}
}

// improving returns this run's outcome, with the answers of an earlier run for the resources that this one could not read.
func (o *outcome) improving(earlier *outcome) *outcome {
	if earlier == nil || earlier.Target.Status == drift.Unchecked {
		return o
	}
	if o.Target.Status == drift.Unchecked {
		return earlier
	}
	found := func(logicalID string) bool {
		return slices.ContainsFunc(slices.Concat(o.Findings, o.Proven), func(f drift.Finding) bool { return f.LogicalID == logicalID })
	}
	answered := func(logicalID string) bool { return found(logicalID) || !o.cannotRead(logicalID) }
	stillStanding := func(findings []drift.Finding) []drift.Finding {
		return slices.DeleteFunc(slices.Clone(findings), func(f drift.Finding) bool { return answered(f.LogicalID) })
	}
	merged := *o
	merged.Findings, merged.Proven = slices.Concat(o.Findings, stillStanding(earlier.Findings)), slices.Concat(o.Proven, stillStanding(earlier.Proven))
	// What neither run could read is left. If the earlier run did not say which those were, this one's list stands.
	if !earlier.cannotRead("") {
		merged.Target.Unreadable = slices.DeleteFunc(slices.Clone(earlier.Target.Unreadable), func(u drift.Gap) bool { return answered(u.LogicalID) })
	}
	merged.Types = distinct(slices.Concat(o.Types, earlier.Types))
	merged.Retry = o.Retry && len(merged.Target.Unreadable) > 0
	return &merged
}

// cannotRead reports whether the resource is, or may be, one of the unreadable ones.
func (o *outcome) cannotRead(logicalID string) bool {
	return slices.ContainsFunc(o.Target.Unreadable, func(u drift.Gap) bool { return u.LogicalID == logicalID || u.LogicalID == "" })
}
