package rehearsal

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"driftsweep/internal/report/evidence"
)

func TestEvidenceHasWhatOnlyARecheckSaw(t *testing.T) {
	onADay(t, "", func(d *day) {
		from := time.Now().UTC().Truncate(24 * time.Hour)
		// The first change comes and goes within a day. The second outlasts a sweep, and ends on a day that has none.
		for _, step := range []func(){func() {}, func() { time.Sleep(20 * time.Hour); d.night(); time.Sleep(24 * time.Hour) }} {
			d.deliver(d.setAdmin(d.app, true))
			time.Sleep(6 * time.Hour)
			step()
			d.deliver(d.setAdmin(d.app, false))
			time.Sleep(24 * time.Hour)
			d.night()
		}
		e, err := evidence.Read(d.Context(), d.Store(), evidence.Request{From: from, To: from.AddDate(0, 0, 9), Now: time.Now()})
		if err != nil {
			d.Fatal(err)
		}
		var got []string
		for _, f := range e.Findings {
			got = append(got, fmt.Sprint(f.Outcome, " ", f.Days, " ", f.Author == dana))
		}
		if !slices.Equal(got, []string{"resolved 0.3 true", "resolved 2.1 true"}) {
			d.Errorf("the findings are %q", got)
		}
		account := e.Accounts[slices.IndexFunc(e.Accounts, func(a *evidence.Account) bool { return a.ID == member })]
		if nights := fmt.Sprint(account.Nights); nights != "[drifted drifted drifted missed clean]" {
			d.Errorf("the nights are %s", nights)
		}
	})
}
