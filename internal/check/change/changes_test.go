package change_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
	"driftsweep/internal/sim"
)

const settings = `{"Size":1,"Zone":"a","Seen":1,"Seed":"a","Logging":{"Level":"INFO"},"Peers":["a","b"],"Steps":["a","b"],
	"Tags":[{"Key":"team","Value":"x"}],"Rules":[{"Name":"a","Mode":"on","Hits":1},{"Name":"b","Mode":"on"}]}`

func TestAMovedSettingIsReportedUntilItIsBack(t *testing.T) {
	for change, want := range map[string][]string{
		`{"Size":2}`:                    {"Widget /Size 1 > 2"},
		`{"Colour":"red"}`:              {"Widget /Colour null > red"},
		`{"Logging":null}`:              {`Widget /Logging {"Level":"INFO"} > null`},
		`{"Logging":{"Level":"OFF"}}`:   {"Widget /Logging/Level INFO > OFF"},
		`{"Peers":["c","b","a"]}`:       {"Widget /Peers/2 null > c"},
		`{"Peers":["b"]}`:               {"Widget /Peers/0 a > null"},
		`{"Steps":["b","a"]}`:           {"Widget /Steps/0 a > b", "Widget /Steps/1 b > a"},
		`{"Size":12345678901234567891}`: {"Widget /Size 1 > 12345678901234567891"},
		`{"Rules":[{"Name":"b","Mode":"off"},{"Name":"a","Mode":"on"}]}`:          {"Widget /Rules/1/Mode on > off"},
		`{"Rules":[{"Name":"a","Mode":"on","Level":3},{"Name":"b","Mode":"on"}]}`: {"Widget /Rules/0/Level null > 3"},
	} {
		scenario(t, change, func(w *world) {
			_, r := w.watched("", settings)
			set(r, change)
			if f := w.want(want...).Findings[0]; f.State != drift.New || !strings.Contains(f.Detail, "Watched since 2000-01-02") {
				w.Errorf("state %s, detail %q", f.State, f.Detail)
			}
			if f := w.want(want...).Findings[0]; f.State != drift.Known {
				w.Errorf("on the next night it is %s", f.State)
			}
			r.Undeclared = settings
			w.same("resolved", want, lines(w.want().Resolved))
		})
	}
}

func TestWhatIsNoChangeIsNeitherReportedNorWritten(t *testing.T) {
	for _, change := range []string{
		`{}`, `{"Seen":2}`, `{"Seed":"b"}`, `{"Peers":["b","a"]}`,
		`{"Rules":[{"Name":"b","Mode":"on","Hits":7},{"Name":"a","Mode":"on","Hits":9}]}`,
		`{"Tags":[{"Key":"aws:backup","Value":"1"},{"Key":"team","Value":"x"}]}`,
	} {
		scenario(t, change, func(w *world) {
			_, r := w.watched("", settings)
			before := w.stored("snapshots/")
			set(r, change)
			if w.want(); len(before) != 1 || !maps.Equal(before, w.stored("snapshots/")) {
				w.Errorf("the snapshot went from %v to %v", before, w.stored("snapshots/"))
			}
		})
	}
}

func TestAPropertyThatAWSAddsIsWatchedFromThen(t *testing.T) {
	scenario(t, "", func(w *world) {
		_, r := w.watched("", settings)
		w.Schemas[widget] = strings.NewReplacer(`"Colour":{}`, `"Colour":{},"Tier":{},"Clock":{}`, `"Hits":{}`, `"Hits":{},"Kind":{}`,
			`"/properties/Seen"`, `"/properties/Seen","/properties/Clock"`).Replace(widgetSchema)
		set(r, `{"Tier":"basic","Clock":1,"Rules":[{"Name":"a","Mode":"on","Kind":"v1"},{"Name":"b","Mode":"on","Kind":"v1"}]}`)
		w.want()
		set(r, `{"Tier":"gold","Clock":2,"Rules":[{"Name":"a","Mode":"on","Kind":"v2"},{"Name":"b","Mode":"on","Kind":"v1"}]}`)
		w.want("Widget /Tier basic > gold", "Widget /Rules/0/Kind v1 > v2")
	})
}

