package sweep_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const (
	home   = "111122223333"
	member = "444455556666"
	third  = "777788889999"
	region = "us-east-1"
)

// world is an estate and the state that sweeps of it share, in virtual time.
type world struct {
	*testing.T
	*sim.Estate
	options  sim.Options
	settings sweep.Settings
	state    store.Memory
	serve    sync.Once
	served   *sim.Server
	sweeps   int
	to       []sweep.Destination
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(&world{T: t, Estate: &sim.Estate{Home: home}, settings: sweep.Settings{Region: region}, to: []sweep.Destination{listener(state.Terminal, nil)}})
	})
}

// underEach runs a test once for each way that AWS might behave.
func underEach(t *testing.T, behaviours map[string]sim.Unknowns, test func(w *world)) {
	t.Helper()
	for name, unknowns := range behaviours {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.options.Unknowns = unknowns
				test(w)
			})
		})
	}
}

func (w *world) server() *sim.Server {
	w.serve.Do(func() { w.served = sim.New(w.Estate, w.options) })
	return w.served
}

func (w *world) engine() *sweep.Engine {
	// The test has changed the estate between sweeps, behind the server's index.
	w.server().Edit(func(*sim.Estate) {})
	return &sweep.Engine{Cloud: awscloud.New(w.server().Config(w.settings.Region), w.settings.Scope.Role, clock.Clock{}), Store: &w.state, Destinations: w.to}
}

func (w *world) try(ctx context.Context) (*drift.Report, error) {
	w.sweeps++
	return w.engine().Run(ctx, fmt.Sprint("sweep-", w.sweeps), w.settings)
}

// unheard sweeps without announcing the report.
func (w *world) unheard() *drift.Report {
	w.Helper()
	report, err := w.try(context.Background())
	if err != nil {
		w.Fatal(err)
	}
	return report
}

func (w *world) announce(report *drift.Report) *drift.Report {
	w.Helper()
	if err := w.engine().Announce(context.Background(), report); err != nil {
		w.Fatal(err)
	}
	return report
}

func (w *world) sweep() *drift.Report {
	w.Helper()
	return w.announce(w.unheard())
}

func (w *world) nextNight() *drift.Report {
	w.Helper()
	time.Sleep(24 * time.Hour)
	return w.sweep()
}

func (w *world) calls(action string) int { return w.server().Usage()["cloudformation:"+action].Calls }

func (w *world) deny(actions ...string) {
	w.server().Intercept(func(call sim.Call) *sim.Fault {
		if slices.Contains(actions, call.Action) {
			return sim.Denied(call)
		}
		return nil
	})
}

func queue(id string) *sim.Resource {
	return &sim.Resource{LogicalID: id, PhysicalID: strings.ToLower(id), Type: "AWS::SQS::Queue", Expected: `{"DelaySeconds":20}`}
}

func delay(seconds int) string { return fmt.Sprintf(`{"DelaySeconds":%d}`, seconds) }

func modified(id string) *sim.Resource {
	r := queue(id)
	r.Live = delay(120)
	return r
}

func failing(id, reason string, times int) *sim.Resource {
	r := modified(id)
	r.Failure, r.FailTimes = reason, times
	return r
}

func uncoveredPolicy() *sim.Resource {
	return &sim.Resource{LogicalID: "Policy", Type: "AWS::SQS::QueuePolicy", Unsupported: true}
}

func (w *world) stack(name string, resources ...*sim.Resource) *sim.Stack {
	return w.AddStack(&sim.Stack{Account: home, Region: region, Name: name, Resources: resources})
}

func (w *world) stackSet(name string) *sim.StackSet {
	return w.AddStackSet(&sim.StackSet{Account: home, Region: region, Name: name})
}

func label(p drift.Place) string {
	switch {
	case p.StackSet != "":
		return p.StackSet + "@" + p.Account
	case p.Stack != "":
		return p.Stack
	}
	return strings.TrimSpace(p.Account + " " + p.Region)
}

// wantTargets takes each target as "label status" or "label status: part of the reason".
func (w *world) wantTargets(r *drift.Report, want ...string) {
	w.Helper()
	var got []string
	for _, t := range r.Targets {
		line := label(t.Place) + " " + string(t.Status)
		at := slices.IndexFunc(want, func(wanted string) bool {
			head, reason, _ := strings.Cut(wanted, ": ")
			return head == line && strings.Contains(t.Reason, reason)
		})
		if at >= 0 {
			got = append(got, want[at])
		} else {
			got = append(got, line+": "+t.Reason)
		}
	}
	w.wantSame("targets", want, got)
}

// wantFindings takes each finding as "label/LogicalId kind state", with "(unchecked)" after one that was not rechecked.
func (w *world) wantFindings(findings []drift.Finding, want ...string) {
	w.Helper()
	var got []string
	for _, f := range findings {
		line := fmt.Sprintf("%s/%s %s %s", label(f.Place), f.LogicalID, f.Kind, f.State)
		if !f.Rechecked {
			line += " (unchecked)"
		}
		got = append(got, line)
	}
	w.wantSame("findings", want, got)
}

func (w *world) wantOccasions(r *drift.Report, want ...drift.Occasion) {
	w.Helper()
	if !slices.Equal(r.Sweep.Occasions, want) {
		w.Errorf("occasions are %v, want %v", r.Sweep.Occasions, want)
	}
}

func (w *world) wantSame(what string, want, got []string) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) wantNothingRunning() {
	w.Helper()
	if running := w.server().RunningOperations(); len(running) > 0 {
		w.Errorf("operations are still running on %v", running)
	}
}

func hasNote(r *drift.Report, code string) bool {
	return slices.ContainsFunc(r.Notes, func(n drift.Note) bool { return n.Code == code })
}

// listener is a destination that keeps the reports which are worth a message.
func listener(name string, heard *[]*drift.Report) sweep.Destination {
	return sweep.Destination{Reader: state.Reader{Name: name}, Deliver: func(_ context.Context, r *drift.Report) error {
		if heard != nil && len(r.Sweep.Occasions) > 0 {
			*heard = append(*heard, r)
		}
		return nil
	}}
}
