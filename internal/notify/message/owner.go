package message

import (
	"slices"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/report/wording"
)

// The attributes of a message on the owners' topic. SNS drops attributes from a message that has a text for each
// protocol, so the body is the email, and the event for programs is an attribute too.
const (
	AttributeOwner    = "owner"
	AttributeSeverity = "severity"
	AttributeSource   = "source"
	AttributeEvent    = "event"
	// These two name the parameters that hold the owner's webhooks.
	AttributeSlack = "slack"
	AttributeTeams = "teams"
)

// WebhookPath is the part of Parameter Store in which the deployment may read owners' webhooks.
const WebhookPath = "/driftsweep/"

// noSeverity is that of a message about no finding.
const noSeverity = "none"

// ForOwner announces an owner's share of a sweep.
func ForOwner(owner drift.Owner, r *drift.Report) Message {
	s := summarize(r)
	severity := noSeverity
	if s.Start != nil {
		severity = string(s.Start.Severity)
	} else if len(r.Resolved) > 0 {
		severity = string(slices.MaxFunc(r.Resolved, func(a, b drift.Finding) int { return a.Severity.Rank() - b.Severity.Rank() }).Severity)
	}
	return addressed(owner, severity, subject(wording.Join(" ", wording.Source(s.Sweep.Name), s.Sweep.Owner), s.Headline), mail(s, textLimit), fittedEvent(s))
}

// ForOwnerTest shows that an owner's messages arrive. Name is the deployment's.
func ForOwnerTest(owner drift.Owner, name string, at time.Time) Message {
	t := Test{Name: wording.Line(name, nameLength), Owner: wording.Line(owner.Name, nameLength), At: at}
	n := t.Notice()
	return addressed(owner, noSeverity, subject(wording.Join(" ", t.Name, t.Owner), n.Headline), format.MailNotice(n),
		Event{SchemaVersion: SchemaVersion, Source: Source, Type: TypeTest, Test: &t})
}

func addressed(owner drift.Owner, severity, subject, text string, e Event) Message {
	m := Message{Subject: subject, Body: text, Attributes: map[string]string{
		AttributeOwner: owner.Name, AttributeSeverity: severity, AttributeSource: Source, AttributeEvent: encode(e),
	}}
	for attribute, parameter := range map[string]string{AttributeSlack: owner.Slack, AttributeTeams: owner.Teams} {
		if parameter != "" {
			m.Attributes[attribute] = parameter
		}
	}
	return m
}
