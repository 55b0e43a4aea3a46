package judge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const statement = "/PolicyDocument/Statement/0"

var equivalents = []sample{
	// JSON form and scalar types
	edit{"StepFunctions::StateMachine", "/DefinitionString", `{'StartAt':'A','States':{}}`, "{\n 'States': {},\n 'StartAt': 'A'\n}"},
	edit{"SQS::Queue", "/RedrivePolicy", `{'maxReceiveCount':5}`, `{'maxReceiveCount':'5'}`},
	edit{"CloudWatch::Dashboard", "/DashboardBody", `{'widgets':[{'x':0}]}`, `{'widgets':[{'x':0.0}]}`},
	edit{"Events::Rule", "/EventPattern", `{'source':['a','b']}`, `{'source':['b','a']}`},
	edit{"Lambda::EventSourceMapping", "/FilterCriteria/Filters/0/Pattern", `{'kind':['a','b']}`, `{'kind':['b','a']}`},
	edit{"CloudWatch::Alarm", "/Threshold", "80", "80.0"},
	edit{"Logs::MetricFilter", "/MetricTransformations/0/DefaultValue", "0", "0.0"},
	edit{"EC2::Instance", "/Monitoring", "True", "true"},
	edit{"SQS::Queue", "/DelaySeconds", "5", "5"},
	documents{"Events::Rule", `{'EventPattern':{'source':['a']}}`, `{'EventPattern':'{\'source\': [\'a\']}'}`},
	edit{"CloudWatch::Alarm", "/AlarmActions", `['arn:aws:sns:HERE:ops']`, "arn:aws:sns:HERE:ops"},
	// Policy grammar
	edit{"IAM::ManagedPolicy", statement + "/Action", `['SQS:sendMessage','sqs:SendMessage']`, "sqs:SendMessage"},
	edit{"KMS::Key", "/KeyPolicy/Statement/1/Principal/AWS", "210987654321", "arn:aws:iam::210987654321:root"},
	edit{"S3::BucketPolicy", statement + "/Principal", "*", `{'AWS':'*'}`},
	edit{"S3::BucketPolicy", statement + "/Sid", "null", ""},
	edit{"SNS::TopicPolicy", statement + "/Condition", `{'Bool':{'AWS:SecureTransport':false}}`, `{'Bool':{'aws:SecureTransport':['false']}}`},
	edit{"Organizations::Policy", "/Content", `{'Statement':{'Effect':'Deny','Action':['a:B']}}`, `{'Statement':[{'Effect':'Deny','Action':'a:B'}]}`},
	documents{"IAM::Role",
		`{'Policies':[{'PolicyName':'p','PolicyDocument':{'Statement':[{'Effect':'Allow','Action':'a:B'},{'Effect':'Deny','Action':['a:C','a:D']}]}}]}`,
		`{'Policies':[{'PolicyName':'p','PolicyDocument':{'Statement':[{'Effect':'Deny','Action':['a:D','a:C']},{'Effect':'Allow','Action':'a:B'}]}}]}`},
	// ARN against name
	edit{"SNS::Topic", "/KmsMasterKeyId", "alias/shop", "arn:aws:kms:HERE:alias/shop"},
	edit{"ECS::TaskDefinition", "/TaskRoleArn", "arn:aws:iam::123456789012:role/app/web", "web"},
	edit{"ECS::Service", "/Cluster", "shop", "arn:aws:ecs:HERE:cluster/shop"},
	edit{"ECS::Service", "/TaskDefinition", "web:4", "arn:aws:ecs:HERE:task-definition/web:4"},
	edit{"Events::Rule", "/EventBusName", "orders", "arn:aws:events:HERE:event-bus/orders"},
	edit{"Batch::JobQueue", "/ComputeEnvironmentOrder/0/ComputeEnvironment", "big", "arn:aws:batch:HERE:compute-environment/big"},
	edit{"ECS::CapacityProvider", "/AutoScalingGroupProvider/AutoScalingGroupArn", "web", "arn:aws:autoscaling:HERE:autoScalingGroup:1f:autoScalingGroupName/web"},
	edit{"Lambda::Permission", "/Principal", "210987654321", "arn:aws:iam::210987654321:root"},
	// Empty against absent, and system tags
	edit{"Lambda::Function", "/Environment", `{'Variables':{}}`, "null"},
	edit{"Lambda::Function", "/VpcConfig", "null", `{'SubnetIds':[],'SecurityGroupIds':[]}`},
	edit{"IAM::Role", "/Description", "", "null"},
	edit{"SQS::Queue", "/Tags/3", "null", `{'Key':'aws:cloudformation:stack-id','Value':'x'}`},
	edit{"SQS::Queue", "/Tags", `[{'Key':'aws:cloudformation:logical-id','Value':'x'}]`, "null"},
	edit{"SSM::Parameter", "/Tags/aws:cloudformation:stack-name", "null", "shop"},
	documents{"SQS::Queue", `{'Tags':[{'Key':'a','Value':'1'}]}`, `{'Tags':[{'Key':'aws:x','Value':'y'},{'Key':'a','Value':'1'}]}`},
	edit{"EC2::Instance", "/SecurityGroupIds", `['']`, "null"},
	edit{"EC2::Instance", "/SecurityGroupIds/0", "", "null"},
	edit{"ECS::Service", "/PlacementConstraints", `[{}]`, `[]`},
	edit{"CloudWatch::Alarm", "/AlarmActions", `[null,'']`, `[]`},
	edit{"Backup::BackupSelection", "/BackupSelection/Conditions", "null", `{'StringEquals':[],'StringLike':[]}`},
	edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/LinuxParameters", "null", `{'Capabilities':{'Add':[],'Drop':[]},'Devices':[]}`},
	edit{"Config::ConfigRule", "/Scope", "null", `{'ComplianceResourceTypes':[]}`},
	// Order
	edit{"RDS::DBSubnetGroup", "/SubnetIds", `['s-1','s-2']`, `['s-2','s-1']`},
	edit{"ElasticLoadBalancingV2::ListenerRule", "/Conditions/0/PathPatternConfig/Values", `['/a','/b']`, `['/b','/a']`},
	documents{"DynamoDB::Table", `{'AttributeDefinitions':[{'AttributeName':'a'},{'AttributeName':'b'}]}`, `{'AttributeDefinitions':[{'AttributeName':'b'},{'AttributeName':'a'}]}`},
	documents{"EC2::SecurityGroup",
		`{'SecurityGroupIngress':[{'IpProtocol':'17','FromPort':53},{'IpProtocol':'50','FromPort':0}]}`,
		`{'SecurityGroupIngress':[{'IpProtocol':'50'},{'IpProtocol':'udp','FromPort':53}]}`},
	documents{"EC2::SecurityGroupEgress", `{'IpProtocol':-1,'FromPort':0,'ToPort':65535}`, `{'IpProtocol':'-1'}`},
	// Spellings
	edit{"RDS::DBCluster", "/PreferredMaintenanceWindow", "Sun:03:00-Sun:04:00", "sun:03:00-sun:04:00"},
	edit{"S3::Bucket", "/NotificationConfiguration/QueueConfigurations/0/Filter/S3Key/Rules/0/Name", "prefix", "Prefix"},
	edit{"Route53::HostedZone", "/Name", "Example.org", "example.org."},
	edit{"ApiGatewayV2::Stage", "/AccessLogSettings/DestinationArn", "arn:aws:logs:HERE:log-group:api:*", "arn:aws:logs:HERE:log-group:api"},
	edit{"DataSync::LocationS3", "/Subdirectory", "/in", "/in/"},
	edit{"EC2::KeyPair", "/PublicKeyMaterial", "ssh-ed25519 AAAA", "ssh-ed25519 AAAA\r\n"},
	edit{"RDS::DBInstance", "/EngineVersion", "8.0", "8.0.39"},
	edit{"ElastiCache::ReplicationGroup", "/EngineVersion", "6.x", "6.2.6"},
	edit{"EC2::Subnet", "/Ipv6CidrBlock", "2001:0db8:0000:0000::/64", "2001:db8::/64"},
	edit{"ApiGateway::RestApi", "/BinaryMediaTypes/1", "image~1png", "image/png"},
	edit{"Events::Rule", "/ScheduleExpression", "rate(1 day)", "rate(24 hours)"},
	edit{"ECS::TaskDefinition", "/Cpu", ".25 vCPU", "256"},
	edit{"RDS::DBParameterGroup", "/Parameters/general_log", "ON", "1"},
	edit{"RDS::DBParameterGroup", "/Parameters/long_query_time", "2", "2.000000"},
	edit{"RDS::DBClusterParameterGroup", "/Parameters", `{'autovacuum_scale_factor':0.10}`, `{'autovacuum_scale_factor':'0.1'}`},
	edit{"ElastiCache::ParameterGroup", "/Properties/timeout", "1.0E3", "1000"},
	edit{"Route53::RecordSet", "/HostedZoneId", "Z1", "/hostedzone/Z1"},
}

