//go:build verify

package workflow

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
	"driftsweep/internal/sim/slacksim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/s3store"
	"driftsweep/internal/sweep"
)

const threeOwners = `
ownerTag: team
owners:
  - {name: payments, email: [payments@example.com, new-hire@example.com]}
  - {name: orders, slack: /driftsweep/orders-slack}
  - {name: builds, match: {stacks: build-*}, teams: /driftsweep/builds-teams}
`

// teamsFlow is a Teams workflow's webhook.
type teamsFlow struct {
	off   atomic.Bool
	mu    sync.Mutex
	cards []string
}

func (f *teamsFlow) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.off.Load() {
		http.Error(w, `{"error":{"code":"WorkflowTriggerIsNotEnabled"}}`, http.StatusBadRequest)
		return
	}
	card, _ := io.ReadAll(r.Body)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cards = append(f.cards, string(card))
	w.WriteHeader(http.StatusAccepted)
}

func (f *teamsFlow) posted() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.cards)
}

func tellsEachOwnerItsOwnNews(t *testing.T, calls *ledger) {
	estate, slack, flow := demo.Estate(time.Now()), slacksim.New(), &teamsFlow{}
	for _, name := range []string{"payments", "orders"} {
		estate.Stack(name).Tags = map[string]string{"team": name}
	}
	for name, webhook := range map[string]http.Handler{"/driftsweep/orders-slack": slack, "/driftsweep/builds-teams": flow} {
		server := httptest.NewServer(webhook)
		t.Cleanup(server.Close)
		estate.Parameters = append(estate.Parameters, &sim.Parameter{Account: demo.Platform, Region: demo.Region, Name: name, Secure: true, Values: []string{server.URL + webhookPath}})
	}
	// Both addresses were confirmed under an earlier config.
	topic := estate.Topics[1]
	for _, address := range []string{"payments@example.com", "left@example.com"} {
		topic.Subscriptions = append(topic.Subscriptions, sim.Subscription{Protocol: "email", Endpoint: address, FilterPolicy: `{"owner":["orders"],"source":["driftsweep"]}`})
	}
	d := deploy(t, calls, estate, quickly, "Organization=true", "Stacks=payments,orders,build-runners,artifacts", "SecurityHub=true", "LinkDays=7")
	_, err := s3store.New(d.config(), demo.Bucket, "").Put(context.Background(), sweep.ConfigKey, []byte(threeOwners), store.Any)
	d.must(err)
	flow.off.Store(true)
	d.fire("TriggerFunctionSchedule")
	d.finish(sfntypes.ExecutionStatusSucceeded)

	onTopic := func(arn string) []sim.Publication {
		return slices.DeleteFunc(d.server.Published(), func(p sim.Publication) bool { return p.Topic != arn })
	}
	eventually(t, "Slack's post and the complaint about Teams", func() bool { return len(slack.Messages()) == 1 && len(onTopic(demo.Topic)) == 2 })
	flow.off.Store(false)
	d.fire("NotifyOwnersFunctionRetry")
	d.fire("NotifyOwnersFunctionRetry")
	d.functions["CollectDriftsFunction"].mustInvoke(`{"action":"summarize","sweep":"` + sweepID + `"}`)

	inboxes := map[string][]string{}
	for _, p := range onTopic(demo.OwnerTopic) {
		for _, s := range topic.Subscriptions {
			if s.Gets(p) {
				inboxes[s.Endpoint] = append(inboxes[s.Endpoint], p.For("email"))
			}
		}
	}
	mail, main := inboxes["payments@example.com"], onTopic(demo.Topic)
	if len(inboxes) != 1 || len(mail) != 1 || len(slack.Messages()) != 1 || len(flow.posted()) != 1 || len(main) != 2 || len(onTopic(demo.OwnerTopic)) != 3 {
		t.Fatalf("%d inboxes, %d emails, %d posts to Slack, %d to Teams, %d messages on the main topic", len(inboxes), len(mail), len(slack.Messages()), len(flow.posted()), len(main))
	}
	page := d.open(regexp.MustCompile(`https://reports\.example\.com(/\S+\.html)\n`).FindStringSubmatch(mail[0])[1])
	for own, text := range map[string]string{"stack payments": mail[0] + page, "stack orders": string(slack.Messages()[0]), "build-runners": flow.posted()[0]} {
		for _, stack := range []string{"stack payments", "stack orders", "build-runners", "artifacts"} {
			if strings.Contains(text, stack) != (stack == own) {
				t.Errorf("the message about %s is wrong about %s: %.2000s", own, stack, text)
			}
		}
	}
	wantAll(t, "the main topic", main[0].For("email")+main[1].For("email"), "stack payments", "stack orders", "build-runners", "#finding=",
		"new-hire@example.com", "Teams webhook of the owner builds", "tried again every hour")
	d.wantHubToFollow()
	own := d.ownStack(t)
	d.server.Edit(func(e *sim.Estate) { e.AddStack(own) })
	wantAll(d, "doctor", run(d, awsEnv(d, d.endpoint, "operator"), 1, filepath.Join(binaries, "driftsweep"), "doctor", "--notify"),
		"published to 3 owners", "imported a test finding", "not confirmed: new-hire@example.com")
}

