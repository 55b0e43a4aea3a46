package judge

import (
	"regexp"
	"strings"

	"driftsweep/internal/cfn/property"
)

// severityRule rates a change that its name alone does not explain. The first rule that applies counts.
type severityRule struct {
	rating rating
	when   func(change) bool
	where  where
}

var severityRules = []severityRule{
	{critical("now reachable from the internet"), becomes("true"), in(table{"*": "PubliclyAccessible"})},
	{critical("now reachable from the internet"), becomes("SERVICE_PROVIDED_EIPS"), in(table{"MSK::Cluster": "PublicAccess/Type"})},
	{critical("builds and their logs are now public"), becomes("PUBLIC_READ"), in(table{"CodeBuild::Project": "/Visibility"})},
	{critical("the bucket is now public"), becomes("PublicRead PublicReadWrite AuthenticatedRead"), in(table{"S3::Bucket": "/AccessControl"})},
	{critical("open to callers without authentication"), becomes("NONE"), in(table{
		"Lambda::Url":                   "/AuthType",
		"Lambda::Permission":            "/FunctionUrlAuthType",
		"ApiGateway::* ApiGatewayV2::*": "/AuthorizationType",
		"VpcLattice::*":                 "/AuthType",
	})},
	{critical("opened to everyone"), becomes("*"), in(table{
		"Lambda::Permission Lambda::LayerVersionPermission Events::EventBusPolicy": "/Principal",
		"EC2::VPCEndpointServicePermissions":                                       "/AllowedPrincipals",
	})},
	{medium("no longer open to everyone"), leaves("*"), in(table{"Lambda::Permission Lambda::LayerVersionPermission": "/Principal"})},
	{critical("administrator access attached"), gainsAdminPolicy, managedPolicies},
	{high("a policy was attached"), gainsValue, managedPolicies},
	{medium("a policy was detached"), change.removed, managedPolicies},
	{high("more principals have these permissions"), gainsValue, in(table{
		"IAM::*":             "/Groups /Roles /Users /ClientIdList /ThumbprintList",
		"Lambda::Permission": "/Principal /Action",
		"EKS::AccessEntry":   "PolicyArn /KubernetesGroups",
		"RAM::ResourceShare": "/Principals",
	})},
	{high("a limit on access was removed or replaced"), losesValue, in(table{
		"*":                  "/PermissionsBoundary",
		"Lambda::Permission": "/SourceArn /SourceAccount /PrincipalOrgID",
	})},
	{high("a limit on access was removed or replaced"), losesValue, in(table{
		"Organizations::Policy":    "/TargetIds",
		"CloudFront::Distribution": "TrustedKeyGroups TrustedSigners",
	})},
	{high("a limit on access was lifted"), leaves("PRIVATE BucketOwnerEnforced whitelist blacklist namespace"), in(table{
		"ApiGateway::*":            "/EndpointConfiguration/Types",
		"S3::Bucket":               "ObjectOwnership",
		"CloudFront::Distribution": "RestrictionType",
		"EKS::AccessEntry":         "AccessScope/Type",
	})},
	{high("another way in was opened"), becomes("true Enabled Active"), in(table{
		"*":              "AllowExternalPrincipals EnableExecuteCommand RootAccess NoPasswordRequired",
		"IAM::AccessKey": "/Status",
	})},
	{high("another way in was opened"), leaves("true"), in(table{"ApiGateway*": "/DisableExecuteApiEndpoint"})},
	{high("another way in was opened"), change.added, in(table{"IAM::User": "/LoginProfile"})},
	{high("who may sign in, or what they may do, changed"), gainsValue, in(table{
		"ApiGateway*":                   "JwtConfiguration/* /ProviderARNs /AuthorizerUri",
		"Cognito::UserPoolClient":       "/CallbackURLs",
		"ElastiCache::User MemoryDB::*": "/AccessString",
	})},
	{high("an access check was weakened"), leaves("authenticate-oidc authenticate-cognito verify ENFORCED"), in(table{
		"ElasticLoadBalancingV2::*": "DefaultActions/Type Actions/Type MutualAuthentication/Mode",
		"Cognito::UserPool":         "AdvancedSecurityMode",
	})},
	{high("sensitive data may now reach the logs"), becomes("true"), in(table{"ApiGateway*": "DataTraceEnabled"})},
	{high("sensitive data may now reach the logs"), change.removed, in(table{"*": "/DataProtectionPolicy"})},
	{high("the trail writes to another bucket"), losesValue, in(table{"CloudTrail::Trail": "/S3BucketName"})},
	{high("the flow log records less"), becomes("ACCEPT REJECT"), in(table{"EC2::FlowLog": "/TrafficType"})},
	{critical("the trail stopped logging"), becomes("false"), in(table{"CloudTrail::Trail": "/IsLogging"})},
	{high("the trail records less"), anyChange, in(table{"CloudTrail::Trail": "ReadWriteType"})},
	{high("the trail records less"), becomes("false"), in(table{"CloudTrail::*": "/IsMultiRegionTrail /IsOrganizationTrail /MultiRegionEnabled"})},
	{high("the trail records less"), change.removed, in(table{"CloudTrail::*": "/EventSelectors /AdvancedEventSelectors DataResources"})},
	{high("threat detection or recording turned off"), becomes("false DISABLED PAUSED"), in(table{
		"GuardDuty::* Macie::* SecurityHub::* Config::*": "Enable Status AllSupported IncludeGlobalResourceTypes",
	})},
	{high("the key is disabled"), becomes("false"), in(table{"KMS::*": "/Enabled"})},
	{high("instance metadata no longer needs a token"), becomes("optional"), in(table{"*": "HttpTokens"})},
	{high("now gets a public address"), becomes("true ENABLED internet-facing"), in(table{
		"*": "AssociatePublicIpAddress MapPublicIpOnLaunch AssignPublicIp EndpointPublicAccess /Scheme DirectInternetAccess",
	})},
	{high("no longer confined to the VPC"), change.removed, in(table{"*": "/VpcConfig /VPCOptions"})},
	{high("no longer confined to the VPC"), emptied, in(table{"*": "/VpcConfig/SubnetIds /VpcConfig/Subnets"})},
	{high("more addresses are let in"), admitsMore, in(table{"EKS::Cluster": "PublicAccessCidrs"})},
	{high("a network ACL covers other addresses"), gainsValue, in(table{"EC2::NetworkAclEntry": "/CidrBlock /Ipv6CidrBlock"})},
	{high("the firewall blocks less"), grows, in(table{"WAFv2::*": "RateBasedStatement/Limit"})},
	{high("other security groups apply"), gainsValue, in(table{
		"*": "SecurityGroupIds SecurityGroups VpcSecurityGroupIds VPCSecurityGroups GroupSet",
	})},
	{high("now routes to the internet"), startsWith("igw-"), in(table{"EC2::Route": "/GatewayId"})},
	{high("the firewall now lets this through"), becomes("allow"), in(table{"EC2::NetworkAclEntry": "/RuleAction"})},
	{high("the firewall blocks less"), change.removed, in(table{"WAFv2::*": "/Rules Action/Block /DefaultAction/Block"})},
	{high("the firewall blocks less"), change.added, in(table{
		"WAFv2::*": "Action/Allow /DefaultAction/Allow OverrideAction/Count ExcludedRules RuleActionOverrides",
	})},
	{high("unencrypted connections are now allowed"), becomes("allow-all http-only HTTP PLAINTEXT TLS_PLAINTEXT"), in(table{
		"*":                                "ViewerProtocolPolicy OriginProtocolPolicy ClientBroker",
		"ElasticLoadBalancingV2::Listener": "/Protocol",
	})},
	{high("unencrypted connections are now allowed"), becomes("preferred FTP"), in(table{
		"ElastiCache::*":   "/TransitEncryptionMode",
		"Transfer::Server": "/Protocols",
	})},
	{high("the listener no longer uses TLS"), leaves("TLS"), in(table{"ElasticLoadBalancingV2::Listener": "/Protocol"})},
	{high("older TLS versions are now allowed"), weakensTLS, in(table{
		"*": "MinimumProtocolVersion SslPolicy SecurityPolicy TLSSecurityPolicy",
	})},
	{high("no longer encrypted with a KMS key"), becomes("AES256"), in(table{"*": "SSEAlgorithm EncryptionType"})},
	{high("any site may now call this"), becomes("*"), in(table{"*": "AllowOrigins AllowedOrigins"})},
	{high("the container is now privileged"), becomes("true"), in(table{"*": "Privileged PrivilegedMode"})},
	{high("the container has more privileges"), gainsValue, in(table{"*": "Capabilities/Add"})},
	{high("the container has more privileges"), becomes("root 0 0:0"), in(table{"ECS::* Batch::*": "User"})},
	{high("image tags can now be overwritten"), becomes("MUTABLE"), in(table{"ECR::*": "/ImageTagMutability"})},
	{high("guests can now sign in"), becomes("true"), in(table{"Cognito::*": "/AllowUnauthenticatedIdentities"})},
	{high("anyone can now sign up"), becomes("false"), in(table{"Cognito::*": "AllowAdminCreateUserOnly"})},
	{high("shorter passwords are now allowed"), shrinks, in(table{"Cognito::*": "PasswordPolicy/MinimumLength"})},
	{high("simpler passwords are now allowed"), leaves("true"), in(table{"Cognito::*": "PasswordPolicy/*"})},
	{high("locked objects can be deleted sooner"), shrinks, in(table{"S3::Bucket": "DefaultRetention/Days DefaultRetention/Years"})},
	{high("locked objects can be deleted sooner"), leaves("COMPLIANCE"), in(table{"S3::Bucket": "DefaultRetention/Mode"})},
	{high("replication turned off"), leaves("Enabled"), in(table{"S3::Bucket": "/ReplicationConfiguration/Rules/Status"})},
	{high("the boot script changed"), anyChange, in(table{"*": "UserData"})},
	{high("backups are kept for less long"), shrinks, in(table{
		"*": "BackupRetentionPeriod SnapshotRetentionLimit AutomatedSnapshotRetentionPeriod DeleteAfterDays MinRetentionDays",
	})},
	{high("objects now expire sooner"), expiresSooner, in(table{"S3::Bucket": "ExpirationInDays NoncurrentDays NoncurrentVersionExpirationInDays"})},
	{medium("logs are now kept for ever"), change.removed, in(table{"Logs::LogGroup": "/RetentionInDays"})},
	{medium("the alarm no longer notifies"), silenced, in(table{"CloudWatch::*": "/ActionsEnabled /AlarmActions"})},
	{medium("scaled to zero"), becomes("0"), in(table{"*": "/DesiredCount /DesiredCapacity /ReservedConcurrentExecutions"})},
	{medium("resized"), anyChange, in(table{"*": "InstanceType DBInstanceClass CacheNodeType NodeType"})},
	{medium("another version runs"), anyChange, in(table{"*": "/Runtime /EngineVersion Image ImageId ImageUri /Layers /TaskDefinition"})},
}

