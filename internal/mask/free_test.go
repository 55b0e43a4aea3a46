package mask

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// secretForms hold "hush" or its encoding. Only the first few are known to any pattern.
var secretForms = []string{
	"sqlcmd -S db -U sa -P hush", "net user admin hush /add", "db:\n  password: |\n    hush\n\n    hush\n  port: 1",
	`<add key="DbPassword" value="hush"/>`, `{"headers":{"Cookie":"sid=hush"}}`, "postgres://app:12/hush@db",
	encoded(`{"password":"hush"}`), "https://example.com/a?s=hush", "jdbc:sqlserver://db;x=hush",
	"htpasswd -b users app hush", "echo app:hush | chpasswd", "connect('db','app','hush')", "a=b;c=hush", "app:hush@db",
	encoded("app:hush and more"), "Zk3hushQ9xW2mR7vLp0TbY5cNe8UaJ4dH6",
}

const knownToPatterns = 7

func leaks(shown, secret string) bool {
	return strings.Contains(shown, "hush") || strings.Contains(shown, secret)
}

// sealed also checks that masking the result again changes nothing.
func sealed(t *testing.T, m Masker, resourceType, path, expected, actual string) drift.Difference {
	t.Helper()
	d := m.Seal("AWS::"+resourceType, drift.Difference{Path: path, Type: drift.NotEqual, Expected: expected, Actual: actual})
	f := drift.Finding{Kind: drift.Modified, ResourceType: "AWS::" + resourceType, Differences: []drift.Difference{d}}
	if m.Again(&f); f.Differences[0] != d {
		t.Errorf("masking again: %s", cmp.Diff(d, f.Differences[0]))
	}
	return d
}

func TestNoFormOfSecretShowsInAPropertyThatNoTableLists(t *testing.T) {
	for _, secret := range secretForms {
		if strings.HasPrefix(secret, "{") {
			secret = `{"x":"hush"}`
		}
		for path, value := range map[string]string{"/Anything": secret, "/Some/0": property.Encode(map[string]any{"Thing": secret})} {
			if d := sealed(t, New(nil), "Unheard::Of", path, "null", value); leaks(d.Actual, secret) || !d.Masked {
				t.Errorf("%s: %s", path, d.Actual)
			}
		}
	}
}

func TestFreeTextIsHiddenEvenWhenItIsOneWord(t *testing.T) {
	for _, c := range []struct{ resourceType, path, value, want string }{
		{"Events::Rule", "/Targets/0/Input", `{"Job":"hush","Pin":1234567,"Retries":3}`, `{"Job":"[masked]","Pin":"[masked]","Retries":3}`},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", `["-P","1234","--user=hush"]`, `["-P","[masked]","--user=[masked]"]`},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/DockerLabels/Site", "hush", Placeholder},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/LogConfiguration/Options", `{"Host":"hush","tls":"on"}`, `{"Host":"[masked]","tls":"on"}`},
		{"SSM::Association", "/Parameters/commands/0", "hush", Placeholder},
		{"CodePipeline::Pipeline", "/Stages/0/Actions/0/Configuration/Extra", "hush", Placeholder},
		{"StepFunctions::StateMachine", "/DefinitionString", `{"States":{"Call it":{"Next":"Wait a bit","Parameters":{"Code":"hush"}}}}`,
			`{"States":{"Call it":{"Next":"Wait a bit","Parameters":{"Code":"[masked]"}}}}`},
		{"WAFv2::WebACL", "/Rules/0/Action/Allow/CustomRequestHandling/InsertHeaders/0", `{"Name":"x","Value":"hush"}`, `{"Name":"x","Value":"[masked]"}`},
		{"IAM::Role", "/Description", "Test with ldapsearch -w hush", Placeholder},
		{"Unheard::Of", "/Settings/my.option", "hush", Placeholder},
		{"Unheard::Of", "/Seed", strings.Repeat("0a", 16), Placeholder},
	} {
		if d := sealed(t, New(nil), c.resourceType, c.path, "null", c.value); d.Actual != c.want {
			t.Errorf("%s: got %s, want %s", c.path, d.Actual, c.want)
		}
	}
}

