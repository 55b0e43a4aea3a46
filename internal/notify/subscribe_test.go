package notify_test

import (
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/sim"
)

func TestSubscriptionsFollowTheConfigAndLeaveOthersAlone(t *testing.T) {
	const ann, bob, byHand = "ann@example.com", "bob@example.com", "lab@example.com"
	topic := &sim.Topic{ARN: "arn:aws:sns:" + region + ":" + account + ":owners", Subscriptions: []sim.Subscription{
		{Protocol: "email", Endpoint: byHand, FilterPolicy: `{"owner":["lab"]}`}, {Protocol: "lambda", Endpoint: "function"},
	}}
	server := sim.New(&sim.Estate{Home: account, Topics: []*sim.Topic{topic}}, sim.Options{Unlimited: true})
	list, _ := awscloud.New(server.Config(region), "", clock.Clock{}).Topic(topic.ARN)
	subscribe := func(owners []drift.Owner, want ...string) {
		t.Helper()
		if got, err := notify.Subscribe(t.Context(), list, owners); err != nil || !slices.Equal(got, want) {
			t.Errorf("unconfirmed: %v, want %v (%v)", got, want, err)
		}
	}
	wantInboxes := func(owner string, want ...string) {
		t.Helper()
		var got []string
		for _, s := range topic.Subscriptions {
			if s.Protocol == "email" && s.Gets(sim.Publication{Attributes: map[string]string{"owner": owner, "source": "driftsweep"}}) {
				got = append(got, s.Endpoint)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s reaches %v, want %v", owner, got, want)
		}
	}
	owners := []drift.Owner{{Name: "web", Email: []string{ann, bob}}, {Name: "api", Email: []string{"Ann@example.com"}}}
	subscribe(owners, ann, bob)
	subscribe(owners, ann, bob)
	if asked := server.Usage()["sns:Subscribe"].Calls; asked != 2 {
		t.Errorf("%d confirmations were mailed", asked)
	}
	for i := range topic.Subscriptions {
		topic.Subscriptions[i].Pending = false
	}
	subscribe(owners)
	wantInboxes("web", ann, bob)
	wantInboxes("api", ann)

	subscribe(owners[1:])
	wantInboxes("web")
	wantInboxes("api", ann)
	subscribe(nil)
	wantInboxes("api")
	wantInboxes("lab", byHand)

	server.Intercept(sim.Denied)
	if unconfirmed, err := notify.Subscribe(t.Context(), list, owners); len(unconfirmed) != 2 || err == nil || !strings.Contains(err.Error(), "sns:ListSubscriptionsByTopic") {
		t.Errorf("a denial gave %v, %v", unconfirmed, err)
	}
}
