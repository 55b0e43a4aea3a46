package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cli/doctor"
	"driftsweep/internal/cloud/awscloud"
)

type doctorFlags struct {
	deploymentFlags
	format tableFormat
	config string
	notify bool
}

func (a *App) doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check credentials, permissions and the deployment, and say how to mend them",
		Long:  "Check what a sweep needs, without side effects. It exits 1 if a check fails.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			results := a.diagnose(cmd.Context(), &f, cmd.Flags().Changed("deployment") || f.notify)
			if slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Status == doctor.Failed }) {
				a.exitCode = exitFindings
			}
			if f.format == "json" {
				return a.printJSON(results)
			}
			for _, r := range results {
				fmt.Fprintf(a.Stdout, "%-7s  %s: %s\n", r.Status, r.Check, printable(strings.ReplaceAll(r.Detail, "\n", "\n         ")))
				if r.Fix != "" {
					fmt.Fprintf(a.Stdout, "         Fix: %s\n", r.Fix)
				}
			}
			return nil
		},
	}
	f.add(cmd)
	f.format.add(cmd)
	addConfigFlag(cmd, &f.config)
	cmd.Flags().BoolVar(&f.notify, "notify", false, "also send a test message to every destination")
	return cmd
}

func (a *App) diagnose(ctx context.Context, f *doctorFlags, needsDeployment bool) (results []doctor.Result) {
	add := func(check string, status doctor.Status, detail, fix string) {
		results = append(results, doctor.Result{Check: check, Status: status, Detail: detail, Fix: fix})
	}
	file, err := a.readConfig(f.config)
	if err != nil {
		add("local config", doctor.Failed, err.Error(), `Mend the file, and confirm with "driftsweep config check".`)
	}
	d := doctor.Doctor{Now: a.Clock.Now(), Scope: file.Scope, Notify: f.notify}
	cfg, err := f.loadAWS(ctx)
	if err == nil {
		d.Cloud, d.Region = awscloud.New(cfg, file.Scope.Role, a.Clock), cfg.Region
		d.Account, err = d.Cloud.Account(ctx)
	}
	if err != nil {
		add("credentials", doctor.Failed, err.Error(), "Sign in, and choose the account and Region with --profile and --region.")
		return results
	}
	add("credentials", doctor.OK, "account "+d.Account+" in "+d.Region, "")

	switch found, err := deployment.Find(ctx, cfg, a.Clock, f.name); {
	case err == nil:
		d.Deployment, d.Cloud, d.Scope = found, found.Cloud, found.Accounts()
		add("deployment", doctor.OK, "the stack "+found.Name, "")
	case errors.Is(err, deployment.ErrNotDeployed) && !needsDeployment:
		add("deployment", doctor.Warning, "there is no stack "+f.name+" in "+cfg.Region,
			"None is needed for scan. Otherwise name it with --deployment and --region, or deploy it with sam deploy.")
	default:
		add("deployment", doctor.Failed, err.Error(), "Check --deployment and --region, and that you may call cloudformation:DescribeStacks.")
	}
	return append(results, d.Run(ctx)...)
}
