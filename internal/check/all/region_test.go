package all

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/judge"
	"driftsweep/internal/state/store"
)

const frozenLedger = "../../../testdata/formats/v1/examined.json"

var oneOfEach = []string{
	missing, bUnapplied, classDiffers + " /ParameterValues/Days", stale,
}

// plantEverything leaves one finding of each kind for the next sweep.
func plantEverything(w *world) {
	w.set.Template = setTemplate
	w.write("/old", "first")
	w.deploy("host", server(rerun, fileA))
	w.deploy("stale", reading("'{{resolve:ssm:/old}}'"))
	w.sweep()
	w.write("/old", "second")
	w.deploy("host", server(rerun, fileA, fileB))
	w.deploy("missing", reading(dynamic))
	w.instance("instance", otherClass, "Days=7", "Zones=c").overrides = values("Zones=c")
}

func (w *world) ledger() (string, store.Version) {
	data, version, err := w.store.Get(w.t.Context(), ledgerKey)
	w.must(err)
	return string(data), version
}

func TestSweeps(t *testing.T) {
	scenario(t, "an unchanged Region costs two calls and no write", func(t *testing.T, w *world) {
		plantEverything(w)
		w.expect(w.sweep(), oneOfEach...)
		_, before := w.ledger()
		w.expect(w.sweep(), oneOfEach...)
		w.expectCalls(map[string]int{"Describe": 1, "Parameters": 1})
		if _, after := w.ledger(); after != before {
			t.Error("the ledger was written again")
		}
	})
	for i, name := range []drift.Check{"missing-reference", "unapplied-init", "diverged-instance", "stale-reference"} {
		scenario(t, "without "+string(name), func(_ *testing.T, w *world) {
			plantEverything(w)
			w.sweep()
			w.runner.Skip = drift.SkippedChecks{name}
			c := w.sweep()
			w.expect(c, slices.Delete(slices.Clone(oneOfEach), i, i+1)...)
			w.runner.Skip = nil
			w.expect(w.sweep(), oneOfEach...)
		})
	}
	scenario(t, "with everything off", func(_ *testing.T, w *world) {
		plantEverything(w)
		w.runner.Skip = Checks.Names()
		w.expect(w.sweep())
		w.expectCalls(map[string]int{})
	})
	for call, code := range map[string]string{"Describe": noteStacksUnread, "Template": noteTemplateUnread} {
		scenario(t, call+" is denied", func(t *testing.T, w *world) {
			plantEverything(w)
			open := w.sweep().Findings
			for name, s := range w.stacks {
				w.deploy(name, s.body)
			}
			w.failing[call] = errDenied
			c := w.sweep()
			w.expect(c, "note "+code+deniedSuffix)
			if note := c.Notes[0]; !note.Warning || !strings.Contains(note.Text, "4 stacks") || !strings.Contains(note.Text, errDenied.Text) {
				t.Errorf("note = %+v", note)
			}
			for _, f := range open {
				w.expectClears(c, f, false)
				w.expectGaps(c, f.Stack, 1)
			}
		})
	}
	scenario(t, "stacks that cannot be judged", func(_ *testing.T, w *world) {
		w.deploy("busy", reading(dynamic))
		f := w.expect(w.sweep(), missing)
		w.deploy("busy", bare).Status = "UPDATE_IN_PROGRESS"
		w.deploy("never", reading(dynamic)).Status = "ROLLBACK_COMPLETE"
		w.deploy("garbled", "{")
		c := w.sweep()
		w.expect(c, "note "+noteTemplateUnread, "note "+noteUnsettled)
		w.expectClears(c, f, false)
		w.expectCalls(map[string]int{"Describe": 1, "Template": 1})
	})
	scenario(t, "a cancelled call is not a failure", func(t *testing.T, w *world) {
		w.deploy("app", bare)
		w.failing["Template"] = context.Canceled
		result, done, err := w.runner.Region(t.Context(), w.plan(), check.Result{}, later())
		if done || err != nil || len(result.Failures) > 0 {
			t.Errorf("done = %v, error = %v, failures = %v", done, err, result.Failures)
		}
		w.expect(w.conclude(result), "note examine-out-of-time")
	})
	scenario(t, "a short list of resources is not remembered", func(_ *testing.T, w *world) {
		s := w.deploy("app", launched("AWS::EC2::LaunchTemplate", "", rerun, fileA))
		s.unlisted = "Group"
		c := w.sweep()
		w.expect(c, "note "+noteTemplateUnread)
		w.expectGaps(c, "app", 1)
		s.unlisted = ""
		w.expect(w.sweep())
	})
}

