package access

import (
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// permissionConditions pairs the properties of a permission with the conditions that Lambda writes for them.
var permissionConditions = []struct{ property, option, operator, key string }{
	{"SourceArn", "--source-arn", "ArnLike", "AWS:SourceArn"},
	{"SourceAccount", "--source-account", "StringEquals", "AWS:SourceAccount"},
	{"PrincipalOrgID", "--principal-org-id", "StringEquals", "aws:PrincipalOrgID"},
	{"EventSourceToken", "--event-source-token", "StringEquals", "lambda:EventSourceToken"},
	{"FunctionUrlAuthType", "--function-url-auth-type", "StringEquals", "lambda:FunctionUrlAuthType"},
	{"InvokedViaFunctionUrl", "--invoked-via-function-url", "Bool", "lambda:InvokedViaFunctionUrl"},
}

// permission declares the statement that AddPermission makes of the resource's properties.
func (d *declaration) permission() {
	id := d.resource.PhysicalID
	statement := map[string]any{
		"Sid": id[strings.LastIndex(id, "|")+1:], "Effect": "Allow", "Action": d.text(d.get("Action")), "Principal": d.text(d.get("Principal")),
	}
	condition := map[string]any{}
	for _, c := range permissionConditions {
		if value := d.text(d.get(c.property)); value != "" && (c.operator != "Bool" || !strings.EqualFold(value, "false")) {
			tests, _ := condition[c.operator].(map[string]any)
			if tests == nil {
				tests = map[string]any{}
			}
			tests[c.key], condition[c.operator] = value, tests
		}
	}
	if len(condition) > 0 {
		statement["Condition"] = condition
	}
	g := Grant{Slot: permissions}
	d.put(&g, statement, false)
	d.addToFunction(d.text(d.get("FunctionName")), g)
}

func (d *declaration) functionPolicy() {
	d.addToFunction(d.text(d.get("ResourceArn")), d.document(permissions, "", d.get("PolicyDocument")))
}

func (d *declaration) functionURL() {
	name := d.text(d.get("TargetFunctionArn"))
	if qualifier := d.text(d.get("Qualifier")); qualifier != "" && !strings.Contains(functionID(name), ":") {
		name += ":" + qualifier
	}
	g := Grant{Slot: url}
	d.put(&g, urlValue(d.text(d.get("AuthType"))), false)
	d.addToFunction(name, g)
}

func urlValue(authType string) any { return map[string]any{"AuthType": authType} }

func (d *declaration) addToFunction(name string, g Grant) {
	switch arn, isARN := drift.ParseARN(name); {
	case name == "":
	case hasBlank(name) && !strings.Contains(name, ":function:"):
		d.add(drift.Holder{Type: function, ID: unknown}, g)
	case isARN && (!fills(arn.Account, d.env.Account) || !fills(arn.Region, d.env.Region)):
		d.resource.Doubt = "its function is in another account or Region"
	default:
		d.add(drift.Holder{Type: function, ID: functionID(name)}, g)
	}
}

// conditionValue finds a condition's value whatever the case of its key.
func conditionValue(statement any, operator, key string) string {
	tests, _ := property.At(statement, "Condition", operator).(map[string]any)
	for name, value := range tests {
		if strings.EqualFold(name, key) {
			return property.TextAt(value)
		}
	}
	return ""
}