var nearMisses = []sample{
	// JSON form and scalar types
	edit{"Events::Rule", "/EventPattern", `{'detail':{'n':[5]}}`, `{'detail':{'n':['5']}}`},
	edit{"Events::Rule", "/EventPattern", `{'detail':{'n':[5]}}`, `{'detail':{'n':[5.0]}}`},
	edit{"Pipes::Pipe", "/SourceParameters/FilterCriteria/Filters/0/Pattern", `{'n':[7]}`, `{'n':[7.0]}`},
	edit{"Scheduler::Schedule", "/Target/Input", `{'release':2.10}`, `{'release':2.1}`},
	edit{"Events::Rule", "/EventPattern/detail/n/0", "5", "5"},
	edit{"Events::Rule", "/Targets/0/Input", `['1']`, `[1]`},
	edit{"StepFunctions::StateMachine", "/DefinitionString", `{'States':{'A':{'ResultPath':null}}}`, `{'States':{'A':{}}}`},
	edit{"StepFunctions::StateMachine", "/Definition/States/A/Choices", `[{'Next':'B'},{'Next':'C'}]`, `[{'Next':'C'},{'Next':'B'}]`},
	edit{"Lambda::Function", "/Environment/Variables/CONFIG", `{'a':1,'b':2}`, `{'b':2,'a':1}`},
	edit{"Lambda::Function", "/Environment/Variables/TIMEOUT", "5", "5.0"},
	edit{"Lambda::Function", "/Environment/Variables/DEBUG", "True", "true"},
	edit{"SSM::Parameter", "/Value", `['a']`, "a"},
	edit{"SQS::Queue", "/Tags/0/Value", "1.10", "1.1"},
	documents{"EKS::Cluster", `{'Version':1.30}`, `{'Version':'1.3'}`},
	edit{"EC2::Volume", "/Size", "9007199254740993", "9007199254740992"},
	edit{"EFS::AccessPoint", "/RootDirectory/CreationInfo/Permissions", "0755", "755"},
	edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `['run it']`, "run it"},
	edit{"RDS::DBInstance", "/MasterUsername", "****", "****"},
	edit{"SQS::Queue", "/RedrivePolicy", `{'a':1}`, `{'a':2,'a':1}`},
	// Policy grammar
	edit{"IAM::ManagedPolicy", statement, `{'Effect':'Deny','Action':'a:B'}`, `{'Effect':'Allow','Action':'a:B'}`},
	edit{"IAM::ManagedPolicy", statement, `{'Effect':'Allow','Action':'a:B'}`, `{'Effect':'Allow','NotAction':'a:B'}`},
	edit{"IAM::ManagedPolicy", statement + "/NotAction", "null", "[]"},
	edit{"IAM::ManagedPolicy", statement + "/Resource", "arn:aws:s3:::b/Key", "arn:aws:s3:::b/key"},
	edit{"IAM::ManagedPolicy", statement + "/Resource", "arn:aws:logs:HERE:log-group:a", "arn:aws:logs:HERE:log-group:a:*"},
	edit{"IAM::ManagedPolicy", statement + "/Condition/StringEquals/aws:PrincipalArn", "123456789012", "arn:aws:iam::123456789012:root"},
	edit{"IAM::ManagedPolicy", statement + "/Condition", `{'StringEquals':{'aws:x':'A'}}`, `{'StringEquals':{'aws:x':'a'}}`},
	edit{"IAM::ManagedPolicy", statement + "/Condition", `{'StringEquals':{'aws:x':[]}}`, "null"},
	edit{"IAM::ManagedPolicy", statement + "/Condition", `{'StringEquals':{'aws:x':'a'}}`, `{'StringEquals':{'aws:x':'a','AWS:X':'b'}}`},
	edit{"IAM::ManagedPolicy", "/PolicyDocument/Version", "2012-10-17", "null"},
	edit{"S3::BucketPolicy", statement + "/Principal/AWS", "123456789012", "arn:aws-cn:iam::123456789012:root"},
	edit{"S3::BucketPolicy", statement + "/Principal/AWS", "123456789012", "arn:aws:iam::123456789012:user/root"},
	edit{"S3::BucketPolicy", statement + "/Principal", "*", `{'Service':'*'}`},
	edit{"EC2::VPCEndpoint", statement + "/Principal", "*", `{'AWS':'*'}`},
	// ARN against name
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:eu-west-1:210987654321:function:f"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:us-east-1:123456789012:function:f"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws-cn:lambda:HERE:function:f"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:sqs:HERE:f"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:HERE:layer:f"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:HERE:function:f:old"},
	edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:HERE:function:other:f"},
	edit{"Lambda::Function", "/Environment/Variables/FunctionName", "f", "arn:aws:lambda:HERE:function:f"},
	edit{"SNS::Topic", "/KmsMasterKeyId", "shop", "arn:aws:kms:HERE:alias/shop"},
	edit{"ECS::Service", "/TaskDefinition", "web", "arn:aws:ecs:HERE:task-definition/web:4"},
	// Empty against absent, and system tags
	edit{"WAFv2::WebACL", "/Rules/0/Action/Block", "{}", "null"},
	edit{"S3::Bucket", "/NotificationConfiguration", `{'EventBridgeConfiguration':{}}`, "null"},
	edit{"S3::Bucket", "/LoggingConfiguration", "{}", "null"},
	edit{"EC2::Instance", "/BlockDeviceMappings/1/NoDevice", "", "null"},
	edit{"EC2::Instance", "/BlockDeviceMappings/1/Ebs", "{}", "null"},
	edit{"ApiGatewayV2::Api", "/CorsConfiguration", "null", "{}"},
	edit{"MediaLive::Channel", "/EncoderSettings/AudioDescriptions/0/CodecSettings/PassThroughSettings", "{}", "null"},
	edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `['']`, "null"},
	edit{"ElasticLoadBalancingV2::ListenerRule", "/Conditions/0/Values", `['']`, "null"},
	edit{"CloudTrail::Trail", "/EventSelectors", `[{}]`, "null"},
	edit{"Lambda::Url", "/Cors", "null", `{'AllowOrigins':[]}`},
	edit{"EC2::SecurityGroup", "/SecurityGroupEgress", `[{}]`, "null"},
	edit{"SQS::Queue", "/Tags/0/Value", "caf\uFFFD", "caf\uFFFD"},
	edit{"S3::Bucket", "/ObjectLockEnabled", "false", "null"},
	edit{"Lambda::Function", "/ReservedConcurrentExecutions", "null", "0"},
	edit{"Lambda::Function", "/Environment/Variables/Flag", "", "null"},
	edit{"Lambda::Function", "/Environment/Variables/Flag", "null", "null"},
	edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command/1", "null", ""},
	edit{"ElasticLoadBalancingV2::Listener", "/DefaultActions/0/RedirectConfig/Query", "", "null"},
	edit{"SQS::Queue", "/Tags/1", "null", `{'Key':'aws-team','Value':'aws:x'}`},
	edit{"SQS::Queue", "/Tags/0", `{'Key':'team','Value':'a'}`, `{'Key':'aws:x','Value':'a'}`},
	edit{"FMS::Policy", "/ResourceTags/0", `{'Key':'aws:cloudformation:stack-name','Value':'a'}`, "null"},
	// Order
	edit{"RDS::DBSubnetGroup", "/SubnetIds", `['a','a','b']`, `['a','b','b']`},
	edit{"RDS::DBSubnetGroup", "/SubnetIds/0", "a", "b"},
	documents{"CloudFront::Distribution", `{'DistributionConfig':{'CacheBehaviors':[{'PathPattern':'/a*'},{'PathPattern':'*'}]}}`,
		`{'DistributionConfig':{'CacheBehaviors':[{'PathPattern':'*'},{'PathPattern':'/a*'}]}}`},
	edit{"ECS::TaskDefinition", "/ContainerDefinitions/0/Environment", `[{'Name':'A','Value':'1'},{'Name':'A','Value':'2'}]`, `[{'Name':'A','Value':'2'},{'Name':'A','Value':'1'}]`},
	documents{"SQS::Queue", `{'Tags':[{'Key':'a','Value':'1'},{'Key':'b','Value':'2'}]}`, `{'Tags':[{'Key':'a','Value':'2'},{'Key':'b','Value':'1'}]}`},
	documents{"EC2::SecurityGroup", `{'SecurityGroupIngress':[{'IpProtocol':'tcp','FromPort':22}]}`, `{'SecurityGroupIngress':[{'IpProtocol':'-1'}]}`},
	documents{"EC2::SecurityGroup", `{'SecurityGroupIngress':[{'IpProtocol':'6','FromPort':22}]}`, `{'SecurityGroupIngress':[{'IpProtocol':'6'}]}`},
	edit{"Events::Rule", "/EventPattern", `{'n':[{'numeric':['>',1,'<',9]}]}`, `{'n':[{'numeric':['>',9,'<',1]}]}`},
	documents{"SNS::Subscription", `{'FilterPolicy':{'n':[{'numeric':['>',1,'<',9]}]}}`, `{'FilterPolicy':{'n':[{'numeric':['<',1,'>',9]}]}}`},
	edit{"Events::Rule", "/Targets/0/Input", `{'EventPattern':['a','b']}`, `{'EventPattern':['b','a']}`},
	edit{"Batch::ComputeEnvironment", "/ComputeResources/InstanceTypes", `['c6i','m6i']`, `['m6i','c6i']`},
	edit{"Transfer::Server", "/EndpointDetails/SubnetIds", `['s-1','s-2']`, `['s-2','s-1']`},
	edit{"S3::Bucket", "/CorsConfiguration/CorsRules", `[{'MaxAge':1},{'MaxAge':2}]`, `[{'MaxAge':2},{'MaxAge':1}]`},
	edit{"CodeBuild::Project", "/Environment/EnvironmentVariables",
		`[{'Name':'A','Value':'1'},{'Name':'B','Value':'${A}'}]`, `[{'Name':'B','Value':'${A}'},{'Name':'A','Value':'1'}]`},
	// Spellings
	edit{"RDS::DBParameterGroup", "/Parameters/compatibility_version", "12.0", "12"},
	edit{"RDS::DBParameterGroup", "/Parameters/compatible", "12.10", "12.1"},
	edit{"Glue::Job", "/DefaultArguments/--size", "2", "2.0"},
	edit{"SQS::Queue", "/QueueName", "Orders", "orders"},
	edit{"S3::Bucket", "/LifecycleConfiguration/Rules/0/Prefix", "logs/", "logs"},
	edit{"ApiGateway::Stage", "/AccessLogSetting/DestinationArn", "arn:aws:firehose:HERE:a:*", "arn:aws:firehose:HERE:a"},
	edit{"RDS::DBInstance", "/EngineVersion", "16.1", "16.10"},
	edit{"RDS::DBInstance", "/EngineVersion", "16.1", "16"},
	edit{"EKS::Addon", "/AddonVersion", "v1", "v1.2"},
	edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/IpProtocol", "6", "udp"},
	edit{"EC2::SecurityGroup", "/SecurityGroupIngress/0/CidrIp", "10.0.0.0/16", "10.0.0.0/8"},
	edit{"Events::Rule", "/ScheduleExpression", "rate(1 hour)", "rate(1 minute)"},
	edit{"RDS::DBParameterGroup", "/Parameters/general_log", "ON", "2"},
}

