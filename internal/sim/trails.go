package sim

import (
	"net/http"
	"slices"
)

// Trail is a CloudTrail trail. Without an account it is the organization's, and without a Region it logs them all.
type Trail struct {
	Account, Region, Name string
	Stopped               bool
}

// Rule is an EventBridge rule on a default bus. It is recorded, and matches nothing.
type Rule struct {
	Account, Region, Name, Target string
	Disabled                      bool
}

func (s *Server) trailsOf(r *request) []Trail {
	return keep(s.estate.Trails, func(t Trail) bool {
		return slices.Contains([]string{"", r.Account}, t.Account) && slices.Contains([]string{"", r.Region}, t.Region)
	})
}

func (s *Server) describeTrails(r *request) (any, *Fault) {
	type trail struct {
		TrailARN                   string
		IncludeGlobalServiceEvents bool
	}
	return struct {
		Trails []trail `json:"trailList"`
	}{convert(s.trailsOf(r), func(t Trail) trail { return trail{t.Name, true} })}, nil
}

func (s *Server) getTrailStatus(r *request) (any, *Fault) {
	for _, t := range s.trailsOf(r) {
		if t.Name == r.input.Name {
			return struct{ IsLogging bool }{!t.Stopped}, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "TrailNotFoundException", "Unknown trail: %s", r.input.Name)
}

func (s *Server) rulesOf(r *request, wanted func(Rule) bool) []Rule {
	return keep(s.estate.Rules, func(rule Rule) bool { return rule.Account == r.Account && rule.Region == r.Region && wanted(rule) })
}

func (s *Server) listRulesByTarget(r *request) (any, *Fault) {
	rules := s.rulesOf(r, func(rule Rule) bool { return rule.Target == r.input.TargetARN })
	return struct{ RuleNames []string }{convert(rules, func(rule Rule) string { return rule.Name })}, nil
}

func (s *Server) describeRule(r *request) (any, *Fault) {
	rules := s.rulesOf(r, func(rule Rule) bool { return rule.Name == r.input.Name })
	if len(rules) == 0 {
		return nil, noSuchResource
	}
	return struct{ State string }{map[bool]string{false: "ENABLED", true: "DISABLED"}[rules[0].Disabled]}, nil
}
