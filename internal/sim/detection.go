package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// detection is one run of drift detection on a stack. Its outcome is fixed at the start and shown at the end.
type detection struct {
	stack         *Stack
	started, ends time.Time
	rows          []result
	drift, reason string
	drifted       int
}

func (s *Stack) settle(now time.Time) {
	if d := s.running; d != nil && !now.Before(d.ends) {
		s.results, s.drift, s.checked, s.running = d.rows, d.drift, d.ends, nil
		d.rows = nil
	}
}

func (s *Server) canDetect(status string) bool {
	switch status {
	case "CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED":
		return true
	case "IMPORT_COMPLETE", "IMPORT_ROLLBACK_COMPLETE":
		return !s.options.Unknowns.ImportsRefused
	}
	return false
}

func (s *Server) detectionTime(stack *Stack) time.Duration {
	if stack == nil {
		return s.options.DetectionTime
	}
	return cmp.Or(stack.DetectionTime, s.options.DetectionTime)
}

func (s *Server) detectStackDrift(r *request) (any, *Fault) {
	stack, fault := s.findLiveStack(r)
	if fault != nil {
		return nil, fault
	}
	if status := stack.status(r.now); !s.canDetect(status) {
		return nil, invalid("Drift detection cannot be performed on stack [%s] while it is in [%s] state", stack.ID(), status)
	}
	stack.settle(r.now)
	if stack.running != nil || r.now.Before(stack.BusyUntil) {
		return nil, invalid("Drift detection is already in progress for stack [%s]", stack.ID())
	}
	takes, unknowns := s.detectionTime(stack), s.options.Unknowns
	results := stack.inspect(r.now.Add(takes/2), s.refusals(r.Call))
	stack.running = &detection{
		stack: stack, started: r.now, ends: r.now.Add(takes), rows: unknowns.rowsAfter(stack.results, results),
		drift: unknowns.verdict(stack, results), reason: unknowns.failureReason(results),
		drifted: len(withStatus(results, "MODIFIED", "DELETED")),
	}
	id := uuid("detection", strconv.Itoa(len(s.detections)))
	s.detections[id] = stack.running
	return struct {
		ID string `xml:"StackDriftDetectionId"`
	}{id}, nil
}

func (s *Server) describeDetection(r *request) (any, *Fault) {
	id := r.form.Get("StackDriftDetectionId")
	d := s.detections[id]
	if d == nil || d.stack.Account != r.Account || d.stack.Region != r.Region {
		return nil, invalid("Stack drift detection result [%s] does not exist", id)
	}
	reply := struct {
		StackID                                 string `xml:"StackId"`
		ID                                      string `xml:"StackDriftDetectionId"`
		DetectionStatus, Timestamp              string
		StackDriftStatus, DetectionStatusReason string `xml:",omitempty"`
		DriftedStackResourceCount               *int
	}{StackID: d.stack.ID(), ID: id, Timestamp: stamp(d.started)}
	switch {
	case r.now.Before(d.ends):
		reply.DetectionStatus, reply.DetectionStatusReason = "DETECTION_IN_PROGRESS", "User Initiated"
	case d.reason != "" && (!s.options.Unknowns.UnknownCompletes || s.options.Unknowns.NoUnknownRows):
		reply.DetectionStatus, reply.DetectionStatusReason, reply.StackDriftStatus = "DETECTION_FAILED", d.reason, d.drift
	default:
		reply.DetectionStatus, reply.StackDriftStatus, reply.DriftedStackResourceCount = "DETECTION_COMPLETE", d.drift, &d.drifted
	}
	return reply, nil
}

type driftXML struct {
	StackID                                                 string `xml:"StackId"`
	LogicalID                                               string `xml:"LogicalResourceId"`
	PhysicalID                                              string `xml:"PhysicalResourceId,omitempty"`
	ResourceType, StackResourceDriftStatus, Timestamp       string
	ExpectedProperties, ActualProperties, DriftStatusReason string       `xml:",omitempty"`
	Differences                                             []difference `xml:"PropertyDifferences>member"`
}

func (row result) summary(stack *Stack) driftXML {
	return driftXML{
		StackID: stack.ID(), LogicalID: row.resource.LogicalID, PhysicalID: row.resource.PhysicalID,
		ResourceType: row.resource.Type, StackResourceDriftStatus: row.status, Timestamp: stamp(row.at),
		Differences: row.differences,
	}
}

func filterRows(rows []result, statuses []string) []result {
	return keep(rows, func(row result) bool { return len(statuses) == 0 || slices.Contains(statuses, row.status) })
}

func (s *Server) describeResourceDrifts(r *request) (any, *Fault) {
	stack, fault := s.findLiveStack(r)
	if fault != nil {
		return nil, fault
	}
	stack.settle(r.now)
	rows, next, fault := page(s, r, filterRows(stack.results, r.members("StackResourceDriftStatusFilters")), 100)
	return struct {
		Drifts    []driftXML `xml:"StackResourceDrifts>member"`
		NextToken string     `xml:",omitempty"`
	}{convert(rows, func(row result) driftXML { return row.withDocuments(stack) }), next}, fault
}

func (row result) withDocuments(stack *Stack) driftXML {
	x := row.summary(stack)
	x.DriftStatusReason = row.reason
	if row.status == "IN_SYNC" || row.status == "MODIFIED" {
		x.ExpectedProperties = row.resource.expected()
		x.ActualProperties = cmp.Or(row.resource.Live, x.ExpectedProperties)
	}
	return x
}

func (s *Server) detectResourceDrift(r *request) (any, *Fault) {
	stack, fault := s.findLiveStack(r)
	if fault != nil {
		return nil, fault
	}
	id := r.form.Get("LogicalResourceId")
	resource := stack.Resource(id)
	switch status := stack.status(r.now); {
	case !s.canDetect(status):
		return nil, invalid("Drift detection cannot be performed on stack [%s] while it is in [%s] state", stack.ID(), status)
	case resource == nil:
		return nil, invalid("Resource %s does not exist for stack %s", id, stack.ID())
	case resource.Unsupported:
		return nil, invalid("Drift detection is not supported for ResourceType %s", resource.Type)
	}
	stack.settle(r.now)
	row := (&Stack{Resources: []*Resource{resource}}).inspect(r.now, s.refusals(r.Call))[0]
	stack.results = append(keep(stack.results, func(old result) bool { return old.resource.LogicalID != id }), row)
	return struct{ StackResourceDrift driftXML }{row.withDocuments(stack)}, nil
}
