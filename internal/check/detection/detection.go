// Package detection describes the findings of CloudFormation's own drift detection, which the engine runs.
package detection

import (
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

// Check has kinds and no steps.
var Check = check.Check{
	Name: drift.Detection,
	Kinds: []check.Kind{
		{Name: drift.Modified, Title: title, Steps: advice.Modified, InCDK: advice.PropertiesInCDK, Culprit: func(*drift.Finding) *check.Culprit { return &check.Culprit{} }},
		{Name: drift.Deleted, Title: title, Steps: advice.Deleted, InCDK: advice.DeletedInCDK, Culprit: func(*drift.Finding) *check.Culprit { return &check.Culprit{Deletion: true} }},
	},
}

func title(f *drift.Finding, resource string) string { return resource + " was " + string(f.Kind) }
