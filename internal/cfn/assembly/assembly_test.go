package assembly

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestStagesAreReadWithTheirEnvironments(t *testing.T) {
	in := func(name string) string { return filepath.Join("testdata/cdk.out", name+".template.json") }
	want := []Stack{
		{"build-runners", "Runners", "", "", in("Runners")},
		{"payments", "Prod/Payments", "444455556666", "us-east-1", in("assembly-Prod/ProdPaymentsCFE40DF8")},
		{"Prod-Europe-Reports", "Prod/Europe/Reports", "444455556666", "eu-west-1", in("assembly-Prod/assembly-Prod-Europe/ProdEuropeReports1F861BA7")},
		{"orders", "Staging/Orders", "777788889999", "", in("assembly-Staging/StagingOrdersA50DE7C6")},
	}
	for _, name := range []string{"testdata/cdk.out", "testdata/cdk.out/", "testdata/cdk.out/manifest.json"} {
		got, err := Read(name)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatIsNoAssemblyIsRefusedWithItsCause(t *testing.T) {
	with := func(artifact string) string { return `{"version":"1","artifacts":{"A":` + artifact + `}}` }
	stage := func(dir string) string {
		return with(`{"type":"cdk:cloud-assembly","properties":{"directoryName":"` + dir + `"}}`)
	}
	for manifest, want := range map[string]string{
		"": "not a cloud assembly", `{"name":"a web app"}`: "no version", "\uFEFF" + with(`{"type":"cdk:tree"}`): "has no stack",
		stage("."): "directory of its own", stage("../other"): "directory of its own", stage("gone"): `run "cdk synth"`,
		with(`{"type":"aws:cloudformation:stack","environment":"aws://${Token[1]}/us-east-1"}`): "not aws://ACCOUNT/REGION",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(manifest), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", manifest, err, want)
		}
	}
}
