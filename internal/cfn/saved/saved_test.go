package saved

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/drift"
)

func jsonResult(logicalID string) string {
	return `{"StackId": "s", "LogicalResourceId": "` + logicalID + `", "ResourceType": "T", "ExpectedProperties": "{\"A\":1.10}",
		"StackResourceDriftStatus": "MODIFIED", "Timestamp": "2030-01-02T04:04:05.250000+01:00", "PropertyDifferences":
		[{"PropertyPath": "/A", "ExpectedValue": "1.10", "ActualValue": "null", "DifferenceType": "REMOVE"}]}`
}

func yamlResult(logicalID string) string {
	return `- ExpectedProperties: '{"A":1.10}'
  LogicalResourceId: ` + logicalID + `
  PropertyDifferences:
  - {ActualValue: null, DifferenceType: REMOVE, ExpectedValue: 1.10, PropertyPath: /A}
  ResourceType: T
  StackId: s
  StackResourceDriftStatus: MODIFIED
  Timestamp: 2030-01-02 03:04:05.250000+00:00
`
}

func utf16(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }

// forms holds the results for A and B in each way that they get saved.
func forms() map[string]string {
	a, b := jsonResult("A"), jsonResult("B")
	page := `{"StackResourceDrifts": [` + a + "," + b + "]}\n"
	first, second := `{"StackResourceDrifts": [`+a+`], "NextToken": "t"}`, `{"StackResourceDrifts": [`+b+`], "NextToken": null}`
	yamlFirst, yamlSecond := "NextToken: t\nStackResourceDrifts:\n"+yamlResult("A"), "StackResourceDrifts:\n"+yamlResult("B")
	streamed := func(page string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(page), "\n", "\n  ") + "\n"
	}
	return map[string]string{
		"one page":             page,
		"two pages":            first + second,
		"the same page twice":  page + page,
		"a list of pages":      "[" + first + "," + second + "]",
		"a bare list":          "[" + a + "," + b + "]",
		"results one by one":   a + "\n" + b,
		"single resources":     `{"StackResourceDrift": ` + a + `} {"StackResourceDrift": ` + b + "}",
		"a StackSet instance":  strings.Replace(page, "StackResourceDrifts", "Summaries", 1),
		"epoch timestamps":     strings.ReplaceAll(page, `"2030-01-02T04:04:05.250000+01:00"`, "1893553445.25"),
		"decoded documents":    strings.ReplaceAll(page, `"{\"A\":1.10}"`, `{"A": 1.10}`),
		"BOMs and CRLF":        strings.ReplaceAll("\uFEFF"+first+"\n\uFEFF"+second, "\n", "\r\n"),
		"UTF-16":               "\xff\xfe" + utf16(page),
		"UTF-16 without a BOM": utf16(page),
		"longer than the head": first + strings.Repeat("\n", 2*headSize) + second,
		"YAML documents":       "---\n" + yamlFirst + "---\n" + yamlSecond + "---\n",
		"YAML appended":        yamlFirst + yamlSecond,
		"a YAML stream":        streamed(yamlFirst) + streamed(yamlSecond),
		"a bare YAML list":     yamlResult("A") + yamlResult("B"),
	}
}

