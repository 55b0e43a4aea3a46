//go:build verify

package workflow

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

// paste runs a revert's commands with the real AWS CLI, and returns what they print and the calls that they make.
func paste(t *testing.T, parameters, changeSets string) (printed string, calls []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := r.FormValue("Action")
		calls = append(calls, action+r.FormValue("IncludePropertyValues"))
		result := map[string]string{
			"DescribeStacks":    "<Stacks><member><Parameters><member><ParameterKey>Size</ParameterKey></member>" + parameters + "</Parameters></member></Stacks>",
			"DescribeChangeSet": "<Status>CREATE_COMPLETE</Status>",
			"ListChangeSets":    "<Summaries><member><ChangeSetName>revert-drift</ChangeSetName></member>" + changeSets + "</Summaries>",
		}[action]
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	script := []string{"set -e", `aws() { command aws --endpoint-url "$AWS_ENDPOINT_URL" "$@"; }`}
	finding := drift.NewFinding(drift.PlaceOf("arn:aws:cloudformation:us-east-1:111122223333:stack/app/1"), drift.Modified, "Queue")
	for _, step := range advice.Modified(finding) {
		if step.Action == advice.Revert {
			script = append(script, step.Commands...)
		}
	}
	printed = run(t, awsEnv(t, server.URL, "simulated"), 0, "sh", "-c", strings.Join(script, "\n"))
	server.Close()
	return printed, calls
}

func TestRevertAdviceWarnsOnlyWhereItApplies(t *testing.T) {
	t.Parallel()
	printed, calls := paste(t, "", "")
	want := []string{"DescribeStacks", "CreateChangeSet", "DescribeChangeSet", "DescribeChangeSettrue", "DescribeStacks", "ListChangeSets"}
	if strings.Contains(printed, "WARNING") || !slices.Equal(calls, want) {
		t.Errorf("the paste called %v and printed:\n%s", calls, printed)
	}
	printed, _ = paste(t, "<member><ParameterKey>Image</ParameterKey><ResolvedValue>ami-1</ResolvedValue></member>",
		"<member><ChangeSetName>release-7</ChangeSetName></member>")
	wantAll(t, "the paste's output", printed, "can ship a new image. It was:\tImage\tami-1", "deletes this change set:\trelease-7")
}
