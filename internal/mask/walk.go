package mask

import (
	"regexp"
	"strings"

	"driftsweep/internal/cfn/property"
)

// walker masks a value leaf by leaf, so that its structure and names stay readable.
type walker struct {
	resourceType string
	// known are secrets seen elsewhere in the resource, longest first.
	known []string
	// public, unless nil, holds the only leaves that may be shown.
	public property.Set
	// stored values were masked once with their documents at hand, so a lack of those is no cause for doubt.
	stored bool
	// reveals, unless nil, picks the paths that the user wants to read.
	reveals func(property.Path) bool
}

// side masks one side of a difference. The documents, its own first, show what surrounds the value.
func (w walker) side(path property.Path, text string, documents ...any) string {
	if text == property.Absent {
		return text
	}
	at := open
	for i := range path {
		var holders []any
		for _, document := range documents {
			if holder := property.Open(property.At(document, path[:i]...)); holder != nil {
				holders = append(holders, holder)
			}
		}
		at = w.enter(at, path[:i+1], holders...)
	}
	masked, _ := w.value(at, path, text)
	return property.Encode(masked)
}

// value returns the value with its secrets replaced, and whether it had any.
func (w walker) value(at zone, path property.Path, value any) (any, bool) {
	if text, isText := value.(string); value == nil || isText && w.isBlank(text) {
		return value, false
	}
	if at == opaque {
		return Placeholder, true
	}
	switch v := value.(type) {
	case map[string]any:
		return w.object(at, path, v)
	case []any:
		return w.list(at, path, v)
	case string:
		if inner, ok := property.Parse(v); ok {
			if masked, changed := w.value(at, path, inner); changed {
				return property.Encode(masked), true
			}
			return v, false
		}
	}
	text, _ := property.Scalar(value)
	if w.stored {
		text = strings.TrimSuffix(text, changedMark)
	}
	if shown := w.leaf(at, path, text); shown != text {
		return shown, true
	}
	return value, false
}

// isBlank is true of text that says nothing, and of the marks that masking and cutting left in a stored value.
func (w walker) isBlank(text string) bool {
	return text == "" || text == Placeholder || w.stored && (cutMark.MatchString(text) || text == Placeholder+changedMark)
}

func (w walker) object(at zone, path property.Path, object map[string]any) (any, bool) {
	masked, anyChanged := make(map[string]any, len(object)), false
	for key, member := range object {
		child := path.Child(key)
		shown, changed := w.value(w.enter(at, child, object), child, member)
		shownKey := Text(key)
		if shownKey != key {
			// Two masked keys can collide; the same value for both keeps the result deterministic.
			shown, changed = Placeholder, true
		}
		masked[shownKey], anyChanged = shown, anyChanged || changed
	}
	return masked, anyChanged
}

func (w walker) list(at zone, path property.Path, list []any) (any, bool) {
	masked, anyChanged := make([]any, len(list)), false
	for i, item := range list {
		child := path.Item(i)
		shown, changed := w.value(w.enter(at, child, list), child, item)
		masked[i], anyChanged = shown, anyChanged || changed
	}
	return masked, anyChanged
}

var (
	assignedVariable = regexp.MustCompile(`^([A-Za-z_]\w*=)[^=]`)
	urlPath          = regexp.MustCompile(`(?is)^(https?://[^/]+/).+`)
	wholeARN         = regexp.MustCompile(`^arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:(\d{12}|aws)?:\S+$`)
)

func (w walker) leaf(at zone, path property.Path, text string) string {
	switch {
	case w.public != nil && !w.public[text],
		at == variables,
		at == free && !isHarmless(text),
		at == credential && !harmlessBesideCredential(path, text),
		property.LooksLikeJSON(text) && w.mayHoldSecret(path, text):
		return Placeholder
	case at == command:
		return onlyFlag(text)
	case at == variable:
		if name := assignedVariable.FindStringSubmatch(text); name != nil {
			return name[1] + Placeholder
		}
		return Placeholder
	}
	for _, secret := range w.known {
		text = strings.ReplaceAll(text, secret, Placeholder)
	}
	switch at {
	case endpoint:
		// Credentials go first: a slash in a password would pass for the start of the path.
		return urlPath.ReplaceAllString(Text(text), "${1}"+Placeholder)
	case revealed:
		return patterns(text)
	case readable:
		if wholeARN.MatchString(text) {
			return Text(text)
		}
		return blobs.mask(Text(text))
	}
	return plainSetting(path, text)
}

var referenceNames = property.SetOf("Name name Type type ValueFrom valueFrom")

// harmlessBesideCredential picks out the switches and references that share a secret's name or parent.
func harmlessBesideCredential(path property.Path, text string) bool {
	return isBoolean(text) || wholeARN.MatchString(text) || referenceNames[path.Last()]
}

func isBoolean(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}
