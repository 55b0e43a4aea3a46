package access

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Declare reads the access that a deployed stack declares. Only the resources in the stack's own list
// count, so no resource's Condition has to be worked out. env must hold their physical ids.
func Declare(m mask.Masker, t template.Template, env template.Environment, resources []cloud.StackResource) (Declared, error) {
	var declared Declared
	evaluator := template.NewEvaluator(t, env)
	for _, listed := range resources {
		r := Resource{LogicalID: listed.LogicalID, PhysicalID: listed.PhysicalID, Type: listed.Type, UpdatedAt: listed.UpdatedAt.UTC()}
		read := declarations[r.Type]
		if read == nil || r.PhysicalID == "" || listed.Status == "DELETE_COMPLETE" {
			continue
		}
		entry := t.Get("Resources", r.LogicalID)
		d := declaration{reader: reader{t}, masker: m, env: env, resource: &r, properties: evaluator.Resolve(entry.Get("Properties"))}
		switch function, _ := d.properties.Call(); {
		case entry.Get("Type").Value() != r.Type:
			r.Doubt = "its stack's template does not show it"
		case function != "" || d.get("Fn::Transform") != nil:
			r.Doubt = "its properties cannot be worked out"
		default:
			read(&d)
		}
		declared.Resources = append(declared.Resources, r)
	}
	return declared, evaluator.Err()
}

// declaration is one resource being read.
type declaration struct {
	reader
	masker     mask.Masker
	env        template.Environment
	resource   *Resource
	properties *template.Node
}

// declarations lists every type that is a holder or grants to one.
var declarations = map[string]func(*declaration){
	cloud.Role:                      (*declaration).identity,
	cloud.User:                      (*declaration).identity,
	cloud.Group:                     (*declaration).identity,
	cloud.ManagedPolicy:             (*declaration).managedPolicy,
	"AWS::IAM::Policy":              (*declaration).inlinePolicy,
	"AWS::IAM::RolePolicy":          (*declaration).inlinePolicy,
	"AWS::IAM::UserPolicy":          (*declaration).inlinePolicy,
	"AWS::IAM::GroupPolicy":         (*declaration).inlinePolicy,
	"AWS::IAM::UserToGroupAddition": (*declaration).membership,

	bucket:                        func(*declaration) {},
	queue:                         func(*declaration) {},
	topic:                         func(*declaration) {},
	key:                           (*declaration).keyPolicy,
	"AWS::KMS::ReplicaKey":        (*declaration).keyPolicy,
	"AWS::S3::BucketPolicy":       resourcePolicy(bucket, "Bucket"),
	"AWS::SQS::QueuePolicy":       resourcePolicy(queue, "Queues"),
	"AWS::SQS::QueueInlinePolicy": resourcePolicy(queue, "Queue"),
	"AWS::SNS::TopicPolicy":       resourcePolicy(topic, "Topics"),
	"AWS::SNS::TopicInlinePolicy": resourcePolicy(topic, "TopicArn"),

	securityGroup:                    (*declaration).securityGroup,
	"AWS::EC2::SecurityGroupIngress": separateRule(ingress),
	"AWS::EC2::SecurityGroupEgress":  separateRule(egress),

	function:                      func(*declaration) {},
	"AWS::Lambda::Alias":          func(*declaration) {},
	"AWS::Lambda::Version":        func(*declaration) {},
	"AWS::Lambda::Permission":     (*declaration).permission,
	"AWS::Lambda::ResourcePolicy": (*declaration).functionPolicy,
	"AWS::Lambda::Url":            (*declaration).functionURL,

	"AWS::Route53::RecordSet":      func(d *declaration) { d.record(item{Node: d.properties}) },
	"AWS::Route53::RecordSetGroup": (*declaration).recordGroup,
}

func (d *declaration) get(name string) *template.Node { return d.properties.Get(name) }

// itself is the holder of a grant to the resource that declares it.
var itself drift.Holder

// add stores a grant without its secrets, unless it grants nothing.
func (d *declaration) add(on drift.Holder, g Grant) {
	if len(g.Values)+len(g.Maybe)+len(g.More) == 0 {
		return
	}
	if g.On = on; hasBlank(on.ID) || hasBlank(g.Name) || g.Unsure {
		d.resource.Doubt = "what it applies to cannot be worked out"
	}
	d.resource.Grants = append(d.resource.Grants, g)
}