func TestDeployments(t *testing.T) {
	scenario(t, "one that touches the resource renews it, and clears no finding", func(w *world) {
		s, r := w.watched("", settings)
		set(r, `{"Size":2}`)
		w.want("Widget /Size 1 > 2")
		deploy(s, r)
		set(r, `{"Colour":"red"}`)
		w.want("Widget /Size 1 > 2")
		set(r, `{"Colour":"blue"}`)
		w.want("Widget /Size 1 > 2", "Widget /Colour red > blue")
		r.Expected = `{"Size":2}`
		deploy(s, r)
		w.want("Widget /Colour red > blue")
	})
	scenario(t, "one that leaves it alone explains nothing", func(w *world) {
		s, r := w.watched("", settings)
		deploy(s, &sim.Resource{LogicalID: "User", Type: "AWS::Other::Thing", PhysicalID: "t-1", Expected: `{"Source":"w-1"}`})
		set(r, `{"Size":2}`)
		w.want("Widget /Size 1 > 2")
	})
	scenario(t, "what it adds to an open list does not join the finding", func(w *world) {
		s, r := w.watched("", settings)
		set(r, `{"Peers":["a","b","hand"]}`)
		w.want("Widget /Peers/2 null > hand")
		deploy(s, r)
		set(r, `{"Peers":["b","hand","c","d"]}`)
		if p := w.want("Widget /Peers/3 null > hand").Findings[0].Differences[0].Patch; p.Before != `["b","c","d"]` {
			w.Errorf("the undo would set %s", p.Before)
		}
	})
	scenario(t, "a replacement is a first sight", func(w *world) {
		s, r := w.watched("", settings)
		set(r, `{"Size":2}`)
		w.want("Widget /Size 1 > 2")
		r.PhysicalID = "w-2"
		deploy(s, r)
		w.want()
	})
	scenario(t, "one that begins during the sweep", func(w *world) {
		s, r := w.watched("", settings)
		w.onRead(func(sim.Call) *sim.Fault {
			s.Status, s.UpdatedAt, r.UpdatedAt = "UPDATE_COMPLETE", time.Now(), time.Now()
			set(r, `{"Size":2}`)
			return nil
		})
		w.wantGap("deployed while it was being read")
		w.server.Intercept(nil)
		w.want()
	})
}

func TestASiblingThatWritesToAResourceRenewsIt(t *testing.T) {
	for _, kind := range []string{"AWS::Acme::Peering", "AWS::Other::WidgetAttachment", "Custom::Peering"} {
		for _, where := range []string{"same stack", "other stack", "stack out of scope", "stack that is deleted"} {
			scenario(t, kind+" in "+where, func(w *world) {
				s, r := w.watched("", settings)
				if where != "same stack" {
					s = w.stack("other")
				}
				if where == "stack out of scope" {
					w.settings.Scope.Stacks = []string{"app"}
				}
				deploy(s, &sim.Resource{LogicalID: "Peering", Type: kind, PhysicalID: "p-1", Expected: `{"WidgetId":"w-1"}`})
				set(r, `{"Peers":["a","b","c"]}`)
				w.want()
				set(r, `{"Size":2}`)
				w.want("Widget /Size 1 > 2")
				switch set(r, `{"Peers":["a","b"]}`); where {
				case "stack out of scope":
					return
				case "stack that is deleted":
					s.DeletedAt = time.Now()
				default:
					s.Resources = s.Resources[:len(s.Resources)-1]
					deploy(s)
				}
				w.want("Widget /Size 1 > 2")
				set(r, `{"Peers":["a"]}`)
				w.want("Widget /Size 1 > 2", "Widget /Peers/1 b > null")
			})
		}
	}
	scenario(t, "but only on the next night that it can be read", func(w *world) {
		s, r := w.watched("", settings)
		peering := &sim.Resource{LogicalID: "Peering", Type: "Custom::Peering", PhysicalID: "p-1", Expected: `{"WidgetId":"w-1"}`}
		deploy(s, peering)
		set(r, `{"Colour":"red"}`)
		w.onRead(sim.Denied)
		w.wantGap("cloudformation:GetResource")
		w.server.Intercept(nil)
		w.want()
		deploy(s, peering)
		w.want()
		set(r, `{"Size":2}`)
		w.want("Widget /Size 1 > 2")
	})
}

