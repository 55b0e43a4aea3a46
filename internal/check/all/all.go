// Package all lists the checks. The config file, --skip-check, doctor, titles and next steps follow from the list.
package all

import (
	"driftsweep/internal/check"
	"driftsweep/internal/check/access"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/check/bootstrap"
	"driftsweep/internal/check/change"
	"driftsweep/internal/check/dependents"
	"driftsweep/internal/check/detection"
	"driftsweep/internal/check/diverged"
	"driftsweep/internal/check/index"
	"driftsweep/internal/check/names"
	"driftsweep/internal/check/references"
)

// Checks is every check. It is never changed.
var Checks = check.List{
	detection.Check,
	access.Check,
	change.Check,
	diverged.Check,
	bootstrap.Check,
	references.Check,
	names.Check,
	dependents.Check,
	attribution.Check,
	index.Check,
}
