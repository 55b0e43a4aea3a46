package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/textfile"
)

// storeReport writes the JSON last, since its presence says that the sweep is summarized.
func (e *Engine) storeReport(ctx context.Context, r *drift.Report) error {
	if e.Page != nil {
		page, err := e.Page(r)
		if err == nil {
			_, err = e.Store.Put(ctx, pageKey(r.Sweep.ID), page, store.Any)
		}
		if err != nil {
			return err
		}
	}
	write := func(w io.Writer) error { return jsonv2.MarshalWrite(w, r, jsonv1.DefaultOptionsV1()) }
	return store.Write(ctx, e.Store, reportKey(r.Sweep.ID), write, store.Absent)
}

// LatestReport names the whole sweep that finished last or, without one, the last of any kind. It returns "" if there is none.
func LatestReport(ctx context.Context, s store.Store) (string, error) {
	if journal, err := LoadJournal(ctx, s); len(journal.Sweeps) > 0 {
		for _, entry := range slices.Backward(journal.Sweeps) {
			if !entry.Narrowed {
				return entry.Sweep, err
			}
		}
		return journal.Sweeps[len(journal.Sweeps)-1].Sweep, err
	}
	// Without the journal, ids still sort by time.
	keys, err := s.List(ctx, ReportPrefix)
	for _, key := range slices.Backward(keys) {
		if id, isJSON := strings.CutSuffix(path.Base(key), ".json"); isJSON {
			return id, nil
		}
	}
	return "", err
}

// LoadReport reads a sweep's stored report.
func LoadReport(ctx context.Context, s store.Store, id string) (*drift.Report, error) {
	data, _, err := s.Get(ctx, reportKey(id))
	if err != nil {
		return nil, err
	}
	var r drift.Report
	if data, err = textfile.Decode(data); err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil && r.SchemaVersion < 1 {
		err = errors.New("it is not a driftsweep report")
	}
	if newer := r.SchemaVersion > drift.SchemaVersion; newer || err != nil {
		return nil, &store.UnreadableError{Location: s.Location(reportKey(id)), Newer: newer, Cause: err}
	}
	// An earlier release masked less.
	rules.Masker(nil, r.Rules).AgainIn(&r)
	return &r, nil
}
