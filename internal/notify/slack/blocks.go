package slack

import (
	"encoding/json"
	"strings"

	blockkit "github.com/slack-go/slack"

	"driftsweep/internal/notify/message"
	"driftsweep/internal/notify/mrkdwn"
	"driftsweep/internal/report/wording"
)

// Slack drops the whole message when any limit is passed.
const (
	headerLimit = 150
	blockLimit  = 50
	// payloadLimit is undocumented: messages of about 13,000 characters have been refused as too long.
	payloadLimit = 12000
	// otherLines and otherLineLength show about a screen of a message that is not ours.
	otherLines      = 30
	otherLineLength = 1000
)

// Post is a message for Slack.
type Post struct {
	// Payload is the request's body. It is nil when there is nothing worth saying.
	Payload []byte
	// Kind and Sweep are for the log.
	Kind, Sweep string
}

// payload leaves out the reply options that the library's own type always sends.
type payload struct {
	// Text is what a phone's notification shows.
	Text        string           `json:"text"`
	Blocks      []blockkit.Block `json:"blocks"`
	UnfurlLinks bool             `json:"unfurl_links"`
	UnfurlMedia bool             `json:"unfurl_media"`
}

// Compose turns any SNS message into a post that is within Slack's limits.
func Compose(subject, body string) Post {
	if event, ok := message.ParseEvent(body); ok {
		if event.Report != nil {
			return Post{reportPayload(*event.Report), event.Type, event.Sweep()}
		}
		return Post{noticePayload(event.Notice()), event.Type, event.Sweep()}
	}
	if a, ok := parseAlarm(body); ok {
		if a.routine() {
			return Post{Kind: "alarm"}
		}
		return Post{Payload: noticePayload(a.notice()), Kind: "alarm"}
	}
	return Post{Payload: otherPayload(subject, body), Kind: "other"}
}

func reportPayload(s wording.Summary) []byte {
	build := func(s wording.Summary) payload {
		p := newPayload(mrkdwn.Title(s), mrkdwn.Report(s))
		p.Text = wording.Join("\n", p.Text, mrkdwn.Text(s.Foremost(), 250))
		return p
	}
	return build(mrkdwn.Shorten(s).Fit(payloadLimit, func(s wording.Summary) int {
		p := build(s)
		return max(len(p.encode()), len(p.Blocks)*payloadLimit/blockLimit)
	})).encode()
}

func noticePayload(n wording.Notice) []byte {
	return newPayload(mrkdwn.NoticeTitle(n), mrkdwn.Notice(n)).encode()
}

// otherPayload shows the start of a message from some other publisher, as it came.
func otherPayload(subject, body string) []byte {
	if strings.TrimSpace(subject) == "" {
		subject = "Message on the driftsweep topic"
	}
	var lines []string
	room := mrkdwn.PartLimit - len("```\n\n…\n```")
	for line := range strings.Lines(strings.TrimSpace(body)) {
		line = mrkdwn.Escape(strings.TrimRight(line, "\r\n"), otherLineLength)
		if room -= len(line) + 1; room < 0 || len(lines) == otherLines {
			lines = append(lines, "…")
			break
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return newPayload(subject, nil).encode()
	}
	return newPayload(subject, []mrkdwn.Part{{Text: mrkdwn.Block(lines)}}).encode()
}

func newPayload(title string, parts []mrkdwn.Part) payload {
	title = mrkdwn.Escape(title, headerLimit)
	p := payload{Text: title}
	p.Blocks = append(p.Blocks, blockkit.NewHeaderBlock(blockkit.NewTextBlockObject(blockkit.PlainTextType, title, false, false)))
	for _, part := range parts {
		// Verbatim stops Slack from finding links and mentions of its own in the text.
		text := &blockkit.TextBlockObject{Type: blockkit.MarkdownType, Text: part.Text, Verbatim: true}
		if part.Rule {
			p.Blocks = append(p.Blocks, blockkit.NewDividerBlock())
		}
		if part.Small {
			p.Blocks = append(p.Blocks, blockkit.NewContextBlock("", text))
		} else {
			p.Blocks = append(p.Blocks, blockkit.NewSectionBlock(text, nil, nil))
		}
	}
	return p
}

func (p payload) encode() []byte {
	encoded, _ := json.Marshal(p) // blocks of text always encode
	return encoded
}
