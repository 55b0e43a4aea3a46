package slack_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/slack"
	"driftsweep/internal/sim/slacksim"
	"driftsweep/internal/testkit/sample"
)

func sampleEvent(t *testing.T, name string) (event events.SNSEvent) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "events", name))
	if err == nil {
		err = json.Unmarshal(text, &event)
	}
	if err != nil {
		t.Fatal(err)
	}
	return event
}

// accepted returns a post as readable JSON, once it has passed Slack's rules.
func accepted(t *testing.T, p slack.Post) string {
	t.Helper()
	if err := slacksim.Check(p.Payload); err != nil {
		t.Fatal(err)
	}
	if mentions := slacksim.Mentions(p.Payload); len(mentions) > 0 {
		t.Errorf("it pings %q", mentions)
	}
	var decoded any
	if err := json.Unmarshal(p.Payload, &decoded); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(decoded); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	var body struct{ Lambda string }
	if err := json.Unmarshal([]byte(message.ForReport(sample.Night()).Body), &body); err != nil {
		t.Fatal(err)
	}
	sample.Golden(t, "report.json", accepted(t, slack.Compose("", body.Lambda)))
	sample.Golden(t, "alarm.json", accepted(t, slack.Compose("", sampleEvent(t, "notify-slack-alarm.json").Records[0].SNS.Message)))
}

func TestAlarmChanges(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"OK", "ALARM", "Alarm: overdue"},
		{"INSUFFICIENT_DATA", "ALARM", "Alarm: overdue"},
		{"ALARM", "OK", "Cleared: overdue"},
		{"OK", "INSUFFICIENT_DATA", "Alarm has no data: overdue"},
		{"INSUFFICIENT_DATA", "OK", ""},
	} {
		p := slack.Compose("", `{"AlarmName":"overdue","AlarmDescription":null,"OldStateValue":"`+c.from+`","NewStateValue":"`+c.to+`"}`)
		if (p.Payload == nil) != (c.want == "") || c.want != "" && !strings.Contains(accepted(t, p), c.want) {
			t.Errorf("%s to %s: got %s", c.from, c.to, p.Payload)
		}
	}
}

func TestAnythingElseIsShownAsItCame(t *testing.T) {
	for _, c := range []struct{ subject, body, want string }{
		{"Maintenance", "tonight\r\nat ten", `tonight\nat ten`},
		{"", "", "Message on the driftsweep topic"},
		{"", `{"source":"driftsweep","schemaVersion":2}`, "schemaVersion"},
		{sample.Markup, sample.Markup, "&lt;!channel&gt;"},
		{strings.Repeat("&", 500), strings.Repeat(strings.Repeat("<", 999)+"\n", 250), "…"},
		{"", "a" + strings.Repeat("\n", 9000) + "z", "…"},
	} {
		if got := accepted(t, slack.Compose(c.subject, c.body)); !strings.Contains(got, c.want) {
			t.Errorf("%.40q: got %s", c.body, got)
		}
	}
}

// Whoever may publish to the topic can send an event that our own code did not bound.
func FuzzCompose(f *testing.F) {
	long := strings.Repeat("<!here>* ", 2000)
	f.Add("", `{"source":"driftsweep","schemaVersion":1,"report":{}}`)
	f.Add("", `{"source":"driftsweep","schemaVersion":1,"report":{"headline":"`+long+`","groups":[{"title":"`+long+`","link":"https://a/><!here>"}]}}`)
	f.Add("", `{"source":"driftsweep","schemaVersion":1,"failure":{"cause":"`+long+`"}}`)
	f.Add(long, `{"AlarmName":"`+long+`","NewStateValue":"ALARM","AlarmDescription":"`+long+`","AlarmArn":"arn:aws:cloudwatch:us-east-1:1:alarm:a"}`)
	f.Fuzz(func(t *testing.T, subject, body string) {
		if p := slack.Compose(subject, body); p.Payload != nil {
			accepted(t, p)
		}
	})
}
