package handler_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

func deployed(t *testing.T, test func(*testing.T, *rehearsal.StandIn)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		estate, _ := rehearsal.Shape{Accounts: 1, Regions: 1, Stacks: 3, StackSets: 1, Drifted: 1, Fastest: time.Second, Slowest: time.Second}.Build()
		test(t, &rehearsal.StandIn{Server: sim.New(estate, sim.Options{}), Env: map[string]string{}})
	})
}

func TestTheTriggerNamesExecutionsAfterTheScheduledTime(t *testing.T) {
	var started []string
	h := handler.Handler{Log: slog.New(slog.DiscardHandler), StartExecution: func(_ context.Context, name, input string) error {
		started = append(started, name+" "+input)
		return nil
	}}
	for _, text := range []string{
		`{"scheduledTime":"2026-01-31T03:00:00+01:00"}`, `{"detail-type":"Scheduled Event","time":"2026-01-31T02:00:00Z"}`,
		`{"stacks":["web"]}`, `{"stacks":["web"]}`, `{"scheduledTime":"<aws.scheduler.scheduled-time>"}`,
	} {
		var event handler.TriggerEvent
		if err := json.Unmarshal([]byte(text), &event); err != nil {
			t.Fatal(err)
		}
		if _, err := h.Trigger(context.Background(), event); (err != nil) != strings.Contains(text, "<") {
			t.Errorf("%s: %v", text, err)
		}
	}
	if len(started) != 4 || started[0] != "20260131T020000Z {}" || started[1] != started[0] || started[2] == started[3] || !strings.HasSuffix(started[2], `{"stacks":["web"]}`) {
		t.Errorf("started %q", started)
	}
}

func TestTheDeployedConfig(t *testing.T) {
	const scope = "scope:\n  stacks: ['app-*']\n  exclude: [app-2]\n"
	for name, test := range map[string]struct {
		file                 string
		findings, suppressed int
		warned               bool
	}{
		"valid":                         {scope + "ignore:\n  - {stack: app-0, reason: known}\n", 1, 1, false},
		"bad, so no ignore rule counts": {scope + "ignore:\n  - {stack: app-0, reason: known}\n  - {stack: app-1}\n", 2, 0, true},
		"not YAML at all":               {"\x00{", 4, 0, true},
	} {
		deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
			ctx := context.Background()
			_, _ = d.Store().Put(ctx, sweep.ConfigKey, []byte(test.file), store.Any)
			_, sweepErr := d.Sweep("nightly")
			report, err := sweep.LoadReport(ctx, d.Store(), "nightly")
			if err = errors.Join(sweepErr, err); err != nil {
				t.Fatal(err)
			}
			warned := strings.Contains(d.Server.Published()[0].For("email"), "without its ignore rules")
			if report.Counts.Findings != test.findings || report.Counts.Suppressed != test.suppressed || warned != test.warned {
				t.Errorf("%s: %+v, warned %v", name, report.Counts, warned)
			}
		})
	}
}

func TestBadParametersFailTheSweepAtOnceAndSaySo(t *testing.T) {
	for name, value := range map[string]string{"REGIONS": "narnia", "SKIP_CHECKS": "everything", "DEADLINE_MINUTES": "soon", "STACKS": "no-such-*"} {
		deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
			d.Env[name] = value
			bill, err := d.Sweep("nightly")
			// The state machine knows the error by this name.
			if fmt.Sprintf("%T", err) != "*sweep.ScopeError" || bill.Invocations != 2 || !strings.Contains(d.Server.Published()[0].For("email"), value) {
				t.Errorf("%s: %T %v after %d invocations", name, err, err, bill.Invocations)
			}
		})
	}
}

func TestAnUnchangedEstatePublishesOnce(t *testing.T) {
	deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
		for _, id := range []string{"first", "first", "second"} {
			if _, err := d.Sweep(id); err != nil {
				t.Fatal(err)
			}
			time.Sleep(24 * time.Hour)
		}
		if published := d.Server.Published(); len(published) != 1 {
			t.Errorf("%d messages", len(published))
		}
	})
}

func TestTheHeartbeatCountsFromDeploymentAndThenFromTheLastWholeSweep(t *testing.T) {
	deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
		var hours []int
		beat := func(after time.Duration) {
			time.Sleep(after)
			var log bytes.Buffer
			h := d.Handler(d.Server)
			h.Log = slog.New(slog.NewJSONHandler(&log, nil))
			var line struct {
				AWS struct {
					CloudWatchMetrics []struct{ Metrics []struct{ Name string } }
				} `json:"_aws"`
				Deployment          string
				HoursSinceLastSweep float64
			}
			if _, err := h.Watch(context.Background(), handler.WatchdogEvent{}); err != nil || json.Unmarshal(log.Bytes(), &line) != nil ||
				line.Deployment != "driftsweep" || line.AWS.CloudWatchMetrics[0].Metrics[0].Name != "HoursSinceLastSweep" {
				t.Fatalf("%v: %s", err, &log)
			}
			hours = append(hours, int(line.HoursSinceLastSweep))
		}
		beat(0)
		beat(31 * time.Hour)
		if _, err := d.Sweep("nightly"); err != nil {
			t.Fatal(err)
		}
		beat(5 * time.Hour)

		// A sweep of one stack says nothing about the others.
		request := handler.PlanEvent{Sweep: "narrow", Request: sweep.Request{Stacks: []string{"app-0"}}}
		if _, err := d.Handler(d.Server).Plan(context.Background(), request); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Sweep("narrow"); err != nil {
			t.Fatal(err)
		}
		beat(time.Hour)
		if want := []int{0, 31, 5, 6}; !slices.Equal(hours, want) {
			t.Errorf("hours are %v, want %v", hours, want)
		}
	})
}
