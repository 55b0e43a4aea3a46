package message

import (
	"strings"

	"driftsweep/internal/notify/mrkdwn"
	"driftsweep/internal/report/wording"
)

// The limits of a custom notification, in characters. Bytes are counted here, which is never fewer.
const (
	descriptionLimit = 8000
	titleLimit       = 250
)

// notification is the custom schema of Amazon Q Developer in chat applications,
// which drops anything else without a word.
type notification struct {
	Version  string   `json:"version"`
	Source   string   `json:"source"`
	Content  content  `json:"content"`
	Metadata metadata `json:"metadata"`
}

type content struct {
	TextType    string `json:"textType"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

type metadata struct {
	Summary             string `json:"summary"`
	EventType           string `json:"eventType"`
	EnableCustomActions bool   `json:"enableCustomActions"`
}

func chatReport(s wording.Summary) notification {
	s = mrkdwn.Shorten(s).Fit(descriptionLimit, func(s wording.Summary) int { return len(description(mrkdwn.Report(s))) })
	return newNotification(mrkdwn.Title(s), mrkdwn.Report(s), TypeReport)
}

func chatNotice(n wording.Notice, eventType string) notification {
	return newNotification(mrkdwn.NoticeTitle(n), mrkdwn.Notice(n), eventType)
}

func newNotification(title string, parts []mrkdwn.Part, eventType string) notification {
	title = mrkdwn.Escape(title, titleLimit)
	text := description(parts)
	if text == "" {
		text = title // the description is required
	}
	return notification{
		Version: "1.0", Source: "custom",
		Content:  content{TextType: "client-markdown", Title: title, Description: text},
		Metadata: metadata{Summary: title, EventType: Source + "." + eventType},
	}
}

func description(parts []mrkdwn.Part) string {
	var lines []string
	for _, part := range parts {
		if part.Rule && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, part.Text)
	}
	return strings.Join(lines, "\n")
}
