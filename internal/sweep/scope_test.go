package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

func TestFilters(t *testing.T) {
	const base, extra = "base@" + home + " clean", "extra@" + member + " clean"
	for name, test := range map[string]struct {
		scope drift.Scope
		want  []string
	}{
		"everything":              {drift.Scope{}, []string{"web clean", "nested clean", "api clean", base, extra}},
		"a stack and its nested":  {drift.Scope{Stacks: []string{"w*"}}, []string{"web clean", "nested clean"}},
		"a StackSet":              {drift.Scope{StackSets: []string{"base"}}, []string{base}},
		"both":                    {drift.Scope{Stacks: []string{"api"}, StackSets: []string{"ex*"}}, []string{"api clean", extra}},
		"exclusions":              {drift.Scope{Exclude: []string{"web", "base"}}, []string{"api clean", extra}},
		"a tag":                   {drift.Scope{Tags: []string{"env=prod*"}}, []string{"api clean", extra}},
		"a tag with any value":    {drift.Scope{Tags: []string{"env"}}, []string{"web clean", "api clean", extra}},
		"another Region":          {drift.Scope{Regions: []string{"eu-west-1"}}, []string{"abroad clean"}},
		"every Region, by a name": {drift.Scope{Regions: []string{"all"}, Stacks: []string{"a*"}}, []string{"api clean", "abroad clean"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.stack("web", queue("Jobs")).Tags = map[string]string{"env": "test"}
				w.stack("nested", queue("Jobs")).Parent = w.Stack("web")
				w.stack("api", queue("Jobs")).Tags = map[string]string{"env": "production"}
				w.stack("abroad", queue("Jobs")).Region = "eu-west-1"
				w.Deploy(w.stackSet("base"), home, region, queue("Jobs"))
				w.Deploy(w.stackSet("extra"), member, region, queue("Jobs"))
				w.StackSets[1].Tags = map[string]string{"env": "prod"}
				w.settings.Scope = test.scope
				w.wantTargets(w.sweep(), test.want...)
			})
		})
	}
}

func TestASweepThatHasNothingItCanCheckSaysWhy(t *testing.T) {
	for want, arrange := range map[string]func(*world){
		`matches "typo"`:               func(w *world) { w.settings.Scope.Stacks = []string{"typo"} },
		`matches "also-typo"`:          func(w *world) { w.settings.Scope.Stacks, w.settings.StrictFilters = []string{"web", "also-typo"}, true },
		"leave no stack":               func(w *world) { w.settings.Scope.Exclude = []string{"*"} },
		"cloudformation:ListStacks":    func(w *world) { w.deny("ListStacks", "ListStackSets") },
		"member of an organization":    func(w *world) { w.settings.Scope.Org = true },
		"can't find a root or OU with": func(w *world) { w.Management, w.settings.Scope.OUs = home, []string{"ou-abcd-12345678"} },
	} {
		inWorld(t, func(w *world) {
			w.stack("web", queue("Jobs"))
			arrange(w)
			_, err := w.try(context.Background())
			if scope := new(sweep.ScopeError); !errors.As(err, &scope) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestAStoredFilterThatNoLongerMatchesIsOnlyAWarning(t *testing.T) {
	inWorld(t, func(w *world) {
		w.stack("web", queue("Jobs"))
		w.settings.Scope.Stacks = []string{"web", "retired"}
		if r := w.sweep(); !hasNote(r, "filter-unmatched") || r.Counts.Clean != 1 {
			t.Errorf("notes %v, counts %+v", r.Notes, r.Counts)
		}
	})
}

const management = "123456789012"

// organization makes home a delegated administrator, and gives every account a stack named after it.
func (w *world) organization() {
	w.Management, w.DelegatedAdmins = management, []string{home}
	w.Units = map[string]string{"ou-root-workload": sim.RootUnit, "ou-root-payments": "ou-root-workload"}
	w.Accounts = []*sim.Account{
		{ID: management, Name: "management"}, {ID: home, Name: "security"},
		{ID: member, Name: "shop", Unit: "ou-root-workload"}, {ID: third, Name: "billing", Unit: "ou-root-payments"},
	}
	for _, a := range w.Accounts {
		w.stack(a.Name, queue("Jobs")).Account = a.ID
	}
}

func (w *world) managedSet(name string, serviceManaged bool) *sim.StackSet {
	return w.AddStackSet(&sim.StackSet{Account: management, Region: region, Name: name, ServiceManaged: serviceManaged})
}

func TestADelegatedAdministratorSweepsAllThreeListsOfStackSets(t *testing.T) {
	inWorld(t, func(w *world) {
		w.options.PageSize, w.options.Unknowns.EmptyPages = 2, true
		w.organization()
		w.Deploy(w.stackSet("base"), home, region, queue("Own"))
		w.Deploy(w.managedSet("base", true), member, region, modified("Shared"))
		w.Deploy(w.managedSet("AWSControlTowerBP-BASELINE-CONFIG", false), third, region, modified("Tower"))
		hidden := w.AddStackSet(&sim.StackSet{Account: member, Region: region, Name: "theirs"})
		stack := w.Deploy(hidden, third, region, queue("Jobs")).Stack
		w.settings.Scope.Org = true
		r := w.sweep()
		w.wantTargets(r, "management clean", "security clean", "shop clean", "billing clean", stack.Name+" clean",
			"base@"+home+" clean", "base@"+member+" drifted", "AWSControlTowerBP-BASELINE-CONFIG@"+third+" drifted")
		if f := r.Findings[0]; f.AccountName != "shop" || !f.Admin.Delegated || w.calls("DetectStackSetDrift") != 3 {
			t.Errorf("%+v after %d operations", f.Place, w.calls("DetectStackSetDrift"))
		}
	})
}

func TestUnreachableAccountsAndRegionsAreOneEntryEach(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		w.Accounts[0].DeniedRegions = []string{"eu-west-1"}
		w.Accounts[2].NoRole = true
		w.Accounts[3].Regions = []string{region}
		w.Accounts = append(w.Accounts, &sim.Account{ID: account(1), State: "SUSPENDED"})
		w.settings.Scope = drift.Scope{Org: true, Regions: []string{region, "eu-west-1"}, Role: "auditor"}
		w.wantTargets(w.sweep(), "management clean", "security clean", "billing clean", account(1)+" skipped: suspended",
			member+" unchecked: cannot assume the role auditor", third+" eu-west-1 unchecked: not enabled",
			management+" eu-west-1 unchecked: service control policy")
	})
}

func TestOrganizationalUnitsTakeInTheUnitsBelow(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		set := w.managedSet("base", true)
		w.Deploy(set, home, region, queue("Jobs"))
		w.Deploy(set, third, region, queue("Jobs"))
		w.settings.Scope.OUs = []string{"ou-root-workload"}
		w.wantTargets(w.sweep(), "shop clean", "billing clean", "base@"+third+" clean")
	})
}

