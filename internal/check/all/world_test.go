package all

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/check/bootstrap"
	"driftsweep/internal/check/dependents"
	"driftsweep/internal/check/detection"
	"driftsweep/internal/check/diverged"
	"driftsweep/internal/check/references"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

const (
	account       = "111111111111"
	region        = "eu-west-1"
	versionOneKey = "state/examined/" + account + "/" + region + ".json"
	ledgerKey     = "state/examined/" + account + "/" + region + "/unapplied-init.json"
	setID         = "baseline:1"
	bare          = "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}"
)

// What users see, and so what must not change.
const (
	hostType, entryType    = "AWS::EC2::Instance", "AWS::SSM::Parameter"
	initPath, userDataPath = "/Metadata/AWS::CloudFormation::Init", "/Properties/UserData"
	maxDifferences         = 25

	noteStacksUnread     = "examine-stacks-unread"
	noteTemplateUnread   = "examine-template-unread"
	noteUnsettled        = "examine-unsettled"
	noteMemoryUnreadable = "examine-memory-unreadable"
	noteUnreachable      = "instance-unreachable"
	noteNoBaseline       = "instance-template-uncompared"
	noteOverridesUnread  = "instance-overrides-unread"
	noteUnresolved       = "reference-unresolved"
	noteEntriesUnread    = "reference-parameters-unread"
	noteImportersUnread  = "dependents-unread"
	deniedSuffix         = "-denied"
)

// templateChecks are those that read no live resource, which this world does not have.
var templateChecks = check.List{detection.Check, diverged.Check, bootstrap.Check, references.Check, dependents.Check}

var errDenied = &cloud.Error{Cause: cloud.Denied, Text: "not authorized"}

type fakeStack struct {
	cloud.Stack
	body      string
	resources []cloud.StackResource
	// unlisted is a resource that the list of them leaves out.
	unlisted  string
	instance  *cloud.Instance
	overrides []cloud.Parameter
}

// world is one account and Region with one StackSet. Every call takes a second.
type world struct {
	cloud.Provider
	t         *testing.T
	runner    check.Runner
	store     *store.Memory
	stacks    map[string]*fakeStack
	set       cloud.StackSetDetail
	entries   map[string]cloud.SSMParameter
	importers map[string][]string
	failing   map[string]error
	sweeps    int

	mu    sync.Mutex
	calls map[string]int
}

// scenario runs a test in a new world, on simulated time.
func scenario(t *testing.T, name string, test func(t *testing.T, w *world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{
				t: t, store: &store.Memory{}, stacks: map[string]*fakeStack{}, entries: map[string]cloud.SSMParameter{},
				importers: map[string][]string{}, failing: map[string]error{}, calls: map[string]int{},
			}
			w.runner = check.Runner{Checks: templateChecks, Env: check.Env{Cloud: w, Store: w.store, Masker: mask.New([]byte("key"))}}
			test(t, w)
		})
	})
}

func (w *world) call(name string) error {
	time.Sleep(time.Second)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls[name]++
	return w.failing[name]
}

type fakeStacks struct {
	cloud.Stacks
	w *world
}

type fakeSets struct {
	cloud.StackSets
	w *world
}

type fakeLookups struct {
	cloud.Lookups
	w *world
}

func (w *world) Stacks(_, _ string) cloud.Stacks          { return fakeStacks{w: w} }
func (w *world) StackSets(drift.SetAdmin) cloud.StackSets { return fakeSets{w: w} }
func (w *world) Lookups(_, _ string) cloud.Lookups        { return fakeLookups{w: w} }

func (f fakeStacks) Describe(context.Context) (stacks []cloud.Stack, err error) {
	for _, s := range f.w.stacks {
		stacks = append(stacks, s.Stack)
	}
	return stacks, f.w.call("Describe")
}

func (f fakeStacks) Resources(_ context.Context, id string) ([]cloud.StackResource, error) {
	s := f.w.stacks[drift.PlaceOf(id).Stack]
	resources := slices.Clone(s.resources)
	if t, err := template.Parse(s.body); err == nil {
		for id := range t.Get("Resources").All() {
			if id != "Web" && id != s.unlisted {
				resources = append(resources, cloud.StackResource{LogicalID: id, PhysicalID: id + "-1", Status: "CREATE_COMPLETE"})
			}
		}
	}
	return resources, f.w.call("Resources")
}

// Overrides relies on each instance's StackSet being named after its stack.
func (f fakeSets) Overrides(_ context.Context, set, _, _ string) ([]cloud.Parameter, error) {
	return f.w.stacks[set].overrides, f.w.call("Overrides")
}

func (f fakeLookups) Template(_ context.Context, id string) (string, error) {
	return f.w.stacks[drift.PlaceOf(id).Stack].body, f.w.call("Template")
}

func (f fakeLookups) Importers(_ context.Context, export string) ([]string, error) {
	return f.w.importers[export], f.w.call("Importers")
}

func (f fakeLookups) Parameters(_ context.Context, selectors []string) (map[string]cloud.SSMParameter, error) {
	if err := f.w.call("Parameters"); err != nil {
		return nil, err
	}
	found := map[string]cloud.SSMParameter{}
	for _, selector := range selectors {
		if err := f.w.failing[selector]; err != nil {
			return nil, err
		}
		if entry, ok := f.w.entries[selector]; ok {
			found[selector] = entry
		}
	}
	return found, nil
}

