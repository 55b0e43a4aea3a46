package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// reference is one place where a template reads a Parameter Store entry.
type reference struct {
	// Selector is a name or an ARN, perhaps with a version or a label.
	Selector string `json:"selector"`
	Path     string `json:"path"`
	// Parameter names the SSM-typed parameter. It is empty for a dynamic reference.
	Parameter string `json:"parameter,omitempty"`
	// Idle means that the entry must exist but its value goes into nothing.
	Idle bool `json:"idle,omitempty"`
}

var (
	// dynamicReference also matches one that is cut short, so that it is noted instead of overlooked.
	dynamicReference = regexp.MustCompile(`\{\{resolve:(?:ssm:|ssm-secure:|(\x00))([^{}]*)(\}\})?`)
	// selectorForm's group is the name or ARN, without a version or label.
	selectorForm = regexp.MustCompile(`^((?:arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter)?[\w./-]+)(?::[\w.-]+)?$`)
	// notOurs matches AWS's public parameters and the CDK's bootstrap version, which move on by design.
	notOurs = regexp.MustCompile(`(^|:parameter)/?(aws/|cdk-bootstrap/[^/]+/version($|:))`)
)

// entry is the name or ARN of the entry, without a version or label.
func (r reference) entry() string {
	if parts := selectorForm.FindStringSubmatch(r.Selector); parts != nil {
		return parts[1]
	}
	return r.Selector
}

func (r reference) pinned() bool {
	version := strings.TrimPrefix(r.Selector, r.entry()+":")
	return version != r.Selector && strings.Trim(version, "0123456789") == ""
}

// floats reports whether this is a dynamic reference that takes a new value with each deployment.
func (r reference) floats() bool { return r.Parameter == "" && !r.pinned() }

// entryKey identifies an entry across accounts, whether it is given by name or by ARN.
func entryKey(account, region, entry string) string {
	if arn, ok := drift.ParseARN(entry); ok {
		account, region, entry = arn.Account, arn.Region, strings.TrimPrefix(arn.Resource, "parameter")
	}
	return account + "/" + region + "/" + strings.TrimPrefix(entry, "/")
}

func readsValue(declaration *template.Node) bool {
	return strings.HasPrefix(declaration.Get("Type").Value(), "AWS::SSM::Parameter::Value<")
}

// referenceList gathers a template's references, and the paths of those that cannot be worked out.
type referenceList struct {
	found  []reference
	unsure []string
}

func findReferences(t template.Template, env template.Environment, given []cloud.Parameter) (found []reference, unsure []string, err error) {
	var list referenceList
	evaluator := template.NewEvaluator(t, env)
	eachLiveValue(t, evaluator, list.scan)
	for _, p := range given {
		declaration := t.Get("Parameters", p.Key)
		if !strings.HasPrefix(declaration.Get("Type").Value(), "AWS::SSM::Parameter::") || notOurs.MatchString(p.Value) {
			continue
		}
		idle := !readsValue(declaration) || !evaluator.Used(p.Key) && mentions(t, p.Key)
		r := reference{Selector: p.Value, Path: pathOf("Parameters", p.Key), Parameter: p.Key, Idle: idle}
		list.add(r, !declaration.Get("NoEcho").True())
	}
	slices.SortFunc(list.found, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.Selector, b.Selector), cmp.Compare(a.Path, b.Path))
	})
	slices.Sort(list.unsure)
	return slices.Compact(list.found), slices.Compact(list.unsure), evaluator.Err()
}

// eachLiveValue resolves the resources and outputs that no condition switches off, and visits the
// parts of them in which CloudFormation resolves dynamic references.
func eachLiveValue(t template.Template, evaluator *template.Evaluator, visit func(path []string, value *template.Node, certain bool)) {
	for _, section := range []struct{ name, part string }{{"Resources", "Properties"}, {"Outputs", "Value"}} {
		for id, entry := range t.Get(section.name).All() {
			if exists := evaluator.Exists(entry); exists != template.No {
				visit([]string{section.name, id, section.part}, evaluator.Resolve(entry).Get(section.part), exists == template.Yes)
			}
		}
	}
}

// mentions reports whether any branch of the template refers to a parameter.
func mentions(t template.Template, parameter string) bool {
	text := t.Canonical()
	return strings.Contains(text, `{"Ref":"`+parameter+`"}`) || strings.Contains(text, "${"+parameter+"}")
}

func (l *referenceList) scan(path []string, value *template.Node, certain bool) {
	for _, phrase := range template.Phrases(value) {
		for _, match := range dynamicReference.FindAllStringSubmatch(phrase.Text, -1) {
			unknownService, selector, closed := match[1] != "", match[2], match[3] != ""
			r := reference{Selector: selector, Path: mask.Text(pathOf(slices.Concat(path, phrase.Path)...))}
			l.add(r, certain && phrase.Certain && closed && !unknownService)
		}
	}
}

func (l *referenceList) add(r reference, certain bool) {
	switch {
	case notOurs.MatchString(r.Selector):
	case certain && selectorForm.MatchString(r.Selector):
		l.found = append(l.found, r)
	default:
		l.unsure = append(l.unsure, r.Path)
	}
}
