// Package names says what a resource is called where it was written: its path in a CDK app, or the SAM resource that generated it.
package names

import (
	"cmp"
	"context"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const name = "source-names"

// Check is source-names.
var Check = check.Check{
	Name: name,
	Region: check.Steps[digest]{Digest: digestOf, Judge: func(_ context.Context, _ *check.Region, m *check.Memory[digest]) error {
		for range m.Ready() { //nolint:revive // A digest is all that a stack needs.
		}
		return nil
	}},
	Sources: func(ctx context.Context, env check.Env, account, region string) (check.Sources, error) {
		m, err := check.Recall[digest](ctx, env, name, account, region)
		return func(stackID, logicalID string) drift.Source { return m.Get(stackID).Data.Sources[logicalID] }, err
	},
}

// digest is keyed by logical id.
type digest struct {
	Sources map[string]drift.Source `json:"sources,omitempty"`
}

func digestOf(ctx context.Context, r *check.Region, source *check.Source) (d digest, err error) {
	const longestPath = 1000
	bySAM := false
	for id, resource := range source.Template.Get("Resources").All() {
		if path := resource.Get("Metadata", "aws:cdk:path").Value(); path != "" && len(path) <= longestPath {
			check.Put(&d.Sources, id, drift.Source{ConstructPath: mask.Text(path)})
		}
		bySAM = bySAM || markedBySAM(id, resource)
	}
	if !bySAM {
		return d, nil
	}
	// Only the template as written tells a generated resource from one whose name happens to fit.
	body, err := r.Cloud.Lookups(r.Account, r.Name).OriginalTemplate(ctx, source.ID)
	if err != nil {
		return d, err
	}
	written, err := template.Parse(body)
	if err != nil {
		// A macro can take what is no template yet.
		return d, nil //nolint:nilerr // See above.
	}
	for id := range source.Template.Get("Resources").All() {
		if from := generator(id, written.Get("Resources")); from != "" {
			origin := d.Sources[id]
			origin.SAMResource = from
			check.Put(&d.Sources, id, origin)
		}
	}
	return d, nil
}

// markedBySAM looks for what the transform leaves on the resources that it makes.
func markedBySAM(id string, resource *template.Node) bool {
	tagged := false
	for _, tag := range cmp.Or(resource.Get("Properties", "Tags"), &template.Node{}).Items {
		tagged = tagged || strings.HasSuffix(tag.Get("Key").Value(), ":createdBy") && tag.Get("Value").Value() == "SAM"
	}
	return tagged || resource.Get("Metadata", "SamResourceId") != nil || resource.Get("Properties", "Tags", "httpapi:createdBy") != nil ||
		resource.Get("Type").Value() == "AWS::ApiGateway::Deployment" && strings.HasPrefix(resource.Get("Properties", "Description").Value(), "RestApi deployment id: ") ||
		strings.HasPrefix(id, "Serverless")
}

// generator names the serverless resource with the longest id that starts a generated one's, which is how SAM names them.
func generator(id string, written *template.Node) (from string) {
	if written.Get(id) != nil {
		return ""
	}
	for candidate, resource := range written.All() {
		if strings.HasPrefix(resource.Get("Type").Value(), "AWS::Serverless::") && strings.HasPrefix(id, candidate) && len(candidate) > len(from) {
			from = candidate
		}
	}
	return from
}
