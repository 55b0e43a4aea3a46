package references

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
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
	// Idle means that the entry must exist, but a new value is no finding.
	Idle bool `json:"idle,omitempty"`
}

var (
	// dynamicReference also matches one that is cut short, so that it is noted instead of overlooked.
	dynamicReference = regexp.MustCompile(`\{\{resolve:(?:ssm:|ssm-secure:|(\x00))([^{}]*)(\}\})?`)
	// selectorForm's group is the name or ARN, without a version or label.
	selectorForm = regexp.MustCompile(`^((?:arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter)?[\w./-]+)(?::[\w.-]+)?$`)
	public       = regexp.MustCompile(`(^|:parameter)/?aws/`)
	// movesOn matches AWS's public parameters and the CDK's bootstrap version. They take new values by design,
	// but a deployment still fails without them.
	movesOn = regexp.MustCompile(`(^|:parameter)/?(aws/|cdk-bootstrap/[^/]+/version($|:))`)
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
func (r reference) floats() bool { return r.Parameter == "" && !r.pinned() && !r.Idle }

// EntryKey identifies an entry across accounts, whether it is given by name or by ARN.
func EntryKey(account, region, entry string) string {
	if arn, ok := drift.ParseARN(entry); ok {
		account, region, entry = arn.Account, arn.Region, strings.TrimPrefix(arn.Resource, "parameter")
	}
	return account + "/" + region + "/" + strings.TrimPrefix(entry, "/")
}

// referenceList gathers a template's references, and the paths of those that cannot be worked out.
type referenceList struct {
	found  []reference
	unsure []string
}

func findReferences(region *check.Region, source *check.Source) (found []reference, unsure []string, err error) {
	t, env := source.Template, source.Environment()
	env.Exports = region.Exports
	var list referenceList
	evaluator := template.NewEvaluator(t, env)
	eachLiveValue(t, evaluator, list.scan)
	for _, p := range source.Parameters {
		declaration := t.Get("Parameters", p.Key)
		if !strings.HasPrefix(declaration.Get("Type").Value(), "AWS::SSM::Parameter::") {
			continue
		}
		idle := !check.ReadsEntry(declaration) || !evaluator.Used(p.Key) && mentions(t, p.Key)
		r := reference{Selector: p.Value, Path: check.PathOf("Parameters", p.Key), Parameter: p.Key, Idle: idle}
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
			r := reference{Selector: selector, Path: mask.Text(check.PathOf(slices.Concat(path, phrase.Path)...))}
			l.add(r, certain && phrase.Certain && closed && !unknownService)
		}
	}
}

func (l *referenceList) add(r reference, certain bool) {
	if r.Idle = r.Idle || movesOn.MatchString(r.Selector); certain && selectorForm.MatchString(r.Selector) {
		l.found = append(l.found, r)
	} else {
		l.unsure = append(l.unsure, r.Path)
	}
}

// Entries lists the entries that a stack reads, by EntryKey.
func Entries(r *check.Region, source *check.Source) (keys []string, err error) {
	found, _, err := findReferences(r, source)
	for _, reference := range found {
		keys = append(keys, EntryKey(r.Account, r.Name, reference.entry()))
	}
	return slices.Compact(keys), err
}
