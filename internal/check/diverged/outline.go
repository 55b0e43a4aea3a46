package diverged

import (
	"fmt"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const (
	// maxDifferences and maxShown keep an instance with a wholly different template from flooding a report.
	maxDifferences = 25
	maxShown       = 1000
)

// outline reduces a template to what can be stored: hashes of everything, and the text of what is not secret.
func outline(e check.Env, t template.Template) *template.Outline {
	outliner := template.Outliner{
		Hash:   func(text string) string { return e.Masker.Hash(text) },
		Key:    e.SafeKey,
		Hidden: mask.Placeholder,
	}
	return outliner.Outline(t.Node, censor(t))
}

// censor copies the parts of a template that may be shown. Defaults, mappings, conditions, outputs
// and metadata are not among them: nothing there says whether a value is secret.
func censor(t template.Template) *template.Node {
	resources, parameters := only(nil), only(nil)
	for id, resource := range t.Get("Resources").All() {
		shown := only(resource, "Type", "Condition", "DependsOn", "DeletionPolicy", "UpdateReplacePolicy")
		shown.Fields["Properties"] = censorProperties(resource)
		resources.Fields[id] = shown
	}
	for name, declaration := range t.Get("Parameters").All() {
		parameters.Fields[name] = only(declaration, "Type", "NoEcho")
	}
	shown := only(nil)
	shown.Fields["Resources"], shown.Fields["Parameters"] = resources, parameters
	shown.Fields["Description"] = &template.Node{Text: mask.Text(t.Get("Description").Value())}
	return shown
}

func censorProperties(resource *template.Node) *template.Node {
	resourceType := resource.Get("Type").Value()
	// Custom resources, modules and nested stacks take parameters of their authors' own naming.
	if !strings.HasPrefix(resourceType, "AWS::") || strings.HasPrefix(resourceType, "AWS::CloudFormation::") {
		return nil
	}
	masked, _ := mask.Value(resourceType, "", resource.Get("Properties").Canonical())
	properties, err := template.Read(masked)
	if err != nil || !properties.Is(template.Map) {
		return nil
	}
	for _, inlineCode := range []string{"Code", "InlineCode", "FunctionCode", "Content", "Data"} {
		delete(properties.Fields, inlineCode)
	}
	return properties
}

func only(source *template.Node, keys ...string) *template.Node {
	copied := &template.Node{Kind: template.Map, Fields: map[string]*template.Node{}}
	for _, key := range keys {
		copied.Fields[key] = source.Get(key)
	}
	return copied
}

// templateDifferences compares an instance's template with its StackSet's, worst first.
func templateDifferences(e check.Env, set, instance *template.Outline) []drift.Difference {
	var differences []drift.Difference
	for _, change := range template.Compare(set, instance) {
		differences = append(differences, templateDifference(e, change))
	}
	slices.SortStableFunc(differences, func(a, b drift.Difference) int { return b.Severity.Rank() - a.Severity.Rank() })
	if len(differences) <= maxDifferences {
		return differences
	}
	rest := differences[maxDifferences-1:]
	return append(differences[:maxDifferences-1:maxDifferences-1], drift.Difference{
		Path: "/", Type: drift.NotEqual, Cut: true,
		Expected: "the StackSet's template", Actual: fmt.Sprintf("%d more differences", len(rest)),
		Severity: rest[0].Severity, Why: rest[0].Why, Fingerprint: e.Masker.Hash(check.Fingerprints(rest)...),
	})
}

func templateDifference(e check.Env, change template.Change) drift.Difference {
	d := drift.Difference{Path: check.PathOf(change.Path...), Type: check.DifferenceType(change.Before != nil, change.After != nil)}
	expected, actual := change.Before.Text(), change.After.Text()
	d.Expected, d.Actual = mask.Excerpt(expected, actual, maxShown)
	d.Cut = d.Expected != expected || d.Actual != actual
	d.Masked = strings.Contains(expected, mask.Placeholder) || strings.Contains(actual, mask.Placeholder)
	d.Fingerprint = e.Masker.Hash(d.Path, change.Before.Identity(), change.After.Identity())
	d.Severity, d.Why = rateChange(change)
	return d
}

func rateChange(change template.Change) (drift.Severity, string) {
	// Padding spares the length checks.
	path := append(slices.Clone(change.Path), "", "", "", "")
	wholeResource := path[0] == "Resources" && len(change.Path) == 2
	switch {
	case wholeResource && change.After == nil:
		return drift.Medium, "lacks a resource that its StackSet deploys"
	case wholeResource && change.Before == nil:
		return drift.Medium, "has a resource that its StackSet does not deploy"
	case path[0] == "Resources" && (path[2] != "Metadata" || path[3] == "AWS::CloudFormation::Init"):
		return drift.Medium, "a resource is not defined as in the StackSet"
	case path[0] == "Conditions" || path[0] == "Mappings":
		return drift.Medium, "the template's conditions or mappings are not the StackSet's"
	}
	return drift.Low, "the template differs from the StackSet's outside its resources' settings"
}