func TestRegionResumes(t *testing.T) {
	for name, c := range map[string]struct {
		ledger   string
		failure  error
		findings int
	}{
		"normally":              {findings: 30},
		"with a damaged ledger": {ledger: "{", findings: 30},
		"when reads are denied": {failure: errDenied},
	} {
		scenario(t, name, func(t *testing.T, w *world) {
			for i := range 30 {
				w.deploy(fmt.Sprint("app", i), reading(dynamic))
			}
			if w.failing["Template"] = c.failure; c.ledger != "" {
				_, err := w.store.Put(t.Context(), versionOneKey, []byte(c.ledger), store.Any)
				w.must(err)
			}
			job, open := w.plan(), drift.NewFinding(w.stacks["app9"].subject().Place, drift.MissingReference, "/db")
			open.Differences = []drift.Difference{{Path: namePath}}
			var result check.Result
			calls := 0
			for done := false; !done && calls < 20; calls++ {
				w.expectClears(w.conclude(result), open, false)
				var err error
				result, done, err = w.runner.Region(t.Context(), job, stored(w, result), time.Now().Add(time.Millisecond))
				w.must(err)
			}
			found := len(w.conclude(result).Findings)
			if calls < 3 || calls == 20 || found != c.findings || w.calls["Template"] != 30 {
				t.Errorf("%d calls of Region, %d findings, AWS calls %v", calls, found, w.calls)
			}
		})
	}
}

// interleaved runs something else just before its first write.
type interleaved struct {
	store.Store
	before func()
	begun  atomic.Bool
}

func (s *interleaved) Put(ctx context.Context, key string, data []byte, replaces store.Version) (store.Version, error) {
	if key == ledgerKey && s.begun.CompareAndSwap(false, true) {
		s.before()
	}
	return s.Store.Put(ctx, key, data, replaces)
}

func TestLedger(t *testing.T) {
	scenario(t, "a narrower sweep keeps what exists and forgets what is gone", func(t *testing.T, w *world) {
		plantEverything(w)
		w.sweep()
		delete(w.stacks, "instance")
		w.expect(w.sweep("missing"), missing)
		if text, _ := w.ledger(); strings.Contains(text, "stack/instance/") {
			t.Error("a deleted stack is still remembered")
		}
		w.expect(w.sweep(), missing, bUnapplied, stale)
	})
	scenario(t, "a slow sweep does not undo a later one", func(_ *testing.T, w *world) {
		w.deploy("host", server(rerun, fileA))
		w.sweep()
		w.deploy("host", server(rerun, fileA, fileC))
		job := w.plan()
		w.runner.Store = &interleaved{Store: w.store, before: func() {
			w.deploy("host", server(rerun, fileA, fileB))
			w.deploy("young", bare)
			w.sweep()
		}}
		w.examine(job)
		w.expect(w.sweep(), bUnapplied)
		w.expectCalls(map[string]int{"Describe": 1})
	})
	for name, text := range map[string]string{"damaged": `{"formatVersion":1,"data":[`, "newer": `{"formatVersion":2}`} {
		scenario(t, "a "+name+" one is left alone", func(t *testing.T, w *world) {
			plantEverything(w)
			open := w.sweep().Findings
			for _, key := range []string{ledgerKey, strings.Replace(ledgerKey, "unapplied-init", "references", 1)} {
				_, err := w.store.Put(t.Context(), key, []byte(text), store.Any)
				w.must(err)
			}
			c := w.sweep()
			w.expect(c, oneOfEach[0], oneOfEach[2], "note "+noteMemoryUnreadable)
			w.expectClears(c, open[1], false)
			w.expectClears(c, open[3], false)
			w.expectGaps(c, "host", 1)
			if kept, _ := w.ledger(); kept != text || !c.Notes[0].Warning || !strings.Contains(c.Notes[0].Text, name) {
				t.Errorf("ledger = %s, notes = %v", kept, c.Notes)
			}
		})
	}
}

