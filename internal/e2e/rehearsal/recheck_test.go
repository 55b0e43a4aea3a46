package rehearsal

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
)

const detections = "cloudformation:DetectStackResourceDrift"

func TestAChangeIsToldOnceWithItsAuthorAndSoIsItsEnd(t *testing.T) {
	onADay(t, "", func(d *day) {
		reports, _ := d.Store().List(d.Context(), sweep.ReportPrefix)
		journal, _ := sweep.LoadJournal(d.Context(), d.Store())
		began, calls := time.Now(), d.deliver(d.setAdmin(d.app, true))
		if took := d.told[0].at.Sub(began); took > time.Minute || readsOf(calls) > 10 || calls["iam:GetAccountAuthorizationDetails"]+calls["cloudformation:ListStacks"] > 0 {
			d.Errorf("it took %v and %v", took, calls)
		}
		d.wantText(d.wantTold("new"), "1 new (1 critical)", "AdministratorAccess", dana, "AttachRolePolicy", "team-1", "aws iam detach-role-policy", "Recheck")
		after, _ := d.Store().List(d.Context(), sweep.ReportPrefix)
		if later, _ := sweep.LoadJournal(d.Context(), d.Store()); len(after) != len(reports) || len(later.Sweeps) != 1 || later.LastFullAt != journal.LastFullAt {
			d.Errorf("a recheck passed for a sweep: %v, %+v", after, later)
		}
		if f := d.night().Findings; len(f) != 1 || f[0].State != drift.Known || f[0].ChangedBy == nil || f[0].ChangedBy.Principal != dana {
			d.Errorf("the night has %+v", f)
		}
		d.wantTold()
		d.deliver(d.setAdmin(d.app, false))
		d.wantTold("resolved")
		d.night()
		d.wantTold()
	})
}

func TestWhatIsLessThanHighWaitsForTheNight(t *testing.T) {
	delay := func(d *day) string {
		queue := d.app.Resource("Queue")
		d.edit(func() { queue.Live = `{"DelaySeconds":45}` })
		return call(d.app, "sqs", "SetQueueAttributes").OnEventBridge(`{"queueUrl":"` + queue.PhysicalID + `"}`)
	}
	onADay(t, "by default", func(d *day) {
		began := time.Now()
		d.deliver(delay(d), d.setAdmin(d.app, true))
		if text := d.wantTold("new"); strings.Contains(text, "DelaySeconds") {
			d.Error(text)
		}
		time.Sleep(time.Hour)
		if f := d.night().Findings[1]; f.FirstSeen.Sub(began) > time.Minute {
			d.Errorf("it was not recorded until %v", f.FirstSeen)
		}
		d.wantText(d.wantTold("new"), "DelaySeconds")
	})
	onADay(t, "unless the parameter or a rule says otherwise", func(d *day) {
		d.configure("severity: [{stack: app, path: /DelaySeconds, severity: critical, reason: audit}]\nignore: [{stack: app, logicalId: Role, reason: break glass}]")
		d.deliver(delay(d), d.setAdmin(d.app, true))
		d.wantText(d.wantTold("new"), "DelaySeconds", "critical")
		d.Env["RECHECK_SEVERITY"] = "low"
		d.edit(func() { d.app.Resource("Function").Undeclared = `{"MemorySize":512}` })
		d.deliver(call(d.app, "lambda", "UpdateFunctionConfiguration20150331v2").OnEventBridge(`{"functionName":"arn:aws:lambda:us-west-2:` + member + `:function:app-worker"}`))
		d.wantText(d.wantTold("new"), "/MemorySize: 128 -> 512", "UpdateFunctionConfiguration")
	})
}

func TestWhatCannotBeDriftCostsNoCall(t *testing.T) {
	onADay(t, "", func(d *day) {
		other := d.add(service(member, Region, "other"))
		d.night()
		d.setAdmin(d.app, true)
		d.setAdmin(other, true)
		d.configure("scope: {exclude: [other]}")
		request := `{"roleName":"app-role"}`
		with := func(change func(*sim.Event)) string {
			e := call(d.app, "iam", "AttachRolePolicy")
			change(&e)
			return e.OnEventBridge(request)
		}
		calls := d.deliver(
			with(func(e *sim.Event) { e.InvokedBy = "cloudformation.amazonaws.com" }), with(func(e *sim.Event) { e.ErrorCode = "AccessDenied" }),
			with(func(e *sim.Event) { e.ReadOnly = true }), with(func(e *sim.Event) { e.Account = Home }), with(func(e *sim.Event) { e.Account = "999999999999" }),
			with(func(e *sim.Event) { e.Source, e.Region = "sqs.amazonaws.com", d.app.Region }),
			call(d.app, "cloudformation", "DetectStackResourceDrift").OnEventBridge(`{"stackName":"`+d.app.ID()+`"}`),
			onRole(&sim.Stack{Account: member, Name: "stray"}, "AttachRolePolicy"), onRole(other, "AttachRolePolicy"), other.StatusEvent(time.Now()))
		if d.wantTold(); readsOf(calls) > 0 || d.counted("dropped") != 10 {
			d.Errorf("%d were dropped, after %v", d.counted("dropped"), calls)
		}
		// Callers choose their user agent.
		d.deliver(strings.Replace(with(func(*sim.Event) {}), `"eventName"`, `"userAgent":"cloudformation.amazonaws.com","eventName"`, 1))
		d.wantTold("new")
	})
}

