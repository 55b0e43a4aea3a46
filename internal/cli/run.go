package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cli/progress"
	"driftsweep/internal/cloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
)

// followPatience is how long run --wait goes on asking without an answer.
const followPatience = 5 * time.Minute

type runFlags struct {
	deploymentFlags
	output
	request sweep.Request
	wait    bool
}

func (a *App) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "run", Short: "Start a sweep now", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), &f) },
	}
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait for the report, print it, and exit as scan would")
	cmd.Flags().StringArrayVar(&f.request.Stacks, "stack", nil, "sweep only the stacks that match this `GLOB` (repeatable)")
	cmd.Flags().StringArrayVar(&f.request.StackSets, "stack-set", nil, "sweep only the StackSets that match this `GLOB` (repeatable)")
	f.addFailOn(cmd)
	f.deploymentFlags.add(cmd)
	return cmd
}

func (a *App) run(ctx context.Context, f *runFlags) error {
	input, err := json.Marshal(f.request)
	if err = errors.Join(err, f.parse(), config.ValidateScope(drift.Scope{Stacks: f.request.Stacks, StackSets: f.request.StackSets})); err != nil {
		return err
	}
	d, err := a.findDeployment(ctx, &f.deploymentFlags)
	if err != nil {
		return err
	}
	id := sweep.NewID(a.Clock.Now())
	if err := d.StateMachine.Start(ctx, id, string(input)); err != nil {
		return fmt.Errorf("start a sweep: %w", err)
	}
	if !f.wait {
		fmt.Fprintln(a.Stderr, `Started a sweep. Follow it with "driftsweep status".`)
		fmt.Fprintln(a.Stdout, id)
		return nil
	}
	fmt.Fprintf(a.Stderr, "Started sweep %s.\n", id)
	if err := a.await(ctx, d, id); ctx.Err() != nil {
		return fmt.Errorf(`sweep %s is still running: end it with "driftsweep stop"`, id)
	} else if err != nil {
		return err
	}
	report, err := sweep.LoadReport(ctx, d.Store, id)
	if err != nil {
		return err
	}
	a.exitCode = f.exitCode(report)
	return a.print(&f.output, report)
}

func (a *App) await(ctx context.Context, d *deployment.Deployment, id string) error {
	display := progress.New(a.Stderr, isTerminal(a.Stderr))
	defer display.Close()
	engine := sweep.Engine{Store: d.Store}
	answered := a.Clock.Now()
	for pause := time.Second; ; pause = min(pause*3/2, 20*time.Second) {
		if err := a.Clock.Sleep(ctx, pause); err != nil {
			return err
		}
		execution, err := d.StateMachine.Execution(ctx, id)
		switch {
		// DescribeExecution is eventually consistent, so it may not know of a new execution yet.
		case (cloud.Is(err, cloud.Gone) || cloud.Is(err, cloud.Transient)) && a.Clock.Now().Sub(answered) < followPatience:
			continue
		case err != nil:
			return fmt.Errorf(`follow sweep %s, which may still be running (see "driftsweep status"): %w`, id, err)
		case execution.Status == "SUCCEEDED":
			return nil
		case !execution.Running():
			return fmt.Errorf("sweep %s ended as %s: %s", id, execution.Status, cmp.Or(engine.Failure(ctx, id), execution.Cause, "no cause was given"))
		}
		answered = a.Clock.Now()
		// Progress is a nicety; the execution's status is what counts.
		batches, _ := engine.Progress(ctx, id)
		for _, batch := range batches {
			display.Update(batch)
		}
	}
}
