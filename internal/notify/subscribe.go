package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
)

// filter is the filter policy of an owner's address. Source marks it as driftsweep's to change or remove.
type filter struct {
	Owner  []string `json:"owner"`
	Source []string `json:"source"`
}

// Subscribe makes the email subscriptions of the owners' topic those of the config, and leaves any others alone.
// It returns the addresses that do not get messages yet, even with an error.
func Subscribe(ctx context.Context, topic cloud.MailingList, owners []drift.Owner) (unconfirmed []string, err error) {
	wanted := map[string][]string{}
	for _, owner := range owners {
		for _, address := range owner.Email {
			wanted[strings.ToLower(address)] = append(wanted[strings.ToLower(address)], owner.Name)
		}
	}
	policy := func(address string) string {
		text, _ := json.Marshal(filter{wanted[address], []string{message.Source}})
		return string(text)
	}
	waiting, asked := maps.Clone(wanted), map[string]bool{}
	subscribers, err := topic.Subscribers(ctx)
	if err != nil {
		return slices.Sorted(maps.Keys(waiting)), fmt.Errorf("list the subscriptions: %w", err)
	}
	var errs []error
	for _, s := range subscribers {
		address := strings.ToLower(s.Endpoint)
		if s.Protocol != "email" || s.ARN == "" {
			asked[address] = asked[address] || s.Protocol == "email" && s.Pending
			continue
		}
		var present filter
		text, err := topic.Filter(ctx, s.ARN)
		_ = json.Unmarshal([]byte(text), &present) // somebody else's can have any shape
		switch {
		case err != nil:
		case wanted[address] == nil && slices.Equal(present.Source, []string{message.Source}):
			err = topic.Unsubscribe(ctx, s.ARN)
		case wanted[address] != nil && (present.Source == nil || !slices.Equal(present.Owner, wanted[address])):
			err = topic.SetFilter(ctx, s.ARN, policy(address))
		}
		if asked[address] = true; err != nil {
			errs = append(errs, fmt.Errorf("update the subscription of %s: %w", address, err))
		} else {
			delete(waiting, address)
		}
	}
	unconfirmed = slices.Sorted(maps.Keys(waiting))
	for _, address := range unconfirmed {
		if asked[address] {
			continue
		}
		if err := topic.Subscribe(ctx, address, policy(address)); err != nil {
			errs = append(errs, fmt.Errorf("subscribe %s: %w", address, err))
		}
	}
	return unconfirmed, errors.Join(errs...)
}
