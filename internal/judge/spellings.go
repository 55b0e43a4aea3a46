package judge

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"driftsweep/internal/drift"
)

// alike makes a comparison from a function that gives a value's usual spelling.
func alike(usual func(string) string) func(*subject, string, string) bool {
	return func(_ *subject, expected, actual string) bool { return usual(expected) == usual(actual) }
}

// dnsName also undoes Route 53's octal escape for a wildcard.
func dnsName(name string) string {
	return withoutFinal(".", strings.ReplaceAll(lowerASCII(name), `\052`, "*"))
}

func withoutFinalSlash(text string) string { return withoutFinal("/", text) }

// withoutFinal leaves a lone suffix alone: the root is not the same as nothing.
func withoutFinal(suffix, text string) string {
	if text == suffix {
		return text
	}
	return strings.TrimSuffix(text, suffix)
}

func logGroupARN(text string) string {
	arn, _ := drift.ParseARN(text)
	if arn.Service != "logs" || !strings.HasPrefix(arn.Resource, "log-group:") || arn.Resource == "log-group:*" {
		return text
	}
	return strings.TrimSuffix(text, ":*")
}

func unixLines(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

func unescapedSlash(text string) string { return strings.ReplaceAll(text, "~1", "/") }

func hostedZoneID(text string) string { return strings.TrimPrefix(text, "/hostedzone/") }

func booleanCase(text string) string {
	if isBoolean(text) {
		return lowerASCII(text)
	}
	return text
}

// switchPosition reads a database parameter that is on or off.
func switchPosition(text string) string {
	switch lowerASCII(text) {
	case "on", "true", "1":
		return "1"
	case "off", "false", "0":
		return "0"
	}
	return text
}

var protocolNames = map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6", "all": "-1"}

func protocolName(text string) string {
	if name, ok := protocolNames[lowerASCII(text)]; ok {
		return name
	}
	return lowerASCII(text)
}

// addressRange clears the host bits and shortens IPv6, as EC2 does.
func addressRange(text string) string {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked().String()
	}
	return text
}

var (
	rateExpression = regexp.MustCompile(`^rate\(([1-9]\d{0,8}) (minute|hour|day)s?\)$`)
	minutesIn      = map[string]int64{"minute": 1, "hour": 60, "day": 24 * 60}
)

func rateInMinutes(text string) string {
	match := rateExpression.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	count, _ := strconv.ParseInt(match[1], 10, 64)
	return "rate(" + strconv.FormatInt(count*minutesIn[match[2]], 10) + " minutes)"
}

var taskSize = regexp.MustCompile(`^(\d{0,4}\.?\d{1,3}) ?(?i:vcpu|gb)$`)

// taskUnits converts vCPUs and gigabytes as ECS does: each is 1,024 of its own units.
func taskUnits(text string) string {
	match := taskSize.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	return strconv.FormatFloat(size*1024, 'f', -1, 64)
}

// withinVersion holds in one direction only: 13 allows 13.3, but 13.3 does not allow 13, nor 1 allow 13.
func withinVersion(_ *subject, expected, actual string) bool {
	declared := strings.TrimSuffix(expected, ".x")
	rest, ok := strings.CutPrefix(actual, declared+".")
	return ok && declared != "" && rest != ""
}

func sameAccount(s *subject, expected, actual string) bool {
	return s.rootAccount(expected) == s.rootAccount(actual)
}
