package drift

// Rules are the user's choices about what to report and how loudly.
type Rules struct {
	Presets  []string       `json:"presets"`
	Ignore   []IgnoreRule   `json:"ignore"`
	Severity []SeverityRule `json:"severity"`
	// Unreadable accepts resources that cannot be read. Its rules select by place, type and logical id alone.
	Unreadable []IgnoreRule `json:"unreadable,omitempty"`
	// Reveal shows values that are hidden by default.
	Reveal []RevealRule `json:"reveal,omitempty"`
}

// Match selects findings. Each field is a list of globs of which one must match;
// an empty field matches everything.
type Match struct {
	Account   []string `json:"account,omitempty"`
	Region    []string `json:"region,omitempty"`
	StackSet  []string `json:"stackSet,omitempty"`
	Stack     []string `json:"stack,omitempty"`
	Type      []string `json:"type,omitempty"`
	LogicalID []string `json:"logicalId,omitempty"`
	// ConstructPath selects by a resource's place in a CDK app, with everything below it.
	ConstructPath []string `json:"constructPath,omitempty"`
	Kind          []string `json:"kind,omitempty"`
	// Path selects differences, so a rule that has one never matches a deletion.
	Path []string `json:"path,omitempty"`
	// Fingerprint selects one particular change.
	Fingerprint []string `json:"fingerprint,omitempty"`
	// Expected and Actual select a difference by its exact values, and are no globs. Neither matches a hidden value.
	Expected *string `json:"expected,omitempty"`
	Actual   *string `json:"actual,omitempty"`
}

// IgnoreRule sets matching differences aside.
type IgnoreRule struct {
	Match
	// UpTo is the worst severity that the rule hides; empty means any.
	UpTo   Severity `json:"upTo,omitempty"`
	Reason string   `json:"reason"`
	// Until is the last day (YYYY-MM-DD, UTC) on which the rule applies.
	Until string `json:"until,omitempty"`
	// By and Ticket say who accepted the drift, and where that is recorded.
	By     string `json:"by,omitempty"`
	Ticket string `json:"ticket,omitempty"`
	// Line is where the rule starts in its file.
	Line int `json:"line,omitempty"`
}

// SeverityRule replaces the severity of matching differences.
type SeverityRule struct {
	Match
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason,omitempty"`
	Line     int      `json:"line,omitempty"`
}

// RevealRule shows the values at the matching paths, apart from what looks like a secret.
type RevealRule struct {
	Match
	Reason string `json:"reason,omitempty"`
	Line   int    `json:"line,omitempty"`
}
