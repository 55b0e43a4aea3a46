package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

var wholeDemo = []string{"scan", "--org", "--region", "us-east-1,eu-west-1", "--skip-check", "attribution", "--topic", demo.Topic}

// openBucket makes the demo's change by hand, and saves its event.
func (d *desk) openBucket() (event string) {
	d.server.Edit(func(e *sim.Estate) { event = demo.Morning(e, d.clock.Now()) })
	d.write("event.json", event)
	return event
}

func TestRecheckFindsWhatAScanIndexedAndTheNextScanKnowsIt(t *testing.T) {
	d := newDesk(t)
	d.stdin = d.openBucket()
	d.run("recheck", "-").wantOneLine("no sweep has made an index", "driftsweep scan")
	d.server.Edit(func(e *sim.Estate) { e.Stack("storefront").ByHand = nil })
	d.run(wholeDemo...).want(exitFindings)
	d.run("recheck", "event.json", "--topic", demo.Topic).want(exitClean, "No drift detected in what was touched")
	d.run("recheck", filepath.Join(repository, "events/recheck.json")).want(exitClean, "No drift detected in what was touched")

	d.openBucket()
	r := d.run("recheck", "-", "--topic", demo.Topic, "--format", "json").want(exitFindings, "Published").report()
	if f := r.Findings; len(f) != 1 || f[0].State != drift.New || f[0].ChangedBy.Action != "PutBucketPolicy" || f[0].AccountName != "production" || !r.Sweep.Recheck {
		t.Fatalf("got %+v", r)
	}
	for _, format := range []string{"text", "markdown", "html", "sarif", "csv"} {
		d.run("recheck", "event.json", "--topic", demo.Topic, "--format", format, "--fail-on", "none").want(exitClean, r.Findings[0].ID)
	}
	d.run("ignore", r.Findings[0].ID, "--reason", "uploads", "--dry-run").want(exitClean, "storefront")
	if latest := d.run("report", "--local", "--format", "json").report(); latest.Sweep.Recheck {
		t.Error("a recheck became the latest report")
	}
	if counts := d.run(append(wholeDemo, "--format", "json")...).report().Counts; counts.New > 0 || len(d.server.Published()) != 2 {
		t.Errorf("%d messages, and the scan has %+v", len(d.server.Published()), counts)
	}

	d.server.Edit(func(e *sim.Estate) { e.Stack("storefront").ByHand = nil })
	d.run("recheck", "event.json", "--topic", demo.Topic).want(exitClean, "1 resolved")
	later := d.run(append(wholeDemo, "--format", "json")...).report()
	if ended := later.ResolvedByRechecks; len(d.server.Published()) != 3 || len(later.Resolved) > 0 || len(ended) != 1 || ended[0].ChangedBy == nil {
		t.Errorf("%d messages; resolved %+v, and by rechecks %+v", len(d.server.Published()), later.Resolved, ended)
	}
	today := d.clock.Now().Format("2006-01-02")
	d.run("evidence", "--local", "--from", r.Sweep.StartedAt.AddDate(0, 0, -1).Format("2006-01-02"), "--to", today, "--format", "json").want(exitClean, "rechecked and no longer found")
}

func TestARecheckThatBreaksTellsTheTopic(t *testing.T) {
	d := newDesk(t)
	state := "--state=s3://" + demo.Bucket
	d.run("scan", "--account", demo.Production, "--region", "eu-west-1", state).want(exitIncomplete)
	d.openBucket()
	d.deny("PutObject")
	d.run("recheck", "event.json", state, "--topic", demo.Topic).want(exitCannotRun, "s3:PutObject")
	if sent := d.server.Published(); len(sent) != 1 || !strings.Contains(sent[0].For("email"), "a recheck failed") {
		t.Errorf("the topic got %+v", sent)
	}
}

func TestRecheckSaysWhatItCouldNotReadOrCheck(t *testing.T) {
	d := newDesk(t)
	d.run(wholeDemo...)
	event := d.openBucket()
	for text, problem := range map[string]string{
		"": "empty", "[" + event: "cut short", "{}": "not an EventBridge event", "{\n]": "line 2", "[1]": "event 1",
		strings.Replace(event, `"444455556666"`, `4`, 1): "wrong type", `{"a":"` + strings.Repeat("x", 300_000) + `"}`: "at most",
	} {
		d.write("bad.json", text)
		d.run("recheck", "bad.json").wantOneLine("bad.json", problem)
	}
	d.run("recheck").wantOneLine("name one file")
	d.run("recheck", "event.json", "--topic", "").wantOneLine("--topic is empty")

	unrelated := strings.ReplaceAll(event, "example-storefront-assets", "stray")
	d.write("some.json", "["+unrelated+`,{"detail":1}]`)
	d.run("recheck", "some.json").want(exitIncomplete, "Skipped some.json: event 2", "No check was needed for 1 event")
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + unrelated + "\r\n" + event + "\r\n")) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	d.write("windows.json", string(saved))

	d.server.Edit(func(e *sim.Estate) { e.Stack("storefront").Status = "UPDATE_IN_PROGRESS" })
	d.run("recheck", "windows.json").want(exitIncomplete, "storefront is UPDATE_IN_PROGRESS")
	d.server.Edit(func(e *sim.Estate) { e.Stack("storefront").Status = "" })
	d.deny("GetBucketPolicy")
	d.run("recheck", "windows.json").want(exitIncomplete, "s3:GetBucketPolicy")
	d.deny()
	d.run("recheck", "windows.json").want(exitFindings, "1 new (1 critical)")
}

func TestDoctorChecksTrailsAndForwarding(t *testing.T) {
	const bus, queue = "arn:aws:events:us-east-1:111122223333:event-bus/driftsweep", "arn:aws:sqs:us-east-1:111122223333:rechecks"
	d := newDesk(t).deploy(sim.StackParameter{Key: "Accounts", Value: demo.Production})
	if out := d.run("doctor").stdout; strings.Contains(out, "trail:") {
		t.Errorf("rechecks are off:\n%s", out)
	}
	settings := deployedSettings
	settings.Scope = drift.Scope{Accounts: []string{demo.Production}, Regions: []string{"eu-west-1"}}
	d.finish("nightly", settings)
	d.server.Edit(func(e *sim.Estate) {
		own := e.Stack("driftsweep")
		own.Outputs = append(own.Outputs, sim.Output{Key: "RecheckBusArn", Value: bus}, sim.Output{Key: "RecheckQueueArn", Value: queue})
		e.Trails = []sim.Trail{{Name: "own", Account: demo.Platform}, {Name: "organization", Stopped: true}}
		e.Rules = []sim.Rule{
			{Account: demo.Platform, Region: demo.Region, Name: "own", Target: queue}, {Account: demo.Production, Region: "eu-west-1", Name: "forward", Target: bus},
			{Account: demo.Production, Region: demo.Region, Name: "forward", Target: bus, Disabled: true},
		}
	})
	d.run("doctor").want(exitFindings, "trail: none in 444455556666 eu-west-1, 444455556666 us-east-1,", "forwarding: none in 444455556666 us-east-1,", "OrganizationId parameter")
	d.server.Edit(func(e *sim.Estate) {
		e.Trails[1].Stopped, e.Rules[2].Disabled = false, false
		e.Stack("driftsweep").Parameters = append(e.Stack("driftsweep").Parameters, sim.StackParameter{Key: "OrganizationId", Value: "o-a1b2c3d4e5"})
	})
	d.run("doctor").want(exitClean, "ok       trail", "ok       forwarding")
}
