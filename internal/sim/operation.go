package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// operation is a StackSet drift operation, scheduled in full when it is created.
type operation struct {
	id                    string
	created, begins, ends time.Time
	stopped               time.Time
	overTolerance         bool
	visits                []*visit
	settled               bool
}

// visit is an operation's check of one instance.
type visit struct {
	instance       *Instance
	begins, ends   time.Time
	status, reason string
	drift          string
	results        []result
	applied        bool
}

func (set *StackSet) operation(id string) *operation {
	for _, op := range set.operations {
		if op.id == id {
			return op
		}
	}
	return nil
}

// settle writes the results of finished visits to their instances.
func (s *Server) settle(set *StackSet, now time.Time) {
	for _, op := range set.operations {
		if op.settled {
			continue
		}
		for _, v := range op.visits {
			if v.applied || now.Before(v.ends) {
				continue
			}
			v.applied, v.instance.lastOperation = true, op.id
			if v.drift != "" {
				v.instance.results = s.options.Unknowns.rowsAfter(v.instance.results, v.results)
			}
			if v.status == "SUCCEEDED" && v.drift != "" {
				v.instance.DriftStatus, v.instance.CheckedAt = v.drift, v.ends
			}
			v.results = nil
		}
		op.settled = !now.Before(op.ends)
	}
}

