package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// exchange is a local config file beside the deployed one. A hidden file next to the local one holds
// a hash of what was last pulled or pushed, which tells who has changed what since.
type exchange struct {
	app           *App
	store         store.Store
	ownerTopic    *awscloud.Topic
	name          string
	force         bool
	local, remote []byte
	localErr      error
	version       store.Version
}

func (a *App) exchangeCommand(verb, short, forceHelp string, run func(*exchange, context.Context) (string, error)) *cobra.Command {
	var (
		where deploymentFlags
		x     exchange
	)
	cmd := configSubcommand(verb, short, func(cmd *cobra.Command, name string) error {
		ctx := cmd.Context()
		x.app, x.name = a, name
		if x.local, x.localErr = readSmallFile(name); x.localErr != nil && !errors.Is(x.localErr, fs.ErrNotExist) {
			return x.localErr
		}
		d, err := a.findDeployment(ctx, &where)
		if err != nil {
			return err
		}
		x.store, x.ownerTopic = d.Store, d.OwnerTopic
		if x.remote, x.version, err = d.Store.Get(ctx, sweep.ConfigKey); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		result, err := run(&x, ctx)
		if err == nil {
			fmt.Fprintln(a.Stdout, result)
		}
		return err
	})
	where.add(cmd)
	cmd.Flags().BoolVar(&x.force, "force", false, forceHelp)
	return cmd
}

func (x *exchange) baseFile() string {
	return filepath.Join(filepath.Dir(x.name), "."+filepath.Base(x.name)+".base")
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (x *exchange) isBase(data []byte) bool {
	base, err := os.ReadFile(x.baseFile())
	return err == nil && strings.TrimSpace(string(base)) == digest(data)
}

func (x *exchange) setBase(data []byte) error {
	return writeUserFile(x.baseFile(), []byte(digest(data)+"\n"))
}

func (x *exchange) pull(ctx context.Context) (string, error) {
	unlock, err := lockUserFile(ctx, x.name)
	if err != nil {
		return "", err
	}
	defer unlock()
	// A rule may have been added while the deployment was asked.
	x.local, x.localErr = readSmallFile(x.name)
	switch {
	case x.version == store.Absent:
		return "The deployment has no config file yet, so there is nothing to pull.", nil
	case x.localErr == nil && !x.force && !bytes.Equal(x.local, x.remote) && !x.isBase(x.local):
		return "", fmt.Errorf("%s has changes that are not deployed: push them, pull to another file, or pass --force to lose them", x.name)
	}
	if err := writeUserFile(x.name, x.remote); err != nil {
		return "", err
	}
	return "Pulled " + x.name + ".", x.setBase(x.remote)
}

func (x *exchange) push(ctx context.Context) (string, error) {
	if x.localErr != nil {
		return "", x.localErr
	}
	file, err := x.app.parseConfig(x.name, x.local)
	if err != nil {
		return "", fmt.Errorf("nothing was pushed: %w", err)
	}
	stale := fmt.Errorf("%s is not based on the deployed file, so nothing was pushed: move it aside, "+
		`run "driftsweep config pull" and make your changes again, or pass --force to overwrite`, x.name)
	switch {
	case x.version != store.Absent && bytes.Equal(x.local, x.remote):
		return "The deployed file is the same already.", x.setBase(x.local)
	case x.version != store.Absent && !x.force && !x.isBase(x.remote):
		return "", stale
	}
	if _, err := x.store.Put(ctx, sweep.ConfigKey, x.local, x.version); errors.Is(err, store.ErrConflict) {
		return "", stale
	} else if err != nil {
		return "", err
	}
	return "Pushed " + x.name + ". It applies from the next sweep." + x.subscribe(ctx, file.Ownership.Owners), x.setBase(x.local)
}

// subscribe does now what the next sweep would, so that people can confirm before it has news for them.
func (x *exchange) subscribe(ctx context.Context, owners []drift.Owner) string {
	if x.ownerTopic == nil || len(owners) == 0 {
		return ""
	}
	switch unconfirmed, err := notify.Subscribe(ctx, x.ownerTopic, owners); {
	case err != nil:
		return "\nThat sweep will also update the owners' email subscriptions, since this command could not " + printable(err.Error())
	case len(unconfirmed) > 0:
		return "\nSNS has asked these addresses to confirm, and they get nothing until they do: " + printable(strings.Join(unconfirmed, ", "))
	}
	return ""
}
