package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/cli/progress"
	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
)

// sweepStatus is one row of the status command.
type sweepStatus struct {
	Sweep     string    `json:"sweep"`
	StartedAt time.Time `json:"startedAt"`
	// Execution is running, succeeded, failed, timed_out or aborted.
	Execution string        `json:"execution"`
	Status    drift.Verdict `json:"status,omitempty"`
	Counts    *drift.Counts `json:"counts,omitempty"`
	Detail    string        `json:"detail"`
}

func (a *App) statusCommand() *cobra.Command {
	var (
		where  deploymentFlags
		format tableFormat
	)
	cmd := &cobra.Command{
		Use: "status", Short: "Show running and recent sweeps", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rows, err := a.recentSweeps(cmd.Context(), &where)
			switch {
			case err != nil:
				return err
			case format == "json":
				return a.printJSON(rows)
			case len(rows) == 0:
				fmt.Fprintln(a.Stdout, `No sweep has run yet. Start one with "driftsweep run".`)
				return nil
			}
			table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "SWEEP\tSTARTED (UTC)\tRESULT\tDETAIL")
			for _, row := range rows {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable(row.Sweep), row.StartedAt.Format("2006-01-02 15:04"),
					cmp.Or(string(row.Status), row.Execution), printable(strings.Join(strings.Fields(row.Detail), " ")))
			}
			return table.Flush()
		},
	}
	where.add(cmd)
	format.add(cmd)
	return cmd
}

func (a *App) recentSweeps(ctx context.Context, where *deploymentFlags) ([]sweepStatus, error) {
	d, err := a.findDeployment(ctx, where)
	if err != nil {
		return nil, err
	}
	executions, err := d.StateMachine.Recent(ctx, 10, false)
	if err != nil {
		return nil, fmt.Errorf("list sweeps: %w", err)
	}
	journal, err := sweep.LoadJournal(ctx, d.Store)
	if err != nil {
		return nil, err
	}
	engine, rows := sweep.Engine{Store: d.Store}, []sweepStatus{}
	for _, execution := range executions {
		row := sweepStatus{Sweep: execution.Name, StartedAt: execution.StartedAt.UTC(), Execution: strings.ToLower(execution.Status)}
		switch execution.Status {
		case "RUNNING":
			batches, err := engine.Progress(ctx, execution.Name)
			if err != nil {
				return nil, err
			}
			var tally progress.Tally
			for _, batch := range batches {
				tally.Add(batch)
			}
			row.Detail = tally.String()
		case "SUCCEEDED":
			row.addResult(journal)
		default:
			row.Detail = engine.Failure(ctx, execution.Name)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *sweepStatus) addResult(journal sweep.Journal) {
	for _, entry := range journal.Sweeps {
		if c := entry.Counts; entry.Sweep == s.Sweep {
			s.Status, s.Counts = entry.Status, &c
			s.Detail = fmt.Sprintf("%s (%d new, %d changed) in %s, %d not fully checked",
				plural(c.Findings, "finding"), c.New, c.Changed, plural(c.Targets, "target"), c.Incomplete)
		}
	}
}
