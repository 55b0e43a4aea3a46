package judge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// churnRule recognises a change that something other than a person usually makes.
type churnRule struct {
	preset, why string
	applies     func(s *subject, c change) bool
	where       where
}

const (
	whyScaled   = "capacity that auto scaling moves"
	whyDeployed = "moved by a blue/green deployment"
)

var churnRules = []churnRule{
	{autoscaling, whyScaled, scaledWithin("MinSize", "MaxSize"), in(table{
		"AutoScaling::AutoScalingGroup": "/DesiredCapacity",
		"EKS::Nodegroup":                "/ScalingConfig/DesiredSize",
	})},
	{autoscaling, whyScaled, scaledWithin("MinvCpus", "MaxvCpus"), in(table{
		"Batch::ComputeEnvironment": "/ComputeResources/DesiredvCpus",
	})},
	{autoscaling, whyScaled, scaled, in(table{
		"ECS::Service":                  "/DesiredCount",
		"DynamoDB::Table":               "ProvisionedThroughput/ReadCapacityUnits ProvisionedThroughput/WriteCapacityUnits",
		"Cassandra::Table":              "ProvisionedThroughput/ReadCapacityUnits ProvisionedThroughput/WriteCapacityUnits",
		"Lambda::Alias Lambda::Version": "/ProvisionedConcurrencyConfig/ProvisionedConcurrentExecutions",
		"EC2::SpotFleet":                "/SpotFleetRequestConfigData/TargetCapacity",
		"ElastiCache::ReplicationGroup": "/NumNodeGroups /ReplicasPerNodeGroup",
		"AppStream::Fleet":              "/ComputeCapacity/DesiredInstances",
		"GameLift::Fleet":               "DesiredEC2Instances",
		"EMR::InstanceGroupConfig":      "/InstanceCount",
	})},
	{autoscaling, "storage that grows automatically", storageGrew, in(table{"RDS::DBInstance": "/AllocatedStorage"})},
	{minorVersions, "a minor upgrade, which AWS applies", minorUpgrade, in(table{
		"RDS::* Neptune::* DocDB::* ElastiCache::* MemoryDB::Cluster AmazonMQ::Broker DMS::ReplicationInstance": "/EngineVersion",
	})},
	{blueGreen, whyDeployed, taskRedeployed, in(table{"ECS::Service": "/TaskDefinition /LoadBalancers/TargetGroupArn"})},
	{blueGreen, whyDeployed, aliasMovedOn, in(table{"Lambda::Alias": "/FunctionVersion"})},
	{blueGreen, whyDeployed, trafficShifted, in(table{
		"ElasticLoadBalancingV2::Listener*": "TargetGroupArn ForwardConfig ForwardConfig/TargetGroups TargetGroups/Weight",
	})},
	{serviceAdded, "a tag that an AWS service adds", serviceTagged, in(table{"*": "/Tags /Tags/*"})},
	{serviceAdded, "a setting that AWS Backup takes over", backupTookOver, in(table{
		"RDS::DBInstance RDS::DBCluster": "/BackupRetentionPeriod /PreferredBackupWindow",
	})},
	{serviceAdded, "a statement that AWS adds to deliver logs", logDeliveryAdded, in(table{
		"S3::BucketPolicy Logs::ResourcePolicy": "/PolicyDocument/Statement",
	})},
	{ssmValues, "a parameter's value, which another tool may own", valueReplaced, in(table{"SSM::Parameter": "/Value"})},
}

// assess rates a change that no proof sets aside.
func (s *subject) assess(c change) rating {
	for _, rule := range churnRules {
		if rule.where.covers(s.resourceType, c.path) && rule.applies(s, c) {
			return rating{drift.Low, rule.why, rule.preset}
		}
	}
	return s.rate(c, s.holderOf(c))
}

// scaled leaves out a drop to zero, which stops a service or comes with a new billing mode.
func scaled(s *subject, c change) bool {
	expected, actual := c.texts()
	_, billingChanged := s.alsoChanged("BillingMode")
	return property.IsIndex(expected) && less("0", actual) && !billingChanged
}

// scaledWithin accepts a count between the template's bounds, which scaling never leaves.
func scaledWithin(lower, upper string) func(*subject, change) bool {
	return func(s *subject, c change) bool {
		expected, actual := c.texts()
		bound := func(name string) string {
			path := c.path.Parent().Child(name)
			if moved, ok := s.alsoChanged(path...); ok {
				return property.TextAt(moved.expected)
			}
			return property.TextAt(s.expected, path...)
		}
		return property.IsIndex(expected) && property.IsIndex(actual) &&
			!less(actual, bound(lower)) && !less(bound(upper), actual)
	}
}

func storageGrew(s *subject, c change) bool {
	expected, actual := c.texts()
	order, limited := compareNumbers(actual, property.TextAt(s.expected, "MaxAllocatedStorage"))
	return less(expected, actual) && limited && order <= 0
}

var digits = regexp.MustCompile(`\d{1,9}`)

func versionNumbers(version string) []int {
	var numbers []int
	for _, text := range digits.FindAllString(version, -1) {
		n, _ := strconv.Atoi(text)
		numbers = append(numbers, n)
	}
	return numbers
}

// minorUpgrade accepts a later version of the same major one, unless the template turned such upgrades off.
func minorUpgrade(s *subject, c change) bool {
	expected, actual := c.texts()
	before, after := versionNumbers(expected), versionNumbers(actual)
	// A major version is two numbers, as in MySQL 8.0, except for caches and for PostgreSQL from 10 on.
	major := 2
	postgres := len(before) == 2 && len(after) == 2 && before[0] >= 10 && property.TextAt(s.expected, "Engine") != "mariadb"
	if postgres || matchesAny(s.resourceType, []string{"ElastiCache::*", "MemoryDB::*"}) {
		major = 1
	}
	return len(before) > major && len(after) > major && slices.Equal(before[:major], after[:major]) &&
		slices.Compare(before, after) < 0 && lowerASCII(property.TextAt(s.expected, "AutoMinorVersionUpgrade")) != "false"
}

