package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/check/all"
	"driftsweep/internal/cloud"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// probes returns a call for each permission that a sweep needs. Those that could have an effect name a
// stack or StackSet that does not exist: "not found" shows that the call was allowed.
func (d *Doctor) probes(ctx context.Context, name string) []func() error {
	const noID = "00000000-0000-0000-0000-000000000000"
	stacks, lookups := d.Cloud.Stacks(d.Account, d.Region), d.Cloud.Lookups(d.Account, d.Region)
	sets := d.Cloud.StackSets(drift.SetAdmin{Account: d.Account, Region: d.Region})
	return []func() error{
		func() error { return second(stacks.List(ctx)) },
		func() error { return second(d.Cloud.Stack(ctx, name)) },
		func() error { return second(stacks.Detect(ctx, name)) },
		func() error { return second(stacks.Detection(ctx, noID)) },
		func() error { return second(stacks.Drifts(ctx, name)) },
		func() error { return second(stacks.Resources(ctx, name)) },
		func() error { return second(sets.List(ctx)) },
		func() error { return second(sets.Describe(ctx, name)) },
		func() error { return third(sets.Instances(ctx, name, "")) },
		func() error { return sets.Detect(ctx, name, noID, 1) },
		func() error { return second(sets.Operation(ctx, name, noID)) },
		func() error { return sets.Stop(ctx, name, noID) },
		func() error { return third(sets.Results(ctx, name, noID, "")) },
		func() error { return second(sets.Drifts(ctx, name, noID, d.Account, d.Region)) },
		func() error { return second(lookups.Template(ctx, name)) },
	}
}

// tryCalls makes the engine's probes, and those that the checks bring.
func (d *Doctor) tryCalls(ctx context.Context) []error {
	absent := "driftsweep-doctor-" + strings.ToLower(rand.Text())
	errs := make([][]error, len(all.Checks))
	parallel.Each(all.Checks, len(all.Checks), func(i int, c check.Check) {
		if c.Probes != nil {
			errs[i] = c.Probes(ctx, d.Cloud, d.Account, d.Region, absent)
		}
	})
	return append(sideBySide(d.probes(ctx, absent)), slices.Concat(errs...)...)
}

func second[A any](_ A, err error) error        { return err }
func third[A, B any](_ A, _ B, err error) error { return err }

func sideBySide(calls []func() error) []error {
	errs := make([]error, len(calls))
	parallel.Each(calls, 16, func(i int, call func() error) { errs[i] = call() })
	return errs
}

func (d *Doctor) checkPermissions(ctx context.Context) {
	const check = "permissions"
	errs, problems := d.tryCalls(ctx), 0
	for _, err := range errs {
		switch {
		case cloud.Is(err, cloud.Denied) && d.Deployment != nil:
			d.add(check, Warning, err.Error(), "Allow it if you want to run scan or stop yourself. The deployed functions have their own roles.")
		case cloud.Is(err, cloud.Denied):
			d.add(check, Failed, err.Error(), "Allow it for your credentials. docs/reference/security.md lists what scan needs.")
		case cloud.Is(err, cloud.Transient), cloud.Is(err, cloud.BadCredentials):
			d.add(check, Failed, err.Error(), "Check the Region and the network, and try again.")
		default:
			continue
		}
		problems++
	}
	if problems == 0 {
		d.add(check, OK, fmt.Sprintf("your credentials may make all %d calls that were tried", len(errs)), "")
	}
}

// checkMemberRoles tries each role with the caller's credentials. The role need not trust the caller,
// so an account that the deployment's last sweep could read passes too.
func (d *Doctor) checkMemberRoles(ctx context.Context, last *drift.Report) {
	const check = "member roles"
	accounts, err := d.memberAccounts(ctx)
	if err != nil {
		d.add(check, Failed, err.Error(), "Sweep an organization from its management account or a delegated administrator.")
		return
	}
	if len(accounts) == 0 {
		return
	}
	var calls []func() error
	for _, account := range accounts {
		calls = append(calls, func() error { return d.Cloud.Reach(ctx, account) })
	}
	var refused, missing []string
	for i, err := range sideBySide(calls) {
		if err != nil {
			refused = append(refused, accounts[i])
		}
	}
	missing = refused
	if last != nil {
		missing = nil
		for _, t := range last.Targets {
			if t.Status == drift.Unchecked && t.Region == "" {
				missing = append(missing, t.Account)
			}
		}
	}
	role := cmp.Or(d.Scope.Role, awscloud.DefaultRole)
	switch {
	case len(missing) > 0:
		d.add(check, Failed, fmt.Sprintf("%s cannot be assumed in %s", role, listed(missing)),
			"Roll out deploy/member-role.yaml there. For the CLI to use it, set its OperatorRoleArn.")
	case len(refused) > 0:
		d.add(check, Warning, fmt.Sprintf("the last sweep had no trouble, but your credentials cannot assume %s in %s", role, listed(refused)),
			"Set the member role's OperatorRoleArn if you want to run scan there.")
	default:
		d.add(check, OK, fmt.Sprintf("%s can be assumed in all %d other accounts", role, len(accounts)), "")
	}
}

func (d *Doctor) memberAccounts(ctx context.Context) ([]string, error) {
	accounts := slices.Clone(d.Scope.Accounts)
	if len(accounts) == 0 && (d.Scope.Org || len(d.Scope.OUs) > 0) {
		org, err := d.Cloud.Organization(ctx, d.Scope.OUs)
		if err != nil {
			return nil, err
		}
		for _, account := range org.Accounts {
			if account.Active() {
				accounts = append(accounts, account.ID)
			}
		}
	}
	return slices.DeleteFunc(accounts, func(account string) bool { return account == d.Account }), nil
}

func listed(accounts []string) string {
	const most = 10
	if len(accounts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(accounts[:most], ", "), len(accounts)-most)
	}
	return strings.Join(accounts, ", ")
}
