// Package mask keeps secrets out of everything that driftsweep stores, logs or sends.
// Values are compared first and masked afterwards; a keyed hash still shows when one changes again.
package mask

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// Placeholder stands in for whatever was masked.
const Placeholder = "[masked]"

const (
	// maxWhole is the length, in characters, past which only the changed parts of a value are kept.
	maxWhole = 4096
	// maxStored bounds even those. It has room for the longest policy that IAM or S3 takes.
	maxStored = 32768
)

// Masker fingerprints and masks differences. It is safe for concurrent use.
type Masker struct {
	key []byte
	// reveals, unless nil, picks the paths that the user wants to read.
	reveals func(f *drift.Finding, path string) bool
}

// New returns a Masker whose hashes can be compared only with others made with the same key.
func New(key []byte) Masker { return Masker{key: slices.Clone(key)} }

// Revealing returns a Masker that shows the values at the chosen paths, apart from what looks like a secret.
func (m Masker) Revealing(chosen func(f *drift.Finding, path string) bool) Masker {
	m.reveals = chosen
	return m
}

func (m Masker) walker(f *drift.Finding) walker {
	w := walker{resourceType: f.ResourceType}
	if m.reveals != nil {
		w.reveals = func(path property.Path) bool { return m.reveals(f, "/"+strings.Join(path, "/")) }
	}
	return w
}

// Hash returns a short keyed hash. Without the key it cannot be used to test guesses at a secret.
func (m Masker) Hash(parts ...string) string {
	mac := hmac.New(sha256.New, m.key)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// Value masks the value of one property, which may be JSON. The path is relative to the resource's
// properties, and may go on into a template's intrinsic functions. The resource type may be empty.
func Value(resourceType, path, value string) (shown string, masked bool) {
	w := walker{resourceType: resourceType}
	shown = w.side(property.SplitPath(path), value, nil)
	return shown, shown != value
}

// Seal makes a difference safe to keep: it fingerprints the values, masks them, and cuts long ones.
func (m Masker) Seal(resourceType string, d drift.Difference) drift.Difference {
	return m.For(&drift.Finding{ResourceType: resourceType}, nil, nil).Seal(d)
}

// Sealer seals the differences of one resource, and uses its property documents to find more
// secrets: it sees the Name beside a Value, and a password that turns up in a second place.
type Sealer struct {
	masker           Masker
	finding          *drift.Finding
	expected, actual any
	known            []string
	// template is the expected document, if it hides values that the actual one may show.
	template any
}

// For returns a Sealer for a finding's resource with these decoded property documents, which may be nil.
func (m Masker) For(f *drift.Finding, expected, actual any) Sealer {
	s := Sealer{masker: m, finding: f, expected: expected, actual: actual, known: namedSecrets(expected, actual)}
	if hidesValues(expected) {
		s.template = expected
	}
	return s
}

// Seal is Masker.Seal with the documents' help.
func (s Sealer) Seal(d drift.Difference) drift.Difference {
	path := property.Locate(d.Path, s.expected, s.actual)
	d.Fingerprint = s.masker.fingerprint(path, d)

	w := s.masker.walker(s.finding)
	w.known = s.known
	expected := w.side(path, d.Expected, s.expected, s.actual)
	w.public = publicLeaves(d.Expected, path, s.template)
	actual := w.side(path, d.Actual, s.actual, s.expected)
	d.Masked = d.Masked || expected != d.Expected || actual != d.Actual

	if _, isJSON := property.Parse(actual); isJSON && d.Masked {
		actual = property.Encode(markChanged(sides{d.Expected, d.Actual}, sides{expected, actual}))
	}

	d.Path, d.Expected, d.Actual = Text(d.Path), expected, actual
	if !fit(expected, actual, maxWhole) {
		d.Expected, d.Actual = abridge(expected, actual, roomyContext)
		d.Expected, d.Actual = Excerpt(d.Expected, d.Actual, maxStored)
	}
	d.Cut = d.Cut || d.Expected != expected || d.Actual != actual
	return d
}

// Fingerprint is the keyed hash that Seal gives a difference. No choice about masking affects it.
func (s Sealer) Fingerprint(d drift.Difference) string {
	return s.masker.fingerprint(property.Locate(d.Path, s.expected, s.actual), d)
}

// fingerprint leaves out the index of an added or removed item, which shifts as its neighbours come
// and go. Other indexes stay: the same value on another firewall rule is another change.
func (m Masker) fingerprint(path property.Path, d drift.Difference) string {
	if d.Type != drift.NotEqual && property.IsIndex(path.Last()) {
		path = path.Parent().Child("*")
	}
	canonical := func(text string) string { return property.Encode(property.Decode(text)) }
	return m.Hash(path.String(), d.Type, canonical(d.Expected), canonical(d.Actual))
}