func TestDirectModeLocksNoStackSetAndFindsTheSameFindings(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		set := w.stackSet("base")
		w.Deploy(set, member, region, modified("Jobs"))
		w.Deploy(set, third, "eu-west-1", queue("Jobs"))
		w.sweep()

		w.settings.Scope = drift.Scope{Direct: true}
		r := w.nextNight()
		w.wantTargets(r, "security clean", "base@"+member+" drifted", "base@"+third+" clean")
		w.wantFindings(r.Findings, "base@"+member+"/Jobs modified known")

		w.settings.Scope = drift.Scope{Accounts: []string{member}}
		w.wantTargets(w.nextNight(), "shop clean", "base@"+member+" drifted")
		if got := w.calls("DetectStackSetDrift"); got != 1 {
			t.Errorf("%d operations, want only the first sweep's", got)
		}
	})
}

func TestCredentialsAreRenewedDuringALongSweep(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		w.Stack("shop").DetectionTime = 150 * time.Minute
		w.settings.Scope.Accounts, w.settings.OperationTimeout = []string{member}, 3*time.Hour
		w.wantTargets(w.sweep(), "shop clean")
	})
}

func TestRolesAndLinksFollowThePartition(t *testing.T) {
	for region, host := range map[string]string{"us-gov-west-1": "console.amazonaws-us-gov.com", "cn-north-1": "console.amazonaws.cn"} {
		inWorld(t, func(w *world) {
			w.Accounts = []*sim.Account{{ID: member}}
			w.AddStack(&sim.Stack{Account: member, Region: region, Name: "web", Resources: []*sim.Resource{modified("Jobs")}})
			w.settings.Region, w.settings.Scope.Accounts = region, []string{member}
			if r := w.sweep(); len(r.Findings) != 1 || !strings.HasPrefix(r.Findings[0].Link, fmt.Sprintf("https://%s/", host)) {
				t.Errorf("%s: %+v %+v", region, r.Findings, r.Targets)
			}
		})
	}
}

func TestStackSetsThatCannotBeListedOutsideTheChosenUnitsAreNotPassedOver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.organization()
		w.settings.Scope.OUs, w.Accounts[0].NoRole = []string{"ou-root-payments"}, true
		if r := w.sweep(); !r.Sweep.Complete || len(r.Notes) != 1 || !r.Notes[0].Warning {
			t.Errorf("with no role in the management account: %+v, %v", r.Counts, r.Notes)
		}
		w.deny("ListStackSets")
		w.wantTargets(w.nextNight(), "billing clean", home+" "+region+" unchecked: ListStackSets")
	})
}

func TestAShortOutageWhilePlanningCostsNothing(t *testing.T) {
	for _, action := range []string{"AssumeRole", "ListStacks", "ListStackSets", "DescribeStackSet", "ListStackInstances"} {
		inWorld(t, func(w *world) {
			w.organization()
			w.settings.Scope.Org = true
			w.Deploy(w.stackSet("base"), member, region, queue("Jobs"))
			outageEnds := time.Now().Add(8 * time.Second)
			w.server().Intercept(func(call sim.Call) *sim.Fault {
				if call.Action == action && time.Now().Before(outageEnds) {
					return &sim.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}
				}
				return nil
			})
			w.wantTargets(w.sweep(), "management clean", "security clean", "shop clean", "billing clean", "base@"+member+" clean")
		})
	}
}
