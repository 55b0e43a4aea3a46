package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Server serves an Estate over HTTP.
type Server struct {
	options Options
	s3      http.Handler

	mu         sync.Mutex
	estate     *Estate
	index      index
	intercept  func(Call) *Fault
	usage      map[string]Usage
	budgets    map[budgetKey]*budget
	detections map[string]*detection
	sessions   map[string]session
	published  []Publication
	executions []*Execution
}

type index struct {
	accounts   map[string]*Account
	stacks     map[place][]*Stack
	stackByID  map[string]*Stack
	parameters map[place]map[string]*Parameter
	grants     map[place]*grants
	models     map[place]map[modelKey]*Resource
}

// New serves the estate.
func New(estate *Estate, options Options) *Server {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.DetectionTime = cmp.Or(options.DetectionTime, 10*time.Second)
	s := &Server{
		options: options, estate: estate, s3: options.S3,
		usage: map[string]Usage{}, budgets: map[budgetKey]*budget{},
		detections: map[string]*detection{}, sessions: map[string]session{},
	}
	if s.s3 == nil {
		s.s3 = newS3(estate.Buckets)
	}
	s.reindex()
	return s
}

// Edit changes the estate between or during calls.
func (s *Server) Edit(change func(*Estate)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.estate)
	s.reindex()
}

// Intercept shows every call to hook, which may return a Fault for it. The hook may use the Server.
func (s *Server) Intercept(hook func(Call) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = hook
}

// Usage returns the calls so far, by "service:Action".
func (s *Server) Usage() map[string]Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.usage)
}

func (s *Server) reindex() {
	s.index = index{
		accounts: map[string]*Account{}, stacks: map[place][]*Stack{},
		stackByID: map[string]*Stack{}, parameters: map[place]map[string]*Parameter{}, grants: map[place]*grants{},
		models: map[place]map[modelKey]*Resource{},
	}
	for _, a := range s.estate.Accounts {
		s.index.accounts[a.ID] = a
	}
	for _, stack := range s.estate.Stacks {
		if stack.CreatedAt.IsZero() {
			stack.CreatedAt = s.options.Now().AddDate(0, -6, 0)
		}
		at := place{stack.Account, stack.Region}
		s.index.stacks[at] = append(s.index.stacks[at], stack)
		s.index.stackByID[stack.ID()] = stack
	}
	for _, set := range s.estate.StackSets {
		set.byPlace = map[place]*Instance{}
		for _, i := range set.Instances {
			set.byPlace[place{i.Account, i.Region}] = i
		}
	}
	for _, p := range s.estate.Parameters {
		at := place{p.Account, p.Region}
		if s.index.parameters[at] == nil {
			s.index.parameters[at] = map[string]*Parameter{}
		}
		s.index.parameters[at][p.Name] = p
	}
}

// ServeHTTP implements http.Handler. Signatures are read for the caller and Region but not verified.
func (s *Server) ServeHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	r, err := parseRequest(httpRequest)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	time.Sleep(s.options.Latency)
	fault := s.admit(r)
	w.Header().Set("Date", r.now.UTC().Format(http.TimeFormat))
	w.Header().Set("X-Amzn-RequestId", requestID)
	if fault != nil && fault.Omit > 0 {
		r.omit, fault = fault.Omit, nil
	}
	if fault == nil {
		s.dispatch(w, r)
		return
	}
	if fault.AfterEffect {
		s.dispatch(httptest.NewRecorder(), r)
	}
	if fault.Hang {
		<-httpRequest.Context().Done()
		return
	}
	s.writeFault(w, r, fault)
}

// admit decides whether the call gets as far as its service.
func (s *Server) admit(r *request) *Fault {
	s.mu.Lock()
	r.now = s.options.Now()
	fault := s.authenticate(r)
	r.Resources = s.resourcesOf(r)
	name := r.Service + ":" + r.Action
	usage := s.usage[name]
	usage.Calls++
	if fault == nil && !s.withinLimit(r) {
		usage.Throttled++
		fault = Throttled()
	}
	s.usage[name] = usage
	hook := s.intercept
	s.mu.Unlock()
	if fault == nil && hook != nil {
		fault = hook(r.Call)
	}
	return fault
}

func (s *Server) authenticate(r *request) *Fault {
	r.Account = s.estate.Home
	if session, ok := s.sessions[r.AccessKey]; ok {
		r.Account, r.Role = session.account, session.role
		if r.now.After(session.expires) {
			return refuse(http.StatusForbidden, "ExpiredToken", "The security token included in the request is expired")
		}
	}
	account := s.index.accounts[r.Account]
	switch {
	case account == nil || slices.Contains([]string{"organizations", "account"}, r.Service):
		return nil
	case account.Regions != nil && !slices.Contains(account.Regions, r.Region):
		return refuse(http.StatusForbidden, "InvalidClientTokenId", "The security token included in the request is invalid.")
	case slices.Contains(account.DeniedRegions, r.Region):
		return refuse(http.StatusForbidden, "AccessDenied",
			"User: arn:aws:sts::%s:assumed-role/caller/session is not authorized to perform: %s:%s with an explicit deny in a service control policy",
			r.Account, r.Service, r.Action)
	}
	return nil
}

// action answers one call. Its reply must not share memory that a later call changes.
type action func(*Server, *request) (any, *Fault)

