package sim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Publication is a message that a topic accepted.
type Publication struct {
	Topic, Subject string
	// Bodies holds the text for each protocol that has its own, and for "default".
	Bodies map[string]string
	// Attributes are dropped from a message whose structure is JSON, as SNS documents.
	Attributes map[string]string
}

// For returns what a subscriber with the given protocol receives.
func (p Publication) For(protocol string) string {
	if body, ok := p.Bodies[protocol]; ok {
		return body
	}
	return p.Bodies["default"]
}

// Published returns every accepted message, oldest first.
func (s *Server) Published() []Publication {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.published)
}

func (s *Server) findTopic(r *request) (*Topic, *Fault) {
	arn := r.form.Get("TopicArn")
	if !strings.Contains(arn, ":sns:"+r.Region+":") {
		return nil, invalidParameter("TopicArn")
	}
	for _, topic := range s.estate.Topics {
		if topic.ARN == arn {
			return topic, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "NotFound", "Topic does not exist")
}

func invalidParameter(what string) *Fault {
	return refuse(http.StatusBadRequest, "InvalidParameter", "Invalid parameter: %s", what)
}

func (s *Server) publish(r *request) (any, *Fault) {
	topic, fault := s.findTopic(r)
	subject, body := r.form.Get("Subject"), r.form.Get("Message")
	attributes, size := entries(r, "MessageAttributes", "Name", "Value.StringValue"), len(body)
	for name, value := range attributes {
		if size += len(name) + len("String") + len(value); value == "" && fault == nil {
			fault = refuse(http.StatusBadRequest, "ParameterValueInvalid", "The message attribute '%s' must contain non-empty message attribute value for message attribute type 'String'.", name)
		}
	}
	switch {
	case fault != nil:
		return nil, fault
	case r.form.Has("Subject") && (subject == "" || utf8.RuneCountInString(subject) >= 100 || strings.ContainsFunc(subject, unicode.IsControl)):
		return nil, invalidParameter("Subject")
	case body == "":
		return nil, invalidParameter("Empty message")
	case size > 262144:
		return nil, invalidParameter("Message too long")
	}
	bodies := map[string]string{"default": body}
	if r.form.Get("MessageStructure") == "json" {
		if bodies, fault = protocolBodies(body); fault != nil {
			return nil, fault
		}
		attributes = nil
	}
	s.published = append(s.published, Publication{Topic: topic.ARN, Subject: subject, Bodies: bodies, Attributes: attributes})
	if s.options.OnPublish != nil {
		s.options.OnPublish(s.published[len(s.published)-1])
	}
	return struct {
		ID string `xml:"MessageId"`
	}{uuid("message", strconv.Itoa(len(s.published)))}, nil
}

// entries reads a map from a query request.
func entries(r *request, field, key, value string) map[string]string {
	found := map[string]string{}
	for i := 1; ; i++ {
		prefix := field + ".entry." + strconv.Itoa(i) + "."
		if !r.form.Has(prefix + key) {
			return found
		}
		found[r.form.Get(prefix+key)] = r.form.Get(prefix + value)
	}
}

// protocolBodies silently drops values that are not strings, as SNS does.
func protocolBodies(structure string) (map[string]string, *Fault) {
	var entries map[string]json.RawMessage
	if json.Unmarshal([]byte(structure), &entries) != nil {
		return nil, invalidParameter("Message Structure - JSON message body failed to parse")
	}
	bodies := map[string]string{}
	for protocol, raw := range entries {
		var text string
		if json.Unmarshal(raw, &text) == nil {
			bodies[protocol] = text
		}
	}
	if _, ok := bodies["default"]; !ok {
		return nil, invalidParameter("Message Structure - No default entry in JSON message body")
	}
	return bodies, nil
}

func (s *Server) listSubscriptions(r *request) (any, *Fault) {
	topic, fault := s.findTopic(r)
	if fault != nil {
		return nil, fault
	}
	type subscriptionXML struct{ SubscriptionArn, TopicArn, Protocol, Endpoint string }
	subscriptions, next, fault := page(s, r, topic.Subscriptions, 100)
	return struct {
		Subscriptions []subscriptionXML `xml:"Subscriptions>member"`
		NextToken     string            `xml:",omitempty"`
	}{convert(subscriptions, func(sub Subscription) subscriptionXML {
		arn := topic.arnOf(sub)
		if sub.Pending {
			arn = "PendingConfirmation"
		}
		return subscriptionXML{arn, topic.ARN, sub.Protocol, sub.Endpoint}
	}), next}, fault
}
