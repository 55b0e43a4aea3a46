package wording

import (
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
)

func TestAGroupsIgnoreCommandAcceptsWhatIsShownAndNoMore(t *testing.T) {
	advice := []drift.Step{{Action: "ignore", Commands: []string{"driftsweep ignore f-1 --reason '…'"}}}
	c := group.Cluster{Group: drift.Group{ID: "g-1"}, Members: []*drift.Finding{{ID: "f-1", NextSteps: advice}, {ID: "f-2"}}}
	for want, sweep := range map[string]drift.Sweep{"g-1": {}, "g-1 --owner net": {Owner: "net"}, "f-1 f-2": {Owner: "net", Recheck: true}} {
		e, want := NewEntry(c, &sweep, Full()), "driftsweep ignore "+want+" --reason '…'"
		if e.Ignore != want || e.Steps[0].Commands[1] != want {
			t.Errorf("want %s, got %s and %q", want, e.Ignore, e.Steps[0].Commands)
		}
	}
}