// values turns KEY=VALUE or KEY=NAME=RESOLVED into parameters.
func values(pairs ...string) (parameters []cloud.Parameter) {
	for _, pair := range pairs {
		parts := append(strings.Split(pair, "="), "")
		parameters = append(parameters, cloud.Parameter{Key: parts[0], Value: parts[1], Resolved: parts[2]})
	}
	return parameters
}

// deploy creates or updates a stack.
func (w *world) deploy(name, body string, parameters ...string) *fakeStack {
	time.Sleep(time.Minute)
	s := w.stacks[name]
	if s == nil {
		id := fmt.Sprintf("arn:aws:cloudformation:%s:%s:stack/%s/1", region, account, name)
		s = &fakeStack{Stack: cloud.Stack{ID: id, Name: name, Status: "CREATE_COMPLETE", CreatedAt: time.Now()}}
		s.resources = []cloud.StackResource{{LogicalID: "Web", PhysicalID: "i-1", Type: hostType, Status: "CREATE_COMPLETE"}}
		w.stacks[name] = s
	} else {
		s.Status, s.UpdatedAt, s.resources[0].Status = "UPDATE_COMPLETE", time.Now(), "UPDATE_COMPLETE"
	}
	s.body, s.Parameters, s.resources[0].UpdatedAt = body, values(parameters...), time.Now()
	return s
}

func (w *world) instance(name, body string, parameters ...string) *fakeStack {
	s := w.deploy(name, body, parameters...)
	s.instance = &cloud.Instance{Account: account, Region: region, StackID: s.ID, Status: "CURRENT", DetailedStatus: "SUCCEEDED"}
	return s
}

func (w *world) write(name, value string) {
	time.Sleep(time.Minute)
	w.entries[name] = cloud.SSMParameter{Type: "String", Value: value, Version: w.entries[name].Version + 1, ModifiedAt: time.Now()}
}

func (s *fakeStack) subject() check.Subject {
	subject := check.Subject{Place: drift.PlaceOf(s.ID)}
	if s.instance != nil {
		subject.Place.StackSet, subject.StackSetID, subject.Instance = s.Name, setID, s.instance
	}
	return subject
}

// plan starts a sweep of the named stacks, or of all.
func (w *world) plan(names ...string) check.Job {
	w.sweeps++
	w.runner.WorkPrefix, w.calls = fmt.Sprintf("work/%d/", w.sweeps), map[string]int{}
	prepared, err := w.runner.StackSet(w.t.Context(), "baseline", w.set)
	w.must(err)
	job := check.Job{Account: account, Region: region, StackSets: map[string]check.Prepared{setID: prepared}}
	for _, name := range slices.Sorted(maps.Keys(w.stacks)) {
		if len(names) == 0 || slices.Contains(names, name) {
			job.Subjects = append(job.Subjects, w.stacks[name].subject())
		}
	}
	return stored(w, job)
}

func (w *world) examine(job check.Job) check.Result {
	w.t.Helper()
	result, done, err := w.runner.Region(w.t.Context(), job, check.Result{}, later())
	if err != nil || !done {
		w.t.Fatalf("Region: done = %v, error = %v", done, err)
	}
	return stored(w, result)
}

func (w *world) conclude(result check.Result, unreachable ...check.Subject) *check.Conclusion {
	w.t.Helper()
	c, done, err := w.runner.Conclude(w.t.Context(), check.Harvest{Results: []check.Result{{}, result}, Unreachable: unreachable, Until: later()})
	if err != nil || !done {
		w.t.Fatalf("Conclude: done = %v, error = %v", done, err)
	}
	return &c
}

func (w *world) sweep(names ...string) *check.Conclusion {
	w.t.Helper()
	return w.conclude(w.examine(w.plan(names...)))
}

func later() time.Time { return time.Now().Add(time.Hour) }

// stored passes a value through JSON, as the engine does between steps.
func stored[T any](w *world, value T) (copied T) {
	data, err := json.Marshal(value)
	w.must(err)
	w.must(json.Unmarshal(data, &copied))
	return copied
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// expect checks a conclusion against lines of "severity kind path..." and "note code", and returns its first finding.
func (w *world) expect(c *check.Conclusion, want ...string) drift.Finding {
	w.t.Helper()
	var got []string
	for _, f := range c.Findings {
		line := string(f.Severity) + " " + string(f.Kind)
		for _, d := range f.Differences {
			line += " " + d.Path
			if d.Fingerprint == "" || d.Severity == "" || d.Why == "" {
				w.t.Errorf("incomplete difference: %+v", d)
			}
		}
		got = append(got, line)
	}
	for _, note := range c.Notes {
		got = append(got, "note "+note.Code)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("got  %q\nwant %q\nnotes: %v", got, want, c.Notes)
	}
	if len(c.Findings) == 0 {
		return drift.Finding{}
	}
	return c.Findings[0]
}

func (w *world) expectCalls(want map[string]int) {
	w.t.Helper()
	if !maps.Equal(w.calls, want) {
		w.t.Errorf("calls = %v, want %v", w.calls, want)
	}
}

func (w *world) expectClears(c *check.Conclusion, open drift.Finding, want bool) {
	w.t.Helper()
	if got := Checks.Clears(c.Coverage(open.StackID), &open); got != want {
		w.t.Errorf("Clears(%s) = %v, want %v", open.Kind, got, want)
	}
}

// expectGaps checks how many gaps of a stack make it partial.
func (w *world) expectGaps(c *check.Conclusion, name string, want int) {
	w.t.Helper()
	if got := c.Coverage(w.stacks[name].ID).Unreadable; len(got) != want {
		w.t.Errorf("%s has the gaps %+v, want %d", name, got, want)
	}
}
