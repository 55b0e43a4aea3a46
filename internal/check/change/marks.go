package change

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// marks is a small set of texts that are not secret, stored as short hashes in order.
type marks string

const markLength = 6

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:markLength])[:markLength]
}

func (m marks) all(yield func(mark string) bool) {
	for len(m) >= markLength && yield(string(m[:markLength])) {
		m = m[markLength:]
	}
}

// find returns where a mark is, or else where it belongs.
func (m marks) find(mark string) (at int, found bool) {
	for each := range m.all {
		if each >= mark {
			return at, each == mark
		}
		at += markLength
	}
	return at, false
}

func (m marks) has(text string) bool {
	_, found := m.find(shortHash(text))
	return found
}

func (m marks) with(text string) marks {
	mark := shortHash(text)
	if at, found := m.find(mark); !found {
		return m[:at] + marks(mark) + m[at:]
	}
	return m
}