func TestAnEventIsOnlyAHint(t *testing.T) {
	onADay(t, "", func(d *day) {
		const secret = "correct-horse-battery"
		var sent []string
		event := call(d.app, "iam", "PutRolePolicy").OnEventBridge(`{"roleName":"app-role","policyName":"` + secret + `","policyArn":"` + admin + `"}`)
		d.serve(func() {
			d.Put(event)
			time.Sleep(30 * time.Second)
			d.Queue.mu.Lock()
			defer d.Queue.mu.Unlock()
			for _, m := range d.messages {
				sent = append(sent, m.Body)
			}
		})
		d.wantTold()
		d.setAdmin(d.app, true)
		d.deliver(strings.ReplaceAll(event, "T00:", "T01:"), strings.Replace(event, "{", "{"+secret, 1))
		d.wantText(d.wantTold("new"), "not known; it was found after PutRolePolicy by "+dana)
		keys, _ := d.Store().List(d.Context(), "")
		for _, key := range keys {
			data, _, _ := d.Store().Get(d.Context(), key)
			sent = append(sent, string(data))
		}
		if all := fmt.Sprint(sent, &d.log, d.Server.Published()); strings.Contains(all, secret) || !strings.Contains(sent[0], "driftsweepLater") {
			d.Errorf("the request got out, or no second look was asked for: %.300s", sent[0])
		}
	})
}

func TestDuplicatesLateEventsAndABurstGiveOneCheck(t *testing.T) {
	onADay(t, "", func(d *day) {
		first := d.setAdmin(d.app, true)
		calls := d.serve(func() {
			for range 40 {
				d.Put(first)
				d.Put(onRole(d.app, "TagRole"))
				time.Sleep(130 * time.Millisecond)
			}
			time.Sleep(20 * time.Minute)
			d.Put(first)
		})
		if d.wantTold("new"); calls[detections] != 1 || calls["iam:GetRole"] != 1 {
			d.Errorf("got %v", calls)
		}
	})
}

func TestAReadThatLagsGetsASecondLookAndNoThird(t *testing.T) {
	onADay(t, "", func(d *day) {
		d.serve(func() {
			d.Put(onRole(d.app, "AttachRolePolicy"))
			time.Sleep(40 * time.Second)
			d.setAdmin(d.app, true)
		})
		d.wantText(d.wantTold("new"), dana)
		if calls := d.deliver(onRole(d.app, "TagRole")); calls[detections] != 2 {
			d.Errorf("got %v", calls)
		}
		d.wantTold()
	})
}

func (d *day) deploy(stack *sim.Stack, takes time.Duration, change func()) {
	d.edit(func() { stack.Status, stack.UpdatedAt = "UPDATE_IN_PROGRESS", time.Now() })
	d.Put(stack.StatusEvent(time.Now()))
	time.Sleep(takes / 2)
	d.edit(change)
	time.Sleep(takes / 2)
	d.edit(func() { stack.Status = "UPDATE_COMPLETE" })
	d.Put(stack.StatusEvent(time.Now()))
}

