package all

import (
	"slices"
	"testing"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const (
	namePath   = "/Resources/Q/Properties/Name"
	missing    = "high missing-reference " + namePath
	stale      = "low stale-reference " + namePath
	dynamic    = "'{{resolve:ssm:/db}}'"
	sharedARN  = "arn:aws:ssm:eu-west-1:222222222222:parameter/shared"
	typedValue = "Db=/db=first"
)

func reading(value string) string {
	return `
Parameters:
  Env: {Type: String}
  Secret: {Type: String, NoEcho: true}
  Db: {Type: "AWS::SSM::Parameter::Value<String>"}
  Exists: {Type: "AWS::SSM::Parameter::Name"}
Conditions: {Test: !Equals [!Ref Env, test], Open: !Equals [!Ref Secret, x]}
Resources:
  Q:
    Type: AWS::SQS::Queue
    Properties:
      Name: ` + value + "\n"
}

func TestWhichReferencesCount(t *testing.T) {
	const unresolved = "note " + noteUnresolved
	for name, c := range map[string]struct{ value, parameter, selector, want string }{
		"plain":                  {value: dynamic, selector: "/db", want: missing},
		"secure":                 {value: "'x{{resolve:ssm-secure:key}}y'", selector: "key", want: missing},
		"a lost version":         {value: "'{{resolve:ssm:/kept:9}}'", selector: "/kept:9", want: missing},
		"Sub":                    {value: "!Sub '{{resolve:ssm:/${Env}/${AWS::Region}}} ${Other.Arn}'", selector: "/prod/eu-west-1", want: missing},
		"Join and import":        {value: "!Join ['', ['{{resolve:ssm:', !ImportValue db-name, '}}']]", selector: "/imported", want: missing},
		"in an output":           {value: "x\nOutputs: {O: {Value: " + dynamic + "}}", selector: "/db", want: "high missing-reference /Outputs/O/Value"},
		"typed":                  {value: "x", parameter: typedValue, selector: "/db", want: "high missing-reference /Parameters/Db"},
		"twice":                  {value: "[" + dynamic + ", " + dynamic + "]", selector: "/db", want: missing + "/0 " + namePath + "/1"},
		"a kept version":         {value: "'{{resolve:ssm:/kept:1}}'"},
		"only has to exist":      {value: "!Ref Exists", parameter: "Exists=/kept:1=other"},
		"a public one moves on":  {value: "!Ref Db", parameter: "Db=/aws/service/kept=ami-1"},
		"a withdrawn public one": {value: "!Ref Db", parameter: "Db=/aws/service/ami=ami-1", selector: "/aws/service/ami", want: "high missing-reference /Parameters/Db"},
		"a public dynamic one":   {value: "'{{resolve:ssm:/aws/service/kept}}'"},
		"CDK bootstrap moves on": {value: "!Ref Db", parameter: "Db=/cdk-bootstrap/kept/version=21"},
		"CDK bootstrap is gone":  {value: "x", parameter: "Db=/cdk-bootstrap/q/version=21", selector: "/cdk-bootstrap/q/version", want: "high missing-reference /Parameters/Db"},
		"Secrets Manager":        {value: "'{{resolve:secretsmanager:db}}'"},
		"a branch is off":        {value: "!If [Test, " + dynamic + ", x]"},
		"a resource is off":      {value: dynamic + "\n    Condition: Test"},
		"an output is off":       {value: "x\nOutputs: {O: {Condition: Test, Value: " + dynamic + "}}"},
		"in metadata":            {value: "x\n    Metadata: {Note: " + dynamic + "}"},
		"a NoEcho name":          {value: "!Sub '{{resolve:ssm:/${Secret}}}'", want: unresolved},
		"a resource's name":      {value: "!Sub '{{resolve:ssm:${Other.Name}}}'", want: unresolved},
		"an open branch":         {value: "!If [Open, " + dynamic + ", x]", want: unresolved},
		"an open resource":       {value: dynamic + "\n    Condition: Open", want: unresolved},
		"in fragments":           {value: "!Join ['', [!If [Open, '{{resolve:ssm:/a', x], '}}']]", want: unresolved},
		"a hidden name":          {value: "x", parameter: "Db=****", want: unresolved},
	} {
		scenario(t, name, func(t *testing.T, w *world) {
			w.deploy("names", bare).Outputs = []cloud.Output{{Export: "db-name", Value: "/imported"}}
			w.deploy("app", reading(c.value), slices.DeleteFunc([]string{"Env=prod", "Secret=****", c.parameter}, isEmpty)...)
			for _, name := range []string{"/kept:1", "/aws/service/kept", "/cdk-bootstrap/kept/version"} {
				w.write(name, "newer than the stack")
			}
			if f := w.expect(w.sweep(), slices.DeleteFunc([]string{c.want}, isEmpty)...); f.LogicalID != c.selector {
				t.Errorf("the finding is about %q, want %q", f.LogicalID, c.selector)
			}
		})
	}
}

func isEmpty(s string) bool { return s == "" }

func TestStaleReference(t *testing.T) {
	scenario(t, "dynamic", func(t *testing.T, w *world) {
		w.write("/db", "first")
		w.deploy("app", reading(dynamic))
		w.expect(w.sweep())
		w.write("/db", "first")
		w.expect(w.sweep())
		w.write("/db", "second")
		f := w.expect(w.sweep(), stale)
		w.write("/db", "second")
		if w.expect(w.sweep(), stale).Differences[0] != f.Differences[0] {
			t.Error("the same value is another change")
		}
		w.deploy("app", reading(dynamic)).Status = "UPDATE_ROLLBACK_COMPLETE"
		w.expect(w.sweep(), stale)
		w.deploy("app", reading(dynamic))
		c := w.sweep()
		w.expect(c)
		w.expectClears(c, f, true)
	})
	scenario(t, "written during the stack's own deployment", func(_ *testing.T, w *world) {
		s := w.deploy("app", reading(dynamic))
		w.write("/db", "first")
		s.resources[0].UpdatedAt = time.Now().Add(time.Second)
		w.expect(w.sweep())
	})
	scenario(t, "a SecureString goes by its version", func(_ *testing.T, w *world) {
		w.entries["/db"] = cloud.SSMParameter{Type: "SecureString", Version: 1}
		w.deploy("app", reading("'{{resolve:ssm-secure:/db}}'"))
		w.expect(w.sweep())
		w.entries["/db"] = cloud.SSMParameter{Type: "SecureString", Version: 2, ModifiedAt: time.Now()}
		w.expect(w.sweep(), stale)
	})
	scenario(t, "a pinned version of an entry that was made again", func(_ *testing.T, w *world) {
		w.write("/db:1", "first")
		w.deploy("app", reading("'{{resolve:ssm:/db:1}}'"))
		w.expect(w.sweep())
		w.write("/db:1", "second")
		w.expect(w.sweep(), stale)
	})
	scenario(t, "typed", func(_ *testing.T, w *world) {
		w.deploy("app", reading("!Ref Db"), typedValue)
		w.deploy("off", reading("!If [Test, !Ref Db, x]"), typedValue, "Env=prod")
		w.write("/db", "first")
		w.expect(w.sweep())
		w.write("/db", "second")
		w.expect(w.sweep(), "low stale-reference /Parameters/Db")
	})
}

func TestUncheckedReferences(t *testing.T) {
	scenario(t, "resolve nothing", func(_ *testing.T, w *world) {
		w.deploy("app", reading(dynamic))
		f := w.expect(w.sweep(), missing)
		w.failing["Parameters"] = errDenied
		c := w.sweep()
		w.expect(c, "note "+noteEntriesUnread+deniedSuffix)
		w.expectClears(c, f, false)
		w.expectGaps(c, "app", 1)

		w.failing["Parameters"] = nil
		w.deploy("app", reading("!If [Open, "+dynamic+", x]"))
		c = w.sweep()
		w.expectClears(c, f, false)
		w.expectGaps(c, "app", 0)
		w.deploy("app", reading("x\n      NameSuffix: !Sub '{{resolve:ssm:${Other}}}'"))
		w.expectClears(w.sweep(), f, true)
	})
	scenario(t, "a refused ARN costs no other", func(_ *testing.T, w *world) {
		w.deploy("app", reading(dynamic), "Db="+sharedARN)
		w.failing[sharedARN] = errDenied
		w.expect(w.sweep(), missing, "note "+noteEntriesUnread+deniedSuffix)
	})
	scenario(t, "an export that the listing missed", func(_ *testing.T, w *world) {
		w.deploy("app", reading("!Sub ['{{resolve:ssm:${N}}}', {N: !ImportValue db-name}]"))
		w.expect(w.sweep(), "note "+noteUnresolved)
		w.deploy("names", bare).Outputs = []cloud.Output{{Export: "db-name", Value: "/imported"}}
		w.expect(w.sweep("app"), missing)
	})
}

func TestDependents(t *testing.T) {
	setUp := func(w *world) (check.Harvest, []drift.Finding) {
		owner := w.deploy("owner", bare)
		owner.Outputs = []cloud.Output{{Export: "vpc"}, {Export: "subnet"}, {Key: "NotExported"}}
		w.deploy("clean", bare).Outputs = []cloud.Output{{Export: "other"}}
		w.deploy("by-name", reading("["+dynamic+", '{{resolve:ssm:/db:1}}']"))
		w.deploy("by-arn", reading("x"), "Db=arn:aws:ssm:eu-west-1:"+account+":parameter/db")
		w.deploy("unrelated", reading("'{{resolve:ssm:/db2}}'"))
		w.importers = map[string][]string{"vpc": {"web", "api"}, "subnet": {"web"}}
		entry := drift.NewFinding(owner.subject().Place, drift.Deleted, "Entry")
		entry.ResourceType, entry.PhysicalID = entryType, "/db"
		c := check.Harvest{Results: []check.Result{w.examine(w.plan())}, Until: later()}
		clear(w.calls)
		return c, []drift.Finding{entry, drift.NewFinding(entry.Place, drift.Modified, "Vpc")}
	}
	scenario(t, "importers and readers", func(t *testing.T, w *world) {
		c, findings := setUp(w)
		notes := w.runner.Explain(t.Context(), c, check.Explaining{}, findings)
		if !slices.Equal(findings[0].ReadBy, []string{"by-arn", "by-name"}) || findings[1].ReadBy != nil ||
			!slices.Equal(findings[1].ImportedBy, []string{"api", "web"}) || notes != nil {
			t.Errorf("findings = %+v, notes = %v", findings, notes)
		}
		w.expectCalls(map[string]int{"Importers": 2})
	})
	scenario(t, "denied", func(t *testing.T, w *world) {
		c, findings := setUp(w)
		w.failing["Importers"] = errDenied
		w.expect(&check.Conclusion{Notes: w.runner.Explain(t.Context(), c, check.Explaining{}, findings)}, "note "+noteImportersUnread+deniedSuffix)
		w.expectCalls(map[string]int{"Importers": 1})
	})
	scenario(t, "out of time", func(t *testing.T, w *world) {
		c, findings := setUp(w)
		c.Until = time.Now()
		w.expect(&check.Conclusion{Notes: w.runner.Explain(t.Context(), c, check.Explaining{}, findings)}, "note "+noteImportersUnread)
		w.expectCalls(map[string]int{})
	})
}
