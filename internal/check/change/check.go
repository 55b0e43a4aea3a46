// Package change is the undeclared-change check. It remembers each resource's live settings, and reports
// those that move while no deployment touches the resource.
package change

import (
	"context"
	"slices"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

const name = drift.Check(drift.UndeclaredChange)

// Check is undeclared-change.
var Check = check.Check{
	Name:     name,
	Kinds:    []check.Kind{{Name: drift.UndeclaredChange, Title: title, Steps: nextSteps, InCDK: advice.PropertiesInCDK, Culprit: culprit}},
	Probes:   probes,
	Focuses:  true,
	Region:   check.Steps[inventory]{Digest: digest, After: noteLetGo, Judge: judgeRegion},
	Conclude: conclude,
}

func title(f *drift.Finding, resource string) string {
	switch {
	case isDeletion(f):
		return resource + " was deleted"
	case onlyCode(f):
		return resource + " runs code that was not deployed"
	}
	return resource + " was changed outside its template"
}

func culprit(f *drift.Finding) *check.Culprit {
	if onlyCode(f) {
		return &check.Culprit{Calls: []string{"UpdateFunctionCode"}}
	}
	return &check.Culprit{Deletion: isDeletion(f)}
}

func isDeletion(f *drift.Finding) bool {
	return slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Path == wholeResource })
}

func onlyCode(f *drift.Finding) bool {
	return len(f.Differences) == 1 && f.Differences[0].Path == codePath
}

func probes(ctx context.Context, provider cloud.Provider, account, region, absent string) []error {
	aws := provider.Models(account, region)
	_, schemaErr := aws.Schema(ctx, function)
	_, modelErr := aws.Model(ctx, function, absent)
	_, codeErr := aws.CodeHash(ctx, absent)
	return []error{schemaErr, modelErr, codeErr}
}
