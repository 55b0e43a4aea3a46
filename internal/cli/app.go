// Package cli is the command line: a file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"driftsweep/internal/clock"
)

// The exit codes.
const (
	exitClean      = 0
	exitFindings   = 1
	exitCannotRun  = 2
	exitIncomplete = 3
)

// App is one run of the command line. Results go to Stdout, and progress and errors to Stderr.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Version        string
	Clock          clock.Clock

	exitCode int
}

// Run runs a command and returns the exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "driftsweep",
		Short: "Find what was changed behind CloudFormation's back",
		Long: `driftsweep checks CloudFormation StackSets and stacks for drift, and says what changed,
how much it matters and what to do. Try "driftsweep demo", which needs no AWS account.

Exit codes: 0 nothing found, 1 findings, 2 could not run, 3 something could not be checked.`,
		Version: a.version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Check from this machine:", []*cobra.Command{a.demoCommand(), a.scanCommand(), a.recheckCommand(), a.inspectCommand()}},
		{"Work with the deployed sweeper:", []*cobra.Command{a.runCommand(), a.statusCommand(), a.reportCommand(), a.evidenceCommand(), a.stopCommand(), a.doctorCommand()}},
		{"Choose what is reported:", []*cobra.Command{a.ignoreCommand(), a.configCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.simulateCommand(), a.versionCommand())
	root.SetArgs(append([]string{}, args...))
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Otherwise a mistyped shell writes the help text into somebody's completion file.
		completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh, fish or powershell") }
	}

	a.exitCode = exitClean
	if err := root.ExecuteContext(ctx); err != nil {
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		fmt.Fprintln(a.Stderr, "driftsweep:", printable(strings.TrimSpace(withAdvice(err).Error())))
		return exitCannotRun
	}
	return a.exitCode
}

// printable keeps text from a file or an account from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func choices[T ~string](cmd *cobra.Command, flag string, values ...T) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(texts(values), cobra.ShellCompDirectiveNoFileComp))
}

func texts[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
