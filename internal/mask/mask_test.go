package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

func TestValueMasksSecrets(t *testing.T) {
	for _, c := range []struct{ resourceType, path, value, want string }{
		{"Lambda::Function", "/Environment/Variables/STAGE", "hush", "[masked]"},
		{"Lambda::Function", "/Environment/Variables/Name", `{"a":"hush"}`, "[masked]"},
		{"Lambda::Function", "/Environment", `{"Variables":{"A":"hush","B":7}}`, `{"Variables":{"A":"[masked]","B":"[masked]"}}`},
		{"Lambda::Function", "/Environment", `{"Variables":{"A":"hush","A":""}}`, "[masked]"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Environment/3/Value", "hush", "[masked]"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/1", `{"Environment":[{"Name":"A","Value":"hush"}],"Image":"web:2"}`,
			`{"Environment":[{"Name":"A","Value":"[masked]"}],"Image":"web:2"}`},
		{"ECS::TaskDefinition", "/ContainerDefinitions", `[{"Environment":[{"Name":"A","Value":"hu`, "[masked]"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `["run","--db-password","hush","-v"]`, `["[masked]","--db-password","[masked]","-v"]`},
		{"Batch::JobDefinition", "/EksProperties/PodProperties/Containers/0/Env/0", "A=hush", "A=[masked]"},
		{"CodeBuild::Project", "/Environment", `{"EnvironmentVariables":[{"Name":"A","Type":"PLAINTEXT","Value":"hush"}],"Image":"std:7"}`,
			`{"EnvironmentVariables":[{"Name":"A","Type":"PLAINTEXT","Value":"[masked]"}],"Image":"std:7"}`},
		{"CodePipeline::Pipeline", "/Stages/0/Actions/0/Configuration", `{"EnvironmentVariables":"[{\"name\":\"A\",\"value\":\"hush\"}]"}`,
			`{"EnvironmentVariables":"[{\"name\":\"A\",\"value\":\"[masked]\"}]"}`},
		{"AppRunner::Service", "/SourceConfiguration/ImageRepository/ImageConfiguration/RuntimeEnvironmentVariables/0/Value", "hush", "[masked]"},
		{"ElasticBeanstalk::Environment", "/OptionSettings/2/Value", "hush", "[masked]"},
		{"ElasticBeanstalk::Environment", "/OptionSettings/2", `{"Namespace":"aws:elasticbeanstalk:application:environment","OptionName":"A","Value":"hush"}`,
			`{"Namespace":"aws:elasticbeanstalk:application:environment","OptionName":"A","Value":"[masked]"}`},
		{"SageMaker::Model", "/PrimaryContainer/Environment/Image", "hush", "[masked]"},
		{"Glue::Job", "/DefaultArguments/--source", "hush", "[masked]"},
		{"Glue::Connection", "/ConnectionInput/ConnectionProperties/PASSWORD", "hush", "[masked]"},
		{"ApiGateway::Stage", "/Variables/backend", "hush", "[masked]"},
		{"EC2::LaunchTemplate", "/LaunchTemplateData", `{"UserData":"aHVzaA=="}`, `{"UserData":"[masked]"}`},
		{"SSM::Parameter", "/Value", "true", "[masked]"},
		{"RDS::DBInstance", "/MasterUserPassword", "hush", "[masked]"},
		{"Cognito::UserPoolIdentityProvider", "/ProviderDetails/client_secret", "hush", "[masked]"},
		{"EC2::VPNConnection", "/VpnTunnelOptionsSpecifications/0/PreSharedKey", "hush", "[masked]"},
		{"Events::Connection", "/AuthParameters/ApiKeyAuthParameters/ApiKeyValue", "hush", "[masked]"},
		{"CloudFront::Distribution", "/DistributionConfig/Origins/0/OriginCustomHeaders/0/HeaderValue", "hush", "[masked]"},
		{"S3::Bucket", "/Tags/1", `{"Key":"db-password-prod","Value":"hush"}`, `{"Key":"db-password-prod","Value":"[masked]"}`},
		{"Events::Rule", "/Targets/0/Input", `{"job":{"authToken":"hush"}}`, `{"job":{"authToken":"[masked]"}}`},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command/2", "hush", "[masked]"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `["mysql","-phush","app"]`, `["[masked]","[masked]","[masked]"]`},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `["redis-server","--requirepass","hush"]`, `["[masked]","--requirepass","[masked]"]`},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/LogConfiguration/Options/Cloud_Auth", "app:hush", "[masked]"},
		{"SNS::Subscription", "/Endpoint", "https://alerts.example.com/v1/hush", "https://alerts.example.com/[masked]"},
		{"Events::ApiDestination", "/InvocationEndpoint", "https://app:a/b@example.com/hush", "https://[masked]@example.com/[masked]"},
		{"Events::Rule", "/Targets/0/HttpParameters", `{"HeaderParameters":{"Cookie":"hush"}}`, `{"HeaderParameters":{"Cookie":"[masked]"}}`},
		{"ApiGatewayV2::Integration", "/RequestParameters/overwrite:header.x-from", "hush", "[masked]"},
		{"CodeBuild::Project", "/Source/Auth/Resource", "hush", "[masked]"},
		{"StepFunctions::StateMachine", "/Definition/States/A/Parameters/EnvironmentVariablesOverride/0", `{"Name":"A","Value":"hush"}`, `{"Name":"A","Value":"[masked]"}`},
		{"KinesisFirehose::DeliveryStream", "/CommonAttributes/0", `{"AttributeName":"token","AttributeValue":"hush"}`, `{"AttributeName":"token","AttributeValue":"[masked]"}`},
		{"EMR::Cluster", "/Configurations/0/ConfigurationProperties/spark.yarn.appMasterEnv.A", "hush", "[masked]"},
		{"S3::BucketPolicy", "/PolicyDocument/Statement/0/Condition/StringLike/aws:Referer", "hush", "[masked]"},
		{"S3::BucketPolicy", "/PolicyDocument/Statement/0/Condition/StringLike/aws:UserAgent", "hush", "[masked]"},
		{"SageMaker::NotebookInstanceLifecycleConfig", "/OnCreate/0/Content", "aHVzaA==", "[masked]"},
		{"", "/UserData/Fn::Base64/Fn::Sub", "echo hush", "[masked]"},
		{"", "/Environment/Variables/A/Fn::Join/1/0", "hush", "[masked]"},
	} {
		if c.resourceType != "" {
			c.resourceType = "AWS::" + c.resourceType
		}
		if got, masked := Value(c.resourceType, c.path, c.value); got != c.want || !masked {
			t.Errorf("%s %s: got %s, want %s", c.resourceType, c.path, got, c.want)
		}
	}
}

