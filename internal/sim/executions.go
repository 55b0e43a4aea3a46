package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Execution is a Step Functions execution. The simulator records it and runs nothing.
type Execution struct {
	ARN          string  `json:"executionArn"`
	StateMachine string  `json:"stateMachineArn"`
	Name         string  `json:"name"`
	Status       string  `json:"status"`
	Input        string  `json:"input"`
	Cause        string  `json:"cause,omitempty"`
	StartDate    float64 `json:"startDate"`
	StopDate     float64 `json:"stopDate,omitempty"`
}

// Executions returns every execution, oldest first.
func (s *Server) Executions() []Execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	return convert(s.executions, func(e *Execution) Execution { return *e })
}

// EndExecution gives an execution its final status.
func (s *Server) EndExecution(name, status, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.executions {
		if e.Name == name {
			e.Status, e.Cause, e.StopDate = status, cause, epoch(s.options.Now())
		}
	}
}

var executionNamePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,80}$`)

func (s *Server) findStateMachine(r *request) *Fault {
	if slices.Contains(s.estate.StateMachines, r.input.StateMachineARN) {
		return nil
	}
	return refuse(http.StatusBadRequest, "StateMachineDoesNotExist", "State Machine Does Not Exist: '%s'", r.input.StateMachineARN)
}

func (s *Server) startExecution(r *request) (any, *Fault) {
	if fault := s.findStateMachine(r); fault != nil {
		return nil, fault
	}
	name := cmp.Or(r.input.Name, uuid("execution", strconv.Itoa(len(s.executions))))
	if !executionNamePattern.MatchString(name) {
		return nil, refuse(http.StatusBadRequest, "InvalidName", "Invalid Name: '%s'", name)
	}
	arn := strings.Replace(r.input.StateMachineARN, ":stateMachine:", ":execution:", 1) + ":" + name
	for _, e := range s.executions {
		if e.ARN != arn {
			continue
		}
		if e.Status == "RUNNING" && e.Input == r.input.Input {
			return *e, nil
		}
		return nil, refuse(http.StatusBadRequest, "ExecutionAlreadyExists", "Execution Already Exists: '%s'", arn)
	}
	e := &Execution{ARN: arn, StateMachine: r.input.StateMachineARN, Name: name, Status: "RUNNING", Input: r.input.Input, StartDate: epoch(r.now)}
	s.executions = append(s.executions, e)
	return *e, nil
}

func (s *Server) findExecution(r *request) (*Execution, *Fault) {
	for _, e := range s.executions {
		if e.ARN == r.input.ExecutionARN {
			return e, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "ExecutionDoesNotExist", "Execution Does Not Exist: '%s'", r.input.ExecutionARN)
}

func (s *Server) describeExecution(r *request) (any, *Fault) {
	e, fault := s.findExecution(r)
	if fault != nil {
		return nil, fault
	}
	return *e, nil
}

func (s *Server) stopExecution(r *request) (any, *Fault) {
	e, fault := s.findExecution(r)
	if fault != nil {
		return nil, fault
	}
	if e.Status == "RUNNING" {
		e.Status, e.StopDate = "ABORTED", epoch(r.now)
	}
	return *e, nil
}

func (s *Server) listExecutions(r *request) (any, *Fault) {
	if fault := s.findStateMachine(r); fault != nil {
		return nil, fault
	}
	matching := keep(s.executions, func(e *Execution) bool {
		return e.StateMachine == r.input.StateMachineARN && passes(r.input.StatusFilter, e.Status)
	})
	slices.Reverse(matching)
	matching, next, fault := page(s, r, matching, 1000)
	return struct {
		Executions []Execution `json:"executions"`
		NextToken  string      `json:"nextToken,omitempty"`
	}{convert(matching, func(e *Execution) Execution { return *e }), next}, fault
}
