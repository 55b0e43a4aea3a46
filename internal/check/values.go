package check

import (
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Hidden recognises what CloudFormation shows for a NoEcho value. One asterisk is an ordinary wildcard.
func Hidden(value string) bool { return len(value) >= 4 && strings.Trim(value, "*") == "" }

// ReadsEntry reports whether a template parameter takes its value from Parameter Store.
func ReadsEntry(declaration *template.Node) bool {
	return strings.HasPrefix(declaration.Get("Type").Value(), "AWS::SSM::Parameter::Value<")
}

// HashValue hashes a parameter's value. Spaces around commas are dropped, as they are from a list.
func (e Env) HashValue(value string) string {
	return e.Masker.Hash("value", template.ASCII(template.TrimItems(value)))
}

// SafeKey masks a secret in a map's key, and keeps two masked keys apart.
func (e Env) SafeKey(key string) string {
	if shown := mask.Text(key); shown != key {
		return shown + "#" + e.Masker.Hash(key)
	}
	return key
}

// PathOf joins steps for people to read, so a file's path among them stays as it is written.
func PathOf(steps ...string) string {
	var path strings.Builder
	for _, step := range steps {
		path.WriteString("/" + strings.TrimPrefix(step, "/"))
	}
	return path.String()
}

// DifferenceType names a difference by which of its sides are present.
func DifferenceType(expected, actual bool) string {
	switch {
	case !expected:
		return drift.Add
	case !actual:
		return drift.Remove
	}
	return drift.NotEqual
}

// Fingerprints lists those of some differences.
func Fingerprints(differences []drift.Difference) []string {
	prints := make([]string, len(differences))
	for i, d := range differences {
		prints[i] = d.Fingerprint
	}
	return prints
}

// NothingToCheck reports whether a type has no live settings of its own. A nested stack is checked as a stack.
func NothingToCheck(resourceType string) bool {
	switch resourceType {
	case "AWS::CDK::Metadata", "AWS::CloudFormation::WaitCondition", "AWS::CloudFormation::WaitConditionHandle", "AWS::CloudFormation::Stack":
		return true
	}
	return false
}
