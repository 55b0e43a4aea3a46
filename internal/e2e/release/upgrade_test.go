package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/sweep"
)

// upgraded is a copy of the frozen state, beside the estate that it was made from.
type upgraded struct {
	*testing.T
	store.Store
	server *sim.Server
	// writes is how many more succeed; a negative number is no limit.
	writes atomic.Int64
	nights int
}

func inUpgraded(t *testing.T, test func(u *upgraded)) {
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS(frozen)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		sampled := time.Date(2026, 12, 25, 11, 9, 17, 0, time.UTC)
		time.Sleep(time.Until(sampled.Add(time.Hour)))
		u := &upgraded{T: t, Store: dirstore.New(directory), server: sim.New(demo.Estate(sampled), sim.Options{})}
		u.writes.Store(-1)
		test(u)
	})
}

func (u *upgraded) Put(ctx context.Context, key string, data []byte, replaces store.Version) (store.Version, error) {
	if strings.HasPrefix(key, "state/findings") && u.writes.Load() >= 0 && u.writes.Add(-1) < 0 {
		u.writes.Store(0)
		return store.Absent, errors.New("no space left on device")
	}
	return u.Store.Put(ctx, key, data, replaces)
}

// sweep publishes to the topic, with the checks that the sample was made with unless others are named as skipped.
func (u *upgraded) sweep(rules drift.Rules, skip ...drift.Check) (*drift.Report, error) {
	u.nights++
	provider := awscloud.New(u.server.Config(demo.Region), "", clock.Clock{})
	topic, _ := provider.Topic(demo.Topic)
	engine := sweep.Engine{
		Cloud: provider, Store: store.WithScratch(u, sweep.WorkPrefix), Destinations: notify.Destinations(notify.Setup{Topic: demo.Topic, Publish: topic.Publish}),
	}
	report, err := engine.Run(u.Context(), fmt.Sprint("night-", u.nights), sweep.Settings{
		Region: demo.Region, Scope: drift.Scope{Org: true, Regions: []string{demo.Region, "eu-west-1"}}, Rules: rules, SkipChecks: skip,
	})
	if err != nil {
		return report, err
	}
	return report, engine.Announce(u.Context(), report)
}

var addedSince = []drift.Check{drift.Check(drift.UndeclaredAccess), drift.Check(drift.UndeclaredChange)}

func (u *upgraded) sampleReport() *drift.Report {
	report, err := sweep.LoadReport(u.Context(), u, "20261225T110917Z-vk545l")
	if err != nil {
		u.Fatal(err)
	}
	return report
}

func (u *upgraded) wantNoNews() {
	u.Helper()
	ages := func(r *drift.Report) map[string]time.Time {
		firstSeen := map[string]time.Time{}
		for _, f := range r.Findings {
			firstSeen[f.ID] = f.FirstSeen
		}
		return firstSeen
	}
	for range 2 {
		report, err := u.sweep(drift.Rules{}, addedSince...)
		if err != nil {
			u.Fatal(err)
		}
		if diff := cmp.Diff(ages(u.sampleReport()), ages(report)); diff != "" {
			u.Errorf("findings (-sample +now):\n%s", diff)
		}
		if c := report.Counts; c.Known != c.Findings || c.Resolved > 0 || len(u.server.Published()) > 0 {
			u.Errorf("counts %+v, occasions %v, notes %v", c, report.Sweep.Occasions, report.Notes)
		}
	}
}

// Ids and fingerprints are part of the format: if either changed, an upgrade would announce everything again.
func TestAnUpgradeTellsNothingAgain(t *testing.T) {
	inUpgraded(t, func(u *upgraded) {
		u.wantNoNews()
		if _, _, err := store.Load[struct{}](u.Context(), u, state.IndexKey); !store.IsUnreadable(err) {
			t.Errorf("the earlier release would take the index for an empty record: %v", err)
		}
	})
}

func TestAnInterruptedMigrationLosesNothing(t *testing.T) {
	for writes := range int64(8) {
		inUpgraded(t, func(u *upgraded) {
			u.writes.Store(writes)
			if report, err := u.sweep(drift.Rules{}, addedSince...); err == nil || report.Counts.New > 0 {
				t.Fatalf("after %d writes: %v, %+v", writes, err, report.Counts)
			}
			u.writes.Store(-1)
			u.wantNoNews()
		})
	}
}

func TestRulesThatNameVersionOneFingerprintsStillMatch(t *testing.T) {
	inUpgraded(t, func(u *upgraded) {
		var rules drift.Rules
		left := 0
		for _, f := range u.sampleReport().Findings {
			for _, d := range f.Differences {
				rules.Ignore = append(rules.Ignore, drift.IgnoreRule{Match: drift.Match{Fingerprint: []string{d.Fingerprint}}, Reason: "accepted"})
			}
			if len(f.Differences) == 0 {
				left++
			}
		}
		if report, err := u.sweep(rules, addedSince...); err != nil || report.Counts.Findings != left || len(rules.Ignore) < 8 {
			t.Errorf("%v: %d rules left %+v", err, len(rules.Ignore), report.Findings)
		}
	})
}

func TestTheMigratedRecordHoldsEveryOpenFinding(t *testing.T) {
	inUpgraded(t, func(u *upgraded) {
		open := func() (*state.Record, error) { return state.Open(u.Context(), u, func(*drift.Finding) {}) }
		record, err := open()
		if err == nil {
			_, err = record.Observe(u.Context(), state.Observation{})
		}
		if err == nil {
			record, err = open()
		}
		if err != nil || record.LoadAll(u.Context()) != nil {
			t.Fatal(err)
		}
		var sample struct {
			Data struct {
				Findings map[string]struct{ Finding drift.Finding }
			}
		}
		data, _, _ := dirstore.New(frozen).Get(u.Context(), state.IndexKey)
		if err := json.Unmarshal(data, &sample); err != nil {
			t.Fatal(err)
		}
		want, got := map[string]drift.Finding{}, map[string]drift.Finding{}
		for id, entry := range sample.Data.Findings {
			if entry.Finding.Rechecked = false; entry.Finding.ResolvedAt.IsZero() {
				want[id] = entry.Finding
			}
		}
		for _, f := range record.OpenFindings() {
			got[f.ID] = f
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
			t.Errorf("(-sample +migrated):\n%s", diff)
		}
	})
}
