package message_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/testkit/sample"
)

// variants reads a body as SNS does: an object of strings.
func variants(t testing.TB, m message.Message) map[string]string {
	t.Helper()
	var byProtocol map[string]string
	if err := json.Unmarshal([]byte(m.Body), &byProtocol); err != nil {
		t.Fatal(err)
	}
	if v := byProtocol; v["email"] == "" || v["sms"] == "" || v["https"] != v["default"] || v["lambda"] == "" || v["sqs"] != v["lambda"] || v["https"] == "" {
		t.Fatalf("a protocol is missing from %.200s", m.Body)
	}
	return byProtocol
}

func indent(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), "", "  "); err != nil {
		t.Fatal(err)
	}
	return out.String() + "\n"
}

func failure() message.Failure {
	return message.Failure{
		Name: "driftsweep", Sweep: "20260309T030000Z", Account: "111122223333", Region: "us-east-1", At: sample.Finished(),
		Cause: "plan the sweep: access denied to cloudformation:ListStacks", Link: drift.ConsoleLink("us-east-1", "states/home", "/statemachines"),
	}
}

func examples() map[string]message.Message {
	return map[string]message.Message{
		message.TypeReport:  message.ForReport(sample.Night()),
		message.TypeFailure: message.ForFailure(failure()),
		message.TypeTest:    message.ForTest("driftsweep", sample.Finished()),
	}
}

func TestOnlyAmazonQFallsBackOnTheDefault(t *testing.T) {
	for name, m := range examples() {
		v := variants(t, m)
		for _, protocol := range []string{"email-json", "http", "firehose", "sms", "application"} {
			if v[protocol] != v["email"] {
				t.Errorf("%s: %s gets %.80q", name, protocol, v[protocol])
			}
		}
	}
}

func TestGolden(t *testing.T) {
	for name, m := range examples() {
		v := variants(t, m)
		sample.Golden(t, name+"-email.txt", "Subject: "+m.Subject+"\n\n"+v["email"])
		sample.Golden(t, name+"-amazon-q.json", indent(t, v["https"]))
		sample.Golden(t, name+"-event.json", indent(t, v["lambda"]))
	}
}

// The frozen samples are never regenerated: subscribers were promised their fields.
func TestFrozenEventsAreReadWhole(t *testing.T) {
	for name := range examples() {
		frozen, err := os.ReadFile(filepath.Join("..", "..", "..", "testdata", "formats", "v1", "sns-"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		event, ok := message.ParseEvent(string(frozen))
		if !ok || event.Type != name {
			t.Fatalf("%s: read as %+v", name, event)
		}
		again, err := json.Marshal(event)
		if err != nil {
			t.Fatal(err)
		}
		var want, got any
		if json.Unmarshal(frozen, &want) != nil || json.Unmarshal(again, &got) != nil {
			t.Fatalf("%s is not JSON", name)
		}
		added := cmp.FilterPath(func(p cmp.Path) bool {
			step, isKey := p.Last().(cmp.MapIndex)
			before, _ := p.Last().Values()
			return isKey && step.Key().IsValid() && !before.IsValid()
		}, cmp.Ignore())
		if diff := cmp.Diff(want, got, added); diff != "" {
			t.Errorf("%s lost something (-frozen +read):\n%s", name, diff)
		}
	}
}

func TestParseEventRefusesWhatIsNotOurs(t *testing.T) {
	for _, text := range []string{
		"", "null", "hello", `{"source":"driftsweep","schemaVersion":1}`,
		`{"source":"driftsweep","schemaVersion":2,"test":{}}`, `{"source":"other","schemaVersion":1,"test":{}}`,
	} {
		if _, ok := message.ParseEvent(text); ok {
			t.Errorf("%q passed", text)
		}
	}
}

func TestKnownFindingsAreListedOnlyWhenAskedFor(t *testing.T) {
	for occasion, listed := range map[drift.Occasion]bool{
		drift.OnNew: false, drift.OnResolved: false, drift.OnCoverage: false,
		drift.OnDigest: true, drift.OnDrift: true, drift.OnAlways: true,
	} {
		r := sample.Night()
		r.Sweep.Occasions = []drift.Occasion{drift.OnChanged, occasion}
		for protocol, text := range variants(t, message.ForReport(r)) {
			mentioned := strings.Contains(text, "reported before: 2 findings (1 medium, 1 low)")
			if strings.Contains(text, "ECS::Service") != listed || mentioned == listed {
				t.Errorf("%s for %s: want listed=%t, got mentioned=%t", protocol, occasion, listed, mentioned)
			}
		}
	}
}

func TestALongNameGivesWayToTheVerdict(t *testing.T) {
	r := sample.Night()
	r.Sweep.Name = "é" + strings.Repeat("n", 127)
	want := "[?nnnnnnnnnnnnnn...] Drift detected: 6 new, 4 changed (1 critical); 3 not fully checked; 1 resolved"
	if got := message.ForReport(r).Subject; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestACutMessageSaysWhereTheRestIs(t *testing.T) {
	r := sample.Organization(2000, 2000, 0)
	r.Targets = append(r.Targets, sample.Night().Targets...)
	r.Sweep.Link = ""
	for location, want := range map[string]string{"s3://bucket/report.json": "s3://bucket/report.json", "": "--format html"} {
		r.Sweep.Location = location
		v := variants(t, message.ForReport(sample.Finish(r)))
		for _, protocol := range []string{"email", "https", "http"} {
			for _, part := range []string{"Left out for lack of room: 1,9", want, "is being updated", "kms:DescribeKey"} {
				if !strings.Contains(v[protocol], part) {
					t.Errorf("%s lacks %q", protocol, part)
				}
			}
		}
	}
}

func TestALargeBaselineIsShortAndOpensWithWhatToDo(t *testing.T) {
	r := sample.Organization(300, 300, 0)
	r.Sweep.Baseline, r.Sweep.Occasions = true, []drift.Occasion{drift.OnBaseline}
	for i := range r.Findings {
		r.Findings[i].Severity, r.Findings[i].NextSteps = drift.Low, sample.Night().Findings[0].NextSteps
	}
	worst := &r.Findings[200]
	worst.Severity, worst.State = drift.Critical, drift.Known
	id := worst.ID
	mail := variants(t, message.ForReport(sample.Finish(r)))["email"]
	firstScreen := strings.Join(strings.Split(mail, "\n")[:20], "\n")
	for _, part := range []string{"[CRITICAL", "Next (revert)", "driftsweep ignore " + id + " --deployment driftsweep --reason", "260 more findings"} {
		if !strings.Contains(firstScreen, part) {
			t.Errorf("the first screen lacks %q:\n%s", part, firstScreen)
		}
	}
	if len(mail) > 12000 || strings.Count(mail, "Next (revert)") != 1 || strings.Count(mail, "https://") > 2 {
		t.Errorf("the email has %d bytes:\n%s", len(mail), mail)
	}
	t.Log(len(mail), "bytes")
}
