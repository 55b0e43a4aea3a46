package rehearsal

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/notify/message"
	"driftsweep/internal/sim"
)

// spared stops dying once it has published. A message whose sender dies before noting it is sent again, by design.
type spared struct {
	dying, whole aws.HTTPClient
	published    atomic.Bool
}

func (s *spared) Do(r *http.Request) (*http.Response, error) {
	if d, doomed := s.dying.(*dying); s.published.Load() || doomed && d.left.Load() > 0 && strings.Contains(r.Header.Get("Authorization"), "/sns/") {
		s.published.Store(true)
		return s.whole.Do(r)
	}
	return s.dying.Do(r)
}

var serviceName = regexp.MustCompile(`svc\d+`)

// TestFaultsLoseNothingOfRechecks makes roles administrators and undoes it, while a sweep runs and every function is mistreated.
// Each role's messages must then tell its story in order, with nothing told twice, and end as the role does.
func TestFaultsLoseNothingOfRechecks(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { interleave(t, &dice{source: rand.New(rand.NewPCG(seed, 3))}) })
		})
	}
}

func interleave(t *testing.T, luck *dice) {
	d := newDay(t, Shape{Accounts: 2, Regions: 2, Stacks: 1, StackSets: 1, Fastest: 5 * time.Second, Slowest: 60 * time.Second},
		sim.Options{Unknowns: luck.unknowns(), Latency: time.Duration(50+luck.roll(400)) * time.Millisecond})
	var stacks []*sim.Stack
	for i := range 6 {
		stack := service([]string{Home, member}[i%2], Regions[i/3], fmt.Sprint("svc", i))
		if i%3 == 0 {
			// Detection reports these, and undeclared-access the others.
			stack.Resource("Role").Expected = `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/ViewOnlyAccess"]}`
		}
		// One change in several stacks would be told as a group, with its known members.
		stack.Resource("Role").LogicalID += strings.Repeat("X", i)
		stacks = append(stacks, d.add(stack))
	}
	d.night()
	d.Server.Intercept(func(call sim.Call) *sim.Fault {
		if fault := luck.fault(call); fault != nil && (call.Service != "sns" || !fault.AfterEffect) {
			return fault
		}
		return nil
	})
	mistreat := luck.mistreat(d.Server)
	d.Around = func(function string, attempt int, invoke Invocation) error {
		if function == "collect-drifts" {
			// Twins of the summary would both publish.
			return invoke(context.Background(), d.Server)
		}
		return mistreat(function, attempt, func(ctx context.Context, client aws.HTTPClient) error {
			return invoke(ctx, &spared{dying: client, whole: d.Server})
		})
	}
	changes := map[string]int{}
	d.serve(func() {
		var all sync.WaitGroup
		all.Go(func() {
			time.Sleep(time.Duration(luck.roll(60)) * time.Second)
			d.night()
		})
		for _, stack := range stacks {
			n := 1 + luck.roll(3)
			changes[stack.Name] = n
			all.Go(func() {
				for i := range n {
					time.Sleep(time.Duration(1+luck.roll(90)) * time.Second)
					event := d.setAdmin(stack, i%2 == 0)
					for range 1 + luck.roll(2) {
						d.Send(event, QueueDelay+time.Duration(luck.roll(20))*time.Second)
					}
				}
			})
		}
		all.Wait()
	})
	d.Server.Intercept(nil)
	d.Around = nil
	// A sweep can have seen a change that was undone before any recheck did. The next one ends that, and has no other news.
	before := d.stories()
	d.night()
	for name, n := range changes {
		story, open := d.stories()[name], n%2 == 1
		inOrder := len(story) <= n && slices.Equal(story, []string{"new", "resolved", "new"}[:len(story)])
		if !inOrder || len(story)%2 == 1 != open || open && !slices.Equal(story, before[name]) {
			t.Errorf("%s changed %d times; told %v, and with the next night %v", name, n, before[name], story)
		}
	}
	for _, each := range d.told {
		if t.Failed() {
			t.Log(each.at.Format(time.TimeOnly), strings.Split(each.text, "\n")[0], serviceName.FindAllString(each.text, -1))
		}
	}
	if len(d.Dead) > 0 {
		t.Errorf("dead letters: %.200q", d.Dead)
	}
}

// stories lists what has been published about each stack.
func (d *day) stories() map[string][]string {
	stories := map[string][]string{}
	for _, p := range d.Server.Published() {
		e, _ := message.ParseEvent(p.For("lambda"))
		if e.Report == nil {
			d.Fatalf("not a report: %s", p.For("email"))
		}
		for i, entry := range slices.Concat(e.Report.Groups, e.Report.Resolved) {
			what := map[bool]string{true: string(entry.State), false: "resolved"}[i < len(e.Report.Groups)]
			for _, name := range slices.Compact(slices.Sorted(slices.Values(serviceName.FindAllString(fmt.Sprint(entry), -1)))) {
				stories[name] = append(stories[name], what)
			}
		}
	}
	return stories
}
