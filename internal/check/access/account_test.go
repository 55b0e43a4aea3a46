package access_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/check/access"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
)

func (w *world) calls(action string) int { return w.server.Usage()[action].Calls }

// twoRegions has a role and a group in one stack, and what is granted to them in two others.
func twoRegions(w *world) (base, far *sim.Stack) {
	base = w.stack("base", role(), resource("Group", "EC2::SecurityGroup", "sg-1", ""))
	w.stack("rules", rule(https))
	far = w.stack("far", rolePolicy("default", reads))
	far.Region = "eu-west-1"
	return base, far
}

func TestWhatAnyStackOfTheAccountDeclaresIsDeclared(t *testing.T) {
	scenario(t, "in a sweep of every Region, with one read of IAM", func(w *world) {
		base, far := twoRegions(w)
		w.settings.Scope.Regions = []string{region, "eu-west-1", "us-west-2"}
		w.want()
		if n, listed := w.calls("iam:GetAccountAuthorizationDetails"), w.calls("account:ListRegions"); n != 1 || listed != 0 {
			w.Errorf("IAM was read %d times, and the Regions listed %d", n, listed)
		}
		far.Resources[0].Deleted, base.Resources[0].Live = true, `{"ManagedPolicyArns":["`+admin+`"]}`
		w.want("far/Policy REMOVE /Policies/default medium", "base/Role ADD /ManagedPolicyArns critical")
		if n, templates := w.calls("iam:GetAccountAuthorizationDetails"), w.calls("cloudformation:GetTemplate"); n != 2 || templates > 6 {
			w.Errorf("IAM was read %d times, and %d templates", n, templates)
		}
	})
	scenario(t, "in a sweep of one stack", func(w *world) {
		base, far := twoRegions(w)
		w.settings.Scope.Stacks, w.settings.Narrowed = []string{"base"}, true
		w.want()
		// The other stack's policy is not this sweep's to report, until no stack declares it.
		far.Resources[0].Live = rolePolicy("default", writes).Expected
		w.want()
		base.ByHand, far.Resources, far.UpdatedAt = far.Resources, []*sim.Resource{resource("Logs", "Logs::LogGroup", "logs", "")}, time.Now()
		w.want("base/Role ADD /Policies/default high")
	})
	for _, status := range []string{"UPDATE_IN_PROGRESS", "CREATE_FAILED", "UPDATE_ROLLBACK_FAILED", "DELETE_FAILED"} {
		scenario(t, "while it is "+status, func(w *world) {
			_, far := twoRegions(w)
			far.Status = status
			w.want()
		})
	}
}

