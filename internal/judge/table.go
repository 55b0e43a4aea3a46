package judge

// This file holds what is true only on certain paths. An entry needs a source: the service's
// documentation, or propertyTransform or insertionOrder in the type's resource schema.

// spelling is a way in which a service rewrites a value without changing it.
type spelling struct {
	reason string
	same   func(s *subject, expected, actual string) bool
	where  where
}

var spellings = []spelling{
	{"the service ignores letter case here", alike(lowerASCII), in(table{
		"RDS::* Neptune::* DocDB::*": `/DBInstanceIdentifier /DBClusterIdentifier /DBClusterParameterGroupName
			/DBParameterGroupName /DBInstanceParameterGroupName /DBSubnetGroupName /OptionGroupName /DBProxyName
			/DBProxyEndpointName /TargetGroupName /DBShardGroupIdentifier /GlobalClusterIdentifier /SubscriptionName
			/SnapshotIdentifier /DBSnapshotIdentifier /DBClusterSnapshotIdentifier /SourceDBClusterIdentifier
			/SourceDBInstanceIdentifier /Engine /NetworkType /StorageType`,
		"RDS::DBInstance": "/DBName /DBSystemId",
		"Neptune::DBParameterGroup Neptune::DBClusterParameterGroup DocDB::DBClusterParameterGroup": "/Name",
		"RDS::* Neptune::* DocDB::* ElastiCache::* Redshift::* DMS::* DAX::* Lightsail::Database":   "/PreferredMaintenanceWindow",
		"ElastiCache::*": `/ClusterName /ReplicationGroupId /CacheSubnetGroupName /CacheParameterGroupName
			/ServerlessCacheName /UserId /UserGroupId /Engine`,
		"MemoryDB::*": "/ClusterName /SubnetGroupName /ParameterGroupName /ACLName /MaintenanceWindow",
		"Redshift::*": "/ClusterIdentifier /ClusterParameterGroupName /ClusterSubnetGroupName /ParameterGroupName",
		"DMS::*": `/EndpointIdentifier /EndpointType /ReplicationInstanceIdentifier /ReplicationSubnetGroupIdentifier
			/ReplicationTaskIdentifier /S3Settings/CompressionType /S3Settings/DataFormat /S3Settings/EncodingType`,
		"AmazonMQ::*": `/AuthenticationStrategy /DataReplicationMode /DeploymentMode /EngineType /StorageType
			/MaintenanceWindowStartTime/DayOfWeek`,
		"Batch::*":                         "/Type /State /ComputeResources/Type",
		"Cassandra::*":                     "ColumnType FieldType",
		"CloudFront::Distribution":         "/DistributionConfig/HttpVersion",
		"EC2::IPAMPool":                    "/AddressFamily",
		"ECS::TaskDefinition":              "PortMappings/Protocol",
		"ElasticLoadBalancing::*":          "/Listeners/Protocol /Listeners/InstanceProtocol",
		"ElasticLoadBalancingV2::*":        "HostHeaderConfig/Values HttpHeaderConfig/HttpHeaderName",
		"ApiGatewayV2::Api Lambda::Url":    "AllowHeaders ExposeHeaders",
		"Glue::Database":                   "/DatabaseInput/Name",
		"Glue::Table":                      "/DatabaseName /TableInput/Name",
		"NeptuneGraph::Graph":              "/GraphName",
		"S3::Bucket":                       "Filter/S3Key/Rules/Name",
		"SageMaker::AppImageConfig":        "/AppImageConfigName",
		"SageMaker::StudioLifecycleConfig": "/StudioLifecycleConfigName",
		"WAFv2::*":                         "SingleHeader/Name SingleQueryArgument/Name",
	})},
	{"the same DNS name, whatever its case or final dot", alike(dnsName), in(table{
		"Route53::HostedZone":                   "/Name",
		"Route53::RecordSet":                    "/Name /HostedZoneName /AliasTarget/DNSName",
		"Route53::RecordSetGroup":               "HostedZoneName /RecordSets/Name /RecordSets/AliasTarget/DNSName",
		"Route53::HealthCheck":                  "/HealthCheckConfig/FullyQualifiedDomainName",
		"Route53Resolver::*":                    "/DomainName /Domains",
		"CertificateManager::Certificate":       "DomainName /SubjectAlternativeNames",
		"CloudFront::Distribution":              "/DistributionConfig/Aliases /DistributionConfig/Origins/DomainName",
		"ApiGateway::* ApiGatewayV2::*":         "/DomainName",
		"ServiceDiscovery::PrivateDnsNamespace": "/Name",
		"ServiceDiscovery::PublicDnsNamespace":  "/Name",
	})},
	{"the service drops or adds the :* after a log group's ARN", alike(logGroupARN), in(table{
		"ApiGateway::Stage":                     "/AccessLogSetting/DestinationArn",
		"ApiGatewayV2::Stage":                   "/AccessLogSettings/DestinationArn",
		"EC2::FlowLog":                          "/LogDestination",
		"Events::Rule":                          "/Targets/Arn",
		"Logs::DeliveryDestination":             "/DestinationResourceArn",
		"Route53::HostedZone":                   "/QueryLoggingConfig/CloudWatchLogsLogGroupArn",
		"Route53Resolver::*":                    "/DestinationArn",
		"WAFv2::LoggingConfiguration":           "/LogDestinationConfigs",
		"CloudTrail::Trail":                     "/CloudWatchLogsLogGroupArn",
		"OpenSearchService::* Elasticsearch::*": "CloudWatchLogsLogGroupArn",
		"DataSync::Task":                        "/CloudWatchLogGroupArn",
		"StepFunctions::* Pipes::* Cognito::*":  "LogGroupArn",
		"Transfer::Server":                      "/StructuredLogDestinations",
	})},
	{"the service drops or adds a final slash here", alike(withoutFinalSlash), in(table{
		"ECR::RepositoryCreationTemplate": "/Prefix",
		"ECR::PullThroughCacheRule":       "/EcrRepositoryPrefix",
		"DataSync::Location*":             "/Subdirectory",
	})},
	{"the same key or certificate with other line endings", alike(unixLines), in(table{
		"CloudFront::PublicKey": "/PublicKeyConfig/EncodedKey",
		"EC2::KeyPair":          "/PublicKeyMaterial",
		"RolesAnywhere::*":      "/CrlData X509CertificateData",
		"IAM::*":                "/CertificateBody /CertificateChain /SamlMetadataDocument",
		"IoT::*":                "/CertificatePem /CACertificatePem",
		"IVS::PlaybackKeyPair":  "/PublicKeyMaterial",
		"DMS::Certificate":      "/CertificatePem",
		"Transfer::*":           "/SshPublicKeys /Certificate /CertificateChain",
	})},
	{"the running version lies within the one that the template names", withinVersion, in(table{
		"RDS::* Neptune::* DocDB::* ElastiCache::* MemoryDB::Cluster AmazonMQ::* DMS::ReplicationInstance": "/EngineVersion",
	})},
	{"the same IP protocol, by name and by number", alike(protocolName), in(table{
		"EC2::SecurityGroup*":  "IpProtocol",
		"EC2::NetworkAclEntry": "/Protocol",
	})},
	{"the same address range, written differently", alike(addressRange), in(table{
		"EC2::*":       "CidrIp CidrIpv6 CidrBlock Ipv6CidrBlock DestinationCidrBlock DestinationIpv6CidrBlock",
		"WAFv2::IPSet": "/Addresses",
	})},
	{"the same media type, with its slash escaped", alike(unescapedSlash), in(table{
		"ApiGateway::RestApi": "/BinaryMediaTypes",
	})},
	{"the same interval in another unit", alike(rateInMinutes), in(table{
		"*":                  "ScheduleExpression",
		"Synthetics::Canary": "/Schedule/Expression",
	})},
	{reasonNumber, func(_ *subject, expected, actual string) bool { return sameNumber(expected, actual) }, in(table{
		"Logs::MetricFilter": "/MetricTransformations/DefaultValue",
	})},
	{"the same size in another unit", alike(taskUnits), in(table{
		"ECS::TaskDefinition": "/Cpu /Memory",
	})},
	{"an account's id and its root ARN are the same principal", sameAccount, in(table{
		"Lambda::Permission Lambda::LayerVersionPermission Events::EventBusPolicy": "/Principal",
	})},
	{"the same switch, written differently", alike(switchPosition), in(table{
		"RDS::DBParameterGroup RDS::DBClusterParameterGroup": "/Parameters/*",
	})},
	{"the same switch, written differently", alike(booleanCase), in(table{
		"ElasticLoadBalancingV2::*": "LoadBalancerAttributes/Value TargetGroupAttributes/Value ListenerAttributes/Value",
	})},
	{"the same hosted zone id, with or without its prefix", alike(hostedZoneID), in(table{
		"Route53::* CertificateManager::*": "HostedZoneId",
	})},
}