// If this fails because hashes changed, raise the version in Env.Hashing instead of refreshing the sample.
func TestFrozenLedger(t *testing.T) {
	frozen, err := os.ReadFile(frozenLedger)
	if err != nil {
		t.Fatal(err)
	}
	scenario(t, "is still understood, and stays as it was", func(t *testing.T, w *world) {
		plantEverything(w)
		w.store = &store.Memory{}
		w.runner.Store = w.store
		_, err := w.store.Put(t.Context(), versionOneKey, frozen, store.Any)
		w.must(err)
		w.deploy("host", w.stacks["host"].body)
		for range 2 {
			w.expect(w.sweep(), oneOfEach...)
		}
		if kept, _, _ := w.store.Get(t.Context(), versionOneKey); !bytes.Equal(kept, frozen) {
			t.Error("it was written to")
		}
	})
}

func TestNoSecretIsKept(t *testing.T) {
	const secretive = `
Parameters: {Plain: {Type: String, Default: SECRET}}
Mappings: {M: {a: {b: SECRET}}}
Conditions: {C: !Equals [!Ref Plain, SECRET]}
Outputs: {O: {Value: SECRET}}
Resources:
  Db: {Type: "AWS::RDS::DBInstance", Properties: {MasterUserPassword: !Sub SECRET}}
  Entry: {Type: "AWS::SSM::Parameter", Properties: {Value: SECRET}}
  Fn: {Type: "AWS::Lambda::Function", Properties: {Code: {ZipFile: SECRET}, Environment: {Variables: {A: SECRET}}}}
  Task: {Type: "AWS::ECS::TaskDefinition", Properties: {Options: [{Name: DB_PASSWORD, Value: SECRET}]}}
  Nested: {Type: "AWS::CloudFormation::Stack", Properties: {Parameters: {A: SECRET}}}
  Own: {Type: "Custom::Thing", Properties: {A: SECRET, B: "{{resolve:ssm:/db}}"}}
  Web:
    Type: AWS::EC2::Instance
    Properties: {UserData: !Base64 SECRET}
    Metadata:
      AWS::CloudFormation::Init: {config: {files: {/a: {content: SECRET}}, sources: {"https://u:SECRET@host/": x}}}
`
	scenario(t, "anywhere", func(t *testing.T, w *world) {
		version := func(n string) string { return strings.ReplaceAll(secretive, "SECRET", "hunter"+n) }
		w.set.Template = version("1")
		w.write("/db", "hunter2")
		w.instance("a", version("3"))
		w.sweep()
		w.instance("a", version("4"), "Plain=hunter5").overrides = values("Plain=hunter6")
		w.instance("emptied", bare)
		w.write("/db", "hunter7")
		job := w.plan()
		result := w.examine(job)
		c := w.conclude(result)
		kept, err := json.Marshal([]any{job, result, c})
		w.must(err)
		keys, err := w.store.List(t.Context(), "")
		w.must(err)
		for _, key := range keys {
			data, _, err := w.store.Get(t.Context(), key)
			w.must(err)
			kept = append(kept, data...)
		}
		if at := bytes.Index(kept, []byte("hunter")); at >= 0 {
			t.Errorf("a secret is kept after %s", kept[max(at-200, 0):at])
		}
		if len(c.Findings) != 4 {
			t.Errorf("%d findings, want two diverged instances, a host and a stale reference", len(c.Findings))
		}
	})
}

// This is the architecture page's recipe: all that a check needs is in its one value.
func TestACheckOfOneValue(t *testing.T) {
	const kind = drift.Kind("untagged")
	untagged := check.Check{
		Name: "untagged", Kinds: []check.Kind{{Name: kind}},
		Detected: func(env check.Env, place drift.Place, rows []drift.Resource, out *check.Outcome) {
			for _, row := range rows {
				row.Expected = `{"Tags":{"team":"web"}}`
				out.Found(judge.Documents(env.Masker, place, kind, row))
			}
			out.Covered(place)
		},
	}
	scenario(t, "sees rows, judges documents and resolves", func(t *testing.T, w *world) {
		w.runner.Checks = check.List{untagged}
		place := w.deploy("app", bare).subject().Place
		night := func(actual string) *check.Conclusion {
			return w.conclude(stored(w, w.runner.Detected(place, []drift.Resource{{LogicalID: "Topic", Type: "AWS::SNS::Topic", Actual: actual}})))
		}
		f := w.expect(night(`{"Tags":{"team":"api"}}`), "low untagged /Tags/team")
		c := night(`{"Tags":{"team":"web"}}`)
		if w.expect(c); !w.runner.Checks.Clears(c.Coverage(place.StackID), &f) || !slices.Equal(w.runner.Checks.Names(), []drift.Check{"untagged"}) {
			t.Errorf("coverage is %+v", c.Coverage(place.StackID))
		}
	})
}
