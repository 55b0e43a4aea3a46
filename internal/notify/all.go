// Package notify turns what the user has set up into the destinations of a sweep's report.
package notify

import (
	"context"

	"driftsweep/internal/cloud"
	"driftsweep/internal/sweep"
)

// all is every sort of destination. Each gives those that are set up. The sweep's own report tells the first one's news.
var all = []func(Setup) []sweep.Destination{
	mainTopic,
	ownerTopic,
	securityHub,
}

// Setup is what the flags, the template's parameters and the config file say about destinations.
type Setup struct {
	// Topic is the main topic's ARN, if there is one. Publish sends a message to it.
	Topic   string
	Publish func(ctx context.Context, subject, body string) error
	// OwnerTopic is the ARN of the owners' topic, if there is one.
	OwnerTopic     string
	PublishToOwner func(ctx context.Context, subject, body string, attributes map[string]string) error
	// Hub is nil unless findings go to Security Hub.
	Hub cloud.Hub
	// Settings hold the config's owners and floors.
	Settings sweep.Settings
	Pages    Pages
	// Say, if set, is told what became of each message.
	Say func(text string)
}

// Destinations lists those that are set up.
func Destinations(s Setup) (destinations []sweep.Destination) {
	if s.Say == nil {
		s.Say = func(string) {}
	}
	for _, sort := range all {
		destinations = append(destinations, sort(s)...)
	}
	return destinations
}
