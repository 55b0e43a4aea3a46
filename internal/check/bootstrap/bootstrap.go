// Package bootstrap finds the changes to user data and to AWS::CloudFormation::Init that never reached a running host.
package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/advice"
)

// Check is unapplied-init.
var Check = check.Check{
	Name: drift.Check(drift.UnappliedInit),
	Kinds: []check.Kind{{
		Name: drift.UnappliedInit, Steps: steps,
		Title:    func(_ *drift.Finding, resource string) string { return resource + " has an unapplied setup change" },
		Ignoring: "Once the instance has the change, or does not need it, accept it. A later change is reported again.",
	}},
	Region: check.Steps[digest]{Digest: digestOf, After: after, Judge: judge},
}

// digest holds a stack's hosts by logical id.
type digest struct {
	Hosts map[string]host `json:"hosts,omitempty"`
}

func judge(_ context.Context, r *check.Region, m *check.Memory[digest]) error {
	for s, known := range m.Ready() {
		if len(known.Hosts) > 0 && m.Lost(s) {
			continue
		}
		for id, h := range known.Hosts {
			if len(h.Pending) > 0 || h.Suspect {
				r.Found(new(hostFinding(r.Env, s.Place, id, h)), nil)
			}
		}
		r.Covered(s.Place)
	}
	return nil
}

func hostFinding(e check.Env, place drift.Place, logicalID string, h host) drift.Finding {
	f := drift.NewFinding(place, drift.UnappliedInit, logicalID)
	f.PhysicalID, f.ResourceType = h.PhysicalID, cmp.Or(h.Type, instanceType)
	if len(h.Pending) == 0 {
		f.Detail = "This instance was updated before driftsweep first saw it, and no cfn-hup hook reruns cfn-init. " +
			"If that update changed Init without replacing the instance, the change may never have reached it."
		f.Differences = []drift.Difference{{
			Path: initPath, Type: drift.NotEqual, Expected: "as in the template", Actual: "unknown",
			Severity: drift.Low, Why: "an earlier Init change may not have been applied", Fingerprint: e.Masker.Hash(initPath),
		}}
	} else {
		f.Differences, f.Detail = pendingChanges(e, h)
	}
	f.RateByDifferences()
	f.Fingerprint = e.Masker.Hash(append(check.Fingerprints(f.Differences), h.PhysicalID)...)
	return f
}

// pendingChanges has the template on the expected side and the host on the actual one, as other findings do.
func pendingChanges(e check.Env, h host) (differences []drift.Difference, detail string) {
	const named = 5
	var changes []string
	for _, path := range slices.Sorted(maps.Keys(h.Pending)) {
		wanted, applied := h.Items[path], h.Pending[path]
		d := drift.Difference{
			Path: path, Type: check.DifferenceType(wanted != "", applied != ""), Expected: mask.Placeholder, Actual: mask.Placeholder,
			Masked: true, Severity: drift.Medium, Why: "changed in the template but not on the running instance",
			Fingerprint: e.Masker.Hash(path, wanted, applied),
		}
		verb := "changed"
		switch d.Type {
		case drift.Remove:
			verb, d.Actual, d.Why = "added", property.Absent, "added to the template but not to the running instance"
		case drift.Add:
			verb, d.Expected, d.Severity, d.Why = "removed", property.Absent, drift.Low, "removed from the template but not from the running instance"
		}
		name := strings.TrimPrefix(strings.TrimPrefix(path, initPath+"/"), "/Properties/")
		differences, changes = append(differences, d), append(changes, name+" ("+verb+")")
	}
	if len(changes) > named {
		changes = append(changes[:named], fmt.Sprintf("and %d more", len(changes)-named))
	}
	lead := "The stack was updated, but the instance stayed the same and nothing ran its bootstrap again: "
	if h.Type != "" {
		lead = "The stack was updated, but no rolling update followed, so the hosts that were already running keep the old setup: "
	}
	return differences, lead + strings.Join(changes, ", ") + "."
}

func steps(f drift.Finding) []drift.Step {
	undo := advice.Step(advice.Accept, "If the change is not wanted, undo it in the template and "+advice.Deploy(f)+".")
	switch {
	case f.ResourceType != "" && f.ResourceType != instanceType:
		return []drift.Step{advice.Step(advice.Revert, "Replace the group's hosts with an instance refresh. So that later changes apply themselves, "+
			"add a cfn-hup hook, or give the group a rolling update policy and change the user data with each change to Init."), undo}
	case slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Path == userDataPath }):
		return []drift.Step{advice.Step(advice.Revert, "User data runs once, so replace the instance, or make the same change on it by hand. "+
			"Steps that move into Init can be reapplied by cfn-init and a cfn-hup hook."), undo}
	}
	resource := f.LogicalID
	for _, d := range f.Differences {
		if other, elsewhere := strings.CutPrefix(d.Path, "/Resources/"); elsewhere {
			resource, _, _ = strings.Cut(other, "/")
		}
	}
	rerun := advice.Command("sudo /opt/aws/bin/cfn-init -v").Option("--stack", f.Stack).Option("--resource", resource).In(f.Region)
	return []drift.Step{advice.Step(advice.Revert, "Replace the instance, or rerun cfn-init on it with the --configsets that its user data passes. "+
		"Add a cfn-hup hook so that later changes apply themselves.", rerun), undo}
}
