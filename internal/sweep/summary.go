package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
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
	h.keepRoster(ctx)
	h.holdRechecks(ctx)
	report, err := h.report(ctx)
	if report == nil {
		return nil, err
	}
	if err == nil {
		if err = e.storeReport(ctx, report); errors.Is(err, store.ErrConflict) {
			return nil, nil
		}
	}
	if err != nil {
		// Whoever would have read the stored report must hear that there is none.
		report.Sweep.Location, report.Sweep.Link = "", ""
		report.Notes = append(report.Notes, drift.Note{Code: "state-unsaved", Warning: true,
			Text: "This sweep's results could not be stored, so its news will be told again: " + reasonOf(err)})
		if !slices.Contains(report.Sweep.Occasions, drift.OnCoverage) {
			report.Sweep.Occasions = append(report.Sweep.Occasions, drift.OnCoverage)
		}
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
	if err := errors.Join(h.assignOwners(), h.checks().Name(ctx, h.targets, h.findings, h.proven)); err != nil {
		return nil, err
	}
	record, open, err := h.remember(ctx, ruleSet)
	if err != nil && !errors.Is(err, state.ErrUnsaved) {
		return nil, err
	}
	h.shareGaps(record)
	h.summarized.id, h.summarized.record = h.ID, record
	memory := record.Of(h.first())
	if h.Settings.Gate {
		memory = record.Of(state.Reader{Name: state.Recorded})
	}
	r := &drift.Report{
		Sweep: drift.Sweep{
			ID: h.ID, Name: h.Settings.Name, Account: h.Account, Scope: h.Settings.Scope, StartedAt: h.StartedAt, Narrowed: h.narrowed(),
			Location: h.Store.Location(reportKey(h.ID)), Link: h.pageLink(), Owned: h.Settings.Ownership.On(),
		},
		Targets: h.targets, Suppressed: h.proven, Resolved: memory.Resolved(),
		Notes: append(h.notes, unreadableRecord(record.Unreadable)...),
	}
	compose.Apply(r, ruleSet, open, h.judgesRules())
	if noteExpiries(r, ruleSet); r.Sweep.Owned && !h.Settings.Gate {
		noteUnowned(r)
	}
	classify(r, memory)
	for i := range r.Suppressed {
		// What is set aside is never news.
		r.Suppressed[i].State = drift.Known
	}
	h.explain(ctx, r, record)
	r.Sweep.FinishedAt = h.Clock.Now()
	compose.Finish(r, h.plan.Names)
	h.weigh(r, memory)
	err = errors.Join(err, h.addTrend(ctx, r))
	if n := len(r.Trend); n > 1 {
		// A recheck can have been looking, and not yet telling, when the last sweep finished.
		r.ResolvedByRechecks = memory.HeardEnd(r.Trend[n-2].FinishedAt.Add(-holdFor))
	}
	return r, err
}

// remember merges the sweep into the record. What of that is unreadable is left alone, and its findings are new.
func (h *harvest) remember(ctx context.Context, ruleSet *rules.Set) (record *state.Record, open []drift.Finding, err error) {
	chosen, err := newSelection(h.Settings)
	if err != nil {
		return nil, nil, err
	}
	if record, err = h.openRecord(ctx); err != nil {
		return nil, nil, err
	}
	unlisted := slices.ContainsFunc(h.targets, func(t drift.Target) bool { return t.StackID == "" && t.Status == drift.Unchecked })
	open, err = record.Observe(ctx, state.Observation{
		At: h.Clock.Now(), Findings: h.findings, Targets: h.targets, Gone: slices.Collect(maps.Keys(h.plan.Gone)),
		Everywhere: !h.narrowed() || unlisted, Owned: h.Settings.Ownership.On(), Compare: h.Settings.Gate, Judge: h.absenceJudge(ruleSet, chosen),
	})
	h.findings = nil
	return record, open, err
}

// unreadableRecord names one document, and counts the others.
func unreadableRecord(documents []*store.UnreadableError) []drift.Note {
	if len(documents) == 0 {
		return nil
	}
	first := slices.MinFunc(documents, func(a, b *store.UnreadableError) int { return cmp.Compare(a.Location, b.Location) })
	cause, fix := first.Error(), "Restore an earlier version of it, or move it away to start afresh."
	if len(documents) > 1 {
		cause += fmt.Sprintf(", and %d more cannot be read", len(documents)-1)
	}
	if first.Newer {
		fix = "Upgrade driftsweep, or keep this version's state somewhere else."
	}
	return []drift.Note{{Code: "record-unreadable", Warning: true,
		Text: "The record of findings was left untouched where it cannot be read, and those findings show as new, because " + cause + ". " + fix}}
}

// explain has the checks add who depends on each finding, and who likely caused the ones that are news.
func (h *harvest) explain(ctx context.Context, r *drift.Report, record *state.Record) {
	results := h.forChecks()
	if h.Settings.Gate {
		// CloudTrail answers twice a second, and the verdict that a pipeline is waiting for does not depend on it.
		const threeLookups = 750 * time.Millisecond
		results.Until = earliest(results.Until, h.Clock.Now().Add(threeLookups))
	}
	r.Notes = append(r.Notes, h.checks().Explain(ctx, results, check.Explaining{
		Since:   record.Since,
		Leisure: max(h.Settings.AttributionTime, h.Clock.Now().Sub(h.StartedAt)/20),
	}, r.Findings)...)
}

// pageLink opens the report page's object in the S3 console, which asks the reader to sign in.
func (s *session) pageLink() string {
	object, inS3 := strings.CutPrefix(s.Store.Location(pageKey(s.ID)), "s3://")
	bucket, key, _ := strings.Cut(object, "/")
	link := drift.ConsoleLink(s.Settings.Region, "s3/object/"+url.PathEscape(bucket), "")
	if s.Page == nil || !inS3 || link == "" {
		return ""
	}
	return link + "&prefix=" + url.QueryEscape(key)
}
