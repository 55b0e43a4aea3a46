// Package sim simulates the parts of AWS that driftsweep talks to. It speaks the real wire protocols,
// holds expected and live state, and follows AWS's documented behaviour, the awkward parts included.
// It imports nothing from the product, and no Lambda function imports it.
package sim

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// Estate is everything that exists in the simulated AWS. Change it through Server.Edit once it is served.
type Estate struct {
	// Home is the account of any credentials that did not come from AssumeRole.
	Home string
	// Management is the organization's management account. Empty means that there is no organization.
	Management      string
	DelegatedAdmins []string
	// Units maps each organizational unit to its parent.
	Units      map[string]string
	Accounts   []*Account
	Stacks     []*Stack
	StackSets  []*StackSet
	Parameters []*Parameter
	Events     []Event
	Trails     []Trail
	Rules      []Rule
	Topics     []*Topic
	Buckets    []string
	// Schemas holds registry schemas by type. Any other AWS type has one that names only an identifier.
	Schemas map[string]string
	// StateMachines are ARNs. Their executions are recorded, not interpreted.
	StateMachines []string
	// LambdaConcurrency is the home account's quota; zero means 1,000.
	LambdaConcurrency int
}

// Account is an AWS account. One that is not listed has every default.
type Account struct {
	ID, Name string
	// State is ACTIVE when empty.
	State string
	Unit  string
	// Regions are the enabled Regions. Nil enables any Region, and lists four.
	Regions []string
	// DeniedRegions are closed by a service control policy.
	DeniedRegions []string
	NoRole        bool
}

// Stack is a CloudFormation stack.
type Stack struct {
	Account, Region, Name string
	// Status is CREATE_COMPLETE when empty.
	Status               string
	Parent               *Stack
	CreatedAt, UpdatedAt time.Time
	Tags                 map[string]string
	Parameters           []StackParameter
	Outputs              []Output
	Imports              []string
	// Template is made up from the resources when empty.
	Template string
	// Original is the template before its transforms, if it has any.
	Original  string
	Resources []*Resource
	// ByHand holds what was made outside any stack, such as a permission on one of this stack's functions.
	// It is described as a template would, but only its own service knows of it.
	ByHand []*Resource

	// DetectionTime is how long a detection takes; zero means the server's default.
	DetectionTime time.Duration
	// BusyUntil is when somebody else's detection ends.
	BusyUntil time.Time
	// DeletedAt is when the stack disappears, if it does.
	DeletedAt time.Time
	// ClaimsInSync makes the stack read IN_SYNC whatever its resources read.
	ClaimsInSync bool

	id      string
	running *detection
	results []result
	checked time.Time
	drift   string
}

// StackParameter is a parameter's value in a stack or StackSet.
type StackParameter struct {
	Key, Value, Resolved string
	NoEcho               bool
}

// Output is a stack output.
type Output struct{ Key, Value, Export string }

// Resource is a resource as declared and as it is now.
type Resource struct {
	LogicalID, PhysicalID, Type string
	// Expected and Live are JSON objects. An empty Live is the same as Expected.
	Expected, Live string
	Deleted        bool
	// Status is CREATE_COMPLETE when empty.
	Status    string
	UpdatedAt time.Time
	// Undeclared is a JSON object of live properties that only Cloud Control shows. Model replaces its whole reply.
	Undeclared, Model string
	// Identifier is what Cloud Control calls the resource, if that is not its physical id.
	Identifier string
	// Code is what a function's CodeSha256 is the hash of.
	Code string
	// Unsupported marks a type that detection leaves out.
	Unsupported bool
	// Failure is why detection cannot read the resource: always, or only the next FailTimes times.
	Failure   string
	FailTimes int
}

// StackSet is a StackSet with its instances.
type StackSet struct {
	Account, Region, Name            string
	ServiceManaged, ManagedExecution bool
	Deleted                          bool
	Template                         string
	Parameters                       []StackParameter
	Tags                             map[string]string
	Instances                        []*Instance
	// BusyUntil is when the owner's deployment ends.
	BusyUntil time.Time

	id         string
	operations []*operation
	byPlace    map[place]*Instance
}

