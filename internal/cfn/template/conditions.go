package template

// Truth is a condition's value.
type Truth int

// A condition is unknown when it depends on something that is.
const (
	Unknown Truth = iota
	Yes
	No
)

// Condition evaluates a named condition.
func (e *Evaluator) Condition(name string) Truth {
	if truth, ok := e.conditions[name]; ok {
		return truth
	}
	// A condition that depends on itself finds this entry.
	e.conditions[name] = Unknown
	e.conditions[name] = e.truth(e.template.Get("Conditions", name))
	return e.conditions[name]
}

// Exists evaluates the Condition attribute of a resource or an output.
func (e *Evaluator) Exists(entry *Node) Truth {
	condition := entry.Get("Condition")
	if condition == nil {
		return Yes
	}
	return e.Condition(condition.Text)
}

func (e *Evaluator) truth(n *Node) Truth {
	defer e.leave()
	if !e.enter() {
		return Unknown
	}
	if other := n.Get("Condition"); other.Is(Scalar) {
		return e.Condition(other.Text)
	}
	switch function, argument := n.Call(); function {
	case "Fn::Equals":
		return equals(e.Resolve(argument.item(0)), e.Resolve(argument.item(1)))
	case "Fn::Not":
		return e.truth(argument.item(0)).not()
	case "Fn::And":
		return e.decide(argument.Items, No)
	case "Fn::Or":
		return e.decide(argument.Items, Yes)
	}
	switch n.Value() {
	case "true":
		return Yes
	case "false":
		return No
	}
	return Unknown
}

func (t Truth) not() Truth {
	switch t {
	case Yes:
		return No
	case No:
		return Yes
	default:
		return Unknown
	}
}

// decide evaluates Fn::And or Fn::Or, which one decisive operand settles even if others are unknown.
func (e *Evaluator) decide(operands []*Node, decisive Truth) Truth {
	if len(operands) == 0 {
		return Unknown
	}
	result := decisive.not()
	for _, operand := range operands {
		if truth := e.truth(operand); truth == decisive || result != decisive && truth == Unknown {
			result = truth
		}
	}
	return result
}

func equals(a, b *Node) Truth {
	switch {
	case !a.Is(Scalar) || !b.Is(Scalar):
		return Unknown
	case a.Text == b.Text:
		return Yes
	case overlap(a.Spellings(), b.Spellings()):
		// They may or may not have been the same when CloudFormation compared them.
		return Unknown
	}
	return No
}