var managedPolicies = in(table{"*": "ManagedPolicyArns /ManagedPolicies"})

func (s *subject) rateByTable(c change) rating {
	if isTag(c.path) || isVariable(c.path) {
		return rating{}
	}
	for _, rule := range severityRules {
		if rule.where.covers(s.resourceType, c.path) && rule.when(c) {
			return rule.rating
		}
	}
	return rating{}
}

func anyChange(change) bool { return true }

// gainsValue and losesValue look at single values; the items of a whole list are rated one by one.
func gainsValue(c change) bool { return property.TextAt(c.actual) != "" }
func losesValue(c change) bool { return property.TextAt(c.expected) != "" }

func becomes(values string) func(change) bool {
	set := property.SetOf(lowerASCII(values))
	return func(c change) bool { return set[lowerASCII(property.TextAt(c.actual))] }
}

// leaves is true of a change from one of these values to anything outside them.
func leaves(values string) func(change) bool {
	among := becomes(values)
	return func(c change) bool { return among(change{actual: c.expected}) && !among(c) }
}

func emptied(c change) bool { return isList(c.expected) && sizeOf(c.actual) == 0 }

func admitsMore(c change) bool { return gainsValue(c) && !contains(c.texts()) }

func grows(c change) bool { return less(c.texts()) }

