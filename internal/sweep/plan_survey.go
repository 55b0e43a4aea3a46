package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// survey works out the accounts and Regions in scope, and which StackSets can be seen.
func (p *planner) survey(ctx context.Context) error {
	accounts, management, err := p.chooseAccounts(ctx)
	if err != nil {
		return err
	}
	administrators := []string{p.Account}
	if management != "" && management != p.Account {
		// Self-managed StackSets, Control Tower's among them, are hidden from a delegated administrator.
		administrators = append(administrators, management)
	}
	var admins []drift.SetAdmin
	err = each(distinct(slices.Concat(accounts, administrators)), func(account string) error {
		var regions []string
		err := p.patiently(ctx, func() (err error) {
			regions, err = p.regionsOf(ctx, account)
			return err
		})
		if err != nil {
			return p.cannotList(drift.Place{Account: account}, accounts, administrators, err)
		}
		p.edit(func() {
			for _, region := range regions {
				if slices.Contains(accounts, account) {
					p.Regions = append(p.Regions, &plannedRegion{Account: account, Region: region})
				}
				if slices.Contains(administrators, account) && p.selection.wantsSets() {
					admins = append(admins, drift.SetAdmin{Account: account, Region: region})
				}
				if account == p.Account && p.selection.wantsSets() && (p.Settings.Scope.DelegatedAdmin || len(administrators) > 1) {
					admins = append(admins, drift.SetAdmin{Account: account, Region: region, Delegated: true})
				}
			}
		})
		return nil
	})
	if err != nil {
		return err
	}
	err = each(admins, func(admin drift.SetAdmin) error {
		err := p.patiently(ctx, func() error { return p.listSets(ctx, admin) })
		// An account can read the organization without being the administrator of its StackSets.
		if err == nil || admin.Delegated && !p.Settings.Scope.DelegatedAdmin && cloud.Is(err, cloud.Refused) {
			return nil
		}
		return p.cannotList(drift.Place{Account: admin.Account, Region: admin.Region}, accounts, administrators, err)
	})
	p.dropRepeatedSets()
	p.Surveyed = err == nil
	return err
}

// chooseAccounts returns the accounts to sweep, and the management account if the scope is an organization.
func (p *planner) chooseAccounts(ctx context.Context) (accounts []string, management string, err error) {
	scope := p.Settings.Scope
	wholeOrg := scope.Org || len(scope.OUs) > 0
	if !wholeOrg && len(scope.Accounts) == 0 && !scope.DelegatedAdmin {
		return []string{p.Account}, "", nil
	}
	// Listing a large organization only for its accounts' names would take longer than the check.
	if !wholeOrg && len(scope.Accounts) > 0 && (p.Settings.Gate || p.Settings.Only != nil) {
		p.Accounts = distinct(scope.Accounts)
		return p.Accounts, "", nil
	}
	org, err := p.Cloud.Organization(ctx, scope.OUs)
	if err != nil && wholeOrg {
		what := "list the organization's accounts"
		if len(scope.OUs) > 0 {
			what = "list the accounts in " + strings.Join(scope.OUs, ", ")
		}
		if cloud.Is(err, cloud.Denied) {
			what += ", which only the management account or a delegated administrator may do"
		}
		return nil, "", finalUnlessTransient(fmt.Errorf("%s: %w", what, err))
	}
	p.Names = map[string]string{}
	for _, account := range org.Accounts {
		p.Names[account.ID] = account.Name
	}
	switch {
	case len(scope.Accounts) > 0:
		accounts = distinct(scope.Accounts)
	case wholeOrg:
		for _, account := range org.Accounts {
			accounts = append(accounts, account.ID)
		}
	default:
		return []string{p.Account}, "", nil
	}
	if len(accounts) == 0 {
		return nil, "", &ScopeError{errors.New("the chosen organizational units hold no account")}
	}
	if len(scope.Accounts)+len(scope.OUs) > 0 {
		p.Accounts = distinct(accounts)
	}
	for _, account := range org.Accounts {
		if at := slices.Index(accounts, account.ID); at >= 0 && !account.Active() {
			accounts = slices.Delete(accounts, at, at+1)
			p.settle(drift.Place{Account: account.ID}, drift.Skipped, "the account is "+strings.ToLower(strings.ReplaceAll(account.State, "_", " ")))
		}
	}
	if !wholeOrg {
		return accounts, "", nil
	}
	return accounts, org.ManagementAccount, nil
}

