package notify

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/group"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/state"
	"driftsweep/internal/sweep"
)

// securityHub gets every open finding after every sweep, since it expires those that are not kept fresh.
func securityHub(s Setup) []sweep.Destination {
	if s.Hub == nil {
		return nil
	}
	deliver := func(ctx context.Context, r *drift.Report) error {
		var findings []cloud.HubFinding
		sent := map[string]bool{}
		// A finding that is partly suppressed is in two lists, and open.
		for i, list := range [][]drift.Finding{r.Findings, r.Resolved, r.Suppressed} {
			for j := range list {
				if id := hubID(&list[j]); !sent[id] {
					sent[id], findings = true, append(findings, hubFinding(&list[j], &r.Sweep, i > 0))
				}
			}
		}
		if len(findings) == 0 {
			return nil
		}
		return s.Hub.Import(ctx, findings)
	}
	return []sweep.Destination{{Reader: state.Reader{Name: "security-hub", Retracts: true}, Label: "Security Hub", Deliver: deliver}}
}

// hubID stays the same when a modified resource is deleted, which ends one finding without resolving it.
func hubID(f *drift.Finding) string {
	if f.Kind.Native() {
		return "driftsweep/" + drift.NewFinding(f.Place, drift.Modified, f.LogicalID).ID
	}
	return "driftsweep/" + f.ID
}

func hubFinding(f *drift.Finding, about *drift.Sweep, archived bool) cloud.HubFinding {
	e := wording.NewEntry(group.Clusters([]drift.Finding{*f})[0], about, wording.Brief())
	parts := []string{e.Why, "In " + e.Where}
	for _, c := range e.Differences {
		parts = append(parts, c.String())
	}
	for _, fact := range e.Facts {
		parts = append(parts, fact.String())
	}
	fields := map[string]string{
		"driftsweep/id": f.ID, "driftsweep/account": f.Account, "driftsweep/stack": f.Stack, "driftsweep/stackSet": f.StackSet,
		"driftsweep/logicalId": f.LogicalID, "driftsweep/constructPath": e.ConstructPath, "driftsweep/owner": f.Owner,
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	resources := []cloud.HubResource{{Type: "AwsCloudFormationStack", ID: cmp.Or(f.StackID, f.Label()), Region: f.Region}}
	if f.PhysicalID != "" {
		resources = append(resources, cloud.HubResource{Type: "Other", ID: wording.Line(f.PhysicalID, 500), Region: f.Region})
	}
	return cloud.HubFinding{
		ID: hubID(f), Generator: "driftsweep/" + string(f.Kind), Title: e.Title, Description: wording.Line(wording.Join(". ", parts...), 1000),
		Remedy: e.Next.Text, Link: e.Link, Severity: strings.ToUpper(string(f.Severity)), Resources: resources, Fields: fields,
		FirstSeen: f.FirstSeen, LastSeen: f.LastSeen, UpdatedAt: about.FinishedAt, Archived: archived,
	}
}

// HubTest shows that findings can be imported. It is archived from the start, so nobody has to close it.
func HubTest(deployment string, at time.Time) cloud.HubFinding {
	return cloud.HubFinding{
		ID: "driftsweep/test", Generator: "driftsweep/doctor", Title: "Test finding from driftsweep", Description: "There is nothing to do.",
		Severity: "INFORMATIONAL", Resources: []cloud.HubResource{{Type: "Other", ID: deployment}},
		FirstSeen: at, LastSeen: at, UpdatedAt: at, Archived: true,
	}
}
