package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"driftsweep/internal/property"
)

// A detector finds one sort of secret in running text.
type detector struct {
	// hints are lower-case; text without any of them is not searched.
	hints []string
	// pattern's last group is the secret.
	pattern *regexp.Regexp
	// confirm, if set, has the final say. It gets the groups and the text after the match.
	confirm func(groups []string, rest string) bool
}

const (
	urlTail     = `[^\s"'<>\\]+`
	quotedValue = `\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'`
	secretHint  = `(?i:pass|pw|secret|token|key|cred|auth|psk|pat|dsn|salt|hook|connection|external)`
	// hintedName narrows the search to names that endsInSecret might accept.
	hintedName = `[\w.-]*` + secretHint + `[\w.-]*`
)

var nameHints = strings.Fields("pass pw secret token key cred auth psk pat dsn salt hook connection external")

var detectors = []detector{
	{
		hints:   []string{"private key"},
		pattern: regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z0-9 ]*-----|$))`),
	},
	{ // The user name goes too, since some services put the token there.
		hints:   []string{"@"},
		pattern: regexp.MustCompile(`://([^\s/:@"]*:[^\s"]*|[^\s/:"?#]+)@`),
		confirm: func(groups []string, _ string) bool {
			return groups[1] != "git" && !hostAndPort.MatchString(groups[1])
		},
	},
	{ // Connection strings without a scheme: Go's MySQL driver and Oracle's thin driver.
		hints:   []string{"@tcp(", "@unix("},
		pattern: regexp.MustCompile(`[\w.-]+:(\S+)@(?:tcp|unix)\(`),
	},
	{hints: []string{"jdbc:oracle:"}, pattern: regexp.MustCompile(`(?i)jdbc:oracle:\w+:([^\s@]+/\S+)@`)},
	{ // Whoever knows a webhook's path can post to it.
		hints: []string{"://"},
		pattern: regexp.MustCompile(`(?i)https?://(?:(?:[\w-]+\.)*(?:web)?hooks?\.[\w.:-]+/|` +
			`(?:events\.(?:eu\.)?pagerduty\.com|api\.telegram\.org|chat\.googleapis\.com|alert\.victorops\.com|hc-ping\.com)/|` +
			`[\w.:-]+/(?:[\w.-]+/)*?(?:incoming-?)?(?:web)?hooks?\w*/)(` + urlTail + `)`),
	},
	{
		hints:   []string{"?"},
		pattern: regexp.MustCompile(`(?i)[?&](?:key|code|auth|sig|jwt|[\w-]*signature)=([^\s&"'<>\\]+)`),
	},
	{
		hints:   []string{"bearer ", "basic ", "token "},
		pattern: regexp.MustCompile(`\b(?:(?i:bearer|basic)|Token) +([\w+/=.~-]{8,})`),
		confirm: func(groups []string, _ string) bool { return !isWord(strings.TrimSuffix(groups[1], ".")) },
	},
	{
		hints: nameHints,
		pattern: regexp.MustCompile(`(:?)(` + hintedName + `)(\\?["']?[ \t]*[=:][ \t]*)` +
			`(` + quotedValue + `|\{[^{}"]*\}|[^\s"'&;{\[][^\s"&;]*)`),
		confirm: isSecretAssignment,
	},
	{
		hints:   []string{"--"},
		pattern: regexp.MustCompile(`(--` + hintedName + `) +(` + quotedValue + `|[^\s"'-][^\s"]*)`),
		confirm: func(groups []string, _ string) bool { return endsInSecret(groups[1]) },
	},
	{
		hints:   []string{"curl "},
		pattern: regexp.MustCompile(`\s(?:-u|--user)[ =]?["']?[^\s:]+:([^\s"']+)`),
	},
	{hints: []string{"mysql"}, pattern: regexp.MustCompile(`mysql\w* (?:.*? )?-p([^\s"]+)`)},
	{
		hints: strings.Fields("akia asia gh github_pat_ glpat- xox xapp- k_live_ k_test_ whsec_ sk- aiza eyj npm_ pypi- sg. hvs. hf_ dckr_ shp"),
		pattern: regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|` +
			`(?:xox[a-z]|xapp)-[\w-]{10,}|(?:[sr]k_(?:live|test)|whsec)_\w{10,}|sk-[\w-]{20,}|AIza[\w-]{30,}|` +
			`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:npm|hf|shp[a-z]{2})_[A-Za-z0-9]{30,}|(?:pypi-|dckr_pat_|hvs\.)[\w-]{24,}|` +
			`SG\.[\w-]{16,}\.[\w-]{16,})`),
	},
}

var (
	hostAndPort = regexp.MustCompile(`^[\w.-]+:\d{2,5}/`)
	// awsSecretKey has no prefix to know it by, only its length and its randomness.
	awsSecretKey = detector{
		pattern: regexp.MustCompile(`(?:^|[\s"'=,])([A-Za-z0-9/+]{40})(?:$|[\s"',;])`),
		confirm: func(groups []string, _ string) bool { return looksRandom(groups[1]) },
	}
)