func (p *planner) regionsOf(ctx context.Context, account string) ([]string, error) {
	if err := p.Cloud.Reach(ctx, account); err != nil {
		return nil, err
	}
	switch regions := p.Settings.Scope.Regions; {
	case p.Settings.Only != nil:
		return slices.DeleteFunc(distinct(regions), func(region string) bool {
			names, _ := p.selection.named(&plannedRegion{Account: account, Region: region})
			return len(names) == 0
		}), nil
	case slices.Contains(regions, drift.AllRegions):
		return p.Cloud.EnabledRegions(ctx, account)
	case len(regions) > 0:
		return distinct(regions), nil
	}
	return []string{p.Settings.Region}, nil
}

// cannotList records an account or Region that could not be read. That is an unchecked target, except where
// only StackSets were wanted of it and the sweep can do without them, by checking their instances as stacks.
func (p *planner) cannotList(place drift.Place, accounts, administrators []string, err error) error {
	if check.Interrupted(err) {
		return fmt.Errorf("%s before anything could be checked: %w", p.cutShort(), err)
	}
	chosen := p.selection
	forStacks := slices.Contains(accounts, place.Account) && (chosen.wantsStacks() || chosen.direct())
	forSets := slices.Contains(administrators, place.Account) && chosen.wantsSets()
	// Nobody is obliged to give the management account a member role.
	dispensable := chosen.wantsStacks() && (p.Accounts != nil && chosen.direct() || cloud.Is(err, cloud.NoRole))
	switch {
	case forStacks, forSets && !dispensable:
		p.unlisted(place, err)
	case forSets:
		note := drift.Note{Code: "stack-sets-unlisted", Warning: !chosen.direct(), Text: fmt.Sprintf(
			"The StackSets of %s could not be listed, so their instances were checked as ordinary stacks, and only in the sweep's Regions: %s.",
			strings.TrimSpace(place.Account+" "+place.Region), reasonOf(err))}
		p.edit(func() {
			if !slices.Contains(p.Notes, note) {
				p.Notes = append(p.Notes, note)
			}
		})
	}
	return nil
}

func (p *planner) listSets(ctx context.Context, admin drift.SetAdmin) error {
	sets, err := p.Cloud.StackSets(admin).List(ctx)
	if err != nil {
		return err
	}
	var all, chosen []string
	p.edit(func() {
		p.Listings++
		for _, set := range sets {
			all = append(all, set.Name)
			if p.selection.set(set.Name) {
				chosen = append(chosen, set.Name)
				p.Sets = append(p.Sets, &plannedSet{setRef: setRef{Admin: admin, ID: set.ID, Name: set.Name}})
			}
		}
		p.Matched = append(p.Matched, matching(p.Settings.Scope.StackSets, chosen)...)
	})
	return p.confirmSets(ctx, admin, all)
}

// dropRepeatedSets keeps one view of a StackSet that is seen both as a delegated administrator and
// through the management account's role: the first, which needs no role.
func (p *planner) dropRepeatedSets() {
	rank := func(set *plannedSet) int {
		switch {
		case set.Admin.Account != p.Account:
			return 2
		case set.Admin.Delegated:
			return 1
		}
		return 0
	}
	slices.SortFunc(p.Sets, func(a, b *plannedSet) int {
		return cmp.Or(cmp.Compare(a.key(), b.key()), cmp.Compare(rank(a), rank(b)))
	})
	p.Sets = slices.CompactFunc(p.Sets, func(a, b *plannedSet) bool { return a.key() == b.key() })
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
