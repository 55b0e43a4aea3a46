package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

type reportFlags struct {
	deploymentFlags
	output
	state string
	local bool
}

func (a *App) reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use: "report [SWEEP]", Short: "Print a stored report, by default the latest", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.report(cmd.Context(), append(args, "")[0], &f) },
	}
	f.output.add(cmd)
	cmd.Flags().StringVar(&f.state, "state", "", "read from `DIR` or s3://BUCKET/PREFIX, not from the deployment")
	cmd.Flags().BoolVar(&f.local, "local", false, "read from scan's default state directory")
	f.deploymentFlags.add(cmd)
	return cmd
}

func (a *App) report(ctx context.Context, id string, f *reportFlags) error {
	if err := f.parse(); err != nil {
		return err
	}
	state, err := a.reportStore(ctx, f)
	if err != nil {
		return err
	}
	if id == "" {
		if id, err = sweep.LatestReport(ctx, state); err != nil {
			return err
		}
	}
	report, err := sweep.LoadReport(ctx, state, id)
	switch {
	case errors.Is(err, store.ErrNotFound) && id == "":
		return fmt.Errorf("%s holds no report yet", state.Location(""))
	case errors.Is(err, store.ErrNotFound):
		return fmt.Errorf("%s has no report for sweep %q: it is still running, it failed, or its report has expired", state.Location(""), id)
	case err != nil:
		return err
	}
	return a.print(&f.output, report)
}

func (a *App) reportStore(ctx context.Context, f *reportFlags) (store.Store, error) {
	if f.local || f.state != "" {
		return openState(ctx, f.state, f.loadAWS)
	}
	d, err := a.findDeployment(ctx, &f.deploymentFlags)
	if errors.Is(err, deployment.ErrNotDeployed) {
		err = fmt.Errorf("%w; for the report of a scan, pass --local or --state", err)
	}
	if err != nil {
		return nil, err
	}
	return d.Store, nil
}
