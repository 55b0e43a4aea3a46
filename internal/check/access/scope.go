package access

import (
	"slices"

	"driftsweep/internal/cloud"
)

// Reads reports whether the check compares anything of a type.
func Reads(resourceType string) bool { return declarations[resourceType] != nil }

// Holds reports whether a type has or gives access, rather than being a grant to one that does.
func Holds(resourceType string) bool {
	_, isHolder := Resource{Type: resourceType}.holder()
	return isHolder
}

// Compares reports whether the check compares a top-level property of a type, so that no other check need.
func Compares(resourceType, name string) bool {
	switch {
	case !Reads(resourceType):
		return false
	case resourceType == "AWS::Lambda::Url":
		return name == "AuthType"
	case !Holds(resourceType):
		// Such a resource is one grant.
		return name != "Description"
	case resourceType == cloud.ManagedPolicy && name == "Roles":
		return true
	}
	return slices.Contains([]string{attached, inline, boundary, groups, members, policy, keyPolicy, ingress, egress}, name)
}
