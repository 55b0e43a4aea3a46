package change_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
)

const moved = "Widget /Size 1 > 2"

func TestAFailedReadIsNamedAndResolvesNothing(t *testing.T) {
	for reason, spoil := range map[string]func(*world, *sim.Resource){
		"not allowed to call cloudformation:GetResource": func(w *world, _ *sim.Resource) { w.onRead(sim.Denied) },
		"Rate exceeded": func(w *world, _ *sim.Resource) {
			w.onRead(func(sim.Call) *sim.Fault { return sim.Throttled() })
		},
		"held no properties": func(_ *world, r *sim.Resource) { r.Model = "{}" },
		"nobody can remove":  func(_ *world, r *sim.Resource) { r.Model = `{"Id":"w-1","Size":1}` },
		"does not report it": func(_ *world, r *sim.Resource) { r.Identifier = "another" },
	} {
		scenario(t, reason, func(w *world) {
			_, r := w.watched("", `{"Size":1,"Tags":[{"Key":"aws:cloudformation:logical-id","Value":"Widget"}]}`)
			set(r, `{"Size":2}`)
			w.want(moved)
			spoil(w, r)
			w.same("findings", []string{moved}, lines(w.wantGap(reason).Findings))
			w.server.Intercept(nil)
			r.Model, r.Identifier = "", ""
			w.want(moved)
		})
	}
}

func TestIdentifiers(t *testing.T) {
	schema := func(parts ...string) string {
		return `{"handlers":{"read":{}},"primaryIdentifier":["/properties/` + strings.Join(parts, `","/properties/`) + `"]}`
	}
	for name, c := range map[string]struct{ kind, schema, physical, declared, identifier string }{
		"parent first":     {widget, schema("ApiId", "StageName"), "prod", `{"ApiId":"a1"}`, "a1|prod"},
		"parent last":      {widget, schema("ServiceArn", "Cluster"), "arn:aws:ecs:us-east-1:111122223333:service/c/s", `{"Cluster":"c"}`, "arn:aws:ecs:us-east-1:111122223333:service/c/s|c"},
		"already compound": {widget, schema("RouteTableId", "CidrBlock"), "rtb-1|0.0.0.0/0", `{"RouteTableId":"rtb-1"}`, "rtb-1|0.0.0.0/0"},
		"end of an ARN":    {widget, schema("ApiId"), "arn:aws:appsync:us-east-1:111122223333:apis/a1", "", "a1"},
		"rule on a bus":    {"AWS::Events::Rule", schema("Arn"), "bus|r", "", "arn:aws:events:us-east-1:111122223333:rule/bus/r"},
	} {
		scenario(t, name, func(w *world) {
			w.Schemas[c.kind] = c.schema
			r := &sim.Resource{LogicalID: "Widget", Type: c.kind, PhysicalID: c.physical, Identifier: c.identifier, Expected: c.declared, Undeclared: `{"Size":1}`}
			w.stack("app", r)
			w.want()
			set(r, `{"Size":2}`)
			w.want(moved)
		})
	}
	scenario(t, "one that cannot be built is no deletion", func(w *world) {
		w.Schemas[widget] = schema("PublicIp", "AllocationId")
		w.stack("app", &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: "a|b", Identifier: "b|a", Unsupported: true})
		w.want()
		if got := strings.Join(notCovered(w.want()), "\n"); !strings.Contains(got, "did not find it by any identifier") {
			w.Errorf("not covered: %s", got)
		}
	})
}