func startsWith(prefix string) func(change) bool {
	return func(c change) bool { return strings.HasPrefix(property.TextAt(c.actual), prefix) }
}

func shrinks(c change) bool {
	expected, actual := c.texts()
	return less(actual, expected)
}

func expiresSooner(c change) bool { return c.added() || shrinks(c) }

func silenced(c change) bool { return c.removed() || property.TextAt(c.actual) == "false" }

var adminPolicies = property.SetOf("AdministratorAccess PowerUserAccess IAMFullAccess")

func gainsAdminPolicy(c change) bool {
	_, name, _ := strings.Cut(property.TextAt(c.actual), ":iam::aws:policy/")
	return adminPolicies[name]
}

// oldTLS matches the names that CloudFront, load balancers, API Gateway and OpenSearch give to TLS 1.1 and below.
var oldTLS = regexp.MustCompile(`^(SSLv3|TLSv1|TLSv1_2016|TLSv1\.1_2016|TLS_1_0)$|TLS(13)?-1-[01]-|^ELBSecurityPolicy-(201[56]|FS-2018|FS-1-1)`)

func weakensTLS(c change) bool {
	expected, actual := c.texts()
	return oldTLS.MatchString(actual) && !oldTLS.MatchString(expected)
}

// deletions rates a deleted resource by its type. The first row that lists it counts.
var deletions = []struct {
	rating rating
	types  string
}{
	{critical("a data store was deleted"), `S3::Bucket S3Express::DirectoryBucket S3Tables::Table S3Tables::TableBucket
		DynamoDB::Table DynamoDB::GlobalTable RDS::DBInstance RDS::DBCluster RDS::GlobalCluster DocDB::DBCluster
		DocDBElastic::Cluster Neptune::DBCluster NeptuneGraph::Graph DSQL::Cluster Redshift::Cluster
		RedshiftServerless::Namespace EFS::FileSystem FSx::FileSystem FSx::Volume EC2::Volume OpenSearchService::Domain
		Elasticsearch::Domain OpenSearchServerless::Collection ElastiCache::ReplicationGroup ElastiCache::CacheCluster
		ElastiCache::ServerlessCache MemoryDB::Cluster Cassandra::Table Cassandra::Keyspace Timestream::Table
		Timestream::Database QLDB::Ledger Backup::BackupVault Kinesis::Stream MSK::Cluster Cognito::UserPool
		CodeCommit::Repository`},
	{critical("a key or secret was deleted"), "KMS::Key KMS::ReplicaKey SecretsManager::Secret ACMPCA::CertificateAuthority"},
	{critical("an audit trail was deleted"), "CloudTrail::Trail CloudTrail::EventDataStore"},
	{high("a security control was deleted"), `GuardDuty::* SecurityHub::* Config::* WAFv2::* NetworkFirewall::* Macie::*
		AccessAnalyzer::* Organizations::Policy EC2::FlowLog EC2::SecurityGroup EC2::NetworkAcl* S3::BucketPolicy`},
	{high("an identity or its permissions were deleted"), "IAM::* SSO::*"},
	{high("stored data was deleted"), "Logs::LogGroup SQS::Queue ECR::Repository SSM::Parameter"},
	{medium("monitoring was deleted"), "CloudWatch::* Logs::MetricFilter Logs::QueryDefinition Synthetics::Canary Budgets::*"},
	{medium("an old version was deleted"), "Lambda::Version Lambda::LayerVersion ApiGateway::Deployment ECS::TaskDefinition"},
}

func rateDeletion(resourceType string) rating {
	for _, row := range deletions {
		if matchesAny(strings.TrimPrefix(resourceType, "AWS::"), strings.Fields(row.types)) {
			return row.rating
		}
	}
	return high("deleted outside CloudFormation")
}
