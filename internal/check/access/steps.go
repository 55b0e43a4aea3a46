package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

func nextSteps(f drift.Finding) []drift.Step {
	commands, complete := undo(&f)
	text := "With credentials for account " + f.Account + ", undo the change" + using(commands) + ". Deploying the same template does not."
	if len(f.Policies) > 0 && len(commands) > 0 {
		text += " A policy is written back whole, so an edit made since this sweep would be lost."
	}
	if slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Holder.Type == cloud.ManagedPolicy }) {
		text += " If the policy has five versions, delete an old one first."
	}
	if !complete {
		text += " Where a value is masked, unknown or too long to keep there is no command, so make that edit by hand."
	}
	return []drift.Step{advice.Step(advice.Revert, text, commands...), advice.Step(advice.Accept, acceptance(&f))}
}

// using names the first command, for the messages that leave the commands out.
func using(commands []advice.Command) string {
	if len(commands) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(string(commands[0]), " --")
	if len(commands) > 1 {
		return ", starting with " + name
	}
	return " with " + name
}

// acceptance gives the template text that would declare what is live. It is JSON, which a YAML template accepts too.
func acceptance(f *drift.Finding) string {
	const listed = 3
	var edits []string
	for _, d := range f.Differences[:min(len(f.Differences), listed)] {
		if text := templateEdit(f, editOf(d)); !slices.Contains(edits, text) {
			edits = append(edits, text)
		}
	}
	if more := len(f.Differences) - listed; more > 0 {
		edits = append(edits, fmt.Sprintf("match %d more", more))
	}
	return "To keep it, " + strings.Join(edits, "; ") + "; then " + advice.Deploy(*f) + "." + takeOver(f)
}

// takeOver warns of the grants that CloudFormation refuses to create while they exist.
func takeOver(f *drift.Finding) string {
	for _, d := range f.Differences {
		e := editOf(d)
		if e.Type == drift.Add && (e.at.slot == url || e.at.slot == permissions || e.at.slot == ingress || e.at.slot == egress || f.ResourceType == bucket) {
			return " Undo the change just before that, since CloudFormation does not take over what is already there."
		}
	}
	return ""
}

func templateEdit(f *drift.Finding, e edit) string {
	_, onHolder := (Resource{Type: f.ResourceType}).holder()
	list, value := f.LogicalID+"'s "+e.at.slot, literal(e.Difference, e.actual)
	switch {
	case e.whole && !onHolder:
		return "take " + noun(e.Holder.Type) + " " + e.Holder.ID + " out of " + f.LogicalID + ", or remove that resource"
	case e.whole && e.Type == drift.Remove:
		return "remove " + e.at.name + " from " + list
	case e.whole:
		document := map[string]any{"Version": policyVersion, "Statement": e.actual}
		return "add to " + list + ": " + literal(e.Difference, map[string]any{"PolicyName": e.at.name, "PolicyDocument": document})
	case e.Type == drift.Add && newResource(f, e) != nil:
		return "add this resource: " + literal(e.Difference, newResource(f, e))
	case e.Type == drift.Add && e.at.slot == keyPolicy:
		return "set " + list + " to " + literal(e.Difference, property.Decode(f.Policies[policyKey(e.Difference)]))
	case e.at.slot == inline && onHolder:
		list = "the statements of " + f.LogicalID + "'s policy " + e.at.name
	case isDocument(e.at.slot):
		list = "the statements of " + f.LogicalID
	case e.at.slot == records && f.ResourceType == "AWS::Route53::RecordSetGroup":
		list = f.LogicalID + "'s RecordSets"
	case e.at.slot == attached && f.ResourceType == cloud.ManagedPolicy, e.at.slot == groups && !onHolder:
		return "take " + noun(e.Holder.Type) + " " + e.Holder.ID + " out of " + f.LogicalID
	case !onHolder && e.Type == drift.Remove:
		return "remove the resource " + f.LogicalID
	case !onHolder:
		if properties, ok := permissionOf(e.actual); ok {
			value = literal(e.Difference, properties)
		}
		return "give " + f.LogicalID + " these properties: " + value
	}
	switch {
	case e.Type == drift.Remove:
		return "remove from " + list + ": " + literal(e.Difference, e.expected)
	case holdsOne(e.at.slot) && onHolder:
		return "set " + list + " to " + value
	case e.Type == drift.Add:
		return "add to " + list + ": " + value
	}
	return "in " + list + ", replace " + literal(e.Difference, e.expected) + " with " + value
}

// newResource gives the resource that declares an addition, where the holder has no property for it.
func newResource(f *drift.Finding, e edit) any {
	self := map[string]any{"Ref": f.LogicalID}
	resource := func(resourceType string, properties map[string]any) any {
		return map[string]any{"Type": resourceType, "Properties": properties}
	}
	document := property.Decode(f.Policies[policyKey(e.Difference)])
	switch {
	case f.ResourceType == bucket:
		return resource("AWS::S3::BucketPolicy", map[string]any{"Bucket": self, policy: document})
	case f.ResourceType == queue:
		return resource("AWS::SQS::QueuePolicy", map[string]any{"Queues": []any{self}, policy: document})
	case f.ResourceType == topic:
		return resource("AWS::SNS::TopicPolicy", map[string]any{"Topics": []any{self}, policy: document})
	case e.at.slot == members:
		return resource("AWS::IAM::UserToGroupAddition", map[string]any{"GroupName": self, "Users": []any{e.actual}})
	case e.at.slot == url:
		return resource("AWS::Lambda::Url", map[string]any{"TargetFunctionArn": self, "AuthType": property.At(e.actual, "AuthType")})
	case e.at.slot == permissions:
		properties, ok := permissionOf(e.actual)
		if !ok {
			return resource("AWS::Lambda::Permission", nil)
		}
		properties = maps.Clone(properties)
		properties["FunctionName"] = self
		return resource("AWS::Lambda::Permission", properties)
	}
	return nil
}

func literal(d drift.Difference, value any) string {
	const longest = 1500
	text := property.Encode(value)
	if d.Cut || len(text) > longest || strings.Contains(text, `"Properties":null`) {
		return "(the live value)"
	}
	return strings.ReplaceAll(text, changedMark, "")
}

func sentences(parts ...string) string { return strings.TrimSpace(strings.Join(parts, " ")) }
