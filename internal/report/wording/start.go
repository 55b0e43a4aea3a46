package wording

import (
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
	"driftsweep/internal/report/group"
)

// start words the worst group, news first among equals, with the commands that undo it if they are few and short.
func start(clusters []group.Cluster, sweep *drift.Sweep, depth Depth) *Entry {
	const longestUndo = 700
	if len(clusters) == 0 {
		return nil
	}
	worst := slices.MaxFunc(clusters, func(a, b group.Cluster) int { return a.Severity.Rank() - b.Severity.Rank() })
	e := NewEntry(worst, sweep, depth)
	if all := steps(worst, sweep); len(all) > 0 && all[0].Action == advice.Revert && len(worst.Members) == 1 && len(strings.Join(all[0].Commands, "")) <= longestUndo {
		e.Undo = all[0].Commands
	}
	return &e
}

// Rest leaves out the group to start with.
func (s Summary) Rest() Summary {
	s.Groups = slices.DeleteFunc(slices.Clone(s.Groups), func(e Entry) bool { return s.Start != nil && e.ID == s.Start.ID })
	return s
}

// Said remembers the advice that a message has given.
type Said map[string]bool

// Once returns the advice, or nothing if it has been given.
func (s Said) Once(next Fact) Fact {
	if s[next.Text] {
		return Fact{}
	}
	s[next.Text] = true
	return next
}

// ignoreCommand accepts a group as it is. A group's id stands for the same change anywhere, so an owner's is held to its own.
// It is looked up in stored reports, of which a recheck has none.
func ignoreCommand(c group.Cluster, sweep *drift.Sweep) string {
	ids, byGroup := []string{c.ID}, len(c.Members) > 1 && (!sweep.Recheck || len(c.Members) > listedMembers)
	if !byGroup {
		ids = distinct(c.Members, func(f *drift.Finding) string { return f.ID })
	}
	command := advice.Command("driftsweep ignore")
	for _, id := range names(ids) {
		if !advice.Usable(id) || strings.HasPrefix(id, "-") {
			return ""
		}
		command = command.Words(advice.Quote(id))
	}
	if sweep.Owner != "" && byGroup {
		command = command.Option("--owner", sweep.Owner)
	}
	return string(atDeployment(command, name(sweep.Name)).Words("--reason '…'"))
}

func atDeployment(command advice.Command, deployment string) advice.Command {
	if deployment == "" {
		return command
	}
	return command.Option("--deployment", deployment)
}

// Afterword says where the rest of the advice is, and what makes an ignore command count.
func (s Sweep) Afterword() string {
	text := "The whole report has the commands to revert or accept each finding."
	if s.Recheck {
		text = "The next sweep's report will have the commands to revert or accept each finding."
	}
	if s.Name != "" {
		text += " Run driftsweep config pull before an ignore command, and driftsweep config push after it."
	}
	return text
}

// pageOf opens a report's page at one finding. A signed address is too long to repeat for each.
func pageOf(page drift.PageLink, findingID string) string {
	const longest = 300
	if page.URL == "" || len(page.URL) > longest {
		return ""
	}
	return Link(page.URL + "#finding=" + findingID)
}
