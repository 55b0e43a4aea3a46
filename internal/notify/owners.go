package notify

import (
	"context"
	"slices"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/state"
	"driftsweep/internal/sweep"
)

// ownerTopic gets one message for each owner with news. Its subscribers filter by the owner.
func ownerTopic(s Setup) []sweep.Destination {
	if s.PublishToOwner == nil || !s.Settings.Ownership.On() {
		return nil
	}
	listed := map[string]drift.Owner{}
	for _, owner := range s.Settings.Ownership.Owners {
		listed[owner.Name] = owner
	}
	return []sweep.Destination{{Each: func(names []string) (all []sweep.Destination) {
		for _, name := range names {
			owner := listed[name]
			owner.Name = name
			all = append(all, s.toOwner(owner))
		}
		return all
	}}}
}

func (s Setup) toOwner(owner drift.Owner) sweep.Destination {
	recipients := slices.DeleteFunc(append([]string{owner.Slack, owner.Teams}, owner.Email...), func(r string) bool { return r == "" })
	return sweep.Destination{
		Reader: state.Reader{Name: s.OwnerTopic + " " + owner.Name, Owner: owner.Name, Floor: owner.MinSeverity, Recipients: recipients},
		Label:  "the owner " + owner.Name, Link: s.Pages.link(),
		Deliver: func(ctx context.Context, r *drift.Report) error {
			if len(r.Sweep.Occasions) == 0 {
				return nil
			}
			m := message.ForOwner(owner, r)
			err := s.PublishToOwner(ctx, m.Subject, m.Body, m.Attributes)
			if err == nil {
				s.Say("Published to the owner " + owner.Name + ".")
			}
			return err
		},
	}
}
