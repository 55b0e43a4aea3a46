package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

const (
	// JournalLength is how many whole sweeps the journal keeps, and how many narrowed ones.
	JournalLength = 120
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
	// Scope is a whole sweep's, with its Regions spelled out. Usual is a hash of the config file's, if it was a scan.
	Scope drift.Scope `json:"scope,omitzero"`
	Usual string      `json:"usual,omitempty"`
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
		entry := JournalEntry{TrendPoint: trendPoint(r), Account: s.Account, Narrowed: r.Sweep.Narrowed}
		if !entry.Narrowed {
			entry.Scope, entry.Usual = s.Settings.spelledOut(s.Settings.Scope), s.Settings.usualHash()
		}
		j.Sweeps = append(j.Sweeps, entry)
		slices.SortStableFunc(j.Sweeps, func(a, b JournalEntry) int { return a.FinishedAt.Compare(b.FinishedAt) })
		// Each sort has its own room, so that narrowed sweeps cannot push the whole ones out.
		surplus := map[bool]int{false: -JournalLength, true: -JournalLength}
		for _, entry := range j.Sweeps {
			surplus[entry.Narrowed]++
		}
		j.Sweeps = slices.DeleteFunc(j.Sweeps, func(entry JournalEntry) bool {
			surplus[entry.Narrowed]--
			return surplus[entry.Narrowed] >= 0
		})
		if s.Settings.Name != "" && !entry.Narrowed {
			j.LastFullAt = later(j.LastFullAt, r.Sweep.FinishedAt)
		}
	})
	if store.IsUnreadable(err) {
		return nil
	}
	return err
}
