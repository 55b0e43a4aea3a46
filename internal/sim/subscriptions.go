package sim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// filtersOnATopic is SNS's default quota.
const filtersOnATopic = 200

func (t *Topic) arnOf(sub Subscription) string { return t.ARN + ":" + uuid(sub.Endpoint) }

// Gets reports whether a subscription is sent a message. It knows the filter policies that list exact values.
func (sub Subscription) Gets(p Publication) bool {
	var policy map[string][]string
	_ = json.Unmarshal([]byte(sub.FilterPolicy), &policy)
	for name, values := range policy {
		if !slices.Contains(values, p.Attributes[name]) {
			return false
		}
	}
	return !sub.Pending
}

func (s *Server) subscribe(r *request) (any, *Fault) {
	topic, fault := s.findTopic(r)
	if fault != nil {
		return nil, fault
	}
	sub := Subscription{Protocol: r.form.Get("Protocol"), Endpoint: r.form.Get("Endpoint"), Pending: true}
	sub.FilterPolicy = entries(r, "Attributes", "key", "value")["FilterPolicy"]
	filtered := slices.DeleteFunc(slices.Clone(topic.Subscriptions), func(other Subscription) bool { return other.FilterPolicy == "" })
	switch at := slices.IndexFunc(topic.Subscriptions, func(other Subscription) bool { return other.Endpoint == sub.Endpoint }); {
	case at >= 0 && topic.Subscriptions[at].FilterPolicy != sub.FilterPolicy:
		return nil, invalidParameter("Attributes Reason: Subscription already exists with different attributes")
	case at >= 0:
	case sub.FilterPolicy != "" && len(filtered) >= filtersOnATopic:
		return nil, refuse(http.StatusForbidden, "FilterPolicyLimitExceeded", "Filter policy limit exceeded")
	default:
		topic.Subscriptions = append(topic.Subscriptions, sub)
	}
	return struct{ SubscriptionArn string }{"pending confirmation"}, nil
}

// onSubscription is an action on the confirmed subscription that a request names.
func onSubscription(act func(r *request, topic *Topic, at int) any) action {
	return func(s *Server, r *request) (any, *Fault) {
		for _, topic := range s.estate.Topics {
			at := slices.IndexFunc(topic.Subscriptions, func(sub Subscription) bool { return topic.arnOf(sub) == r.form.Get("SubscriptionArn") })
			if at >= 0 && !topic.Subscriptions[at].Pending {
				return act(r, topic, at), nil
			}
		}
		return nil, refuse(http.StatusNotFound, "NotFound", "Subscription does not exist")
	}
}

var getSubscriptionAttributes = onSubscription(func(_ *request, topic *Topic, at int) any {
	type entry struct {
		Key   string `xml:"key"`
		Value string `xml:"value"`
	}
	attributes := []entry{{"TopicArn", topic.ARN}}
	if policy := topic.Subscriptions[at].FilterPolicy; policy != "" {
		attributes = append(attributes, entry{"FilterPolicy", policy})
	}
	return struct {
		Attributes []entry `xml:"Attributes>entry"`
	}{attributes}
})

var setSubscriptionAttributes = onSubscription(func(r *request, topic *Topic, at int) any {
	if r.form.Get("AttributeName") == "FilterPolicy" {
		topic.Subscriptions[at].FilterPolicy = r.form.Get("AttributeValue")
	}
	return struct{}{}
})

var unsubscribe = onSubscription(func(_ *request, topic *Topic, at int) any {
	topic.Subscriptions = slices.Delete(topic.Subscriptions, at, at+1)
	return struct{}{}
})

// topicOf is the resource that IAM judges a call by, which for a subscription is its topic.
func topicOf(r *request) string {
	if subscription := r.form.Get("SubscriptionArn"); strings.Contains(subscription, ":") {
		return subscription[:strings.LastIndex(subscription, ":")]
	}
	return r.form.Get("TopicArn")
}
