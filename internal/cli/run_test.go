package cli

import (
	"net/http"
	"testing"

	"driftsweep/internal/sim"
)

func TestRunWaitsOutAnExecutionThatIsNotVisibleYet(t *testing.T) {
	unknown := &sim.Fault{Status: http.StatusBadRequest, Code: "ExecutionDoesNotExist"}
	outage := &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalFailure"}
	d, faults := newDesk(t).deploy(), []*sim.Fault{unknown, unknown, outage, outage, outage, outage}
	d.server.Intercept(func(call sim.Call) (fault *sim.Fault) {
		if call.Action == "DescribeExecution" {
			if fault, faults = faults[0], faults[1:]; len(faults) == 0 {
				d.onceStarted(func(execution sim.Execution) { d.finish(execution.Name, deployedSettings) })
			}
		}
		return fault
	})
	d.run("run", "--wait").want(exitFindings, "Drift detected")

	d.server.Intercept(func(call sim.Call) *sim.Fault {
		return map[string]*sim.Fault{"DescribeExecution": unknown}[call.Action]
	})
	d.run("run", "--wait").want(exitCannotRun, "may still be running", "ExecutionDoesNotExist")
}

func TestDoctorSaysWhenASweepCannotFitItsDeadline(t *testing.T) {
	d := newDesk(t).deploy(sim.StackParameter{Key: "ConcurrentBatches", Value: "0"}, sim.StackParameter{Key: "DeadlineMinutes", Value: "2"})
	settings := deployedSettings
	settings.Scope.Org = true
	d.finish("nightly", settings)
	d.run("doctor").want(exitClean, "1000 unreserved, and a sweep uses up to 250", "ok       deadline")
	d.server.Edit(func(e *sim.Estate) { e.LambdaConcurrency = 2 })
	d.run("doctor").want(exitClean, "warning  deadline", "Fix: Set the ConcurrentBatches parameter to")
}
