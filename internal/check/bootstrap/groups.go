package bootstrap

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
)

// userDataAt says, for each type that sets hosts up, where its user data is.
var userDataAt = map[string][]string{
	instanceType:                            {"Properties", "UserData"},
	"AWS::AutoScaling::LaunchConfiguration": {"Properties", "UserData"},
	"AWS::EC2::LaunchTemplate":              {"Properties", "LaunchTemplateData", "UserData"},
}

// launch works out what replaces the hosts of a launch template or launch configuration. It reports false if
// nothing launches any. A change to metadata alone makes no new version, and so starts no rolling update.
func (h *host) launch(e check.Env, t template.Template, evaluator *template.Evaluator, id string, physicalIDs map[string]string) bool {
	launches := []string{evaluator.Resolve(t.Get("Resources", id)).Get("Properties").Canonical()}
	var users []string
	h.Rolls = true
	for userID, user := range t.Get("Resources").All() {
		if physicalIDs[userID] == "" || !refersTo(user.Get("Properties"), id) {
			continue
		}
		users = append(users, physicalIDs[userID])
		if user.Get("Type").Value() == "AWS::AutoScaling::AutoScalingGroup" {
			group := evaluator.Resolve(user)
			h.Rolls = h.Rolls && rolls(group)
			launches = append(launches, group.Get("Properties", "VPCZoneIdentifier").Canonical())
		}
	}
	// A group in another stack is reached through an output, and is taken to follow new versions.
	h.Launch, h.Users = e.Masker.Hash(launches...), strings.Join(users, ",")
	return len(users) > 0 || refersTo(t.Get("Outputs"), id)
}

func rolls(group *template.Node) bool {
	policy := group.Get("UpdatePolicy")
	replaces := policy.Get("AutoScalingRollingUpdate") != nil || policy.Get("AutoScalingReplacingUpdate", "WillReplace").True()
	pinned := slices.ContainsFunc([]*template.Node{
		group.Get("Properties", "LaunchTemplate", "Version"),
		group.Get("Properties", "MixedInstancesPolicy", "LaunchTemplate", "LaunchTemplateSpecification", "Version"),
	}, func(version *template.Node) bool { return version.Is(template.Scalar) })
	return replaces && !pinned
}

func refersTo(value *template.Node, id string) bool {
	text := value.Canonical()
	return slices.ContainsFunc([]string{`{"Ref":"` + id + `"}`, `{"Fn::GetAtt":["` + id + `",`, "${" + id + "}", "${" + id + "."},
		func(form string) bool { return strings.Contains(text, form) })
}
