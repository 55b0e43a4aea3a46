package handler

import (
	"context"
	"slices"
	"strings"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/notify"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/sweep"
)

// subscribeOwners gives the owners' topic the config's addresses. Only those that have confirmed stay in the settings,
// so that one which confirms later is a new recipient, and is told what it has missed.
func (h *Handler) subscribeOwners(ctx context.Context, settings *sweep.Settings) {
	if h.OwnersList == nil || slices.ContainsFunc(settings.Notes, func(n drift.Note) bool { return n.Code == "config-invalid" }) {
		return
	}
	unconfirmed, err := notify.Subscribe(ctx, h.OwnersList, settings.Ownership.Owners)
	if err != nil {
		settings.Notes = append(settings.Notes, drift.Note{Code: "owner-subscriptions", Warning: true,
			Text: "The owners' email subscriptions may not match the config, since the sweep could not " + check.Brief(err.Error())})
	} else if len(unconfirmed) > 0 {
		settings.Notes = append(settings.Notes, drift.Note{Code: "owner-unconfirmed", Warning: true,
			Text: "Owners get no email at these addresses until they follow the link in SNS's confirmation mail: " + wording.List(unconfirmed, 10) + "."})
	}
	for i, owner := range settings.Ownership.Owners {
		settings.Ownership.Owners[i].Email = slices.DeleteFunc(owner.Email, func(address string) bool { return slices.Contains(unconfirmed, strings.ToLower(address)) })
	}
}
