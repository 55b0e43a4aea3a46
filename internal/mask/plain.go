package mask

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"

	"driftsweep/internal/cfn/property"
)

var (
	// proseWords end the names of settings that hold a phrase, for people or in a grammar of AWS's.
	proseWords = property.SetOf(`description comment name names title subject label cause reason expression schedule
		prefix suffix format timezone namespace status next at default cpu memory owner recurrence timestamp version`)
	// identifierWords end the names of settings that look random and are public.
	identifierWords = property.SetOf(`id ids arn arns identifier name names version sha256 hash digest checksum etag
		thumbprint fingerprint list reference`)

	// syntax is the punctuation of a program or of its options, and user:password@host.
	syntax       = regexp.MustCompile("[\\s\"'`=;&|<>(){}\\\\]|:[^/]*@")
	substitution = regexp.MustCompile(`\$?\{[\w:.+-]+\}|\{\{resolve:[^{}\s]+\}\}|@sha256:|==?$`)
	wholeURL     = regexp.MustCompile(`^[A-Za-z][\w+.:-]*://[^\s"'<>]+$`)
	// pastedCommand is a flag with its value, or a pipe with no space around it.
	pastedCommand = regexp.MustCompile(`\s--?[A-Za-z][\w-]*[ =]\S|\S\|\S`)
	hexKey        = regexp.MustCompile(`^[0-9a-fA-F]{32,}$`)
)

// plainSetting shows a single word, number, name or address, and a phrase where the setting's name promises one.
func plainSetting(path property.Path, text string) string {
	name := ""
	if words := property.Words(settingName(path)); len(words) > 0 {
		name = words[len(words)-1]
	}
	switch {
	case wholeARN.MatchString(text):
		return Text(text)
	case !proseWords[name] && !wholeURL.MatchString(text) && syntax.MatchString(substitution.ReplaceAllString(text, "")):
		return Placeholder
	case (name == "description" || name == "comment") && pastedCommand.MatchString(text):
		return Placeholder
	case identifierWords[name]:
		return Text(text)
	case hexKey.MatchString(text):
		return Placeholder
	}
	return blobs.mask(Text(text))
}

// settingName looks past a template's functions.
func settingName(path property.Path) string {
	for strings.HasPrefix(path.Name(), "Fn::") {
		path = path.Parent()
	}
	return path.Name()
}

// blobs are encoded text, and runs of random characters.
var blobs = detector{
	pattern: base64Run,
	confirm: func(run string) bool {
		return decodedText(run) != "" || len(run) >= 28 && isNoise(run) && !generatedName.MatchString(run)
	},
}

// decodedText returns the text that base64 holds, or "" if it holds none.
func decodedText(run string) string {
	data, err := base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(run))
	text := string(data)
	if err != nil || strings.ContainsFunc(text, func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return ""
	}
	return text
}

var (
	urlAlphabet = strings.NewReplacer("-", "+", "_", "/", "=", "")
	// generatedName is STACK-LOGICALID-RANDOM, as CloudFormation names a resource.
	generatedName = regexp.MustCompile(`[A-Za-z\d]-[A-Za-z][A-Za-z\d]+-[A-Za-z\d]{12,13}$`)
	nameWord      = regexp.MustCompile(`[A-Z][a-z]{2,}|[a-z]{4,}`)
)

// isNoise tells random characters from a name, which is mostly words or lacks one of the two cases.
func isNoise(run string) bool {
	var upper, lower int
	for _, r := range run {
		if unicode.IsUpper(r) {
			upper++
		} else if unicode.IsLower(r) {
			lower++
		}
	}
	outsideWords := len(nameWord.ReplaceAllString(run, ""))
	return min(upper, lower) > len(run)/6 && outsideWords > len(run)*9/20
}
