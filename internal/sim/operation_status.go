package sim

import (
	"slices"
	"time"
)

type progressXML struct {
	DriftStatus                   string
	DriftDetectionStatus          string `xml:",omitempty"`
	LastDriftCheckTimestamp       string `xml:",omitempty"`
	TotalStackInstancesCount      int
	DriftedStackInstancesCount    int
	InSyncStackInstancesCount     int
	InProgressStackInstancesCount int
	FailedStackInstancesCount     int
}

func (op *operation) progress(now time.Time) *progressXML {
	p := &progressXML{DriftStatus: "NOT_CHECKED", TotalStackInstancesCount: len(op.visits)}
	for _, v := range op.visits {
		switch {
		case now.Before(v.ends):
			p.InProgressStackInstancesCount++
		case v.status != "SUCCEEDED":
			p.FailedStackInstancesCount++
		case v.drift == "DRIFTED":
			p.DriftedStackInstancesCount++
		default:
			p.InSyncStackInstancesCount++
		}
	}
	if p.DriftedStackInstancesCount > 0 {
		p.DriftStatus = "DRIFTED"
	} else if p.InSyncStackInstancesCount > 0 {
		p.DriftStatus = "IN_SYNC"
	}
	if !now.Before(op.ends) {
		p.LastDriftCheckTimestamp = stamp(op.ends)
	}
	return p
}

// lastCompleted is what DescribeStackSet shows. Only there do AWS's examples have a DriftDetectionStatus.
func (set *StackSet) lastCompleted(now time.Time) *progressXML {
	for _, op := range slices.Backward(set.operations) {
		if now.Before(op.ends) {
			continue
		}
		p := op.progress(now)
		switch p.DriftDetectionStatus = op.status(now); {
		case p.DriftDetectionStatus != "SUCCEEDED":
		case p.FailedStackInstancesCount > 0:
			p.DriftDetectionStatus = "PARTIAL_SUCCESS"
		default:
			p.DriftDetectionStatus = "COMPLETED"
		}
		return p
	}
	return &progressXML{DriftStatus: "NOT_CHECKED"}
}

func (s *Server) describeOperation(r *request) (any, *Fault) {
	set, op, fault := s.findOperation(r)
	if fault != nil {
		return nil, fault
	}
	type operationXML struct {
		ID                                string `xml:"OperationId"`
		StackSetID                        string `xml:"StackSetId"`
		Action, Status, CreationTimestamp string
		EndTimestamp                      string `xml:",omitempty"`
		StackSetDriftDetectionDetails     *progressXML
	}
	x := operationXML{
		ID: op.id, StackSetID: set.ID(), Action: "DETECT_DRIFT", Status: op.status(r.now),
		CreationTimestamp: stamp(op.created), StackSetDriftDetectionDetails: op.progress(r.now),
	}
	if !r.now.Before(op.ends) {
		x.EndTimestamp = stamp(op.ends)
	}
	return struct{ StackSetOperation operationXML }{x}, nil
}

func (v *visit) statusAt(now time.Time) (status, reason string) {
	switch {
	case !now.Before(v.ends):
		return v.status, v.reason
	case now.Before(v.begins):
		return "PENDING", ""
	}
	return "RUNNING", ""
}

func (s *Server) listOperationResults(r *request) (any, *Fault) {
	_, op, fault := s.findOperation(r)
	if fault != nil {
		return nil, fault
	}
	type resultXML struct {
		Account, Region, Status string
		StatusReason            string `xml:",omitempty"`
	}
	seen, filter := r.now.Add(-s.options.Unknowns.ResultsLag), r.filters()["OPERATION_RESULT_STATUS"]
	visits, next, fault := page(s, r, keep(op.visits, func(v *visit) bool {
		status, _ := v.statusAt(seen)
		return passes(filter, status)
	}), 100)
	return struct {
		Summaries []resultXML `xml:"Summaries>member"`
		NextToken string      `xml:",omitempty"`
	}{convert(visits, func(v *visit) resultXML {
		status, reason := v.statusAt(seen)
		return resultXML{v.instance.Account, v.instance.Region, status, reason}
	}), next}, fault
}