// taskRedeployed needs the template to name a controller: without one, a new revision is somebody's deployment.
func taskRedeployed(s *subject, c change) bool {
	if controller := property.TextAt(s.expected, "DeploymentController", "Type"); controller != "CODE_DEPLOY" && controller != "EXTERNAL" {
		return false
	}
	expected, actual := c.texts()
	if c.path.Last() == "TargetGroupArn" {
		return s.isLocalARN(expected) && s.isLocalARN(actual)
	}
	oldFamily, oldRevision := splitRevision(expected)
	newFamily, newRevision := splitRevision(actual)
	_, sameFamily := s.same(change{c.path, oldFamily, newFamily})
	return sameFamily && less(oldRevision, newRevision)
}

func splitRevision(taskDefinition string) (family, revision string) {
	at := strings.LastIndex(taskDefinition, ":")
	return taskDefinition[:max(at, 0)], taskDefinition[at+1:]
}

func (s *subject) isLocalARN(text string) bool {
	arn, ok := drift.ParseARN(text)
	return ok && s.isLocal(arn)
}

func aliasMovedOn(_ *subject, c change) bool { return less(c.texts()) }

var colour = regexp.MustCompile(`(?i)blue|green`)

// trafficShifted accepts new weights, a swap between a blue and a green target group, and a weighted
// pair in place of a target group that is still one of the two.
func trafficShifted(s *subject, c change) bool {
	expected, actual := c.texts()
	switch {
	case c.path.Last() == "Weight":
		return property.IsIndex(expected) && property.IsIndex(actual)
	case expected != "" && actual != "":
		return s.isLocalARN(actual) && colour.MatchString(expected) && colour.MatchString(actual)
	case len(c.path) < 3:
		return false
	}
	declared, live := targetGroups(property.At(s.expected, c.path[:2]...)), targetGroups(property.At(s.actual, c.path[:2]...))
	return len(declared) == 1 && len(live) == 2 && slices.Contains(live, declared[0]) &&
		s.isLocalARN(live[0]) && s.isLocalARN(live[1])
}

func targetGroups(action any) []string {
	var arns []string
	for _, holder := range append([]any{action}, asList(property.At(action, "ForwardConfig", "TargetGroups"))...) {
		if arn := property.TextAt(holder, "TargetGroupArn"); arn != "" && !slices.Contains(arns, arn) {
			arns = append(arns, arn)
		}
	}
	return arns
}

var serviceTagKey = regexp.MustCompile(`^(AmazonECSManaged|AmazonECSCreated|GuardDutyManaged|AWSApplicationMigrationServiceManaged|` +
	`LogDeliveryEnabled|(eks|elasticbeanstalk|lambda-console):.+|(kubernetes\.io/cluster|k8s\.io/cluster-autoscaler)/.+)$`)

func serviceTagged(_ *subject, c change) bool {
	if !c.added() {
		return false
	}
	if len(c.path) == 2 && !property.IsIndex(c.path[1]) {
		return serviceTagKey.MatchString(c.path[1])
	}
	tags := asList(withoutSystemTags(asList(c.actual)))
	return len(tags) > 0 && !slices.ContainsFunc(tags, func(tag any) bool {
		return !serviceTagKey.MatchString(property.TextAt(tag, "Key"))
	})
}

// backupTookOver accepts neither setting if backups are now kept for less long.
func backupTookOver(s *subject, c change) bool {
	retention, changed := s.alsoChanged("BackupRetentionPeriod")
	return valueReplaced(s, c) && (!changed || less(retention.texts()))
}

func valueReplaced(_ *subject, c change) bool { return c.expected != nil && c.actual != nil }

var (
	logDeliverers      = property.SetOf("delivery.logs.amazonaws.com logging.s3.amazonaws.com")
	logDeliveryActions = property.SetOf("s3:putobject s3:getbucketacl s3:listbucket logs:createlogstream logs:putlogevents")
	plainElements      = property.SetOf("Sid Effect Principal Action Resource Condition")
)

// logDeliveryAdded accepts only the narrow statement that AWS writes: its log service, writing logs, for this account.
func logDeliveryAdded(s *subject, c change) bool {
	statement := c.actual
	if !c.added() || !allIn(plainElements, keysOf(statement)) ||
		!slices.Equal(keysOf(property.At(statement, "Principal")), []string{"Service"}) {
		return false
	}
	var accounts []string
	equals := property.At(statement, "Condition", "StringEquals")
	for _, key := range keysOf(equals) {
		if conditionKey(key) == "aws:sourceaccount" {
			accounts = append(accounts, textsOf(property.At(equals, key))...)
		}
	}
	return property.TextAt(statement, "Effect") == "Allow" && slices.Equal(accounts, []string{s.account}) &&
		allIn(logDeliverers, textsOf(property.At(statement, "Principal"))) &&
		allIn(logDeliveryActions, textsOf(s.canonical(property.Path{"Action"}, property.At(statement, "Action"))))
}

func allIn(set property.Set, names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !set[name] })
}

// textsOf lists every scalar in a value, sorted.
func textsOf(value any) []string {
	var texts []string
	property.Leaves(value, func(text string) { texts = append(texts, text) })
	slices.Sort(texts)
	return texts
}
