package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/config/owners"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/state"
)

// listUnits finds the accounts of the organizational units that owners are matched by.
func (p *planner) listUnits(ctx context.Context) error {
	units := owners.Units(p.Settings.Ownership)
	if p.Settings.Gate && len(units) > 0 {
		// A pipeline's role may not read the organization, and its verdict does not depend on owners.
		known, _ := loadRoster(ctx, p.Store)
		p.edit(func() { p.Units = known.Units })
		return nil
	}
	return each(units, func(unit string) error {
		org, err := p.Cloud.Organization(ctx, []string{unit})
		if check.Interrupted(err) {
			return fmt.Errorf("%s before anything could be checked: %w", p.cutShort(), err)
		}
		accounts := []string{}
		for _, account := range org.Accounts {
			accounts = append(accounts, account.ID)
		}
		p.edit(func() {
			if err == nil {
				check.Put(&p.Units, unit, distinct(accounts))
			} else {
				p.Notes = append(p.Notes, drift.Note{Code: "owner-unit-unlisted", Warning: true, Text: "The accounts of " + unit +
					" could not be listed, so the stacks that an owner might have through it have no owner in this sweep: " + reasonOf(err)})
			}
		})
		return nil
	})
}

// inherited lays a stack's own tags over those of its root stack, and those over its StackSet's.
func inherited(outermostFirst ...map[string]string) map[string]string {
	tags := map[string]string{}
	for _, layer := range outermostFirst {
		maps.Copy(tags, layer)
	}
	return tags
}

// assignOwners names the owners of what planning did not meet as a stack: instances, and places that could not be listed.
func (h *harvest) assignOwners() error {
	set, err := owners.Compile(h.Settings.Ownership, h.plan.Units)
	if err != nil || !h.Settings.Ownership.On() {
		return err
	}
	tags := map[drift.Place]map[string]string{}
	for _, s := range h.plan.Sets {
		tags[drift.Place{StackSet: s.Name, Admin: s.Admin}] = s.Tags
	}
	byStack := map[string]string{}
	for i := range h.targets {
		t := &h.targets[i]
		if t.StackID == "" || t.Admin.Account != "" {
			t.Owner = set.Of(t.Place, tags[drift.Place{StackSet: t.StackSet, Admin: t.Admin}])
		}
		if t.Owner != "" && t.StackID != "" {
			byStack[t.StackID] = t.Owner
		}
	}
	// The record gives open findings their targets' owners. These never enter it.
	for i := range h.proven {
		h.proven[i].Owner = byStack[h.proven[i].StackID]
	}
	return nil
}

// shareGaps says whose stacks are hidden by each account, Region and StackSet that could not be listed. Their tags
// could not be read either, so it goes by the record. Otherwise a team would be told that all of its stacks are clean.
func (h *harvest) shareGaps(record *state.Record) {
	unlisted, present := map[drift.Place]*drift.Target{}, map[drift.Place]bool{}
	for i := range h.targets {
		switch t := &h.targets[i]; {
		case t.StackID == "" && t.Status == drift.Unchecked && t.StackSet != "":
			unlisted[drift.Place{StackSet: t.StackSet}] = t
		case t.StackID == "" && t.Status == drift.Unchecked:
			unlisted[drift.Place{Account: t.Account, Region: t.Region}] = t
		}
	}
	if len(unlisted) == 0 || !h.Settings.Ownership.On() {
		return
	}
	for i := range h.targets {
		t := &h.targets[i]
		present[drift.Place{Account: t.Account, Region: t.Region, Stack: t.Stack}] = true
	}
	for p, owner := range record.Owned() {
		if present[p] {
			continue
		}
		causes := []drift.Place{{Account: p.Account}, {Account: p.Account, Region: p.Region}}
		if set := drift.StackSetOf(p.Stack); set != "" {
			causes = append(causes, drift.Place{StackSet: set}, drift.Place{Account: h.Account}, drift.Place{Account: h.Account, Region: h.Settings.Region})
		}
		if at := slices.IndexFunc(causes, func(cause drift.Place) bool { return unlisted[cause] != nil }); at >= 0 {
			if t := unlisted[causes[at]]; !t.Concerns(owner) {
				t.OtherOwners = distinct(append(t.OtherOwners, owner))
			}
		}
	}
}

// noteUnowned tells the main topic what no team will hear of.
func noteUnowned(r *drift.Report) {
	var stacks []string
	findings, gaps := 0, 0
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Owner == "" {
			findings, stacks = findings+1, append(stacks, f.Label())
		}
	}
	for i := range r.Targets {
		if t := &r.Targets[i]; t.Incomplete() && t.Owner == "" && len(t.OtherOwners) == 0 {
			gaps, stacks = gaps+1, append(stacks, t.Label())
		}
	}
	if len(stacks) > 0 {
		r.Notes = append(r.Notes, drift.Note{Code: "unowned", Text: fmt.Sprintf("No team hears of %s, since these have no owner: %s.",
			counted(findings, "finding", gaps, "gap"), wording.List(distinct(stacks), 10))})
	}
}

func counted(a int, aNoun string, b int, bNoun string) string {
	parts := []string{wording.Count(a, aNoun), wording.Count(b, bNoun)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.HasPrefix(part, "0 ") }), " and ")
}

// noteExpiries warns each owner of its exceptions that end within a week. With no owners, that is worth no message.
func noteExpiries(r *drift.Report, ruleSet *rules.Set) {
	for _, e := range ruleSet.ExpiringSoon(r.Suppressed) {
		stacks := map[string][]string{}
		for _, f := range e.Findings {
			stacks[f.Owner] = append(stacks[f.Owner], f.Label())
		}
		for owner, names := range stacks {
			about := drift.ShortID("x", owner, e.Until, e.Reason, e.By, e.Ticket)
			r.Notes = append(r.Notes, drift.Note{Code: drift.NoteExpiring, Warning: r.Sweep.Owned, Owner: owner, About: about, Text: fmt.Sprintf(
				"An exception%s ends after %s, and %s in %s will then be reported again. Fix the drift, or have the rule extended. It was accepted%s for this reason: %s",
				given(" of ", owner), e.Until, wording.Count(len(names), "finding"), wording.List(distinct(names), 3),
				given(" by ", e.By)+given(" under ", e.Ticket), e.Reason)})
		}
	}
}

func given(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + text
}
