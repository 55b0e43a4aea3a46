package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// Baseline is what a StackSet deploys, reduced to keyed hashes.
type Baseline struct {
	// Template is empty when the template cannot be compared, and Problem then says why.
	Template string `json:"template,omitempty"`
	Problem  string `json:"problem,omitempty"`
	// Parameters holds a hash for each spelling of each value. NoEcho values are left out.
	Parameters map[string][]string `json:"parameters,omitempty"`
	ReadAt     time.Time           `json:"readAt,omitzero"`
}

// Declared is a resource in a StackSet's template.
type Declared struct {
	LogicalID string `json:"logicalId"`
	Type      string `json:"type"`
	// Conditional means that some instances may lack the resource.
	Conditional bool `json:"conditional,omitempty"`
}

// StackSet prepares the comparison of a StackSet's instances, and lists its template's resources
// (nil if they are unknown). The error is the store's: a Baseline says so if the template is unreadable.
func (e *Examiner) StackSet(ctx context.Context, _ drift.SetAdmin, set cloud.StackSet, detail cloud.StackSetDetail) (Baseline, []Declared, error) {
	t, problem := template.Parse(detail.Template)
	baseline := Baseline{Parameters: e.deployedValues(t, detail.Parameters), ReadAt: e.Clock.Now()}
	switch {
	case problem != nil:
		baseline.Problem = fmt.Sprintf("in StackSet %s, %v", set.Name, problem)
		return baseline, nil, nil
	case t.Transformed():
		baseline.Problem = fmt.Sprintf("StackSet %s uses a transform or a module, which rewrites its template in each account", set.Name)
		return baseline, nil, nil
	}
	baseline.Template = e.Masker.Hash(t.Canonical())
	if e.Skip.On(drift.CheckDivergedInstance) {
		if _, err := store.Save(ctx, e.Store, e.outlineKey(baseline), e.outline(t), store.Any); err != nil {
			return Baseline{}, nil, fmt.Errorf("save the outline of StackSet %s: %w", set.Name, err)
		}
	}
	return baseline, declared(t), nil
}

// outlineKey names an outline by its content, so planning twice cannot part it from its Baseline.
func (e *Examiner) outlineKey(baseline Baseline) string {
	return e.WorkPrefix + "examine/outlines/" + baseline.Template + ".json"
}

func declared(t template.Template) []Declared {
	resources := []Declared{}
	for id, resource := range t.Get("Resources").All() {
		resources = append(resources, Declared{
			LogicalID: id, Type: resource.Get("Type").Value(), Conditional: resource.Get("Condition") != nil,
		})
	}
	return resources
}

// deployedValues hashes the values that an instance without overrides gets.
func (e *Examiner) deployedValues(t template.Template, given []cloud.Parameter) map[string][]string {
	spellings := map[string][]string{}
	for name, declaration := range t.Get("Parameters").All() {
		spellings[name] = declaration.Get("Default").Spellings()
	}
	for _, p := range given {
		spellings[p.Key] = template.Spellings(p.Value)
	}
	var values map[string][]string
	for name, texts := range spellings {
		if len(texts) == 0 || hidden(texts[0]) || t.Get("Parameters", name, "NoEcho").True() {
			continue
		}
		for _, text := range texts {
			put(&values, name, append(values[name], e.hashValue(text)))
		}
	}
	return values
}

// hashValue hashes a parameter's value. Spaces around commas are dropped, as they are from a list.
func (e *Examiner) hashValue(value string) string {
	return e.Masker.Hash("value", template.ASCII(template.TrimItems(value)))
}

// hidden recognises what CloudFormation shows for a NoEcho value. One asterisk is an ordinary wildcard.
func hidden(value string) bool { return len(value) >= 4 && strings.Trim(value, "*") == "" }
