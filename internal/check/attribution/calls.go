package attribution

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

// Call is who made which write call, and nothing of what it asked for.
type Call struct {
	drift.Attribution
	// Source is the service's host name.
	Source string `json:"source"`
}

// NewCall masks and bounds what an event says of a call.
func NewCall(id, source, action, principal, region string, at time.Time) Call {
	short := func(text string) string {
		const longest = 200
		shown, _ := mask.Excerpt(mask.Text(text), "", longest)
		return shown
	}
	return Call{Source: short(source), Attribution: drift.Attribution{
		Principal: short(cmp.Or(principal, unknownPrincipal)), Action: short(action), Time: at.UTC(), Link: eventLink(region, short(id)),
	}}
}

const unknownPrincipal = "an unknown principal"

func eventLink(region, id string) string {
	return drift.ConsoleLink(region, "cloudtrailv2/home", "/events/"+url.PathEscape(id))
}

// ByCloudFormation trusts only invokedBy, which AWS fills in. Callers choose their user agent and their session's name.
func ByCloudFormation(invokedBy string) bool {
	return strings.HasSuffix(invokedBy, "cloudformation.amazonaws.com")
}

func (c *Call) service() string {
	service, _, _ := strings.Cut(c.Source, ".")
	return service
}

// Global reports whether the call is to a service whose resources belong to no Region.
func (c *Call) Global() bool { return Global("AWS::" + c.service()) }

// AnyType reports whether the call is to a service that acts on other services' resources.
func (c *Call) AnyType() bool { return c.service() == "cloudcontrolapi" || c.service() == "tagging" }

// Reaches reports whether the call can have acted on a resource of this type.
func (c *Call) Reaches(resourceType string) bool {
	return c.AnyType() || servesType(c.Source, resourceType)
}

// Grave reports whether the call's name alone suggests that it grants access, or removes or stops something.
func (c *Call) Grave() bool {
	action := words(c.Action)
	return !isTagging(action) && slices.ContainsFunc(action, func(w string) bool { return slices.Contains(graveWords, w) })
}

var graveWords = strings.Fields("delete terminate deletion stop disable policy permission security acl public url record user")

// Blame names the call that explains a finding best. If none does, it says which one led to it.
func Blame(f *drift.Finding, culprit *check.Culprit, calls []Call) {
	if culprit == nil || len(calls) == 0 {
		return
	}
	best, bestFit := &calls[0], unrelated
	for i := range calls {
		c := &calls[i]
		fits := fit(f, *culprit, c.Action)
		if c.service() == "cloudcontrolapi" {
			fits = max(fits, plausible)
		}
		if fits > bestFit || fits == bestFit && c.Time.After(best.Time) {
			best, bestFit = c, fits
		}
	}
	if bestFit > unrelated {
		f.ChangedBy = &best.Attribution
	} else {
		f.ChangedByNote = "not known; it was found after " + best.Action + " by " + best.Principal
	}
}
