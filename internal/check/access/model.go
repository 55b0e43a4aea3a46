// Package access is the undeclared-access check. It compares the access that an account's stacks
// declare with the access that is live, for the few things that grant it.
package access

import (
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// The types of holder, beside IAM's.
const (
	bucket        = "AWS::S3::Bucket"
	queue         = "AWS::SQS::Queue"
	topic         = "AWS::SNS::Topic"
	key           = "AWS::KMS::Key"
	securityGroup = "AWS::EC2::SecurityGroup"
	function      = "AWS::Lambda::Function"
	zone          = "AWS::Route53::HostedZone"
)

// A slot is one sort of grant on a holder. Its name begins the path of a difference, and is stored.
const (
	attached    = "ManagedPolicyArns"
	inline      = "Policies"
	boundary    = "PermissionsBoundary"
	groups      = "Groups"
	members     = "Users"
	policy      = "PolicyDocument"
	keyPolicy   = "KeyPolicy"
	ingress     = "SecurityGroupIngress"
	egress      = "SecurityGroupEgress"
	permissions = "Permissions"
	url         = "Url"
	records     = "Records"
)

// isDocument reports whether the slot holds a policy, whose values are its statements.
func isDocument(slot string) bool { return slot == inline || slot == policy || slot == keyPolicy }

// holdsOne reports whether a new value takes the place of the old.
func holdsOne(slot string) bool { return slot == boundary || slot == url || slot == records }

// Declared is the access that one version of a stack declares. It holds no secret, and is stored.
type Declared struct {
	Resources []Resource `json:"resources,omitempty"`
	// Exports is a hash of the Region's export names, if an import may be why something is unknown.
	Exports string `json:"exports,omitempty"`
	// Unread names the services in which a stack that could not be read may grant. "" stands for every service.
	Unread []string `json:"unread,omitempty"`
}

// Resource is a stack's resource that is a holder, grants something to one, or both.
type Resource struct {
	LogicalID  string    `json:"id"`
	PhysicalID string    `json:"physical"`
	Type       string    `json:"type"`
	UpdatedAt  time.Time `json:"at,omitzero"`
	Grants     []Grant   `json:"grants,omitempty"`
	// Doubt says why the resource cannot be checked.
	Doubt string `json:"doubt,omitempty"`
}

// Grant is what one resource puts into one slot of one holder. Any of its texts can hold blanks.
type Grant struct {
	// On is empty for the resource itself.
	On   drift.Holder `json:"on,omitzero"`
	Slot string       `json:"slot"`
	// Name tells inline policies apart, and records.
	Name string `json:"name,omitempty"`
	// Values must be there and Maybe can be. Each is a scalar or a JSON object.
	Values []string `json:"values,omitempty"`
	Maybe  []string `json:"maybe,omitempty"`
	// More is a blank that stands for any number of further values.
	More string `json:"more,omitempty"`
	// Unsure means that a condition decides whether the grant was made at all.
	Unsure bool `json:"unsure,omitempty"`

	// lasting means that a deployment does not renew the grant's pin.
	lasting bool
}

func (r Resource) hasUnknowns() bool {
	return slices.ContainsFunc(r.Grants, func(g Grant) bool { return strings.Contains(g.On.ID+g.Name+strings.Join(g.texts(), ""), unknown) })
}

// holder returns the holder that the resource is, if it is one.
func (r Resource) holder() (drift.Holder, bool) {
	switch r.Type {
	case cloud.Role, cloud.User, cloud.Group, cloud.ManagedPolicy, bucket, queue, topic, key, securityGroup:
		return drift.Holder{Type: r.Type, ID: r.PhysicalID}, true
	case "AWS::KMS::ReplicaKey":
		return drift.Holder{Type: key, ID: r.PhysicalID}, true
	case function, "AWS::Lambda::Alias", "AWS::Lambda::Version":
		return drift.Holder{Type: function, ID: functionID(r.PhysicalID)}, true
	}
	return drift.Holder{}, false
}

// functionID reduces any way of naming a function to NAME or NAME:QUALIFIER.
func functionID(name string) string {
	if _, after, found := strings.Cut(name, ":function:"); found {
		name = after
	}
	return strings.TrimSuffix(name, ":$LATEST")
}

// isGlobal reports whether stacks in any Region can grant to holders of this type.
func isGlobal(holderType string) bool { return strings.HasPrefix(holderType, "AWS::IAM::") }

// keyOf gives every spelling of a holder's id the same form.
func keyOf(h drift.Holder) drift.Holder {
	switch {
	case isGlobal(h.Type):
		h.ID = strings.ToLower(h.ID)
	case h.Type == queue && strings.Count(h.ID, "/") == 4:
		// A queue's URL has had several hosts.
		h.ID = strings.SplitN(h.ID, "/", 4)[3]
	}
	return h
}

// noun is what people call a holder of this type.
func noun(holderType string) string {
	switch holderType {
	case cloud.ManagedPolicy:
		return "managed policy"
	case securityGroup:
		return "security group"
	case zone:
		return "hosted zone"
	}
	return strings.ToLower(holderType[strings.LastIndex(holderType, ":")+1:])
}