var operationIDPattern = regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9]{0,127}$`)

func (s *Server) detectStackSetDrift(r *request) (any, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, fault
	}
	unknowns := s.options.Unknowns
	id := cmp.Or(r.form.Get("OperationId"), uuid(set.ID(), strconv.Itoa(len(set.operations))))
	reply := struct {
		ID string `xml:"OperationId"`
	}{id}
	free := set.BusyUntil
	for _, op := range set.operations {
		free = later(free, op.ends)
	}
	prefs, fault := readPreferences(r)
	switch {
	case fault != nil:
		return nil, fault
	case !operationIDPattern.MatchString(id):
		return nil, invalid("Value '%s' at 'operationId' failed to satisfy constraint", id)
	case set.operation(id) != nil && unknowns.ReusedOperationID == "":
		return reply, nil
	case set.operation(id) != nil:
		return nil, refuse(http.StatusConflict, unknowns.ReusedOperationID, "Operation %s cannot be started", id)
	case len(set.Instances) == 0 && unknowns.EmptyStackSetFails:
		return nil, refuse(http.StatusBadRequest, "InvalidOperationException", "StackSet %s has no stack instances", set.Name)
	case free.After(r.now) && (!set.ManagedExecution || unknowns.ManagedExecutionRefuses):
		return nil, refuse(http.StatusConflict, "OperationInProgressException", "Another Operation on StackSet %s is in progress", set.arn())
	}
	op := &operation{id: id, created: r.now, begins: later(free, r.now)}
	s.schedule(op, set, prefs)
	set.operations = append(set.operations, op)
	return reply, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

type preferences struct {
	toleranceCount, tolerancePercent   int
	concurrentCount, concurrentPercent int
	soft, parallel                     bool
}

func readPreferences(r *request) (preferences, *Fault) {
	get := func(name string) string { return r.form.Get("OperationPreferences." + name) }
	number := func(name string) int {
		n, _ := strconv.Atoi(get(name))
		return n
	}
	for _, name := range []string{"FailureTolerance", "MaxConcurrent"} {
		if get(name+"Count") != "" && get(name+"Percentage") != "" {
			return preferences{}, invalid("Exactly one of %sCount or %sPercentage must be specified", name, name)
		}
	}
	return preferences{
		number("FailureToleranceCount"), number("FailureTolerancePercentage"),
		number("MaxConcurrentCount"), number("MaxConcurrentPercentage"),
		get("ConcurrencyMode") == "SOFT_FAILURE_TOLERANCE", get("RegionConcurrencyType") == "PARALLEL",
	}, nil
}

func (s *Server) schedule(op *operation, set *StackSet, prefs preferences) {
	var regions []string
	byRegion := map[string][]*Instance{}
	for _, i := range set.Instances {
		if byRegion[i.Region] == nil {
			regions = append(regions, i.Region)
		}
		byRegion[i.Region] = append(byRegion[i.Region], i)
	}
	op.ends = op.begins
	for _, region := range regions {
		instances, from := byRegion[region], op.begins
		tolerance := max(prefs.toleranceCount, len(instances)*prefs.tolerancePercent/100)
		atOnce := max(1, prefs.concurrentCount, len(instances)*prefs.concurrentPercent/100)
		if !prefs.soft {
			atOnce = min(atOnce, tolerance+1)
		}
		if !prefs.parallel {
			from = op.ends
			if op.overTolerance {
				tolerance = -1
			}
		}
		s.scheduleRegion(op, instances, slices.Repeat([]time.Time{from}, min(atOnce, len(instances))), tolerance)
	}
}

// scheduleRegion gives each instance to the slot that is free first.
func (s *Server) scheduleRegion(op *operation, instances []*Instance, slots []time.Time, tolerance int) {
	var failures []time.Time
	for _, instance := range instances {
		slot := slices.Index(slots, slices.MinFunc(slots, time.Time.Compare))
		v := &visit{instance: instance, begins: slots[slot], ends: slots[slot]}
		if len(keep(failures, func(at time.Time) bool { return !at.After(v.begins) })) > tolerance {
			v.status, v.reason = "CANCELLED", "Cancelled since failure tolerance has exceeded"
		} else {
			s.check(v)
		}
		if v.status == "FAILED" {
			failures = append(failures, v.ends)
			op.overTolerance = op.overTolerance || len(failures) > tolerance
		}
		slots[slot], op.ends = v.ends, later(op.ends, v.ends)
		op.visits = append(op.visits, v)
	}
}

func (s *Server) check(v *visit) {
	instance, unknowns := v.instance, s.options.Unknowns
	if instance.DetailedStatus == "SKIPPED_SUSPENDED_ACCOUNT" {
		v.status, v.reason = "CANCELLED", instance.StatusReason
		return
	}
	takes := s.detectionTime(instance.Stack)
	v.ends, v.status = v.begins.Add(takes), "FAILED"
	switch {
	case instance.Failure != "":
		v.reason = instance.Failure
	case instance.Stack == nil || instance.Stack.status(v.begins) == "DELETE_COMPLETE":
		v.reason = "The stack does not exist"
	case !s.canDetect(instance.Stack.status(v.begins)):
		v.reason = "Drift detection cannot be performed on the stack while it is in [" + instance.Stack.Status + "] state"
	default:
		v.results = instance.Stack.inspect(v.begins.Add(takes/2), asExecutionRole)
		v.drift, v.reason = unknowns.verdict(instance.Stack, v.results), unknowns.failureReason(v.results)
		if v.reason != "" && v.drift == "IN_SYNC" {
			v.drift = "UNKNOWN"
		}
		if v.reason == "" || unknowns.UnreadableInstanceSucceeds {
			v.status, v.reason = "SUCCEEDED", ""
		}
	}
}

func (op *operation) status(now time.Time) string {
	ended := !now.Before(op.ends)
	switch {
	case !op.stopped.IsZero() && ended:
		return "STOPPED"
	case !op.stopped.IsZero():
		return "STOPPING"
	case now.Before(op.begins):
		return "QUEUED"
	case !ended:
		return "RUNNING"
	case op.overTolerance:
		return "FAILED"
	}
	return "SUCCEEDED"
}

func (s *Server) findOperation(r *request) (*StackSet, *operation, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, nil, fault
	}
	id := r.form.Get("OperationId")
	if op := set.operation(id); op != nil {
		return set, op, nil
	}
	return nil, nil, refuse(http.StatusNotFound, "OperationNotFoundException", "Operation %s not found", id)
}

// stopOperation cancels the instances that have not begun and lets the others finish.
func (s *Server) stopOperation(r *request) (any, *Fault) {
	_, op, fault := s.findOperation(r)
	if fault != nil {
		return nil, fault
	}
	status := op.status(r.now)
	if status != "RUNNING" && (status != "QUEUED" || s.options.Unknowns.QueuedCannotStop) {
		return nil, refuse(http.StatusBadRequest, "InvalidOperationException", "Operation %s is %s and cannot be stopped", op.id, status)
	}
	op.stopped, op.ends = r.now, r.now
	for _, v := range op.visits {
		if v.begins.After(r.now) {
			*v = visit{instance: v.instance, begins: r.now, ends: r.now, status: "CANCELLED", reason: "User initiated cancel"}
		}
		op.ends = later(op.ends, v.ends)
	}
	return struct{}{}, nil
}

// RunningOperations names the StackSets that have a drift operation which nobody has stopped.
func (s *Server) RunningOperations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, set := range s.estate.StackSets {
		for _, op := range set.operations {
			if status := op.status(s.options.Now()); status == "RUNNING" || status == "QUEUED" {
				names = append(names, set.Name)
			}
		}
	}
	return names
}

// OperationID returns the id of a StackSet's latest operation, or "" if it has had none.
func (s *Server) OperationID(setName string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, set := range s.estate.StackSets {
		if n := len(set.operations); set.Name == setName && n > 0 {
			return set.operations[n-1].id
		}
	}
	return ""
}
