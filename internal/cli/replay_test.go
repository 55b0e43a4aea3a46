package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// recording is one line of the file: a live model, and what its template and its type's schema say.
type recording struct {
	ID, ResourceType, PhysicalID   string
	Declared, Live                 json.RawMessage
	ReadOnly, WriteOnly, Unordered []string

	resource *sim.Resource
}

func (r *recording) live() map[string]any {
	model, _ := property.Decode(string(r.Live)).(map[string]any)
	return model
}

// walk visits every value, with its path in the file's own notation, and a way to replace it.
func walk(path string, value any, visit func(path string, value any, replace func(any))) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			at := strings.TrimPrefix(path+"."+key, ".")
			visit(at, v[key], func(with any) { v[key] = with })
			walk(at, v[key], visit)
		}
	case []any:
		for i := range v {
			visit(path+".*", v[i], func(with any) { v[i] = with })
			walk(path+".*", v[i], visit)
		}
	}
}

func names(paths []string, path string) bool {
	bare := strings.NewReplacer(".*", "").Replace
	return slices.ContainsFunc(paths, func(each string) bool { return strings.HasPrefix(bare(path)+".", bare(each)+".") })
}

type schemaNode struct {
	Properties map[string]*schemaNode `json:"properties,omitempty"`
	Items      *schemaNode            `json:"items,omitempty"`
	Ordered    *bool                  `json:"insertionOrder,omitempty"`
}

func (n *schemaNode) at(path string) *schemaNode {
	for key := range strings.SplitSeq(path, ".") {
		if key == "*" {
			n.Items = cmp.Or(n.Items, &schemaNode{})
			n = n.Items
			continue
		}
		if n.Properties == nil {
			n.Properties = map[string]*schemaNode{}
		}
		n.Properties[key] = cmp.Or(n.Properties[key], &schemaNode{})
		n = n.Properties[key]
	}
	return n
}

// schemaOf rebuilds as much of a type's schema as its recordings show.
func schemaOf(recordings []*recording) string {
	var schema struct {
		schemaNode
		ReadOnly  []string            `json:"readOnlyProperties"`
		WriteOnly []string            `json:"writeOnlyProperties"`
		Handlers  map[string]struct{} `json:"handlers"`
	}
	schema.Handlers = map[string]struct{}{"read": {}, "update": {}}
	pointers := func(paths []string) (found []string) {
		for _, path := range paths {
			found = append(found, "/properties/"+strings.ReplaceAll(path, ".", "/"))
		}
		return found
	}
	for _, r := range recordings {
		schema.ReadOnly, schema.WriteOnly = append(schema.ReadOnly, pointers(r.ReadOnly)...), append(schema.WriteOnly, pointers(r.WriteOnly)...)
		walk("", r.live(), func(path string, _ any, _ func(any)) { schema.at(path).Ordered = new(!r.isUnordered(path)) })
	}
	text, _ := json.Marshal(schema)
	return string(text)
}

func (r *recording) isUnordered(path string) bool {
	return path == "Tags" || slices.Contains(r.Unordered, path) || !strings.HasSuffix(path, "*") && slices.Contains(r.Unordered, strings.ReplaceAll(path, ".*", ""))
}

// reorder shuffles the unordered lists, and changes what is read-only.
func (r *recording) reorder(random *rand.Rand) map[string]any {
	model := r.live()
	walk("", model, func(path string, value any, replace func(any)) {
		if list, ok := value.([]any); ok && r.isUnordered(path) {
			random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		} else if _, ok := value.(string); ok && names(r.ReadOnly, path) {
			replace(fmt.Sprint(value, random.Int()))
		}
	})
	return model
}

