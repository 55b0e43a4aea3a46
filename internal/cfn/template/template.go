package template

import (
	"errors"
	"slices"
	"strings"
)

// Template is a template's top-level map, with what makes no difference to CloudFormation evened out.
type Template struct{ *Node }

// Parse reads a JSON or YAML template.
func Parse(body string) (Template, error) {
	root, err := Read(body)
	if err != nil {
		return Template{}, err
	}
	if !root.Get("Resources").Is(Map) {
		return Template{}, errors.New("the template has no Resources section")
	}
	// There is only one format version, and it is the default.
	delete(root.Fields, "AWSTemplateFormatVersion")
	for _, resource := range root.Get("Resources").Fields {
		if resource.Is(Map) {
			sortDependencies(resource)
			dropEmpty(resource, "Properties", "Metadata", "DependsOn")
		}
	}
	dropEmpty(root, "Parameters", "Mappings", "Conditions", "Rules", "Metadata", "Outputs", "Transform")
	return Template{root}, nil
}

func dropEmpty(parent *Node, keys ...string) {
	for _, key := range keys {
		if parent.Get(key).empty() {
			delete(parent.Fields, key)
		}
	}
}

func sortDependencies(resource *Node) {
	dependencies := resource.Get("DependsOn")
	switch {
	case dependencies.Is(Scalar):
		resource.Fields["DependsOn"] = list(dependencies)
	case dependencies.Is(List):
		slices.SortStableFunc(dependencies.Items, func(a, b *Node) int { return strings.Compare(a.Text, b.Text) })
	}
}

// Transformed reports whether a transform, macro or module rewrites the template before it is deployed.
func (t Template) Transformed() bool {
	for _, resource := range t.Get("Resources").All() {
		if strings.HasSuffix(resource.Get("Type").Value(), "::MODULE") {
			return true
		}
	}
	return t.Get("Transform") != nil || callsMacro(t.Node)
}

func callsMacro(n *Node) bool {
	for key, value := range n.Fields {
		if key == "Fn::Transform" || callsMacro(value) {
			return true
		}
	}
	return slices.ContainsFunc(n.Items, callsMacro)
}