func TestADeploymentIsWaitedForAndThenLearned(t *testing.T) {
	onADay(t, "the resource's own stack", func(d *day) {
		function := d.app.Resource("Function")
		d.serve(func() {
			time.AfterFunc(time.Minute, func() { d.Put(d.setAdmin(d.app, true)) })
			d.deploy(d.app, 20*time.Minute, func() {
				function.Undeclared, function.UpdatedAt = `{"MemorySize":256}`, time.Now()
				d.app.Resources = append(d.app.Resources, &sim.Resource{LogicalID: "Added", Type: "AWS::IAM::Role", PhysicalID: "added-role"})
			})
			d.wantTold()
		})
		d.wantTold("new")
		// Without the new index and snapshot, the first would be dropped and the second taken for the deployment's.
		d.Env["RECHECK_SEVERITY"] = "low"
		d.edit(func() {
			d.app.Resource("Added").Live, function.Undeclared = d.app.Resource("Role").Live, `{"MemorySize":512}`
		})
		d.deliver(onRole(&sim.Stack{Account: member, Name: "added"}, "AttachRolePolicy"),
			call(d.app, "lambda", "UpdateFunctionConfiguration20150331v2").OnEventBridge(`{"functionName":"app-worker"}`))
		d.wantText(d.wantTold("new", "new"), "Added", "256 -> 512")
	})
	for _, config := range []string{"", "scope: {exclude: [grants]}"} {
		onADay(t, "another that grants to it "+config, func(d *day) {
			d.configure(config)
			grants := d.add(&sim.Stack{Account: member, Region: Region, Name: "grants", Outputs: []sim.Output{{Key: "Role", Value: "app-role", Export: "role"}}})
			policy := `{"Roles":["app-role"],"PolicyName":"more","PolicyDocument":` + reads + `}`
			d.serve(func() {
				time.AfterFunc(3*time.Minute, func() { d.Put(onRole(d.app, "TagRole")) })
				d.deploy(grants, 4*time.Minute, func() {
					grants.Resources = []*sim.Resource{{LogicalID: "More", Type: "AWS::IAM::Policy", PhysicalID: "more", Unsupported: true, Expected: policy}}
					grants.Template = `{"Resources":{"More":{"Type":"AWS::IAM::Policy","Properties":` + strings.Replace(policy, `"app-role"`, `{"Fn::ImportValue":"role"}`, 1) + `}}}`
				})
			})
			d.deliver(d.setAdmin(d.app, true))
			if text := d.wantTold("new"); strings.Contains(text, "more") {
				d.Error(text)
			}
			d.night()
			d.wantTold()
		})
	}
}

func TestABadMessageOrAccountFailsAlone(t *testing.T) {
	onADay(t, "", func(d *day) {
		own := d.add(service(Home, Region, "own"))
		d.night()
		if _, err := d.Store().Put(d.Context(), "state/examined/"+Home+"/global/recheck.json", []byte("{"), store.Any); err != nil {
			d.Fatal(err)
		}
		bad := []string{"", "[]", `{"detail-type":"AWS API Call via CloudTrail","account":"../x","region":"us-east-1","detail":{}}`, d.setAdmin(own, true),
			call(d.app, "iam", "TagRole").OnEventBridge(`{"roleName":"app-role","tag":"` + strings.Repeat("x", 300<<10) + `"}`)}
		d.deliver(append(slices.Clone(bad), d.setAdmin(d.app, true))...)
		if d.wantTold("new"); !slices.Equal(d.Dead, bad) {
			d.Errorf("the dead letters are %.100q", d.Dead)
		}
	})
}

func TestWhatCouldNotBeReadOrSentIsNeitherResolvedNorLost(t *testing.T) {
	onADay(t, "", func(d *day) {
		failFor := func(span time.Duration, fault func(sim.Call) *sim.Fault, service string) {
			until := time.Now().Add(span)
			d.Server.Intercept(func(call sim.Call) *sim.Fault {
				if call.Service == service && time.Now().Before(until) {
					return fault(call)
				}
				return nil
			})
		}
		down := func(sim.Call) *sim.Fault {
			return &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
		}
		failFor(5*time.Minute, down, "sns")
		d.deliver(d.setAdmin(d.app, true))
		d.wantText(d.wantTold("new"), dana)
		failFor(time.Hour, sim.Denied, "iam")
		d.deliver(d.setAdmin(d.app, false))
		d.wantTold()
		if n := d.counted("RechecksUnchecked"); n != 1 {
			d.Errorf("%d are counted as unchecked", n)
		}
		failFor(5*time.Minute, down, "cloudformation")
		d.deliver(d.setAdmin(d.app, false))
		d.wantTold("resolved")
	})
}

// flood sends events for a minute. Most tag some stack's queue, and each of the grave stacks has its role made an administrator.
func (d *day) flood(events int, stacks, grave []*sim.Stack) {
	for i := range events {
		if every := events / len(grave); i%every == every/2 {
			d.Put(d.setAdmin(grave[i/every], true))
		} else {
			stack := stacks[i%len(stacks)]
			d.Put(call(stack, "sqs", "TagQueue").OnEventBridge(`{"queueUrl":"` + stack.Resource("Queue").PhysicalID + `"}`))
		}
		time.Sleep(time.Minute / time.Duration(events))
	}
}

