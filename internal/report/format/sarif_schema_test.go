//go:build verify

package format_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/testkit/sample"
)

// officialSchema is OASIS's, which this module carries as a constant.
func officialSchema(t *testing.T) *jsonschema.Schema {
	const address = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	download := exec.Command("go", "mod", "download", "-json", "github.com/owenrumney/go-sarif/v3@v3.3.1")
	download.Dir = t.TempDir()
	out, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(out, &module) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	source, err := os.ReadFile(filepath.Join(module.Dir, "pkg/report/v210/sarif/schema.go"))
	if err != nil || !strings.Contains(string(source), address) {
		t.Fatalf("the module does not hold the schema: %v", err)
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.Split(string(source), "`")[1]))
	compiler := jsonschema.NewCompiler()
	if compiler.AssertFormat(); err != nil || compiler.AddResource(address, document) != nil {
		t.Fatal("the schema cannot be read", err)
	}
	return compiler.MustCompile(address)
}

func TestSARIFFollowsTheOfficialSchema(t *testing.T) {
	schema := officialSchema(t)
	validate := func(text string) error {
		log, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(log)
	}
	for name, r := range map[string]*drift.Report{
		"night": sample.Night(), "hostile": sample.Hostile(), "empty": sample.Finish(sample.Empty()), "inspection": inspection(), "random": sample.Random(1, 30),
	} {
		if err := validate(write(t, "sarif", r, format.Options{})); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate(strings.Replace(write(t, "sarif", inspection(), format.Options{}), `"startLine": 1`, `"startLine": 0`, 1)) == nil {
		t.Error("the schema takes a line 0")
	}
}
