package rules

import (
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
)

func TestAnUnreadableRuleAcceptsWhatItSelectsUntilItExpires(t *testing.T) {
	set, err := Compile(drift.Rules{Unreadable: []drift.IgnoreRule{
		{Match: drift.Match{Stack: []string{"shop"}, Type: []string{"AWS::KMS::*"}}, Reason: "the key policy forbids it", Until: "2027-01-01"},
		{Match: drift.Match{Type: []string{"AWS::SQS::Queue"}}, Reason: "old", Until: "2026-12-31"},
		{Match: drift.Match{Stack: []string{"gone"}}, Reason: "idle"},
	}}, time.Date(2027, 1, 1, 23, 0, 0, 0, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	for resourceType, want := range map[string]string{"AWS::KMS::Key": "the key policy forbids it (until 2027-01-01)", "AWS::SQS::Queue": "", "": ""} {
		if reason, ok := set.AcceptsUnreadable(drift.Place{Stack: "shop"}, "Thing", resourceType); reason != want || ok != (want != "") {
			t.Errorf("%s: %q, %t", resourceType, reason, ok)
		}
	}
	notes := set.Notes(true)
	if len(notes) != 2 || !strings.Contains(notes[0].Text, `unreadable rule ("old") expired`) || !strings.Contains(notes[1].Text, `("idle") matches nothing`) {
		t.Errorf("notes = %v", notes)
	}
}
