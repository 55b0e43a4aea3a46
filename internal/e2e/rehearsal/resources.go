package rehearsal

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"driftsweep/internal/sim"
)

// kind is a resource as CDK might write it. A <LogicalId> in its properties is a Ref to a neighbour.
type kind struct {
	logicalID, resourceType, declared, undeclared string
	undetected                                    bool
}

// kinds are those of a small service. Their undeclared values are about as many as AWS returns.
var kinds = []kind{
	{logicalID: "Queue", resourceType: "SQS::Queue", declared: `{"DelaySeconds":20}`,
		undeclared: `{"VisibilityTimeout":30,"MaximumMessageSize":1048576,"MessageRetentionPeriod":345600,"ReceiveMessageWaitTimeSeconds":0,"SqsManagedSseEnabled":true}`},
	{logicalID: "Bucket", resourceType: "S3::Bucket", declared: `{"VersioningConfiguration":{"Status":"Enabled"}}`,
		undeclared: `{"AbacStatus":"Disabled","OwnershipControls":{"Rules":[{"ObjectOwnership":"BucketOwnerEnforced"}]},
			"PublicAccessBlockConfiguration":{"BlockPublicAcls":true,"BlockPublicPolicy":true,"IgnorePublicAcls":true,"RestrictPublicBuckets":true},
			"BucketEncryption":{"ServerSideEncryptionConfiguration":[{"BucketKeyEnabled":false,"ServerSideEncryptionByDefault":{"SSEAlgorithm":"AES256"}}]}}`},
	{logicalID: "BucketPolicy", resourceType: "S3::BucketPolicy", undetected: true, declared: `{"Bucket":"<Bucket>","PolicyDocument":{"Version":"2012-10-17","Statement":[
		{"Effect":"Deny","Principal":{"AWS":"*"},"Action":"s3:*","Resource":"arn:aws:s3:::<Bucket>/*","Condition":{"Bool":{"aws:SecureTransport":"false"}}}]}}`},
	{logicalID: "Role", resourceType: "IAM::Role", undeclared: `{"Path":"/","MaxSessionDuration":3600,"Description":""}`,
		declared: `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"],"AssumeRolePolicyDocument":{"Version":"2012-10-17",
			"Statement":[{"Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},"Action":"sts:AssumeRole"}]}}`},
	{logicalID: "RolePolicy", resourceType: "IAM::Policy", undetected: true, declared: `{"Roles":["<Role>"],"PolicyName":"DefaultPolicy","PolicyDocument":{"Version":"2012-10-17","Statement":[
		{"Effect":"Allow","Action":["s3:GetObject*","s3:GetBucket*","s3:List*","s3:PutObject","s3:Abort*"],"Resource":["arn:aws:s3:::<Bucket>","arn:aws:s3:::<Bucket>/*"]},
		{"Effect":"Allow","Action":["xray:PutTraceSegments","xray:PutTelemetryRecords"],"Resource":"*"}]}}`},
	{logicalID: "Function", resourceType: "Lambda::Function",
		declared: `{"Handler":"bootstrap","Runtime":"provided.al2023","Timeout":30,"Environment":{"Variables":{"BUCKET":"<Bucket>","LEVEL":"info"}}}`,
		undeclared: `{"MemorySize":128,"Architectures":["x86_64"],"PackageType":"Zip","EphemeralStorage":{"Size":512},"TracingConfig":{"Mode":"PassThrough"},
			"RuntimeManagementConfig":{"UpdateRuntimeOn":"Auto"},"RecursiveLoop":"Terminate","LoggingConfig":{"LogFormat":"Text"}}`},
	{logicalID: "Logs", resourceType: "Logs::LogGroup", declared: `{"RetentionInDays":30}`, undeclared: `{"LogGroupClass":"STANDARD","DeletionProtectionEnabled":false}`},
	{logicalID: "Table", resourceType: "DynamoDB::Table", declared: `{"BillingMode":"PAY_PER_REQUEST","KeySchema":[{"AttributeName":"id","KeyType":"HASH"}]}`,
		undeclared: `{"DeletionProtectionEnabled":false,"TableClass":"STANDARD","TimeToLiveSpecification":{"Enabled":false},
			"PointInTimeRecoverySpecification":{"PointInTimeRecoveryEnabled":false},"WarmThroughput":{"ReadUnitsPerSecond":12000,"WriteUnitsPerSecond":4000}}`},
	{logicalID: "Alarm", resourceType: "CloudWatch::Alarm", undeclared: `{"ActionsEnabled":true,"TreatMissingData":"missing","AlarmActions":[],"OKActions":[]}`,
		declared: `{"Namespace":"AWS/Lambda","MetricName":"Errors","Dimensions":[{"Name":"FunctionName","Value":"<Function>"}],"Period":300,"Threshold":1}`},
	{logicalID: "Schedule", resourceType: "Events::Rule", declared: `{"ScheduleExpression":"rate(1 hour)"}`, undeclared: `{"State":"ENABLED","EventBusName":"default"}`},
}

var (
	reference    = regexp.MustCompile(`<(\w+)>`)
	textWithRefs = regexp.MustCompile(`"[^"]*<\w+>[^"]*"`)
)

// nth gives a stack's resource its kind, and the suffix that tells it from others of that kind.
func nth(i int) (k kind, suffix string) {
	if i >= len(kinds) {
		suffix = fmt.Sprint(i/len(kinds) + 1)
	}
	return kinds[i%len(kinds)], suffix
}

// resources makes a stack's resources, with physical ids that begin with a name that no other stack has.
func resources(name string, count int) []*sim.Resource {
	made := make([]*sim.Resource, count)
	for i := range made {
		k, suffix := nth(i)
		physicalID := func(logicalID string) string { return name + "-" + strings.ToLower(logicalID) + suffix }
		made[i] = &sim.Resource{
			LogicalID: k.logicalID + suffix, PhysicalID: physicalID(k.logicalID), Type: "AWS::" + k.resourceType, Unsupported: k.undetected, Undeclared: k.undeclared,
			Expected: reference.ReplaceAllStringFunc(k.declared, func(ref string) string { return physicalID(strings.Trim(ref, "<>")) }),
		}
	}
	return made
}

func templateOf(count int) string {
	entries := make([]string, count)
	for i := range entries {
		k, suffix := nth(i)
		properties := textWithRefs.ReplaceAllStringFunc(k.declared, func(text string) string {
			return `{"Fn::Sub":` + reference.ReplaceAllString(text, "$${${1}"+suffix+"}") + `}`
		})
		entries[i] = fmt.Sprintf(`"%s%s":{"Type":"AWS::%s","Properties":%s}`, k.logicalID, suffix, k.resourceType, properties)
	}
	return `{"Resources":{` + strings.Join(entries, ",") + `}}`
}

// schemas give each readable type its properties, and a dozen more that are not set.
func schemas() map[string]string {
	all := map[string]string{}
	for _, k := range kinds {
		if k.undetected {
			continue
		}
		var names map[string]json.RawMessage
		_ = json.Unmarshal([]byte(k.declared), &names)
		_ = json.Unmarshal([]byte(k.undeclared), &names)
		properties := `"Id":{}`
		for name := range names {
			properties += `,"` + name + `":{}`
		}
		for i := range 12 {
			properties += fmt.Sprintf(`,"Unset%d":{}`, i)
		}
		all["AWS::"+k.resourceType] = `{"primaryIdentifier":["/properties/Id"],"readOnlyProperties":["/properties/Id"],"handlers":{"read":{},"update":{}},"properties":{` + properties + `}}`
	}
	return all
}
