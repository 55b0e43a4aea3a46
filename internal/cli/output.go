package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
)

// output is how a report is printed and, for commands that add --fail-on, judged.
type output struct {
	formatName, failOnName string
	verbose                bool

	format format.Format
	failOn drift.Severity
}

func (o *output) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.formatName, "format", "text", "report `FORMAT`: "+strings.Join(format.Formats(), ", "))
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "also print every next step, and what was suppressed, skipped or not covered")
	choices(cmd, "format", format.Formats()...)
	o.failOnName = string(drift.Low)
}

func (o *output) addFailOn(cmd *cobra.Command) {
	o.add(cmd)
	cmd.Flags().StringVar(&o.failOnName, "fail-on", string(drift.Low), "exit 1 for findings of this `SEVERITY` or worse: critical, high, medium, low")
	choices(cmd, "fail-on", drift.Severities()...)
}

func (o *output) parse() (err error) {
	if o.format, err = format.ParseFormat(o.formatName); err != nil {
		return fmt.Errorf("--format: %w", err)
	}
	if o.failOn, err = drift.ParseSeverity(o.failOnName); err != nil {
		return fmt.Errorf("--fail-on: %w", err)
	}
	return nil
}

func (a *App) print(o *output, report *drift.Report) error {
	out := bufio.NewWriter(a.Stdout)
	err := format.Write(out, o.format, report, format.Options{Verbose: o.verbose, Color: isTerminal(a.Stdout) && os.Getenv("NO_COLOR") == ""})
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("print the report: %w", err)
	}
	return nil
}

func (o *output) exitCode(report *drift.Report) int {
	switch {
	case slices.ContainsFunc(report.Findings, func(f drift.Finding) bool { return f.Severity.Rank() >= o.failOn.Rank() }):
		return exitFindings
	case !report.Sweep.Complete:
		return exitIncomplete
	}
	return exitClean
}

// tableFormat is the --format of commands that print a table.
type tableFormat string

func (f *tableFormat) add(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "format", "text", "output `FORMAT`: text, json")
	choices(cmd, "format", "text", "json")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *f != "text" && *f != "json" {
			return fmt.Errorf("--format: %q is not a format: use text or json", string(*f))
		}
		return nil
	}
}

func (a *App) printJSON(value any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
