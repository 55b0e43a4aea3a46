package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cloud"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/sweep"
)

func (a *App) stopCommand() *cobra.Command {
	var where deploymentFlags
	cmd := &cobra.Command{
		Use:   "stop [SWEEP]",
		Short: "End running sweeps, and the StackSet operations that they started",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := a.findDeployment(cmd.Context(), &where)
			if err != nil {
				return err
			}
			executions, err := executionsToStop(cmd.Context(), d, args)
			if err == nil && len(executions) == 0 {
				fmt.Fprintln(a.Stdout, "No sweep is running.")
			}
			for _, execution := range executions {
				err = errors.Join(err, a.stop(cmd.Context(), d, execution))
			}
			return err
		},
	}
	where.add(cmd)
	return cmd
}

func executionsToStop(ctx context.Context, d *deployment.Deployment, names []string) ([]awscloud.Execution, error) {
	if len(names) == 0 {
		return d.StateMachine.Recent(ctx, 100, true)
	}
	execution, err := d.StateMachine.Execution(ctx, names[0])
	if cloud.Is(err, cloud.Gone) {
		err = fmt.Errorf(`there is no sweep %q: "driftsweep status" lists them`, names[0])
	}
	if err != nil {
		return nil, err
	}
	return []awscloud.Execution{execution}, nil
}

// stop also takes a sweep that has ended, in case it left operations behind.
func (a *App) stop(ctx context.Context, d *deployment.Deployment, execution awscloud.Execution) error {
	id := execution.Name
	if execution.Running() {
		if err := d.StateMachine.Stop(ctx, id, "Stopped with driftsweep stop."); err != nil {
			return fmt.Errorf("stop sweep %s: %w", id, err)
		}
		fmt.Fprintf(a.Stdout, "Stopped sweep %s.\n", id)
	} else {
		fmt.Fprintf(a.Stdout, "Sweep %s had ended already.\n", id)
	}
	engine := sweep.Engine{Cloud: d.Cloud, Store: d.Store, Clock: a.Clock}
	stopped, err := engine.Cancel(ctx, id, "it was stopped with driftsweep stop")
	if len(stopped) > 0 {
		fmt.Fprintf(a.Stdout, "Stopped its drift operations on: %s. Each frees its StackSet once the instances under way have finished.\n",
			printable(strings.Join(stopped, ", ")))
	}
	if err != nil {
		return fmt.Errorf("some of its StackSet operations may still be running, until the deployed watchdog stops them: %w", err)
	}
	return nil
}
