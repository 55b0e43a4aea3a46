//go:build bench

package rehearsal

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/check/all"
	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

// These benchmarks are tests only because virtual time is not offered to a *testing.B.

const (
	callLatency        = 50 * time.Millisecond
	invocationOverhead = 100 * time.Millisecond
	// AWS publishes no quota for Cloud Control. This is driftsweep's pace, two thirds of what others have measured.
	cloudControlRate    = 20
	cloudControlLatency = 300 * time.Millisecond
	cloudControlRead    = "cloudformation:GetResource"
)

// List prices in us-east-1, in dollars, with no free tier.
const (
	perTransition = 0.025 / 1000
	perGBSecond   = 0.0000133334
	perInvocation = 0.20 / 1e6
	perS3Write    = 0.005 / 1000
	perS3Read     = 0.0004 / 1000
)

func timedServer(estate *sim.Estate) *sim.Server {
	server := sim.New(estate, sim.Options{Latency: callLatency})
	server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == "GetResource" {
			time.Sleep(cloudControlLatency - callLatency)
		}
		return nil
	})
	return server
}

var gigabytes = map[string]float64{"plan-sweep": 0.5, "start-detection": 0.5, "describe-detection": 0.25, "collect-drifts": 0.5}

func shapeOf(accounts, regions, stacks, sets int) Shape {
	return Shape{Accounts: accounts, Regions: regions, Stacks: stacks, StackSets: sets, Resources: 5, Drifted: 0.05, Fastest: 5 * time.Second, Slowest: 120 * time.Second}
}

