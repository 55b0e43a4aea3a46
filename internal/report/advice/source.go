package advice

import (
	"cmp"
	"strings"

	"driftsweep/internal/drift"
)

// inSource rewords the step that accepts a finding for a resource that nobody wrote as a template.
func inSource(f drift.Finding, step drift.Step, inCDK func(drift.Finding) string) drift.Step {
	switch {
	case step.Action != Accept:
	case f.ConstructPath != "" && inCDK != nil:
		step.Text = "In the CDK app, " + inCDK(f) + " Then check with cdk diff, and " + strings.Replace(Deploy(f), "deploy", "cdk deploy", 1) + "."
	case f.SAMResource != "":
		step.Text = "SAM generates " + f.LogicalID + " from " + f.SAMResource + ", so change the properties of that until the transform gives this: " + step.Text
	}
	return step
}

// PropertiesInCDK says how a construct comes to have the live values.
func PropertiesInCDK(f drift.Finding) string {
	text := "give the construct " + f.Construct() + " the props that " + edits(f) + "."
	if len(f.Differences) == 0 {
		return text
	}
	d := f.Differences[0]
	// An override's path has dots between its parts.
	path := strings.ReplaceAll(strings.TrimPrefix(d.Path, "/"), "/", ".")
	if strings.ContainsAny(d.Path, `.~'\`) || !Usable(path) {
		return text
	}
	call := "addPropertyOverride('" + path + "', value)"
	if d.Type == drift.Remove {
		call = "addPropertyDeletionOverride('" + path + "')"
	}
	return text + " Where it has no such prop, call " + call + " on its node.defaultChild."
}

// DeletedInCDK says how to let a deleted resource go.
func DeletedInCDK(f drift.Finding) string {
	return "remove the construct " + cmp.Or(f.Construct(), f.LogicalID) + " and what refers to it."
}
