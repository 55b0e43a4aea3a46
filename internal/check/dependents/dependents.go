// Package dependents names the stacks that import from, or read, what has a finding.
package dependents

import (
	"context"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/check/references"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

const regionsAtOnce = 32

// Check is dependents.
var Check = check.Check{
	Name: "dependents",
	Probes: func(ctx context.Context, aws cloud.Provider, account, region, _ string) []error {
		_, err := aws.Lookups(account, region).Importers(ctx, property.Absent)
		return []error{err}
	},
	Region: check.Steps[digest]{
		Digest: func(_ context.Context, r *check.Region, source *check.Source) (d digest, err error) {
			d.Entries, err = references.Entries(r, source)
			return d, err
		},
		Judge: list,
	},
	Explain: explain,
}

var importersUnread = check.Note{Code: "dependents-unread", Text: "The importers of %s with findings were not all looked up"}

// digest holds the Parameter Store entries that a stack reads.
type digest struct {
	Entries []string `json:"entries,omitempty"`
}

// links are a Region's export names by drift.StackKey, and its stacks' names by the entries that they read.
type links struct {
	Exports map[string][]string `json:"exports,omitempty"`
	Readers map[string][]string `json:"readers,omitempty"`
}

func list(_ context.Context, r *check.Region, m *check.Memory[digest]) error {
	check.Hand(r, func(l *links) {
		l.Exports = nil
		for _, s := range r.Stacks {
			for _, output := range s.Outputs {
				if key := drift.StackKey(s.ID); s.InScope && output.Export != "" {
					check.Put(&l.Exports, key, append(l.Exports[key], output.Export))
				}
			}
		}
		for s, known := range m.Ready() {
			for _, entry := range known.Entries {
				check.Put(&l.Readers, entry, append(l.Readers[entry], s.Name))
			}
		}
	})
	return nil
}

// explain fills in, for each finding, the stacks that import from its stack or read its Parameter Store entry.
// It looks up the exports of the worst findings first.
func explain(ctx context.Context, s *check.Sweep, findings []drift.Finding) {
	entries := map[string][]*drift.Finding{}
	for i := range findings {
		if f := &findings[i]; f.Kind.Native() && f.ResourceType == references.EntryType {
			key := references.EntryKey(f.Account, f.Region, f.PhysicalID)
			entries[key] = append(entries[key], f)
		}
	}
	exports := map[string][]string{}
	for at, l := range check.Handovers[links](s) {
		maps.Copy(exports, l.Exports)
		for key, stacks := range l.Readers {
			for _, f := range entries[key] {
				addReaders(f, at.Account, stacks)
			}
		}
	}
	var exporting []*drift.Finding
	for i := range findings {
		if len(exports[drift.StackKey(findings[i].StackID)]) > 0 {
			exporting = append(exporting, &findings[i])
		}
	}
	slices.SortStableFunc(exporting, func(a, b *drift.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	ctx, cancel := s.Lookups(ctx, time.Hour)
	defer cancel()
	parallel.Each(byRegion(exporting), regionsAtOnce, func(_ int, inRegion []*drift.Finding) { findImporters(ctx, s, exports, inRegion) })
}

func addReaders(f *drift.Finding, account string, stacks []string) {
	for _, stack := range stacks {
		if account != f.Account {
			stack += " (" + account + ")"
		}
		f.ReadBy = append(f.ReadBy, stack)
	}
	slices.Sort(f.ReadBy)
	f.ReadBy = slices.Compact(f.ReadBy)
}

// byRegion groups findings by account and Region, keeping their order.
func byRegion(findings []*drift.Finding) [][]*drift.Finding {
	var regions [][]*drift.Finding
	index := map[[2]string]int{}
	for _, f := range findings {
		key := [2]string{f.Account, f.Region}
		if _, ok := index[key]; !ok {
			index[key], regions = len(regions), append(regions, nil)
		}
		regions[index[key]] = append(regions[index[key]], f)
	}
	return regions
}

func findImporters(ctx context.Context, s *check.Sweep, exports map[string][]string, findings []*drift.Finding) {
	lookups := s.Cloud.Lookups(findings[0].Account, findings[0].Region)
	importers := map[string][]string{}
	var failed check.Failure
	for _, f := range findings {
		if _, done := importers[f.StackID]; !done {
			var names []string
			if !failed.Denied {
				names, failed = importersOf(ctx, lookups, exports[drift.StackKey(f.StackID)])
			}
			if failed != (check.Failure{}) {
				s.Note(f.Place, importersUnread, failed)
			}
			slices.Sort(names)
			importers[f.StackID] = slices.Compact(names)
		}
		f.ImportedBy = slices.Clone(importers[f.StackID])
	}
}

// importersOf returns the importers that it found, even when it could not ask about every export.
func importersOf(ctx context.Context, lookups cloud.Lookups, exports []string) (names []string, failed check.Failure) {
	for _, export := range exports {
		if ctx.Err() != nil {
			return names, check.OutOfTime
		}
		stacks, err := lookups.Importers(ctx, export)
		if err != nil {
			return names, check.FailureOf(err)
		}
		names = append(names, stacks...)
	}
	return names, check.Failure{}
}