func TestEquivalentsAreSetAside(t *testing.T) {
	for _, s := range equivalents {
		if open, proven := judged(s.resource()); open != nil || proven.Reason == "" {
			t.Errorf("%v was reported: %+v", s, open)
		}
	}
}

func TestNearMissesAreReported(t *testing.T) {
	for _, s := range nearMisses {
		if open, proven := judged(s.resource()); open == nil || proven != nil {
			t.Errorf("%v was set aside: %+v", s, proven)
		}
	}
}

// mutations returns a copy of the value for each of its leaves, with that leaf changed.
func mutations(value any, alter func(string) string) []any {
	var all []any
	switch v := value.(type) {
	case nil:
	case []any:
		for i := range v {
			for _, mutated := range mutations(v[i], alter) {
				all = append(all, slices.Replace(slices.Clone(v), i, i+1, mutated))
			}
		}
	case map[string]any:
		for _, key := range keysOf(v) {
			if hasReservedKey(v) {
				break // Nothing in a system tag is meaningful.
			}
			for _, mutated := range mutations(v[key], alter) {
				copied, _ := property.Decode(property.Encode(v)).(map[string]any)
				copied[key] = mutated
				all = append(all, copied)
			}
		}
	default:
		all = append(all, alter(property.TextAt(v)))
	}
	return all
}

