package access_test

import (
	"strings"
	"testing"
)

func TestEveryoneAndEverythingAreCriticalHoweverTheyAreWritten(t *testing.T) {
	for condition, severity := range map[string]string{
		`{"StringNotEquals":{"aws:PrincipalAccount":"444455556666"}}`:       "critical",
		`{"StringEqualsIfExists":{"aws:SourceAccount":"111122223333"}}`:     "critical",
		`{"ForAllValues:StringEquals":{"aws:PrincipalOrgPaths":"o-1/r-1"}}`: "critical",
		`{"StringLike":{"aws:PrincipalArn":"*"}}`:                           "critical",
		`{"StringEquals":{"aws:PrincipalOrgID":"o-1"}}`:                     "high",
	} {
		scenario(t, condition, func(w *world) {
			live("BucketPolicy", bucketPolicy(tlsOnly, with(public, `"Condition":`+condition)).Expected)(application(w))
			w.want("app/BucketPolicy ADD /PolicyDocument/Statement " + severity)
		})
	}
	for actions, severity := range map[string]string{
		`"Action":"*:*"`: "critical", `"Action":"IAM:*"`: "critical", `"NotAction":"s3:*"`: "critical", `"NotAction":["iam:*","account:*"]`: "high",
	} {
		scenario(t, actions, func(w *world) {
			live("Policy", rolePolicy("default", reads, strings.Replace(anything, `"Action":"*"`, actions, 1)).Expected)(application(w))
			w.want("app/Policy ADD /Policies/default/Statement " + severity)
		})
	}
}
