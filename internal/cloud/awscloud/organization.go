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

func orgs[In, Out any](ctx context.Context, p *Provider, action string, op operation[In, Out, organizations.Options], in *In) (*Out, error) {
	return retry(ctx, p.own(), "organizations:"+action, func(ctx context.Context) (*Out, error) { return op(ctx, in) })
}

// Organization implements cloud.Provider.
func (p *Provider) Organization(ctx context.Context, units []string) (cloud.Organization, error) {
	var org cloud.Organization
	described, err := orgs(ctx, p, "DescribeOrganization", p.organizations.DescribeOrganization, &organizations.DescribeOrganizationInput{})
	if err != nil {
		return org, err
	}
	if described.Organization != nil {
		org.ManagementAccount = aws.ToString(described.Organization.MasterAccountId)
	}
	if len(units) > 0 {
		org.Accounts, err = p.accountsBelow(ctx, units, map[string]bool{})
		return org, err
	}
	org.Accounts, err = allPages(func(token *string) ([]cloud.Account, *string, error) {
		out, err := orgs(ctx, p, "ListAccounts", p.organizations.ListAccounts, &organizations.ListAccountsInput{NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return convert(out.Accounts, member), out.NextToken, nil
	})
	return org, err
}

func member(a types.Account) cloud.Account {
	return cloud.Account{ID: aws.ToString(a.Id), Name: aws.ToString(a.Name), State: string(a.State)}
}

func (p *Provider) accountsBelow(ctx context.Context, units []string, seen map[string]bool) ([]cloud.Account, error) {
	var all []cloud.Account
	for _, unit := range units {
		if seen[unit] {
			continue
		}
		seen[unit] = true
		direct, err := allPages(func(token *string) ([]cloud.Account, *string, error) {
			out, err := orgs(ctx, p, "ListAccountsForParent", p.organizations.ListAccountsForParent,
				&organizations.ListAccountsForParentInput{ParentId: &unit, NextToken: token})
			if err != nil {
				return nil, nil, err
			}
			return convert(out.Accounts, member), out.NextToken, nil
		})
		if err != nil {
			return nil, err
		}
		children, err := p.unitsIn(ctx, unit)
		if err != nil {
			return nil, err
		}
		below, err := p.accountsBelow(ctx, children, seen)
		if err != nil {
			return nil, err
		}
		all = append(append(all, direct...), below...)
	}
	return all, nil
}

func (p *Provider) unitsIn(ctx context.Context, parent string) ([]string, error) {
	return allPages(func(token *string) ([]string, *string, error) {
		out, err := orgs(ctx, p, "ListOrganizationalUnitsForParent", p.organizations.ListOrganizationalUnitsForParent,
			&organizations.ListOrganizationalUnitsForParentInput{ParentId: &parent, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return convert(out.OrganizationalUnits, func(u types.OrganizationalUnit) string { return aws.ToString(u.Id) }), out.NextToken, nil
	})
}

// EnabledRegions implements cloud.Provider.
func (p *Provider) EnabledRegions(ctx context.Context, accountID string) ([]string, error) {
	enabled := []accounttypes.RegionOptStatus{accounttypes.RegionOptStatusEnabled, accounttypes.RegionOptStatusEnabledByDefault}
	return allPages(func(token *string) ([]string, *string, error) {
		out, err := invoke(ctx, endpoint{p, accountID, p.config.Region}, "account:ListRegions", p.account.ListRegions,
			&account.ListRegionsInput{RegionOptStatusContains: enabled, MaxResults: aws.Int32(50), NextToken: token},
			func(o *account.Options, credentials aws.CredentialsProvider) { o.Credentials = credentials })
		if err != nil {
			return nil, nil, err
		}
		return convert(out.Regions, func(r accounttypes.Region) string { return aws.ToString(r.RegionName) }), out.NextToken, nil
	})
}
