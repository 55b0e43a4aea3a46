//go:build bench

package rehearsal

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
)

// More list prices: an event forwarded from another account, a request to SQS, and a gigabyte of logs.
const (
	perForwardedEvent = 1.0 / 1e6
	perSQSRequest     = 0.40 / 1e6
	perLogGigabyte    = 0.50
)

// benchDay has swept an organization with some services spread over its accounts and Regions.
func benchDay(t *testing.T, shape Shape, services int, place func(i int) (account, region int), bench func(d *day, services []*sim.Stack)) {
	synctest.Test(t, func(t *testing.T) {
		shape.Drifted = 0
		d := newDay(t, shape, sim.Options{Latency: callLatency})
		var stacks []*sim.Stack
		d.Server.Edit(func(e *sim.Estate) {
			for i := range services {
				account, region := place(i)
				stacks = append(stacks, e.AddStack(service(e.Accounts[account].ID, Regions[region], fmt.Sprint("svc", i))))
			}
		})
		d.Overhead = invocationOverhead
		if shape.Accounts > 100 {
			d.sweepSomeAndCopy()
		} else {
			d.night()
		}
		d.told = nil
		fmt.Printf("  %d targets: ", len(d.estate.Stacks))
		bench(d, stacks)
	})
}

const sweptAccounts = 5

// sweepSomeAndCopy saves a quarter of an hour: it sweeps a few of a large organization's accounts, and gives each
// of the others a copy of the last one's state, apart from its snapshots.
func (d *day) sweepSomeAndCopy() {
	var swept []string
	for _, account := range d.estate.Accounts[:sweptAccounts] {
		swept = append(swept, account.ID)
	}
	d.Env["ORGANIZATION"], d.Env["ACCOUNTS"] = "false", strings.Join(swept, ",")
	d.night()
	d.Env["ORGANIZATION"], d.Env["ACCOUNTS"] = "true", ""
	model, bucket := swept[sweptAccounts-1], d.Store()
	keys, err := bucket.List(d.Context(), "state/")
	for _, key := range keys {
		if !strings.Contains(key, model) || strings.Contains(key, "/snapshots/") {
			continue
		}
		data, _, getErr := bucket.Get(d.Context(), key)
		for _, account := range d.estate.Accounts[sweptAccounts:] {
			_, putErr := bucket.Put(d.Context(), strings.ReplaceAll(key, model, account.ID), bytes.ReplaceAll(data, []byte(model), []byte(account.ID)), store.Any)
			err = cmp.Or(err, getErr, putErr)
		}
	}
	if err != nil {
		d.Fatal(err)
	}
}

// latencies pairs each grave event with the message about it.
func (d *day) latencies(arrivals map[string]time.Time) (sorted []time.Duration) {
	for _, each := range d.told {
		for _, name := range serviceName.FindAllString(each.text, -1) {
			if at, waiting := arrivals[name]; waiting {
				sorted = append(sorted, each.at.Sub(at))
				delete(arrivals, name)
			}
		}
	}
	slices.Sort(sorted)
	return sorted
}

func percentile(sorted []time.Duration, p int) time.Duration {
	return sorted[(len(sorted)*p+99)/100-1].Round(100 * time.Millisecond)
}

// perMillion prices a million events like those just served, all of them forwarded. A batch costs SQS a receive and a delete for each ten.
func (d *day) perMillion(events int, calls map[string]int, logged int) string {
	requests := float64(d.Sent) + 2*max(float64(d.Sent)/10, float64(d.Invocations))
	lambda := float64(d.Invocations)*perInvocation + d.Seconds*gigabytes["plan-sweep"]*perGBSecond
	s3 := float64(calls["s3:PutObject"]+calls["s3:ListBucket"])*perS3Write + float64(calls["s3:GetObject"])*perS3Read
	logs := float64(logged) / 1e9 * perLogGigabyte
	scale := 1e6 / float64(events)
	return fmt.Sprintf("$%.2f a million: EventBridge $1.00, SQS $%.2f, Lambda $%.2f, S3 $%.2f, logs $%.2f",
		scale*(requests*perSQSRequest+lambda+s3+logs)+1e6*perForwardedEvent, scale*requests*perSQSRequest, scale*lambda, scale*s3, scale*logs)
}

// change makes one of four grave changes by hand, and returns its event.
func (d *day) change(stack *sim.Stack, sort int) string {
	byHand := func(resourceType, properties string) {
		d.edit(func() {
			stack.ByHand = append(stack.ByHand, &sim.Resource{Type: resourceType, PhysicalID: "open", Expected: properties})
		})
	}
	switch queue := stack.Resource("Queue").PhysicalID; sort % 4 {
	case 1:
		byHand("AWS::EC2::SecurityGroupIngress", `{"GroupId":"sg-`+stack.Name+`","IpProtocol":"tcp","FromPort":22,"ToPort":22,"CidrIp":"0.0.0.0/0"}`)
		return call(stack, "ec2", "AuthorizeSecurityGroupIngress").OnEventBridge(`{"groupId":"sg-` + stack.Name + `"}`)
	case 2:
		byHand("AWS::Lambda::Permission", `{"FunctionName":"`+stack.Name+`-worker","Action":"lambda:InvokeFunction","Principal":"*"}`)
		return call(stack, "lambda", "AddPermission20150331v2").OnEventBridge(`{"functionName":"` + stack.Name + `-worker"}`)
	case 3:
		byHand("AWS::SQS::QueuePolicy", `{"Queues":["`+queue+`"],"PolicyDocument":{"Statement":[{"Effect":"Allow","Principal":"*","Action":"sqs:*","Resource":"*"}]}}`)
		return call(stack, "sqs", "SetQueueAttributes").OnEventBridge(`{"queueUrl":"` + queue + `"}`)
	}
	return d.setAdmin(stack, true)
}