// move changes one undeclared setting, if there is any, and returns its path.
func (r *recording) move(model map[string]any, random *rand.Rand) (moved string) {
	var moves []func()
	walk("", model, func(path string, value any, replace func(any)) {
		top, _, _ := strings.Cut(path, ".")
		text, isScalar := property.Scalar(value)
		if !isScalar || property.At(string(r.Declared), top) != nil || names(r.ReadOnly, path) || names(r.WriteOnly, path) || strings.HasSuffix(top, "Tags") {
			return
		}
		moves = append(moves, func() {
			switch moved = path; v := value.(type) {
			case bool:
				replace(!v)
			case json.Number:
				replace(json.Number(strings.Replace("1"+text, "1-", "1", 1)))
			default:
				replace(text + "x")
			}
		})
	})
	if len(moves) > 0 {
		moves[random.IntN(len(moves))]()
	}
	return moved
}

// TestRecordedLiveModels replays the JSON Lines file that LIVE_RESOURCES names. See docs/testing.md.
func TestRecordedLiveModels(t *testing.T) {
	if os.Getenv("LIVE_RESOURCES") == "" {
		t.Skip("LIVE_RESOURCES is not set")
	}
	data, err := os.ReadFile(os.Getenv("LIVE_RESOURCES"))
	if err != nil {
		t.Fatal(err)
	}
	d, random := newDesk(t), rand.New(rand.NewPCG(1, 2))
	var recordings []*recording
	d.server.Edit(func(e *sim.Estate) {
		*e = sim.Estate{Home: demo.Platform, Schemas: map[string]string{}}
		byType := map[string][]*recording{}
		for line := range strings.Lines(string(data)) {
			r := &recording{}
			if err := json.Unmarshal([]byte(line), r); err != nil {
				t.Fatal(err)
			}
			id := fmt.Sprint("R", len(recordings))
			r.resource = &sim.Resource{LogicalID: id, Type: r.ResourceType, PhysicalID: r.PhysicalID + id, Expected: string(r.Declared), Model: string(r.Live)}
			e.AddStack(&sim.Stack{Account: demo.Platform, Region: demo.Region, Name: id, Resources: []*sim.Resource{r.resource}})
			recordings, byType[r.ResourceType] = append(recordings, r), append(byType[r.ResourceType], r)
		}
		for name, ofType := range byType {
			e.Schemas[name] = schemaOf(ofType)
		}
	})
	night := func(model func(*recording) map[string]any) (found map[string]drift.Finding) {
		d.server.Edit(func(*sim.Estate) {
			for _, r := range recordings {
				r.resource.Model = property.Encode(model(r))
			}
		})
		found = map[string]drift.Finding{}
		report := d.run("scan", "--state", "state", "--format", "json", "--skip-check", "attribution").report()
		for _, f := range report.Findings {
			if f.Kind == drift.UndeclaredChange {
				found[f.LogicalID] = f
			}
		}
		t.Logf("%d of %d resources read in depth, %d findings", report.Counts.ReadInDepth, report.Counts.Resources, len(found))
		return found
	}
	reordered := func(r *recording) map[string]any { return r.reorder(random) }
	wantQuiet := func(model func(*recording) map[string]any) {
		for _, f := range night(model) {
			t.Errorf("%s: false finding %+v", f.ResourceType, f.Differences)
		}
	}
	wantQuiet((*recording).live)
	wantQuiet((*recording).live)
	wantQuiet(reordered)

	moved := map[*recording]string{}
	found, seen := night(func(r *recording) map[string]any {
		model := reordered(r)
		if path := r.move(model, random); path != "" {
			moved[r] = path
		}
		return model
	}), 0
	for r, path := range moved {
		if f, ok := found[r.resource.LogicalID]; !ok {
			t.Logf("not reported: %s of %s", path, r.ID)
		} else if seen++; slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return d.Patch != f.Differences[0].Patch }) {
			t.Errorf("%s of %s moved, and gave %+v", path, r.ID, f.Differences)
		}
	}
	if t.Logf("%d of %d moved settings were reported", seen, len(moved)); seen*100 < len(moved)*95 || seen != len(found) {
		t.Errorf("want at least 95%%, and none of the %d other findings", len(found)-seen)
	}
	wantQuiet(reordered)
}
