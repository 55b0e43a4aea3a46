package access

import (
	"cmp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/advice"
)

// edit is a finding's difference, read back.
type edit struct {
	drift.Difference
	at place
	// whole means a whole inline policy.
	whole            bool
	expected, actual any
}

func editOf(d drift.Difference) edit {
	path := append(property.SplitPath(d.Path), "", "")
	e := edit{Difference: d, at: place{slot: path[0]}, expected: property.Decode(d.Expected), actual: property.Decode(d.Actual)}
	if e.at.slot == inline {
		e.at.name, e.whole = path[1], path[2] == ""
	}
	return e
}

// undo gives the commands that take back the finding's differences and no others, so what a rule
// has accepted stays. complete is false if some need a value that is masked or unknown.
func undo(f *drift.Finding) (commands []advice.Command, complete bool) {
	var grants, revokes []advice.Command
	complete = true
	rewritten := map[string]bool{}
	for _, d := range f.Differences {
		e := editOf(d)
		var these []advice.Command
		switch {
		case isDocument(e.at.slot) && rewritten[policyKey(d)]:
			continue
		case isDocument(e.at.slot):
			rewritten[policyKey(d)], these = true, []advice.Command{undoInPolicy(f, e)}
		default:
			these = undoValue(f, e)
		}
		switch {
		case slices.ContainsFunc(these, func(c advice.Command) bool { return c == "" || strings.Contains(string(c), unknownText) }):
			complete = false
		case d.Type == drift.Remove:
			grants = append(grants, these...)
		default:
			revokes = append(revokes, these...)
		}
	}
	// Taking away comes first: it is the urgent part, and makes room under the limits.
	return append(revokes, grants...), complete
}

// iam starts a command such as "attach-%-policy" on a role, user or group.
func iam(verb string, h drift.Holder) advice.Command {
	return advice.Command("aws iam "+strings.Replace(verb, "%", noun(h.Type), 1)).Option("--"+noun(h.Type)+"-name", h.ID)
}

// undoValue takes away the actual value and puts back the expected one.
func undoValue(f *drift.Finding, e edit) []advice.Command {
	var take, put advice.Command
	switch h := e.Holder; e.at.slot {
	case attached:
		take, put = iam("detach-%-policy", h).Option("--policy-arn", e.Actual), iam("attach-%-policy", h).Option("--policy-arn", e.Expected)
	case boundary:
		take, put = iam("delete-%-permissions-boundary", h), iam("put-%-permissions-boundary", h).Option("--permissions-boundary", e.Expected)
	case groups:
		take, put = iam("remove-user-from-group", h).Option("--group-name", e.Actual), iam("add-user-to-group", h).Option("--group-name", e.Expected)
	case members:
		take = iam("remove-user-from-group", h).Option("--user-name", e.Actual)
	case ingress, egress:
		take, put = ruleCommand("revoke", e, e.actual).In(f.Region), ruleCommand("authorize", e, e.expected).In(f.Region)
	case permissions:
		take = lambda("remove-permission", h).Option("--statement-id", property.TextAt(e.actual, "Sid")).In(f.Region)
		put = addPermission(h, e.expected).In(f.Region)
	case url:
		verb := map[bool]string{true: "create", false: "update"}[e.actual == nil]
		take = lambda("delete-function-url-config", h).In(f.Region)
		put = lambda(verb+"-function-url-config", h).Option("--auth-type", property.TextAt(e.expected, "AuthType")).In(f.Region)
	case records:
		put = upsertRecord(h, e.expected)
	}
	switch {
	case e.Type == drift.Add:
		return []advice.Command{take}
	case e.Type == drift.Remove || holdsOne(e.at.slot):
		return []advice.Command{put}
	}
	return []advice.Command{take, put}
}

func ruleCommand(verb string, e edit, rule any) advice.Command {
	text := func(name string) string { return property.TextAt(rule, name) }
	permission, peer, word := map[string]any{"IpProtocol": text("IpProtocol")}, map[string]any{}, peerWord(e.at.slot)
	for _, port := range []string{"FromPort", "ToPort"} {
		if text(port) != "" {
			permission[port] = number(text(port))
		}
	}
	for _, form := range []struct{ property, list, member string }{
		{"CidrIp", "IpRanges", "CidrIp"}, {"CidrIpv6", "Ipv6Ranges", "CidrIpv6"}, {word + "PrefixListId", "PrefixListIds", "PrefixListId"},
		{word + "SecurityGroupId", "UserIdGroupPairs", "GroupId"}, {word + "SecurityGroupOwnerId", "UserIdGroupPairs", "UserId"},
	} {
		if value := text(form.property); value != "" {
			peer[form.member], permission[form.list] = value, []any{peer}
		}
	}
	if len(peer) == 0 {
		return ""
	}
	if verb == "authorize" && text("Description") != "" {
		peer["Description"] = text("Description")
	}
	direction := strings.ToLower(strings.TrimPrefix(e.at.slot, "SecurityGroup"))
	return advice.Command("aws ec2 "+verb+"-security-group-"+direction).Option("--group-id", e.Holder.ID).
		Option("--ip-permissions", property.Encode([]any{permission}))
}

// number gives back its type to a scalar that the CLI wants as a number.
func number(text string) any {
	if list, ok := property.Parse("[" + text + "]"); ok {
		return property.At(list, "0")
	}
	return text
}

