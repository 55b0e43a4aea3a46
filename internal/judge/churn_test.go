package judge

import (
	"slices"
	"testing"

	"driftsweep/internal/drift"
)

func TestChurn(t *testing.T) {
	const (
		group       = "arn:aws:elasticloadbalancing:HERE:targetgroup/"
		codeDeploy  = `{'DeploymentController':{'Type':'CODE_DEPLOY'},'TaskDefinition':`
		forward     = `{'Actions':[{'TargetGroupArn':'` + group + `a/1'}]}`
		logDelivery = `{'Effect':'Allow','Resource':'arn:aws:s3:::b/*','Principal':{'Service':'delivery.logs.amazonaws.com'},`
		ownAccount  = `'Condition':{'StringEquals':{'aws:SourceAccount':'123456789012'}}}`
	)
	weighted := func(a, b string) string {
		return `{'Actions':[{'ForwardConfig':{'TargetGroups':[{'TargetGroupArn':'` + group + a + `'},{'TargetGroupArn':'` + group + b + `'}]}}]}`
	}
	byPreset := map[string][]sample{
		autoscaling: {
			edit{"ECS::Service", "/DesiredCount", "4", "9"},
			edit{"DynamoDB::Table", "/GlobalSecondaryIndexes/1/ProvisionedThroughput/ReadCapacityUnits", "5", "40"},
			documents{"EKS::Nodegroup", `{'ScalingConfig':{'MinSize':0,'MaxSize':5,'DesiredSize':2}}`, `{'ScalingConfig':{'MinSize':0,'MaxSize':5,'DesiredSize':0}}`},
			documents{"RDS::DBInstance", `{'AllocatedStorage':'20','MaxAllocatedStorage':100}`, `{'AllocatedStorage':'30','MaxAllocatedStorage':100}`},
		},
		minorVersions: {
			edit{"RDS::DBInstance", "/EngineVersion", "16.1", "16.10"},
			edit{"RDS::DBCluster", "/EngineVersion", "8.0.mysql_aurora.3.04.0", "8.0.mysql_aurora.3.08.2"},
			edit{"ElastiCache::ReplicationGroup", "/EngineVersion", "7.0", "7.1.0"},
		},
		blueGreen: {
			documents{"ECS::Service", codeDeploy + `'web:9'}`, codeDeploy + `'arn:aws:ecs:HERE:task-definition/web:10'}`},
			documents{"ElasticLoadBalancingV2::ListenerRule", forward, weighted("a/1", "b/2")},
			edit{"ElasticLoadBalancingV2::Listener", "/DefaultActions/0/TargetGroupArn", group + "web-blue/1", group + "web-green/2"},
			edit{"ElasticLoadBalancingV2::Listener", "/DefaultActions/0/ForwardConfig/TargetGroups/0/Weight", "100", "0"},
			edit{"Lambda::Alias", "/FunctionVersion", "9", "12"},
		},
		serviceAdded: {
			edit{"EC2::Subnet", "/Tags/2", "null", `{'Key':'kubernetes.io/cluster/shop','Value':'shared'}`},
			edit{"RDS::DBInstance", "/BackupRetentionPeriod", "1", "14"},
			edit{"S3::BucketPolicy", "/PolicyDocument/Statement/2", "null", logDelivery + `'Action':'s3:GetBucketAcl',` + ownAccount},
		},
		ssmValues: {edit{"SSM::Parameter", "/Value", "a", "b"}},
		"": {
			edit{"ECS::Service", "/DesiredCount", "4", "0"},
			edit{"AutoScaling::AutoScalingGroup", "/MaxSize", "4", "9"},
			edit{"RDS::DBInstance", "/AllocatedStorage", "20", "30"},
			documents{"AutoScaling::AutoScalingGroup", `{'MaxSize':4,'DesiredCapacity':2}`, `{'MaxSize':9,'DesiredCapacity':8}`},
			documents{"DynamoDB::Table", `{'BillingMode':'PROVISIONED','ProvisionedThroughput':{'ReadCapacityUnits':5}}`,
				`{'BillingMode':'PAY_PER_REQUEST','ProvisionedThroughput':{'ReadCapacityUnits':0}}`},
			edit{"RDS::DBInstance", "/EngineVersion", "15.4", "16.4"},
			edit{"RDS::DBInstance", "/EngineVersion", "15.4", "15.2"},
			edit{"RDS::DBInstance", "/EngineVersion", "8.0.39", "8.4.3"},
			edit{"RDS::DBInstance", "/EngineVersion", "10.6", "10.11.9"},
			documents{"RDS::DBInstance", `{'AutoMinorVersionUpgrade':false,'EngineVersion':'15.4'}`, `{'AutoMinorVersionUpgrade':false,'EngineVersion':'15.5'}`},
			edit{"ECS::Service", "/TaskDefinition", "web:9", "web:10"},
			documents{"ECS::Service", codeDeploy + `'web:9'}`, codeDeploy + `'miner:10'}`},
			documents{"ElasticLoadBalancingV2::ListenerRule", forward, weighted("b/2", "c/3")},
			edit{"ElasticLoadBalancingV2::Listener", "/DefaultActions/0/TargetGroupArn", group + "web/1", group + "admin/2"},
			edit{"EC2::Subnet", "/Tags/2", `{'Key':'AmazonECSManaged'}`, "null"},
			edit{"EC2::Subnet", "/Tags", "null", `[{'Key':'AmazonECSManaged'},{'Key':'owner'}]`},
			documents{"RDS::DBInstance", `{'BackupRetentionPeriod':7,'PreferredBackupWindow':'a'}`, `{'BackupRetentionPeriod':1,'PreferredBackupWindow':'b'}`},
			edit{"S3::BucketPolicy", "/PolicyDocument/Statement/2", "null", logDelivery + `'Action':'s3:*',` + ownAccount},
			edit{"S3::BucketPolicy", "/PolicyDocument/Statement/2", "null", logDelivery + `'Action':'s3:PutObject'}`},
			edit{"SSM::Parameter", "/Type", "String", "StringList"},
		},
	}
	for preset, samples := range byPreset {
		if preset != "" && !slices.ContainsFunc(Presets(), func(p Preset) bool { return p.Name == preset }) {
			t.Errorf("Presets leaves out %s", preset)
		}
		for _, s := range samples {
			open, _ := judged(s.resource())
			if open == nil {
				t.Errorf("%v was set aside", s)
				continue
			}
			for _, d := range open.Differences {
				if d.Preset != preset || preset != "" && d.Severity != drift.Low {
					t.Errorf("%v: %s is %s with preset %q, want preset %q", s, d.Path, d.Severity, d.Preset, preset)
				}
			}
		}
	}
}