// open follows a link, as a browser would.
func (d *rig) open(path string) string {
	var reply handler.Opened
	d.must(json.Unmarshal([]byte(d.functions["OpenReportFunction"].mustInvoke(`{"rawPath":"`+path+`"}`)), &reply))
	unpacked, err := gzip.NewReader(bytes.NewReader(reply.Body))
	d.must(err)
	page, err := io.ReadAll(unpacked)
	d.must(err)
	return string(page)
}

// wantHubToFollow reads moto's Security Hub through the AWS CLI, before and after a finding is fixed.
func (d *rig) wantHubToFollow() {
	states := func() string {
		return run(d, awsEnv(d, d.endpoint, "operator"), 0, tool(d, "aws"), "securityhub", "get-findings", "--endpoint-url", d.endpoint, "--output", "text",
			"--query", `Findings[].[ProductFields."driftsweep/stack",ProductFields."driftsweep/owner",RecordState]`)
	}
	if before := states(); strings.Count(before, "ACTIVE") != d.report().Counts.Findings || !strings.Contains(before, "build-runners\tbuilds\tACTIVE") {
		d.Errorf("Security Hub has\n%s", before)
	}
	d.server.Edit(func(e *sim.Estate) { e.Stack("build-runners").Resource("Runners").Live = "" })
	d.byHand("second-night", `{"stacks":["build-runners"]}`)
	wantAll(d, "Security Hub", states(), "build-runners\tbuilds\tARCHIVED", "orders\torders\tACTIVE")
}

// byHand takes a sweep of one batch through the functions, since moto cannot run a second execution.
func (d *rig) byHand(id, request string) {
	var planned handler.Planned
	d.must(json.Unmarshal([]byte(d.functions["PlanSweepFunction"].mustInvoke(fmt.Sprintf(`{"sweep":%q,"request":%s}`, id, request))), &planned))
	functions := map[sweep.Step]string{sweep.Start: "StartDetectionFunction", sweep.Describe: "DescribeDetectionFunction", sweep.Collect: "CollectDriftsFunction"}
	for next := (handler.BatchEvent{Sweep: id, Batch: planned.First, Next: sweep.Start}); next.Next != sweep.Done; {
		time.Sleep(time.Duration(next.WaitSeconds) * time.Second)
		event, _ := json.Marshal(next)
		d.must(json.Unmarshal([]byte(d.functions[functions[next.Next]].mustInvoke(string(event))), &next))
	}
	d.functions["CollectDriftsFunction"].mustInvoke(fmt.Sprintf(`{"action":"summarize","sweep":%q}`, id))
}
