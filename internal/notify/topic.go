package notify

import (
	"context"
	"fmt"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/state"
	"driftsweep/internal/sweep"
)

// mainTopic gets everything, since its subscribers have no filters.
func mainTopic(s Setup) []sweep.Destination {
	if s.Publish == nil {
		return nil
	}
	deliver := func(ctx context.Context, r *drift.Report) error {
		if len(r.Sweep.Occasions) == 0 {
			s.Say("Nothing is new since the last scan, so nothing was published. --notify always would send it.")
			return nil
		}
		m := message.ForReport(r)
		if err := s.Publish(ctx, m.Subject, m.Body); err != nil {
			return fmt.Errorf("publish the summary (its findings stay new for the next scan): %w", err)
		}
		s.Say("Published the summary.")
		return nil
	}
	return []sweep.Destination{{Reader: state.Reader{Name: s.Topic, Inherits: s.Topic != ""}, Deliver: deliver}}
}
