package attribution

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// run tries the first page under each name before any second page, and stops at an event that fits well.
func (s *search) run(ctx context.Context, lookups cloud.Lookups) {
	type page struct{ name, token string }
	var pages []page
	for _, name := range resourceNames(s.resource) {
		pages = append(pages, page{name: name})
	}
	var best candidate
	for calls := 0; len(pages) > 0 && calls < callsPerResource && best.fit < fitsWell; calls++ {
		query := s.query
		query.ResourceName = pages[0].name
		events, next, err := lookUp(ctx, lookups, query, pages[0].token)
		if err != nil {
			if best.fit == unrelated {
				s.missed = missFor(ctx, err)
				return
			}
			break
		}
		if pages = pages[1:]; next != "" {
			pages = append(pages, page{query.ResourceName, next})
		}
		for _, event := range events {
			best = better(best, s.weigh(query.ResourceName, event))
		}
	}
	s.record(best, len(pages) > 0)
}

func lookUp(ctx context.Context, lookups cloud.Lookups, query cloud.EventQuery, token string) ([]cloud.Event, string, error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	return lookups.Events(ctx, query, token)
}

func (s *search) record(best candidate, cutShort bool) {
	for _, f := range s.findings {
		f.ChangedBy, f.ChangedByNote = nil, ""
		switch {
		case best.fit > unrelated:
			f.ChangedBy = &drift.Attribution{
				Principal: mask.Text(best.principal), Action: best.Name, Time: best.Time.UTC(),
				Link: eventLink(s.region, best.ID),
			}
		case cutShort:
			f.ChangedByNote = "no likely event among the latest in CloudTrail; older ones were not read"
		default:
			f.ChangedByNote = "no likely event in CloudTrail since " + s.query.From.UTC().Format("2006-01-02 15:04 UTC")
		}
	}
}

// candidate is an event and how well it explains a finding.
type candidate struct {
	cloud.Event
	principal string
	fit       int
}

func better(a, b candidate) candidate {
	if b.fit > a.fit || b.fit == a.fit && b.Time.After(a.Time) {
		return b
	}
	return a
}

// eventRecord is all that is read of an event. Its request and response can hold secrets.
type eventRecord struct {
	ErrorCode    string `json:"errorCode"`
	ReadOnly     bool   `json:"readOnly"`
	UserIdentity struct {
		ARN       string `json:"arn"`
		InvokedBy string `json:"invokedBy"`
	} `json:"userIdentity"`
}

func (s *search) weigh(lookedUp string, event cloud.Event) candidate {
	f := s.resource
	var record eventRecord
	// Without the record, a failed call or one of CloudFormation's cannot be told from a culprit.
	if json.Unmarshal([]byte(event.Record), &record) != nil {
		return candidate{}
	}
	// Services reuse each other's names, but not each other's ARNs.
	elsewhere := !strings.HasPrefix(lookedUp, "arn:") && !servesType(event.Source, f.ResourceType)
	if event.ReadOnly || record.ReadOnly || record.ErrorCode != "" || ByCloudFormation(record.UserIdentity.InvokedBy) || elsewhere {
		return candidate{}
	}
	principal := cmp.Or(record.UserIdentity.ARN, event.Username, record.UserIdentity.InvokedBy, unknownPrincipal)
	return candidate{Event: event, principal: principal, fit: fit(f, s.culprit, event.Name)}
}
