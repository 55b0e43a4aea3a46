package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// createStack deploys at once, and only queues whose properties are literal: what a first-deployment check needs.
func (s *Server) createStack(r *request) (any, *Fault) {
	name, body := r.form.Get("StackName"), r.form.Get("TemplateBody")
	if _, missing := s.findStack(r); missing == nil {
		return nil, refuse(http.StatusBadRequest, "AlreadyExistsException", "Stack [%s] already exists", name)
	}
	var template struct {
		Resources map[string]struct {
			Type       string         `yaml:"Type"`
			Properties map[string]any `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	if err := yaml.Unmarshal([]byte(body), &template); err != nil {
		return nil, invalid("Template format error: %v", err)
	}
	stack := &Stack{Account: r.Account, Region: r.Region, Name: name, Template: body, CreatedAt: r.now}
	stack.id = fmt.Sprintf("arn:%s:cloudformation:%s:%s:stack/%s/%s",
		partition(r.Region), r.Region, r.Account, name, uuid(name, strconv.Itoa(len(s.estate.Stacks))))
	for _, id := range slices.Sorted(maps.Keys(template.Resources)) {
		declared := template.Resources[id]
		if declared.Type != "AWS::SQS::Queue" {
			return nil, invalid("The simulator cannot create %s", declared.Type)
		}
		stack.Resources = append(stack.Resources, &Resource{
			LogicalID: id, Type: declared.Type, Expected: encode(declared.Properties),
			PhysicalID: fmt.Sprintf("https://sqs.%s.amazonaws.com/%s/%s-%s", r.Region, r.Account, name, id),
		})
	}
	s.estate.AddStack(stack)
	s.reindex()
	return struct {
		ID string `xml:"StackId"`
	}{stack.ID()}, nil
}

func (s *Server) deleteStack(r *request) (any, *Fault) {
	if stack, missing := s.findLiveStack(r); missing == nil {
		stack.DeletedAt = r.now
	}
	return struct{}{}, nil
}

func (s *Server) setQueueAttributes(r *request) (any, *Fault) {
	for _, stack := range s.stacksOf(r) {
		for _, queue := range stack.Resources {
			if queue.PhysicalID != r.input.QueueURL || stack.status(r.now) == "DELETE_COMPLETE" {
				continue
			}
			if live, ok := decode(cmp.Or(queue.Live, queue.expected())).(map[string]any); ok {
				for name, value := range r.input.Attributes {
					live[name] = value
				}
				queue.Live = encode(live)
			}
			return struct{}{}, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "QueueDoesNotExist", "The specified queue does not exist.")
}
