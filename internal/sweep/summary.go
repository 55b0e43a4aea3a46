package sweep

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
)

// Summarize merges a sweep's results into the record of findings and stores its report. A nil report with
// no error means that it must be called again. A report with an error is one that could not be stored.
func (e *Engine) Summarize(ctx context.Context, id string, until time.Time) (*drift.Report, error) {
	s, err := e.resume(ctx, id, until)
	if err != nil {
		return nil, err
	}
	// A stored report is final, so that a repeated step announces the same findings as new.
	if report, err := LoadReport(ctx, e.Store, id); err == nil {
		return report, s.enterInJournal(ctx, report)
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	// A batch that failed can have left operations behind.
	_, stopErr := s.stopOperations(ctx, setBatchPrefix)
	h, err := s.gather(ctx)
	if err != nil {
		return nil, err
	}
	if stopErr != nil {
		h.notes = append(h.notes, drift.Note{Code: "operation-not-stopped", Warning: true, Text: "A drift operation may still be running, " +
			"which blocks its StackSet's deployments. Stop it with aws cloudformation stop-stack-set-operation. " + reasonOf(stopErr)})
	}
	if done, err := h.conclude(ctx); !done {
		return nil, err
	}
	report, err := h.report(ctx)
	if report == nil {
		return nil, err
	}
	if err == nil {
		if err = storeReport(ctx, e.Store, report); errors.Is(err, store.ErrConflict) {
			return nil, nil
		}
	}
	if err != nil {
		report.Sweep.Location, report.Sweep.Link = "", ""
		return report, fmt.Errorf("store the sweep's results: %w", err)
	}
	return report, s.enterInJournal(ctx, report)
}

// report returns both a report and an error if the record could be read but not written.
func (h *harvest) report(ctx context.Context) (*drift.Report, error) {
	ruleSet, err := rules.Compile(h.Settings.Rules, h.StartedAt)
	if err != nil {
		return nil, err
	}
	record, open, resolved, err := h.remember(ctx, ruleSet)
	if record == nil {
		return nil, err
	}
	remembered := !store.IsUnreadable(err)
	if !remembered {
		h.notes, err = append(h.notes, unreadableRecord(err)), nil
	}
	r := &drift.Report{
		Sweep: drift.Sweep{
			ID: h.ID, Name: h.Settings.Name, Account: h.Account, Scope: h.Settings.Scope, StartedAt: h.StartedAt,
			Baseline: remembered && record.IsBaseline(h.Account, h.narrowed()), Location: h.Store.Location(reportKey(h.ID)), Link: h.pageLink(),
		},
		Targets: h.targets, Suppressed: h.proven, Resolved: resolved, Notes: h.notes,
	}
	compose.Apply(r, ruleSet, open, !h.narrowed())
	for i := range r.Findings {
		record.Classify(&r.Findings[i])
	}
	for i := range r.Suppressed {
		// What is set aside is never news.
		r.Suppressed[i].State = drift.Known
	}
	h.explain(ctx, r, record)
	r.Sweep.FinishedAt = h.Clock.Now()
	compose.Finish(r, h.plan.Names)
	r.Sweep.Occasions = record.Occasions(r, h.Settings.Notify, h.narrowed())
	return r, errors.Join(err, h.addTrend(ctx, r))
}

// narrowed reports whether the sweep looked at less than usual, by choice or because it was stopped.
func (s *session) narrowed() bool { return s.Settings.Narrowed || s.cancelled() }

// remember merges the sweep into the stored record. If that is unreadable it is left alone, and every finding is new.
func (h *harvest) remember(ctx context.Context, ruleSet *rules.Set) (record *state.Record, open, resolved []drift.Finding, err error) {
	chosen, err := newSelection(h.Settings.Scope)
	if err != nil {
		return nil, nil, nil, err
	}
	observe := func(r *state.Record) {
		record = r
		open, resolved = r.Observe(state.Observation{
			At: h.Clock.Now(), Findings: h.findings, Targets: h.targets, Judge: h.absenceJudge(ruleSet, chosen),
		})
	}
	if err = store.Update(ctx, h.Store, recordKey, observe); store.IsUnreadable(err) {
		observe(&state.Record{})
	}
	return record, open, resolved, err
}

func unreadableRecord(err error) drift.Note {
	fix := "Restore an earlier version of it, or move it away to start a new baseline."
	if unreadable := new(store.UnreadableError); errors.As(err, &unreadable) && unreadable.Newer {
		fix = "Upgrade driftsweep, or keep this version's state somewhere else."
	}
	return drift.Note{Code: "record-unreadable", Warning: true, Text: "The record of findings was left untouched and every finding shows as new, because " +
		err.Error() + ". " + fix}
}

// explain has the checks add who depends on each finding, and who likely caused the ones that are news.
func (h *harvest) explain(ctx context.Context, r *drift.Report, record *state.Record) {
	r.Notes = append(r.Notes, h.checks().Explain(ctx, h.forChecks(), check.Explaining{
		Since:   func(f *drift.Finding) time.Time { return record.Since(f.ID) },
		Leisure: max(h.Settings.AttributionTime, h.Clock.Now().Sub(h.StartedAt)/20),
	}, r.Findings)...)
}

// pageLink opens the report page's object in the S3 console, which asks the reader to sign in.
func (s *session) pageLink() string {
	object, inS3 := strings.CutPrefix(s.Store.Location(pageKey(s.ID)), "s3://")
	bucket, key, _ := strings.Cut(object, "/")
	link := drift.ConsoleLink(s.Settings.Region, "s3/object/"+url.PathEscape(bucket), "")
	if !inS3 || link == "" {
		return ""
	}
	return link + "&prefix=" + url.QueryEscape(key)
}

// Announce calls deliver, unless it has already succeeded for this sweep, and only then records the
// report's findings as told. So a failure leaves them new for the next sweep.
func (e *Engine) Announce(ctx context.Context, report *drift.Report, deliver func(context.Context) error) error {
	id := report.Sweep.ID
	s, err := e.resume(ctx, id, time.Time{})
	if err != nil {
		return err
	}
	type delivery struct {
		At time.Time `json:"at"`
	}
	if _, _, err = store.Load[delivery](ctx, e.Store, deliveredKey(id)); errors.Is(err, store.ErrNotFound) {
		if err = deliver(ctx); err == nil {
			_, err = keep(ctx, e.Store, deliveredKey(id), &delivery{At: e.Clock.Now()}, store.Any)
		}
	}
	if err != nil {
		return err
	}
	err = store.Update(ctx, e.Store, recordKey, func(r *state.Record) { r.Acknowledge(report, s.narrowed()) })
	if store.IsUnreadable(err) {
		// The report says so.
		return nil
	}
	return err
}
