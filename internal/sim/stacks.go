package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

func (s *Stack) status(now time.Time) string {
	if !s.DeletedAt.IsZero() && !now.Before(s.DeletedAt) {
		return "DELETE_COMPLETE"
	}
	return cmp.Or(s.Status, "CREATE_COMPLETE")
}

func (s *Server) stacksOf(r *request) []*Stack { return s.index.stacks[place{r.Account, r.Region}] }

// findStack finds the stack that a call names. A deleted one is found only by its id.
func (s *Server) findStack(r *request) (*Stack, *Fault) {
	name := r.form.Get("StackName")
	if stack := s.index.stackByID[name]; stack != nil && stack.Account == r.Account && stack.Region == r.Region {
		return stack, nil
	}
	for _, stack := range s.stacksOf(r) {
		if stack.Name == name && stack.status(r.now) != "DELETE_COMPLETE" {
			return stack, nil
		}
	}
	return nil, s.missingStack(r)
}

func (s *Server) findLiveStack(r *request) (*Stack, *Fault) {
	stack, fault := s.findStack(r)
	if fault == nil && stack.status(r.now) == "DELETE_COMPLETE" {
		return nil, s.missingStack(r)
	}
	return stack, fault
}

func (s *Server) missingStack(r *request) *Fault {
	return invalid(cmp.Or(s.options.Unknowns.MissingStackText, "Stack with id %s does not exist"), r.form.Get("StackName"))
}

type stackXML struct {
	ID               string `xml:"StackId"`
	StackName        string
	StackStatus      string
	CreationTime     string
	LastUpdatedTime  string `xml:",omitempty"`
	ParentID         string `xml:"ParentId,omitempty"`
	RootID           string `xml:"RootId,omitempty"`
	DriftInformation struct {
		StackDriftStatus   string
		LastCheckTimestamp string `xml:",omitempty"`
	}
	Tags       []tagXML       `xml:"Tags>member"`
	Parameters []parameterXML `xml:"Parameters>member"`
	Outputs    []outputXML    `xml:"Outputs>member"`
}

type tagXML struct{ Key, Value string }

type parameterXML struct {
	ParameterKey, ParameterValue string
	ResolvedValue                string `xml:",omitempty"`
}

type outputXML struct {
	OutputKey, OutputValue string
	ExportName             string `xml:",omitempty"`
}

func tagsXML(tags map[string]string) []tagXML {
	return convert(slices.Sorted(maps.Keys(tags)), func(key string) tagXML { return tagXML{key, tags[key]} })
}

func parametersXML(parameters []StackParameter) []parameterXML {
	return convert(parameters, func(p StackParameter) parameterXML {
		if p.NoEcho {
			return parameterXML{ParameterKey: p.Key, ParameterValue: "****"}
		}
		return parameterXML{p.Key, p.Value, p.Resolved}
	})
}

func (s *Stack) summary(now time.Time) stackXML {
	s.settle(now)
	x := stackXML{
		ID: s.ID(), StackName: s.Name, StackStatus: s.status(now),
		CreationTime: stamp(s.CreatedAt), LastUpdatedTime: stamp(s.UpdatedAt),
	}
	x.DriftInformation.StackDriftStatus = cmp.Or(s.drift, "NOT_CHECKED")
	x.DriftInformation.LastCheckTimestamp = stamp(s.checked)
	for parent := s.Parent; parent != nil; parent = parent.Parent {
		x.ParentID, x.RootID = s.Parent.ID(), parent.ID()
	}
	return x
}

func (s *Server) listStacks(r *request) (any, *Fault) {
	statuses := r.members("StackStatusFilter")
	stacks, next, fault := page(s, r, keep(s.stacksOf(r), func(stack *Stack) bool {
		return len(statuses) == 0 || slices.Contains(statuses, stack.status(r.now))
	}), 100)
	return struct {
		Summaries []stackXML `xml:"StackSummaries>member"`
		NextToken string     `xml:",omitempty"`
	}{convert(stacks, func(stack *Stack) stackXML { return stack.summary(r.now) }), next}, fault
}

