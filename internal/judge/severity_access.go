package judge

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// Grant is one piece of access that differs from what is declared. The side that lacks it is nil.
type Grant struct {
	// Property names the sort of grant as templates do. It is Statement for any policy's statement.
	Property         string
	Expected, Actual any
	// Brings holds what comes with an added policy or group, as far as it is known: statements and policies' ARNs.
	Brings []any
}

// Access rates a difference in access, as it would the same difference in a drift result.
// The preset is set if a controller usually makes such a change.
func Access(place drift.Place, resourceType string, g Grant) (severity drift.Severity, why, preset string) {
	s := newSubject(place, drift.Resource{Type: resourceType})
	rated := s.rateGrant(g)
	if rated.severity != drift.Critical && g.Expected == nil && madeByController(g.Actual) {
		rated.preset = serviceAdded
	}
	return rated.severity, rated.why, rated.preset
}

func (s *subject) rateGrant(g Grant) rating {
	c := change{property.Path{g.Property, "0"}, g.Expected, g.Actual}
	switch g.Property {
	case "Statement":
		return s.rateGrantedStatements(asList(g.Expected), asList(g.Actual))
	case "Groups", "Users":
		if c.removed() {
			return medium("a user left a group")
		}
		return high("a user joined a group").or(broughtAlong(g.Brings))
	case "PermissionsBoundary":
		if c.added() {
			return medium("a permissions boundary was set")
		}
	case "Url":
		return rateURL(c)
	case "Records":
		return rateRecord(c)
	}
	rated := s.rate(c, change{}).or(broughtAlong(g.Brings))
	for _, key := range []string{"SourceSecurityGroupOwnerId", "DestinationSecurityGroupOwnerId"} {
		if owner := property.TextAt(g.Actual, key); owner != "" && owner != s.account {
			rated = high("opened to another account").or(rated)
		}
	}
	return rated
}

// uniqueID is what IAM leaves in a policy in place of a role or user that was deleted.
var uniqueID = regexp.MustCompile(`^A(ROA|IDA)[A-Z0-9]{12,}$`)

func (s *subject) rateGrantedStatements(before, after []any) rating {
	rated := s.rateStatements(before, after)
	var had, gained []string
	for _, statement := range before {
		had = append(had, textsOf(statement)...)
	}
	for _, statement := range after {
		for _, principal := range textsOf(property.At(statement, "Principal")) {
			if !denies(statement) && !slices.Contains(had, principal) {
				gained = append(gained, principal)
			}
		}
	}
	foreign := func(principal string) bool { return s.foreignAccount(property.Path{"Principal"}, principal) != "" }
	switch {
	case rated != widened:
	case slices.ContainsFunc(gained, foreign):
		return high("opened to another account")
	case len(before) > 0 && slices.ContainsFunc(gained, uniqueID.MatchString):
		return high("a principal in the policy was deleted, or replaced")
	}
	return rated
}

func broughtAlong(brings []any) rating {
	for _, item := range brings {
		if gainsAdminPolicy(change{actual: item}) || !denies(item) && exposure(item).found() {
			return critical("administrator access attached")
		}
	}
	return rating{}
}

func rateURL(c change) rating {
	switch {
	case property.TextAt(c.actual, "AuthType") == "NONE":
		return critical("open to callers without authentication")
	case c.added():
		return high("another way in was opened")
	}
	return medium("the function's URL was removed or closed")
}

func rateRecord(c change) rating {
	differs := func(key string) bool {
		return !slices.Equal(textsOf(property.At(c.expected, key)), textsOf(property.At(c.actual, key)))
	}
	switch {
	case c.removed():
		return high("a DNS record was deleted")
	case differs("ResourceRecords") || differs("AliasTarget"):
		return high("a DNS record points elsewhere")
	case slices.Equal(slices.DeleteFunc(keysOf(c.expected, c.actual), func(key string) bool { return !differs(key) }), []string{"TTL"}):
		return low("a size or timing changed")
	}
	return medium("a DNS record is routed differently")
}

// anyoneCanMeet lists the condition keys that say how a request is made, and nothing of who makes it.
var anyoneCanMeet = property.SetOf(`aws:securetransport s3:tlsversion aws:useragent aws:currenttime aws:epochtime aws:requestedregion
	lambda:invokedviafunctionurl s3:x-amz-acl s3:x-amz-server-side-encryption s3:prefix sns:protocol`)

// metWithoutTheKey matches the operators that are true of a request which lacks the key, as an anonymous one does.
var metWithoutTheKey = regexp.MustCompile(`^ForAllValues:|IfExists$|^(String|Arn|Numeric|Date)?Not`)

// limitsCallers reports whether a statement's condition keeps strangers out.
func limitsCallers(condition any) bool {
	for _, operator := range keysOf(condition) {
		tests := property.At(condition, operator)
		for _, key := range keysOf(tests) {
			values := textsOf(property.At(tests, key))
			switch key = conditionKey(key); {
			case anyoneCanMeet[key], len(values) == 0, metWithoutTheKey.MatchString(operator),
				strings.HasSuffix(operator, "Like") && slices.Contains(values, "*"),
				key == "lambda:functionurlauthtype" && slices.Contains(values, "NONE"),
				operator == "IpAddress" && slices.ContainsFunc(values, isWorld):
			default:
				return true
			}
		}
	}
	return false
}

// madeByController goes by the descriptions that Kubernetes' load balancer controllers give their rules.
func madeByController(rule any) bool {
	description := property.TextAt(rule, "Description")
	return strings.HasPrefix(description, "kubernetes.io/rule/") || strings.HasPrefix(description, "elbv2.k8s.aws/")
}

// DeliversLogs reports whether a statement is the narrow one that AWS adds to a bucket's policy to deliver this account's logs.
func DeliversLogs(place drift.Place, statement any) bool {
	return logDeliveryAdded(newSubject(place, drift.Resource{}), change{actual: statement})
}
