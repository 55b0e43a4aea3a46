package cli

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/check/index"
	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/report/format"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/sweep/event"
)

const (
	demoSpeed     = 40
	earlierNights = 3
)

type demoFlags struct {
	output
	config, state string
}

func (a *App) demoCommand() *cobra.Command {
	var f demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Sweep a built-in simulated organization; needs no AWS account",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), &f) },
	}
	f.add(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "apply the rules of this `FILE`")
	cmd.Flags().StringVar(&f.state, "state", "", "keep findings and reports in `DIR`, to try report and ignore on them")
	return cmd
}

func (a *App) demo(ctx context.Context, f *demoFlags) (err error) {
	var (
		file  config.File
		state store.Store = &store.Memory{}
	)
	if err = f.parse(); err == nil && f.config != "" {
		file, err = a.readConfig(f.config)
	}
	if err == nil && strings.Contains(f.state, "://") {
		err = fmt.Errorf("--state %s: the demo never calls AWS, so name a directory", f.state)
	} else if err == nil && f.state != "" {
		state, err = openState(ctx, f.state, nil)
	}
	if err != nil {
		return err
	}
	journal, err := sweep.LoadJournal(ctx, state)
	if err != nil {
		return err
	}
	settings := sweep.Settings{
		Region: demo.Region, Scope: drift.Scope{Org: true, Regions: []string{demo.Region, "eu-west-1"}},
		Rules: file.Rules, SkipChecks: file.SkipChecks, AttributionTime: time.Hour, Ownership: file.Ownership,
	}
	now := a.Clock.Now()
	var current atomic.Pointer[clock.Clock]
	server := sim.New(demo.Earlier(now), sim.Options{Now: func() time.Time {
		if clk := current.Load(); clk != nil {
			return clk.Now()
		}
		return now
	}})
	engineAt := func(start time.Time, speed float64) *sweep.Engine {
		clk := clock.Fast(start, speed)
		current.Store(&clk)
		return &sweep.Engine{Cloud: awscloud.New(server.Config(demo.Region), "", clk), Store: store.WithScratch(state, sweep.WorkPrefix), Clock: clk}
	}

	fmt.Fprintln(a.Stderr, "Sweeping a simulated organization on a fast clock. Nothing calls AWS.")
	// Earlier sweeps give tonight's something to call known, changed and resolved.
	for night := earlierNights; night > 0 && len(journal.Sweeps) == 0; night-- {
		start := now.AddDate(0, 0, -night)
		engine := engineAt(start, 5*demoSpeed)
		engine.Page, engine.Destinations = format.Page, []sweep.Destination{terminal(new(error))}
		report, err := engine.Run(ctx, sweep.ScheduledID(start), settings)
		if err == nil {
			err = engine.Announce(ctx, report)
		}
		if err != nil {
			return err
		}
	}
	server.Edit(func(e *sim.Estate) { demo.Today(e, now) })
	if n := len(journal.Sweeps); n > 0 && journal.Sweeps[n-1].FinishedAt.After(now) {
		// The last demo's fast clock ran ahead of the real one.
		now = journal.Sweeps[n-1].FinishedAt
	}
	engine := engineAt(now, demoSpeed)
	if _, err = a.sweep(ctx, engine, settings, &f.output, notify.Setup{}); err != nil || f.formatName != "text" || !settings.SkipChecks.On(index.Name) {
		return err
	}
	return a.demoRecheck(ctx, server, engine, settings, output{format: f.format, verbose: f.verbose})
}

// demoRecheck shows a change that is heard of before the next sweep. It leaves no trace in the state, whose latest report must stay whole.
func (a *App) demoRecheck(ctx context.Context, server *sim.Server, engine *sweep.Engine, settings sweep.Settings, o output) error {
	var text string
	server.Edit(func(e *sim.Estate) { text = demo.Morning(e, engine.Clock.Now()) })
	happened, err := event.Parse([]byte(text))
	if err != nil {
		return err
	}
	fmt.Fprint(a.Stdout, "\n== Later that day ==\n\nSomebody makes a bucket public by hand. CloudTrail's event starts a recheck of that one bucket:\n\n")
	engine.Store = sweep.ReadOnly(engine.Store)
	_, err = a.recheckAndTell(ctx, engine, settings, sweep.Hints{Events: []event.Event{happened}}, &o, notify.Setup{})
	return err
}
