package sheet

import (
	"encoding/csv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	for value, want := range map[string]string{
		"web": "web", "": "", "café, \"ok\"": "café, \"ok\"", "a=b": "a=b",
		"012345678901": "'012345678901", "16.40": "'16.40", "1/2": "'1/2", "'quoted": "''quoted",
		"=1+1": "'=1+1", " +1": "' +1", "-2": "'-2", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, `a;=1; "-1`: `a;'=1; "'-1`,
	} {
		if got := Text(value); got != want {
			t.Errorf("Text(%q) = %q, want %q", value, got, want)
		}
	}
}

func TestNoCellIsAFormulaWhicheverSeparatorIsAssumed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("=+-@;,\"\t\r\n a1"))).Draw(t, "value")
		var file strings.Builder
		table := New(&file, "a", "b")
		table.Row("x", Text(value))
		if err := table.Close(); err != nil {
			t.Fatal(err)
		}
		for _, separator := range ",;\t" {
			reader := csv.NewReader(strings.NewReader(file.String()))
			reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = separator, true, -1
			rows, err := reader.ReadAll()
			if err != nil || len(rows) != 2 {
				t.Fatalf("%q: %q, %v", file.String(), rows, err)
			}
			for _, cell := range rows[1] {
				if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
					t.Fatalf("%q gives the cell %q", file.String(), cell)
				}
			}
		}
	})
}