// peaks watches for the most calls to each of an account's APIs within any ten seconds.
func (d *day) peaks() map[string]int {
	var mu sync.Mutex
	peaks, times := map[string]int{}, map[string][]time.Time{}
	d.Server.Intercept(func(call sim.Call) *sim.Fault {
		mu.Lock()
		defer mu.Unlock()
		api := map[bool]string{true: "iam", false: call.Action}[call.Service == "iam"]
		at := api + call.Account
		times[at] = append(slices.DeleteFunc(times[at], func(t time.Time) bool { return time.Since(t) >= 10*time.Second }), time.Now())
		peaks[api] = max(peaks[api], len(times[at]))
		return nil
	})
	return peaks
}

func TestAFloodKeepsToItsShareAndShedsTheLeastGrave(t *testing.T) {
	onADay(t, "", func(d *day) {
		var stacks []*sim.Stack
		for i := range 500 {
			stack := service(member, Region, fmt.Sprint("svc", i))
			if i >= 4 {
				stack.Resources = stack.Resources[4:]
			}
			stacks = append(stacks, stack)
		}
		d.Server.Edit(func(e *sim.Estate) { e.Stacks = append(e.Stacks, stacks...) })
		d.Env["SKIP_CHECKS"] = "undeclared-change"
		d.night()
		peaks := d.peaks()
		d.serve(func() { d.flood(900, stacks, stacks[:4]) })
		d.wantTold("new", "new", "new", "new")
		// Each of the two functions may also make two calls at once.
		if peaks["DetectStackResourceDrift"] > 15+4 || peaks["iam"] > 25+4 || d.counted("RechecksShed") == 0 {
			d.Errorf("%d were shed; peaks: %v", d.counted("RechecksShed"), peaks)
		}
	})
}

func TestAnInstanceIsRecheckedWithoutLockingItsStackSet(t *testing.T) {
	onADay(t, "", func(d *day) {
		var stack *sim.Stack
		d.Server.Edit(func(e *sim.Estate) {
			set := e.AddStackSet(&sim.StackSet{Account: Home, Region: Region, Name: "audit", ServiceManaged: true})
			stack = e.Deploy(set, member, Region, &sim.Resource{LogicalID: "Trail", Type: "AWS::CloudTrail::Trail", PhysicalID: "audit", Expected: `{"IsLogging":true}`}).Stack
		})
		d.night()
		d.edit(func() { stack.Resources[0].Live = `{"IsLogging":false}` })
		calls := d.deliver(call(stack, "cloudtrail", "StopLogging").OnEventBridge(`{"name":"arn:aws:cloudtrail:us-east-1:` + member + `:trail/audit"}`))
		if d.wantText(d.wantTold("new"), "StackSet audit", "StopLogging"); calls["cloudformation:DetectStackSetDrift"] > 0 {
			d.Errorf("got %v", calls)
		}
		d.night()
		d.wantTold()
		d.edit(func() { stack.Resources[0].Deleted = true })
		d.deliver(call(stack, "cloudtrail", "DeleteTrail").OnEventBridge(`{"name":"audit"}`))
		d.wantText(d.wantTold("new"), "was deleted", "DeleteTrail")
	})
}

func TestWhatHasLeftTheScopeCostsNoCall(t *testing.T) {
	for _, scope := range []string{"regions: [us-east-1]", `accounts: ["` + Home + `"]`, "ous: [ou-root-workload1]", "tags: [team]"} {
		onADay(t, scope, func(d *day) {
			d.Server.Edit(func(e *sim.Estate) {
				e.Units, e.Accounts[0].Unit = map[string]string{"ou-root-workload1": sim.RootUnit}, "ou-root-workload1"
				e.AddStack(service(member, d.app.Region, "kept")).Tags = map[string]string{"team": "web"}
			})
			d.configure("scope: {" + scope + "}")
			d.night()
			if calls := d.deliver(d.setAdmin(d.app, true)); readsOf(calls) > 0 {
				d.Errorf("got %v", calls)
			}
		})
	}
}

func TestARecheckWaitsWhileASweepTellsTheSameChange(t *testing.T) {
	onADay(t, "", func(d *day) {
		event, arrived := d.setAdmin(d.app, true), false
		d.Server.Intercept(func(call sim.Call) *sim.Fault {
			if call.Service == "sns" && !arrived {
				arrived = true
				d.Send(event, 0)
				time.Sleep(25 * time.Second)
			}
			return nil
		})
		if calls := d.serve(func() { d.night() }); calls[detections] == 0 {
			d.Errorf("there was no recheck: %v", calls)
		}
		d.wantTold("new")
	})
}
