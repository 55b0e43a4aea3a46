package release

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/sweep"
)

// frozen is a state directory as format version 1 wrote it. It is never regenerated.
const frozen = "../../../testdata/formats/v1/state-directory"

// wantWhole fails if anything in the stored JSON is missing from, or changed in, what was read from it.
func wantWhole(t *testing.T, stored []byte, read any) {
	t.Helper()
	again, err := json.Marshal(read)
	var want, got any
	if err != nil || json.Unmarshal(stored, &want) != nil || json.Unmarshal(again, &got) != nil {
		t.Fatal("not JSON: ", err)
	}
	if diff := cmp.Diff(want, onlyFieldsOf(want, got)); diff != "" {
		t.Errorf("(-stored +read):\n%s", diff)
	}
}

// onlyFieldsOf drops the fields that later versions have added.
func onlyFieldsOf(stored, read any) any {
	switch read := read.(type) {
	case map[string]any:
		old, _ := stored.(map[string]any)
		for key := range read {
			if _, had := old[key]; !had {
				delete(read, key)
				continue
			}
			read[key] = onlyFieldsOf(old[key], read[key])
		}
	case []any:
		old, _ := stored.([]any)
		for i := range min(len(old), len(read)) {
			read[i] = onlyFieldsOf(old[i], read[i])
		}
	}
	return read
}

func wantDocumentWhole[T any](t *testing.T, key string) {
	t.Helper()
	s, ctx := dirstore.New(frozen), context.Background()
	read, _, err := store.Load[T](ctx, s, key)
	data, _, _ := s.Get(ctx, key)
	var stored struct{ Data json.RawMessage }
	if err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal(key, ": ", err)
	}
	wantWhole(t, stored.Data, read)
}

func TestVersionOneDocumentsAreReadWhole(t *testing.T) {
	wantDocumentWhole[sweep.Journal](t, "state/sweeps.json")

	s, ctx := dirstore.New(frozen), context.Background()
	id, err := sweep.LatestReport(ctx, s)
	if err != nil {
		t.Fatal(err)
	}
	report, err := sweep.LoadReport(ctx, s, id)
	if err != nil {
		t.Fatal(err)
	}
	stored, _, _ := s.Get(ctx, "reports/"+id+".json")
	wantWhole(t, stored, report)
}
