package judge

import (
	"testing"

	"driftsweep/internal/drift"
)

func policyWith(statement string) string {
	return `{'PolicyDocument':{'Statement':[` + statement + `]}}`
}

const github = "token.actions.githubusercontent.com"

func repo(pattern string) string { return `{'StringLike':{'` + github + `:sub':'` + pattern + `'}}` }

func trusting(provider, condition string) string {
	return policyWith(`{'Effect':'Allow','Principal':{'Federated':'arn:aws:iam::123456789012:oidc-provider/` + provider + `'},'Condition':` + condition + `}`)
}

func ingress(rule string) string {
	return `{'SecurityGroupIngress':[{'IpProtocol':'tcp',` + rule + `}]}`
}

var bySeverity = map[drift.Severity][]sample{
	drift.Critical: {
		documents{"IAM::Role", trusting(github, repo("repo:acme/app:*")), trusting(github, `{'StringEquals':{'`+github+`:aud':'sts'}}`)},
		documents{"IAM::Role", trusting(github, repo("repo:acme/app:*")), trusting(github, repo("repo:*"))},
		documents{"IAM::Role", trusting("id.acme.example", "{}"), trusting("gitlab.com", "{}")},
		edit{"IAM::Role", "/AssumeRolePolicyDocument/Statement/0/Condition", repo("repo:acme/*"), "null"},
		edit{"IAM::Role", "/AssumeRolePolicyDocument/Statement/1", "null", `{'Effect':'Allow','Principal':{'Federated':'cognito-identity.amazonaws.com'}}`},
		edit{"CodeBuild::Project", "/Visibility", "PRIVATE", "PUBLIC_READ"},
		edit{"MSK::Cluster", "/BrokerNodeGroupInfo/ConnectivityInfo/PublicAccess/Type", "DISABLED", "SERVICE_PROVIDED_EIPS"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/2", "null", `{'CidrIpv6':'::/0','IpProtocol':'tcp','FromPort':22}`},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress", "null", `[{'CidrIp':'0.0.0.0/1','IpProtocol':'-1'}]`},
		edit{"EC2::SecurityGroupIngress", "/CidrIp", "10.0.0.0/8", "0.0.0.0/0"},
		documents{"EC2::SecurityGroup", ingress(`'CidrIp':'0.0.0.0/0','FromPort':443,'ToPort':443`), ingress(`'CidrIp':'0.0.0.0/0','FromPort':22,'ToPort':443`)},
		edit{"EKS::Cluster", "/ResourcesVpcConfig/PublicAccessCidrs/0", "192.0.2.0/24", "0.0.0.0/0"},
		edit{"S3::Bucket", "/PublicAccessBlockConfiguration", `{'BlockPublicAcls':true}`, "null"},
		edit{"S3::Bucket", "/AccessControl", "Private", "PublicRead"},
		edit{"RDS::DBInstance", "/PubliclyAccessible", "false", "true"},
		edit{"Lambda::Url", "/AuthType", "AWS_IAM", "NONE"},
		edit{"Lambda::Permission", "/Principal", "s3.amazonaws.com", "*"},
		edit{"IAM::Role", "/ManagedPolicyArns", "null", `['arn:aws:iam::aws:policy/AdministratorAccess']`},
		edit{"IAM::Role", "/AssumeRolePolicyDocument/Statement/0/Principal/AWS", "123456789012", "*"},
		edit{"IAM::Role", "/Policies/1", "null", policyWith(`{'Effect':'Allow','Action':'*','Resource':'*'}`)},
		documents{"SQS::QueuePolicy", policyWith(`{'Effect':'Allow','Principal':'*','Condition':{'Bool':{'a':true}}}`), policyWith(`{'Effect':'Allow','Principal':'*'}`)},
		edit{"CloudTrail::Trail", "/IsLogging", "true", "false"},
	},
	drift.High: {
		documents{"IAM::Role", trusting(github, repo("repo:acme/app:*")), trusting(github, repo("repo:acme/*"))},
		documents{"IAM::Role", trusting("id.acme.example", repo("a")), trusting("id.acme.example", "{}")},
		edit{"SQS::Queue", "/KmsMasterKeyId", "alias/shop", "null"},
		edit{"AppSync::Resolver", "/PipelineConfig/Functions", `['auth','read']`, `['read','auth']`},
		edit{"ElasticLoadBalancingV2::ListenerRule", "/Priority", "20", "1"},
		documents{"CloudFront::Distribution", `{'DistributionConfig':{'CacheBehaviors':[{'PathPattern':'/a*'},{'PathPattern':'*'}]}}`,
			`{'DistributionConfig':{'CacheBehaviors':[{'PathPattern':'*'},{'PathPattern':'/a*'}]}}`},
		edit{"MSK::Cluster", "/ClientAuthentication/Unauthenticated/Enabled", "false", "true"},
		edit{"OpenSearchService::Domain", "/AdvancedSecurityOptions/AnonymousAuthEnabled", "false", "true"},
		edit{"S3::Bucket", "/ReplicationConfiguration/Rules/0/Destination/Account", "123456789012", "210987654321"},
		edit{"S3::Bucket", "/ReplicationConfiguration/Rules/0/Status", "Enabled", "Disabled"},
		edit{"S3::Bucket", "/OwnershipControls/Rules/0/ObjectOwnership", "BucketOwnerEnforced", "ObjectWriter"},
		edit{"S3::Bucket", "/ObjectLockConfiguration/Rule/DefaultRetention/Years", "7", "1"},
		edit{"S3::Bucket", "/ObjectLockConfiguration/Rule/DefaultRetention/Mode", "COMPLIANCE", "GOVERNANCE"},
		edit{"S3::Bucket", "/LifecycleConfiguration/Rules/0/NoncurrentVersionExpiration/NoncurrentDays", "90", "2"},
		edit{"RAM::ResourceShare", "/Principals/1", "null", "ou-1"},
		edit{"Organizations::Policy", "/TargetIds/1", "ou-1", "null"},
		edit{"IAM::AccessKey", "/Status", "Inactive", "Active"},
		edit{"IAM::User", "/LoginProfile", "null", `{'PasswordResetRequired':true}`},
		edit{"ApiGateway::RestApi", "/EndpointConfiguration/Types/0", "PRIVATE", "EDGE"},
		edit{"ApiGateway::Stage", "/MethodSettings/0/DataTraceEnabled", "false", "true"},
		edit{"ApiGateway::DomainName", "/MutualTlsAuthentication", `{'TruststoreUri':'s3://b/k'}`, "null"},
		edit{"ApiGatewayV2::Api", "/DisableExecuteApiEndpoint", "true", "false"},
		edit{"ApiGatewayV2::Authorizer", "/JwtConfiguration/Audience/1", "null", "other"},
		edit{"ElasticLoadBalancingV2::ListenerRule", "/Actions/0/Type", "authenticate-cognito", "forward"},
		edit{"ElasticLoadBalancingV2::Listener", "/Protocol", "TLS", "TCP"},
		edit{"CloudFront::Distribution", "/DistributionConfig/CacheBehaviors/0/TrustedKeyGroups", `['g']`, "null"},
		edit{"CloudFront::Distribution", "/DistributionConfig/Origins/0/OriginAccessControlId", "E2", "null"},
		edit{"CloudTrail::Trail", "/S3BucketName", "audit", "other"},
		edit{"Logs::LogGroup", "/DataProtectionPolicy", `{'Name':'p'}`, "null"},
		edit{"EC2::FlowLog", "/TrafficType", "ALL", "ACCEPT"},
		edit{"EC2::NetworkAclEntry", "/CidrBlock", "10.1.0.0/16", "10.0.0.0/8"},
		edit{"EC2::VPCEndpointService", "/AcceptanceRequired", "true", "false"},
		edit{"EKS::Cluster", "/ResourcesVpcConfig/PublicAccessCidrs/1", "null", "198.51.100.0/24"},
		edit{"Lambda::Function", "/VpcConfig/SubnetIds", `['s-1']`, "[]"},
		edit{"WAFv2::WebACL", "/Rules/0/Statement/RateBasedStatement/Limit", "500", "90000"},
		edit{"ElastiCache::ReplicationGroup", "/TransitEncryptionMode", "required", "preferred"},
		edit{"ECS::Service", "/EnableExecuteCommand", "false", "true"},
		edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/User", "web", "root"},
		edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/LinuxParameters/Capabilities/Add", "null", `['NET_ADMIN']`},
		edit{"Cognito::UserPool", "/Policies/PasswordPolicy/RequireNumbers", "true", "false"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/CidrIp", "10.0.1.0/24", "10.0.0.0/8"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/ToPort", "80", "8080"},
		edit{"IAM::ManagedPolicy", statement + "/Effect", "Deny", "Allow"},
		edit{"IAM::ManagedPolicy", statement + "/Resource", "arn:aws:s3:::b/*", "*"},
		edit{"IAM::ManagedPolicy", statement + "/NotAction/1", "iam:*", "null"},
		edit{"IAM::ManagedPolicy", statement + "/Condition/Bool/aws:MultiFactorAuthPresent", "true", "null"},
		edit{"S3::BucketPolicy", statement, `{'Effect':'Deny','Principal':'*','Action':'s3:*'}`, "null"},
		documents{"IAM::ManagedPolicy", policyWith(`{'Effect':'Deny','Action':['a:B','a:C']}`), policyWith(`{'Effect':'Deny','Action':['a:B']}`)},
		edit{"IAM::Role", "/PermissionsBoundary", "arn:aws:iam::123456789012:policy/edge", "null"},
		edit{"IAM::User", "/Groups/1", "null", "admins"},
		edit{"Lambda::Function", "/Role", "arn:aws:iam::123456789012:role/a", "arn:aws:iam::123456789012:role/b"},
		edit{"SNS::Topic", "/KmsMasterKeyId", "alias/shop", "null"},
		edit{"DynamoDB::Table", "/SSESpecification/SSEEnabled", "true", "false"},
		edit{"DynamoDB::Table", "/DeletionProtectionEnabled", "true", "false"},
		edit{"DynamoDB::Table", "/PointInTimeRecoverySpecification/PointInTimeRecoveryEnabled", "true", "false"},
		edit{"OpenSearchService::Domain", "/NodeToNodeEncryptionOptions/Enabled", "true", "false"},
		edit{"EC2::Instance", "/DisableApiTermination", "true", "false"},
		edit{"EC2::LaunchTemplate", "/LaunchTemplateData/MetadataOptions/HttpTokens", "required", "optional"},
		edit{"S3::Bucket", "/LoggingConfiguration", `{'DestinationBucketName':'logs'}`, "null"},
		edit{"ApiGateway::Stage", "/AccessLogSetting", `{'DestinationArn':'arn:aws:logs:HERE:log-group:a'}`, "null"},
		edit{"RDS::DBInstance", "/BackupRetentionPeriod", "7", "0"},
		edit{"RDS::DBParameterGroup", "/Parameters/rds.force_ssl", "1", "0"},
		edit{"ElasticLoadBalancingV2::LoadBalancer", "/LoadBalancerAttributes/0/Value", "true", "false"},
		documents{"ElasticLoadBalancingV2::LoadBalancer", `{'LoadBalancerAttributes':[{'Key':'access_logs.s3.enabled','Value':'true'}]}`, `{'LoadBalancerAttributes':[]}`},
		edit{"ElasticLoadBalancingV2::Listener", "/SslPolicy", "ELBSecurityPolicy-TLS13-1-2-2021-06", "ELBSecurityPolicy-2016-08"},
		edit{"CloudFront::Distribution", "/DistributionConfig/WebACLId", "acl", ""},
		edit{"WAFv2::WebACL", "/Rules/0/Action", `{'Block':{}}`, `{'Count':{}}`},
		edit{"GuardDuty::Detector", "/Enable", "true", "false"},
		edit{"Cognito::UserPool", "/MfaConfiguration", "ON", "OPTIONAL"},
		edit{"Events::Rule", "/Targets/1", "null", `{'Id':'x','Arn':'arn:aws:events:eu-west-1:210987654321:event-bus/default'}`},
	},
	drift.Medium: {
		edit{"DMS::Endpoint", "/KmsKeyId", "arn:aws:kms:HERE:key/1", "null"},
		edit{"RDS::DBInstance", "/StorageEncrypted", "true", "null"},
		edit{"RDS::DBInstance", "/MasterUserPassword", "hush", "null"},
		edit{"S3::Bucket", "/BucketEncryption", `{'ServerSideEncryptionConfiguration':[{'ServerSideEncryptionByDefault':{'SSEAlgorithm':'AES256'}}]}`, "null"},
		edit{"AppSync::Resolver", "/PipelineConfig/Functions", `['auth','read']`, `['auth','log','read']`},
		edit{"Lambda::Permission", "/Principal", "*", "sns.amazonaws.com"},
		edit{"ApiGateway::RestApi", "/EndpointConfiguration/Types/0", "EDGE", "PRIVATE"},
		edit{"EKS::Cluster", "/ResourcesVpcConfig/PublicAccessCidrs/0", "198.51.0.0/16", "198.51.100.0/24"},
		edit{"Athena::WorkGroup", "/WorkGroupConfiguration/BytesScannedCutoffPerQuery", "100000000000", "200000000000"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/CidrIp", "0.0.0.0/0", "10.0.0.0/8"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/1", `{'CidrIp':'0.0.0.0/0'}`, "null"},
		edit{"EC2::SecurityGroup", "/SecurityGroupEgress/1", "null", `{'CidrIp':'0.0.0.0/0'}`},
		edit{"IAM::Role", "/ManagedPolicyArns/0", "arn:aws:iam::aws:policy/AdministratorAccess", "null"},
		edit{"S3::BucketPolicy", statement, "null", `{'Effect':'Deny','Principal':'*','Action':'*'}`},
		documents{"IAM::ManagedPolicy", policyWith(`{'Effect':'Allow','Action':'s3:*'}`), policyWith(`{'Effect':'Allow','Action':'s3:GetObject'}`)},
		edit{"RDS::DBInstance", "/PubliclyAccessible", "true", "false"},
		edit{"Logs::LogGroup", "/RetentionInDays", "90", "7"},
		edit{"Lambda::Function", "/Environment/Variables/LOGGING", "true", "false"},
		edit{"S3::Bucket", "/LoggingConfiguration/LogFilePrefix", "web/", "null"},
		edit{"Unheard::Of", "/Anything", "a", "b"},
	},
	drift.Low: {
		edit{"MSK::Cluster", "/ClientAuthentication/Unauthenticated/Enabled", "true", "false"},
		edit{"S3::Bucket", "/PublicAccessBlockConfiguration/BlockPublicAcls", "false", "true"},
		edit{"RDS::DBInstance", "/DeletionProtection", "false", "true"},
		edit{"IAM::Role", "/Tags/1", `{'Key':'encryption','Value':'true'}`, "null"},
		edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/Description", "a", "b"},
		edit{"IAM::ManagedPolicy", statement + "/Sid", "A", "B"},
		edit{"SQS::Queue", "/VisibilityTimeout", "30", "60"},
	},
}

func TestSeverityFollowsWhatChangedAndWhichWay(t *testing.T) {
	for want, samples := range bySeverity {
		for _, s := range samples {
			if open, _ := judged(s.resource()); open == nil || open.Severity != want || open.Why == "" {
				t.Errorf("%v: want %s, got %+v", s, want, open)
			}
		}
	}
}

func TestDeletions(t *testing.T) {
	for resourceType, want := range map[string]drift.Severity{
		"AWS::DynamoDB::Table": drift.Critical, "AWS::KMS::Key": drift.Critical, "AWS::IAM::User": drift.High,
		"Acme::Unheard::Of": drift.High, "AWS::CloudWatch::Dashboard": drift.Medium,
	} {
		open, proven := judged(drift.Resource{Type: resourceType, Status: drift.StatusDeleted})
		if open.Kind != drift.Deleted || open.Severity != want || proven != nil {
			t.Errorf("%s: want %s, got %+v", resourceType, want, open)
		}
	}
}
