package awscloud

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"driftsweep/internal/cloud"
)

func (a access) Identities(ctx context.Context) ([]cloud.Identity, error) {
	pages := iam.NewGetAccountAuthorizationDetailsPaginator(iam.NewFromConfig(a.config()), &iam.GetAccountAuthorizationDetailsInput{
		Filter:   []types.EntityType{types.EntityTypeRole, types.EntityTypeUser, types.EntityTypeGroup, types.EntityTypeLocalManagedPolicy},
		MaxItems: aws.Int32(1000),
	})
	identities, err := all(ctx, pages, identitiesOf)
	members := map[string][]string{}
	for _, user := range identities {
		for _, group := range user.Groups {
			members[group] = append(members[group], user.ID)
		}
	}
	for i := range identities {
		if identities[i].Type == cloud.Group {
			identities[i].Members = members[identities[i].ID]
		}
	}
	return identities, err
}

func (a access) ProbeIdentities(ctx context.Context) error {
	_, err := plain(iam.NewFromConfig(a.config()).GetAccountAuthorizationDetails(ctx, &iam.GetAccountAuthorizationDetailsInput{
		Filter: []types.EntityType{types.EntityTypeGroup}, MaxItems: aws.Int32(1),
	}))
	return err
}

func identitiesOf(page *iam.GetAccountAuthorizationDetailsOutput) []cloud.Identity {
	identity := func(kind string, name *string, attached []types.AttachedPolicy, inline []types.PolicyDetail) cloud.Identity {
		i := cloud.Identity{Type: kind, ID: aws.ToString(name), Attached: policyARNs(attached), Inline: map[string]string{}}
		for _, p := range inline {
			i.Inline[aws.ToString(p.PolicyName)] = document(p.PolicyDocument)
		}
		return i
	}
	return slices.Concat(
		convert(page.RoleDetailList, func(r types.RoleDetail) cloud.Identity {
			i := identity(cloud.Role, r.RoleName, r.AttachedManagedPolicies, r.RolePolicyList)
			i.Boundary = boundaryARN(r.PermissionsBoundary)
			return i
		}),
		convert(page.UserDetailList, func(u types.UserDetail) cloud.Identity {
			i := identity(cloud.User, u.UserName, u.AttachedManagedPolicies, u.UserPolicyList)
			i.Boundary, i.Groups = boundaryARN(u.PermissionsBoundary), u.GroupList
			return i
		}),
		convert(page.GroupDetailList, func(g types.GroupDetail) cloud.Identity {
			return identity(cloud.Group, g.GroupName, g.AttachedManagedPolicies, g.GroupPolicyList)
		}),
		convert(page.Policies, func(p types.ManagedPolicyDetail) cloud.Identity {
			i := cloud.Identity{Type: cloud.ManagedPolicy, ID: aws.ToString(p.Arn), Document: document(nil)}
			for _, version := range p.PolicyVersionList {
				if version.IsDefaultVersion {
					i.Document = document(version.Document)
				}
			}
			return i
		}))
}

func policyARNs(attached []types.AttachedPolicy) []string {
	return convert(attached, func(p types.AttachedPolicy) string { return aws.ToString(p.PolicyArn) })
}

func boundaryARN(b *types.AttachedPermissionsBoundary) string {
	if b == nil {
		return ""
	}
	return aws.ToString(b.PermissionsBoundaryArn)
}

// document undoes IAM's URL encoding. A missing one gives text that is no policy, so that it is not taken for an empty one.
func document(encoded *string) string {
	text := aws.ToString(encoded)
	if text == "" {
		return "missing"
	}
	if decoded, err := url.PathUnescape(text); err == nil && !strings.Contains(text, "{") {
		return decoded
	}
	return text
}

func (a access) Identity(ctx context.Context, resourceType, id string) (cloud.Identity, error) {
	r := identityReader{client: iam.NewFromConfig(a.config()), Identity: cloud.Identity{Type: resourceType, ID: id, Inline: map[string]string{}}}
	read := map[string]func(context.Context) error{cloud.Role: r.role, cloud.User: r.user, cloud.Group: r.group, cloud.ManagedPolicy: r.policy}[resourceType]
	if read == nil {
		return cloud.Identity{}, &cloud.Error{Text: resourceType + " is not an identity"}
	}
	err := read(ctx)
	return r.Identity, err
}

// identityReader puts one identity together from the several calls that IAM spreads it over.
type identityReader struct {
	cloud.Identity
	client *iam.Client
}

