package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"driftsweep/internal/cfn/saved"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/report/compose"
)

func (a *App) inspectCommand() *cobra.Command {
	var (
		o          output
		configFile string
	)
	cmd := &cobra.Command{
		Use:   "inspect FILE|-",
		Short: "Judge saved AWS CLI drift output, offline",
		Long: `Judge the JSON or YAML output of aws cloudformation describe-stack-resource-drifts,
detect-stack-resource-drift or list-stack-instance-resource-drifts. It needs no credentials and keeps no state.`,
		Example: "  aws cloudformation describe-stack-resource-drifts --stack-name web | driftsweep inspect -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file to inspect, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inspect(cmd.Context(), args[0], configFile, &o)
		},
	}
	o.addFailOn(cmd)
	addConfigFlag(cmd, &configFile)
	return cmd
}

func (a *App) inspect(ctx context.Context, name, configFile string, o *output) error {
	if err := o.parse(); err != nil {
		return err
	}
	file, err := a.readConfig(configFile)
	if err != nil {
		return err
	}
	ruleSet, err := rules.Compile(file.Rules, a.Clock.Now())
	if err != nil {
		return err
	}
	// Reading a pipe cannot be interrupted, so Ctrl-C leaves it behind.
	var input saved.Output
	read := make(chan error, 1)
	go func() {
		var err error
		input, err = a.readSaved(name)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-read:
		if err != nil {
			return err
		}
	}
	a.warn(input.Warning)
	report := compose.Saved(input.Resources, input.Unfinished, ruleSet, a.Clock.Now())
	a.exitCode = o.exitCode(report)
	return a.print(o, report)
}

func (a *App) readSaved(name string) (saved.Output, error) {
	source := a.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return saved.Output{}, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	input, err := saved.ReadAll(source)
	if err != nil {
		return input, fmt.Errorf("%s: %w", name, err)
	}
	return input, nil
}