func TestChangingAnyValueBringsASuppressedCaseBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alter := func(text string) string { return fmt.Sprintf("%c%s", "qz79"[random.IntN(4)], text) }
	for range 5 {
		for _, s := range equivalents {
			for _, changed := range changedCopies(s, alter) {
				if open, _ := judged(changed.resource()); open == nil {
					t.Fatalf("%v was set aside, like %v", changed, s)
				}
			}
		}
	}
}

func changedCopies(s sample, alter func(string) string) []sample {
	var copies []sample
	switch s := s.(type) {
	case edit:
		if strings.HasPrefix(s.path, "/Tags/aws:") {
			return nil
		}
		for _, actual := range mutations(property.Decode(shorthand.Replace(s.actual)), alter) {
			copies = append(copies, edit{s.resourceType, s.path, s.expected, property.Encode(actual)})
		}
	case documents:
		for _, actual := range mutations(property.Decode(shorthand.Replace(s.actual)), alter) {
			copies = append(copies, documents{s.resourceType, s.expected, property.Encode(actual)})
		}
	}
	return copies
}

func TestALongShuffledListIsProvedAndOneChangeInItIsNot(t *testing.T) {
	addresses := make([]any, 3000)
	for i := range addresses {
		addresses[i] = fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
	}
	expected := property.Encode(addresses)
	rand.New(rand.NewPCG(5, 6)).Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	judge := func() *drift.Finding {
		open, _ := judged(documents{"WAFv2::IPSet", `{'Addresses':` + expected + "}", `{'Addresses':` + property.Encode(addresses) + "}"}.resource())
		return open
	}
	if open := judge(); open != nil {
		t.Errorf("%d differences were reported", len(open.Differences))
	}
	if addresses[1500] = "192.0.2.0/24"; judge() == nil {
		t.Error("a new address was set aside")
	}
}