func (r *identityReader) role(ctx context.Context) error {
	out, err := plain(r.client.GetRole(ctx, &iam.GetRoleInput{RoleName: &r.ID}))
	if err != nil {
		return err
	} else if out.Role == nil {
		return noAnswer("iam:GetRole")
	}
	r.Boundary = boundaryARN(out.Role.PermissionsBoundary)
	if r.Attached, err = all(ctx, iam.NewListAttachedRolePoliciesPaginator(r.client, &iam.ListAttachedRolePoliciesInput{RoleName: &r.ID}),
		func(page *iam.ListAttachedRolePoliciesOutput) []string { return policyARNs(page.AttachedPolicies) }); err != nil {
		return err
	}
	names, err := all(ctx, iam.NewListRolePoliciesPaginator(r.client, &iam.ListRolePoliciesInput{RoleName: &r.ID}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	for _, name := range names {
		out, err := plain(r.client.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &r.ID, PolicyName: &name}))
		if err != nil {
			return err
		}
		r.Inline[name] = document(out.PolicyDocument)
	}
	return err
}

func (r *identityReader) user(ctx context.Context) error {
	out, err := plain(r.client.GetUser(ctx, &iam.GetUserInput{UserName: &r.ID}))
	if err != nil {
		return err
	} else if out.User == nil {
		return noAnswer("iam:GetUser")
	}
	r.Boundary = boundaryARN(out.User.PermissionsBoundary)
	if r.Groups, err = all(ctx, iam.NewListGroupsForUserPaginator(r.client, &iam.ListGroupsForUserInput{UserName: &r.ID}),
		func(page *iam.ListGroupsForUserOutput) []string {
			return convert(page.Groups, func(g types.Group) string { return aws.ToString(g.GroupName) })
		}); err != nil {
		return err
	}
	if r.Attached, err = all(ctx, iam.NewListAttachedUserPoliciesPaginator(r.client, &iam.ListAttachedUserPoliciesInput{UserName: &r.ID}),
		func(page *iam.ListAttachedUserPoliciesOutput) []string { return policyARNs(page.AttachedPolicies) }); err != nil {
		return err
	}
	names, err := all(ctx, iam.NewListUserPoliciesPaginator(r.client, &iam.ListUserPoliciesInput{UserName: &r.ID}),
		func(page *iam.ListUserPoliciesOutput) []string { return page.PolicyNames })
	for _, name := range names {
		out, err := plain(r.client.GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: &r.ID, PolicyName: &name}))
		if err != nil {
			return err
		}
		r.Inline[name] = document(out.PolicyDocument)
	}
	return err
}

func (r *identityReader) group(ctx context.Context) (err error) {
	if r.Members, err = all(ctx, iam.NewGetGroupPaginator(r.client, &iam.GetGroupInput{GroupName: &r.ID}), func(page *iam.GetGroupOutput) []string {
		return convert(page.Users, func(u types.User) string { return aws.ToString(u.UserName) })
	}); err != nil {
		return err
	}
	if r.Attached, err = all(ctx, iam.NewListAttachedGroupPoliciesPaginator(r.client, &iam.ListAttachedGroupPoliciesInput{GroupName: &r.ID}),
		func(page *iam.ListAttachedGroupPoliciesOutput) []string { return policyARNs(page.AttachedPolicies) }); err != nil {
		return err
	}
	names, err := all(ctx, iam.NewListGroupPoliciesPaginator(r.client, &iam.ListGroupPoliciesInput{GroupName: &r.ID}),
		func(page *iam.ListGroupPoliciesOutput) []string { return page.PolicyNames })
	for _, name := range names {
		out, err := plain(r.client.GetGroupPolicy(ctx, &iam.GetGroupPolicyInput{GroupName: &r.ID, PolicyName: &name}))
		if err != nil {
			return err
		}
		r.Inline[name] = document(out.PolicyDocument)
	}
	return err
}

func (r *identityReader) policy(ctx context.Context) error {
	out, err := plain(r.client.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &r.ID}))
	if err != nil {
		return err
	} else if out.Policy == nil {
		return noAnswer("iam:GetPolicy")
	}
	version, err := plain(r.client.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: &r.ID, VersionId: out.Policy.DefaultVersionId}))
	if err != nil {
		return err
	} else if version.PolicyVersion == nil {
		return noAnswer("iam:GetPolicyVersion")
	}
	r.Document = document(version.PolicyVersion.Document)
	return nil
}
