package drift_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"driftsweep/internal/check/all"
	"driftsweep/internal/drift"
)

func enum[T ~string](values ...T) (reflect.Type, *jsonschema.Schema) {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return reflect.TypeFor[T](), schema
}

func reportSchema(t *testing.T) []byte {
	enums := map[reflect.Type]*jsonschema.Schema{}
	add := func(goType reflect.Type, schema *jsonschema.Schema) { enums[goType] = schema }
	add(enum(all.Checks.Kinds()...))
	add(enum(drift.Severities()...))
	add(enum(drift.New, drift.Changed, drift.Known))
	add(enum(drift.VerdictClean, drift.VerdictDrifted, drift.VerdictIncomplete))
	add(enum(drift.Clean, drift.Drifted, drift.Partial, drift.Unchecked, drift.Skipped))
	add(enum(drift.DepthResources, drift.DepthSummary))
	add(enum(drift.ByProof, drift.ByPreset, drift.ByRule))
	reflector := jsonschema.Reflector{
		// Later releases add fields without raising schemaVersion.
		AllowAdditionalProperties: true, Anonymous: true, ExpandedStruct: true,
		Mapper: func(goType reflect.Type) *jsonschema.Schema {
			if schema := enums[goType]; schema != nil {
				fresh := *schema
				return &fresh
			}
			return nil
		},
	}
	if err := reflector.AddGoComments("driftsweep/internal/drift", "."); err != nil {
		t.Fatal(err)
	}
	schema := reflector.Reflect(&drift.Report{})
	schema.Title = "driftsweep report"
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

func TestThePublishedSchemaMatchesTheReport(t *testing.T) {
	const name = "../../schemas/report.schema.json"
	want := reportSchema(t)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(name, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(name); err != nil || string(got) != string(want) {
		t.Errorf("the schema is out of date; run UPDATE_GOLDEN=1 go test ./internal/drift (%v)\n%s", err, cmp.Diff(string(got), string(want)))
	}
}
