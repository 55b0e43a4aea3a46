// Package rehearsal drives the functions' handlers against the simulator, the way that the state machine does,
// for the fault tests and benchmarks. Only tests import it.
package rehearsal

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"driftsweep/internal/sim"
)

// Where a rehearsal runs.
const (
	Home   = "111122223333"
	Region = "us-east-1"
	Bucket = "driftsweep-rehearsal"
	Topic  = "arn:aws:sns:us-east-1:111122223333:driftsweep"
)

// Regions are the Regions that a Shape takes its own from.
var Regions = []string{Region, "us-west-2", "eu-west-1", "ap-southeast-2"}

// Shape describes an organization to generate.
type Shape struct {
	Accounts, Regions int
	// Stacks is for each account and Region. Each StackSet has an instance in every one.
	Stacks, StackSets int
	// Resources is for each stack and instance; zero means 3.
	Resources int
	// Drifted is the share of stacks and instances that have a planted change.
	Drifted float64
	// Each detection takes a time drawn evenly from this range.
	Fastest, Slowest time.Duration
	Seed             uint64
}

// Planted identifies a resource that was changed by hand.
type Planted struct{ StackID, LogicalID string }

// Build generates the organization, and returns it with the changes that a sweep must find.
func (s Shape) Build() (*sim.Estate, map[Planted]bool) {
	random := rand.New(rand.NewPCG(s.Seed, 1))
	e := &sim.Estate{Home: Home, Management: Home, Buckets: []string{Bucket}, Topics: []*sim.Topic{{ARN: Topic}}, Schemas: schemas()}
	count := cmp.Or(s.Resources, 3)
	template := templateOf(count)
	for i := range s.StackSets {
		e.AddStackSet(&sim.StackSet{Account: Home, Region: Region, Name: fmt.Sprintf("baseline-%d", i), ServiceManaged: true, Template: template})
	}
	for i := range s.Accounts {
		account := &sim.Account{ID: fmt.Sprintf("2000%08d", i), Name: fmt.Sprintf("team-%d", i)}
		if i == 0 {
			account.ID = Home
		}
		e.Accounts = append(e.Accounts, account)
		for _, region := range Regions[:s.Regions] {
			for _, set := range e.StackSets {
				e.Deploy(set, account.ID, region, resources(set.Name+"-"+account.ID+"-"+region, count)...)
			}
			for n := range s.Stacks {
				name := fmt.Sprintf("app-%d", n)
				e.AddStack(&sim.Stack{Account: account.ID, Region: region, Name: name, Template: template, Resources: resources(name+"-"+account.ID+"-"+region, count)})
			}
		}
	}
	planted := map[Planted]bool{}
	for _, stack := range e.Stacks {
		stack.DetectionTime = s.Fastest + time.Duration(random.Int64N(int64(s.Slowest-s.Fastest)+1))
		if random.Float64() < s.Drifted {
			queue := stack.Resources[0]
			queue.Live = fmt.Sprintf(`{"DelaySeconds":%d}`, 30+random.IntN(50))
			planted[Planted{stack.ID(), queue.LogicalID}] = true
		}
	}
	return e, planted
}
