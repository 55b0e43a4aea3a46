package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/config"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/textfile"
)

type ignoreFlags struct {
	deploymentFlags
	reason, until, config, state, report string
	deployedOnly                         bool
}

func (a *App) ignoreCommand() *cobra.Command {
	var f ignoreFlags
	cmd := &cobra.Command{
		Use:   "ignore ID --reason TEXT",
		Short: "Add a rule that sets one finding or group aside",
		Long: `Append a narrowly scoped ignore rule to driftsweep.yaml, keeping its comments.
The id is looked up in your recent scans, and then in the deployed sweeper's reports.`,
		Example: `  driftsweep ignore f-0123456789abcdef --reason "Load test, ticket 4711" --until 2027-03-31`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.deployedOnly = cmd.Flags().Changed("deployment")
			return a.ignore(cmd.Context(), strings.TrimSpace(args[0]), &f)
		},
	}
	cmd.Flags().StringVar(&f.reason, "reason", "", "why this is acceptable (required)")
	cmd.Flags().StringVar(&f.until, "until", "", "last day on which the rule applies, as `YYYY-MM-DD`")
	cmd.Flags().StringVar(&f.state, "state", "", "look the id up only in `DIR` or s3://BUCKET/PREFIX")
	cmd.Flags().StringVar(&f.report, "report", "", "look the id up only in this JSON report `FILE`, such as one from inspect")
	addConfigFlag(cmd, &f.config)
	f.add(cmd)
	return cmd
}

func (f *ignoreFlags) check(now time.Time) error {
	if strings.Trim(f.reason, " \t.…") == "" {
		return errors.New("say why with --reason, so that the next person knows whether the rule still holds")
	}
	if f.until == "" {
		return nil
	}
	if _, err := time.Parse(time.DateOnly, f.until); err != nil {
		return fmt.Errorf("--until: %q is not a date like %s", f.until, now.Format(time.DateOnly))
	}
	if f.until < now.Format(time.DateOnly) {
		return fmt.Errorf("--until: %s is in the past", f.until)
	}
	return nil
}

func (a *App) ignore(ctx context.Context, id string, f *ignoreFlags) error {
	if err := f.check(a.Clock.Now()); err != nil {
		return err
	}
	name := cmp.Or(f.config, findConfig())
	before, err := readSmallFile(name)
	if err == nil {
		_, err = a.parseConfig(name, before)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	findings, deployed, err := a.lookUp(ctx, id, f)
	if err != nil {
		return err
	}
	added := rules.Narrowest(findings, strings.TrimSpace(f.reason), f.until)
	after, err := config.AppendIgnore(before, added)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if bytes.Equal(before, after) {
		fmt.Fprintf(a.Stdout, "%s has that rule already.\n", name)
		return nil
	}
	if err := writeUserFile(name, after); err != nil {
		return err
	}
	fmt.Fprintf(a.Stdout, "Added %s for %s to %s.\n", plural(len(added), "rule"), plural(len(findings), "finding"), name)
	fmt.Fprintln(a.Stdout, "Later changes to the same properties are hidden too, unless they are more severe.")
	if deployed {
		fmt.Fprintln(a.Stdout, `Run "driftsweep config push" to apply it to the deployed sweeper.`)
	}
	return nil
}

// lookUp finds the findings that an id stands for, and reports whether they came from the deployment.
func (a *App) lookUp(ctx context.Context, id string, f *ignoreFlags) (findings []drift.Finding, deployed bool, err error) {
	missing := fmt.Errorf("no recent report has a finding or group %q", id)
	if f.report != "" {
		report, err := readReportFile(f.report)
		if err != nil {
			return nil, false, err
		}
		if findings = findingsOf(report, id); len(findings) == 0 {
			err = fmt.Errorf("%s has no finding or group %q", f.report, id)
		}
		return findings, false, err
	}
	if !f.deployedOnly {
		state, err := openState(ctx, f.state, f.loadAWS)
		if err == nil {
			findings, err = searchReports(ctx, state, id)
		}
		if err != nil || len(findings) > 0 {
			return findings, false, err
		}
		if f.state != "" {
			return nil, false, missing
		}
	}
	d, err := a.findDeployment(ctx, &f.deploymentFlags)
	if err != nil {
		return nil, false, fmt.Errorf("%w on this machine, and the deployment could not be asked: %w", missing, err)
	}
	if findings, err = searchReports(ctx, d.Store, id); err == nil && len(findings) == 0 {
		err = missing
	}
	return findings, true, err
}

func searchReports(ctx context.Context, s store.Store, id string) ([]drift.Finding, error) {
	const most = 14
	journal, err := sweep.LoadJournal(ctx, s)
	for _, entry := range slices.Backward(journal.Sweeps[max(0, len(journal.Sweeps)-most):]) {
		report, err := sweep.LoadReport(ctx, s, entry.Sweep)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if findings := findingsOf(report, id); len(findings) > 0 {
			return findings, nil
		}
	}
	return nil, err
}

func readReportFile(name string) (*drift.Report, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var report drift.Report
	text, err := textfile.Decode(data)
	if err != nil || json.Unmarshal(text, &report) != nil || report.SchemaVersion == 0 {
		return nil, fmt.Errorf("%s is not a report: save one with --format json", name)
	}
	return &report, nil
}

func findingsOf(report *drift.Report, id string) []drift.Finding {
	wanted := map[string]bool{id: true}
	for _, group := range report.Groups {
		if group.ID == id {
			for _, member := range group.Findings {
				wanted[member] = true
			}
		}
	}
	return slices.DeleteFunc(report.Findings, func(f drift.Finding) bool { return !wanted[f.ID] })
}
