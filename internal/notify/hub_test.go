package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const account, region = "111122223333", "us-east-1"

type imported struct {
	ID, RecordState, Title, UpdatedAt, AwsAccountID string
	ProductFields                                   map[string]string
}

// hub keeps findings by their logical ids, and refuses each as many times as it is told to.
type hub struct {
	kept     map[string]imported
	refusals map[string]int
	ids      map[string]bool
	last     []string
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in struct{ Findings []imported }
	if json.NewDecoder(r.Body).Decode(&in) != nil || len(in.Findings) > 100 {
		http.Error(w, `{"__type":"InvalidInputException"}`, http.StatusBadRequest)
		return
	}
	var failed []string
	for _, f := range in.Findings {
		name := f.ProductFields["driftsweep/logicalId"]
		if h.refusals[name]--; h.refusals[name] >= 0 || f.UpdatedAt <= h.kept[name].UpdatedAt || f.AwsAccountID != account {
			failed = append(failed, fmt.Sprintf(`{"Id":%q,"ErrorCode":"InternalError","ErrorMessage":"try later"}`, f.ID))
			continue
		}
		h.kept[name], h.ids[f.ID], h.last = f, true, append(h.last, name)
	}
	fmt.Fprintf(w, `{"FailedCount":%d,"FailedFindings":[%s]}`, len(failed), strings.Join(failed, ","))
}

func TestSecurityHubFollowsEachFindingToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate, h := &sim.Estate{Home: account}, &hub{kept: map[string]imported{}, ids: map[string]bool{}, refusals: map[string]int{"Q7": 1}}
		stack := estate.AddStack(&sim.Stack{Account: account, Region: region, Name: "web"})
		for i := range 130 {
			stack.Resources = append(stack.Resources, &sim.Resource{
				LogicalID: fmt.Sprint("Q", i), PhysicalID: fmt.Sprint("q", i), Type: "AWS::SQS::Queue", Expected: `{"DelaySeconds":1}`, Live: `{"DelaySeconds":2}`,
			})
		}
		server, settings, main := sim.New(estate, sim.Options{SecurityHub: h}), sweep.Settings{Region: region}, ""
		provider := awscloud.New(server.Config(region), "", clock.Clock{})
		engine := &sweep.Engine{Cloud: provider, Store: &store.Memory{}, Destinations: notify.Destinations(notify.Setup{
			Topic: "main", Hub: provider.Hub(), Publish: func(_ context.Context, _, body string) error { main = body; return nil },
		})}
		night := func(sent int, archived ...string) error {
			t.Helper()
			time.Sleep(24 * time.Hour)
			h.last = nil
			report, err := engine.Run(t.Context(), sweep.NewID(time.Now()), settings)
			if err != nil {
				t.Fatal(err)
			}
			err = engine.Announce(t.Context(), report)
			got := slices.DeleteFunc(slices.Sorted(maps.Keys(h.kept)), func(name string) bool { return h.kept[name].RecordState != "ARCHIVED" })
			if len(h.last) != sent || !slices.Equal(got, archived) || len(h.ids) > 130 {
				t.Errorf("%d were imported, want %d; %v are archived, want %v; %d ids; %v", len(h.last), sent, got, archived, len(h.ids), err)
			}
			return err
		}
		if err := night(130); err != nil {
			t.Errorf("one refusal was not tried again: %v", err)
		}
		stack.Resources[0].Live, stack.Resources[1].Live, stack.Resources[2].Deleted = "", "", true
		settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{LogicalID: []string{"Q3"}}, Reason: "load test"}}
		h.refusals["Q1"] = 2
		if err := night(129, "Q0", "Q3"); err == nil || !strings.Contains(main, "tell Security Hub: 1 of 130 findings were refused") {
			t.Errorf("%v; the main topic has %.600s", err, main)
		}
		if _ = night(130, "Q0", "Q1", "Q3"); !strings.Contains(h.kept["Q2"].Title, "was deleted") {
			t.Errorf("Q2 is %+v", h.kept["Q2"])
		}
		_ = night(127, "Q0", "Q1", "Q3")
		settings.Rules.Ignore = nil
		_ = night(128, "Q0", "Q1")
		stack.Resources[4].Deleted = true
		settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{LogicalID: []string{"Q4"}}, Reason: "retired"}}
		_ = night(128, "Q0", "Q1", "Q4")
	})
}
