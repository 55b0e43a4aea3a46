package property

import (
	"slices"
	"strconv"
	"strings"
)

// Path is the keys and list indexes that lead to a value.
type Path []string

var (
	unescapeSegment = strings.NewReplacer("~1", "/", "~0", "~")
	escapeSegment   = strings.NewReplacer("~", "~0", "/", "~1")
)

// SplitPath takes a path such as /Tags/0/Value apart, undoing JSON Pointer escapes.
func SplitPath(text string) Path {
	text = strings.TrimPrefix(text, "/")
	if text == "" {
		return nil
	}
	path := strings.Split(text, "/")
	for i, segment := range path {
		if strings.Contains(segment, "~") {
			path[i] = unescapeSegment.Replace(segment)
		}
	}
	return path
}

// String writes the path as a JSON Pointer.
func (p Path) String() string {
	var text strings.Builder
	for _, segment := range p {
		text.WriteString("/" + escapeSegment.Replace(segment))
	}
	return text.String()
}

// Child returns a longer path, and leaves this one alone.
func (p Path) Child(segment string) Path { return append(slices.Clip(p), segment) }

// Item returns the path of a list's item.
func (p Path) Item(index int) Path { return p.Child(strconv.Itoa(index)) }

// Last returns the final segment, or "" for the root.
func (p Path) Last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1]
}

// Parent returns the path without its final segment.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// Name returns the last segment that is not a list index.
func (p Path) Name() string {
	for _, segment := range slices.Backward(p) {
		if !IsIndex(segment) {
			return segment
		}
	}
	return ""
}

// HasPrefix reports whether the path is the given one or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// IsIndex reports whether a segment can be a list index.
func IsIndex(segment string) bool {
	return segment != "" && !strings.ContainsFunc(segment, func(r rune) bool { return r < '0' || r > '9' })
}

// Open returns the object or list that a string holds as JSON, and any other value as it is.
func Open(value any) any {
	if text, ok := value.(string); ok {
		if inner, ok := Parse(text); ok {
			return inner
		}
	}
	return value
}

// At returns the value at a path, or nil. Like CloudFormation's paths, it goes into JSON held in strings.
func At(value any, path ...string) any {
	for _, segment := range path {
		switch holder := Open(value).(type) {
		case map[string]any:
			value = holder[segment]
		case []any:
			index, err := strconv.Atoi(segment)
			if err != nil || index < 0 || index >= len(holder) {
				return nil
			}
			value = holder[index]
		default:
			return nil
		}
	}
	return value
}

// TextAt returns the scalar at a path, or "".
func TextAt(value any, path ...string) string {
	text, _ := Scalar(At(value, path...))
	return text
}

// Locate splits a path with the help of the documents it refers to. AWS does not say how a slash
// inside a key is written, so segments that name nothing are joined when that names something.
func Locate(text string, documents ...any) Path {
	segments := SplitPath(text)
	var path Path
	for len(segments) > 0 {
		length := keyLength(segments, documents)
		key := strings.Join(segments[:length], "/")
		path, segments = append(path, key), segments[length:]
		children := make([]any, len(documents))
		for i, document := range documents {
			children[i] = Open(At(document, key))
		}
		documents = children
	}
	return path
}

// keyLength says how many of the segments make up the next key.
func keyLength(segments Path, holders []any) int {
	const mostSlashes = 8
	for length := 1; length <= min(len(segments), mostSlashes+1); length++ {
		key := strings.Join(segments[:length], "/")
		if slices.ContainsFunc(holders, func(holder any) bool { return At(holder, key) != nil }) {
			return length
		}
	}
	return 1
}
