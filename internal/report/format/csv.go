package format

import (
	"bufio"
	"cmp"
	"strconv"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/sheet"
	"driftsweep/internal/report/wording"
)

// writeCSV has a row for each open finding. Targets that were not fully checked follow, lest a short table pass for a clean one.
func writeCSV(w *bufio.Writer, r *drift.Report, _ Options) error {
	table := sheet.New(w, "id", "state", "severity", "kind", "owner", "account", "accountName", "region", "stack", "stackSet",
		"logicalId", "constructPath", "resourceType", "physicalId", "title", "why", "differences", "changedBy",
		"firstSeen", "lastSeen", "rechecked", "link")
	row := func(f *drift.Finding, title string) {
		var differences []string
		for _, d := range f.Differences {
			differences = append(differences, d.Path+": "+d.Expected+" -> "+d.Actual)
		}
		cells := []string{
			f.ID, string(f.State), string(f.Severity), string(f.Kind), f.Owner, f.Account, f.AccountName, f.Region, f.Stack, f.StackSet,
			f.LogicalID, f.ConstructPath, f.ResourceType, f.PhysicalID, title, f.Why, strings.Join(differences, " | "),
			cmp.Or(f.ChangedBy, &drift.Attribution{}).Principal,
		}
		for i := range cells {
			cells[i] = sheet.Text(cells[i])
		}
		table.Row(append(cells, sheet.Time(f.FirstSeen), sheet.Time(f.LastSeen), strconv.FormatBool(f.Rechecked), wording.Link(f.Link))...)
	}
	for _, cluster := range group.InReport(r) {
		for _, f := range cluster.Members {
			row(f, cluster.Title)
		}
	}
	for i := range r.Targets {
		if t := &r.Targets[i]; t.Incomplete() {
			reasons := []string{t.Reason}
			for _, gap := range t.Unreadable {
				if reason := wording.Join(": ", gap.LogicalID, gap.Reason); !strings.Contains(t.Reason, gap.Reason) {
					reasons = append(reasons, reason)
				}
			}
			row(&drift.Finding{State: "unchecked", Place: t.Place, Why: wording.Join(" | ", reasons...)}, "Not fully checked")
		}
	}
	return table.Close()
}
