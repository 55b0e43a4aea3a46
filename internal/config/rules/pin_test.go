package rules

import (
	"fmt"
	"strings"
	"testing"

	"driftsweep/internal/drift"
)

func changed(path, expected, actual string, severity drift.Severity) drift.Finding {
	f := finding()
	f.Differences = []drift.Difference{{Path: path, Expected: expected, Actual: actual, Severity: severity}}
	return f
}

func masked(fingerprint, likeness string) drift.Finding {
	f := changed("/Env/A", "[masked]", "[masked]", drift.Medium)
	f.Differences[0].Masked, f.Differences[0].Fingerprint, f.Differences[0].Likeness = true, fingerprint, likeness
	return f
}

func TestAPinnedRuleHidesTheSameChangeAndNoOther(t *testing.T) {
	long := strings.Repeat("x", 300)
	for name, c := range map[string]struct{ accepted, same, other drift.Finding }{
		"a removal": {changed("/L/0", "a", "null", drift.High), changed("/L/3", "a", "null", drift.High), changed("/L/0", "b", "null", drift.High)},
		"an addition that becomes a replacement": {
			changed("/L/0", "null", "a", drift.High), changed("/L/1", "null", "a", drift.High), changed("/L/0", "b", "a", drift.High)},
		"a star is no glob": {changed("/A", "a", "*", drift.Low), changed("/A", "a", "*", drift.Low), changed("/A", "a", "b", drift.Low)},
		"a long value":      {changed("/A", "a", long, drift.Low), changed("/A", "a", long, drift.Low), changed("/A", "a", long+"y", drift.Low)},
		"a tag that moved": {
			changed("/Tags/0/Value", "a", "b", drift.Low), changed("/Tags/1/Value", "a", "b", drift.Low), changed("/Tags/0/Key", "a", "b", drift.Low)},
		"another firewall rule": {
			changed("/In/0/Cidr", "a", "b", drift.High), changed("/In/0/Cidr", "a", "b", drift.High), changed("/In/1/Cidr", "a", "b", drift.High)},
		"a pseudo parameter left in": {
			changed("/A", "a", "${AWS::Region}", drift.Low), changed("/A", "a", "${AWS::Region}", drift.Low), changed("/A", "a", "x", drift.Low)},
		"a hidden value": {masked("1", ""), masked("1", "2"), masked("3", "")},
	} {
		set := compiled(t, drift.Rules{Ignore: Pinned([]drift.Finding{c.accepted}, drift.IgnoreRule{Reason: "fine"})})
		if kept, _ := set.Apply(c.same); kept != nil {
			t.Errorf("%s: the same change was reported", name)
		}
		if kept, _ := set.Apply(c.other); kept == nil {
			t.Errorf("%s: another change was hidden", name)
		}
	}
	if hides(t, drift.Match{Actual: new("[masked]")}, masked("1", "")) {
		t.Error("a hidden value was matched by its placeholder")
	}
	if !hides(t, drift.Match{Fingerprint: []string{"2"}}, masked("1", "2")) {
		t.Error("a fingerprint from the first release stopped matching")
	}
}

func TestAConstructPathCoversWhatIsBelowIt(t *testing.T) {
	f := finding("/A")
	if hides(t, drift.Match{ConstructPath: []string{"**"}}, f) {
		t.Error("a resource with no construct path was matched")
	}
	f.ConstructPath = "Shop/Api/Handler/Resource"
	for pattern, want := range map[string]bool{"Shop/Api": true, "*/Api/Handler": true, "**/Handler": true, "Shop/Ap": false, "Api": false} {
		if hides(t, drift.Match{ConstructPath: []string{pattern}}, f) != want {
			t.Errorf("%s: want %t", pattern, want)
		}
	}
}

func TestExpiringSoonListsWhatComesBackWithinAWeek(t *testing.T) {
	rule := func(path, until string) drift.IgnoreRule {
		return drift.IgnoreRule{Match: drift.Match{Path: []string{path}}, Reason: "backlog", Until: until}
	}
	set := compiled(t, drift.Rules{Ignore: []drift.IgnoreRule{
		rule("/{A,B}", "2030-06-22"), rule("/B", ""), rule("/C", "2030-06-23"), rule("/D", "2030-06-15"), rule("/E", "2030-06-22"),
	}})
	var suppressed []drift.Finding
	for _, path := range []string{"/A", "/B", "/C", "/D", "/E"} {
		_, hidden := set.Apply(finding(path))
		suppressed = append(suppressed, hidden...)
	}
	got := ""
	for _, expiry := range set.ExpiringSoon(suppressed) {
		got += " " + expiry.Until
		for _, f := range expiry.Findings {
			got += f.Differences[0].Path
		}
	}
	if got != " 2030-06-15/D 2030-06-22/A/E" {
		t.Errorf("got%s", got)
	}
}

func TestRulesWrittenTogetherShareANote(t *testing.T) {
	var all drift.Rules
	for line := range 300 {
		all.Ignore = append(all.Ignore, drift.IgnoreRule{Match: drift.Match{Stack: []string{fmt.Sprint(line)}}, Reason: "backlog", Until: "2030-01-01", Line: line + 1})
	}
	if notes := compiled(t, all).Notes(true); len(notes) != 1 || !strings.HasPrefix(notes[0].Text, "The 300 ignore rules at lines 1, 2,") {
		t.Errorf("got %d notes: %v", len(notes), notes[0])
	}
}
