// Package saved reads drift results that the AWS CLI wrote to a file or a pipe.
// Such files hold secrets in clear, so no error quotes a value from one.
package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"driftsweep/internal/drift"
	"driftsweep/internal/textfile"
)

const (
	maxSize = 256 << 20
	// headSize is how much is read before deciding whether the rest is worth reading.
	headSize = 64 << 10
)

var errTooLarge = errors.New("it is over 256 MB: save fewer stacks to a file, " +
	"or leave out resources in sync with --stack-resource-drift-status-filters MODIFIED DELETED UNKNOWN")

// Output is what one or more AWS CLI commands printed.
type Output struct {
	// Resources holds each resource once, with its latest result.
	Resources []drift.Resource
	// Truncated means that the last page has a NextToken, so that more results exist.
	Truncated bool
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
	if err := checkFormat(text[:min(len(text), headSize)]); err != nil {
		return Output{}, err
	}
	c := collector{positions: map[resourceKey]int{}}
	if isJSON(text) {
		err = eachJSON(text, c.document)
	} else {
		err = eachYAML(text, c.document)
	}
	if err == nil && c.documents == 0 {
		err = errEmpty
	}
	if err != nil {
		return Output{}, err
	}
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
		if err := checkHead(data.Bytes()); err != nil {
			return nil, err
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
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) || bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return "", errors.New("it is compressed: unpack it first")
	}
	text, _, err := textfile.Decode(data)
	if strings.Contains(text, textfile.BOM) {
		// Files joined end to end each bring their own mark.
		for _, end := range []string{"\n", "}", "]"} {
			text = strings.ReplaceAll(text, end+textfile.BOM, end)
		}
	}
	return strings.TrimSuffix(text, "\x1a"), err // Windows' copy command ends a file with Ctrl-Z.
}
