package change_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const (
	home   = "111122223333"
	region = "us-east-1"

	// widget is a type of which driftsweep knows only this schema.
	widget       = "AWS::Acme::Widget"
	widgetSchema = `{"primaryIdentifier":["/properties/Id"],"handlers":{"read":{"permissions":["acme:Describe"]},"update":{}},
		"readOnlyProperties":["/properties/Id","/properties/Seen","/properties/Rules/*/Hits"],"writeOnlyProperties":["/properties/Seed"],
		"createOnlyProperties":["/properties/Zone"],
		"definitions":{"Rule":{"properties":{"Name":{},"Mode":{},"Level":{},"Hits":{}}}},
		"properties":{"Id":{},"Seen":{},"Seed":{},"Zone":{},"Size":{},"Colour":{},"Description":{},"Variables":{"type":"object"},
			"Logging":{"properties":{"Level":{},"Target":{}}},"Tags":{"items":{}},"Peers":{"items":{}},
			"Steps":{"insertionOrder":true,"items":{}},"Rules":{"insertionOrder":false,"items":{"$ref":"#/definitions/Rule"}}}}`
)

// world is an estate and the state that sweeps of it share, in virtual time.
type world struct {
	*testing.T
	*sim.Estate
	server   *sim.Server
	settings sweep.Settings
	state    *store.Memory
	sweeps   int
}

func scenario(t *testing.T, name string, test func(w *world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{T: t, Estate: &sim.Estate{Home: home, Schemas: map[string]string{widget: widgetSchema}}, state: &store.Memory{}}
			w.settings = sweep.Settings{Region: region}
			w.server = sim.New(w.Estate, sim.Options{Latency: 50 * time.Millisecond})
			test(w)
		})
	})
}

func (w *world) stack(name string, resources ...*sim.Resource) *sim.Stack {
	s := w.AddStack(&sim.Stack{Account: home, Region: region, Name: name, Resources: resources, CreatedAt: time.Now()})
	for _, r := range resources {
		r.UpdatedAt = time.Now()
	}
	return s
}

// watched is a stack with one widget, after the night of its first sight.
func (w *world) watched(declared, undeclared string) (*sim.Stack, *sim.Resource) {
	r := &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: "w-1", Expected: declared, Undeclared: undeclared}
	s := w.stack("app", r)
	w.want()
	return s, r
}

// deploy records a deployment that touched some of a stack's resources.
func deploy(s *sim.Stack, touched ...*sim.Resource) {
	time.Sleep(time.Hour)
	s.Status, s.UpdatedAt = "UPDATE_COMPLETE", time.Now()
	for _, r := range touched {
		if r.UpdatedAt = time.Now(); !slices.Contains(s.Resources, r) {
			s.Resources = append(s.Resources, r)
		}
	}
}

// set replaces some of a resource's undeclared properties. A null removes one.
func set(r *sim.Resource, properties string) {
	var all, changed map[string]json.RawMessage
	if json.Unmarshal([]byte(r.Undeclared), &all) != nil || json.Unmarshal([]byte(properties), &changed) != nil {
		panic("not JSON: " + r.Undeclared + properties)
	}
	maps.Copy(all, changed)
	maps.DeleteFunc(all, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	text, _ := json.Marshal(all)
	r.Undeclared = string(text)
}

func (w *world) engine() *sweep.Engine {
	// The test has changed the estate behind the server's index.
	w.server.Edit(func(*sim.Estate) {})
	deliver := func(context.Context, *drift.Report) error { return nil }
	return &sweep.Engine{Cloud: awscloud.New(w.server.Config(region), w.settings.Scope.Role, clock.Clock{}), Store: w.state, Destinations: []sweep.Destination{{Deliver: deliver}}}
}

func (w *world) night() *drift.Report {
	w.Helper()
	time.Sleep(24 * time.Hour)
	w.sweeps++
	report, err := w.engine().Run(w.Context(), fmt.Sprint("sweep-", w.sweeps), w.settings)
	if err == nil {
		err = w.engine().Announce(w.Context(), report)
	}
	if err != nil {
		w.Fatal(err)
	}
	return report
}

func (w *world) onRead(fault func(sim.Call) *sim.Fault) {
	w.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == "GetResource" {
			return fault(call)
		}
		return nil
	})
}

func lines(findings []drift.Finding) (got []string) {
	for _, f := range findings {
		if f.Kind != drift.UndeclaredChange {
			got = append(got, fmt.Sprintf("%s %s", f.LogicalID, f.Kind))
			continue
		}
		for _, d := range f.Differences {
			got = append(got, fmt.Sprintf("%s %s %s > %s", f.LogicalID, d.Path, d.Expected, d.Actual))
		}
	}
	return got
}

func (w *world) same(what string, want, got []string) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// want sweeps, and expects a complete report with these differences, each as "LogicalId path expected > actual".
func (w *world) want(differences ...string) *drift.Report {
	w.Helper()
	report := w.night()
	w.same("findings", differences, lines(report.Findings))
	w.same("gaps", nil, gaps(report, func(t *drift.Target) []drift.Gap { return t.Unreadable }))
	return report
}

func gaps(r *drift.Report, of func(*drift.Target) []drift.Gap) (got []string) {
	for i := range r.Targets {
		for _, gap := range of(&r.Targets[i]) {
			got = append(got, gap.LogicalID+": "+gap.Reason)
		}
	}
	return got
}

func notCovered(r *drift.Report) []string {
	return gaps(r, func(t *drift.Target) []drift.Gap { return t.NotCovered })
}

// wantGap sweeps, and expects a gap that holds the text, and nothing new or resolved.
func (w *world) wantGap(text string) *drift.Report {
	w.Helper()
	r := w.night()
	got := gaps(r, func(t *drift.Target) []drift.Gap { return t.Unreadable })
	if !strings.Contains(strings.Join(got, "\n"), text) || r.Sweep.Complete || len(r.Resolved)+r.Counts.New > 0 {
		w.Fatalf("want a gap with %q, got %q; findings %q, resolved %q", text, got, lines(r.Findings), lines(r.Resolved))
	}
	return r
}

// stored returns the documents whose keys hold a text.
func (w *world) stored(part string) map[string]string {
	found := map[string]string{}
	keys, _ := w.state.List(w.Context(), "")
	for _, key := range keys {
		if data, _, _ := w.state.Get(w.Context(), key); strings.Contains(key, part) {
			found[key] = string(data)
		}
	}
	return found
}

// lose deletes the documents whose keys hold a text.
func (w *world) lose(part string) {
	all := w.stored("")
	w.state = &store.Memory{}
	for key, data := range all {
		if !strings.Contains(key, part) {
			w.put(key, data)
		}
	}
}

func (w *world) put(key, data string) {
	if _, err := w.state.Put(w.Context(), key, []byte(data), store.Any); err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantNowhere(text string) {
	w.Helper()
	for key, data := range w.stored("") {
		if strings.Contains(data, text) {
			w.Errorf("%s holds %s", key, text)
		}
	}
}
