package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/report/compose"
	"driftsweep/internal/report/wording"
)

// checkOwners returns those that the config lists, and those that the last sweep found by their tags.
func (d *Doctor) checkOwners(ctx context.Context, last *drift.Report) []drift.Owner {
	const check, named = "owners", 10
	if !d.ownership.On() {
		return nil
	}
	if d.Deployment.OwnerTopic == nil {
		d.add(check, Failed, "the config has owners, but the deployment has no topic for them", "Deploy this version of driftsweep.")
		return nil
	}
	subscribers, err := d.Deployment.OwnerTopic.Subscribers(ctx)
	if err != nil {
		d.cannotCheck(check, err)
		return nil
	}
	owners := slices.Clone(d.ownership.Owners)
	var found, unconfirmed, misplaced, unheard, idle []string
	if last != nil && last.Sweep.Owned {
		found = compose.Owners(last)
	}
	for _, name := range found {
		if !slices.ContainsFunc(owners, func(o drift.Owner) bool { return o.Name == name }) {
			owners = append(owners, drift.Owner{Name: name})
		}
	}
	for _, o := range owners {
		unconfirmed = append(unconfirmed, slices.DeleteFunc(slices.Clone(o.Email), func(address string) bool {
			return slices.ContainsFunc(subscribers, func(s cloud.Subscriber) bool { return s.ARN != "" && strings.EqualFold(s.Endpoint, address) })
		})...)
		misplaced = append(misplaced, slices.DeleteFunc([]string{o.Slack, o.Teams}, func(name string) bool {
			return name == "" || strings.HasPrefix(name, message.WebhookPath)
		})...)
		if len(o.Email) == 0 && o.Slack+o.Teams == "" {
			unheard = append(unheard, o.Name)
		}
		if found != nil && !slices.Contains(found, o.Name) {
			idle = append(idle, o.Name)
		}
	}
	before := len(d.results)
	for _, problem := range []struct {
		status    Status
		names     []string
		what, fix string
	}{
		{Failed, unconfirmed, "not confirmed", `Follow the link in the mail "AWS Notification - Subscription Confirmation". driftsweep config push asks a new address, and so does each sweep.`},
		{Failed, misplaced, "parameters that the deployment may not read", "Store each webhook below " + message.WebhookPath + ", and name it so in the config."},
		{Warning, unheard, "no email, slack or teams", "Add one under owners in the config, unless the team has its own subscription to the owners' topic."},
		{Warning, idle, "no stack in the last sweep", "Check the spelling of the name and its match, unless it was added since."},
	} {
		if len(problem.names) > 0 {
			d.add(check, problem.status, problem.what+": "+wording.List(problem.names, named), problem.fix)
		}
	}
	if len(d.results) == before {
		d.add(check, OK, wording.Count(len(owners), "owner")+", each with somewhere to hear", "")
	}
	return owners
}

func (d *Doctor) testOwners(ctx context.Context, owners []drift.Owner) {
	const check = "owners' test messages"
	published := 0
	for _, owner := range owners {
		m := message.ForOwnerTest(owner, d.Deployment.Name, d.Now)
		if err := d.Deployment.OwnerTopic.PublishWithAttributes(ctx, m.Subject, m.Body, m.Attributes); err != nil {
			d.cannotCheck(check, fmt.Errorf("%s: %w", owner.Name, err))
		} else {
			published++
		}
	}
	if published > 0 {
		d.add(check, OK, "published to "+wording.Count(published, "owner")+": a webhook that refuses one is reported on the main topic within two minutes", "")
	}
}

func (d *Doctor) testHub(ctx context.Context) {
	const check = "Security Hub"
	if d.Deployment.Parameters["SecurityHub"] != "true" {
		return
	}
	if err := d.Cloud.Hub().Import(ctx, []cloud.HubFinding{notify.HubTest(d.Deployment.Name, d.Now)}); err != nil {
		d.add(check, Failed, err.Error(), "Enable Security Hub CSPM in this account and Region, and check that you may call securityhub:BatchImportFindings.")
		return
	}
	d.add(check, OK, "imported a test finding, already archived", "")
}
