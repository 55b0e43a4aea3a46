// Package doctor checks that a sweep can work, and says how to mend what would stop it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// Status is how a check went.
type Status string

// A warning is worth reading but does not stop sweeps.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Result is the outcome of one check.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Doctor examines the caller's access and, if there is one, a deployment.
type Doctor struct {
	Cloud           *awscloud.Provider
	Account, Region string
	Now             time.Time
	// Deployment is nil when there is none. Scope says which accounts sweeps cover.
	Deployment *deployment.Deployment
	Scope      drift.Scope
	// Notify sends a test message to every destination, which is the only side effect.
	Notify bool

	results   []Result
	ownership drift.Ownership
}

// Run makes every check.
func (d *Doctor) Run(ctx context.Context) []Result {
	d.checkPermissions(ctx)
	if d.Deployment == nil {
		d.checkMemberRoles(ctx, nil)
		return d.results
	}
	d.checkConfig(ctx)
	d.checkSubscriptions(ctx)
	batches, last := d.checkConcurrency(ctx), d.checkLastSweep(ctx)
	d.checkDeadline(last, batches)
	d.checkMemberRoles(ctx, last)
	d.checkRecheck(ctx, last)
	owners := d.checkOwners(ctx, last)
	if d.Notify {
		d.sendTest(ctx)
		d.testOwners(ctx, owners)
		d.testHub(ctx)
	}
	return d.results
}

func (d *Doctor) add(check string, status Status, detail, fix string) {
	d.results = append(d.results, Result{Check: check, Status: status, Detail: detail, Fix: fix})
}

// cannotCheck records a check that the caller's own access prevented.
func (d *Doctor) cannotCheck(check string, err error) {
	d.add(check, Failed, err.Error(), "Give your credentials the operator policy in docs/guides/operations.md.")
}

func (d *Doctor) checkConfig(ctx context.Context) {
	const check = "deployed config"
	data, _, err := d.Deployment.Store.Get(ctx, sweep.ConfigKey)
	if errors.Is(err, store.ErrNotFound) {
		d.add(check, OK, "none, so the stack's parameters alone apply", "")
		return
	}
	if err != nil {
		d.cannotCheck(check, err)
		return
	}
	file, err := config.Parse("driftsweep.yaml", data)
	if err != nil {
		d.add(check, Failed, err.Error(), "Run driftsweep config pull, mend the file, then driftsweep config push. Until then no ignore rule applies.")
		return
	}
	file.Scope.Role, d.ownership = "", file.Ownership
	d.Scope = d.Scope.Overlay(file.Scope)
	d.add(check, OK, "valid", "")
}

func (d *Doctor) checkSubscriptions(ctx context.Context) {
	const check = "subscriptions"
	subscribers, err := d.Deployment.Topic.Subscribers(ctx)
	var pending []string
	for _, s := range subscribers {
		if s.ARN == "" {
			pending = append(pending, s.Endpoint)
		}
	}
	switch {
	case err != nil:
		d.cannotCheck(check, err)
	case len(pending) > 0:
		d.add(check, Failed, "not confirmed: "+strings.Join(pending, ", "),
			`Follow the link in the mail "AWS Notification - Subscription Confirmation", or request another in the SNS console.`)
	case len(subscribers) == 0:
		d.add(check, Failed, "nobody is subscribed to the topic", "Deploy with the Email or SlackWebhookParameter parameter, or subscribe again in the SNS console.")
	default:
		d.add(check, OK, fmt.Sprintf("%d confirmed", len(subscribers)), "")
	}
}

// checkLastSweep returns the latest whole sweep's report, if there is one.
func (d *Doctor) checkLastSweep(ctx context.Context) *drift.Report {
	const check = "last sweep"
	journal, err := sweep.LoadJournal(ctx, d.Deployment.Store)
	executions, listErr := d.Deployment.StateMachine.Recent(ctx, 1, false)
	overdue := d.number("OverdueHours")
	age := d.Now.Sub(journal.LastFullAt)
	switch {
	case store.IsUnreadable(err):
		d.add(check, Failed, err.Error(), "Restore an earlier version of it, or delete it.")
	case err != nil || listErr != nil:
		d.cannotCheck(check, cmp.Or(err, listErr))
	case len(executions) > 0 && (executions[0].Status == "FAILED" || executions[0].Status == "TIMED_OUT"):
		d.add(check, Failed, executions[0].Name+" ended as "+executions[0].Status, "Read the failure message or the logs, mend the cause, then run driftsweep run --wait.")
	case journal.LastFullAt.IsZero():
		d.add(check, Warning, "none has finished yet", "Run driftsweep run --wait.")
	case age.Hours() > cmp.Or(overdue, 30):
		d.add(check, Failed, fmt.Sprintf("finished %.0f hours ago", age.Hours()), "Check that the stack's schedule is enabled, and run driftsweep status.")
	default:
		d.add(check, OK, fmt.Sprintf("finished %.0f hours ago", age.Hours()), "")
	}
	for _, entry := range journal.Sweeps {
		if entry.FinishedAt.Equal(journal.LastFullAt) {
			report, _ := sweep.LoadReport(ctx, d.Deployment.Store, entry.Sweep)
			return report
		}
	}
	return nil
}

func (d *Doctor) sendTest(ctx context.Context) {
	m := message.ForTest(d.Deployment.Name, d.Now)
	if err := d.Deployment.Topic.Publish(ctx, m.Subject, m.Body); err != nil {
		d.cannotCheck("test message", err)
		return
	}
	d.add("test message", OK, "published: every subscriber should get it within a minute", "")
}
