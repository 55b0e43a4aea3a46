package template

import (
	"errors"
	"strings"
)

// Environment is what is known about one deployment of a template. Whatever it lacks is unknown.
type Environment struct {
	Partition, Account, Region, StackName, StackID string
	// Parameters holds what Ref gives for each parameter, with lists joined by commas.
	Parameters map[string]string
	// Exports holds the Region's exported values by name.
	Exports map[string]string
	// Resources holds the physical ids of the stack's resources, by logical id.
	Resources map[string]string
	// Outputs holds the outputs of the stacks nested in it, by stack id and key.
	Outputs map[string]map[string]string
}

// maxWork bounds the text and nodes that one Evaluator builds: a short template can describe a huge value.
const maxWork = 32 << 20

// Evaluator works out intrinsic functions as far as its environment allows, and never guesses.
// It is for one goroutine.
type Evaluator struct {
	template   Template
	env        Environment
	conditions map[string]Truth
	used       map[string]bool
	work       int
	depth      int
}

// NewEvaluator returns an evaluator for one deployment of the template.
func NewEvaluator(t Template, env Environment) *Evaluator {
	return &Evaluator{template: t, env: env, conditions: map[string]Truth{}, used: map[string]bool{}}
}

// Err reports that the evaluator gave up. Nothing that it returned can then be trusted.
func (e *Evaluator) Err() error {
	if e.work > maxWork {
		return errors.New("the template is too complex to evaluate")
	}
	return nil
}

// Used reports whether anything evaluated so far referred to the name outside a branch that is switched off.
func (e *Evaluator) Used(name string) bool { return e.used[name] }

func (e *Evaluator) spend(work int) bool {
	e.work += work
	return e.work <= maxWork
}

// enter guards against long chains of conditions and resources that refer to each other.
func (e *Evaluator) enter() bool {
	if e.depth++; e.depth > 4*maxDepth {
		e.work = maxWork + 1
	}
	return e.spend(nodeCost)
}

func (e *Evaluator) leave() { e.depth-- }

// Resolve returns the value with every function that can be worked out replaced by its result.
// The others remain as calls. Text that is partly unknown becomes one flat Fn::Join, however it was
// built. AWS::NoValue gives nil.
func (e *Evaluator) Resolve(n *Node) *Node {
	defer e.leave()
	if !e.enter() || n == nil {
		return nil
	}
	if function, argument := n.Call(); function != "" {
		return e.apply(function, argument)
	}
	switch n.Kind {
	case List:
		resolved := list()
		for _, item := range n.Items {
			if value := e.Resolve(item); value != nil {
				resolved.Items = append(resolved.Items, value)
			}
		}
		return resolved
	case Map:
		resolved := emptyMap()
		for key, field := range n.All() {
			if value := e.Resolve(field); value != nil {
				resolved.Fields[key] = value
			}
		}
		return resolved
	}
	e.spend(len(n.Text))
	return n
}

func (e *Evaluator) apply(function string, argument *Node) *Node {
	switch function {
	case "Ref":
		if argument.Is(Scalar) {
			return e.ref(argument.Text)
		}
	case "Fn::If":
		switch e.Condition(argument.item(0).Value()) {
		case Yes:
			return e.Resolve(argument.item(1))
		case No:
			return e.Resolve(argument.item(2))
		case Unknown:
		}
	case "Fn::Sub":
		if result := e.sub(argument); result != nil {
			return result
		}
	}
	resolved := e.Resolve(argument)
	if resolved == nil {
		return call(function, scalar(""))
	}
	if result := e.compute(function, resolved); result != nil {
		return result
	}
	return call(function, resolved)
}

func (e *Evaluator) ref(name string) *Node {
	e.used[name] = true
	if name == "AWS::NoValue" {
		return nil
	}
	if value := e.pseudoParameter(name); value != "" {
		return scalar(value)
	}
	if value, ok := e.env.Parameters[name]; ok && e.spend(len(value)) {
		if kind := e.template.Get("Parameters", name, "Type").Value(); IsListType(kind) {
			return e.split(TrimItems(value), ",")
		}
		return scalar(value)
	}
	if id := e.physicalID(name); id != "" && e.spend(len(id)) {
		return scalar(id)
	}
	// A Parameter Store entry's Ref is its name, which the template usually spells out.
	if resource := e.template.Get("Resources", name); resource.Get("Type").Value() == "AWS::SSM::Parameter" {
		if value := e.Resolve(resource.Get("Properties", "Name")); value.Is(Scalar) {
			return value
		}
	}
	return call("Ref", scalar(name))
}

func (e *Evaluator) pseudoParameter(name string) string {
	switch name {
	case "AWS::AccountId":
		return e.env.Account
	case "AWS::Region":
		return e.env.Region
	case "AWS::Partition":
		return e.env.Partition
	case "AWS::StackName":
		return e.env.StackName
	case "AWS::StackId":
		return e.env.StackID
	case "AWS::URLSuffix":
		switch e.env.Partition {
		case "aws", "aws-us-gov":
			return "amazonaws.com"
		case "aws-cn":
			return "amazonaws.com.cn"
		}
	}
	return ""
}

// IsListType reports whether a parameter of this type holds a list.
func IsListType(parameterType string) bool {
	return strings.Contains(parameterType, "List<") || strings.Contains(parameterType, "CommaDelimitedList")
}

// TrimItems drops the spaces around the items of a list parameter's value, as CloudFormation does.
func TrimItems(value string) string {
	items := strings.Split(value, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return strings.Join(items, ",")
}