func TestWhatWasNotReadAccusesNobodyAndResolvesNothing(t *testing.T) {
	unavailable := func(sim.Call) *sim.Fault {
		return &sim.Fault{Status: http.StatusServiceUnavailable, Code: "Unavailable"}
	}
	for action, change := range map[string]alteration{
		"GetAccountAuthorizationDetails": live("Role", `{"ManagedPolicyArns":["`+admin+`"]}`),
		"GetBucketPolicy":                deleted("BucketPolicy"),
		"DescribeSecurityGroups":         deleted("Rule"),
		"GetFunctionUrlConfig":           byHand("Lambda::Url", "", `{"TargetFunctionArn":"worker","AuthType":"NONE"}`),
		"ListResourceRecordSets":         deleted("Record"),
	} {
		scenario(t, action, func(w *world) {
			change(application(w))
			w.night()
			for _, fault := range []func(sim.Call) *sim.Fault{sim.Denied, func(sim.Call) *sim.Fault { return sim.Throttled() }} {
				w.fail(fault, func(call sim.Call) bool { return call.Action == action })
				if found := w.wantGap(action).Findings; len(found) != 1 || found[0].Rechecked {
					w.Errorf("got %+v", found)
				}
			}
		})
	}
	scenario(t, "a template that could declare it", func(w *world) {
		_, far := twoRegions(w)
		w.fail(sim.Denied, func(call sim.Call) bool { return call.Action == "GetTemplate" && call.Region == far.Region })
		w.same("findings", nil, lines(w.wantGap("base/Role", "stack far in eu-west-1 could not be read").Findings))
	})
	scenario(t, "a template that could not", func(w *world) {
		w.stack("base", respelled(role(), `{"ManagedPolicyArns":["`+admin+`"]}`))
		w.stack("far", resource("Other", "IAM::Role", "other", "")).Region = "eu-west-1"
		w.fail(sim.Denied, func(call sim.Call) bool { return call.Action == "GetTemplate" && call.Region != region })
		w.want("base/Role ADD /ManagedPolicyArns critical")
	})
	scenario(t, "a Region that is down", func(w *world) {
		twoRegions(w)
		w.fail(unavailable, func(call sim.Call) bool { return call.Region == "eu-west-1" })
		w.same("findings", nil, lines(w.wantGap("base/Role", "the stacks in eu-west-1 could not be listed").Findings))
	})
	scenario(t, "a list of Regions that is empty", func(w *world) {
		twoRegions(w)
		w.fail(func(sim.Call) *sim.Fault { return &sim.Fault{Status: http.StatusOK} }, func(call sim.Call) bool { return call.Action == "ListRegions" })
		w.same("findings", nil, lines(w.wantGap("base/Role", "could not be listed").Findings))
	})
	scenario(t, "a Region that is forbidden, which is said", func(w *world) {
		w.Accounts = []*sim.Account{{ID: home, DeniedRegions: []string{"us-west-2"}}}
		w.stack("base", respelled(role(), `{"ManagedPolicyArns":["`+admin+`"]}`))
		if f := w.want("base/Role ADD /ManagedPolicyArns critical").Findings[0]; !strings.Contains(f.Detail, "us-west-2") {
			w.Errorf("got %q", f.Detail)
		}
	})
	scenario(t, "an id under which nothing is found", func(w *world) {
		application(w)
		w.fail(func(sim.Call) *sim.Fault { return &sim.Fault{Status: http.StatusNotFound, Code: "NoSuchBucket"} },
			func(call sim.Call) bool { return call.Action == "GetBucketPolicy" })
		w.same("findings", nil, lines(w.wantGap("app/BucketPolicy", "bucket data was not found").Findings))
	})
	scenario(t, "a deployment between the template and the live read", func(w *world) {
		stack := w.stack("app", role(), rolePolicy("default", reads))
		w.server.Intercept(func(call sim.Call) *sim.Fault {
			if call.Service == "iam" && stack.UpdatedAt.IsZero() {
				w.server.Edit(func(*sim.Estate) { stack.Resources[1], stack.UpdatedAt = rolePolicy("default", writes), time.Now() })
			}
			return nil
		})
		w.same("findings", nil, lines(w.wantGap("app/Policy", "being deployed").Findings))
		w.want()
	})
}

func TestOneChangeInManyAccountsIsOneGroupWithItsAuthor(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.Management, w.settings.AttributionTime = home, time.Minute
		for i := range 3 {
			account := fmt.Sprint("20000000000", i)
			w.Accounts, w.settings.Scope.Accounts = append(w.Accounts, &sim.Account{ID: account}), append(w.settings.Scope.Accounts, account)
			own := strings.Replace(reads, "data", "logs-"+account, 1)
			w.stack("app", role(), respelled(rolePolicy("default", own), rolePolicy("default", strings.Replace(own, "GetObject", "*", 1)).Expected)).Account = account
			for ago, action := range []string{"TagRole", "AttachRolePolicy", "PutRolePolicy"} {
				w.Events = append(w.Events, sim.Event{
					Account: account, Region: region, Source: "iam.amazonaws.com", Name: action, ResourceName: "api", Principal: "dana", Time: time.Now().Add(-time.Duration(ago) * time.Hour),
				})
			}
		}
		report := w.night()
		if len(report.Findings) != 3 || len(report.Groups) != 1 || report.Findings[0].ChangedBy == nil || report.Findings[0].ChangedBy.Action != "PutRolePolicy" {
			w.Errorf("got %+v\n%+v", report.Groups, report.Findings)
		}
	})
}