// anyOrder lists the lists that are sets, besides tags and those in policies and event patterns.
// Left out on purpose: Lambda layers, cache behaviours, DNS servers, commands, key schemas, pipeline
// stages, placement strategies, S3 CORS rules and instance types (Batch's too), where the order decides something.
var anyOrder = in(table{
	"*": `SecurityGroupIds SecurityGroups VpcSecurityGroupIds VPCSecurityGroups SubnetIds Subnets VpcSubnetIds
		AvailabilityZones ManagedPolicyArns EnableCloudwatchLogsExports`,
	"ApiGateway::*":   "/BinaryMediaTypes /ProviderARNs /MethodSettings /ApiStages AuthorizationScopes VpcEndpointIds",
	"ApiGatewayV2::*": "AllowHeaders AllowMethods AllowOrigins ExposeHeaders /AuthorizationScopes /JwtConfiguration/Audience",
	"AppRunner::*":    "RuntimeEnvironmentVariables RuntimeEnvironmentSecrets",
	"AutoScaling::*": `/LifecycleHookSpecificationList /LoadBalancerNames /MetricsCollection/Metrics /TargetGroupARNs
		/NotificationConfigurations NotificationTypes /TrafficSources /VPCZoneIdentifier /BlockDeviceMappings /StepAdjustments`,
	"ApplicationAutoScaling::*": "StepAdjustments /ScheduledActions Dimensions",
	"Backup::*": `BackupVaultEvents /BackupPlan/BackupPlanRule /BackupSelection/Resources /BackupSelection/NotResources
		/BackupSelection/Conditions/*`,
	"Batch::*":              "/ContainerProperties/Environment /ContainerProperties/Secrets ResourceRequirements",
	"CertificateManager::*": "/SubjectAlternativeNames /DomainValidationOptions",
	"CloudFront::Distribution": `/DistributionConfig/Origins /DistributionConfig/Aliases /DistributionConfig/CustomErrorResponses
		AllowedMethods CachedMethods OriginSSLProtocols OriginCustomHeaders ForwardedValues/Headers WhitelistedNames
		FunctionAssociations LambdaFunctionAssociations GeoRestriction/Locations`,
	"CloudFront::CachePolicy CloudFront::OriginRequestPolicy": "Headers Cookies QueryStrings",
	"CloudFront::ResponseHeadersPolicy":                       "Items",
	"CloudTrail::*": `/EventSelectors DataResources DataResources/Values ExcludeManagementEventSources /InsightSelectors
		/AdvancedEventSelectors FieldSelectors FieldSelectors/*`,
	"CloudWatch::*":      "Dimensions /AlarmActions /OKActions /InsufficientDataActions",
	"CodeBuild::Project": "/Environment/EnvironmentVariables",
	"CodeDeploy::*":      "/AutoScalingGroups /AutoRollbackConfiguration/Events TriggerEvents /AlarmConfiguration/Alarms",
	"Cognito::*": `/AllowedOAuthFlows /AllowedOAuthScopes /CallbackURLs /LogoutURLs /ExplicitAuthFlows /ReadAttributes
		/WriteAttributes /SupportedIdentityProviders /AliasAttributes /AutoVerifiedAttributes /UsernameAttributes
		/EnabledMfas /Scopes`,
	"Config::*":          "/Scope/ComplianceResourceTypes /Source/SourceDetails ResourceTypes AccountIds AwsRegions",
	"DynamoDB::*":        "/AttributeDefinitions GlobalSecondaryIndexes /LocalSecondaryIndexes NonKeyAttributes /Replicas",
	"EC2::SecurityGroup": "/SecurityGroupIngress /SecurityGroupEgress",
	"EC2::*": `BlockDeviceMappings GroupSet NetworkInterfaces/Groups /Volumes /RouteTableIds /AllowedPrincipals /Entries
		TagSpecifications /NetworkLoadBalancerArns`,
	"ECS::Service":  "/LoadBalancers /PlacementConstraints /CapacityProviderStrategy",
	"ECS::Cluster*": "/CapacityProviders /ClusterSettings /DefaultCapacityProviderStrategy",
	"ECS::TaskDefinition": `/ContainerDefinitions /Volumes /PlacementConstraints /RequiresCompatibilities Environment Secrets
		SecretOptions PortMappings Ulimits DependsOn Links ResourceRequirements
		Capabilities/Add Capabilities/Drop ProxyConfigurationProperties`,
	"EFS::FileSystem":         "/LifecyclePolicies",
	"EKS::*":                  "PublicAccessCidrs EnabledTypes /Taints SourceSecurityGroups /AccessPolicies /KubernetesGroups",
	"ElastiCache::*":          "/UserIds /UserGroupIds /LogDeliveryConfigurations",
	"ElasticBeanstalk::*":     "/OptionSettings",
	"ElasticLoadBalancing::*": "/Listeners /Instances",
	"ElasticLoadBalancingV2::*": `/LoadBalancerAttributes /TargetGroupAttributes /ListenerAttributes /SubnetMappings /Targets
		/Conditions /Conditions/Values /Conditions/*/Values ForwardConfig/TargetGroups`,
	"Events::Rule": "/Targets",
	"IAM::*":       "/Policies /Groups /Roles /Users /ClientIdList /ThumbprintList",
	"Lambda::*": `AllowHeaders AllowMethods AllowOrigins ExposeHeaders /CompatibleRuntimes /CompatibleArchitectures
		/FilterCriteria/Filters /SourceAccessConfigurations`,
	"Logs::MetricFilter": "Dimensions",
	"RDS::*":             "/AssociatedRoles /EventCategories /SourceIds /OptionConfigurations OptionSettings /Auth",
	"Redshift::*":        "/IamRoles /ClusterSecurityGroups LogExports /Parameters",
	"Route53::*":         "/VPCs ResourceRecords /RecordSets /HealthCheckConfig/Regions /HealthCheckConfig/ChildHealthChecks",
	"S3::Bucket": `/LifecycleConfiguration/Rules Transitions NoncurrentVersionTransitions TagFilters AllowedHeaders
		AllowedMethods AllowedOrigins ExposedHeaders /NotificationConfiguration/* Filter/S3Key/Rules OptionalFields
		/InventoryConfigurations /MetricsConfigurations /AnalyticsConfigurations /IntelligentTieringConfigurations`,
	"SecretsManager::Secret": "/ReplicaRegions",
	"SNS::*":                 "/Subscription /DeliveryStatusLogging /Topics",
	"SQS::QueuePolicy":       "/Queues",
	"SSO::PermissionSet":     "/ManagedPolicies /CustomerManagedPolicyReferences",
	// WAF runs rules and transformations by their Priority, not their position.
	"WAFv2::*": "/Addresses /RegularExpressionList /Rules TextTransformations CountryCodes ExcludedRules RuleActionOverrides",
})

// numericParameters are free-form maps that a service parses, rather than passing them to the user's code.
var numericParameters = in(table{
	"RDS::* Neptune::* DocDB::* MemoryDB::ParameterGroup": "/Parameters/* OptionSettings/Value",
	"ElastiCache::ParameterGroup":                         "/Properties/*",
	"DAX::ParameterGroup":                                 "/ParameterNameValues/*",
	"Redshift*":                                           "ParameterValue",
	"OpenSearchService::Domain Elasticsearch::Domain":     "/AdvancedOptions/*",
	"ElasticLoadBalancingV2::*":                           "LoadBalancerAttributes/Value TargetGroupAttributes/Value ListenerAttributes/Value",
})

// keepsOrder are the exceptions to anyOrder's row for every type. Their schemas mark them as ordered,
// and a Transfer server pairs its subnets with its addresses by position.
var keepsOrder = in(table{"Transfer::* MWAA::Environment": "SubnetIds"})

// firewallRules are the objects that hold a protocol and ports.
var firewallRules = in(table{
	"EC2::SecurityGroup": "/SecurityGroupIngress /SecurityGroupEgress",
	"EC2::SecurityGroupIngress EC2::SecurityGroupEgress": "/",
})
