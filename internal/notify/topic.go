package notify

import (
	"context"
	"fmt"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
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
	complain := func(ctx context.Context, about drift.Sweep, failures []error) error {
		u := message.Undelivered{Name: about.Name, Sweep: about.ID, At: about.FinishedAt, Retry: "The next sweep tells these their news again."}
		for _, err := range failures {
			u.Causes = append(u.Causes, mask.Text(err.Error()))
		}
		m := message.ForUndelivered(u)
		return s.Publish(ctx, m.Subject, m.Body)
	}
	d := sweep.Destination{Reader: state.Reader{Name: s.Topic, Inherits: s.Topic != "", Floor: s.Settings.MinSeverity}, Deliver: deliver, Complain: complain}
	// Its subscribers reach the whole report through the console, unless the deployment has asked for links.
	if s.Pages.Address != "" {
		d.Link = s.Pages.link()
	}
	return []sweep.Destination{d}
}