func lambda(verb string, h drift.Holder) advice.Command {
	name, qualifier, qualified := strings.Cut(h.ID, ":")
	c := advice.Command("aws lambda "+verb).Option("--function-name", name)
	if qualified {
		c = c.Option("--qualifier", qualifier)
	}
	return c
}

// principalOf gives a statement's one principal, or "" if it has several.
func principalOf(statement any) string {
	return cmp.Or(property.TextAt(statement, "Principal"), property.TextAt(statement, "Principal", "Service"), property.TextAt(statement, "Principal", "AWS"))
}

// permissionOf gives the properties of the AWS::Lambda::Permission that makes a statement, if one can.
func permissionOf(statement any) (properties map[string]any, ok bool) {
	properties = map[string]any{"Action": property.TextAt(statement, "Action"), "Principal": principalOf(statement)}
	tests := 0
	property.Leaves(property.At(statement, "Condition"), func(string) { tests++ })
	for _, c := range permissionConditions {
		if value := conditionValue(statement, c.operator, c.key); value != "" {
			properties[c.property] = value
		}
	}
	return properties, property.TextAt(statement, "Effect") == "Allow" && len(properties) == 2+tests && properties["Action"] != "" && properties["Principal"] != ""
}

func addPermission(h drift.Holder, statement any) advice.Command {
	properties, ok := permissionOf(statement)
	if !ok {
		return ""
	}
	c := lambda("add-permission", h).Option("--statement-id", property.TextAt(statement, "Sid")).
		Option("--action", property.TextAt(properties, "Action")).Option("--principal", foldAccount(principalOf(statement)))
	for _, condition := range permissionConditions {
		switch value := property.TextAt(properties, condition.property); {
		case value == "":
		case condition.operator == "Bool":
			c = c.Words(condition.option)
		default:
			c = c.Option(condition.option, value)
		}
	}
	return c
}

var typedInRecords = property.SetOf("TTL Weight Bias EvaluateTargetHealth MultiValueAnswer")

func upsertRecord(h drift.Holder, record any) advice.Command {
	set := mapLeaves(record, "", func(name string, leaf any) any {
		switch {
		case typedInRecords[name]:
			return number(property.TextAt(leaf))
		case name == "ResourceRecords":
			return map[string]any{"Value": leaf}
		}
		return leaf
	})
	batch := map[string]any{"Changes": []any{map[string]any{"Action": "UPSERT", "ResourceRecordSet": set}}}
	return advice.Command("aws route53 change-resource-record-sets").Option("--hosted-zone-id", h.ID).Option("--change-batch", property.Encode(batch))
}

// undoInPolicy rewrites a policy with all of the finding's differences in it taken back.
func undoInPolicy(f *drift.Finding, e edit) advice.Command {
	document, _ := property.Decode(f.Policies[policyKey(e.Difference)]).(map[string]any)
	switch {
	case e.whole && e.Type == drift.Add:
		return writePolicy(f, e, "")
	case e.whole && document != nil:
		return writePolicy(f, e, property.Encode(document))
	case document == nil:
		document = map[string]any{"Version": policyVersion}
	}
	statements := asList(document["Statement"])
	for _, d := range f.Differences {
		if policyKey(d) != policyKey(e.Difference) {
			continue
		}
		actual := strings.ReplaceAll(d.Actual, mask.Placeholder+changedMark, mask.Placeholder)
		at := slices.IndexFunc(statements, func(statement any) bool { return encode(statement) == actual })
		switch {
		case d.Cut || at < 0 && d.Type != drift.Remove:
			return ""
		case d.Type == drift.Add:
			statements = slices.Delete(statements, at, at+1)
		case d.Type == drift.Remove:
			statements = append(statements, property.Decode(d.Expected))
		default:
			statements[at] = property.Decode(d.Expected)
		}
	}
	if len(statements) == 0 && (e.Holder.Type == key || e.Holder.Type == topic) {
		statements = []any{defaultStatement(f.Place, e.Holder)}
	}
	if document["Statement"] = statements; len(statements) == 0 {
		return writePolicy(f, e, "")
	}
	return writePolicy(f, e, property.Encode(document))
}

// writePolicy replaces a policy or, given "", deletes it.
func writePolicy(f *drift.Finding, e edit, document string) advice.Command {
	switch h := e.Holder; {
	case h.Type == bucket && document == "":
		return advice.Command("aws s3api delete-bucket-policy").Option("--bucket", h.ID).In(f.Region)
	case h.Type == bucket:
		return advice.Command("aws s3api put-bucket-policy").Option("--bucket", h.ID).Option("--policy", document).In(f.Region)
	case h.Type == queue:
		attributes := property.Encode(map[string]any{"Policy": document})
		return advice.Command("aws sqs set-queue-attributes").Option("--queue-url", h.ID).Option("--attributes", attributes).In(f.Region)
	case h.Type == topic:
		return advice.Command("aws sns set-topic-attributes").Option("--topic-arn", h.ID).Words("--attribute-name Policy").
			Option("--attribute-value", document).In(f.Region)
	case h.Type == key:
		return advice.Command("aws kms put-key-policy").Option("--key-id", h.ID).Words("--policy-name default").Option("--policy", document).In(f.Region)
	case h.Type == cloud.ManagedPolicy:
		return advice.Command("aws iam create-policy-version").Option("--policy-arn", h.ID).Option("--policy-document", document).Words("--set-as-default")
	case document == "":
		return iam("delete-%-policy", h).Option("--policy-name", e.at.name)
	default:
		return iam("put-%-policy", h).Option("--policy-name", e.at.name).Option("--policy-document", document)
	}
}
