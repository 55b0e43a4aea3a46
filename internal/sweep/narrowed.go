package sweep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// habitLasts is how long the scope of the last whole sweep counts as the usual one.
const habitLasts = 35 * 24 * time.Hour

// narrowed reports whether the sweep looked at less than usual, by choice or because it was stopped.
func (s *session) narrowed() bool { return s.Settings.Narrowed || s.cancelled() }

// narrows reports whether a scan's flags leave out part of the config file's scope, or of the last whole sweep's.
// The same flags may well be somebody's whole scope, so they alone do not tell.
func (e *Engine) narrows(ctx context.Context, h *header, journal Journal) bool {
	settings := h.Settings
	if settings.Usual == nil {
		return false
	}
	scope := settings.spelledOut(settings.Scope)
	for _, last := range slices.Backward(journal.Sweeps) {
		if last.Narrowed || last.Account != h.Account {
			continue
		}
		// Editing the file is how the usual scope is made smaller.
		if h.StartedAt.Sub(last.FinishedAt) > habitLasts || last.Usual != "" && last.Usual != settings.usualHash() {
			break
		}
		if len(last.Scope.Regions) == 0 {
			// Format version 1 has the scope only in the report.
			report, err := LoadReport(ctx, e.Store, last.Sweep)
			if err != nil {
				break
			}
			last.Scope = settings.spelledOut(report.Sweep.Scope)
		}
		return !scope.Includes(last.Scope, h.Account)
	}
	// Where the file is silent, the flags are all there is.
	stated := *settings.Usual
	if stated.Exclude = scope.Exclude; len(stated.Regions) == 0 {
		stated.Regions = scope.Regions
	}
	if !stated.Org && len(stated.OUs)+len(stated.Accounts) == 0 {
		stated.Org, stated.OUs, stated.Accounts = scope.Org, scope.OUs, scope.Accounts
	}
	return !scope.Includes(stated, h.Account)
}

// judgesRules reports whether a rule that matched nothing can be said to be of no use.
func (s *session) judgesRules() bool {
	scope, usual := s.Settings.Scope, s.Settings.Usual
	if s.narrowed() || usual == nil {
		return !s.narrowed()
	}
	// The rules may be meant for a wider sweep than these flags ask for.
	return len(scope.Exclude) == len(usual.Exclude) && slices.Equal(scope.Accounts, usual.Accounts) && slices.Equal(scope.OUs, usual.OUs) &&
		(slices.Equal(scope.Regions, usual.Regions) || slices.Contains(scope.Regions, drift.AllRegions))
}

func (s Settings) spelledOut(scope drift.Scope) drift.Scope {
	if len(scope.Regions) == 0 {
		scope.Regions = []string{s.Region}
	}
	return scope
}

func (s Settings) usualHash() string {
	if s.Usual == nil {
		return ""
	}
	return drift.ShortID("scope", fmt.Sprint(*s.Usual))
}
