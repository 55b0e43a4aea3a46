package change

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/mask"
)

// inventory is what one version of a stack holds. It is stored, and has no secret.
type inventory struct {
	Resources []resource `json:"resources,omitempty"`
	// LetGo says when the stack stopped writing to other resources, by their writeKeys.
	LetGo map[string]time.Time `json:"letGo,omitempty"`
}

// resource is a stack's resource as it was deployed.
type resource struct {
	LogicalID  string    `json:"id"`
	Type       string    `json:"type"`
	PhysicalID string    `json:"physical,omitempty"`
	UpdatedAt  time.Time `json:"at,omitzero"`
	// Declared holds a hash for each declared scalar or list, by path. A list's is followed by those of its words.
	Declared map[string]string `json:"declared,omitempty"`
	// Secret lists the paths whose values come from a NoEcho parameter or a dynamic reference.
	Secret []string `json:"secret,omitempty"`
	// Names holds the declared names and ids, from which an identifier is built. Code is where a function's code came from.
	Names map[string]string `json:"names,omitempty"`
	Code  map[string]string `json:"code,omitempty"`
	// Writes holds the writeKeys of the resources that deploying this one may change.
	Writes marks `json:"writes,omitempty"`
}

func digest(_ context.Context, r *check.Region, source *check.Source) (inventory, error) {
	listed, err := source.Resources()
	if err != nil {
		return inventory{}, err
	}
	return takeInventory(r, source, listed)
}

func takeInventory(r *check.Region, source *check.Source, listed []cloud.StackResource) (inv inventory, err error) {
	env := source.Environment()
	env.Exports, env.Resources = r.Exports, make(map[string]string, len(listed))
	for _, l := range listed {
		env.Resources[l.LogicalID] = l.PhysicalID
	}
	evaluator := template.NewEvaluator(source.Template, env)
	for _, l := range listed {
		if l.PhysicalID == "" || check.NothingToCheck(l.Type) {
			continue
		}
		res := resource{LogicalID: l.LogicalID, Type: l.Type, UpdatedAt: l.UpdatedAt.UTC()}
		properties := evaluator.Resolve(source.Template.Get("Resources", l.LogicalID, "Properties"))
		if res.Writes = writesOf(l, properties, env.Resources); neverRead(l.Type) == "" {
			d := declaration{r.Masker, source.Template, &res}
			res.PhysicalID = l.PhysicalID
			d.flatten(nil, properties)
			if res.Names = d.names("", properties); l.Type == function {
				res.Code = d.names("/Code", properties.Get("Code"))
			}
		}
		inv.Resources = append(inv.Resources, res)
	}
	return inv, evaluator.Err()
}

// declaration is one resource's properties being read.
type declaration struct {
	masker   mask.Masker
	template template.Template
	*resource
}

// hashLength is short, since a declared value's hash is only ever compared with one other.
const hashLength = 8

func (d declaration) flatten(path property.Path, n *template.Node) {
	function, _ := n.Call()
	switch {
	case n == nil:
	case function == "" && n.Is(template.Map):
		for key, member := range n.Fields {
			d.flatten(path.Child(mask.Text(key)), member)
		}
	case n.Is(template.List) && len(n.Items) == 0:
		// Detection does not look into a list that is declared empty.
	default:
		var value any = n.Text
		if !n.Is(template.Scalar) {
			value = property.Decode(n.Canonical())
		}
		check.Put(&d.Declared, path.String(), d.masker.HashOf(value)[:hashLength]+string(d.wordsOf(n)))
		if d.isSecret(n) {
			d.Secret = append(d.Secret, path.String())
			slices.Sort(d.Secret)
		}
	}
}

// wordsOf marks the member names and labels in a declared list's items. It is empty if some may be unknown.
func (d declaration) wordsOf(list *template.Node) (words marks) {
	var visit func(n *template.Node) bool
	visit = func(n *template.Node) bool {
		for key, member := range n.All() {
			if words = words.with(key); slices.Contains(labels, key) {
				words = words.with("=" + d.masker.Hash(member.Value()))
			}
			if function, _ := member.Call(); function == "" && !visit(member) {
				return false
			}
		}
		return !slices.ContainsFunc(n.Items, func(item *template.Node) bool {
			function, _ := item.Call()
			return function != "" || !visit(item)
		})
	}
	if !list.Is(template.List) || !visit(list) {
		return ""
	}
	return words
}

func (d declaration) isSecret(n *template.Node) bool {
	function, argument := n.Call()
	if strings.Contains(n.Text, "{{resolve:") || function == "Ref" && d.template.Get("Parameters", argument.Value()) != nil {
		return true
	}
	return slices.ContainsFunc(n.Items, d.isSecret) || slices.ContainsFunc(slices.Collect(maps.Values(n.Fields)), d.isSecret)
}

// names picks the members that are short texts, and that a report could show.
func (d declaration) names(path string, object *template.Node) (names map[string]string) {
	const longest = 300
	for key, member := range object.All() {
		text := member.Value()
		if text == "" || text == "true" || text == "false" || len(text) > longest || d.isSecret(member) || strings.ContainsAny(text, " \n") {
			continue
		}
		if _, masked := mask.Value(d.Type, path+"/"+key, text); !masked {
			check.Put(&names, key, text)
		}
	}
	return names
}

// declarationOf is a hash of all that is declared at, above and below a path. It is empty if nothing is.
func (r *resource) declarationOf(path string) string {
	if path == codePath {
		path = "/Code"
	}
	var parts []string
	for at, hash := range r.Declared {
		if related(at, path) {
			parts = append(parts, at+"="+hash)
		}
	}
	if parts == nil {
		return ""
	}
	slices.Sort(parts)
	return shortHash(parts...)
}

// declaresAs reports whether the template gives a path this very value.
func (r *resource) declaresAs(m mask.Masker, path string, value any) bool {
	declared := r.Declared[path]
	return len(declared) >= hashLength && value != nil && strings.HasPrefix(hashOfKept(m, value), declared[:hashLength])
}

// declares reports whether detection compares the value at a path. Label is that of the list item in which it lies.
func (r *resource) declares(m mask.Masker, path property.Path, label string) bool {
	text := path.String()
	for at, hash := range r.Declared {
		if !related(at, text) {
			continue
		}
		words, inItem := marks(hash[min(hashLength, len(hash)):]), len(path) > len(property.SplitPath(at))+1
		if words == "" || !inItem || words.has(path.Name()) && (label == "" || words.has("="+m.Hash(label))) {
			return true
		}
	}
	return false
}

func (r *resource) isSecret(path property.Path) bool {
	return slices.ContainsFunc(r.Secret, func(at string) bool { return path.HasPrefix(property.SplitPath(at)) })
}