func TestOneChangeIsOneFinding(t *testing.T) {
	scenario(t, "a declared value is detection's", func(w *world) {
		_, r := w.watched(`{"Size":1}`, `{"Colour":"red"}`)
		r.Live = `{"Size":2}`
		w.want("Widget modified")
		set(r, `{"Colour":"blue"}`)
		w.want("Widget modified", "Widget /Colour red > blue")
		r.Deleted = true
		if got := lines(w.night().Findings); !slices.Contains(got, "Widget deleted") || len(got) != 2 {
			w.Errorf("got %q, want the deletion and the finding that stays open", got)
		}
	})
	scenario(t, "drift from before the first sight can be put right", func(w *world) {
		r := &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: "w-1", Expected: `{"Size":1}`, Live: `{"Size":2}`, Unsupported: true}
		w.stack("app", r)
		w.want()
		r.Live = ""
		w.want()
		r.Live = `{"Size":3}`
		w.want("Widget /Size 1 > 3")
		r.Deleted = true
		w.want("Widget / present > null")
		r.Deleted, r.Live = false, ""
		w.want()
	})
	scenario(t, "an undeclared member of a declared list", func(w *world) {
		_, r := w.watched(`{"Rules":[{"Name":"a","Mode":"on"}]}`, "{}")
		r.Model = `{"Id":"w-1","Rules":[{"Name":"a","Mode":"on","Level":3}]}`
		w.want("Widget /Rules/0/Level null > 3")
	})
	scenario(t, "access is undeclared-access's", func(w *world) {
		role := &sim.Resource{LogicalID: "Role", Type: "AWS::IAM::Role", PhysicalID: "api", Undeclared: `{"MaxSessionDuration":3600,"ManagedPolicyArns":[]}`}
		w.stack("app", role)
		w.want()
		role.Live = `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/AdministratorAccess"]}`
		set(role, `{"MaxSessionDuration":43200}`)
		w.want("Role undeclared-access", "Role /MaxSessionDuration 3600 > 43200")
	})
	scenario(t, "unless that is off", func(w *world) {
		role := &sim.Resource{LogicalID: "Role", Type: "AWS::IAM::Role", PhysicalID: "api", Expected: `{"Path":"/"}`, Undeclared: `{"ManagedPolicyArns":["a"]}`}
		w.Schemas[role.Type] = `{"handlers":{"read":{}},"properties":{"Path":{},"ManagedPolicyArns":{}}}`
		w.stack("app", role)
		w.want()
		w.settings.SkipChecks = drift.SkippedChecks{drift.Check(drift.UndeclaredAccess)}
		w.want()
		set(role, `{"ManagedPolicyArns":["a","b"]}`)
		w.want("Role /ManagedPolicyArns/1 null > b")
		w.settings.SkipChecks = nil
		w.want()
	})
}

func TestSwappedCode(t *testing.T) {
	scenario(t, "", func(w *world) {
		key := strings.Repeat("3f9a", 16) + ".zip"
		f := &sim.Resource{LogicalID: "Worker", Type: "AWS::Lambda::Function", PhysicalID: "worker", Code: "v1",
			Expected: `{"Code":{"S3Bucket":"assets","S3Key":"` + key + `"}}`}
		s := w.stack("app", f)
		w.want()
		f.Code = "swapped"
		deploy(s, &sim.Resource{LogicalID: "Alias", Type: "AWS::Lambda::EventInvokeConfig", PhysicalID: "c-1", Expected: `{"FunctionName":"worker"}`})
		swap := "Worker /CodeSha256 O/wmlZTvZJIo6adLqwDwQu/JHVrMb77jGjgugNQjiP4= > "
		found := w.night().Findings
		if len(found) != 1 || !strings.HasPrefix(lines(found)[0], swap) || found[0].Severity != drift.High {
			w.Fatalf("got %q", lines(found))
		}
		w.same("undo", []string{"aws lambda update-function-code --function-name worker --region us-east-1 --s3-bucket assets --s3-key " + key}, found[0].NextSteps[0].Commands)
		deploy(s, f)
		w.want(lines(found)...)
		f.Expected, f.Code = `{"Code":{"S3Bucket":"assets","S3Key":"v2.zip"}}`, "v2"
		deploy(s, f)
		w.want()
	})
}

