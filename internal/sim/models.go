package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// modelKey is how Cloud Control finds a resource.
type modelKey struct{ resourceType, identifier string }

// withoutReadHandler lists common types that Cloud Control cannot read.
var withoutReadHandler = []string{
	"AWS::IAM::Policy", "AWS::IAM::UserToGroupAddition", "AWS::SQS::QueuePolicy", "AWS::SNS::TopicPolicy",
	"AWS::EC2::NetworkAclEntry", "AWS::Route53::RecordSet", "AWS::Route53::RecordSetGroup",
}

// schema is the estate's own for the type, or else one that names nothing but an identifier.
func (s *Server) schema(resourceType string) (string, *Fault) {
	if schema := s.estate.Schemas[resourceType]; schema != "" {
		return schema, nil
	}
	if !strings.HasPrefix(resourceType, "AWS::") || strings.Count(resourceType, "::") != 2 || resourceType == "AWS::CDK::Metadata" {
		return "", refuse(http.StatusNotFound, "TypeNotFoundException", "The type '%s' cannot be found.", resourceType)
	}
	handlers := `,"handlers":{"read":{"permissions":[]},"update":{"permissions":[]}}`
	if slices.Contains(withoutReadHandler, resourceType) {
		handlers = ""
	}
	return `{"typeName":"` + resourceType + `","properties":{"Id":{"type":"string"}},` +
		`"primaryIdentifier":["/properties/Id"],"readOnlyProperties":["/properties/Id"]` + handlers + `}`, nil
}

func (s *Server) describeType(r *request) (any, *Fault) {
	name := r.form.Get("TypeName")
	schema, fault := s.schema(name)
	return struct{ TypeName, Type, Schema string }{name, "RESOURCE", schema}, fault
}

// modelled finds a resource that exists.
func (s *Server) modelled(r *request, key modelKey) *Resource {
	at := place{r.Account, r.Region}
	if s.index.models[at] == nil {
		s.index.models[at] = map[modelKey]*Resource{}
		for _, stack := range slices.Backward(s.index.stacks[at]) {
			for _, x := range stack.Resources {
				if !x.Deleted && stack.status(r.now) != "DELETE_COMPLETE" {
					s.index.models[at][modelKey{x.Type, cmp.Or(x.Identifier, x.PhysicalID)}] = x
				}
			}
		}
	}
	return s.index.models[at][key]
}

// handled finds the resource that a Cloud Control call names, as the type's handler would.
func (s *Server) handled(r *request, handler string) (x *Resource, primary []string, fault *Fault) {
	name, id := r.input.TypeName, r.input.Identifier
	text, fault := s.schema(name)
	if fault != nil {
		return nil, nil, fault
	}
	var schema struct {
		PrimaryIdentifier []string
		Handlers          map[string]json.RawMessage
	}
	_ = json.Unmarshal([]byte(text), &schema)
	switch x = s.modelled(r, modelKey{name, id}); {
	case schema.Handlers[handler] == nil:
		fault = refuse(http.StatusMethodNotAllowed, "UnsupportedActionException", "Resource type %s does not support %s action", name, strings.ToUpper(handler))
	case x == nil && strings.Count(id, "|")+1 < len(schema.PrimaryIdentifier):
		fault = refuse(http.StatusBadRequest, "ValidationException", "Identifier %s is not valid for identifier %v", id, schema.PrimaryIdentifier)
	case x == nil:
		fault = refuse(http.StatusBadRequest, "ResourceNotFoundException", "%s Handler returned status FAILED: %s was not found (HandlerErrorCode: NotFound, RequestToken: %s)", name, id, requestID)
	case s.refusals(r.Call)(x) != "":
		fault = refuse(http.StatusBadRequest, "AccessDeniedException", "%s", s.refusals(r.Call)(x))
	}
	return x, schema.PrimaryIdentifier, fault
}

// model is the resource's live properties, declared or not.
func (r *Resource) model() map[string]any {
	model, _ := decode(cmp.Or(r.Undeclared, "{}")).(map[string]any)
	declared, _ := decode(cmp.Or(r.Live, r.expected())).(map[string]any)
	maps.Copy(model, declared)
	if r.Type == "AWS::Lambda::Function" {
		model["Code"] = map[string]any{}
	}
	return model
}

func (s *Server) getResource(r *request) (any, *Fault) {
	x, primary, fault := s.handled(r, "read")
	if fault != nil {
		return nil, fault
	}
	model := x.model()
	if len(primary) == 1 {
		name := strings.TrimPrefix(primary[0], "/properties/")
		model[name] = cmp.Or(model[name], any(r.input.Identifier))
	}
	type description struct{ Identifier, Properties string }
	return struct {
		TypeName            string
		ResourceDescription description
	}{x.Type, description{r.input.Identifier, cmp.Or(x.Model, encode(model))}}, nil
}

// updateResource takes the add and remove operations of a JSON Patch, on members of objects, and finishes at once.
func (s *Server) updateResource(r *request) (any, *Fault) {
	x, _, fault := s.handled(r, "update")
	if fault != nil {
		return nil, fault
	}
	model := x.model()
	if x.Model != "" {
		model, _ = decode(x.Model).(map[string]any)
	}
	for _, operation := range listOf(decode(r.input.PatchDocument)) {
		keys := strings.Split(textOf(fieldOf(operation, "path")), "/")[1:]
		keys = convert(keys, strings.NewReplacer("~1", "/", "~0", "~").Replace)
		holder, last := model, keys[len(keys)-1]
		for _, key := range keys[:len(keys)-1] {
			holder, _ = holder[key].(map[string]any)
		}
		switch op := fieldOf(operation, "op"); {
		case op == "add" && holder != nil:
			holder[last] = fieldOf(operation, "value")
		case op == "remove" && holder[last] != nil:
			delete(holder, last)
		default:
			return nil, refuse(http.StatusBadRequest, "ValidationException", "Invalid patch update: %s", encode(operation))
		}
	}
	x.Model = encode(model)
	type event struct{ TypeName, Identifier, Operation, OperationStatus string }
	return struct{ ProgressEvent event }{event{x.Type, r.input.Identifier, "UPDATE", "SUCCESS"}}, nil
}

func (s *Server) getFunction(r *request) (any, *Fault) {
	x := s.modelled(r, modelKey{"AWS::Lambda::Function", r.function()})
	if x == nil {
		return nil, noSuchResource
	}
	hash := sha256.Sum256([]byte(x.Code))
	type configuration struct{ FunctionName, CodeSha256 string }
	return struct{ Configuration configuration }{configuration{x.PhysicalID, base64.StdEncoding.EncodeToString(hash[:])}}, nil
}
