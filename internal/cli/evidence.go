package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/progress"
	"driftsweep/internal/config"
	"driftsweep/internal/report/evidence"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

type evidenceFlags struct {
	reportFlags
	from, to, as, config string
}

func (a *App) evidenceCommand() *cobra.Command {
	var f evidenceFlags
	cmd := &cobra.Command{
		Use:   "evidence --from DATE --to DATE",
		Short: "Join a period's stored reports into evidence for an audit",
		Long: `Write each account's coverage and gaps, every finding and how it ended, times to fix, and every exception.
Dates are days in UTC, and both are included.`,
		Example: "  driftsweep evidence --from 2026-07-01 --to 2026-09-30 > q3.html",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.evidence(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.from, "from", "", "the period's first day, as `YYYY-MM-DD`")
	flags.StringVar(&f.to, "to", "", "its last day, as `YYYY-MM-DD`")
	flags.StringVar(&f.as, "format", evidence.Formats()[0], "output `FORMAT`: "+strings.Join(evidence.Formats(), ", "))
	flags.StringVar(&f.config, "config", "", "take the targets for fixing from this `FILE` (default: the deployed one, or with --state ./"+defaultConfig+")")
	f.addSource(cmd)
	choices(cmd, "format", evidence.Formats()...)
	return cmd
}

func (f *evidenceFlags) request(now time.Time) (r evidence.Request, err error) {
	const longestYears = 10
	if f.as = strings.ToLower(strings.TrimSpace(f.as)); !slices.Contains(evidence.Formats(), f.as) {
		return r, fmt.Errorf("--format: %q is not a format of evidence: use html, csv or json", f.as)
	}
	today := now.UTC().Format(time.DateOnly)
	if r.From, err = time.Parse(time.DateOnly, strings.TrimSpace(f.from)); err != nil {
		return r, fmt.Errorf("--from: %q is not a date like %s", f.from, today)
	}
	if r.To, err = time.Parse(time.DateOnly, strings.TrimSpace(f.to)); err != nil {
		return r, fmt.Errorf("--to: %q is not a date like %s", f.to, today)
	}
	switch r.Now = now; {
	case r.To.Before(r.From):
		err = fmt.Errorf("--to %s is before --from %s", f.to, f.from)
	case r.From.After(now):
		err = fmt.Errorf("--from %s is in the future: today is %s in UTC", f.from, today)
	case r.To.After(r.From.AddDate(longestYears, 0, 0)) && now.After(r.From.AddDate(longestYears, 0, 0)):
		err = fmt.Errorf("the period is longer than %d years: check --from", longestYears)
	}
	return r, err
}

func (a *App) evidence(ctx context.Context, f *evidenceFlags) error {
	request, err := f.request(a.Clock.Now())
	if err != nil {
		return err
	}
	pages, err := a.reportPages(ctx, &f.reportFlags)
	if err != nil {
		return err
	}
	file, err := a.evidenceConfig(ctx, f, pages.Store)
	if err != nil {
		return err
	}
	counter := progress.NewCounter(a.Stderr, isTerminal(a.Stderr), "reports")
	request.FixWithinDays, request.Progress = file.FixWithinDays, counter.Update
	e, err := evidence.Read(ctx, pages.Store, request)
	if counter.Close(); err != nil {
		return err
	}
	for _, caveat := range e.Caveats() {
		a.warn("there is no evidence for " + caveat)
	}
	return e.Write(a.Stdout, f.as)
}

func (a *App) evidenceConfig(ctx context.Context, f *evidenceFlags, s store.Store) (config.File, error) {
	if f.config != "" || f.local || f.state != "" {
		return a.readConfig(f.config)
	}
	file, notes, err := sweep.DeployedConfig(ctx, s)
	if len(notes) > 0 {
		a.warn(`the deployed config file has a fault, so its targets for fixing may be missing: see "driftsweep doctor"`)
	}
	return file, err
}
