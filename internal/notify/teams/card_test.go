package teams_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/teams"
	"driftsweep/internal/testkit/sample"
)

func cardFor(t *testing.T, m message.Message) []byte {
	t.Helper()
	event, ok := message.ParseEvent(m.Attributes[message.AttributeEvent])
	if !ok {
		t.Fatal("the message has no event")
	}
	return teams.Compose(event)
}

func TestGolden(t *testing.T) {
	var out bytes.Buffer
	if err := json.Indent(&out, cardFor(t, message.ForOwnerTest(drift.Owner{Name: "payments"}, "driftsweep", sample.Finished())), "", "  "); err != nil {
		t.Fatal(err)
	}
	sample.Golden(t, "test.json", out.String()+"\n")
}

func TestEveryCardFitsAndReadsNoMarkdown(t *testing.T) {
	for i, r := range []*drift.Report{sample.Night(), sample.Hostile(), sample.Organization(2000, 2000, 0), sample.Random(1, 60), sample.Random(2, 1)} {
		r.Sweep.Page.URL = "https://example.com/" + strings.Repeat("a&", 1000)
		m := message.ForOwner(drift.Owner{Name: "payments"}, r)
		payload := cardFor(t, m)
		var sent struct {
			Attachments []struct {
				Content struct {
					Version string
					Body    []struct{ Type string }
					Actions []struct{ URL string }
				}
			}
		}
		if err := json.Unmarshal(payload, &sent); err != nil || len(payload) > 20000 || len(m.Body)+len(m.Attributes[message.AttributeEvent]) > 250000 {
			t.Fatalf("report %d: %d bytes, %v", i, len(payload), err)
		}
		card := sent.Attachments[0].Content
		for _, block := range card.Body {
			if block.Type != "RichTextBlock" {
				t.Errorf("report %d has a %s", i, block.Type)
			}
		}
		if card.Version != "1.4" || card.Actions[0].URL != r.Sweep.Page.URL || bytes.Contains(payload, []byte(`"text":""`)) ||
			r.Counts.Incomplete > 0 && !bytes.Contains(payload, []byte("Could not be checked")) {
			t.Errorf("report %d: %.2000s", i, payload)
		}
	}
}
