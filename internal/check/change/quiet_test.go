package change_test

import (
	"net/http"
	"testing"

	"driftsweep/internal/sim"
)

func TestWhatAServiceKeepsUpIsDriftOnlyIfItIsDeclared(t *testing.T) {
	for kind, values := range map[string][2]string{
		"ElasticLoadBalancingV2::TargetGroup": {`{"Targets":[{"Id":"10.0.0.1"}]}`, `{"Targets":[{"Id":"10.0.0.2"}]}`},
		"ApiGatewayV2::Stage":                 {`{"DeploymentId":"one"}`, `{"DeploymentId":"two"}`},
		"Kinesis::Stream":                     {`{"ShardCount":4}`, `{"ShardCount":8}`},
	} {
		scenario(t, kind, func(w *world) {
			free := &sim.Resource{LogicalID: "Free", Type: "AWS::" + kind, PhysicalID: "f", Undeclared: values[0]}
			fixed := &sim.Resource{LogicalID: "Fixed", Type: "AWS::" + kind, PhysicalID: "g", Expected: values[0]}
			w.stack("app", free, fixed)
			w.want()
			free.Undeclared, fixed.Live = values[1], values[1]
			w.want("Fixed modified")
		})
	}
}

// The CDK's AwsCustomResource has the whole of its call in one string.
func TestACustomResourceWritesToWhatItsJSONNames(t *testing.T) {
	for name, call := range map[string]string{
		"whole":        `!Sub '{"action": "configure", "parameters": {"Id": "${Widget}"}}'`,
		"partly known": `!Sub '{"parameters":{"Id":"${Widget}","Target":"${Other.Arn}"}}'`,
	} {
		scenario(t, name, func(w *world) {
			s, r := w.watched("", settings)
			s.Template = "Resources:\n  Widget: {Type: " + widget + "}\n  Call:\n    Type: Custom::AWS\n    Properties:\n      Create: " + call
			deploy(s, &sim.Resource{LogicalID: "Call", Type: "Custom::AWS", PhysicalID: "c-1", Unsupported: true})
			set(r, `{"Colour":"red"}`)
			w.want()
			set(r, `{"Size":2}`)
			w.want(moved)
		})
	}
}

func TestAnEndpointThatKnowsNoTypesLeavesTheSweepComplete(t *testing.T) {
	for action, code := range map[string]string{"DescribeType": "TypeNotFoundException", "GetResource": "UnsupportedActionException"} {
		scenario(t, action, func(w *world) {
			_, r := w.watched("", settings)
			set(r, `{"Size":2}`)
			w.want(moved)
			w.lose("schemas/")
			w.refuse(action, code)
			if report := w.want(moved); !report.Sweep.Complete || len(notCovered(report)) != 1 || report.Counts.ReadInDepth != 0 {
				w.Errorf("got %+v, not covered %q", report.Counts, notCovered(report))
			}
		})
	}
}

func TestASchemaThatSaysNothingIsNotUsed(t *testing.T) {
	scenario(t, "when a new property has it asked for again", func(w *world) {
		_, r := w.watched("", settings)
		w.refuse("DescribeType", "TypeNotFoundException")
		set(r, `{"Novel":1}`)
		w.want()
		w.server.Intercept(nil)
		set(r, `{"Size":2}`)
		w.want(moved)
	})
	scenario(t, "when it is empty", func(w *world) {
		_, r := w.watched("", settings)
		w.lose("schemas/")
		w.Schemas[widget] = "{}"
		w.wantGap("cannot be read")
		w.Schemas[widget] = widgetSchema
		set(r, `{"Size":2}`)
		w.want(moved)
	})
}

func (w *world) refuse(action, code string) {
	w.server.Intercept(func(call sim.Call) *sim.Fault {
		if call.Action == action {
			return &sim.Fault{Status: http.StatusBadRequest, Code: code}
		}
		return nil
	})
}

func TestAnOpenFindingIsNoNewsWhenItsListsAreReordered(t *testing.T) {
	for _, orders := range [][2]string{
		{`{"Peers":["x","y"]}`, `{"Peers":["y","x"]}`},
		{`{"Tags":[{"Key":"a","Value":"1"},{"Key":"b","Value":"2"}]}`, `{"Tags":[{"Key":"b","Value":"2"},{"Key":"a","Value":"1"}]}`},
		{`{"Logging":{"Target":["x","y"]}}`, `{"Logging":{"Target":["y","x"]}}`},
	} {
		scenario(t, orders[0], func(w *world) {
			_, r := w.watched("", `{"Size":1}`)
			set(r, orders[0])
			w.night()
			set(r, orders[1])
			if report := w.night(); report.Counts.Known != 1 {
				w.Errorf("got %+v, %q", report.Counts, lines(report.Findings))
			}
		})
	}
}
