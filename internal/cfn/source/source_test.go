package source

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"driftsweep/internal/drift"
)

func TestLocate(t *testing.T) {
	repository := t.TempDir()
	for name, content := range map[string]string{
		".git": "",
		"infra/app.yaml": "\uFEFFParameters:\r\n  Queue: {Type: String}\r\nResources:\r\n  Api:\r\n    Type: AWS::Serverless::Function\r\n" +
			"  Queue: {Type: AWS::SQS::Queue}\r\n" +
			"  Data: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: data.json}}\r\n" +
			"  Logs: {Type: AWS::Serverless::Application, Properties: {Location: logs.yaml}}\r\n" +
			"  Far: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://example.com/far.json'}}\r\n",
		"infra/data.json": "{\n\t\"Outputs\": {\"Queue\": {}},\n\t\"Resources\": {\n\t\t\"Other\": {\"Queue\": 1},\n\t\t\"Queue\": {}\n\t}\n}",
		"infra/logs.yaml": "Resources:\n  Queue: {}\n  Again: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: app.yaml}}\n",
	} {
		name = filepath.Join(repository, name)
		_ = os.MkdirAll(filepath.Dir(name), 0o700)
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(repository, "infra"))
	var templates Templates
	if err := templates.Add(drift.Place{Stack: "web", Account: "1"}, "app.yaml"); err != nil {
		t.Fatal(err)
	}
	web := drift.Place{Account: "1", Stack: "web"}
	nested := func(name string) drift.Place { return drift.Place{Account: "1", Stack: name, RootStack: "web"} }
	for _, c := range []struct {
		finding drift.Finding
		want    string
	}{
		{drift.Finding{Place: web, LogicalID: "Queue"}, "infra/app.yaml:6"},
		{drift.Finding{Place: web, LogicalID: "ApiRole"}, "infra/app.yaml:4"},
		{drift.Finding{Place: web, LogicalID: "Apiary"}, "infra/app.yaml:0"},
		{drift.Finding{Place: web, LogicalID: "/a/b", Differences: []drift.Difference{{Path: "/Resources/Api/Properties/Role"}}}, "infra/app.yaml:4"},
		{drift.Finding{Place: nested("web-Data-1AB"), LogicalID: "Queue"}, "infra/data.json:5"},
		{drift.Finding{Place: nested("web-Logs-1AB"), LogicalID: "Queue"}, "infra/logs.yaml:2"},
		{drift.Finding{Place: nested("web-Far-1AB"), LogicalID: "Api"}, "infra/app.yaml:0"},
		{drift.Finding{Place: drift.Place{Account: "2", Stack: "web"}, LogicalID: "Queue"}, ":0"},
	} {
		if path, line := templates.Locate(&c.finding); fmt.Sprint(path, ":", line) != c.want {
			t.Errorf("%s in %s is at %s:%d, want %s", c.finding.LogicalID, c.finding.Stack, path, line, c.want)
		}
	}
	if err := templates.Add(web, "../.git"); err == nil {
		t.Error("an empty file was taken for a template")
	}
}
