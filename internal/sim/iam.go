package sim

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// identity is a role, user, group or managed policy.
type identity struct {
	kind, name         string
	attached, groups   []string
	inline             []inlineXML
	boundary, document string
}

type inlineXML struct{ PolicyName, PolicyDocument string }

// encoded is a policy as IAM returns it.
func encoded(document any) string {
	return strings.ReplaceAll(url.QueryEscape(textOf(document)), "+", "%20")
}

func (g *grants) identity(kind, name string) *identity {
	for _, i := range g.identities {
		if i.kind == kind && strings.EqualFold(i.name, name) {
			return i
		}
	}
	return nil
}

func (i *identity) put(name string, document any) {
	i.inline = append(slices.DeleteFunc(i.inline, func(p inlineXML) bool { return p.PolicyName == name }), inlineXML{name, encoded(document)})
}

func (g *grants) createIdentity(m made) {
	kind := strings.TrimPrefix(m.Type, "AWS::IAM::")
	if !slices.Contains([]string{"Role", "User", "Group", "ManagedPolicy"}, kind) {
		return
	}
	i := &identity{kind: kind, name: m.PhysicalID, attached: m.texts("ManagedPolicyArns"), boundary: m.text("PermissionsBoundary")}
	switch kind {
	case "User":
		i.groups = m.texts("Groups")
	case "ManagedPolicy":
		i.document = encoded(documentOr(m.properties["PolicyDocument"], `{"Statement":[]}`))
	}
	for _, p := range listOf(m.properties["Policies"]) {
		i.put(textOf(fieldOf(p, "PolicyName")), fieldOf(p, "PolicyDocument"))
	}
	g.identities = append(g.identities, i)
}

func (g *grants) grantToIdentity(m made) {
	for _, kind := range []string{"Role", "User", "Group"} {
		for _, name := range m.texts(kind+"s", kind+"Name") {
			switch i := g.identity(kind, name); {
			case i == nil:
			case m.Type == "AWS::IAM::ManagedPolicy":
				i.attached = append(i.attached, m.PhysicalID)
			case m.Type == "AWS::IAM::Policy" || m.Type == "AWS::IAM::"+kind+"Policy":
				i.put(m.text("PolicyName"), m.properties["PolicyDocument"])
			case m.Type == "AWS::IAM::UserToGroupAddition" && kind == "User":
				i.groups = append(i.groups, m.text("GroupName"))
			}
		}
	}
}

type attachedXML struct{ PolicyArn string }

type versionXML struct {
	Document         string
	ID               string `xml:"VersionId"`
	IsDefaultVersion bool
}

// identityXML has the members of every sort of identity, of which each fills its own.
type identityXML struct {
	RoleName, UserName, GroupName, Arn string                                   `xml:",omitempty"`
	DefaultVersion                     string                                   `xml:"DefaultVersionId,omitempty"`
	PermissionsBoundary                *struct{ PermissionsBoundaryArn string } `xml:",omitempty"`
	Attached                           []attachedXML                            `xml:"AttachedManagedPolicies>member"`
	RolePolicies                       []inlineXML                              `xml:"RolePolicyList>member"`
	UserPolicies                       []inlineXML                              `xml:"UserPolicyList>member"`
	GroupPolicies                      []inlineXML                              `xml:"GroupPolicyList>member"`
	Groups                             []string                                 `xml:"GroupList>member"`
	Versions                           []versionXML                             `xml:"PolicyVersionList>member"`
}

func (i *identity) xml() identityXML {
	x := identityXML{Groups: i.groups, Attached: convert(i.attached, func(arn string) attachedXML { return attachedXML{arn} })}
	if i.boundary != "" {
		x.PermissionsBoundary = &struct{ PermissionsBoundaryArn string }{i.boundary}
	}
	switch i.kind {
	case "Role":
		x.RoleName, x.RolePolicies = i.name, i.inline
	case "User":
		x.UserName, x.UserPolicies = i.name, i.inline
	case "Group":
		x.GroupName, x.GroupPolicies = i.name, i.inline
	default:
		x.Arn, x.DefaultVersion = i.name, "v2"
		x.Versions = []versionXML{{i.document, "v2", true}, {encoded(`{"Statement":[]}`), "v1", false}}
	}
	return x
}

