package rehearsal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

// What states add to an execution's history, as counted in histories recorded from AWS.
const (
	EventsPerExecution = 2
	EventsPerTask      = 5
	EventsPerRetry     = 3
	EventsPerState     = 2
	EventsPerMap       = 6
)

const (
	functionTimeout = 900 * time.Second
	taskRetries     = 4
)

// StandIn plays the parts of the state machine and Lambda. Every invocation starts cold.
type StandIn struct {
	Server *sim.Server
	// Env holds plan-sweep's environment.
	Env map[string]string
	// Overhead is added to every invocation.
	Overhead time.Duration
	// Timeout replaces the functions' own.
	Timeout time.Duration
	// Wire, if set, adds to each handler.
	Wire func(*handler.Handler)
	// Around, if set, makes each attempt at an invocation, so that it can kill or repeat it.
	Around func(function string, attempt int, invoke Invocation) error
}

// Invocation runs a function once, with the given way to reach AWS.
type Invocation func(ctx context.Context, client aws.HTTPClient) error

// Bill is what a sweep used.
type Bill struct {
	mu sync.Mutex
	// States counts the states entered, by name. Transitions adds retries and the start of each execution.
	States      map[string]int
	Transitions int
	Invocations int
	// Seconds is each function's running time.
	Seconds        map[string]float64
	LongestHistory int
	LargestPayload int
}

// Store opens the deployment's bucket.
func (d *StandIn) Store() store.Store { return s3store.New(d.Server.Config(Region), Bucket, "") }

// Handler returns a function's handler, fresh from a cold start.
func (d *StandIn) Handler(client aws.HTTPClient) *handler.Handler {
	config := d.Server.Config(Region)
	config.HTTPClient = client
	provider := awscloud.New(config, "", clock.Clock{})
	topic, _ := provider.Topic(Topic)
	h := &handler.Handler{
		Engine:     sweep.Engine{Cloud: provider, Store: s3store.New(config, Bucket, "")},
		Deployment: handler.Environment{Name: "driftsweep", Region: Region, Bucket: Bucket, Getenv: func(name string) string { return d.Env[name] }},
		Topic:      Topic, Publish: topic.Publish, LambdaConcurrency: provider.LambdaConcurrency, Log: slog.New(slog.DiscardHandler),
	}
	if d.Wire != nil {
		d.Wire(h)
	}
	return h
}

// execution is one run of the state machine or of one of its children.
type execution struct {
	*StandIn
	bill   *Bill
	events int
}

func (d *StandIn) execute(bill *Bill) *execution {
	x := &execution{StandIn: d, bill: bill}
	x.count("", EventsPerExecution)
	return x
}

func (x *execution) count(state string, events int) {
	x.events += events
	x.bill.mu.Lock()
	defer x.bill.mu.Unlock()
	if state != "" {
		x.bill.States[state]++
	}
	x.bill.Transitions++
	x.bill.LongestHistory = max(x.bill.LongestHistory, x.events)
}

// task invokes a function with the state machine's retries.
func task[In, Out any](x *execution, state, function string, step func(*handler.Handler, context.Context, In) (Out, error), in In) (out Out, err error) {
	x.count(state, EventsPerTask)
	invoke := func(ctx context.Context, client aws.HTTPClient) error {
		began := time.Now()
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(x.Timeout, functionTimeout))
		defer cancel()
		time.Sleep(x.Overhead)
		result, err := step(x.Handler(client), ctx, in)
		payload, _ := json.Marshal(result)
		x.bill.mu.Lock()
		defer x.bill.mu.Unlock()
		if err == nil {
			out = result
		}
		x.bill.Invocations++
		x.bill.Seconds[function] += time.Since(began).Seconds()
		x.bill.LargestPayload = max(x.bill.LargestPayload, len(payload))
		return err
	}
	for attempt := 0; ; attempt++ {
		if x.Around == nil {
			err = invoke(context.Background(), x.Server)
		} else {
			err = x.Around(function, attempt, invoke)
		}
		if scope := new(sweep.ScopeError); err == nil || attempt == taskRetries || errors.As(err, &scope) {
			return out, err
		}
		x.count("", EventsPerRetry)
		time.Sleep(2 * time.Second << attempt)
	}
}