// Text masks the secrets that can be recognised in free text, such as an error's reason or a physical id.
func Text(s string) string {
	lower := strings.ToLower(s)
	for _, d := range detectors {
		if slices.ContainsFunc(d.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			s = d.mask(s)
		}
	}
	if len(s) >= 40 {
		s = awsSecretKey.mask(s)
	}
	return s
}

func (d detector) mask(text string) string {
	var out strings.Builder
	for {
		match := d.pattern.FindStringSubmatchIndex(text)
		if match == nil {
			return out.String() + text
		}
		start, end := match[len(match)-2], match[len(match)-1]
		if d.confirm == nil || d.confirm(groupsOf(text, match), text[match[1]:]) {
			out.WriteString(text[:start] + keepQuotes(text[start:end]))
			text = text[end:]
			continue
		}
		// What was taken for a value may itself hold a secret, as in path=/login?password=x.
		resume := max(start, 1)
		if start > 0 && text[start-1] == ':' && start-1 > match[0] {
			resume = start - 1
		}
		out.WriteString(text[:resume])
		text = text[resume:]
	}
}

func groupsOf(text string, match []int) []string {
	groups := make([]string, len(match)/2)
	for i := range groups {
		groups[i] = text[match[2*i]:match[2*i+1]]
	}
	return groups
}

func keepQuotes(secret string) string {
	for _, quote := range []string{`\"`, `"`, `'`} {
		if strings.HasPrefix(secret, quote) {
			return quote + Placeholder + quote
		}
	}
	return Placeholder
}

var authSchemes = property.SetOf("Bearer Basic Token bearer basic")

// isSecretAssignment tells password=x from an ARN's ":secret:name" and from "ExpiredToken: The token has expired".
func isSecretAssignment(groups []string, rest string) bool {
	afterColon, name, separator, value := groups[1] != "", groups[2], groups[3], groups[4]
	bare := strings.Trim(value, `\"',}`)
	switch {
	case !endsInSecret(name), afterColon && separator == ":":
		return false
	case bare == "", bare == Placeholder, isBoolean(bare), wholeARN.MatchString(bare), authSchemes[bare]:
		return false
	}
	isProse := separator == ": " && isWord(value) && len(rest) > 1 && rest[0] == ' '
	return !isProse || strings.Contains(strings.ToLower(name), "pass")
}

// isWord reports whether text is letters only, with no capital after the first.
func isWord(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) || i > 0 && unicode.IsUpper(r) {
			return false
		}
	}
	return true
}

// looksRandom tells base64 from a CamelCase name or a path, which have few capitals and long words.
func looksRandom(text string) bool {
	var upper, lower, run, longWords int
	for _, r := range text {
		if unicode.IsLower(r) {
			lower++
			if run++; run == 4 {
				longWords++
			}
			continue
		}
		run = 0
		if unicode.IsUpper(r) {
			upper++
		}
	}
	return upper >= 9 && lower >= 6 && longWords <= 2
}