// FuzzEquivalence checks that every difference is accounted for, and that a value which only one
// side holds is never proved away.
func FuzzEquivalence(f *testing.F) {
	for _, s := range slices.Concat(equivalents, nearMisses) {
		r := s.resource()
		d := r.Differences[0]
		f.Add(r.Type, d.Path, d.Expected, d.Actual, r.Expected, r.Actual)
	}
	f.Fuzz(func(t *testing.T, resourceType, path, expected, actual, expectedDocument, actualDocument string) {
		r := drift.Resource{
			Type: resourceType, Status: drift.StatusModified, Expected: expectedDocument, Actual: actualDocument,
			Differences: []drift.Difference{difference(path, expected, actual)},
		}
		open, proven := judged(r)
		if (open == nil) == (proven == nil) || open != nil && (open.Severity.Rank() == 0 || open.Why == "") {
			t.Fatalf("got %+v and %+v", open, proven)
		}
		const stranger = "a value from nowhere"
		r.Differences[0].Actual = stranger
		if open, _ := judged(r); open == nil && !strings.Contains(path, reservedTagPrefix) && !strings.Contains(strings.ToLower(expected), stranger) {
			t.Fatalf("%q was set aside against %q", stranger, expected)
		}
		r.Differences = nil
		if open, proven := judged(r); open == nil && proven == nil {
			t.Fatal("a modified resource vanished")
		}
	})
}

func TestNestedListsCostLittle(t *testing.T) {
	for _, level := range [][2]string{{"[", "]"}, {"[1,", "]"}, {`[2,{"$or":`, "}]"}} {
		nested := func(leaf string) string { return strings.Repeat(level[0], 45) + leaf + strings.Repeat(level[1], 45) }
		r := edit{"Events::Rule", "/EventPattern", nested("3"), nested("4")}.resource()
		s := newSubject(home, r)
		if open, _ := s.judgeModified(mask.New(nil), home, r); open == nil || s.pairings > 5000 {
			t.Errorf("%s: %d pairings gave %v", level, s.pairings, open)
		}
	}
}

func BenchmarkNestedLists(b *testing.B) {
	nested := func(leaf string) string { return strings.Repeat("[", 95) + leaf + strings.Repeat("]", 95) }
	r := edit{"Events::Rule", "/EventPattern", nested("1"), nested("2")}.resource()
	for b.Loop() {
		judged(r)
	}
}
