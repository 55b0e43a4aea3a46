package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

const frozenLedger = "../../testdata/formats/v1/examined.json"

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
	for i, check := range []drift.Check{drift.CheckMissingReference, drift.CheckUnappliedInit, drift.CheckDivergedInstance, drift.CheckStaleReference} {
		scenario(t, "without "+string(check), func(_ *testing.T, w *world) {
			plantEverything(w)
			open := w.sweep().Findings[i]
			w.examiner.Skip = drift.SkippedChecks{check}
			c := w.sweep()
			w.expect(c, slices.Delete(slices.Clone(oneOfEach), i, i+1)...)
			w.expectClears(c, open, false)
			w.examiner.Skip = nil
			w.expect(w.sweep(), oneOfEach...)
		})
	}
	scenario(t, "with everything off", func(_ *testing.T, w *world) {
		plantEverything(w)
		w.examiner.Skip = drift.Checks()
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
	scenario(t, "a cancelled call is an error, not a note", func(t *testing.T, w *world) {
		w.deploy("app", bare)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, done, err := w.examiner.Region(ctx, w.plan(), later()); done || !errors.Is(err, context.Canceled) {
			t.Errorf("done = %v, error = %v", done, err)
		}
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
				_, err := w.store.Put(t.Context(), ledgerKey, []byte(c.ledger), store.Any)
				w.must(err)
			}
			job, open := w.plan(), drift.NewFinding(w.stacks["app9"].subject().Place, drift.MissingReference, "/db")
			open.Differences = []drift.Difference{{Path: namePath}}
			var result Result
			calls := 0
			for done := false; !done && calls < 20; calls++ {
				w.expectClears(w.conclude(result), open, false)
				var err error
				result, done, err = w.examiner.Region(t.Context(), job, time.Now().Add(time.Millisecond))
				w.must(err)
			}
			if calls < 3 || calls == 20 || len(result.Findings) != c.findings || w.calls["Template"] != 30 {
				t.Errorf("%d calls of Region, %d findings, AWS calls %v", calls, len(result.Findings), w.calls)
			}
		})
	}
}

// interleaved runs something else just before its first write.
type interleaved struct {
	store.Store
	before func()
}

func (s *interleaved) Put(ctx context.Context, key string, data []byte, replaces store.Version) (store.Version, error) {
	if run := s.before; run != nil {
		s.before = nil
		run()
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
		w.examiner.Store = &interleaved{Store: w.store, before: func() {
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
			_, err := w.store.Put(t.Context(), ledgerKey, []byte(text), store.Any)
			w.must(err)
			c := w.sweep()
			w.expect(c, oneOfEach[0], oneOfEach[2], "note "+noteMemoryUnreadable)
			w.expectClears(c, open[1], false)
			w.expectClears(c, open[3], false)
			if kept, _ := w.ledger(); kept != text || !c.Notes[0].Warning || !strings.Contains(c.Notes[0].Text, name) {
				t.Errorf("ledger = %s, notes = %v", kept, c.Notes)
			}
		})
	}
}

// If this fails because hashes changed, raise the version in Examiner.hashing instead of refreshing the sample.
func TestFrozenLedger(t *testing.T) {
	frozen, err := os.ReadFile(frozenLedger)
	if err != nil {
		t.Fatal(err)
	}
	scenario(t, "is read whole", func(t *testing.T, w *world) {
		_, err := w.store.Put(t.Context(), ledgerKey, frozen, store.Any)
		w.must(err)
		loaded, _, err := store.Load[ledger](t.Context(), w.store, ledgerKey)
		w.must(err)
		_, err = store.Save(t.Context(), w.store, ledgerKey, &loaded, store.Any)
		w.must(err)
		var want bytes.Buffer
		w.must(json.Compact(&want, frozen))
		if got, _ := w.ledger(); got != want.String() {
			t.Errorf("got  %s\nwant %s", got, &want)
		}
	})
	scenario(t, "is still understood", func(t *testing.T, w *world) {
		plantEverything(w)
		_, err := w.store.Put(t.Context(), ledgerKey, frozen, store.Any)
		w.must(err)
		w.deploy("host", w.stacks["host"].body)
		w.expect(w.sweep(), oneOfEach...)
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