type measurement struct {
	took, cpu        time.Duration
	calls, throttled int
	usage            map[string]sim.Usage
	bill             *Bill
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func measure(server *sim.Server, work func()) measurement {
	before, began, cpu := server.Usage(), time.Now(), cpuTime()
	work()
	m := measurement{took: time.Since(began), cpu: cpuTime() - cpu, usage: server.Usage()}
	for name, usage := range m.usage {
		usage = sim.Usage{Calls: usage.Calls - before[name].Calls, Throttled: usage.Throttled - before[name].Throttled}
		m.usage[name] = usage
		if strings.HasPrefix(name, "cloudformation:") {
			m.calls, m.throttled = m.calls+usage.Calls, m.throttled+usage.Throttled
		}
	}
	return m
}

func (m measurement) String() string {
	text := fmt.Sprintf("%.0f s, %d CloudFormation calls, %.2f%% throttled, %.2f status calls a stack, %.1f s CPU",
		m.took.Seconds(), m.calls, 100*float64(m.throttled)/float64(m.calls),
		float64(m.usage["cloudformation:DescribeStackDriftDetectionStatus"].Calls)/float64(m.usage["cloudformation:DetectStackDrift"].Calls), m.cpu.Seconds())
	if m.bill == nil {
		return text
	}
	states, lambda, s3 := m.dollars()
	return text + fmt.Sprintf("\n    longest history %d events, largest payload %d bytes\n    $%.4f: %d transitions $%.4f, Lambda $%.4f, S3 $%.4f",
		m.bill.LongestHistory, m.bill.LargestPayload, states+lambda+s3, m.bill.Transitions, states, lambda, s3)
}

func (m measurement) dollars() (states, lambda, s3 float64) {
	lambda = float64(m.bill.Invocations) * perInvocation
	for function, seconds := range m.bill.Seconds {
		lambda += seconds * gigabytes[function] * perGBSecond
	}
	states = float64(m.bill.Transitions) * perTransition
	s3 = float64(m.usage["s3:PutObject"].Calls+m.usage["s3:ListBucket"].Calls)*perS3Write + float64(m.usage["s3:GetObject"].Calls)*perS3Read
	return states, lambda, s3
}

// nights sweeps one organization through the deployed steps on successive nights, each with its own skipped checks.
func nights(t *testing.T, shape Shape, batches, accounts int, skipped ...string) (results []measurement) {
	synctest.Test(t, func(t *testing.T) {
		estate, planted := shape.Build()
		server := timedServer(estate)
		deployment := &StandIn{Server: server, Env: OrgEnv(shape, batches, accounts), Overhead: invocationOverhead}
		for night, skip := range skipped {
			deployment.Env["SKIP_CHECKS"] = skip
			var bill *Bill
			id := fmt.Sprint("night-", night+1)
			m := measure(server, func() {
				var err error
				if bill, err = deployment.Sweep(id); err != nil {
					t.Fatal(err)
				}
			})
			m.bill = bill
			report := reportOf(t, deployment, id)
			if skip != "" {
				// Only the check that is off sees the buckets' settings move.
				maps.DeleteFunc(planted, func(p Planted, _ bool) bool { return p.LogicalID == "Bucket" })
			}
			requirePlanted(t, report, planted)
			if !report.Sweep.Complete {
				t.Errorf("incomplete: %+v", report.Counts)
			}
			fmt.Printf("  %s, %d targets, own checks %s: %v\n", id, len(report.Targets), map[bool]string{true: "on", false: "off"}[skip == ""], m)
			results = append(results, m)
			if night == 0 && skip == "" {
				fmt.Printf("    %d of %d resources read in depth, with %d Cloud Control reads\n", report.Counts.ReadInDepth, report.Counts.Resources, m.usage[cloudControlRead].Calls)
				weighSnapshots(t, deployment.Store(), m.usage[cloudControlRead].Calls)
			}
			if night+1 < len(skipped) && skipped[night+1] == "" {
				moveSettings(server, 100, night, planted)
			}
			time.Sleep(24 * time.Hour)
		}
	})
	return results
}

// weighSnapshots counts all that the check keeps, and not only the snapshots themselves.
func weighSnapshots(t *testing.T, s store.Store, resources int) {
	keys, err := s.List(t.Context(), check.MemoryPrefix)
	size := 0
	for _, key := range keys {
		if strings.Contains(key, "/snapshots/") || strings.Contains(key, string(drift.UndeclaredChange)) {
			data, _, _ := s.Get(t.Context(), key)
			size += len(data)
		}
	}
	if fmt.Printf("    %d bytes kept for each resource that is watched\n", size/resources); err != nil || size/resources >= 2000 {
		t.Errorf("want under 2 KB: %v", err)
	}
}

func allChecks() string {
	var names []string
	for _, check := range all.Checks.Names() {
		names = append(names, string(check))
	}
	return strings.Join(names, ",")
}

func TestBenchSmallAccount(t *testing.T) { nights(t, shapeOf(1, 1, 48, 2), 8, 25, "", "") }

func TestBenchFullRegion(t *testing.T) {
	fmt.Println("  floor: 1118 s")
	nights(t, shapeOf(1, 1, 2000, 0), 8, 25, "", "", allChecks())
}

func TestBenchFullRegionInDepth(t *testing.T) {
	shape := shapeOf(1, 1, 2000, 0)
	shape.Resources = 20
	for _, m := range nights(t, shape, 8, 25, "", "") {
		// Four resources of each stack are policies, which Cloud Control is not asked for.
		const detectionFloor, readFloor = 1118, 2000 * 16 / cloudControlRate
		ratio := m.took.Seconds() / max(detectionFloor, readFloor)
		if fmt.Printf("  %.3f times the reads' floor of %d s, at %d a second\n", ratio, readFloor, cloudControlRate); ratio > 1.1 {
			t.Error("want at most 1.1")
		}
	}
}

func TestBenchFullRegionFromTheCLI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estate, planted := shapeOf(1, 1, 2000, 0).Build()
		server := timedServer(estate)
		engine := sweep.Engine{Cloud: awscloud.New(server.Config(Region), "", clock.Clock{}), Store: &store.Memory{}}
		fmt.Println(" ", measure(server, func() {
			report, err := engine.Run(context.Background(), "cli", sweep.Settings{Region: Region})
			if err != nil {
				t.Fatal(err)
			}
			requirePlanted(t, report, planted)
		}))
	})
}

// The simulator's Lambda quota is 1,000.
func TestBenchOrganizationAtTheDefaults(t *testing.T) {
	for _, m := range nights(t, shapeOf(500, 4, 25, 20), 0, sweep.DefaultConcurrentAccounts, "") {
		if states, lambda, s3 := m.dollars(); m.took > 45*time.Minute || states+lambda+s3 > 4 {
			t.Errorf("want at most 45 minutes and $4, got %v", m)
		}
	}
}

func TestBenchTenTimesTheWork(t *testing.T) {
	few, many := shapeOf(1, 1, 200, 0), shapeOf(1, 1, 200, 0)
	few.Resources, many.Resources = 20, 200
	for _, pair := range [][2]Shape{{shapeOf(1, 1, 200, 0), shapeOf(1, 1, 2000, 0)}, {few, many}, {shapeOf(10, 4, 25, 20), shapeOf(100, 4, 25, 20)}} {
		small, large := nights(t, pair[0], 200, 100, "")[0], nights(t, pair[1], 200, 100, "")[0]
		fmt.Printf("  ten times the work: %.1f times the CPU, %.1f times the calls\n",
			large.cpu.Seconds()/small.cpu.Seconds(), float64(large.calls)/float64(small.calls))
	}
}

func TestMain(m *testing.M) {
	if event := os.Getenv(stepVariable); event != "" {
		os.Exit(runStep(event))
	}
	if args := os.Getenv(scanVariable); args != "" {
		os.Exit(runScan(args))
	}
	os.Exit(m.Run())
}
