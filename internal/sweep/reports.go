package sweep

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/state/store"
)

const (
	journalLength = 120
	trendLength   = 30
)

// Journal lists the sweeps that finished most recently, oldest first.
type Journal struct {
	Sweeps []JournalEntry `json:"sweeps"`
	// LastFullAt is when a deployment last finished a sweep of its whole scope.
	LastFullAt time.Time `json:"lastFullAt,omitzero"`
}

// JournalEntry is one finished sweep.
type JournalEntry struct {
	drift.TrendPoint
	Account  string `json:"account"`
	Narrowed bool   `json:"narrowed,omitempty"`
}

// LoadJournal returns an empty journal if no sweep has finished.
func LoadJournal(ctx context.Context, s store.Store) (Journal, error) {
	journal, _, err := store.Load[Journal](ctx, s, journalKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return journal, err
}

func trendPoint(r *drift.Report) drift.TrendPoint {
	return drift.TrendPoint{Sweep: r.Sweep.ID, FinishedAt: r.Sweep.FinishedAt, Status: r.Sweep.Status, Counts: r.Counts}
}

// addTrend compares like with like: whole sweeps from the same account.
func (s *session) addTrend(ctx context.Context, r *drift.Report) error {
	journal, err := LoadJournal(ctx, s.Store)
	if store.IsUnreadable(err) {
		r.Notes = append(r.Notes, drift.Note{Code: "journal-unreadable", Warning: true, Text: "There is no trend, because " + err.Error() +
			". Restore an earlier version of it, or delete it."})
	} else if err != nil {
		return err
	}
	for _, entry := range journal.Sweeps {
		if !s.narrowed() && !entry.Narrowed && entry.Account == s.Account && entry.Sweep != s.ID {
			r.Trend = append(r.Trend, entry.TrendPoint)
		}
	}
	r.Trend = append(r.Trend[max(0, len(r.Trend)-trendLength+1):], trendPoint(r))
	return nil
}

func (s *session) enterInJournal(ctx context.Context, r *drift.Report) error {
	err := store.Update(ctx, s.Store, journalKey, func(j *Journal) {
		j.Sweeps = slices.DeleteFunc(j.Sweeps, func(entry JournalEntry) bool { return entry.Sweep == s.ID })
		j.Sweeps = append(j.Sweeps, JournalEntry{TrendPoint: trendPoint(r), Account: s.Account, Narrowed: s.narrowed()})
		slices.SortStableFunc(j.Sweeps, func(a, b JournalEntry) int { return a.FinishedAt.Compare(b.FinishedAt) })
		j.Sweeps = j.Sweeps[max(0, len(j.Sweeps)-journalLength):]
		if s.Settings.Name != "" && !s.narrowed() {
			j.LastFullAt = later(j.LastFullAt, r.Sweep.FinishedAt)
		}
	})
	if store.IsUnreadable(err) {
		return nil
	}
	return err
}

// storeReport writes the JSON last, since its presence says that the sweep is summarized.
func storeReport(ctx context.Context, s store.Store, r *drift.Report) error {
	var page bytes.Buffer
	if err := format.Write(&page, format.HTML, r, format.Options{}); err != nil {
		return err
	}
	if _, err := s.Put(ctx, pageKey(r.Sweep.ID), page.Bytes(), store.Any); err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err == nil {
		_, err = s.Put(ctx, reportKey(r.Sweep.ID), data, store.Absent)
	}
	return err
}

// LatestReport names the sweep that finished last, or returns "" if there is none.
func LatestReport(ctx context.Context, s store.Store) (string, error) {
	if journal, err := LoadJournal(ctx, s); len(journal.Sweeps) > 0 {
		return journal.Sweeps[len(journal.Sweeps)-1].Sweep, err
	}
	// Without the journal, ids still sort by time.
	keys, err := s.List(ctx, "reports/")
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
	err = json.Unmarshal(store.TrimBOM(data), &r)
	if err == nil && r.SchemaVersion < 1 {
		err = errors.New("it is not a driftsweep report")
	}
	if newer := r.SchemaVersion > drift.SchemaVersion; newer || err != nil {
		return nil, &store.UnreadableError{Location: s.Location(reportKey(id)), Newer: newer, Cause: err}
	}
	return &r, nil
}

// Progress reads how far each batch of a running sweep has got. There is none until the sweep is planned.
func (e *Engine) Progress(ctx context.Context, id string) ([]Progress, error) {
	data, _, err := e.Store.Get(ctx, ItemsKey(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	var items []Item
	if err == nil {
		err = json.Unmarshal(data, &items)
	}
	if err != nil {
		return nil, err
	}
	progress, positions := make([]Progress, len(items)), make([]int, len(items))
	for i := range positions {
		positions[i] = i
	}
	return progress, each(positions, func(i int) error {
		b, _, err := store.Load[batch](ctx, e.Store, batchKey(id, items[i].Batch))
		progress[i] = b.progress(items[i].Batch)
		return err
	})
}
