package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// grants is the access that is live in one account and Region or, for IAM and Route 53, in one account.
// It is what the resources' live properties bring about, so an estate that nobody touched matches its templates.
type grants struct {
	identities []*identity
	groups     []*securityGroup
	// policies is keyed by service and name. A resource without a policy has "".
	policies map[[2]string]string
	// statements and urls are keyed by function, with any qualifier after a colon.
	statements map[string][]any
	urls       map[string]string
	zones      []*hostedZone
}

// made is a resource that exists, with its live properties.
type made struct {
	*Resource
	place
	properties map[string]any
}

func (m made) text(name string) string { return textOf(m.properties[name]) }

// texts reads the properties, each a list or one value, as one list.
func (m made) texts(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, convert(listOf(m.properties[name]), textOf)...)
	}
	return all
}

func textOf(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case map[string]any, []any:
		return encode(v)
	}
	return fmt.Sprint(value)
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func fieldOf(value any, name string) any {
	object, _ := value.(map[string]any)
	return object[name]
}

// grantsOf works out the caller's live access, once for each state of the estate.
func (s *Server) grantsOf(r *request) *grants {
	at := place{r.Account, r.Region}
	if r.Service == "iam" || r.Service == "route53" {
		at.region = ""
	}
	if g := s.index.grants[at]; g != nil {
		return g
	}
	var all []made
	for where, stacks := range s.index.stacks {
		if where == at || where.account == at.account && at.region == "" {
			all = append(all, resourcesIn(r, where, stacks, at.region == "")...)
		}
	}
	slices.SortStableFunc(all, func(a, b made) int { return cmp.Compare(a.region, b.region) })
	g := &grants{policies: map[[2]string]string{}, statements: map[string][]any{}, urls: map[string]string{}}
	// Whatever is granted to comes first.
	for _, step := range []func(made){g.createIdentity, g.createGroup, g.createHolder, g.createZone, g.grantToIdentity, g.addRule, g.setPolicy, g.addRecords} {
		for _, m := range all {
			step(m)
		}
	}
	s.index.grants[at] = g
	return g
}

func resourcesIn(r *request, where place, stacks []*Stack, global bool) (all []made) {
	for _, stack := range stacks {
		for _, resource := range slices.Concat(stack.Resources, stack.ByHand) {
			isGlobal := strings.HasPrefix(resource.Type, "AWS::IAM::") || strings.HasPrefix(resource.Type, "AWS::Route53::")
			if isGlobal == global && !resource.Deleted && stack.status(r.now) != "DELETE_COMPLETE" {
				properties, _ := decode(cmp.Or(resource.Live, resource.expected())).(map[string]any)
				all = append(all, made{resource, where, properties})
			}
		}
	}
	return all
}
