package drift

// Rules are the user's choices about what to report and how loudly.
type Rules struct {
	Presets  []string       `json:"presets"`
	Ignore   []IgnoreRule   `json:"ignore"`
	Severity []SeverityRule `json:"severity"`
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
	Kind      []string `json:"kind,omitempty"`
	// Path selects differences, so a rule that has one never matches a deletion.
	Path []string `json:"path,omitempty"`
	// Fingerprint selects one particular change.
	Fingerprint []string `json:"fingerprint,omitempty"`
}

// IgnoreRule sets matching differences aside.
type IgnoreRule struct {
	Match
	// UpTo is the worst severity that the rule hides; empty means any.
	UpTo   Severity `json:"upTo,omitempty"`
	Reason string   `json:"reason"`
	// Until is the last day (YYYY-MM-DD, UTC) on which the rule applies.
	Until string `json:"until,omitempty"`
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