func (s *Server) dispatch(w http.ResponseWriter, r *request) {
	elsewhere := map[string]http.Handler{"s3": s.s3, "states": s.options.StepFunctions, "securityhub": s.options.SecurityHub}[r.Service]
	if elsewhere != nil && r.Action != "GetBucketPolicy" {
		r.http.Body = io.NopCloser(bytes.NewReader(r.body))
		elsewhere.ServeHTTP(w, r.http)
		return
	}
	answer := actions[r.Service][r.Action]
	if answer == nil {
		s.writeFault(w, r, refuse(http.StatusBadRequest, "InvalidAction", "The simulator does not implement %s:%s", r.Service, r.Action))
		return
	}
	s.mu.Lock()
	reply, fault := answer(s, r)
	s.mu.Unlock()
	if fault != nil {
		s.writeFault(w, r, fault)
		return
	}
	writeReply(w, r, reply)
}

var actions = map[string]map[string]action{
	"cloudformation": {
		"ListStacks":                        (*Server).listStacks,
		"DescribeStacks":                    (*Server).describeStacks,
		"ListStackResources":                (*Server).listStackResources,
		"GetTemplate":                       (*Server).getTemplate,
		"DescribeType":                      (*Server).describeType,
		"GetResource":                       (*Server).getResource,
		"UpdateResource":                    (*Server).updateResource,
		"ListImports":                       (*Server).listImports,
		"ListExports":                       (*Server).listExports,
		"CreateStack":                       (*Server).createStack,
		"DeleteStack":                       (*Server).deleteStack,
		"DetectStackDrift":                  (*Server).detectStackDrift,
		"DetectStackResourceDrift":          (*Server).detectResourceDrift,
		"DescribeStackDriftDetectionStatus": (*Server).describeDetection,
		"DescribeStackResourceDrifts":       (*Server).describeResourceDrifts,
		"ListStackSets":                     (*Server).listStackSets,
		"DescribeStackSet":                  (*Server).describeStackSet,
		"ListStackInstances":                (*Server).listStackInstances,
		"DescribeStackInstance":             (*Server).describeStackInstance,
		"ListStackInstanceResourceDrifts":   (*Server).listInstanceDrifts,
		"DetectStackSetDrift":               (*Server).detectStackSetDrift,
		"DescribeStackSetOperation":         (*Server).describeOperation,
		"ListStackSetOperationResults":      (*Server).listOperationResults,
		"StopStackSetOperation":             (*Server).stopOperation,
	},
	"sts": {"GetCallerIdentity": (*Server).getCallerIdentity, "AssumeRole": (*Server).assumeRole},
	"sns": {
		"Publish": (*Server).publish, "ListSubscriptionsByTopic": (*Server).listSubscriptions, "GetTopicAttributes": (*Server).getTopicAttributes,
		"Subscribe": (*Server).subscribe, "Unsubscribe": unsubscribe,
		"GetSubscriptionAttributes": getSubscriptionAttributes, "SetSubscriptionAttributes": setSubscriptionAttributes,
	},
	"iam":     iamActions(),
	"ec2":     {"DescribeSecurityGroups": (*Server).describeSecurityGroups},
	"kms":     {"GetKeyPolicy": (*Server).getKeyPolicy},
	"s3":      {"GetBucketPolicy": (*Server).getBucketPolicy},
	"route53": {"ListHostedZonesByName": (*Server).listZonesByName, "ListResourceRecordSets": (*Server).listRecords},
	"organizations": {
		"DescribeOrganization":             (*Server).describeOrganization,
		"ListAccounts":                     (*Server).listAccounts,
		"ListAccountsForParent":            (*Server).listAccounts,
		"ListOrganizationalUnitsForParent": (*Server).listUnits,
	},
	"account":    {"ListRegions": (*Server).listRegions},
	"ssm":        {"GetParameter": (*Server).getParameter, "GetParameters": (*Server).getParameters},
	"cloudtrail": {"LookupEvents": (*Server).lookupEvents, "DescribeTrails": (*Server).describeTrails, "GetTrailStatus": (*Server).getTrailStatus},
	"events":     {"ListRuleNamesByTarget": (*Server).listRulesByTarget, "DescribeRule": (*Server).describeRule},
	"lambda":     {"GetAccountSettings": (*Server).getAccountSettings, "GetFunction": (*Server).getFunction, "GetPolicy": (*Server).getFunctionPolicy, "GetFunctionUrlConfig": (*Server).getFunctionURL},
	"sqs":        {"SendMessage": (*Server).sendMessage, "SetQueueAttributes": (*Server).setQueueAttributes, "GetQueueAttributes": (*Server).getQueueAttributes},
	"states": {
		"StartExecution":    (*Server).startExecution,
		"DescribeExecution": (*Server).describeExecution,
		"ListExecutions":    (*Server).listExecutions,
		"StopExecution":     (*Server).stopExecution,
	},
}

func refuse(status int, code, format string, args ...any) *Fault {
	return &Fault{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Fault {
	return refuse(http.StatusBadRequest, "ValidationError", format, args...)
}

// Do serves a request in memory, which makes the Server an HTTP client for the AWS SDK.
func (s *Server) Do(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r.Clone(r.Context()))
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
