package change

import (
	"context"
	"errors"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/access"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

// reading is one look at one resource. It has values, or is gone, or says why it has neither.
type reading struct {
	*resource
	schema     *schema
	at         time.Time
	identifier string
	// values are the settings, masked. systemTags means that AWS's own tags were among what came back.
	values     map[string]any
	systemTags bool
	// gone means that an identifier which used to find the resource no longer does.
	gone bool
	// leftOut is a reason by design, and err one that makes the sweep incomplete.
	leftOut string
	err     error
	// withAccess means that undeclared-access is off, so that what it would compare is watched here.
	withAccess bool
	// writer is set if a deployment that writes to the resource has been found.
	writer *writer
}

func (l *reading) succeeded() bool { return l.values != nil || l.gone }

// isGrant reports whether undeclared-access looks for the resource on the role, bucket or group that it is for.
func (l *reading) isGrant() bool {
	return access.Reads(l.Type) && !access.Holds(l.Type) && !l.withAccess
}

func (v *visit) read(ctx context.Context, place drift.Place, r *resource, known *snapshot) *reading {
	l := &reading{resource: r, at: v.Clock.Now(), leftOut: neverRead(r.Type), withAccess: access.Reads(r.Type) && !v.Skip.On(drift.Check(drift.UndeclaredAccess))}
	if l.leftOut != "" {
		return l
	}
	if l.schema, l.err = v.schemas.get(ctx, r.Type, usualAge); l.err != nil {
		return l
	}
	if l.leftOut = l.schema.refusal; l.leftOut == "" && l.isGrant() && l.schema.isOnlyAccess(r.Type) {
		l.leftOut = "undeclared-access compares all of it"
	}
	if l.leftOut != "" {
		return l
	}
	if !known.isOf(r) {
		known = nil
	}
	model, err := v.model(ctx, place, l, known)
	if err == nil {
		err = v.keep(ctx, l, model, known)
	}
	switch {
	case err == nil:
	case cloud.Is(err, cloud.Gone) && known != nil:
		l.gone = true
	case known == nil && (cloud.Is(err, cloud.Gone) || cloud.Is(err, cloud.Malformed)):
		l.leftOut = "Cloud Control did not find it by any identifier that could be worked out"
	case cloud.Is(err, cloud.Unsupported):
		l.leftOut = noReadHandler
	case known == nil && withheld.MatchString(err.Error()):
		l.leftOut = "reading it takes " + withheld.FindStringSubmatch(err.Error())[1] + ", which driftsweep is denied by design"
	default:
		l.err = err
	}
	return l
}

// model tries each identifier until one is not refused. One that has worked is the only one.
func (v *visit) model(ctx context.Context, place drift.Place, l *reading, known *snapshot) (model map[string]any, err error) {
	ids := l.schema.identifiers(l.resource, place)
	if known != nil {
		ids = []string{known.identifier(l.resource)}
	}
	if err := v.outage.of(l.Type); err != nil {
		return nil, err
	}
	var text string
	for _, l.identifier = range ids {
		if text, err = v.aws.Model(ctx, l.Type, l.identifier); !cloud.Is(err, cloud.Gone) && !cloud.Is(err, cloud.Malformed) {
			break
		}
	}
	if v.outage.note(l.Type, err); err != nil {
		return nil, err
	}
	parsed, _ := property.Parse(text)
	if model, _ = parsed.(map[string]any); len(model) == 0 {
		return nil, errors.New("the reply of Cloud Control held no properties")
	}
	return model, nil
}

// keep reduces a model to its settings, masked.
func (v *visit) keep(ctx context.Context, l *reading, model map[string]any, known *snapshot) error {
	if key := keptUp[l.Type]; key != "" && l.declarationOf("/"+key) == "" {
		delete(model, key)
	}
	settings := l.settings(nil, model)
	if known != nil && known.lacksSchemaFor(l.schema, nil, settings) {
		fresh, err := v.schemas.get(ctx, l.Type, freshAge)
		if err != nil {
			return err
		}
		l.schema = fresh
		settings = l.settings(nil, model)
	}
	object, _ := settings.(map[string]any)
	values := v.Masker.Keep(l.Type, object, l.isSecret)
	if known != nil && (known.SystemTags && !l.systemTags || len(values) == 0 && len(known.Values) > 2 && known.WithAccess == l.withAccess) && known.Deployed == l.stamp() {
		return errors.New("the reply of Cloud Control lacked values that nobody can remove, as when a part of the read is denied")
	}
	if l.Type == function && values[codePath[1:]] == nil {
		hash, err := v.aws.CodeHash(ctx, l.PhysicalID)
		if err != nil || hash == "" {
			// Cloud Control has just found the function, so this is no deletion.
			return codeUnread(err)
		}
		values[codePath[1:]] = hash
	}
	l.values = values
	return nil
}

func codeUnread(err error) error {
	if err == nil || cloud.Is(err, cloud.Gone) {
		return errors.New("lambda:GetFunction gave no CodeSha256")
	}
	return err
}

// settings leaves out what is no setting, what undeclared-access compares, and the tags that only AWS can set.
func (l *reading) settings(path property.Path, value any) any {
	isSystemTag := func(key string) bool {
		found := len(path) == 1 && strings.HasSuffix(path[0], "Tags") && strings.HasPrefix(key, "aws:")
		l.systemTags = l.systemTags || found && strings.HasPrefix(key, "aws:cloudformation:")
		return found
	}
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, member := range v {
			if member != nil && !isSystemTag(key) && l.schema.isSetting(path.Child(key)) && (len(path) > 0 || l.withAccess || !access.Compares(l.Type, key)) {
				object[key] = l.settings(path.Child(key), member)
			}
		}
		return object
	case []any:
		list := make([]any, 0, len(v))
		for i, item := range v {
			if tag, _ := item.(map[string]any); !isSystemTag(property.TextAt(tag, "Key")) {
				list = append(list, l.settings(path.Item(i), item))
			}
		}
		return list
	}
	return value
}
