package diverged

import (
	"context"
	"fmt"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/state/store"
)

// blueprint is what a StackSet deploys, reduced to keyed hashes.
type blueprint struct {
	// Template is empty when the template cannot be compared, and Problem then says why.
	Template string `json:"template,omitempty"`
	Problem  string `json:"problem,omitempty"`
	// Parameters holds a hash for each spelling of each value. NoEcho values are left out.
	Parameters map[string][]string `json:"parameters,omitempty"`
	ReadAt     time.Time           `json:"readAt,omitzero"`
}

// prepare reduces a StackSet to its blueprint, which says so if the template is unreadable.
func prepare(ctx context.Context, e check.Env, name string, detail cloud.StackSetDetail) (any, error) {
	t, problem := template.Parse(detail.Template)
	b := blueprint{Parameters: deployedValues(e, t, detail.Parameters), ReadAt: e.Clock.Now()}
	switch {
	case problem != nil:
		b.Problem = fmt.Sprintf("in StackSet %s, %v", name, problem)
	case t.Transformed():
		b.Problem = fmt.Sprintf("StackSet %s uses a transform or a module, which rewrites its template in each account", name)
	default:
		b.Template = e.Masker.Hash(t.Canonical())
		_, err := store.Save(ctx, e.Store, outlineKey(e, b), outline(e, t), store.Any)
		return b, err
	}
	return b, nil
}

// outlineKey names an outline by its content, so planning twice cannot part it from its blueprint.
func outlineKey(e check.Env, b blueprint) string {
	return e.WorkPrefix + "examine/outlines/" + b.Template + ".json"
}

// deployedValues hashes the values that an instance without overrides gets.
func deployedValues(e check.Env, t template.Template, given []cloud.Parameter) map[string][]string {
	spellings := map[string][]string{}
	for name, declaration := range t.Get("Parameters").All() {
		spellings[name] = declaration.Get("Default").Spellings()
	}
	for _, p := range given {
		spellings[p.Key] = template.Spellings(p.Value)
	}
	var values map[string][]string
	for name, texts := range spellings {
		if len(texts) == 0 || check.Hidden(texts[0]) || t.Get("Parameters", name, "NoEcho").True() {
			continue
		}
		for _, text := range texts {
			check.Put(&values, name, append(values[name], e.HashValue(text)))
		}
	}
	return values
}