func TestNextSteps(t *testing.T) {
	scenario(t, "", func(w *world) {
		_, r := w.watched("", settings)
		set(r, `{"Zone":"b","Colour":"red","Peers":["a"],"Logging":{"Level":"OFF"}}`)
		steps := w.night().Findings[0].NextSteps
		w.same("undo", []string{`aws cloudcontrol update-resource --type-name AWS::Acme::Widget --identifier w-1 --region us-east-1 --patch-document ` +
			`'[{"op":"remove","path":"/Colour"},{"op":"add","path":"/Logging/Level","value":"INFO"},{"op":"add","path":"/Peers","value":["a","b"]}]'`}, steps[0].Commands)
		if !strings.Contains(steps[0].Text, "Put Zone back by hand") || !strings.Contains(steps[1].Text, `{"Colour":"red","Logging":{"Level":"OFF"},"Peers":["a"],"Zone":"b"}`) {
			w.Errorf("got %+v", steps)
		}
	})
}

func TestRules(t *testing.T) {
	scenario(t, "a preset covers what AWS moves", func(w *world) {
		fleet := &sim.Resource{LogicalID: "Fleet", Type: "AWS::AutoScaling::AutoScalingGroup", PhysicalID: "f", Expected: `{"MinSize":"1","MaxSize":"8"}`, Undeclared: `{"DesiredCapacity":"2"}`}
		w.stack("app", fleet)
		w.settings.Rules.Presets = []string{"autoscaling"}
		w.want()
		set(fleet, `{"DesiredCapacity":"5"}`)
		if r := w.want(); len(r.Suppressed) != 1 {
			w.Errorf("suppressed: %q", lines(r.Suppressed))
		}
	})
}

func TestTheSameChangeInTwoAccountsIsOneGroup(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.settings.Scope.Accounts = []string{home, "444455556666"}
		for _, account := range w.settings.Scope.Accounts {
			w.Accounts = append(w.Accounts, &sim.Account{ID: account})
			w.stack("app", &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: "w-" + account, Undeclared: settings}).Account = account
		}
		w.want()
		for _, s := range w.Stacks {
			set(s.Resources[0], `{"Logging":{"Level":"INFO","Target":"arn:aws:s3:::logs-`+s.Account+`"}}`)
		}
		if r := w.night(); len(r.Findings) != 2 || len(r.Groups) != 1 {
			w.Errorf("%d groups of %q", len(r.Groups), lines(r.Findings))
		}
	})
}

func TestCoverage(t *testing.T) {
	scenario(t, "", func(w *world) {
		undetected := func(id, kind, declared string) *sim.Resource {
			return &sim.Resource{LogicalID: id, Type: kind, PhysicalID: strings.ToLower(id), Expected: declared, Unsupported: true}
		}
		w.stack("app", undetected("Widget", widget, ""), undetected("CDKMetadata", "AWS::CDK::Metadata", ""), undetected("Seed", "Custom::Seed", ""),
			undetected("Entry", "AWS::EC2::NetworkAclEntry", ""), undetected("Policy", "AWS::IAM::Policy", `{"Roles":["api"],"PolicyName":"p","PolicyDocument":{"Statement":[{"Effect":"Deny","Action":"*","Resource":"*"}]}}`),
			&sim.Resource{LogicalID: "Role", Type: "AWS::IAM::Role", PhysicalID: "api"})
		w.Deploy(w.AddStackSet(&sim.StackSet{Account: home, Region: region, Name: "base"}), "444455556666", region, &sim.Resource{LogicalID: "Jobs", Type: "AWS::SQS::Queue", PhysicalID: "jobs"})
		r := w.want()
		w.same("not covered", []string{"Entry: ", "Entry: Cloud Control cannot read this type", "Seed: ", "Seed: a custom resource has no settings that AWS can read"}, notCovered(r))
		told := func(r *drift.Report) (facts []string) {
			for _, aside := range wording.Asides(r) {
				facts = append(facts, aside.Label+": "+aside.Text)
			}
			return facts
		}
		for _, night := range []struct {
			facts []string
			want  string
		}{
			{told(r), "In depth: 3 of 5 resources read; 2 resources seen for the first time, and watched for change from now"},
			{told(r), "Not in depth: 2 resources in 1 stack"},
			{told(r), "1 StackSet instance not read in depth, reached only through the StackSet; to read them, deploy the member role"},
			{told(w.want()), "In depth: 3 of 5 resources read, and watched for change since 2000-01-02"},
		} {
			if !strings.Contains(strings.Join(night.facts, "\n"), night.want) {
				w.Errorf("want %q in %q", night.want, night.facts)
			}
		}
	})
}