// put adds one value to a grant.
func (d *declaration) put(g *Grant, value any, maybe bool) {
	text := encode(conceal(d.masker, value))
	if maybe || mayBeNothing(text) {
		g.Maybe = append(g.Maybe, text)
	} else {
		g.Values = append(g.Values, text)
	}
}

// list reads a list of values into a grant, each as shape gives it.
func (d *declaration) list(slot string, n *template.Node, shape func(any) any) Grant {
	items, more := d.items(n)
	g := Grant{Slot: slot, More: more}
	for _, i := range items {
		if value := shape(d.value(i.Node)); value != "" {
			d.put(&g, value, i.maybe)
		}
	}
	return g
}

func asWritten(value any) any { return value }

// document reads a policy, which a template may also give as JSON in a string.
func (d *declaration) document(slot, name string, n *template.Node) Grant {
	g := Grant{Slot: slot, Name: name}
	for _, whole := range branches(item{Node: n}) {
		if function, _ := whole.Call(); function != "" || whole.Is(template.Scalar) {
			d.documentText(&g, d.text(whole.Node), whole.maybe)
			continue
		}
		statements, more := d.items(whole.Get("Statement"))
		if g.More = max(g.More, more); whole.Get("Fn::Transform") != nil {
			g.More = max(g.More, unknown)
		}
		for _, statement := range statements {
			d.put(&g, d.value(statement.Node), statement.maybe || whole.maybe)
		}
	}
	return g
}

func (d *declaration) documentText(g *Grant, text string, maybe bool) {
	parsed, ok := property.Parse(text)
	switch {
	case ok:
		for _, statement := range asList(property.At(parsed, "Statement")) {
			d.put(g, statement, maybe)
		}
	case strings.Contains(text, secret):
		g.More = secret
	default:
		g.More = max(g.More, unknown)
	}
}

// addToEach gives a grant to every holder that a property names.
func (d *declaration) addToEach(holderType string, names *template.Node, g Grant) {
	items, more := d.items(names)
	if more != "" {
		d.add(drift.Holder{Type: holderType, ID: unknown}, g)
	}
	for _, i := range items {
		g.Unsure = i.maybe
		if id := d.text(i.Node); id != "" {
			d.add(drift.Holder{Type: holderType, ID: id}, g)
		}
	}
}

func (d *declaration) identity() {
	for _, slot := range []string{attached, groups} {
		d.add(itself, d.list(slot, d.get(slot), asWritten))
	}
	d.add(itself, d.list(boundary, d.get(boundary), asWritten))
	policies, more := d.items(d.get(inline))
	for _, p := range policies {
		if function, _ := p.Call(); function != "" {
			more = max(more, unknown, d.text(p.Node))
			continue
		}
		g := d.document(inline, d.text(p.Get("PolicyName")), p.Get("PolicyDocument"))
		g.Unsure = p.maybe
		d.add(itself, g)
	}
	d.add(itself, Grant{Slot: inline, Name: unknown, More: more})
	// The rest of a role can be checked even if some of its policies cannot be named.
	d.resource.Doubt = ""
}

// addToIdentities gives a grant to the roles, users and groups that the resource names, in a list or alone.
func (d *declaration) addToIdentities(g Grant) {
	for _, holderType := range []string{cloud.Role, cloud.User, cloud.Group} {
		name := strings.TrimPrefix(holderType, "AWS::IAM::")
		d.addToEach(holderType, d.get(name+"s"), g)
		d.addToEach(holderType, d.get(name+"Name"), g)
	}
}

func (d *declaration) inlinePolicy() {
	d.addToIdentities(d.document(inline, d.text(d.get("PolicyName")), d.get("PolicyDocument")))
}

func (d *declaration) managedPolicy() {
	d.add(itself, d.document(policy, "", d.get("PolicyDocument")))
	d.addToIdentities(Grant{Slot: attached, Values: []string{d.resource.PhysicalID}})
	d.resource.Doubt = ""
}

func (d *declaration) membership() {
	d.addToEach(cloud.User, d.get("Users"), d.list(groups, d.get("GroupName"), asWritten))
}

func (d *declaration) keyPolicy() { d.add(itself, d.document(keyPolicy, "", d.get("KeyPolicy"))) }

func resourcePolicy(holderType, property string) func(*declaration) {
	return func(d *declaration) {
		d.addToEach(holderType, d.get(property), d.document(policy, "", d.get("PolicyDocument")))
	}
}

// texts lists everything that the grant may put into its slot.
func (g *Grant) texts() []string { return slices.Concat(g.Values, g.Maybe, []string{g.More}) }
