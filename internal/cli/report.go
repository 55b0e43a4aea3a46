package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

type reportFlags struct {
	deploymentFlags
	output
	state, owner string
	local, link  bool
}

func (a *App) reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use: "report [SWEEP]", Short: "Print a stored report, by default the latest", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not show one team the findings of all.
			if cmd.Flags().Changed("owner") && strings.TrimSpace(f.owner) == "" {
				return errors.New("--owner is empty: give it a value, or leave it out")
			}
			return a.report(cmd.Context(), append(args, "")[0], &f)
		},
	}
	f.output.add(cmd)
	cmd.Flags().StringVar(&f.owner, "owner", "", "only the stacks of the owner with this `NAME`")
	cmd.Flags().BoolVar(&f.link, "link", false, "print a link that opens the report's page with no sign-in, instead of the report")
	f.addSource(cmd)
	return cmd
}

// addSource adds the flags that say whose reports to read.
func (f *reportFlags) addSource(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.state, "state", "", "read from `DIR` or s3://BUCKET/PREFIX, not from the deployment")
	cmd.Flags().BoolVar(&f.local, "local", false, "read from scan's default state directory")
	f.deploymentFlags.add(cmd)
}

func (a *App) report(ctx context.Context, id string, f *reportFlags) error {
	if err := f.parse(); err != nil {
		return err
	}
	pages, err := a.reportPages(ctx, f)
	if err != nil {
		return err
	}
	state := pages.Store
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
	if f.owner != "" {
		if owners := compose.Owners(report); len(owners) == 0 {
			return fmt.Errorf("no stack in sweep %s has an owner: set ownerTag or owners in the config file, and sweep again", report.Sweep.ID)
		} else if !slices.Contains(owners, f.owner) {
			return fmt.Errorf("%q owns no stack in sweep %s, whose owners are %s", f.owner, report.Sweep.ID, wording.List(owners, 20))
		}
		report = compose.Share{Owner: f.owner}.Report(report)
	}
	if f.link {
		return a.printLink(ctx, pages, report)
	}
	return a.print(&f.output, report)
}

func (a *App) printLink(ctx context.Context, pages notify.Pages, report *drift.Report) error {
	if _, signs := pages.Store.(notify.Signer); !signs {
		return errors.New("--link needs a deployment or state in S3: for a directory, save the page with --format html")
	}
	link, err := pages.Publish(ctx, report)
	if err != nil {
		return fmt.Errorf("store the page: %w", err)
	}
	fmt.Fprintln(a.Stderr, wording.Sweep{Page: link}.Whole())
	_, err = fmt.Fprintln(a.Stdout, link.URL)
	return err
}

func (a *App) reportPages(ctx context.Context, f *reportFlags) (pages notify.Pages, err error) {
	if pages.Now = a.Clock.Now; f.local || f.state != "" {
		pages.Store, err = openState(ctx, f.state, f.loadAWS)
		return pages, err
	}
	d, err := a.findDeployment(ctx, &f.deploymentFlags)
	if errors.Is(err, deployment.ErrNotDeployed) {
		err = fmt.Errorf("%w; for the report of a scan, pass --local or --state", err)
	}
	if err == nil {
		pages.Store, pages.Address, pages.Life = d.Store, d.LinkAddress, d.LinkLife
	}
	return pages, err
}
