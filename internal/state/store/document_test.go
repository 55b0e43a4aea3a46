package store_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/state/store"
)

type inner struct {
	Name string `json:"name,omitempty"`
}

// awkward has what the packages of JSON are known to treat differently.
type awkward struct {
	inner
	Nil, Empty    []string
	NilMap, Map   map[string]int
	Zero          int       `json:"zero,omitempty"`
	False         bool      `json:"false,omitempty"`
	Pointer       *struct{} `json:"pointer,omitempty"`
	Never         time.Time `json:"never,omitzero"`
	At            time.Time
	Wait          time.Duration
	Bytes         []byte
	Array         [2]byte
	Raw, EmptyRaw json.RawMessage
	Any           any
	Text          string
}

func TestDocumentsAreWrittenAndReadAsEncodingJSONWould(t *testing.T) {
	type document struct {
		FormatVersion int     `json:"formatVersion"`
		Data          awkward `json:"data"`
	}
	s, value := &store.Memory{}, awkward{
		inner: inner{"n"}, Empty: []string{}, Map: map[string]int{"b": 1, "a": 2, "\xff": 3, "\xfe": 4}, Pointer: &struct{}{}, At: time.Unix(1, 5).UTC(),
		Wait: time.Minute, Bytes: []byte("key"), Raw: json.RawMessage(`{"n": 12345678901234567890}`), Any: []any{"a", 1.5, nil}, Text: "<\xff\u2028>",
	}
	_, err := store.Save(t.Context(), s, "key", &value, store.Any)
	written, _, _ := s.Get(t.Context(), "key")
	standard, _ := json.Marshal(document{1, value})
	var ours, theirs any
	if json.Unmarshal(written, &ours) != nil || json.Unmarshal(standard, &theirs) != nil || !cmp.Equal(ours, theirs) || err != nil {
		t.Errorf("wrote %s, %v\n want %s", written, err, standard)
	}
	for _, text := range []string{string(standard), `{"FORMATVERSION":1,"data":{"NAME":"a","text":"one","Text":"\ud800","unknown":1,"Wait":null}}`} {
		var want document
		_, _ = s.Put(t.Context(), "key", []byte(text), store.Any)
		got, _, err := store.Load[awkward](t.Context(), s, "key")
		if json.Unmarshal([]byte(text), &want) != nil || err != nil {
			t.Fatal(text, err)
		}
		if diff := cmp.Diff(want.Data, got, cmp.AllowUnexported(awkward{})); diff != "" {
			t.Error(diff)
		}
	}
}