func TestPlainSettingsStayReadable(t *testing.T) {
	for _, c := range []struct{ resourceType, path, value string }{
		{"Events::Rule", "/EventPattern", `{"detail":{"body":["order placed"]},"source":["aws.ec2"]}`},
		{"Events::Rule", "/ScheduleExpression", "cron(0 3 * * ? *)"},
		{"Organizations::Policy", "/Content", `{"Statement":[{"Condition":{"StringLike":{"aws:userid":"${aws:x} y"}}}]}`},
		{"IAM::Role", "/Description", "Reads the audit bucket - read-only | prod (see the wiki)"},
		{"SQS::Queue", "/RedrivePolicy", `{"deadLetterTargetArn":"dead","maxReceiveCount":5}`},
		{"SQS::Queue", "/Tags/0", `{"Key":"cost centre","Value":"Web shop"}`},
		{"RDS::DBParameterGroup", "/Parameters", `{"log_statement":"ddl","max_connections":"1000000"}`},
		{"ElastiCache::ParameterGroup", "/Properties/maxmemory-policy", "allkeys-lru"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Image", "registry.example.com/web:2@sha256:" + strings.Repeat("0a", 32)},
		{"SQS::Queue", "/Tags/0/Value", "OurApiAndWebTeamEc2EbsOptMinStack"},
		{"AutoScaling::ScheduledAction", "/Recurrence", "0 3 * * *"},
		{"ECS::TaskDefinition", "/Memory", "2 GB"},
		{"ECS::Service", "/Cluster", "shop-ApiCluster8AD6A8DF-hX3kP9aQ2zLm"},
		{"Lambda::Function", "/CodeSha256", "Zk3aushQ9xW2mR7vLp0TbY5cNe8UaJ4dH6Zk3aushQ9="},
		{"Lambda::Function", "/Code/S3Key", strings.Repeat("0a", 32) + ".zip"},
		{"CloudFront::Distribution", "/DistributionConfig/DefaultCacheBehavior/ForwardedValues/Headers", `["Host"]`},
		{"ApiGatewayV2::Route", "/RouteKey", "GET /orders/{id}"},
		{"Route53::RecordSet", "/ResourceRecords", `["10 mail.example.com."]`},
		{"Cognito::UserPoolClient", "/CallbackURLs/0", "https://example.com/signed-in"},
		{"EC2::SecurityGroup", "/SecurityGroupIngress/0", `{"CidrIpv6":"::/0","Description":"from anywhere","FromPort":22}`},
	} {
		if d := sealed(t, New(nil), c.resourceType, c.path, "null", c.value); d.Actual != c.value || d.Masked {
			t.Errorf("%s: %s became %s", c.path, c.value, d.Actual)
		}
	}
}

func TestTheKeyThatChangedIsMarked(t *testing.T) {
	d := sealed(t, New(nil), "Events::Rule", "/Targets/0", `{"Input":"{\"a\":\"one\",\"b\":[\"two\"]}"}`, `{"Input":"{\"a\":\"one\",\"b\":[\"three\"]}"}`)
	if want := `{"Input":"{\"a\":\"[masked]\",\"b\":[\"[masked] (changed)\"]}"}`; d.Actual != want {
		t.Errorf("got %s", d.Actual)
	}
}

func TestRevealedValuesStillGoThroughThePatterns(t *testing.T) {
	m := New(nil).Revealing(func(_ *drift.Finding, path string) bool { return strings.HasPrefix(path, "/Environment/Variables/") })
	d := sealed(t, m, "Lambda::Function", "/Environment", "null", `{"Variables":{"DB_PASSWORD":"hush","LEVEL":"very loud"}}`)
	if want := `{"Variables":{"DB_PASSWORD":"[masked]","LEVEL":"very loud"}}`; d.Actual != want {
		t.Errorf("got %s", d.Actual)
	}
	for _, secret := range secretForms[:knownToPatterns] {
		if d := sealed(t, m, "Lambda::Function", "/Environment/Variables/A", "a", secret); leaks(d.Actual, secret) || d.Expected != "a" {
			t.Errorf("got %s and %s", d.Expected, d.Actual)
		}
		if d := sealed(t, New(nil), "IAM::Role", "/Description", "a", secret); leaks(d.Actual, secret) {
			t.Errorf("a description shows %s", d.Actual)
		}
	}
	all := New(nil).Revealing(func(*drift.Finding, string) bool { return true })
	for command, want := range map[string]string{
		`["serve","-p","80"]`: `["serve","-p","80"]`, `["mysql","-phush","app"]`: `["mysql","[masked]","app"]`,
		`["redis-server","--requirepass","hush"]`: `["redis-server","--requirepass","[masked]"]`,
	} {
		if d := sealed(t, all, "ECS::TaskDefinition", "/Command", "null", command); d.Actual != want {
			t.Errorf("got %s, want %s", d.Actual, want)
		}
	}
	if hidden := sealed(t, New(nil), "Lambda::Function", "/Environment", "null", `{"Variables":{"DB_PASSWORD":"hush","LEVEL":"very loud"}}`); hidden.Fingerprint != d.Fingerprint {
		t.Error("revealing a value changed its fingerprint")
	}
}

func TestStoredValuesAreMaskedAgain(t *testing.T) {
	for kind, path := range map[drift.Kind]string{drift.Modified: "/Run", drift.DivergedInstance: "/Resources/Job/Properties/Run"} {
		for _, value := range []string{"htpasswd -b users app hush", `…","Other":"hush"}`} {
			r := drift.Report{Resolved: []drift.Finding{{
				Kind: kind, NextSteps: []drift.Step{{Commands: []string{"set " + value}}},
				Differences: []drift.Difference{{Path: path, Expected: "a", Actual: value, Fingerprint: "1", Likeness: "2", Patch: drift.Patch{After: value}}},
			}}}
			New(nil).AgainIn(&r)
			want := drift.Difference{Path: path, Expected: "a", Actual: Placeholder, Masked: true, Fingerprint: "1", Likeness: "2"}
			if f := r.Resolved[0]; f.Differences[0] != want || f.NextSteps[0].Commands != nil {
				t.Errorf("%s: got %+v", kind, f)
			}
		}
	}
}

func TestEveryChangeInALongDocumentIsKept(t *testing.T) {
	policy := func(second, late string) string {
		statements := make([]any, 60)
		for i := range statements {
			action := map[int]string{1: second, 54: late}[i]
			statements[i] = map[string]any{"Sid": fmt.Sprint("S", i+1), "Action": "s3:Get" + action, "Resource": fmt.Sprint("arn:aws:s3:::a-bucket-for-team-number-", i)}
		}
		return property.Encode(map[string]any{"Statement": statements})
	}
	d := sealed(t, New(nil), "IAM::Policy", "/PolicyDocument", policy("Object", "Object"), policy("*", "Bucket*"))
	if _, isJSON := property.Parse(d.Actual); !d.Cut || !isJSON || !strings.Contains(d.Actual, `"… 52 unchanged",{"Action":"s3:GetBucket*","Resource"`) {
		t.Errorf("got %s", d.Actual)
	}
	_, short := Excerpt(d.Expected, d.Actual, 200)
	if want := `{"Statement":["… 1 unchanged",{"Action":"s3:Get*","Sid":"S2","…":"…"},"… 52 unchanged",{"Action":"s3:GetBucket*","Sid":"S55","…":"…"},"… 5 unchanged"]}`; short != want {
		t.Errorf("got %s", short)
	}
	lines := strings.Repeat("one more line\n", 500)
	if _, got := Excerpt("a\n"+lines+"b\n"+lines, "FIRST\n"+lines+"SECOND\n"+lines, 120); !strings.Contains(got, "FIRST") || !strings.Contains(got, "SECOND") {
		t.Errorf("got %q", got)
	}
}