// Instance is a StackSet's stack in one account and Region.
type Instance struct {
	Account, Region string
	// Stack is nil when it was never created.
	Stack *Stack
	// Status is CURRENT and DetailedStatus SUCCEEDED when empty.
	Status, DetailedStatus, StatusReason string
	Overrides                            []StackParameter
	// Failure is why operations fail here, such as a missing execution role.
	Failure string
	// DriftStatus and CheckedAt are the latest answer, however old.
	DriftStatus string
	CheckedAt   time.Time

	lastOperation string
	results       []result
}

// Parameter is a Parameter Store entry.
type Parameter struct {
	Account, Region, Name string
	Secure                bool
	// Values holds every version, oldest first.
	Values     []string
	ModifiedAt time.Time
}

// Event is a CloudTrail management event.
type Event struct {
	Account, Region      string
	Source, Name         string
	Principal, InvokedBy string
	ResourceName         string
	ErrorCode            string
	ReadOnly             bool
	Time                 time.Time
}

// Topic is an SNS topic.
type Topic struct {
	ARN           string
	Subscriptions []Subscription
}

// Subscription is a topic's subscriber.
type Subscription struct {
	Protocol, Endpoint string
	FilterPolicy       string
	Pending            bool
}

type place struct{ account, region string }

// ID returns the stack's ARN.
func (s *Stack) ID() string {
	if s.id == "" {
		s.id = fmt.Sprintf("arn:%s:cloudformation:%s:%s:stack/%s/%s",
			partition(s.Region), s.Region, s.Account, s.Name, uuid(s.Account, s.Region, s.Name))
	}
	return s.id
}

// Resource finds a resource by its logical id, or returns nil.
func (s *Stack) Resource(logicalID string) *Resource {
	for _, r := range s.Resources {
		if r.LogicalID == logicalID {
			return r
		}
	}
	return nil
}

// ID returns the StackSet's id, which is its name and a UUID.
func (s *StackSet) ID() string {
	if s.id == "" {
		s.id = s.Name + ":" + uuid(s.Account, s.Region, s.Name)
	}
	return s.id
}

func (s *StackSet) arn() string {
	return fmt.Sprintf("arn:%s:cloudformation:%s:%s:stackset/%s", partition(s.Region), s.Region, s.Account, s.ID())
}

// AddStack adds a stack to the estate and returns it.
func (e *Estate) AddStack(stack *Stack) *Stack {
	e.Stacks = append(e.Stacks, stack)
	return stack
}

// AddStackSet adds a StackSet to the estate and returns it.
func (e *Estate) AddStackSet(set *StackSet) *StackSet {
	e.StackSets = append(e.StackSets, set)
	return set
}

// Deploy gives a StackSet an instance, whose stack is also an ordinary stack of the target account.
func (e *Estate) Deploy(set *StackSet, account, region string, resources ...*Resource) *Instance {
	stack := e.AddStack(&Stack{
		Account: account, Region: region, Name: "StackSet-" + set.Name + "-" + uuid(set.ID(), account, region),
		Parameters: append([]StackParameter(nil), set.Parameters...), Resources: resources, Template: set.Template,
	})
	if set.Template == "" {
		set.Template = stack.template()
		stack.Template = set.Template
	}
	instance := &Instance{Account: account, Region: region, Stack: stack}
	set.Instances = append(set.Instances, instance)
	return instance
}

// Stack finds the first stack with a name, or returns nil.
func (e *Estate) Stack(name string) *Stack {
	for _, s := range e.Stacks {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (s *Stack) template() string {
	if s.Template != "" {
		return s.Template
	}
	var entries []string
	for _, r := range s.Resources {
		entries = append(entries, fmt.Sprintf(`%q:{"Type":%q,"Properties":%s}`, r.LogicalID, r.Type, r.expected()))
	}
	return `{"Resources":{` + strings.Join(entries, ",") + `}}`
}

func (r *Resource) expected() string {
	if r.Expected == "" {
		return "{}"
	}
	return r.Expected
}

// uuid is derived from its arguments, so that an estate has the same ids on every run.
func uuid(parts ...string) string {
	b := sha256.Sum256([]byte(strings.Join(parts, "|")))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[0:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func partition(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}