func TestEveryFormReadsTheSame(t *testing.T) {
	var want Output
	for _, id := range []string{"A", "B"} {
		want.Resources = append(want.Resources, drift.Resource{
			StackID: "s", LogicalID: id, Type: "T", Status: drift.StatusModified, Expected: `{"A":1.10}`,
			Differences: []drift.Difference{{Path: "/A", Type: drift.Remove, Expected: "1.10", Actual: "null"}},
			CheckedAt:   time.Date(2030, 1, 2, 3, 4, 5, 250e6, time.UTC),
		})
	}
	for name, text := range forms() {
		got, err := ReadAll(strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOnlyAPageOfTheSameStackFinishesOne(t *testing.T) {
	page := func(stack, token string) string {
		result := ""
		if stack != "" {
			result = strings.Replace(jsonResult("A"), `"s"`, `"`+stack+`"`, 1)
		}
		return `{"StackResourceDrifts": [` + result + `], "NextToken": "` + token + `"}`
	}
	for text, want := range map[string][]string{
		"[]": nil, "StackResourceDrifts: []": nil,
		page("", "t"):                                                      {""},
		page("", "t") + page("a", ""):                                      nil,
		page("a", "t") + page("b", ""):                                     {"a"},
		page("a", "t") + page("", ""):                                      {"a"},
		page("a", "t") + page("b", "t") + page("a", ""):                    {"b"},
		page("s", "t") + `{"StackResourceDrift": ` + jsonResult("B") + "}": {"s"},
	} {
		if got, err := ReadAll(strings.NewReader(text)); err != nil || !cmp.Equal(got.Unfinished, want) {
			t.Errorf("%s: got %q, %v", text, got.Unfinished, err)
		}
	}
}

func TestTheLatestResultForAResourceCounts(t *testing.T) {
	newer := strings.NewReplacer("2030", "2031", "MODIFIED", "DELETED").Replace(jsonResult("A"))
	for _, text := range []string{newer + jsonResult("A"), jsonResult("A") + newer} {
		if got, err := ReadAll(strings.NewReader(text)); err != nil || len(got.Resources) != 1 || got.Resources[0].Status != drift.StatusDeleted {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestTheExample(t *testing.T) {
	data, err := os.ReadFile("../../../examples/drifts.json")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ReadAll(bytes.NewReader(data)); err != nil || len(got.Resources) != 6 {
		t.Errorf("got %d resources, %v", len(got.Resources), err)
	}
}

var mistakes = map[string]string{
	" \n":                                    "it is empty",
	"null":                                   "no drift results",
	"{}":                                     "no drift results",
	"hush":                                   "no drift results",
	"hush: [hush":                            "no drift results",
	"StackResourceDrifts: *hush":             "neither JSON nor YAML",
	"StackResourceDrifts:\n":                 "cut short",
	`{"StackResourceDrifts": [{"hush`:        "cut short",
	"[]\n[]\n{\n\"hush\" hush}":              "line 4 is not valid JSON",
	"-------------\n| hush |":                "no drift results",
	"STACKRESOURCEDRIFTS\t{\"hush\":1}\tA\n": "no drift results",
	"\nAn error occurred (AccessDenied) when hush": "no drift results",
	"<hush/>":                           "no drift results",
	"```\n[]\n```":                      "no drift results",
	"\x1f\x8bhush":                      "no drift results",
	"hush\x00\x00":                      "binary",
	`{"StackDriftDetectionId": "hush"}`: "no drift results",
	`{"Summaries": [{"StackSetId": "hush"}]}`: "no drift results",
	"Resources: {A: {Type: hush}}":            "no drift results",
	`[["A", "hush"]]`:                         "no drift results",
	`[{"LogicalResourceId": "hush", "StackId": "s", "PropertyDifferences": []}]`: "result 1 has no ResourceType, StackResourceDriftStatus",
	strings.Replace(jsonResult("A"), "MODIFIED", "hush", 1):                      "StackResourceDriftStatus that is none of",
	strings.Replace(jsonResult("A"), "2030", "hush", 1):                          "Timestamp",
	strings.Replace(jsonResult("A"), `"ExpectedValue"`, `"hush"`, 1):             "keep them whole",
	"- &a [hush]\n- *a": "YAML alias",
}

func TestErrorsNameTheCauseAndQuoteNothing(t *testing.T) {
	for text, want := range mistakes {
		if _, err := ReadAll(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// endless repeats a byte for ever and counts what was taken.
type endless struct{ taken int }

func (e *endless) Read(p []byte) (int, error) {
	e.taken += len(p)
	return copy(p, bytes.Repeat([]byte("y"), len(p))), nil
}

func TestLargeInputIsRefusedEarly(t *testing.T) {
	var junk endless
	if _, err := ReadAll(&junk); !errors.Is(err, errNotDrift) || junk.taken > headSize {
		t.Errorf("got %v after %d bytes", err, junk.taken)
	}
	if _, err := readLimited(io.MultiReader(strings.NewReader(`{"Summaries": ["`), &junk), 4*headSize); !errors.Is(err, errTooLarge) {
		t.Errorf("a pipe gave %v", err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	if err := file.Truncate(maxSize + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadAll(file); !errors.Is(err, errTooLarge) {
		t.Errorf("a file gave %v", err)
	}
}

// FuzzReadAll checks that whatever is accepted is complete enough to judge.
func FuzzReadAll(f *testing.F) {
	for _, text := range forms() {
		if len(text) < headSize {
			f.Add([]byte(text))
		}
	}
	for text := range mistakes {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		output, err := ReadAll(bytes.NewReader(data))
		for _, r := range output.Resources {
			if err != nil || r.StackID == "" || r.LogicalID == "" || r.Type == "" || r.Status == "" {
				t.Fatalf("got %+v, %v", r, err)
			}
		}
	})
}
