package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/textfile"
)

// backlog is the open findings in one place, and the groups that reports have put them in.
type backlog struct {
	open map[string]drift.Finding
	// reports yields the recent ones, newest first, until visit returns false.
	reports  func(visit func(r *drift.Report, narrowed bool) bool) error
	warnings []string
}

func backlogInFile(name string) (*backlog, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var report drift.Report
	if data, err = textfile.Decode(data); err != nil || json.Unmarshal(data, &report) != nil || report.SchemaVersion == 0 {
		return nil, fmt.Errorf("%s is not a report: save one with --format json", name)
	}
	b := &backlog{open: map[string]drift.Finding{}, reports: func(visit func(*drift.Report, bool) bool) error {
		visit(&report, false)
		return nil
	}}
	for _, f := range report.Findings {
		b.open[f.ID] = f
	}
	return b, nil
}

func backlogIn(ctx context.Context, s store.Store) (*backlog, error) {
	journal, err := sweep.LoadJournal(ctx, s)
	if err != nil {
		return nil, err
	}
	b := &backlog{open: map[string]drift.Finding{}, reports: func(visit func(*drift.Report, bool) bool) error {
		const mostWhole = 14
		whole := 0
		for _, entry := range slices.Backward(journal.Sweeps) {
			report, err := sweep.LoadReport(ctx, s, entry.Sweep)
			if errors.Is(err, store.ErrNotFound) {
				continue
			}
			if !entry.Narrowed {
				whole++
			}
			if err != nil || !visit(report, entry.Narrowed) || whole == mostWhole {
				return err
			}
		}
		return nil
	}}
	return b, b.readRecord(ctx, s)
}

// readRecord takes the open findings from the record, which no narrowed scan can push them out of.
func (b *backlog) readRecord(ctx context.Context, s store.Store) error {
	// The findings are masked later, under the config file's rules.
	record, err := state.Open(ctx, s, func(*drift.Finding) {})
	if err == nil {
		err = record.LoadAll(ctx)
	}
	if err != nil {
		return err
	}
	for _, damaged := range record.Unreadable {
		b.warnings = append(b.warnings, "some findings may be missing, because "+damaged.Error())
	}
	for _, f := range record.OpenFindings() {
		b.open[f.ID] = f
	}
	switch {
	case len(b.open) > 0:
		return nil
	case !record.Whole():
		return record.Unreadable[0]
	}
	return fmt.Errorf("%w an open finding", errNotFound)
}

// find returns the findings that the ids stand for, or with no ids all.
func (b *backlog) find(ids []string) ([]drift.Finding, error) {
	if len(ids) == 0 {
		return slices.Collect(maps.Values(b.open)), nil
	}
	groups, err := b.groups(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return b.open[id].ID != "" }))
	if err != nil {
		return nil, err
	}
	found := map[string]drift.Finding{}
	for _, id := range ids {
		members := slices.DeleteFunc(append(groups[id], id), func(member string) bool { return b.open[member].ID == "" })
		if len(members) == 0 {
			return nil, fmt.Errorf("%w an open finding or group %q", errNotFound, id)
		}
		for _, member := range members {
			found[member] = b.open[member]
		}
	}
	return slices.Collect(maps.Values(found)), nil
}

// groups finds each group's members in the latest whole sweep that has it, or else in the latest narrowed one.
func (b *backlog) groups(ids []string) (map[string][]string, error) {
	members, settled := map[string][]string{}, map[string]bool{}
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		return members, nil
	}
	return members, b.reports(func(r *drift.Report, narrowed bool) bool {
		for _, g := range r.Groups {
			seen := members[g.ID]
			if settled[g.ID] || !slices.Contains(ids, g.ID) || narrowed && seen != nil {
				continue
			}
			members[g.ID] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(seen, g.Findings))))
			if seen != nil && len(members[g.ID]) > len(seen) {
				b.warnings = append(b.warnings, fmt.Sprintf("%s has %d findings, of which your narrowed scan showed %d. "+
					"To accept fewer, give their own ids or add --stack.", g.ID, len(members[g.ID]), len(seen)))
			}
			if !narrowed {
				settled[g.ID] = true
			}
		}
		return len(settled) < len(ids)
	})
}