func (s *Server) describeStacks(r *request) (any, *Fault) {
	var (
		stacks []*Stack
		next   string
		fault  *Fault
	)
	if r.form.Has("StackName") {
		stacks = make([]*Stack, 1)
		stacks[0], fault = s.findStack(r)
	} else {
		stacks, next, fault = page(s, r, keep(s.stacksOf(r), func(stack *Stack) bool {
			return stack.status(r.now) != "DELETE_COMPLETE"
		}), 100)
	}
	if fault != nil {
		return nil, fault
	}
	return struct {
		Stacks    []stackXML `xml:"Stacks>member"`
		NextToken string     `xml:",omitempty"`
	}{convert(stacks, func(stack *Stack) stackXML {
		x := stack.summary(r.now)
		x.Tags, x.Parameters = tagsXML(stack.Tags), parametersXML(stack.Parameters)
		x.Outputs = convert(stack.Outputs, func(o Output) outputXML { return outputXML{o.Key, o.Value, o.Export} })
		return x
	}), next}, nil
}

func (s *Server) listStackResources(r *request) (any, *Fault) {
	stack, fault := s.findStack(r)
	if fault != nil {
		return nil, fault
	}
	type resourceXML struct {
		LogicalID                                          string `xml:"LogicalResourceId"`
		PhysicalID                                         string `xml:"PhysicalResourceId,omitempty"`
		ResourceType, ResourceStatus, LastUpdatedTimestamp string
	}
	resources, next, fault := page(s, r, stack.Resources, 100)
	return struct {
		Summaries []resourceXML `xml:"StackResourceSummaries>member"`
		NextToken string        `xml:",omitempty"`
	}{convert(resources, func(x *Resource) resourceXML {
		status := cmp.Or(x.Status, "CREATE_COMPLETE")
		if stack.status(r.now) == "DELETE_COMPLETE" {
			status = "DELETE_COMPLETE"
		}
		return resourceXML{x.LogicalID, x.PhysicalID, x.Type, status, stamp(cmp.Or(x.UpdatedAt, stack.CreatedAt))}
	}), next}, fault
}

func (s *Server) getTemplate(r *request) (any, *Fault) {
	stack, fault := s.findStack(r)
	if fault != nil {
		return nil, fault
	}
	if stack.Original != "" && r.form.Get("TemplateStage") == "Original" {
		return struct{ TemplateBody string }{stack.Original}, nil
	}
	return struct{ TemplateBody string }{stack.template()}, nil
}

func (s *Server) listImports(r *request) (any, *Fault) {
	export := r.form.Get("ExportName")
	importers := keep(s.stacksOf(r), func(stack *Stack) bool {
		return slices.Contains(stack.Imports, export) && stack.status(r.now) != "DELETE_COMPLETE"
	})
	if len(importers) == 0 {
		return nil, invalid("Export '%s' is not imported by any stack.", export)
	}
	importers, next, fault := page(s, r, importers, 100)
	return struct {
		Imports   []string `xml:"Imports>member"`
		NextToken string   `xml:",omitempty"`
	}{convert(importers, func(stack *Stack) string { return stack.Name }), next}, fault
}

func (s *Server) listExports(r *request) (any, *Fault) {
	type export struct{ Name, Value string }
	var all []export
	for _, stack := range s.stacksOf(r) {
		for _, output := range stack.Outputs {
			if output.Export != "" && stack.status(r.now) != "DELETE_COMPLETE" {
				all = append(all, export{output.Export, output.Value})
			}
		}
	}
	exports, next, fault := page(s, r, all, 100)
	return struct {
		Exports   []export `xml:"Exports>member"`
		NextToken string   `xml:",omitempty"`
	}{exports, next}, fault
}
