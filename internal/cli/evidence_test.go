package cli

import (
	"strings"
	"testing"
	"time"
)

func TestEvidenceOfADeploymentGoesByItsTargets(t *testing.T) {
	d := swept(t, "fixWithinDays: {high: 7}")
	from, to := d.clock.Now().AddDate(0, 0, -2).Format(time.DateOnly), d.clock.Now().Format(time.DateOnly)
	evidence := func(args ...string) result {
		return d.run(append([]string{"evidence", "--from", from, "--to", to}, args...)...)
	}
	if out := evidence().want(exitClean, "<h2>Coverage</h2>", "Read 1 of 1 reports", "before the first sweep"); strings.Contains(out.stdout, "<script") {
		t.Error("the page has a script")
	}
	evidence("--format", "json").want(exitClean, `"high": 7`, `"logicalId": "Runners"`)
	d.write("other.yaml", "fixWithinDays: {high: 3}")
	evidence("--format", "JSON", "--config", "other.yaml").want(exitClean, `"high": 3`)
	evidence("--format", "csv", "--state", "s3://driftsweep-local").want(exitClean, "\r\ncoverage,drifted,,'111122223333,")

	evidence("--local").wantOneLine("no report yet")
	evidence("--format", "pdf").wantOneLine("html, csv or json")
	evidence("--from", "01/02/2026").wantOneLine("--from", "not a date")
	evidence("--to", "2020-01-01").wantOneLine("is before")
	evidence("--from", "2999-01-01", "--to", "2999-01-02").wantOneLine("in the future")
	evidence("--from", "0026-01-01").wantOneLine("longer than 10 years")
	d.run("evidence").wantOneLine("--from")
}
