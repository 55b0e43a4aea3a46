// Package saved reads drift results that the AWS CLI wrote to a file or a pipe.
// Such files hold secrets in clear, so no error quotes a value from one.
package saved

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/textfile"
)

const (
	maxSize = 256 << 20
	// headSize is how much is read before deciding whether the rest is worth reading.
	headSize = 64 << 10
)

var (
	errTooLarge = errors.New("it is over 256 MB: save fewer stacks to a file, " +
		"or leave out resources in sync with --stack-resource-drift-status-filters MODIFIED DELETED UNKNOWN")
	errEmpty    = errors.New("it is empty: check that the AWS CLI command succeeded")
	errNotDrift = errors.New("it holds no drift results in JSON or YAML: save only the output of aws cloudformation " +
		"describe-stack-resource-drifts, detect-stack-resource-drift or list-stack-instance-resource-drifts, " +
		"run with --output json and no --query")

	driftKey = regexp.MustCompile(`StackResourceDrift|Summaries|LogicalResourceId|ExpectedProperties|ActualProperties`)
)

// Output is what one or more AWS CLI commands printed.
type Output struct {
	// Resources holds each resource once, with its latest result.
	Resources []drift.Resource
	// Unfinished holds the ids of the stacks whose last page has a NextToken, so that more results exist.
	// An empty id stands for a page with no result to tell its stack by.
	Unfinished []string
	// Warning says what may have been misread.
	Warning string
}

// ReadAll reads the JSON or YAML output of describe-stack-resource-drifts, detect-stack-resource-drift
// or list-stack-instance-resource-drifts: one page or many, whole or as a list picked out by --query.
// Errors call the input "it", for the caller to put its name in front.
func ReadAll(r io.Reader) (Output, error) {
	data, err := readLimited(r, maxSize)
	if err != nil {
		return Output{}, err
	}
	text, err := decode(data)
	if err != nil {
		return Output{}, err
	}
	c := collector{positions: map[resourceKey]int{}, unfinished: map[string]bool{}}
	if isJSON(text) {
		err = eachJSON(text, c.document)
	} else {
		err = eachYAML(strings.ToValidUTF8(text, "\uFFFD"), c.document)
	}
	if err == nil && c.documents == 0 {
		err = errEmpty
	}
	if err != nil {
		return Output{}, err
	}
	c.Unfinished, c.Warning = slices.Sorted(maps.Keys(c.unfinished)), textfile.Warning([]byte(text))
	return c.Output, nil
}

func readLimited(r io.Reader, limit int64) ([]byte, error) {
	var data bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
			return nil, errTooLarge
		}
	}
	_, err := io.CopyN(&data, r, headSize)
	if err == nil {
		if head, err := decode(data.Bytes()); err != nil || strings.TrimSpace(head) != "" && !driftKey.MatchString(head) {
			return nil, cmp.Or(err, errNotDrift)
		}
		_, err = io.CopyN(&data, r, limit+1-headSize)
	}
	switch {
	case err == nil:
		return nil, errTooLarge
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("read it: %w", err)
	}
	return data.Bytes(), nil
}

func decode(data []byte) (string, error) {
	decoded, err := textfile.Decode(data)
	// Files joined end to end each bring their own mark, and Windows' copy command ends a file with Ctrl-Z.
	return strings.TrimSuffix(laterMarks.Replace(string(decoded)), "\x1a"), err
}

var laterMarks = strings.NewReplacer("\n"+textfile.BOM, "\n", "}"+textfile.BOM, "}", "]"+textfile.BOM, "]")
