//go:build bench

package rehearsal

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sweep"
)

// The gated stack has new drift, and a role and a bucket with access that no stack declares.
// So the gate has to learn what the other 1,999 stacks declare, and look up who made three changes.
func TestBenchGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shape := shapeOf(1, 1, 1998, 0)
		estate, _ := shape.Build()
		estate.AddStack(&sim.Stack{Account: Home, Region: Region, Name: "driftsweep", Outputs: []sim.Output{
			{Key: "BucketName", Value: Bucket}, {Key: "TopicArn", Value: Topic}, {Key: "StateMachineArn", Value: "arn:aws:states:us-east-1:" + Home + ":stateMachine:driftsweep"},
		}})
		queue := &sim.Resource{LogicalID: "Queue", PhysicalID: "https://sqs.us-east-1.amazonaws.com/" + Home + "/shop", Type: "AWS::SQS::Queue", Expected: `{"DelaySeconds":20}`}
		role := &sim.Resource{LogicalID: "Role", PhysicalID: "shop", Type: "AWS::IAM::Role"}
		policy := func(principal string) string {
			return `{"Bucket":"shop","PolicyDocument":{"Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::shop/*","Principal":` + principal + `}]}}`
		}
		bucketPolicy := &sim.Resource{LogicalID: "Policy", PhysicalID: "shop", Type: "AWS::S3::BucketPolicy", Unsupported: true, Expected: policy(`{"Service":"cloudfront.amazonaws.com"}`)}
		shop := estate.AddStack(&sim.Stack{Account: Home, Region: Region, Name: "shop", Resources: []*sim.Resource{
			queue, role, bucketPolicy, {LogicalID: "Bucket", PhysicalID: "shop", Type: "AWS::S3::Bucket"},
		}})
		server := sim.New(estate, sim.Options{Latency: callLatency})
		if _, err := (&StandIn{Server: server, Env: OrgEnv(shape, 8, 25)}).Sweep("night"); err != nil {
			t.Fatal(err)
		}
		for _, findings := range []int{0, 3} {
			var over []time.Duration
			for _, detection := range []time.Duration{5 * time.Second, 10500 * time.Millisecond, 31 * time.Second, 120 * time.Second} {
				time.Sleep(time.Hour)
				server.Edit(func(*sim.Estate) { shop.DetectionTime = detection })
				m := measure(server, func() {
					if report := gate(t, server, "shop"); report.Counts.New != findings || !report.Sweep.Complete {
						t.Errorf("%+v %+v", report.Counts, report.Targets)
					}
				})
				over = append(over, m.took-detection)
				fmt.Printf("  %d findings, a detection of %v: %v more, %d CloudFormation calls, %v CPU\n", findings, detection, m.took-detection, m.calls, m.cpu)
			}
			if slices.Max(over) > 3*time.Second {
				t.Errorf("the gate took %v of virtual time more than its detection", over)
			}
			server.Edit(func(*sim.Estate) {
				queue.Live, role.Live, bucketPolicy.Live = `{"DelaySeconds":99}`, `{"ManagedPolicyArns":["arn:aws:iam::aws:policy/AdministratorAccess"]}`, policy(`"*"`)
			})
		}
	})
}

// gate makes the calls of scan --deployment driftsweep --stack NAME, which itself needs a socket and so real time.
func gate(t *testing.T, server *sim.Server, stack string) *drift.Report {
	ctx, config := t.Context(), server.Config(Region)
	d, err := deployment.Find(ctx, config, clock.Clock{}, "driftsweep")
	if err != nil {
		t.Fatal(err)
	}
	file, _, err := sweep.DeployedConfig(ctx, d.Store)
	if err != nil {
		t.Fatal(err)
	}
	engine := sweep.Engine{Cloud: awscloud.New(config, "", clock.Clock{}), Store: sweep.ReadOnly(d.Store)}
	report, err := engine.Run(ctx, "gate", sweep.Settings{
		Region: Region, Scope: drift.Scope{Stacks: []string{stack}, Direct: true}, Rules: file.Rules,
		Gate: true, Narrowed: true, Attended: true, AttributionTime: 3 * time.Second,
	})
	if err != nil {
		t.Fatal(err)
	}
	return report
}
