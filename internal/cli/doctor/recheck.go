package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// source is an account and Region whose events a recheck needs.
type source struct{ account, region string }

// checkRecheck tries each account and Region that the last sweep found stacks in, and where its global services log.
func (d *Doctor) checkRecheck(ctx context.Context, last *drift.Report) {
	bus := d.Deployment.Outputs["RecheckBusArn"]
	if bus == "" {
		return
	}
	global := drift.PartitionOf(d.Region).GlobalRegion
	sources := map[source]bool{{d.Account, d.Region}: true, {d.Account, global}: true}
	if last != nil {
		for i := range last.Targets {
			// An instance in an account that is not swept itself is reached only through its StackSet.
			if t := &last.Targets[i]; t.StackID != "" && (t.Admin.Account == "" || d.Deployment.Parameters["Direct"] == "true") {
				sources[source{t.Account, t.Region}], sources[source{t.Account, global}] = true, true
			}
		}
	}
	all := slices.Collect(maps.Keys(sources))
	d.checkEach("trail", all, "a trail is logging", "Create a trail for all Regions, or one for the organization. EventBridge hears of no call without one.",
		func(s source) (bool, error) { return d.Cloud.TrailLogs(ctx, s.account, s.region, s.region == global) })
	d.checkEach("forwarding", all, "events are forwarded", "Roll out deploy/forward-events.yaml there, and set the sweeper's OrganizationId if it is another account.",
		func(s source) (bool, error) {
			if s == (source{d.Account, d.Region}) {
				return d.Cloud.Forwards(ctx, s.account, s.region, d.Deployment.Outputs["RecheckQueueArn"])
			}
			return d.Cloud.Forwards(ctx, s.account, s.region, bus)
		})
	if d.Deployment.Parameters["OrganizationId"] == "" && slices.ContainsFunc(all, func(s source) bool { return s.account != d.Account }) {
		d.add("event bus", Failed, "other accounts are swept, and may not put events on it", "Deploy with the OrganizationId parameter.")
	}
}

func (d *Doctor) checkEach(check string, sources []source, holds, fix string, try func(source) (bool, error)) {
	works, errs := make([]bool, len(sources)), make([]error, len(sources))
	parallel.Each(sources, 32, func(i int, s source) { works[i], errs[i] = try(s) })
	var missing, unknown []string
	var cause error
	for i, s := range sources {
		if errs[i] != nil {
			unknown, cause = append(unknown, s.account+" "+s.region), errs[i]
		} else if !works[i] {
			missing = append(missing, s.account+" "+s.region)
		}
	}
	slices.Sort(missing)
	slices.Sort(unknown)
	if len(missing) > 0 {
		d.add(check, Failed, "none in "+listed(missing)+", so changes there wait for the next sweep", fix)
	}
	if len(unknown) > 0 {
		d.add(check, Warning, "not known for "+listed(unknown)+": "+cause.Error(), "Give your credentials the operator policy, and set the member role's OperatorRoleArn.")
	}
	if len(missing)+len(unknown) == 0 {
		d.add(check, OK, fmt.Sprintf("%s in every account and Region that has stacks, %d in all", holds, len(sources)), "")
	}
}
