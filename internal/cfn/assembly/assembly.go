// Package assembly lists the stacks of a CDK cloud assembly, which is what cdk synth writes to cdk.out.
package assembly

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"driftsweep/internal/textfile"
)

// Stack is one that the app would deploy.
type Stack struct {
	// Name is CloudFormation's, and Path the CDK's, as in Prod/Payments.
	Name, Path string
	// Account and Region are empty where the app leaves them to whoever deploys it.
	Account, Region string
	Template        string
}

type manifest struct {
	Version   string
	Artifacts map[string]struct {
		Type, Environment, DisplayName string
		// Properties differ by type, and those of types that are not read may be anything.
		Properties json.RawMessage
	}
}

var environment = regexp.MustCompile(`^aws://(?:unknown-account|(\d{12}))/(?:unknown-region|([a-z0-9-]+))$`)

// Read lists the stacks of an assembly and of its stages.
func Read(dir string) ([]Stack, error) {
	if filepath.Base(dir) == "manifest.json" {
		dir = filepath.Dir(dir)
	}
	stacks, err := read(dir, 0)
	if err == nil && len(stacks) == 0 {
		err = fmt.Errorf("the app in %s has no stack", dir)
	}
	return stacks, err
}

func read(dir string, depth int) (stacks []Stack, err error) {
	const deepest = 20
	name := filepath.Join(dir, "manifest.json")
	m, err := readManifest(name)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(m.Artifacts)) {
		artifact := m.Artifacts[id]
		var properties struct{ StackName, TemplateFile, DirectoryName string }
		_ = json.Unmarshal(artifact.Properties, &properties)
		switch artifact.Type {
		case "aws:cloudformation:stack":
			at := environment.FindStringSubmatch(artifact.Environment)
			if at == nil {
				return nil, fmt.Errorf("%s: stack %s has the environment %q, which is not aws://ACCOUNT/REGION", name, id, artifact.Environment)
			}
			stack := Stack{Name: cmp.Or(properties.StackName, id), Path: cmp.Or(artifact.DisplayName, id), Account: at[1], Region: at[2]}
			if filepath.IsLocal(properties.TemplateFile) {
				stack.Template = filepath.Join(dir, properties.TemplateFile)
			}
			stacks = append(stacks, stack)
		case "cdk:cloud-assembly":
			below := filepath.Join(dir, properties.DirectoryName)
			if !filepath.IsLocal(properties.DirectoryName) || below == filepath.Clean(dir) || depth == deepest {
				return nil, fmt.Errorf("%s: stage %s is not in a directory of its own inside the assembly", name, id)
			}
			staged, err := read(below, depth+1)
			if err != nil {
				return nil, err
			}
			stacks = append(stacks, staged...)
		}
	}
	return stacks, nil
}

func readManifest(name string) (m manifest, err error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf(`%s does not exist: run "cdk synth", and name the directory that it writes`, name)
	} else if err != nil {
		return m, err
	}
	if data, err = textfile.Decode(data); err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err == nil && m.Version == "" {
		err = errors.New("it has no version")
	}
	if err != nil {
		return m, fmt.Errorf("%s is not a cloud assembly's manifest: %w", name, err)
	}
	return m, nil
}
