package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
)

// number reads one of the stack's parameters, which CloudFormation has checked.
func (d *Doctor) number(name string) float64 {
	n, _ := strconv.ParseFloat(d.Deployment.Parameters[name], 64)
	return n
}

// checkConcurrency returns how many batches a sweep runs at once, or zero if that is not known.
func (d *Doctor) checkConcurrency(ctx context.Context) int {
	const check = "Lambda concurrency"
	batches := int(d.number("ConcurrentBatches"))
	quota, err := d.Cloud.LambdaConcurrency(ctx)
	if err != nil {
		d.cannotCheck(check, err)
		return batches
	}
	batches = cmp.Or(batches, sweep.AutomaticBatches(quota))
	detail := fmt.Sprintf("%d unreserved, and a sweep uses up to %d", quota, batches)
	if batches >= quota {
		d.add(check, Failed, detail, "Set the ConcurrentBatches parameter to 0, which is automatic, or raise Lambda's concurrent executions in Service Quotas.")
	} else {
		d.add(check, OK, detail, "")
	}
	return batches
}

// checkDeadline holds the last sweep's targets against today's parameters, so that a change shows at once.
func (d *Doctor) checkDeadline(last *drift.Report, batches int) {
	const check = "deadline"
	if last == nil || batches == 0 {
		return
	}
	settings := sweep.Settings{
		ConcurrentBatches: batches, Timeout: time.Duration(d.number("DeadlineMinutes") * float64(time.Minute)),
		OperationTimeout: time.Duration(d.number("OperationMinutes") * float64(time.Minute)),
	}
	direct := d.Deployment.Parameters["Direct"] == "true" || d.Scope.Direct || len(d.Scope.Accounts) > 0
	stacks, instances, most := map[drift.Place]int{}, map[drift.Place]int{}, 0
	for _, t := range last.Targets {
		if set := (drift.Place{StackSet: t.StackSet, Admin: t.Admin, Region: t.Region}); t.StackSet != "" && !direct {
			instances[set]++
			most = max(most, instances[set])
		} else if t.Stack != "" {
			stacks[drift.Place{Account: t.Account, Region: t.Region}]++
		}
	}
	work := sweep.Workload{Stacks: slices.Collect(maps.Values(stacks)), Rounds: most / cmp.Or(int(d.number("ConcurrentAccounts")), sweep.DefaultConcurrentAccounts)}
	if problem, fix := work.Overrun(settings); problem != "" {
		d.add(check, Warning, problem, fix)
		return
	}
	d.add(check, OK, fmt.Sprintf("the last sweep's %d targets should fit", len(last.Targets)), "")
}