// Sweep runs one execution to its end. The error is what sent it to the Fail state.
func (d *StandIn) Sweep(id string) (*Bill, error) {
	bill := &Bill{States: map[string]int{}, Seconds: map[string]float64{}}
	x := d.execute(bill)
	err := x.sweep(id)
	if err != nil {
		event := handler.CollectEvent{Action: "fail", BatchEvent: handler.BatchEvent{Sweep: id}}
		event.Failure.Error, event.Failure.Cause = "Error", err.Error()
		_, _ = task(x, "ReportFailure", "collect-drifts", (*handler.Handler).Collect, event)
	}
	return bill, err
}

func (x *execution) sweep(id string) (err error) {
	var plan handler.Planned
	for !plan.Done {
		if plan, err = task(x, "PlanSweep", "plan-sweep", (*handler.Handler).Plan, handler.PlanEvent{Sweep: id}); err != nil {
			return err
		}
		x.count("Planned", EventsPerState)
	}
	if plan.Batches > 0 {
		if err := x.checkBatches(plan); err != nil {
			return err
		}
	}
	for result := (handler.Collected{}); result.Next != sweep.Done; x.count("Summarized", EventsPerState) {
		event := handler.CollectEvent{Action: "summarize", BatchEvent: handler.BatchEvent{Sweep: id}}
		if result, err = task(x, "Summarize", "collect-drifts", (*handler.Handler).Collect, event); err != nil {
			return err
		}
	}
	x.count("SweepFinished", EventsPerState)
	return nil
}

func (x *execution) checkBatches(plan handler.Planned) error {
	x.count("CheckBatches", EventsPerMap)
	var items []sweep.Item
	data, _, err := x.Store().Get(context.Background(), plan.ItemsKey)
	if err == nil {
		err = json.Unmarshal(data, &items)
	}
	var children errgroup.Group
	children.SetLimit(plan.Concurrency)
	for _, item := range items {
		children.Go(func() error {
			x.execute(x.bill).checkBatch(handler.BatchEvent{Sweep: plan.Sweep, Batch: item.Batch})
			return nil
		})
	}
	// The Map's result is a list of every child's output.
	x.bill.mu.Lock()
	x.bill.LargestPayload = max(x.bill.LargestPayload, len(items)*len(`{},`))
	x.bill.mu.Unlock()
	return errors.Join(err, children.Wait())
}

func (x *execution) checkBatch(batch handler.BatchEvent) {
	defer x.count("BatchEnded", EventsPerState)
	state, err := task(x, "StartDetection", "start-detection", (*handler.Handler).Start, batch)
	for err == nil {
		x.count("WhatNext", EventsPerState)
		time.Sleep(time.Duration(state.WaitSeconds) * time.Second)
		switch state.Next {
		case sweep.Start:
			x.count("WaitToStart", EventsPerState)
			state, err = task(x, "StartDetection", "start-detection", (*handler.Handler).Start, batch)
		case sweep.Describe:
			x.count("WaitForDetection", EventsPerState)
			state, err = task(x, "DescribeDetection", "describe-detection", (*handler.Handler).Describe, batch)
		case sweep.Collect:
			var collected handler.Collected
			collected, err = task(x, "CollectDrifts", "collect-drifts", (*handler.Handler).Collect, handler.CollectEvent{BatchEvent: batch})
			state = collected.BatchEvent
		default:
			return
		}
	}
	_, _ = task(x, "AbandonBatch", "collect-drifts", (*handler.Handler).Collect, handler.CollectEvent{Action: "abandon", BatchEvent: batch})
}

// OrgEnv is the environment for sweeping a whole Shape.
func OrgEnv(shape Shape, concurrentBatches, concurrentAccounts int) map[string]string {
	return map[string]string{
		"ORGANIZATION": strconv.FormatBool(shape.Accounts > 1), "REGIONS": strings.Join(Regions[:shape.Regions], ","),
		"CONCURRENT_BATCHES": strconv.Itoa(concurrentBatches), "CONCURRENT_ACCOUNTS": strconv.Itoa(concurrentAccounts),
	}
}