func (s *Server) getAuthorizationDetails(r *request) (any, *Fault) {
	filter := r.members("Filter")
	wanted := keep(s.grantsOf(r).identities, func(i *identity) bool {
		return len(filter) == 0 || slices.Contains(filter, i.kind) || slices.Contains(filter, "Local"+i.kind)
	})
	// IAM has names of its own for these.
	r.form["NextToken"], r.form["MaxResults"] = r.form["Marker"], r.form["MaxItems"]
	delete(r.form, "Marker")
	found, next, fault := page(s, r, wanted, 1000)
	of := func(kind string) []identityXML {
		return convert(keep(found, func(i *identity) bool { return i.kind == kind }), (*identity).xml)
	}
	return struct {
		Roles       []identityXML `xml:"RoleDetailList>member"`
		Users       []identityXML `xml:"UserDetailList>member"`
		Groups      []identityXML `xml:"GroupDetailList>member"`
		Policies    []identityXML `xml:"Policies>member"`
		IsTruncated bool
		Marker      string `xml:",omitempty"`
	}{of("Role"), of("User"), of("Group"), of("ManagedPolicy"), next != "", next}, fault
}

// identityReply has what any call about one identity returns. Each caller reads only its own members.
type identityReply struct {
	Role, User, Group, Policy *identityXML  `xml:",omitempty"`
	PolicyVersion             *versionXML   `xml:",omitempty"`
	PolicyDocument            string        `xml:",omitempty"`
	Attached                  []attachedXML `xml:"AttachedPolicies>member"`
	Names                     []string      `xml:"PolicyNames>member"`
	Groups                    []identityXML `xml:"Groups>member"`
	Users                     []identityXML `xml:"Users>member"`
}

func (s *Server) getIdentity(r *request) (any, *Fault) {
	g := s.grantsOf(r)
	i := g.identity("ManagedPolicy", r.form.Get("PolicyArn"))
	for _, kind := range []string{"Role", "User", "Group"} {
		if r.form.Has(kind + "Name") {
			i = g.identity(kind, r.form.Get(kind+"Name"))
		}
	}
	if i == nil {
		return nil, refuse(http.StatusNotFound, "NoSuchEntity", "The entity cannot be found.")
	}
	x := i.xml()
	reply := identityReply{Role: &x, User: &x, Group: &x, Policy: &x, Attached: x.Attached, PolicyVersion: &versionXML{i.document, "v2", true}}
	for _, p := range i.inline {
		if reply.Names = append(reply.Names, p.PolicyName); p.PolicyName == r.form.Get("PolicyName") {
			reply.PolicyDocument = p.PolicyDocument
		}
	}
	reply.Groups = convert(i.groups, func(name string) identityXML { return identityXML{GroupName: name} })
	reply.Users = convert(keep(g.identities, func(user *identity) bool { return slices.Contains(user.groups, i.name) }), (*identity).xml)
	return reply, nil
}

func iamActions() map[string]action {
	all := map[string]action{"GetAccountAuthorizationDetails": (*Server).getAuthorizationDetails}
	for name := range strings.FieldsSeq(`GetRole GetUser GetGroup GetPolicy GetPolicyVersion GetRolePolicy GetUserPolicy GetGroupPolicy ListGroupsForUser
		ListRolePolicies ListUserPolicies ListGroupPolicies ListAttachedRolePolicies ListAttachedUserPolicies ListAttachedGroupPolicies`) {
		all[name] = (*Server).getIdentity
	}
	return all
}
