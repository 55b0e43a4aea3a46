package access

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// live reads holders' states in one account and Region. It is safe for concurrent use.
type live struct {
	ctx     context.Context
	aws     cloud.Access
	account string
	// alone means that few holders are wanted, so each is read by its id.
	alone bool

	identities func() (map[drift.Holder]cloud.Identity, error)
	groups     func() (map[string]cloud.SecurityGroup, error)
	zones      sync.Map
}

func newLive(ctx context.Context, aws cloud.Access, account string) *live {
	l := &live{ctx: ctx, aws: aws, account: account}
	l.identities = parallel.Once(func() (map[drift.Holder]cloud.Identity, error) {
		list, err := aws.Identities(ctx)
		byKey := make(map[drift.Holder]cloud.Identity, len(list))
		for _, i := range list {
			byKey[keyOf(drift.Holder{Type: i.Type, ID: i.ID})] = i
		}
		return byKey, err
	})
	l.groups = parallel.Once(func() (map[string]cloud.SecurityGroup, error) {
		list, err := aws.SecurityGroups(ctx, "")
		byID := make(map[string]cloud.SecurityGroup, 2*len(list))
		for _, g := range list {
			// Names are unique only within a VPC.
			if _, repeated := byID[g.Name]; repeated {
				byID[g.Name] = cloud.SecurityGroup{}
			} else {
				byID[g.Name] = g
			}
			byID[g.ID] = g
		}
		return byID, err
	})
	return l
}

var (
	errAbsent    = &cloud.Error{Cause: cloud.Gone, Text: "not found"}
	errAmbiguous = errors.New("several have its name")
)

// rename gives its id to a group or zone that a template names. If that fails, so does reading it.
func (l *live) rename(h drift.Holder) drift.Holder {
	switch {
	case h.Type == securityGroup && !strings.HasPrefix(h.ID, "sg-"):
		if g, err := l.group(h.ID); err == nil {
			h.ID = g.ID
		}
	case h.Type == zone:
		if id, err := l.zoneID(h.ID); err == nil {
			h.ID = id
		}
	}
	return h
}

func (l *live) read(s *subject) (*state, error) {
	document := func(slot string, read func(context.Context, string) (string, error)) (*state, error) {
		text, err := read(l.ctx, s.holder.ID)
		if err != nil {
			return nil, err
		}
		found := newState()
		return found, found.addDocument(slot, "", text)
	}
	switch s.holder.Type {
	case bucket:
		return document(policy, l.aws.BucketPolicy)
	case queue:
		return document(policy, l.aws.QueuePolicy)
	case topic:
		return document(policy, l.aws.TopicPolicy)
	case key:
		return document(keyPolicy, l.aws.KeyPolicy)
	case function:
		return l.function(s.holder.ID)
	case zone:
		return l.zone(s)
	case securityGroup:
		g, err := l.group(s.holder.ID)
		return groupState(l.account, g), err
	}
	identity, err := l.identity(s.holder)
	if err != nil {
		return nil, err
	}
	return identityState(identity)
}

func (l *live) identity(h drift.Holder) (cloud.Identity, error) {
	if l.alone {
		return l.aws.Identity(l.ctx, h.Type, h.ID)
	}
	all, err := l.identities()
	identity, found := all[keyOf(h)]
	if err == nil && !found {
		err = errAbsent
	}
	return identity, err
}

func (l *live) group(id string) (cloud.SecurityGroup, error) {
	if l.alone && strings.HasPrefix(id, "sg-") {
		list, err := l.aws.SecurityGroups(l.ctx, id)
		if err == nil && len(list) != 1 {
			err = errAbsent
		}
		return append(list, cloud.SecurityGroup{})[0], err
	}
	all, err := l.groups()
	switch g, found := all[id]; {
	case err != nil:
		return g, err
	case !found:
		return g, errAbsent
	case g.ID == "":
		return g, errAmbiguous
	default:
		return g, nil
	}
}

func (l *live) function(id string) (*state, error) {
	name, qualifier, _ := strings.Cut(id, ":")
	found := newState()
	text, err := l.aws.FunctionPolicy(l.ctx, name, qualifier)
	if err == nil {
		err = found.addDocument(permissions, "", text)
	}
	// A version cannot have a URL.
	if err != nil || property.IsIndex(qualifier) {
		return found, err
	}
	authType, err := l.aws.FunctionURL(l.ctx, name, qualifier)
	if authType != "" {
		found.add(url, "", urlValue(authType))
	}
	return found, err
}

func (l *live) zoneID(name string) (string, error) {
	if !strings.HasSuffix(name, ".") {
		return name, nil
	}
	lookup, _ := l.zones.LoadOrStore(name, parallel.Once(func() ([]string, error) { return l.aws.Zones(l.ctx, name) }))
	switch ids, err := lookup.(func() ([]string, error))(); {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", errAbsent
	case len(ids) > 1:
		return "", errAmbiguous
	default:
		return ids[0], nil
	}
}

var plainDomain = regexp.MustCompile(`^[a-z0-9._-]+$`)

// zone asks for a few records by name, since the zone may hold thousands of others.
func (l *live) zone(s *subject) (*state, error) {
	const few = 3
	id, err := l.zoneID(s.holder.ID)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, c := range s.claims {
		name, _, _ := strings.Cut(c.Name, " ")
		names = append(names, name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var list []cloud.Record
	byName := len(names) <= few && !slices.ContainsFunc(names, func(name string) bool { return !plainDomain.MatchString(name) })
	for i := 0; byName && i < len(names); i++ {
		some, err := l.aws.Records(l.ctx, id, names[i])
		if err != nil {
			return nil, err
		}
		// Only the whole zone shows that a name is gone.
		list, byName = append(list, some...), len(some) > 0
	}
	if !byName {
		list, err = l.aws.Records(l.ctx, id, "")
	}
	found := newState()
	found.addRecords(list)
	return found, err
}

// brings lists what comes with an added policy or group: the policies' ARNs, and the statements that are at hand.
func (l *live) brings(c change) []any {
	name := property.TextAt(c.actual)
	switch c.at.slot {
	case attached:
		return l.statementsOf(drift.Holder{Type: cloud.ManagedPolicy, ID: name})
	case groups:
		return l.statementsOf(drift.Holder{Type: cloud.Group, ID: name})
	case members:
		return l.statementsOf(c.holder)
	}
	return nil
}

func (l *live) statementsOf(h drift.Holder) (all []any) {
	if h.ID == "" || strings.Contains(h.ID, ":iam::aws:policy/") {
		return nil
	}
	identity, err := l.identity(h)
	if err != nil {
		return nil
	}
	for _, arn := range identity.Attached {
		all = append(append(all, arn), l.statementsOf(drift.Holder{Type: cloud.ManagedPolicy, ID: arn})...)
	}
	all = append(all, asList(property.At(identity.Document, "Statement"))...)
	for _, document := range identity.Inline {
		all = append(all, asList(property.At(document, "Statement"))...)
	}
	return all
}
