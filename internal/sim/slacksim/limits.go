package slacksim

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxBlocks      = 50
	maxBlockID     = 255
	maxHeader      = 150
	maxText        = 3000
	maxFields      = 10
	maxField       = 2000
	maxElements    = 10
	maxMessageText = 40000
	// maxTotal is not documented. Users report msg_blocks_too_long at about this many characters.
	maxTotal = 13200
)

var (
	explicitMention = regexp.MustCompile(`<[!@][^>]*>`)
	bareMention     = regexp.MustCompile(`(?:^|[^\pL\pN])(@(?:here|channel|everyone))\b`)
)

type message struct {
	Text   string  `json:"text"`
	Blocks []block `json:"blocks"`
}

type block struct {
	Type     string `json:"type"`
	ID       string `json:"block_id"`
	Text     *text  `json:"text"`
	Fields   []text `json:"fields"`
	Elements []text `json:"elements"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji"`
	Verbatim *bool  `json:"verbatim"`
}

// violation has the token that Slack answers with, and an explanation for whoever wrote the test.
type violation struct{ token, detail string }

func (v *violation) Error() string { return v.token + ": " + v.detail }

// Check says why Slack would refuse a request's body, or returns nil. It knows header, section,
// context and divider blocks, and refuses others.
func Check(body []byte) error {
	if fault := validate(body); fault != nil {
		return fault
	}
	return nil
}

// Mentions lists what in a request's body would notify people.
func Mentions(body []byte) []string {
	var m message
	if json.Unmarshal(body, &m) != nil {
		return nil
	}
	found := explicitMention.FindAllString(m.Text, -1)
	for _, b := range m.Blocks {
		for _, t := range b.texts() {
			if t.Type != "mrkdwn" {
				continue
			}
			found = append(found, explicitMention.FindAllString(t.Text, -1)...)
			if t.Verbatim == nil || !*t.Verbatim {
				for _, match := range bareMention.FindAllStringSubmatch(t.Text, -1) {
					found = append(found, match[1])
				}
			}
		}
	}
	return found
}

func validate(body []byte) *violation {
	var m message
	if err := json.Unmarshal(body, &m); err != nil || !utf8.Valid(body) {
		return &violation{"invalid_payload", "not a JSON message in UTF-8"}
	}
	switch {
	case m.Text == "" && len(m.Blocks) == 0:
		return &violation{"no_text", "neither text nor blocks"}
	case length(m.Text) > maxMessageText:
		return &violation{"msg_too_long", fmt.Sprintf("text of %d characters", length(m.Text))}
	case len(m.Blocks) > maxBlocks:
		return &violation{"invalid_blocks", fmt.Sprintf("%d blocks", len(m.Blocks))}
	}
	total := 0
	for i, b := range m.Blocks {
		if problem := b.problem(); problem != "" {
			return &violation{"invalid_blocks", fmt.Sprintf("block %d (%s): %s", i, b.Type, problem)}
		}
		for _, t := range b.texts() {
			total += length(t.Text)
		}
	}
	if total > maxTotal {
		return &violation{"msg_blocks_too_long", fmt.Sprintf("%d characters in all", total)}
	}
	return nil
}

func (b block) problem() string {
	if length(b.ID) > maxBlockID {
		return "block_id is too long"
	}
	switch b.Type {
	case "divider":
		return ""
	case "header":
		if b.Text == nil || b.Text.Type != "plain_text" {
			return "needs plain_text"
		}
		return firstProblem(maxHeader, *b.Text)
	case "section":
		return b.sectionProblem()
	case "context":
		if len(b.Elements) == 0 || len(b.Elements) > maxElements {
			return fmt.Sprintf("%d elements", len(b.Elements))
		}
		return firstProblem(maxText, b.Elements...)
	}
	return "unknown type"
}

func (b block) sectionProblem() string {
	if b.Text == nil && len(b.Fields) == 0 {
		return "neither text nor fields"
	}
	if len(b.Fields) > maxFields {
		return fmt.Sprintf("%d fields", len(b.Fields))
	}
	if problem := firstProblem(maxField, b.Fields...); problem != "" || b.Text == nil {
		return problem
	}
	return firstProblem(maxText, *b.Text)
}

func firstProblem(limit int, texts ...text) string {
	for _, t := range texts {
		switch {
		case t.Type != "plain_text" && t.Type != "mrkdwn":
			return "unknown text type " + t.Type
		case t.Type == "mrkdwn" && t.Emoji != nil, t.Type == "plain_text" && t.Verbatim != nil:
			return "an option that " + t.Type + " does not take"
		case strings.TrimSpace(t.Text) == "":
			return "empty text"
		case length(t.Text) > limit:
			return fmt.Sprintf("%d characters where %d fit", length(t.Text), limit)
		}
	}
	return ""
}

func (b block) texts() []text {
	all := append(append([]text{}, b.Fields...), b.Elements...)
	if b.Text != nil {
		all = append(all, *b.Text)
	}
	return all
}

// length counts UTF-16 units, the stricter reading of "characters".
func length(s string) int { return len(utf16.Encode([]rune(s))) }