func TestJSONCutAnywhereShowsNoSecret(t *testing.T) {
	for _, c := range []struct{ resourceType, path, value string }{
		{"AWS::ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `["mysql","-phush","app"]`},
		{"AWS::ECS::TaskDefinition", "/ContainerDefinitions", `[{"Command":["redis-cli","-a","hush"],"Image":"web"}]`},
		{"AWS::EMR::Step", "/Options", `["--db-password","hush","-v"]`},
		{"AWS::Events::Rule", "/Input", `{"Passwords":["hush"],"Job":1}`},
		{"AWS::Events::Rule", "/Input", `{"Credentials":{"Login":"hush"},"Job":1}`},
		{"AWS::Events::Rule", "/Input", `{"Password":"two hush","Job":1}`},
		{"AWS::Events::Rule", "/Targets", `[{"Input":"{\"Passwords\":[\"hush\"]}","Id":"a"}]`},
		{"AWS::SNS::Topic", "/Subscription", `[{"Endpoint":"https://a.example.com/hush","Protocol":"https"}]`},
	} {
		for end := range len(c.value) + 1 {
			if got, _ := Value(c.resourceType, c.path, c.value[:end]); strings.Contains(got, "hush") {
				t.Errorf("%s: %s became %s", c.path, c.value[:end], got)
				break
			}
		}
	}
}

func TestValueShowsTheRest(t *testing.T) {
	for path, value := range map[string]string{
		"/KmsKeyId": "alias/orders", "/Tags/0/Key": "password", "/Tags/0/Value": "web", "/Tags/Environment": "prod",
		"/KeySchema": `[{"AttributeName": "id", "KeyType": "HASH"}]`, "/KeyName": "ops", "/Code/S3Key": "v2.zip",
		"/MetadataOptions/HttpTokens": "optional", "/ManageMasterUserPassword": "false", "/EnableKeyRotation": "true",
		"/Policies/PasswordPolicy/MinimumLength": "8", "/AuthorizationType": "NONE", "/AccessTokenValidity": "60",
		"/Environment/Variables/GONE": "null", "/ContainerDefinitions/0/Environment/0/Name": "API_TOKEN",
		"/ContainerDefinitions/0/Secrets/0": `{"Name":"A","ValueFrom":"arn:aws:secretsmanager:eu-west-1:123456789012:secret:a-Ab12Cd"}`,
		"/KeyPolicy/Statement/0/Action":     `["secretsmanager:GetSecretValue","iam:PassRole"]`,
		"/AssumeRolePolicyDocument/Statement/0/Condition/StringLike/token.actions.githubusercontent.com:sub": "repo:acme/*",
		"/LoadBalancerAttributes/0/Value": "false",
		"/FilterPattern":                  `{ $.level = "ERROR" }`,
		"/PolicyDocument":                 `{"Statement":[{"Action":["secretsmanager:GetSecretValue","s3:Get`,
		"/Command/1":                      "--verbose", "/RequestParameters/method.request.header.Accept": "true",
	} {
		if got, masked := Value("AWS::Any::Type", path, value); got != value || masked {
			t.Errorf("%s: %s became %s", path, value, got)
		}
	}
}

func TestText(t *testing.T) {
	// Samples are assembled from parts, so that secret scanners leave this file alone.
	for text, want := range map[string]string{
		"postgres://app:p@ss/w0rd@db:5432/app":                    "postgres://[masked]@db:5432/app",
		"smtp://me@example.com:hush@mail.example.com":             "smtp://[masked]@mail.example.com",
		"https://hush@git.example.com/a.git":                      "https://[masked]@git.example.com/a.git",
		"amqp://app:1234@mq,amqp://app:12/34@mq":                  "amqp://[masked]@mq",
		"redis://:hush@cache":                                     "redis://[masked]@cache",
		"app:hush@tcp(db:3306)/app":                               "app:[masked]@tcp(db:3306)/app",
		"jdbc:oracle:thin:app/hush@db:1521":                       "jdbc:oracle:thin:[masked]@db:1521",
		"Server=db;User Id=app;Password=hush;Port=1":              "Server=db;User Id=app;Password=[masked];Port=1",
		"https://api.example.com/v1?path=/a&api_key=hush&page=2":  "https://api.example.com/v1?path=[masked]&api_key=[masked]&page=[masked]",
		"https://b.example.com/o?X-Amz-Signature=hush":            "https://b.example.com/o?X-Amz-Signature=[masked]",
		"post to https://hooks.slack.com/services/T0/B0/hush now": "post to https://hooks.slack.com/[masked] now",
		"https://discord.com/api/webhooks/1/hush":                 "https://discord.com/api/webhooks/[masked]",
		"export PGPASSWORD='hu sh' && run --token hush --fast":    "export PGPASSWORD='[masked]' && run --token [masked] --fast",
		`bad input {\"password\":\"hu sh\"}`:                      `bad input {\"password\":\"[masked]\"}`,
		"db:\n  password: hush\n":                                 "db:\n  password: [masked]\n",
		"Authorization: Bearer hush.1234":                         "Authorization: Bearer [masked]",
		"curl -u app:hush https://x":                              "curl -u app:[masked] https://x",
		"mysql -u app -phush app":                                 "mysql -u app -p[masked] app",
		"docker login -u app -p hush host":                        "docker login -u app -p [masked] host",
		"redis-cli -h cache -a hush ping":                         "redis-cli -h cache -a [masked] ping",
		"CREATE USER app IDENTIFIED BY 'hush'":                    "CREATE USER app IDENTIFIED BY '[masked]'",
		"aws configure set aws_session_token hush1234":            "aws configure set aws_session_token [masked]",
		"<db><password>hush</password></db>":                      "<db><password>[masked]</password></db>",
		`env["TOKEN"] = "hush"; secret := "hush"`:                 `env["TOKEN"] = "[masked]"; secret := "[masked]"`,
		"env:\n  shell: bash\n  variables:\n    db: hush\nx: y":   "env:\n  shell: bash\n  variables:\n    db: [masked]\nx: y",
		"env:\n- name: A\n  value: hush\nvalue: 1":                "env:\n- name: A\n  value: [masked]\nvalue: 1",
		"- key: Authorization\n  value: hush":                     "- key: Authorization\n  value: [masked]",
		"user: app\npassword: hu sh":                              "user: app\npassword: [masked]",
		"password: hu sh":                                         "password: [masked]",
		"the db passphrase: hu, sh\nask ops":                      "the db passphrase: [masked]\nask ops",
		`echo "password: hu sh" > db.yml`:                         `echo "password: [masked]" > db.yml`,
		"id AKIA" + strings.Repeat("A1", 8):                       "id [masked]",
		"ghp_" + strings.Repeat("a1", 18):                         "[masked]",
		"use " + strings.Repeat("aB3/Z", 8):                       "use [masked]",
		"a -----BEGIN EC PRIVATE" + " KEY-----\nhush":             "a [masked]",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		} else if again := Text(got); again != got {
			t.Errorf("masking %q again gave %q", got, again)
		}
	}
	for _, text := range []string{
		"arn:aws:secretsmanager:eu-west-1:123456789012:secret:orders-Ab12Cd",
		"ExpiredToken: The security token included in the request is expired",
		"get credentials: failed to refresh cached credentials, no role found",
		"not authorized to perform: sts:GetSessionToken on resource: *",
		"https://example.com/users/me@example.com", "ssh://git@example.com/a.git",
		"Basic authentication is off", "{{resolve:secretsmanager:db:SecretString:password}}",
		"OrdersWorkerServiceRoleDefaultPolicy1A2B", "arn:aws:ecs:eu-west-1:123456789012:task-definition/sk-a:1",
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestSealUsesTheDocuments(t *testing.T) {
	for name, c := range map[string]struct{ expected, actual, path, from, to string }{
		"the name beside a value": {
			`{"Tags":[{"Key":"token","Value":"old"}]}`, `{"Tags":[{"Key":"token","Value":"hush-hush"}]}`, "/Tags/0/Value", "old", "hush-hush"},
		"the flag before an argument": {
			`{"Command":["--secret","old"]}`, `{"Command":["--secret","hush-hush"]}`, "/Command/1", "old", "hush-hush"},
		"a password in a second place": {
			`{"Description":"a"}`, `{"Description":"try hush-hush","Variables":{"DB_PASSWORD":"hush-hush"}}`, "/Description", "a", "try hush-hush"},
		"a dynamic reference": {"", "", "/Username", "{{resolve:ssm-secure:/user}}", "hush-hush"},
		"a NoEcho parameter":  {"", "", "/Settings", `{"User":"****"}`, `{"User":"hush-hush"}`},
		"a reference that moved": {
			`{"Hosts":["a","{{resolve:ssm:/h}}"]}`, `{"Hosts":["hush-hush","a"]}`, "/Hosts/0", "a", "hush-hush"},
	} {
		sealer := New(nil).For(&drift.Finding{ResourceType: "AWS::Any::Type"}, property.Decode(c.expected), property.Decode(c.actual))
		got := sealer.Seal(drift.Difference{Path: c.path, Type: drift.NotEqual, Expected: c.from, Actual: c.to})
		if strings.Contains(got.Actual, "hush") || !got.Masked {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFingerprint(t *testing.T) {
	of := func(key, path, differenceType, actual string) string {
		d := drift.Difference{Path: path, Type: differenceType, Expected: "null", Actual: actual}
		return New([]byte(key)).Seal("", d).Fingerprint
	}
	base := of("k", "/Rules/0/Env/1", drift.Add, `{"Name":"A","Value":"one"}`)
	if of("k", "/Rules/0/Env/4", drift.Add, `{"Value": "one", "Name": "A"}`) != base {
		t.Error("the item's index or its key order changed the fingerprint")
	}
	for name, other := range map[string]string{
		"masked value": of("k", "/Rules/0/Env/1", drift.Add, `{"Name":"A","Value":"two"}`),
		"key":          of("other", "/Rules/0/Env/1", drift.Add, `{"Name":"A","Value":"one"}`),
		"parent":       of("k", "/Rules/1/Env/1", drift.Add, `{"Name":"A","Value":"one"}`),
	} {
		if other == base {
			t.Errorf("another %s gave the same fingerprint", name)
		}
	}
	if m := New(nil); m.Hash("ab", "c") == m.Hash("a", "bc") {
		t.Error("Hash ignores where its parts divide")
	}
}

func TestSealMasksBeforeItCuts(t *testing.T) {
	value := `{"Notes":"` + strings.Repeat("n", 9000) + `","Password":"hush","Size":`
	got := New(nil).Seal("", drift.Difference{Path: "/Config", Expected: value + "1}", Actual: value + "2}"})
	if !got.Cut || !got.Masked || !strings.HasSuffix(got.Actual, `{"Password":"[masked]","Size":2,"…":"…"}`) || len(got.Actual) > 4200 {
		t.Errorf("got cut %t, masked %t, %d bytes", got.Cut, got.Masked, len(got.Actual))
	}
}

func TestExcerptKeepsTheDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(longest int) string {
		runes := make([]rune, random.IntN(longest))
		for i := range runes {
			runes[i] = []rune("aé語🙂")[random.IntN(4)]
		}
		return string(runes)
	}
	for range 5000 {
		shared, limit := text(60), 3+random.IntN(30)
		expected, actual := shared+text(20), shared+text(20)
		a, b := Excerpt(expected, actual, limit)
		tooLong := max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) > limit
		if (a == b) != (expected == actual) || tooLong || !utf8.ValidString(a+b) ||
			!strings.Contains(expected, strings.Trim(a, "…")) || (a != expected) != strings.Contains(a, "…") {
			t.Fatalf("Excerpt(%q, %q, %d) = %q, %q", expected, actual, limit, a, b)
		}
	}
}