// S3 lists a statement's principals in no fixed order.
func TestAFindingAndItsRuleHoldInAnyOrderAndInEveryAccount(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.Management = home
		for _, account := range []string{"200000000000", "200000000001"} {
			w.Accounts, w.settings.Scope.Accounts = append(w.Accounts, &sim.Account{ID: account}), append(w.settings.Scope.Accounts, account)
			w.stack("app", resource("Bucket", "S3::Bucket", "data", ""), bucketPolicy(tlsOnly)).Account = account
		}
		share := func(s *sim.Stack, principals ...string) {
			added := strings.Replace(public, `"*"`, `{"AWS":["`+strings.Join(principals, `","`)+`"]}`, 1)
			s.Resources[1].Live = bucketPolicy(tlsOnly, strings.ReplaceAll(added, "OWN", s.Account)).Expected
		}
		const own, partner = "arn:aws:iam::OWN:role/reader", "arn:aws:iam::444455556666:root"
		share(w.Stacks[0], own, partner)
		share(w.Stacks[1], partner, own)
		first := w.night()
		share(w.Stacks[0], partner, own)
		if known := w.night().Counts.Known; len(first.Groups) != 1 || len(first.Groups[0].Findings) != 2 || known != 2 {
			w.Errorf("%d known, in %+v", known, first.Groups)
		}
		w.settings.Rules.Ignore = rules.Pinned(first.Findings, drift.IgnoreRule{Reason: "wanted"})
		w.same("findings", nil, lines(w.night().Findings))
		share(w.Stacks[1], partner, own, "arn:aws:iam::777788889999:root")
		w.same("findings", []string{"app/BucketPolicy ADD /PolicyDocument/Statement high"}, lines(w.night().Findings))
	})
}

func TestAnAcceptedStatementStaysInTheCommandThatUndoesAnother(t *testing.T) {
	scenario(t, "", func(w *world) {
		policy := application(w).Resource("Policy")
		policy.Live = rolePolicy("default", reads, writes).Expected
		accepted := w.want("app/Policy ADD /Policies/default/Statement high").Findings[0].Differences[0].Fingerprint
		w.settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{Fingerprint: []string{accepted}}, Reason: "wanted"}}
		w.want()
		policy.Live = rolePolicy("default", anything, reads, writes).Expected
		commands := w.want("app/Policy ADD /Policies/default/Statement critical").Findings[0].NextSteps[0].Commands
		if len(commands) != 1 || !strings.Contains(commands[0], document(reads, writes)) {
			w.Errorf("got %q", commands)
		}
	})
}

func TestAControllersRulesHaveAPresetUnlessTheyAdmitTheWorld(t *testing.T) {
	scenario(t, "", func(w *world) {
		stack := application(w)
		for _, r := range []string{strings.Replace(https, "443", "80", 2), ssh} {
			byHand("EC2::SecurityGroupIngress", "", with(rule(r).Expected, `"Description":"elbv2.k8s.aws/targetGroupBinding=shared"`))(stack)
		}
		w.settings.Rules.Presets = []string{"service-added"}
		w.want("app/Group ADD /SecurityGroupIngress critical")
	})
}

func TestDoctorTriesEveryCallThatTheCheckMakes(t *testing.T) {
	scenario(t, "", func(w *world) {
		stack := application(w)
		stack.Resource("Record").Expected = strings.Replace(record, `"HostedZoneId":"Z1"`, `"HostedZoneName":"example.com."`, 1)
		stack.Resource("Role").Live = `{"ManagedPolicyArns":["` + admin + `"]}`
		w.settings.SkipChecks = append(w.settings.SkipChecks, "attribution")
		w.night()
		swept := w.server.Usage()
		access.Check.Probes(w.Context(), w.engine().Cloud, home, region, "absent")
		for action, usage := range swept {
			if service, _, _ := strings.Cut(action, ":"); service != "cloudformation" && w.calls(action) == usage.Calls {
				w.Errorf("%s is not tried", action)
			}
		}
	})
}
