package change

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/access"
	"driftsweep/internal/drift"
)

const (
	function = "AWS::Lambda::Function"
	// codePath holds a function's CodeSha256, which is in no model. wholeResource is the path of a deletion.
	codePath      = "/CodeSha256"
	wholeResource = "/"

	returnsSecrets = "reading it would return secrets or data"
	noReadHandler  = "Cloud Control cannot read this type"
)

// secretTypes are known to return a secret, which their schemas need not show.
var secretTypes = property.SetOf(`AWS::ApiGateway::ApiKey AWS::AppSync::ApiKey AWS::SSM::Parameter AWS::Cognito::UserPoolClient
	AWS::Cognito::UserPoolIdentityProvider AWS::SecretsManager::Secret AWS::SecretsManager::SecretTargetAttachment AWS::MSK::BatchScramSecret`)

// keptUp names the properties that a service moves in its daily work, unless a template sets them.
var keptUp = map[string]string{
	"AWS::ApiGatewayV2::Stage":                 "DeploymentId",
	"AWS::ElasticLoadBalancing::LoadBalancer":  "Instances",
	"AWS::ElasticLoadBalancingV2::TargetGroup": "Targets",
	"AWS::Kinesis::Stream":                     "ShardCount",
}

var (
	dataActions = regexp.MustCompile(`(?i)^(secretsmanager:(Batch)?GetSecretValue|s3:GetObject(Version)?|ssm:GetParameter(s|sByPath|History)?)$`)
	credential  = regexp.MustCompile(`(Secret|SecretString|Password|Passphrase|(Private|Secret|SecretAccess|Api)Key|(Auth|Access|Billing)Token)$`)
	// withheld matches the refusal of what some read handlers ask for, and no read-only role should have.
	withheld = regexp.MustCompile(`not allowed to call (kms:Decrypt|iam:PassRole|s3:GetObject(?:Version)?|secretsmanager:GetSecretValue)\b`)
)

func isCustom(resourceType string) bool {
	return strings.HasPrefix(resourceType, "Custom::") || resourceType == "AWS::CloudFormation::CustomResource"
}

// neverRead says why a type is not read, if its name is enough to tell.
func neverRead(resourceType string) string {
	switch {
	case isCustom(resourceType):
		return "a custom resource has no settings that AWS can read"
	case !strings.HasPrefix(resourceType, "AWS::"):
		return "reading a third party's type would run its code"
	case secretTypes[resourceType]:
		return returnsSecrets
	}
	return ""
}

func (s *schema) whyNotRead() string {
	if s.Handlers.Read == nil {
		return noReadHandler
	}
	for key, member := range s.Properties {
		if credential.MatchString(key) && member != nil && member.Type == "string" && !slices.Contains(s.WriteOnly, "/properties/"+key) {
			return returnsSecrets
		}
	}
	if slices.ContainsFunc(s.Handlers.Read.Permissions, dataActions.MatchString) {
		return returnsSecrets
	}
	return ""
}

// isOnlyAccess reports whether undeclared-access leaves nothing of a type to watch.
func (s *schema) isOnlyAccess(resourceType string) bool {
	return !slices.ContainsFunc(sortedKeys(s.Properties), func(key string) bool {
		return s.isSetting(property.Path{key}) && !access.Compares(resourceType, key)
	})
}

// identifiers lists what Cloud Control may call a resource, the likeliest first.
func (s *schema) identifiers(r *resource, place drift.Place) (ids []string) {
	parts, missing := make([]string, len(s.Primary)), 0
	for i, pointer := range s.Primary {
		if parts[i] = r.Names[strings.TrimPrefix(pointer, "/properties/")]; parts[i] == "" {
			parts[i], missing = r.PhysicalID, missing+1
		}
	}
	if len(parts) == 1 || strings.Count(r.PhysicalID, "|") == len(parts)-1 {
		ids = append(ids, r.PhysicalID)
	}
	// The physical id stands for the one part that the service assigns.
	if missing <= 1 {
		ids = append(ids, strings.Join(parts, "|"))
	}
	switch arn, isARN := drift.ParseARN(r.PhysicalID); {
	case r.Type == "AWS::Events::Rule" && !isARN:
		stack, _ := drift.ParseARN(place.StackID)
		ids = append(ids, "arn:"+stack.Partition+":events:"+place.Region+":"+place.Account+":rule/"+strings.ReplaceAll(r.PhysicalID, "|", "/"))
	case isARN && missing == 1 && arn.Account == place.Account:
		parts[slices.Index(parts, r.PhysicalID)] = lastPart(r.PhysicalID)
		ids = append(ids, strings.Join(parts, "|"))
	}
	var distinct []string
	for _, id := range append(ids, r.PhysicalID) {
		if id != "" && !slices.Contains(distinct, id) {
			distinct = append(distinct, id)
		}
	}
	return distinct
}

// lastPart is the name at the end of an ARN or a URL.
func lastPart(id string) string {
	id = strings.TrimSuffix(id, ":*")
	return id[strings.LastIndexAny(id, ":/")+1:]
}
