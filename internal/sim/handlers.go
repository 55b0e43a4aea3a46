package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// readsSecretValues lists the types whose read handlers need secretsmanager:GetSecretValue, by their registry schemas.
var readsSecretValues = []string{"AWS::SecretsManager::Secret", "AWS::SecretsManager::SecretTargetAttachment", "AWS::MSK::BatchScramSecret"}

// refusals returns why the caller's rights, with which detection reads, do not reach a resource.
func (s *Server) refusals(caller Call) func(*Resource) string {
	return func(r *Resource) string {
		if !slices.Contains(readsSecretValues, r.Type) {
			return ""
		}
		read := caller
		read.Service, read.Action, read.Resources = "secretsmanager", "GetSecretValue", []string{r.PhysicalID}
		if s.options.HandlerMay != nil && s.options.HandlerMay(read) {
			return ""
		}
		return fmt.Sprintf(`Resource handler returned message: "User: arn:aws:sts::%s:assumed-role/%s/session is not authorized to perform: `+
			`secretsmanager:GetSecretValue on resource: %s with an explicit deny in an identity-based policy `+
			`(Service: SecretsManager, Status Code: 400, Request ID: %s)" (HandlerErrorCode: AccessDenied)`,
			caller.Account, cmp.Or(caller.Role, "caller"), r.PhysicalID, requestID)
	}
}

// asExecutionRole refuses nothing: a StackSet operation reads with the StackSet's own role.
func asExecutionRole(*Resource) string { return "" }
