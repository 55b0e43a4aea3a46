// Package references finds the Parameter Store entries that vanished or changed under the stacks that read them.
package references

import (
	"context"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

// Check is missing-reference and stale-reference, which share their lookups.
var Check = check.Check{
	Name: "references",
	Kinds: []check.Kind{{
		Name: drift.MissingReference, Steps: missingSteps,
		Title:   func(f *drift.Finding, _ string) string { return "Referenced parameter " + f.LogicalID + " is missing" },
		Culprit: func(*drift.Finding) *check.Culprit { return &check.Culprit{Deletion: true, Shared: true} },
	}, {
		Name: drift.StaleReference, Steps: staleSteps,
		Title: func(f *drift.Finding, _ string) string { return "Referenced parameter " + f.LogicalID + " has changed" },
		Culprit: func(*drift.Finding) *check.Culprit {
			return &check.Culprit{Calls: []string{"PutParameter", "LabelParameterVersion"}, Shared: true}
		},
	}},
	Probes: func(ctx context.Context, aws cloud.Provider, account, region, absent string) []error {
		_, err := aws.Lookups(account, region).Parameters(ctx, []string{absent})
		return []error{err}
	},
	Region: check.Steps[digest]{
		Digest: digestOf, After: after, Judge: judge,
		Stale: func(r *check.Region, _ *check.Stack, known digest) bool {
			return known.Exports != "" && known.Exports != r.ExportNames
		},
	},
}

var (
	unresolved    = check.Note{Code: "reference-unresolved", Text: "Some Parameter Store references in %s could not be worked out and were not checked"}
	entriesUnread = check.Note{Code: "reference-parameters-unread", Text: "Parameter Store references in %s were not checked"}
)

func missingSteps(f drift.Finding) []drift.Step {
	accept := advice.Step(advice.Accept, "Point the reference at a parameter that exists, or remove it, and "+advice.Deploy(f)+".")
	if public.MatchString(f.LogicalID) {
		// Only AWS can bring one of its own back.
		return []drift.Step{accept}
	}
	return []drift.Step{advice.Step(advice.Revert, "Have the parameter's owner create it again before this stack is next deployed."), accept}
}

func staleSteps(f drift.Finding) []drift.Step {
	history := advice.Command("aws ssm get-parameter-history").Option("--name", f.PhysicalID).In(f.Region)
	return []drift.Step{
		advice.Step(advice.Revert, "If the new value is a mistake, put the earlier one back.", history),
		advice.Step(advice.Accept, "To take the new value, "+advice.Deploy(f)+". A dynamic reference may need a change to its resource, such as a pinned version."),
	}
}

// digest is what is remembered of a stack.
type digest struct {
	References []reference `json:"references,omitempty"`
	// Unsure lists the paths of references that could not be worked out. If an import may be the
	// cause, Exports is a hash of the export names at the time.
	Unsure  []string `json:"unsure,omitempty"`
	Exports string   `json:"exports,omitempty"`
	// ResolvedAt is when the last successful deployment ended, and Resolved holds the hashes of
	// the entries' values that it is known to have used.
	ResolvedAt time.Time         `json:"resolvedAt,omitzero"`
	Resolved   map[string]string `json:"resolved,omitempty"`
	RolledBack bool              `json:"rolledBack,omitempty"`
}

func digestOf(_ context.Context, r *check.Region, source *check.Source) (fresh digest, err error) {
	if fresh.References, fresh.Unsure, err = findReferences(r, source); err != nil || len(fresh.References)+len(fresh.Unsure) == 0 {
		return fresh, err
	}
	if source.Imports && len(fresh.Unsure) > 0 {
		fresh.Exports = r.ExportNames
	}
	fresh.RolledBack, fresh.ResolvedAt = source.RolledBack(), source.ChangedAt()
	if !slices.ContainsFunc(fresh.References, reference.floats) {
		return fresh, nil
	}
	// A stack's own time is when its deployment began, which can be before it wrote an entry that it reads.
	resources, err := source.Resources()
	for _, resource := range resources {
		fresh.ResolvedAt = check.Latest(fresh.ResolvedAt, resource.UpdatedAt)
	}
	return fresh, err
}

// after keeps what is known of the deployment that is still in force.
func after(fresh, earlier check.Remembered[digest]) digest {
	d := fresh.Data
	if sameDeployment := d.RolledBack || fresh.ChangedAt.Equal(earlier.ChangedAt); !sameDeployment || earlier.Data.ResolvedAt.IsZero() {
		return d
	}
	d.ResolvedAt = earlier.Data.ResolvedAt
	if fresh.Hashing == earlier.Hashing && len(earlier.Data.Resolved) > 0 {
		d.Resolved = maps.Clone(earlier.Data.Resolved)
		maps.Copy(d.Resolved, fresh.Data.Resolved)
	}
	return d
}
