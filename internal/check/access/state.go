package access

import (
	"errors"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
)

// state is one holder's live access. It can hold secrets, so it is never stored.
type state struct {
	values map[place][]any
	// documents holds the whole policy of each place that has one.
	documents map[place]any
}

// place is a slot, or one named part of it.
type place struct{ slot, name string }

func newState() *state { return &state{values: map[place][]any{}, documents: map[place]any{}} }

func (s *state) add(slot, name string, value any) {
	at := place{slot, name}
	s.values[at] = append(s.values[at], value)
}

var errUnreadablePolicy = errors.New("a policy on it is not JSON that can be read without loss")

// addDocument adds a policy's statements. An empty text is no policy.
func (s *state) addDocument(slot, name, text string) error {
	if text == "" {
		return nil
	}
	document, ok := property.Parse(text)
	if !ok {
		return errUnreadablePolicy
	}
	at := place{slot, name}
	s.documents[at], s.values[at] = document, asList(property.At(document, "Statement"))
	return nil
}

func identityState(identity cloud.Identity) (*state, error) {
	s := newState()
	for slot, names := range map[string][]string{attached: identity.Attached, groups: identity.Groups, members: identity.Members} {
		for _, name := range names {
			s.add(slot, "", name)
		}
	}
	if identity.Boundary != "" {
		s.add(boundary, "", identity.Boundary)
	}
	err := s.addDocument(policy, "", identity.Document)
	for name, text := range identity.Inline {
		if err == nil {
			err = s.addDocument(inline, name, text)
		}
	}
	return s, err
}
