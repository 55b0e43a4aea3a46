package handler_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

func TestAnAddressThatConfirmsLateMissesNothing(t *testing.T) {
	deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
		const file = "owners: [{name: web, match: {stacks: app-0}, email: web@example.com}]\n"
		topic, refuses := &sim.Topic{ARN: rehearsal.Topic + "-owners"}, false
		d.Server.Edit(func(e *sim.Estate) { e.Topics = append(e.Topics, topic) })
		d.Wire = func(h *handler.Handler) {
			list, _ := awscloud.New(d.Server.Config(rehearsal.Region), "", clock.Clock{}).Topic(topic.ARN)
			if h.OwnerTopic, h.OwnersList, h.PublishToOwner = topic.ARN, list, list.PublishWithAttributes; refuses {
				h.PublishToOwner = func(context.Context, string, string, map[string]string) error { return errors.New("refused") }
			}
		}
		night := func(config string, toMain string, reaches bool) {
			t.Helper()
			time.Sleep(24 * time.Hour)
			_, _ = d.Store().Put(t.Context(), sweep.ConfigKey, []byte(config), store.Any)
			before := len(d.Server.Published())
			if _, err := d.Sweep(sweep.ScheduledID(time.Now())); err != nil {
				t.Fatal(err)
			}
			published, main := d.Server.Published()[before:], ""
			for _, p := range published {
				if p.Topic == rehearsal.Topic {
					main += p.For("email")
				}
			}
			if !strings.Contains(main, toMain) || (main == "") != (toMain == "") || slices.ContainsFunc(published, topic.Subscriptions[0].Gets) != reaches {
				t.Errorf("want %q on the main topic, and the inbox reached: %v; got %+v", toMain, reaches, published)
			}
		}
		night(file, "until they follow the link in SNS's confirmation mail: web@example.com", false)
		night(file, "", false)
		topic.Subscriptions[0].Pending, refuses = false, true
		night(file, "tell the owner web: refused", false)
		refuses = false
		night(file, "", true)
		night(file+"oops: 1", "told no owner", false)
		night(file, "", false)
	})
}
