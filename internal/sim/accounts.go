package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"
)

// RootUnit is the id of the organization's root.
const RootUnit = "r-root"

type session struct {
	account, role string
	expires       time.Time
}

func (s *Server) getCallerIdentity(r *request) (any, *Fault) {
	return struct {
		Account, Arn string
		UserID       string `xml:"UserId"`
	}{r.Account, fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/session", partition(r.Region), r.Account, cmp.Or(r.Role, "caller")), "AROAEXAMPLE:session"}, nil
}

var (
	roleARNPattern     = regexp.MustCompile(`^arn:([a-z-]+):iam::(\d{12}):role/(.+)$`)
	sessionNamePattern = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

func (s *Server) assumeRole(r *request) (any, *Fault) {
	arn := r.form.Get("RoleArn")
	parts := roleARNPattern.FindStringSubmatch(arn)
	if parts == nil || !sessionNamePattern.MatchString(r.form.Get("RoleSessionName")) {
		return nil, invalid("The role's ARN or the session's name is not valid")
	}
	account := s.index.accounts[parts[2]]
	if parts[1] != partition(r.Region) || account == nil || account.NoRole || account.state() != "ACTIVE" {
		return nil, refuse(http.StatusForbidden, "AccessDenied",
			"User: arn:aws:sts::%s:assumed-role/caller/session is not authorized to perform: sts:AssumeRole on resource: %s", r.Account, arn)
	}
	lasts, err := time.ParseDuration(cmp.Or(r.form.Get("DurationSeconds"), "3600") + "s")
	if err != nil || lasts > time.Hour {
		return nil, invalid("The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.")
	}
	key := fmt.Sprintf("ASIASIM%013d", len(s.sessions))
	s.sessions[key] = session{account: account.ID, role: parts[3], expires: r.now.Add(lasts)}
	type credentials struct {
		AccessKey                                 string `xml:"AccessKeyId"`
		SecretAccessKey, SessionToken, Expiration string
	}
	return struct{ Credentials credentials }{credentials{key, "simulated", "simulated", stamp(r.now.Add(lasts))}}, nil
}

func (a *Account) state() string { return cmp.Or(a.State, "ACTIVE") }

func (s *Server) describeOrganization(*request) (any, *Fault) {
	if s.estate.Management == "" {
		return nil, refuse(http.StatusBadRequest, "AWSOrganizationsNotInUseException", "Your account is not a member of an organization.")
	}
	type organization struct {
		ID         string `json:"Id"`
		Management string `json:"MasterAccountId"`
	}
	return struct{ Organization organization }{organization{"o-simulated1", s.estate.Management}}, nil
}

// mayListOrganization admits the management account and delegated administrators, for a parent that exists.
func (s *Server) mayListOrganization(r *request) *Fault {
	if _, fault := s.describeOrganization(r); fault != nil {
		return fault
	}
	if r.Account != s.estate.Management && !slices.Contains(s.estate.DelegatedAdmins, r.Account) {
		return refuse(http.StatusBadRequest, "AccessDenied", "You don't have permissions to access this resource.")
	}
	if parent := r.input.ParentID; parent != "" && parent != RootUnit && s.estate.Units[parent] == "" {
		return refuse(http.StatusBadRequest, "ParentNotFoundException", "We can't find a root or OU with the ParentId that you specified.")
	}
	return nil
}

type memberJSON struct {
	ID          string `json:"Id"`
	Name, State string `json:",omitempty"`
}

func (s *Server) listAccounts(r *request) (any, *Fault) {
	if fault := s.mayListOrganization(r); fault != nil {
		return nil, fault
	}
	accounts, next, fault := page(s, r, keep(s.estate.Accounts, func(a *Account) bool {
		return passes(r.input.ParentID, cmp.Or(a.Unit, RootUnit))
	}), 20)
	return struct {
		Accounts  []memberJSON
		NextToken string `json:",omitempty"`
	}{convert(accounts, func(a *Account) memberJSON { return memberJSON{a.ID, a.Name, a.state()} }), next}, fault
}

func (s *Server) listUnits(r *request) (any, *Fault) {
	if fault := s.mayListOrganization(r); fault != nil {
		return nil, fault
	}
	units, next, fault := page(s, r, keep(slices.Sorted(maps.Keys(s.estate.Units)), func(id string) bool {
		return s.estate.Units[id] == r.input.ParentID
	}), 20)
	return struct {
		OrganizationalUnits []memberJSON
		NextToken           string `json:",omitempty"`
	}{convert(units, func(id string) memberJSON { return memberJSON{ID: id} }), next}, fault
}

func (s *Server) listRegions(r *request) (any, *Fault) {
	enabled := []string{"us-east-1", "us-west-2", "eu-west-1", "ap-southeast-2"}
	if a := s.index.accounts[r.Account]; a != nil && a.Regions != nil {
		enabled = a.Regions
	}
	type region struct{ RegionName, RegionOptStatus string }
	names, next, fault := page(s, r, enabled, 50)
	return struct {
		Regions   []region
		NextToken string `json:",omitempty"`
	}{convert(names, func(name string) region { return region{name, "ENABLED_BY_DEFAULT"} }), next}, fault
}

func (s *Server) getAccountSettings(*request) (any, *Fault) {
	type limit struct{ ConcurrentExecutions, UnreservedConcurrentExecutions int }
	quota := cmp.Or(s.estate.LambdaConcurrency, 1000)
	return struct{ AccountLimit limit }{limit{quota, quota}}, nil
}
