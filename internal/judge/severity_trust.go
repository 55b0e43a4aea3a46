package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

var anySubject = critical("anybody with an account at the identity provider can now assume the role")

// publicProviders issue tokens to anybody who signs up. Each has the claims that tell one customer from another.
// A token's audience is such a claim only where its holder cannot choose it.
var publicProviders = map[string]string{
	"token.actions.githubusercontent.com": "sub repository repository_id repository_owner repository_owner_id job_workflow_ref actor_id",
	"gitlab.com":                          "sub namespace_id project_id",
	"app.terraform.io":                    "sub",
	"agent.buildkite.com":                 "sub",
	"api.pulumi.com/oidc":                 "sub aud",
	"oidc.vercel.com":                     "sub aud",
	"cognito-identity.amazonaws.com":      "sub aud",
	"accounts.google.com":                 "sub aud oaud email",
	"graph.facebook.com":                  "id app_id",
	"www.amazon.com":                      "user_id sub app_id",
}

// trustsAnySubject reads a whole statement. A part of one, which has no Effect, may have a condition that does not show.
func trustsAnySubject(statement any) bool {
	return property.TextAt(statement, "Effect") == "Allow" &&
		slices.ContainsFunc(textsOf(property.At(statement, "Principal", "Federated")), func(provider string) bool {
			if _, name, isARN := strings.Cut(provider, ":oidc-provider/"); isARN {
				provider = name
			}
			return publicProviders[provider] != "" && !limitsSubject(statement, provider)
		})
}

// dropsSubject needs no principal, since a condition's key names its provider.
func dropsSubject(before, after any) bool {
	for provider := range publicProviders {
		if limitsSubject(before, provider) && !limitsSubject(after, provider) && property.At(after, "Principal") == nil {
			return true
		}
	}
	return false
}

// limitsSubject looks for a test that a stranger's token fails.
func limitsSubject(statement any, provider string) bool {
	claims := property.SetOf(publicProviders[provider])
	condition := property.At(statement, "Condition")
	for _, operator := range keysOf(condition) {
		tests := property.At(condition, operator)
		for _, key := range keysOf(tests) {
			claim, ours := strings.CutPrefix(lowerASCII(key), provider+":")
			values := textsOf(property.At(tests, key))
			switch {
			case !ours || !claims[claim] || len(values) == 0:
			case strings.Contains(operator, "StringEquals"),
				strings.Contains(operator, "StringLike") && !slices.ContainsFunc(values, anyCustomer):
				return true
			}
		}
	}
	return false
}

// anyCustomer is true of a pattern with a wildcard where the customer's name starts, as in * or repo:*/app.
func anyCustomer(pattern string) bool {
	fixed, _, open := strings.Cut(pattern, "*")
	return open && slices.Contains([]string{"", "repo", "project_path", "organization", "owner"}, strings.TrimSuffix(fixed, ":"))
}
