package saved

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const expectedCommands = "save the output of aws cloudformation describe-stack-resource-drifts, " +
	"detect-stack-resource-drift or list-stack-instance-resource-drifts"

var (
	errEmpty    = errors.New("it is empty: check that the AWS CLI command succeeded")
	errNotDrift = errors.New("it holds no drift results: " + expectedCommands)

	driftKey = regexp.MustCompile(`StackResourceDrift|Summaries|LogicalResourceId|ExpectedProperties|ActualProperties`)
	cliError = regexp.MustCompile(`(?m)^(?:aws ?: (?:\[ERROR\]: )?)?(?:An error occurred \((\w{1,60})\)|Unable to locate credentials|usage: aws)`)
	table    = regexp.MustCompile(`^\s*-{10,}\s*\n\|`)
	textRows = regexp.MustCompile(`^(?:[A-Z]{8,}\t|(?:[^\n:{\["]*\t)?(?:MODIFIED|IN_SYNC|DELETED)\s|[^\n{\["]*\tarn:aws[a-z-]*:cloudformation:)`)
)

// checkHead refuses a long input of the wrong sort without waiting for the rest of it.
func checkHead(head []byte) error {
	text, err := decode(head)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if err := checkFormat(text); err != nil {
		return err
	}
	if !driftKey.MatchString(text) {
		return errNotDrift
	}
	return nil
}

// checkFormat recognises what the AWS CLI prints besides JSON and YAML.
func checkFormat(head string) error {
	switch failure := cliError.FindStringSubmatch(head); {
	case failure != nil:
		code := ""
		if failure[1] != "" {
			code = " (" + failure[1] + ")"
		}
		return fmt.Errorf("it holds an error message from the AWS CLI%s: fix that and run the command again", code)
	case table.MatchString(head):
		return errors.New("it is the AWS CLI's table output: run the command again with --output json")
	case textRows.MatchString(head):
		return errors.New("it is the AWS CLI's text output: run the command again with --output json")
	case strings.HasPrefix(strings.TrimSpace(head), "<"):
		return errors.New("it is XML or HTML, not JSON or YAML: " + expectedCommands)
	case strings.HasPrefix(strings.TrimSpace(head), "```"):
		return errors.New("it starts with a Markdown fence (```): remove the fence's two lines")
	case strings.Contains(head, "\x1b["):
		return errors.New("it holds terminal colour codes: save the output again without colour")
	}
	return nil
}

// otherOutputs are the files most easily mistaken for drift results, by a key that gives each away.
var otherOutputs = []struct{ key, what string }{
	{"DetectionStatus", "the output of describe-stack-drift-detection-status, which has no details"},
	{"StackDriftDetectionId", "the output of detect-stack-drift, which only starts a detection"},
	{"OperationId", "about a StackSet operation, and has no details"},
	{"StackSetOperation", "the output of describe-stack-set-operation, which has no details"},
	{"StackSetId", "a list of StackSets or their instances, which has no details"},
	{"StackResources", "the output of describe-stack-resources"},
	{"StackResourceSummaries", "the output of list-stack-resources"},
	{"DriftInformation", "a list of stacks or resources, which has no details"},
	{"StackEvents", "the output of describe-stack-events"},
	{"Stacks", "the output of describe-stacks"},
	{"StackSummaries", "the output of list-stacks"},
	{"Resources", "a CloudFormation template"},
	{"schemaVersion", "a driftsweep report"},
}

func otherOutput(object map[string]any) error {
	for _, other := range otherOutputs {
		if _, found := object[other.key]; found {
			return fmt.Errorf("it is %s: %s", other.what, expectedCommands)
		}
	}
	return nil
}
