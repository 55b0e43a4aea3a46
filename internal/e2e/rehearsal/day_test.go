package rehearsal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const (
	member = "200000000001"
	dana   = "arn:aws:sts::200000000001:assumed-role/Ops/dana"
	admin  = "arn:aws:iam::aws:policy/AdministratorAccess"
	reads  = `{"Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::data/*"}]}`
)

// service is a stack as the CDK would write it, whose resources have names of their own.
func service(account, region, name string) *sim.Stack {
	return &sim.Stack{Account: account, Region: region, Name: name, Resources: []*sim.Resource{
		{LogicalID: "Role", Type: "AWS::IAM::Role", PhysicalID: name + "-role"},
		{
			LogicalID: "Policy", Type: "AWS::IAM::Policy", PhysicalID: name + "-Polic-1", Unsupported: true,
			Expected: `{"Roles":["` + name + `-role"],"PolicyName":"default","PolicyDocument":` + reads + `}`,
		},
		{LogicalID: "Group", Type: "AWS::EC2::SecurityGroup", PhysicalID: "sg-" + name},
		{LogicalID: "Function", Type: "AWS::Lambda::Function", PhysicalID: name + "-worker", Expected: `{"Timeout":30}`, Undeclared: `{"MemorySize":128}`},
		{LogicalID: "Queue", Type: "AWS::SQS::Queue", PhysicalID: "https://sqs." + region + ".amazonaws.com/" + account + "/" + name, Expected: `{"DelaySeconds":20}`},
	}}
}

// day is a deployment with rechecks on, in virtual time.
type day struct {
	*testing.T
	*StandIn
	Queue
	estate *sim.Estate
	app    *sim.Stack
	nights int

	mu   sync.Mutex
	log  bytes.Buffer
	told []told
}

// told is one finding, or its end, in one message.
type told struct {
	what, text string
	at         time.Time
	recheck    bool
}

func (d *day) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(line)
}

func newDay(t *testing.T, shape Shape, options sim.Options) *day {
	d := &day{T: t}
	d.estate, _ = shape.Build()
	options.OnMessage, options.OnPublish = d.Send, d.hear
	d.StandIn = &StandIn{Server: sim.New(d.estate, options), Env: OrgEnv(shape, 200, 100)}
	d.FunctionLog = slog.New(slog.NewJSONHandler(d, nil))
	return d
}

// onADay has swept a small organization once, in which the stack app is in a member account and away from us-east-1.
func onADay(t *testing.T, name string, test func(d *day)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			d := newDay(t, Shape{Accounts: 2, Regions: 2, Stacks: 1, Fastest: time.Second, Slowest: time.Second}, sim.Options{})
			d.app = d.add(service(member, Regions[1], "app"))
			d.night()
			test(d)
		})
	})
}

func (d *day) add(stack *sim.Stack) *sim.Stack {
	d.Server.Edit(func(e *sim.Estate) { e.AddStack(stack) })
	return stack
}

func (d *day) edit(change func()) { d.Server.Edit(func(*sim.Estate) { change() }) }

func (d *day) night() *drift.Report {
	d.Helper()
	d.nights++
	id := fmt.Sprint("night-", d.nights)
	if _, err := d.Sweep(id); err != nil {
		d.Fatal(err)
	}
	time.Sleep(time.Minute)
	return reportOf(d, d.StandIn, id)
}

func (d *day) hear(p sim.Publication) {
	e, _ := message.ParseEvent(p.For("lambda"))
	if e.Report == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	note := func(state string, count int) {
		for range count {
			d.told = append(d.told, told{state, p.Subject + "\n" + p.For("email"), time.Now(), e.Report.Sweep.Recheck})
		}
	}
	note("new", e.Report.Counts.New)
	note("changed", e.Report.Counts.Changed)
	note("resolved", e.Report.Counts.Resolved)
}

// wantTold takes what has been told since the last call, and returns the last message's text.
func (d *day) wantTold(want ...string) (text string) {
	d.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	var got []string
	for _, each := range d.told {
		got, text = append(got, each.what), each.text
	}
	if d.told = nil; !slices.Equal(got, want) {
		d.Fatalf("told %q, want %q\n%s\n%s", got, want, text, &d.log)
	}
	return text
}

func (d *day) wantText(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// call is a call by hand in a stack's account, made just now.
func call(stack *sim.Stack, source, action string) sim.Event {
	e := sim.Event{Account: stack.Account, Region: stack.Region, Source: source + ".amazonaws.com", Name: action, Principal: dana, Time: time.Now()}
	if source == "iam" {
		e.Region = Region
	}
	return e
}

func onRole(stack *sim.Stack, action string) string {
	return call(stack, "iam", action).OnEventBridge(`{"roleName":"` + stack.Name + `-role","policyArn":"` + admin + `"}`)
}

func (d *day) setAdmin(stack *sim.Stack, on bool) (event string) {
	d.edit(func() {
		stack.Resources[0].Live = map[bool]string{true: `{"ManagedPolicyArns":["` + admin + `"]}`}[on]
	})
	return onRole(stack, map[bool]string{true: "AttachRolePolicy", false: "DetachRolePolicy"}[on])
}

// deliver serves the queue until it has dealt with some events, and returns the calls that this took.
func (d *day) deliver(events ...string) map[string]int {
	return d.serve(func() {
		for _, event := range events {
			d.Put(event)
		}
	})
}

func (d *day) serve(meanwhile func()) map[string]int {
	before, calls := d.Server.Usage(), map[string]int{}
	d.Serve(d.StandIn, meanwhile)
	for action, usage := range d.Server.Usage() {
		if n := usage.Calls - before[action].Calls; n > 0 {
			calls[action] = n
		}
	}
	return calls
}

// readsOf counts the calls that read an account, as opposed to those for credentials, the deployment's own state and messages.
func readsOf(calls map[string]int) (reads int) {
	for action, n := range calls {
		if !strings.HasPrefix(action, "sts:") && !slices.Contains([]string{"s3:GetObject", "s3:PutObject", "s3:ListBucket", "sns:Publish", "sqs:SendMessage"}, action) {
			reads += n
		}
	}
	return reads
}

func (d *day) configure(text string) {
	if _, err := d.Store().Put(context.Background(), sweep.ConfigKey, []byte(text), store.Any); err != nil {
		d.Fatal(err)
	}
}

// counted sums a metric over the function's log.
func (d *day) counted(metric string) (sum int) {
	for line := range bytes.Lines(d.log.Bytes()) {
		var fields map[string]any
		_ = json.Unmarshal(line, &fields)
		n, _ := fields[metric].(float64)
		sum += int(n)
	}
	return sum
}