func TestSecrets(t *testing.T) {
	scenario(t, "types that return them are not read", func(w *world) {
		w.Schemas["AWS::Acme::Login"] = `{"handlers":{"read":{}},"properties":{"ClientSecret":{"type":"string"}}}`
		w.Schemas["AWS::Acme::Import"] = `{"handlers":{"read":{"permissions":["s3:GetObject"]}}}`
		s := w.stack("app")
		for i, kind := range []string{"AWS::Acme::Login", "AWS::Acme::Import", "AWS::ApiGateway::ApiKey", "AWS::SSM::Parameter", "Vendor::Db::User"} {
			s.Resources = append(s.Resources, &sim.Resource{LogicalID: fmt.Sprint("R", i), Type: kind, PhysicalID: fmt.Sprint("r-", i)})
		}
		w.onRead(sim.Denied)
		if got := notCovered(w.want()); len(got) != len(s.Resources) {
			w.Errorf("not covered: %q", got)
		}
	})
	scenario(t, "hidden values are compared, and never stored", func(w *world) {
		r := &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: "w-1", Unsupported: true, Undeclared: `{"Colour":"tangerine-1","Variables":{"DB_PASSWORD":"hunter2-one"}}`}
		s := w.stack("app", r)
		s.Parameters = []sim.StackParameter{{Key: "Hush", Value: "tangerine-1", NoEcho: true}}
		s.Template = `{"Parameters":{"Hush":{"Type":"String","NoEcho":true}},"Resources":{"Widget":{"Type":"` + widget + `","Properties":{"Colour":{"Fn::Sub":"${Hush}"}}}}}`
		w.want()
		set(r, `{"Colour":"tangerine-2","Variables":{"DB_PASSWORD":"hunter2-two"}}`)
		hidden := []string{"Widget /Colour [masked] > [masked]", "Widget /Variables/DB_PASSWORD [masked] > [masked]"}
		if steps := w.want(hidden...).Findings[0].NextSteps; steps[0].Commands != nil {
			w.Errorf("a masked value is put back by %q", steps[0].Commands)
		}
		w.same("known", []string{"known"}, []string{string(w.want(hidden...).Findings[0].State)})
		set(r, `{"Variables":{"DB_PASSWORD":"hunter2-three"}}`)
		w.same("changed", []string{"changed"}, []string{string(w.want(hidden...).Findings[0].State)})
		w.wantNowhere("hunter2")
		w.wantNowhere("tangerine")
	})
}

func TestLostState(t *testing.T) {
	const secrets = `{"Size":1,"Variables":{"A_PASSWORD":"hunter2-a","B_PASSWORD":"hunter2-b"}}`
	const first, second = "Widget /Variables/A_PASSWORD [masked] > [masked]", "Widget /Variables/B_PASSWORD [masked] > [masked]"
	scenario(t, "the hash key", func(w *world) {
		_, r := w.watched(`{"Colour":"red"}`, secrets)
		r.Undeclared = strings.Replace(secrets, "hunter2-a", "other", 1)
		w.want(first)
		w.lose("hash-key")
		set(r, `{"Size":2}`)
		w.want(first, moved)
		w.want(first, moved)
		r.Undeclared = strings.Replace(r.Undeclared, "hunter2-b", "other", 1)
		w.want(first, second, moved)
	})
	scenario(t, "a damaged snapshot, which is then deleted", func(w *world) {
		_, r := w.watched("", settings)
		set(r, `{"Size":2,"Colour":"red"}`)
		open := []string{moved, "Widget /Colour null > red"}
		w.want(open...)
		for key, data := range w.stored("snapshots/") {
			w.put(key, data[:len(data)/2])
			w.same("findings", open, lines(w.wantGap("is damaged").Findings))
			w.same("file", []string{data[:len(data)/2]}, []string{w.stored(key)[key]})
		}
		w.lose("snapshots/")
		w.want(open...)
		w.want(open...)
		r.Undeclared = settings
		w.want()
		set(r, `{"Zone":"b"}`)
		w.want("Widget /Zone a > b")
	})
	scenario(t, "the caches", func(w *world) {
		_, r := w.watched("", settings)
		for _, part := range []string{"schemas/", "diary"} {
			for key := range w.stored(part) {
				w.put(key, "{")
			}
		}
		w.lose("undeclared-change.json")
		set(r, `{"Colour":"red"}`)
		w.want("Widget /Colour null > red")
	})
}

func TestOverlappingSweepsAgree(t *testing.T) {
	scenario(t, "", func(w *world) {
		var want []string
		for i := range 30 {
			w.stack(fmt.Sprint("app-", i), &sim.Resource{LogicalID: "Widget", Type: widget, PhysicalID: fmt.Sprint("w-", i), Undeclared: settings})
			want = append(want, moved)
		}
		w.want()
		for _, s := range w.Stacks {
			set(s.Resources[0], `{"Size":2}`)
		}
		time.Sleep(time.Hour)
		var (
			sweeps  sync.WaitGroup
			reports [2]*drift.Report
			errs    [2]error
		)
		for i := range reports {
			engine := w.engine()
			sweeps.Go(func() { reports[i], errs[i] = engine.Run(w.Context(), fmt.Sprint("overlap-", i), w.settings) })
		}
		sweeps.Wait()
		for i, r := range reports {
			if errs[i] != nil {
				w.Fatal(errs[i])
			}
			w.same("findings", want, lines(r.Findings))
		}
		w.want(want...)
	})
}
