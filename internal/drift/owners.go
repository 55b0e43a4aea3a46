package drift

import "time"

// Ownership says which team owns each stack, and where each team hears of its drift.
type Ownership struct {
	// Tag is the key of the tag whose value names a stack's owner, unless one of Owners matches first.
	Tag    string  `json:"tag,omitempty"`
	Owners []Owner `json:"owners,omitempty"`
}

// On reports whether stacks have owners at all.
func (o Ownership) On() bool { return o.Tag != "" || len(o.Owners) > 0 }

// Owner is a team.
type Owner struct {
	Name string `json:"name"`
	// Match holds alternatives. With none, the team owns the stacks whose tag names it.
	Match       []OwnerMatch `json:"match,omitempty"`
	MinSeverity Severity     `json:"minSeverity,omitempty"`
	Email       []string     `json:"email,omitempty"`
	// Slack and Teams are the names of the SecureString parameters that hold webhooks.
	Slack string `json:"slack,omitempty"`
	Teams string `json:"teams,omitempty"`
}

// OwnerMatch selects stacks. Every field that is given must match.
type OwnerMatch struct {
	// Tags are KEY or KEY=GLOB conditions that must all hold. Of each other list, one item must match.
	Tags      []string `json:"tags,omitempty"`
	Accounts  []string `json:"accounts,omitempty"`
	OUs       []string `json:"ous,omitempty"`
	Stacks    []string `json:"stacks,omitempty"`
	StackSets []string `json:"stackSets,omitempty"`
}

// Below counts the open findings that a message leaves out because its reader has asked for worse ones only.
type Below struct {
	Severity Severity `json:"severity"`
	Findings int      `json:"findings"`
}

// PageLink opens a report's page with no sign-in, for whoever has it.
type PageLink struct {
	URL   string    `json:"url"`
	Until time.Time `json:"until"`
	// AtMost means that the link ends sooner if the credentials that signed it do.
	AtMost bool `json:"atMost,omitempty"`
}
