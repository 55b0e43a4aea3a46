// Package message builds what is published to SNS: one message that gives each kind of
// subscriber its own format, and that fits SNS whatever the report holds.
package message

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/report/wording"
)

// SNS takes 262,144 bytes for all formats together. The event and Amazon Q's notification, whose 8,000 bytes can
// double twice over when encoded, are each sent under two keys. With the email, that always leaves 20,000 for the rest.
const (
	messageLimit = 262144
	textLimit    = 50000
	eventLimit   = 60000
	subjectLimit = 99
	// listLimit is more than could ever fit, and saves wording the rest.
	listLimit = 300
)

// Message is ready for sns:Publish. Without attributes, its MessageStructure is json.
type Message struct {
	Subject    string
	Body       string
	Attributes map[string]string
}

// body picks a format by the subscriber's protocol. Amazon Q subscribes over https and is reported to read
// the default, so it gets both, and every other protocol must be named.
type body struct {
	Default string `json:"default"`
	HTTPS   string `json:"https"`
	Email   string `json:"email"`
	Lambda  string `json:"lambda"`
	SQS     string `json:"sqs"`

	EmailJSON   string `json:"email-json"`
	HTTP        string `json:"http"`
	Firehose    string `json:"firehose"`
	SMS         string `json:"sms"`
	Application string `json:"application"`
}

// otherProtocols counts the fields that withOthers sets.
const otherProtocols = 5

func (b body) withOthers(text string) body {
	b.EmailJSON, b.HTTP, b.Firehose, b.SMS, b.Application = text, text, text, text, text
	return b
}

// ForReport announces a finished sweep.
func ForReport(r *drift.Report) Message {
	s := summarize(r)
	b := newBody(mail(s, textLimit), fittedEvent(s), chatReport(s))
	others := b.Email
	if room := (messageLimit - subjectLimit - len(encode(b))) / otherProtocols; len(encode(others)) > room {
		others = mail(s, room)
	}
	return Message{Subject: subject(s.Sweep.Name, s.Headline), Body: encode(b.withOthers(others))}
}

func summarize(r *drift.Report) wording.Summary {
	return wording.Summarize(r, wording.Options{Depth: wording.Brief(), Limit: listLimit, NewsOnly: newsOnly(r.Sweep.Occasions)})
}

func mail(s wording.Summary, limit int) string {
	return format.Mail(s.Fit(limit, func(s wording.Summary) int { return len(encode(format.Mail(s))) }))
}

func fittedEvent(s wording.Summary) Event {
	return reportEvent(s.Fit(eventLimit, func(s wording.Summary) int { return len(encode(encode(reportEvent(s)))) }))
}

// ForUndelivered tells the main topic of messages that did not reach somewhere else.
func ForUndelivered(u Undelivered) Message {
	u = u.bounded()
	return forNotice(u.Name, u.Notice(), Event{Type: TypeUndelivered, Undelivered: &u})
}

// ForFailure announces a sweep that could not finish.
func ForFailure(f Failure) Message {
	f = f.bounded()
	return forNotice(f.Name, f.Notice(), Event{Type: TypeFailure, Failure: &f})
}

// ForTest shows that messages arrive. Name is the deployment's.
func ForTest(name string, at time.Time) Message {
	t := Test{Name: wording.Line(name, nameLength), At: at}
	return forNotice(t.Name, t.Notice(), Event{Type: TypeTest, Test: &t})
}

func forNotice(name string, n wording.Notice, e Event) Message {
	e.SchemaVersion, e.Source = SchemaVersion, Source
	b := newBody(format.MailNotice(n), e, chatNotice(n, e.Type))
	return Message{Subject: subject(name, n.Headline), Body: encode(b.withOthers(b.Email))}
}

func newBody(text string, e Event, n notification) body {
	event, chat := encode(e), encode(n)
	return body{Default: chat, HTTPS: chat, Email: text, Lambda: event, SQS: event}
}

// newsOnly reports whether this is an ordinary night, on which nobody wants the known findings again.
func newsOnly(occasions []drift.Occasion) bool {
	return len(occasions) > 0 && !slices.ContainsFunc(occasions, func(o drift.Occasion) bool {
		return o == drift.OnBaseline || o == drift.OnDigest || o == drift.OnDrift || o == drift.OnAlways
	})
}

// subject shortens the deployment's name before it touches the verdict.
func subject(name, headline string) string {
	const shortestName = len("driftsweep")
	name = ascii(wording.Source(name), max(shortestName, subjectLimit-len("[] ")-len(headline)))
	return ascii("["+name+"] "+headline, subjectLimit)
}

func ascii(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	if len(text) > limit {
		return text[:limit-len("...")] + "..."
	}
	return text
}

// encode leaves <, > and & as they are, where the default would spend six bytes on each.
func encode(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	// Strings, numbers and the times of a sweep always encode.
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}
