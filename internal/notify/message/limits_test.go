package message_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/slack"
	"driftsweep/internal/sim/slacksim"
	"driftsweep/internal/testkit/sample"
)

func TestEveryReportFitsEverywhere(t *testing.T) {
	for findings, seeds := range map[int]uint64{0: 6, 1: 25, 60: 6, 400: 1} {
		for seed := range seeds {
			t.Run(fmt.Sprintf("%d findings, seed %d", findings, seed), func(t *testing.T) {
				r := sample.Random(seed, findings)
				checkReport(t, r, message.ForReport(r))
			})
		}
	}
}

func BenchmarkAMessageForFiftyThousandFindings(b *testing.B) {
	r, m := sample.Random(0, 50000), message.Message{}
	for b.Loop() {
		m = message.ForReport(r)
	}
	checkReport(b, r, m)
}

func checkReport(t testing.TB, r *drift.Report, m message.Message) {
	t.Helper()
	v, post := checkLimits(t, m)
	event, _ := message.ParseEvent(v["lambda"])
	s := event.Report
	accounted := s.Omitted.Findings
	for _, e := range s.Groups {
		accounted += e.Count
	}
	if s.Known == "" && accounted != len(r.Findings) {
		t.Errorf("the event accounts for %d findings", accounted)
	}
	for reader, text := range map[string]string{"email": v["email"], "HTTP": v["http"], "Amazon Q": v["https"], "Slack": post} {
		if r.Counts.Incomplete > 0 && !strings.Contains(text, "Could not be checked") {
			t.Errorf("%s is not told what was not checked", reader)
		}
		if r.Counts.New > 0 && !strings.Contains(text, printedID(r.Groups[0])) {
			t.Errorf("%s is not shown the worst group", reader)
		}
	}
}

func TestHostileAndOversizedMessagesFit(t *testing.T) {
	checkLimits(t, message.ForReport(sample.Hostile()))
	for _, unit := range []string{sample.Markup, `"\`, "🧨", "&", " "} {
		long := strings.Repeat(unit, 100000)
		checkLimits(t, message.ForFailure(message.Failure{Name: long, Sweep: long, Account: long, Region: long, Cause: long, Link: long}))
		checkLimits(t, message.ForTest(long, sample.Finished()))
	}
}

var (
	validSubject = regexp.MustCompile(`^[!-~][ -~]{0,98}$`)
	liveMention  = regexp.MustCompile(`<[!@]|(^|\s)@\w`)
)

// checkLimits follows a message to every subscriber, and returns its variants and what Slack gets.
func checkLimits(t testing.TB, m message.Message) (byProtocol map[string]string, post string) {
	t.Helper()
	if !validSubject.MatchString(m.Subject) || len(m.Subject)+len(m.Body) > 262144 || !utf8.ValidString(m.Body) {
		t.Errorf("SNS would refuse %d bytes under the subject %q", len(m.Body), m.Subject)
	}
	v := variants(t, m)

	var q struct {
		Version, Source string
		Content         struct{ TextType, Title, Description string }
	}
	if err := json.Unmarshal([]byte(v["https"]), &q); err != nil {
		t.Fatal(err)
	}
	title, description := utf8.RuneCountInString(q.Content.Title), utf8.RuneCountInString(q.Content.Description)
	if q.Version != "1.0" || q.Source != "custom" || q.Content.TextType != "client-markdown" || title > 250 || description == 0 || description > 8000 {
		t.Errorf("Amazon Q would drop a title of %d and a description of %d: %.100s", title, description, v["https"])
	}
	if mention := liveMention.FindString(q.Content.Title + " " + q.Content.Description); mention != "" {
		t.Errorf("Amazon Q would act on %q", mention)
	}

	p := slack.Compose(m.Subject, v["lambda"])
	if err := slacksim.Check(p.Payload); err != nil || p.Kind == "other" || len(slacksim.Mentions(p.Payload)) > 0 {
		t.Errorf("Slack gets a message of kind %s with the mentions %q: %v", p.Kind, slacksim.Mentions(p.Payload), err)
	}
	return v, string(p.Payload)
}

func printedID(g drift.Group) string {
	if len(g.Findings) == 1 {
		return g.Findings[0]
	}
	return g.ID
}
