package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A detector finds one sort of secret in running text.
type detector struct {
	// hints are lower-case; text without any of them is not searched.
	hints []string
	// pattern's only group is the secret.
	pattern *regexp.Regexp
	// confirm, if set, has the final say.
	confirm func(secret string) bool
}

var detectors = []detector{
	{
		hints:   []string{"private key"},
		pattern: regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z0-9 ]*-----|$))`),
	},
	{ // The user name goes too, since some services put the token there. A password may hold any character.
		hints:   []string{"@"},
		pattern: regexp.MustCompile(`://([^\s/:"]*:[^\s"]*|[^\s/:"?#]+)@`),
		confirm: func(secret string) bool { return secret != "git" },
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
			`[\w.:-]+/(?:[\w.-]+/)*?(?:incoming-?)?(?:web)?hooks?\w*/)([^\s"'<>\\]+)`),
	},
	{
		hints:   []string{"?"},
		pattern: regexp.MustCompile(`(?i)[?&](?:key|code|auth|sig|jwt|[\w-]*signature)=([^\s&"'<>\\]+)`),
	},
	{
		hints:   []string{"bearer ", "basic ", "token "},
		pattern: regexp.MustCompile(`\b(?:(?i:bearer|basic)|Token) +([\w+/=.~-]{8,})`),
		confirm: func(secret string) bool { return !isWord(strings.TrimSuffix(secret, ".")) },
	},
	{
		hints:   []string{"curl "},
		pattern: regexp.MustCompile(`\s(?:-u|--user)[ =]?["']?[^\s:]+:([^\s"']+)`),
	},
	{hints: []string{"mysql"}, pattern: regexp.MustCompile(`mysql\w* (?:.*? )?-p([^\s"]+)`)},
	{
		hints:   []string{"login ", "sshpass "},
		pattern: regexp.MustCompile(`(?:\blogin|sshpass) (?:[^\n;&|]*? )?-p ?("[^"]*"|'[^']*'|[^\s"']+)`),
	},
	{hints: []string{"sqlcmd ", "bcp "}, pattern: regexp.MustCompile(`\s-P ?("[^"]*"|'[^']*'|[^\s"']+)`)},
	{hints: []string{"net user "}, pattern: regexp.MustCompile(`(?i)net user +\S+ +("[^"]*"|[^\s/"]\S*)`)},
	{
		hints:   []string{"value="},
		pattern: regexp.MustCompile(`(?i)(?:key|name)=\\?["'][^"']*(?:password|pwd|secret|token|key)\\?["']\s+value=\\?["']([^"'\\]+)`),
	},
	{hints: []string{"redis-cli "}, pattern: regexp.MustCompile(`redis-cli (?:[^\n;&|]*? )?-a ("[^"]*"|'[^']*'|[^\s"']+)`)},
	{ // SQL and PowerShell put only a space before the value.
		hints:   []string{"password ", "identified ", "convertto-securestring "},
		pattern: regexp.MustCompile(`(?i)(?:\bpassword|identified (?:with \w+ )?by|convertto-securestring(?: -string)?) +\\?["']([^"'\\]+)`),
	},
	{ // So do the AWS CLI's settings and a log router's headers.
		hints:   []string{"aws_se", "api-key "},
		pattern: regexp.MustCompile(`(?i)(?:aws_secret_access_key|aws_session_token|\w-api-key) +([\w+/][\w+/=.-]{7,})`),
	},
	{
		hints:   []string{"</"},
		pattern: regexp.MustCompile(`(?i)<[\w:.-]*(?:password|passphrase|secret|token|(?:api|access|secret|private)[_-]?key)>([^<]+)</`),
	},
	{
		hints: strings.Fields("akia asia gh github_pat_ glpat- xox xapp- k_live_ k_test_ whsec_ sk- aiza eyj npm_ pypi- sg. hvs. hf_ dckr_ shp"),
		pattern: regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|` +
			`(?:xox[a-z]|xapp)-[\w-]{10,}|(?:[sr]k_(?:live|test)|whsec)_\w{10,}|sk-[\w-]{20,}|AIza[\w-]{30,}|` +
			`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:npm|hf|shp[a-z]{2})_[A-Za-z0-9]{30,}|(?:pypi-|dckr_pat_|hvs\.)[\w-]{24,}|` +
			`SG\.[\w-]{16,}\.[\w-]{16,})`),
	},
}

// awsSecretKey has no prefix to know it by, only its length and its randomness.
var awsSecretKey = detector{
	pattern: regexp.MustCompile(`(?:^|[\s"'=,])([A-Za-z0-9/+]{40})(?:$|[\s"',;])`),
	confirm: looksRandom,
}

// Text masks the secrets that can be recognised in free text, such as an error's reason or a physical id.
// Those include every value in a URL's query.
func Text(s string) string {
	if s = patterns(s); strings.Contains(s, "://") {
		s = urlQuery.ReplaceAllStringFunc(s, maskQuery)
	}
	return s
}

var (
	urlQuery   = regexp.MustCompile(`://[^\s"'<>\\?;#]*[?;#][^\s"'<>\\]+`)
	queryValue = regexp.MustCompile(`([?;#&](?:[\w.-]+=)?)[^;#&]*`)
)

func maskQuery(url string) string {
	return queryValue.ReplaceAllStringFunc(url, func(part string) string {
		if name := queryValue.FindStringSubmatch(part)[1]; name != part {
			return name + Placeholder
		}
		return part
	})
}

var base64Run = regexp.MustCompile(`([\w+/-]{16,}={0,2})`)

// patterns masks what has the form or the name of a secret, also inside base64.
func patterns(s string) string {
	if len(s) >= 16 {
		s = base64Run.ReplaceAllStringFunc(s, func(run string) string {
			if text := decodedText(run); patterns(text) != text {
				return Placeholder
			}
			return run
		})
	}
	lower := strings.ToLower(s)
	for _, d := range detectors {
		if slices.ContainsFunc(d.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			s = d.mask(s)
		}
	}
	if len(s) >= 40 {
		s = awsSecretKey.mask(s)
	}
	return maskAssignments(maskYAML(s))
}

func (d detector) mask(text string) string {
	var out strings.Builder
	for {
		match := d.pattern.FindStringSubmatchIndex(text)
		if match == nil {
			return out.String() + text
		}
		start, end := match[2], match[3]
		if d.confirm == nil || d.confirm(text[start:end]) {
			out.WriteString(text[:start] + Placeholder)
		} else {
			out.WriteString(text[:end])
		}
		text = text[end:]
	}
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
