package change

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/parallel"
	"driftsweep/internal/state/store"
)

// schema is the part of a type's registry schema that the check uses. It is stored in the same form.
type schema struct {
	node
	Definitions map[string]*node `json:"definitions,omitempty"`
	Primary     []string         `json:"primaryIdentifier,omitempty"`
	ReadOnly    []string         `json:"readOnlyProperties,omitempty"`
	WriteOnly   []string         `json:"writeOnlyProperties,omitempty"`
	CreateOnly  []string         `json:"createOnlyProperties,omitempty"`
	Handlers    struct {
		Read   *handler  `json:"read,omitempty"`
		Update *struct{} `json:"update,omitempty"`
	} `json:"handlers"`
	FetchedAt time.Time `json:"fetchedAt"`

	// refusal says why the type is not read, and noSettings holds the read-only and write-only pointers.
	refusal    string
	noSettings property.Set
}

func (s *schema) prepare() {
	s.refusal, s.noSettings = s.whyNotRead(), property.Set{}
	for _, pointer := range slices.Concat(s.ReadOnly, s.WriteOnly) {
		s.noSettings[withoutItems(pointer)] = true
	}
}

// withoutItems evens out that schemas name a member of a list's items both with the star and without.
func withoutItems(pointer string) string { return strings.ReplaceAll(pointer, "/*", "") }

type handler struct {
	Permissions []string `json:"permissions,omitempty"`
}

// node describes one value. A nil node is a value of which the schema says nothing.
type node struct {
	Ref        string           `json:"$ref,omitempty"`
	Type       any              `json:"type,omitempty"`
	Properties map[string]*node `json:"properties,omitempty"`
	Items      *node            `json:"items,omitempty"`
	Ordered    *bool            `json:"insertionOrder,omitempty"`
	OneOf      []*node          `json:"oneOf,omitempty"`
	AnyOf      []*node          `json:"anyOf,omitempty"`
	AllOf      []*node          `json:"allOf,omitempty"`
}

// resolve follows references, and joins the alternatives of a node into one.
func (s *schema) resolve(n *node) *node {
	if n == nil || n.Ref == "" && len(n.OneOf)+len(n.AnyOf)+len(n.AllOf) == 0 {
		return n
	}
	joined, seen := &node{Properties: map[string]*node{}}, map[*node]bool{nil: true}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if seen[next] {
			continue
		}
		seen[next] = true
		for key, member := range next.Properties {
			joined.Properties[key] = cmp.Or(joined.Properties[key], member)
		}
		joined.Items, joined.Ordered = cmp.Or(joined.Items, next.Items), cmp.Or(joined.Ordered, next.Ordered)
		queue = slices.Concat(queue, next.OneOf, next.AnyOf, next.AllOf, []*node{s.Definitions[strings.TrimPrefix(next.Ref, "#/definitions/")]})
	}
	return joined
}

// at describes the value at a path.
func (s *schema) at(path property.Path) *node {
	n := s.resolve(&s.node)
	for _, key := range path {
		switch {
		case n == nil:
		case n.Items != nil:
			n = s.resolve(n.Items)
		default:
			n = s.resolve(n.Properties[key])
		}
	}
	return n
}

// membersAt names the members of an object. It has none for one whose keys the user chooses.
func (s *schema) membersAt(path property.Path) map[string]*node {
	if n := s.at(path); n != nil {
		return n.Properties
	}
	return nil
}

// pattern writes a path as a schema's pointers do.
func pattern(path property.Path) string {
	var text strings.Builder
	text.WriteString("/properties")
	for _, key := range path {
		if property.IsIndex(key) {
			key = "*"
		}
		text.WriteString("/" + key)
	}
	return text.String()
}

// isSetting is false for what the service assigns, and for what it does not return faithfully.
func (s *schema) isSetting(path property.Path) bool {
	return !s.noSettings[withoutItems(pattern(path))]
}

func (s *schema) canUpdate(path property.Path) bool {
	return s.Handlers.Update != nil && !slices.ContainsFunc(s.CreateOnly, func(pointer string) bool { return strings.HasPrefix(pattern(path)+"/", pointer+"/") })
}

// schemas gives one visit the types' schemas. Those of AWS's own types are the same in every account, so the store keeps them by Region.
type schemas struct {
	*check.Region
	aws cloud.Models

	mu    sync.Mutex
	loads map[schemaAge]func() (*schema, error)
}

type schemaAge struct {
	resourceType string
	atMost       time.Duration
}

const (
	usualAge = 7 * 24 * time.Hour
	// freshAge is for a type that has returned a property which its stored schema lacks.
	freshAge = time.Hour
)

func (c *schemas) get(ctx context.Context, resourceType string, atMost time.Duration) (*schema, error) {
	key := schemaAge{resourceType, atMost}
	c.mu.Lock()
	if c.loads[key] == nil {
		check.Put(&c.loads, key, parallel.Once(func() (*schema, error) {
			s, err := c.load(ctx, resourceType, atMost)
			if err == nil {
				s.prepare()
			}
			return s, err
		}))
	}
	load := c.loads[key]
	c.mu.Unlock()
	return load()
}

// load treats the store as a cache: what cannot be read from it or written to it is asked for again.
func (c *schemas) load(ctx context.Context, resourceType string, atMost time.Duration) (*schema, error) {
	key := check.MemoryPrefix + "schemas/" + c.Name + "/" + strings.ReplaceAll(resourceType, "::", "-") + ".json"
	stored, _, storeErr := store.Load[schema](ctx, c.Store, key)
	if storeErr == nil && c.Clock.Now().Sub(stored.FetchedAt) < atMost {
		return &stored, nil
	}
	var fetched schema
	switch text, err := c.aws.Schema(ctx, resourceType); {
	case cloud.Is(err, cloud.Unsupported) && stored.Handlers.Read == nil:
	case err != nil && storeErr == nil:
		return &stored, nil
	case err != nil:
		return nil, err
	default:
		// A part that is written in some other way is left out, and its values are then compared as they are.
		_ = json.Unmarshal([]byte(text), &fetched)
		if len(fetched.Primary)+len(fetched.Properties) == 0 && fetched.Handlers.Read == nil {
			return nil, errors.New("the schema of " + resourceType + " cannot be read")
		}
	}
	fetched.FetchedAt = c.Clock.Now()
	_, _ = store.Save(ctx, c.Store, key, &fetched, store.Any)
	return &fetched, nil
}

func sortedKeys[V any](objects ...map[string]V) (keys []string) {
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
