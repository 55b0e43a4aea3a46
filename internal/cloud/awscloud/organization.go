package awscloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/account"
	accounttypes "github.com/aws/aws-sdk-go-v2/service/account/types"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"driftsweep/internal/cloud"
)

// Organization implements cloud.Provider.
func (p *Provider) Organization(ctx context.Context, units []string) (cloud.Organization, error) {
	var org cloud.Organization
	client := organizations.NewFromConfig(p.own().config())
	described, err := plain(client.DescribeOrganization(ctx, &organizations.DescribeOrganizationInput{}))
	if err != nil {
		return org, err
	}
	if described.Organization != nil {
		org.ManagementAccount = aws.ToString(described.Organization.MasterAccountId)
	}
	if len(units) > 0 {
		org.Accounts, err = accountsBelow(ctx, client, units, map[string]bool{})
		return org, err
	}
	org.Accounts, err = all(ctx, organizations.NewListAccountsPaginator(client, &organizations.ListAccountsInput{}),
		func(out *organizations.ListAccountsOutput) []cloud.Account {
			return convert(out.Accounts, member)
		})
	return org, err
}

func member(a types.Account) cloud.Account {
	return cloud.Account{ID: aws.ToString(a.Id), Name: aws.ToString(a.Name), State: string(a.State)}
}

func accountsBelow(ctx context.Context, client *organizations.Client, units []string, seen map[string]bool) ([]cloud.Account, error) {
	var found []cloud.Account
	for _, unit := range units {
		if seen[unit] {
			continue
		}
		seen[unit] = true
		direct, err := all(ctx, organizations.NewListAccountsForParentPaginator(client, &organizations.ListAccountsForParentInput{ParentId: &unit}),
			func(out *organizations.ListAccountsForParentOutput) []cloud.Account {
				return convert(out.Accounts, member)
			})
		if err != nil {
			return nil, err
		}
		children, err := unitsIn(ctx, client, unit)
		if err != nil {
			return nil, err
		}
		below, err := accountsBelow(ctx, client, children, seen)
		if err != nil {
			return nil, err
		}
		found = append(append(found, direct...), below...)
	}
	return found, nil
}

func unitsIn(ctx context.Context, client *organizations.Client, parent string) ([]string, error) {
	return all(ctx, organizations.NewListOrganizationalUnitsForParentPaginator(client, &organizations.ListOrganizationalUnitsForParentInput{ParentId: &parent}),
		func(out *organizations.ListOrganizationalUnitsForParentOutput) []string {
			return convert(out.OrganizationalUnits, func(u types.OrganizationalUnit) string { return aws.ToString(u.Id) })
		})
}

// EnabledRegions implements cloud.Provider.
func (p *Provider) EnabledRegions(ctx context.Context, accountID string) ([]string, error) {
	enabled := []accounttypes.RegionOptStatus{accounttypes.RegionOptStatusEnabled, accounttypes.RegionOptStatusEnabledByDefault}
	pages := account.NewListRegionsPaginator(account.NewFromConfig(endpoint{p, accountID, p.config.Region}.config()),
		&account.ListRegionsInput{RegionOptStatusContains: enabled, MaxResults: aws.Int32(50)})
	regions, err := all(ctx, pages, func(out *account.ListRegionsOutput) []string {
		return convert(out.Regions, func(r accounttypes.Region) string { return aws.ToString(r.RegionName) })
	})
	if err == nil && len(regions) == 0 {
		return nil, noAnswer("account:ListRegions")
	}
	return regions, err
}
