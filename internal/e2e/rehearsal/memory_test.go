//go:build bench

package rehearsal

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/lambda/function"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

const stepVariable = "REHEARSAL_STEP"

// step is one invocation, run in a process of its own so that its memory can be told from the simulator's.
type step struct {
	Function string
	Event    handler.CollectEvent
	Result   handler.BatchEvent
	PeakMB   int
}

type runner func(step) handler.BatchEvent

func runStep(input string) int {
	var s step
	err := json.Unmarshal([]byte(input), &s)
	f, ctx := function.New().WithEngine().WithTopic(), context.Background()
	// The rate limits are off, and only the pacing runs fast.
	f.Engine.Cloud = awscloud.New(f.AWS(), "", clock.Fast(time.Now(), 1000))
	switch {
	case err != nil:
	case s.Function == "plan-sweep":
		_, err = f.Plan(ctx, handler.PlanEvent{Sweep: s.Event.Sweep})
	case s.Function == "start-detection":
		s.Result, err = f.Start(ctx, s.Event.BatchEvent)
	case s.Function == "describe-detection":
		s.Result, err = f.Describe(ctx, s.Event.BatchEvent)
	default:
		var collected handler.Collected
		collected, err = f.Collect(ctx, s.Event)
		s.Result = collected.BatchEvent
	}
	var readErr error
	s.PeakMB, readErr = peakMB()
	if err != nil || readErr != nil {
		fmt.Println(err, readErr)
		return 1
	}
	_ = json.NewEncoder(os.Stdout).Encode(s)
	return 0
}

func peakMB() (int, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	kB, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	return kB / 1024, err
}

func awsEnv(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + Region, "AWS_ACCESS_KEY_ID=simulated", "AWS_SECRET_ACCESS_KEY=simulated", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// TestBenchPeakMemory sweeps the large organization and gives plan, summary and the largest batches a process each. Linux only.
func TestBenchPeakMemory(t *testing.T) {
	shape := shapeOf(500, 4, 25, 20)
	shape.Fastest, shape.Slowest = time.Millisecond, time.Millisecond
	estate, planted := shape.Build()
	for i := range 1955 {
		estate.AddStack(&sim.Stack{Account: Home, Region: Region, Name: fmt.Sprint("more-", i), Resources: resources(fmt.Sprint("more-", i), 20), DetectionTime: time.Millisecond})
	}
	server := sim.New(estate, sim.Options{Unlimited: true})
	endpoint := httptest.NewServer(server)
	defer endpoint.Close()
	deployment := &StandIn{Server: server, Env: OrgEnv(shape, 200, 100)}
	env := append(awsEnv(endpoint.URL), "STATE_BUCKET="+Bucket, "TOPIC_ARN="+Topic)
	for name, value := range deployment.Env {
		env = append(env, name+"="+value)
	}
	var mu sync.Mutex
	peaks := map[string]int{}
	var isolated runner = func(s step) handler.BatchEvent {
		input, _ := json.Marshal(s)
		cmd := exec.Command(os.Args[0])
		cmd.Env = append([]string{stepVariable + "=" + string(input), fmt.Sprint("AWS_LAMBDA_FUNCTION_MEMORY_SIZE=", gigabytes[s.Function]*1024)}, env...)
		out, err := cmd.CombinedOutput()
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		if err != nil || json.Unmarshal([]byte(lines[len(lines)-1]), &s) != nil {
			t.Errorf("%s: %v\n%s", s.Function, err, out)
			return handler.BatchEvent{Next: sweep.Done}
		}
		mu.Lock()
		defer mu.Unlock()
		name := strings.TrimSpace(s.Function + " " + s.Event.Action)
		if peaks[name] = max(peaks[name], s.PeakMB); float64(s.PeakMB) >= gigabytes[s.Function]*1024 {
			t.Errorf("%s took %d MB, which is more than its function has", name, s.PeakMB)
		}
		return s.Result
	}
	inProcess := func(s step) handler.BatchEvent {
		h := deployment.Handler(server)
		h.Engine.Cloud = awscloud.New(server.Config(Region), "", clock.Fast(time.Now(), 1000))
		run := map[string]func(context.Context, handler.BatchEvent) (handler.BatchEvent, error){"start-detection": h.Start, "describe-detection": h.Describe}[s.Function]
		if run == nil {
			collected, _ := h.Collect(context.Background(), s.Event)
			return collected.BatchEvent
		}
		next, _ := run(context.Background(), s.Event.BatchEvent)
		return next
	}

	// The second night has the record of findings to read as well.
	for _, id := range []string{"night-1", "night-2"} {
		isolated(step{Function: "plan-sweep", Event: handler.CollectEvent{BatchEvent: handler.BatchEvent{Sweep: id}}})
		var items []sweep.Item
		data, _, err := deployment.Store().Get(context.Background(), sweep.ItemsKey(id))
		if err != nil || json.Unmarshal(data, &items) != nil {
			t.Fatal("no batches: ", err)
		}
		var batches errgroup.Group
		// More would starve the simulator, which shares this process, until the isolated steps time out.
		batches.SetLimit(24)
		for i, item := range items {
			run := inProcess
			if i < 2 {
				run = isolated
			}
			batches.Go(func() error {
				functions := map[sweep.Step]string{sweep.Start: "start-detection", sweep.Describe: "describe-detection", sweep.Collect: "collect-drifts"}
				for next := (handler.BatchEvent{Sweep: id, Batch: item.Batch, Next: sweep.Start}); functions[next.Next] != ""; {
					time.Sleep(time.Duration(next.WaitSeconds) * time.Second)
					next = run(step{Function: functions[next.Next], Event: handler.CollectEvent{BatchEvent: next}})
				}
				return nil
			})
		}
		_ = batches.Wait()
		isolated(step{Function: "collect-drifts", Event: handler.CollectEvent{Action: "summarize", BatchEvent: handler.BatchEvent{Sweep: id}}})
		requirePlanted(t, reportOf(t, deployment, id), planted)
		fmt.Println("  peak resident memory in MB, up to", id+":", peaks)
	}
}
