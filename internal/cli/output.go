package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cfn/source"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
)

// failNever is the --fail-on that no finding reaches.
const failNever = "none"

// output is how a report is printed and, for commands that add --fail-on, judged.
type output struct {
	formatName, failOnName string
	verbose, onlyNew       bool
	saveArgs, templateArgs []string

	format    format.Format
	failOn    drift.Severity
	saves     map[string]format.Format
	templates source.Templates
}

func (o *output) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.formatName, "format", "text", "report `FORMAT`: "+strings.Join(format.Formats(), ", "))
	flags.StringArrayVar(&o.saveArgs, "save", nil, "also write the report to a file, as `FORMAT=FILE` (repeatable)")
	flags.StringArrayVar(&o.templateArgs, "template", nil, "point SARIF results into this template, as `[STACK=]FILE` (repeatable)")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "also print every next step, and what was suppressed, skipped or not covered")
	choices(cmd, "format", format.Formats()...)
	o.failOnName = string(drift.Low)
}

func (o *output) addFailOn(cmd *cobra.Command) {
	o.add(cmd)
	cmd.Flags().StringVar(&o.failOnName, "fail-on", string(drift.Low), "exit 1 for findings of this `SEVERITY` or worse: critical, high, medium, low, or none")
	choices(cmd, "fail-on", append(drift.Severities(), failNever)...)
}

func (o *output) parse() (err error) {
	if o.format, err = format.ParseFormat(o.formatName); err != nil {
		return fmt.Errorf("--format: %w", err)
	}
	if strings.EqualFold(strings.TrimSpace(o.failOnName), failNever) {
		o.failOn = failNever
	} else if o.failOn, err = drift.ParseSeverity(o.failOnName); err != nil {
		return fmt.Errorf("--fail-on: %w, or none", err)
	}
	o.saves, o.templates = map[string]format.Format{}, source.Templates{}
	for _, arg := range o.saveArgs {
		name, file, _ := strings.Cut(arg, "=")
		if file == "" || o.saves[file] != "" {
			return fmt.Errorf("--save %s: give a format and a file of its own, as in sarif=drift.sarif", arg)
		}
		if o.saves[file], err = format.ParseFormat(name); err == nil {
			_, err = os.Stat(filepath.Dir(file))
		}
		if err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	for _, arg := range o.templateArgs {
		stack, file, named := strings.Cut(arg, "=")
		if !named {
			stack, file = "", arg
		}
		if err := o.templates.Add(drift.Place{Stack: stack}, file); err != nil {
			return fmt.Errorf("--template: %w", err)
		}
	}
	return nil
}

func (a *App) print(o *output, report *drift.Report) error {
	options := format.Options{Verbose: o.verbose, Locate: o.templates.Locate}
	var errs []error
	for name, as := range o.saves {
		file, err := os.Create(name)
		if err == nil {
			err = cmp.Or(format.Write(file, as, report, options), file.Close())
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--save: %w", err))
		}
	}
	options.Color = isTerminal(a.Stdout) && os.Getenv("NO_COLOR") == ""
	if err := format.Write(a.Stdout, o.format, report, options); err != nil {
		errs = append(errs, fmt.Errorf("print the report: %w", err))
	}
	return errors.Join(errs...)
}

func (o *output) fails(f drift.Finding) bool {
	return o.failOn != failNever && f.Severity.Rank() >= o.failOn.Rank() && (!o.onlyNew || f.State != drift.Known)
}

func (o *output) exitCode(report *drift.Report) int {
	switch {
	case slices.ContainsFunc(report.Findings, o.fails):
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