func TestBenchRecheckOneEvent(t *testing.T) {
	const events = 40
	var reads []int
	for _, shape := range []Shape{shapeOf(1, 1, 8, 2), shapeOf(500, 4, 25, 20)} {
		benchDay(t, shape, events, func(i int) (int, int) { return i / 4 % min(shape.Accounts, sweptAccounts), i % shape.Regions }, func(d *day, stacks []*sim.Stack) {
			arrivals, random, logged := map[string]time.Time{}, rand.New(rand.NewPCG(1, 1)), d.log.Len()
			calls := d.serve(func() {
				for i, stack := range stacks {
					time.Sleep(time.Duration(random.Int64N(int64(time.Minute))))
					d.Put(d.change(stack, i))
					arrivals[stack.Name] = time.Now()
				}
			})
			took := d.latencies(arrivals)
			if reads = append(reads, readsOf(calls)); len(took) != events || percentile(took, 95) > time.Minute || readsOf(calls) > 10*events {
				t.Errorf("%d of %d were told, after %v and %v", len(took), events, took, calls)
			}
			each := func(n int) float64 { return float64(n) / events }
			fmt.Printf("median %v, 95th percentile %v; for each event %.1f reads of its account, %.1f of STS, and %.1f reads and %.1f writes of the bucket\n    every event a finding: %s\n",
				percentile(took, 50), percentile(took, 95), each(readsOf(calls)), each(calls["sts:AssumeRole"]+calls["sts:GetCallerIdentity"]),
				each(calls["s3:GetObject"]+calls["s3:ListBucket"]), each(calls["s3:PutObject"]), d.perMillion(events, calls, d.log.Len()-logged))
		})
	}
	if reads[1] > reads[0] {
		t.Errorf("the reads depend on the organization's size: %v", reads)
	}
}

// The flood is in one account, where it competes for one set of rate limits, and every event names a stack's resource.
func TestBenchRecheckFlood(t *testing.T) {
	benchDay(t, shapeOf(2, 1, 1, 0), 1000, func(int) (int, int) { return 1, 0 }, func(d *day, stacks []*sim.Stack) {
		peaks, began, arrivals := d.peaks(), time.Now(), map[string]time.Time{}
		for i, stack := range stacks[:20] {
			arrivals[stack.Name] = began.Add(time.Duration(i)*3*time.Second + 1500*time.Millisecond)
		}
		d.serve(func() { d.flood(10_000, stacks, stacks[:20]) })
		took := d.latencies(arrivals)
		fmt.Printf("10,000 events gave %d findings, 95th percentile %v; %d checks, %d shed; at most %.1f detections and %.1f IAM calls a second over 10 s\n",
			len(d.told), percentile(took, 95), d.counted("Rechecks"), d.counted("RechecksShed"), float64(peaks["DetectStackResourceDrift"])/10, float64(peaks["iam"])/10)
		d.wantTold(slices.Repeat([]string{"new"}, 20)...)
		if counts := d.night().Counts; len(took) != 20 || counts.Known != 20 || counts.Findings != 20 {
			t.Errorf("the night has %+v", counts)
		}
	})
}

// A million events a month is one every 2.6 s. One in twenty names a stack's resource, and one in a thousand is a finding.
func TestBenchRecheckCost(t *testing.T) {
	const events = 2000
	benchDay(t, shapeOf(20, 2, 5, 0), 100, func(i int) (int, int) { return i % 20, i % 2 }, func(d *day, stacks []*sim.Stack) {
		logged := d.log.Len()
		calls := d.serve(func() {
			for i := range events {
				switch stack := stacks[(i+i/20)%len(stacks)]; {
				case i%1000 == 0:
					d.Put(d.setAdmin(stack, true))
				case i%20 == 0:
					d.Put(onRole(stack, "TagRole"))
				default:
					d.Put(call(stack, "ec2", "CreateTags").OnEventBridge(`{"resourceId":"i-0123456789abcdef0"}`))
				}
				time.Sleep(2600 * time.Millisecond)
			}
		})
		fmt.Println("an ordinary month:", d.perMillion(events, calls, d.log.Len()-logged))
	})
}

// The third night is like the second, but without the index.
func TestBenchIndex(t *testing.T) { nights(t, shapeOf(10, 4, 25, 20), 200, 100, "", "", "recheck") }
