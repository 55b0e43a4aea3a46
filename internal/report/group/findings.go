// Package group gathers what is the same in many places: findings by change, and targets by cause.
package group

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
	"driftsweep/internal/drift/identity"
)

// Cluster is a group with its findings at hand, the most pressing first.
type Cluster struct {
	drift.Group
	Members []*drift.Finding
}

// Findings puts every finding in exactly one group. New and changed groups come before
// known ones, and the worst first within those. A group's id depends on the change alone,
// and its first finding is its most pressing.
func Findings(findings []drift.Finding) []drift.Group {
	clusters := Clusters(findings)
	groups := make([]drift.Group, len(clusters))
	for i := range clusters {
		groups[i] = clusters[i].Group
	}
	return groups
}

// Clusters is Findings with pointers into the given list.
func Clusters(findings []drift.Finding) []Cluster {
	members := map[string][]*drift.Finding{}
	for i := range findings {
		id := changeID(&findings[i])
		members[id] = append(members[id], &findings[i])
	}
	clusters := make([]Cluster, 0, len(members))
	for id, same := range members {
		clusters = append(clusters, newCluster(id, same))
	}
	slices.SortFunc(clusters, func(a, b Cluster) int {
		if order := byUrgency(a.Members[0], b.Members[0]); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(len(b.Members), len(a.Members)), cmp.Compare(a.Title, b.Title),
			cmp.Compare(a.Members[0].ID, b.Members[0].ID), cmp.Compare(a.ID, b.ID))
	})
	return clusters
}

// InReport returns a report's own groups with their findings. It groups afresh when they do
// not hold each finding once, so that a finding is never left out of what people read.
func InReport(r *drift.Report) []Cluster {
	waiting := make(map[string]*drift.Finding, len(r.Findings))
	for i := range r.Findings {
		waiting[r.Findings[i].ID] = &r.Findings[i]
	}
	clusters, placed := make([]Cluster, len(r.Groups)), 0
	for i, g := range r.Groups {
		clusters[i].Group = g
		for _, id := range g.Findings {
			if f := waiting[id]; f != nil {
				clusters[i].Members = append(clusters[i].Members, f)
				delete(waiting, id)
				placed++
			}
		}
		if len(clusters[i].Members) == 0 {
			return Clusters(r.Findings)
		}
	}
	if placed != len(r.Findings) {
		return Clusters(r.Findings)
	}
	return clusters
}

func newCluster(id string, members []*drift.Finding) Cluster {
	slices.SortFunc(members, func(a, b *drift.Finding) int {
		return cmp.Or(byUrgency(a, b), byPlace(&a.Place, &b.Place), cmp.Compare(a.ID, b.ID))
	})
	lead := members[0]
	g := drift.Group{ID: id, Title: title(lead, sharedConstruct(members)), Severity: lead.Severity, State: lead.State}
	for _, f := range members {
		g.Findings = append(g.Findings, f.ID)
		g.Accounts = append(g.Accounts, f.Account)
		g.Regions = append(g.Regions, f.Region)
	}
	g.Accounts, g.Regions = sortedSet(g.Accounts), sortedSet(g.Regions)
	return Cluster{Group: g, Members: members}
}

// changeID names what happened, leaving out where.
func changeID(f *drift.Finding) string {
	own := identity.Of(f.Place, f.PhysicalID)
	parts := []string{string(f.Kind), f.ResourceType, own.Text(f.LogicalID)}
	if len(f.Differences) == 0 || f.LogicalID == "" {
		// Two deleted resources named Bucket, or two instances left behind, are alike only in the same template.
		parts = append(parts, origin(&f.Place))
	}
	if len(f.Differences) == 0 {
		parts = append(parts, own.Text(f.Detail))
	}
	changes := make([]string, len(f.Differences))
	for i, d := range f.Differences {
		changes[i] = differenceKey(own, d)
	}
	slices.Sort(changes)
	return drift.ShortID("g", append(parts, changes...)...)
}

func differenceKey(own identity.Identity, d drift.Difference) string {
	path := d.Path
	if parent := strings.TrimRight(path, "0123456789"); d.Type == drift.Add && strings.HasSuffix(parent, "/") {
		// Where an added item lands depends on what else each account's list holds.
		path = parent
	}
	expected, actual := own.Generalize(d.Expected, d.Actual)
	parts := []string{own.Text(path), d.Type, expected, actual}
	if d.Masked || d.Cut {
		// What is hidden may differ although what is shown does not.
		parts = append(parts, cmp.Or(d.Likeness, d.Fingerprint))
	}
	var key strings.Builder
	for _, part := range parts {
		key.WriteString(strconv.Itoa(len(part)) + ":" + part)
	}
	return key.String()
}

// origin names the template that a stack came from, as nearly as its place tells.
func origin(p *drift.Place) string {
	anywhere := identity.Of(drift.Place{Account: p.Account, Region: p.Region}, "")
	return identity.WithoutUUIDs(anywhere.Text(cmp.Or(p.StackSet, p.RootStack, p.Stack)))
}

// sharedConstruct is the end of the path that all the members have, since it starts with each one's stage and stack.
func sharedConstruct(members []*drift.Finding) string {
	path := members[0].Construct()
	for _, f := range members {
		for path != "" && !strings.HasSuffix("/"+f.Construct(), "/"+path) {
			_, path, _ = strings.Cut(path, "/")
		}
	}
	return path
}

func title(f *drift.Finding, construct string) string {
	resource, what := cmp.Or(construct, f.LogicalID, "A resource"), strings.TrimPrefix(f.ResourceType, "AWS::")
	if f.SAMResource != "" {
		what += " of the SAM resource " + f.SAMResource
	}
	if what != "" {
		resource += " (" + what + ")"
	}
	if kind, _ := all.Checks.Kind(f.Kind); kind.Title != nil {
		return kind.Title(f, resource)
	}
	return resource + ": " + string(f.Kind)
}

// byUrgency puts news before known findings, then the worst first, then new before changed.
func byUrgency(a, b *drift.Finding) int {
	return cmp.Or(
		falseFirst(a.State == drift.Known, b.State == drift.Known),
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		falseFirst(a.State == drift.Changed, b.State == drift.Changed),
	)
}

func byPlace(a, b *drift.Place) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region),
		cmp.Compare(a.StackSet, b.StackSet), cmp.Compare(a.Stack, b.Stack))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// sortedSet sorts in place, and drops repeats and the empty string.
func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(v string) bool { return v == "" })
}
