package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"driftsweep/internal/config"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/state/store/dirstore"
)

const defaultConfig = "driftsweep.yaml"

// findConfig names the file that applies when none is given, which people also save as .yml.
func findConfig() string {
	for _, name := range []string{defaultConfig, "driftsweep.yml"} {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return defaultConfig
}

func addConfigFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "config", "", "config `FILE` (default ./"+defaultConfig+")")
}

// readConfig reads the named file or, with no name, the default one if it is there.
func (a *App) readConfig(name string) (config.File, error) {
	path := cmp.Or(name, findConfig())
	data, err := readSmallFile(path)
	if name == "" && errors.Is(err, fs.ErrNotExist) {
		return config.File{}, nil
	}
	if err != nil {
		return config.File{}, err
	}
	if name == "" {
		fmt.Fprintln(a.Stderr, "Using ./"+path)
	}
	return a.parseConfig(path, data)
}

func (a *App) parseConfig(name string, data []byte) (config.File, error) {
	file, err := config.Parse(name, data)
	a.warn(file.Warning)
	return file, err
}

func (a *App) warn(text string) {
	if text != "" {
		fmt.Fprintln(a.Stderr, "Warning: "+printable(text))
	}
}

func readSmallFile(name string) ([]byte, error) {
	const largest = 16 << 20
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, largest+1))
	if len(data) > largest {
		return nil, fmt.Errorf("%s is over 16 MB, too large for a config file", name)
	}
	return data, err
}

// writeUserFile replaces a file in one step, keeping its mode and any link to it.
func writeUserFile(name string, data []byte) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	return dirstore.ReplaceFile(name, data, mode)
}

// lockUserFile makes other commands wait before they edit a file, until the returned function is called.
func lockUserFile(ctx context.Context, name string) (unlock func(), err error) {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	lock := flock.New(filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".lock"))
	for {
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return nil, fmt.Errorf("lock %s: %w", name, err)
		}
		// The last holder removed the lock file, so as to leave nothing behind, and this may be that one.
		held, _ := lock.Stat()
		if current, err := os.Stat(lock.Path()); err == nil && os.SameFile(held, current) {
			return func() { _, _ = os.Remove(lock.Path()), lock.Unlock() }, nil
		}
		_ = lock.Unlock()
	}
}

func (a *App) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config", Short: "Check driftsweep.yaml, and exchange it with the deployed sweeper", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: config check, config pull or config push")
		},
	}
	cmd.AddCommand(
		configSubcommand("check", "Validate the file", func(_ *cobra.Command, name string) error { return a.checkConfig(name) }),
		a.exchangeCommand("pull", "Fetch the deployed file", "overwrite local changes", (*exchange).pull),
		a.exchangeCommand("push", "Deploy the file, unless it is invalid or somebody has pushed since your pull", "overwrite what somebody else pushed", (*exchange).push),
	)
	return cmd
}

func configSubcommand(verb, short string, run func(cmd *cobra.Command, name string) error) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: verb + " [FILE]", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd, cmp.Or(append(args, name, findConfig())...))
		},
	}
	addConfigFlag(cmd, &name)
	return cmd
}

func (a *App) checkConfig(name string) error {
	file, err := a.readConfig(name)
	if err != nil {
		return err
	}
	ruleSet, err := rules.Compile(file.Rules, a.Clock.Now())
	if err != nil {
		return err
	}
	fmt.Fprintf(a.Stdout, "%s is valid: %s, %s, %s.\n", name,
		plural(len(file.Rules.Ignore), "ignore rule"), plural(len(file.Rules.Severity), "severity override"), plural(len(file.Rules.Presets), "preset"))
	for _, note := range ruleSet.Notes(false) {
		fmt.Fprintln(a.Stdout, printable(note.Text))
	}
	for _, warning := range ruleSet.Loose() {
		fmt.Fprintln(a.Stdout, printable(warning))
	}
	return nil
}
