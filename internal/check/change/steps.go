package change

import (
	"encoding/json"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

func nextSteps(f drift.Finding) []drift.Step {
	if isDeletion(&f) {
		return advice.Deleted(f)
	}
	var (
		patches []drift.Patch
		code    *drift.Patch
	)
	for _, d := range f.Differences {
		if d.Path == codePath {
			code = &d.Patch
		} else if !slices.Contains(patches, d.Patch) {
			patches = append(patches, d.Patch)
		}
	}
	slices.SortFunc(patches, func(a, b drift.Patch) int { return strings.Compare(a.Path, b.Path) })
	var steps []drift.Step
	if code != nil {
		steps = append(steps, revertCode(&f, *code))
	}
	if patches != nil {
		steps = append(steps, revertSettings(&f, patches))
	}
	return append(steps, advice.Step(advice.Accept, acceptance(&f, patches, code != nil)))
}

func revertCode(f *drift.Finding, p drift.Patch) drift.Step {
	var source struct{ S3Bucket, S3Key, S3ObjectVersion, ImageURI string }
	_ = json.Unmarshal([]byte(p.Before), &source) // Without a source there is no command.
	command := advice.Command("aws lambda update-function-code").Option("--function-name", f.PhysicalID).In(f.Region)
	if source.ImageURI != "" {
		command = command.Option("--image-uri", source.ImageURI)
	} else if command = command.Option("--s3-bucket", source.S3Bucket).Option("--s3-key", source.S3Key); source.S3ObjectVersion != "" {
		command = command.Option("--s3-object-version", source.S3ObjectVersion)
	}
	if command == "" {
		return advice.Step(advice.Revert, "Make any change to "+f.LogicalID+"'s Code, and "+advice.Deploy(*f)+". Deploying the same template does not put the code back.")
	}
	return advice.Step(advice.Revert, "With credentials for account "+f.Account+", put the template's code back with aws lambda update-function-code. Deploying the same template does not.", command)
}

// operation is one step of a JSON Patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func revertSettings(f *drift.Finding, patches []drift.Patch) drift.Step {
	var (
		operations, byHand []string
		identifier         string
	)
	for _, p := range patches {
		op := operation{Op: "add", Path: p.Path, Value: json.RawMessage(p.Before)}
		if p.Before == property.Absent {
			op = operation{Op: "remove", Path: p.Path}
		}
		if text, err := json.Marshal(op); err == nil && p.Before != "" && p.Identifier != "" {
			operations, identifier = append(operations, string(text)), p.Identifier
		} else {
			byHand = append(byHand, strings.TrimPrefix(p.Path, "/"))
		}
	}
	text := "Deploying the same template does not undo the change."
	if operations != nil {
		text = "With credentials for account " + f.Account + ", undo the change with aws cloudcontrol update-resource. Deploying the same template does not."
	}
	if byHand != nil {
		text += " Put " + strings.Join(byHand, " and ") + " back by hand: a value is masked or too long to keep, or Cloud Control cannot set it."
	}
	if operations == nil {
		return advice.Step(advice.Revert, text)
	}
	return advice.Step(advice.Revert, text, advice.Command("aws cloudcontrol update-resource").Option("--type-name", f.ResourceType).
		Option("--identifier", identifier).In(f.Region).Option("--patch-document", "["+strings.Join(operations, ",")+"]"))
}

// acceptance gives the template text that would declare what is live. It is JSON, which a YAML template accepts too.
func acceptance(f *drift.Finding, patches []drift.Patch, code bool) string {
	const longest = 1500
	var (
		edits    []string
		declared map[string]any
	)
	for _, p := range patches {
		switch at := strings.TrimPrefix(p.Path, "/"); {
		case p.After == property.Absent:
			edits = append(edits, "leave "+at+" out and ignore this finding, since a template cannot declare an absence")
		case p.After == "" || len(p.After) > longest || at == "":
			edits = append(edits, "give "+at+" its live value")
		default:
			declared = with(declared, property.SplitPath(p.Path), json.RawMessage(p.After))
		}
	}
	if declared != nil {
		edits = slices.Insert(edits, 0, "merge this into the Properties of "+f.LogicalID+": "+property.Encode(declared))
	}
	if code {
		edits = append(edits, "point "+f.LogicalID+"'s Code at the code that is running")
	}
	return "To keep it, " + strings.Join(edits, "; ") + "; then " + advice.Deploy(*f) + "."
}
